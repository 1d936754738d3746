"""Parsing in memory: worked cases, inputs as they come, and errors."""

import pickle

import numpy as np
import pandas as pd
import pytest

import jitsparse as js
from jitsparse.io import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    RecordError,
    SparseFeature,
    VarLenFeature,
    encode_examples,
    parse_example,
    parse_sequence_example,
    parse_single_example,
)

from ..support.records import (
    entry,
    example,
    feature_lists,
    floats,
    ints,
    peak_of,
    sized,
    strings,
    varint,
)

pytestmark = pytest.mark.kernels

IDS = {"a": VarLenFeature(np.int64)}


def entries(x):
    return dict(zip(map(tuple, x.indices.tolist()), x.values.tolist(), strict=True))


def test_sparse_feature():
    records = [
        example(idx=ints(5, 10), val=floats(3, 4)),
        example(idx=ints(), val=floats()),
        example(val=b""),
        example(idx=ints(0, 9, 3), val=floats(1, 2, -1)),
    ]
    x = parse_example(records, {"x": SparseFeature("idx", "val", np.float32, 13)})["x"]
    assert list(entries(x).items()) == [
        ((0, 5), 3),
        ((0, 10), 4),
        ((3, 0), 1),
        ((3, 3), -1),
        ((3, 9), 2),
    ]
    assert x.shape == (4, 13)
    kept = parse_example(records, {"x": SparseFeature("idx", "val", np.float32, 13, True)})["x"]
    assert kept.values.tolist() == [3, 4, 1, 2, -1]
    assert not kept.is_canonical


def test_repeated_sparse_indices_keep_their_order():
    record = example(i=ints(*[2**40, 0] * 20), v=ints(*range(40)))
    x = parse_single_example(record, {"x": SparseFeature("i", "v", np.int64, 2**41)})["x"]
    assert x.values.tolist() == [*range(1, 40, 2), *range(0, 40, 2)]


@pytest.mark.parametrize("index", [10, -1, 2**32])
def test_sparse_index_out_of_bounds(index):
    records = [b"", example(idx=ints(5, index), val=floats(3, 4))]
    specs = {"x": SparseFeature("idx", "val", np.float32, 7)}
    with pytest.raises(RecordError, match=f"record 1: feature 'idx' holds the index {index}, .* 7"):
        parse_example(records, specs)
    x = parse_example(records, specs, validate=False)["x"]
    assert entries(x) == {(1, 5): 3, (1, index): 4}
    with pytest.raises(ValueError, match=str(index)):
        x.to_dense()


def test_sparse_values_do_not_leak_between_records():
    records = [example(i=ints(0, 1), v=ints(10)), example(i=ints(2), v=ints(20, 30))]
    with pytest.raises(RecordError, match="record 0: feature 'i' has 2 indices for the 1 values"):
        parse_example(records, {"x": SparseFeature("i", "v", np.int64, 3)}, validate=False)


def test_nothing_to_read():
    x = parse_example([b"", example(b=ints(1))], IDS)["a"]
    assert (x.indices.shape, x.shape) == ((0, 2), (2, 0))
    specs = IDS | {"f": FixedLenFeature((2, 3), str), "s": FixedLenSequenceFeature(2, bytes, True)}
    for records in ([], np.array([]), np.array([], "S1")):
        assert [x.shape for x in parse_example(records, specs).values()] == [
            (0, 0),
            (0, 2, 3),
            (0, 0, 2),
        ]


def test_lists_of_equal_total_but_other_lengths_share_nothing():
    columns = {"a": [[1, 2], [3]], "b": [[4], [5, 6]], "c": [[7], [8, 9]]}
    batch = parse_example(encode_examples(columns), dict.fromkeys(columns, VarLenFeature(int)))
    assert {key: js.to_ragged(x) for key, x in batch.items()} == columns


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (example(a=sized(3, sized(1, b"\1\2"), b"\x08\3", sized(1, b"\4"))), [1, 2, 3, 4]),
        (example(a=ints(1) + ints(2)), [1, 2]),
        (example(a=ints(1) + floats(5) + ints(2)), [2]),
        (example(a=ints(1)) + example(a=ints(2)), [2]),
        (example(a=ints(1)) + example(a=b""), []),
        (sized(1, sized(1, sized(2, ints(1)), sized(1, b"a"))), [1]),
        (sized(1, sized(1, sized(1, b"a"))), []),
        (sized(1, b"\x20\7", entry("a", b"\x20\7" + ints(1))), [1]),
        (example(a=ints(1), b=sized(3, sized(1, b"\x80"))), [1]),
        (b"\x23" * 100 + b"\x24" * 100 + example(a=ints(1)), [1]),
    ],
)
def test_unusual_encodings(record, expected):
    assert parse_single_example(record, IDS)["a"].values.tolist() == expected


@pytest.mark.parametrize(
    ("record", "spec", "message"),
    [
        (b"", FixedLenFeature((), int), "feature 'a' is missing"),
        (example(a=b""), FixedLenFeature((), int), "feature 'a' has no kind"),
        (example(a=ints()), FixedLenFeature((), int, 7), "has 0 values, but its shape takes 1"),
        (example(a=floats()), VarLenFeature(int), "holds float32 values, but is read as int64"),
        (example(a=ints(1, 2, 3)), FixedLenSequenceFeature(2, int, True), "a multiple of 2"),
        (example(a=strings(b"ok", b"\xff")), VarLenFeature(str), "feature 'a' is not UTF-8"),
        (example(a=sized(2, sized(1, b"abc"))), VarLenFeature(float), "'a' is not valid protobuf"),
        (example(a=sized(3, sized(1, b"\x80"))), VarLenFeature(int), "'a' is not valid protobuf"),
        (example(a=sized(3, sized(1, b"\x80" * 10, b"\0"))), VarLenFeature(int), "not valid"),
        (example(a=ints(1))[:-1], VarLenFeature(int), "it is no Example"),
        (b"\x0a" + varint(2**63 - 1), VarLenFeature(int), "it is no Example"),
        (b"\x23\x2c", VarLenFeature(int), "it is no Example"),
        (b"\x02\x00", VarLenFeature(int), "it is no Example"),
        (b"\x23" * 101 + b"\x24" * 101, VarLenFeature(int), "deeper than the limit of 100"),
    ],
)
def test_bad_records_are_named(record, spec, message):
    with pytest.raises(RecordError, match=rf"^record 0 \(example 'x'\): .*{message}") as caught:
        parse_example([record, b"\xff"], {"a": spec}, example_names=[b"x", b"y"])
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (RecordError, str(caught.value))
    assert (copy.path, copy.record, copy.offset) == (None, 0, None)
    assert copy.feature == ("a" if "feature" in str(copy) else None)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (feature_lists(b=[]), "feature 'a' is not among the feature lists"),
        (feature_lists(a=[strings(b"x"), b""]), "feature 'a' at step 1 has no kind"),
        (feature_lists(a=[strings(b"x"), strings(b"\xff")]), "feature 'a' is not UTF-8"),
        (sized(2, entry("a", b"\x0a\x05")), "feature 'a' at step 0 is not valid protobuf"),
        (sized(2, b"\xff"), "it is no SequenceExample"),
    ],
)
def test_bad_feature_lists_are_named(record, message):
    good = feature_lists(a=[strings(b"x")] * 3)
    with pytest.raises(RecordError, match=f"record 1: {message}"):
        parse_sequence_example([good, record, good], None, {"a": FixedLenSequenceFeature((), str)})


def test_many_blocks(threads):
    rng = np.random.default_rng(0)
    counts = rng.integers(0, 60, 30_000)
    counts[777] = 2_200_000  # Larger than a block, and more values than room is first made for.
    rows = np.split(rng.integers(-5, 2**20, counts.sum()), counts.cumsum()[:-1])
    tags = [f"tag {i % 9000}" * (i % 11) for i in range(len(rows))]
    records = encode_examples({"a": rows, "tag": tags})
    batch = parse_example(records, {"tag": FixedLenFeature((), str)} | IDS)
    expected = js.from_ragged(rows)
    assert (list(batch), batch["a"].shape) == (["tag", "a"], expected.shape)
    assert np.array_equal(batch["a"].indices, expected.indices)
    assert np.array_equal(batch["a"].values, expected.values)
    assert batch["tag"].tolist() == tags
    records[29_000] = records[20_001] = b"\xff"
    with pytest.raises(RecordError, match=r"^record 20001:"):
        parse_example(records, IDS)


def test_many_keys_that_nearly_match():
    columns = {"k" * (i % 20) + f"{i // 20}" + "\0" * (i % 3): [i] for i in range(3000)}
    specs = dict.fromkeys(list(columns)[::2], FixedLenFeature((), int))
    batch = parse_example(encode_examples(columns), specs)
    assert {key: x.tolist() for key, x in batch.items()} == {key: columns[key] for key in specs}


@pytest.mark.parametrize(
    "container",
    [
        tuple,
        iter,
        pd.Series,
        np.array,
        lambda records: np.array(records, object)[::-1].copy()[::-1],
        lambda records: [records[0], bytearray(records[1]), memoryview(records[2])],
    ],
    ids=["tuple", "iterator", "Series", "dtype S", "strided objects", "buffers"],
)
def test_containers_of_records(container):
    records = [example(a=ints(4, 0, 0)), b"", example(a=ints(*range(9)))]
    assert js.to_ragged(parse_example(container(records), IDS)["a"]) == [[4, 0, 0], [], [*range(9)]]


def test_a_record_over_the_limit_is_refused_without_being_read():
    with pytest.raises(RecordError, match=r"record 1: .* over the limit of 1 GiB"):
        parse_example([b"", bytes(2**30 + 1)], IDS)


def test_padding_that_cannot_fit_is_refused():
    records = [example(a=sized(3, sized(1, bytes(10**7))))] + [b""] * 200_000
    with pytest.raises(MemoryError, match=r"\(200001, 10000000\)"):
        parse_example(records, {"a": FixedLenSequenceFeature((), int, True)})


def test_specs_take_any_spelling_and_pickle():
    same = [
        (FixedLenFeature(2, "int64", np.array([1.0, 2])), FixedLenFeature([2], np.int64, [1, 2])),
        (FixedLenFeature([], "string", "é"), FixedLenFeature((), bytes, "é".encode())),
        (VarLenFeature(np.dtype("float32")), VarLenFeature(float)),
        (SparseFeature("i", "v", object, np.int32(3)), SparseFeature(["i"], "v", bytes, [3])),
        (
            FixedLenSequenceFeature([], str, 1, b"x"),
            FixedLenSequenceFeature((), np.str_, True, "x"),
        ),
    ]
    for one, other in same:
        assert {one} == {other} == {pickle.loads(pickle.dumps(one))}
        assert b"jitsparse.io._" not in pickle.dumps(one)
    specs = {
        "a": FixedLenFeature((), bytes, b"a\0"),
        "b": FixedLenSequenceFeature((), bytes, True, b"\0"),
    }
    batch = parse_example([b"", example(b=strings(b"x"))], specs)
    assert (batch["a"].tolist(), batch["b"].tolist()) == ([b"a\0"] * 2, [[b"\0"], [b"x"]])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: FixedLenFeature((), np.float64), TypeError, "dtype must be .*float64"),
        (lambda: FixedLenFeature([None], int), ValueError, "VarLenFeature"),
        (lambda: FixedLenFeature([0], int), ValueError, r"shape\[0\] must be at least 1"),
        (lambda: FixedLenFeature([2**20, 2**20], int), ValueError, "more values than any record"),
        (lambda: FixedLenFeature([2], int, 0), ValueError, r"must fill the shape \(2,\)"),
        (lambda: FixedLenFeature((), int, 1.5), ValueError, "int64 cannot hold"),
        (lambda: FixedLenFeature((), bytes, 0), TypeError, "default_value must be of dtype bytes"),
        (lambda: SparseFeature(["i", "j"], "v", int, 3), ValueError, "one length for each"),
        (lambda: parse_example([], {}), ValueError, "features is empty"),
        (lambda: parse_example([], {"a": int}), TypeError, r"features\['a'\] must be one of"),
        (lambda: parse_example([], {b"a": IDS["a"]}), TypeError, "must be a str"),
        (
            lambda: parse_example([], IDS | {"x": SparseFeature("i", "a", str, 3)}),
            ValueError,
            "also read as int64",
        ),
        (
            lambda: parse_example([], {"a": FixedLenSequenceFeature((), int)}),
            ValueError,
            "allow_missing=True",
        ),
        (lambda: parse_example(b"", IDS), TypeError, "parse_single"),
        (
            lambda: parse_example([b""] * 999 + ["x"], IDS),
            TypeError,
            r"serialized\[999\] must be bytes, got str",
        ),
        (
            lambda: parse_example([b""] * 998 + [None], IDS),
            TypeError,
            r"serialized\[998\] must be bytes",
        ),
        (lambda: parse_example([b""], IDS, example_names=3), TypeError, "example_names must be"),
        (
            lambda: parse_example([b""], IDS, example_names=["a", "b"]),
            ValueError,
            "must have 1 names",
        ),
        (lambda: parse_single_example([b""], IDS), TypeError, "one record"),
        (lambda: parse_sequence_example([b""]), ValueError, "both empty"),
        (
            lambda: parse_sequence_example([], None, {"a": FixedLenFeature((), int)}),
            TypeError,
            "FixedLenSequenceFeature or",
        ),
        (
            lambda: parse_sequence_example(
                [], None, {"a": FixedLenSequenceFeature((), int, True, 1)}
            ),
            ValueError,
            "default_value",
        ),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_fixed_width_array_that_is_mostly_filling():
    specs = {"n": FixedLenFeature((), np.int64)}
    cells = np.array([example(n=ints(n % 3)) for n in range(100)], "S500000")
    assert parse_example(cells, specs)["n"].tolist() == [n % 3 for n in range(100)]
    assert peak_of(lambda: parse_example(cells, specs)) < cells.nbytes // 2
    cells[70] = b""
    with pytest.raises(RecordError, match="record 70: "):
        parse_example(cells, specs)
