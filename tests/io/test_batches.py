"""Files as parsed batches, and the inference of their specs."""

import random

import numpy as np
import pytest

import jitsparse as js
from jitsparse.io import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    RecordError,
    VarLenFeature,
    encode_examples,
    infer_features,
    read_batches,
    write_records,
)

from ..support.records import (
    RECORDS,
    WHOLE,
    N,
    example,
    feature_lists,
    floats,
    ints,
    numbers,
    peak_of,
    plain,
    sized,
    strings,
    until_error,
)

pytestmark = pytest.mark.kernels


@pytest.fixture
def path(tmp_path):
    return tmp_path / "records"


@pytest.mark.parametrize("size", [777, 100_000])
def test_batches_are_those_of_the_records(tmp_path, threads, size):
    rng = random.Random(0)
    steps = [[ints(*range(rng.randrange(4))) for _ in range(rng.randrange(4))] for _ in range(97)]
    kinds = [
        example(s=strings(rng.randbytes(rng.randrange(600)), b"tag"))
        + feature_lists(a=some, t=[strings(b"%d" % i) for i in range(len(some))])
        for some in steps
    ]
    records = [example(n=ints(n)) + kinds[n % 97] for n in range(20_000)]
    write_records(tmp_path / "1", records[:1000], compression="zlib")
    write_records(tmp_path / "2", [])
    write_records(tmp_path / "3", records[1000:])
    context = N | {"s": VarLenFeature(bytes)}
    lists = {"a": VarLenFeature(np.int64), "t": FixedLenSequenceFeature((), str)}
    batches = read_batches(tmp_path / "*", context, size, sequence_features=lists)
    for start, batch in zip(range(0, len(records), size), batches, strict=True):
        expected = js.io.parse_sequence_example(records[start : start + size], context, lists)
        assert plain(batch) == plain(expected)


def test_records_that_do_not_fit(path, threads):
    records = encode_examples({"n": np.arange(30_000), "pad": np.zeros((30_000, 50))})
    bad = {20_000: example(n=floats(1)), 20_001: b"\xff", 29_999: example(n=ints(1, 2))}
    write_records(path, [bad.get(n, record) for n, record in enumerate(records)])
    batches, error = until_error(read_batches(path, N, 15_000))
    assert numbers(batches) == [[*range(15_000)], [*range(15_000, 20_000)]]
    offset = sum(len(record) + 16 for record in records[:20_000])
    assert (error.record, error.offset, error.feature) == (20_000, offset, "n")
    with pytest.warns(UserWarning, match="skipped 3 bad records, such as .* record 20000 "):
        batches = numbers(read_batches(path, N, 15_000, on_error="skip"))
    kept = [n for n in range(30_000) if n not in bad]
    assert batches == [kept[:15_000], kept[15_000:]]


def test_progress(path, capsys):
    path.write_bytes(WHOLE)
    assert numbers(read_batches(path, batch_size=3, progress=True)) == [[0, 1, 2], [3, 4]]
    assert "read_batches: 100%" in capsys.readouterr().err
    list(read_batches(path))
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize("compression", [None, "GZIP"])
def test_memory_follows_neither_the_file_nor_unread_features(path, compression):
    record = example(n=ints(1), image=strings(bytes(100_000)))
    write_records(path, [record] * 800, compression=compression)
    assert numbers(read_batches(path, N)) == [[1] * 800]
    assert peak_of(lambda: list(read_batches(path, N))) < 16 * 2**20


def test_memory_with_values_that_grow_when_decoded(path):
    write_records(path, [example(n=ints(*[1] * 1000))] * 16_000)
    specs = {"n": FixedLenFeature(1000, np.int64)}

    def read():
        assert sum(batch["n"].sum() for batch in read_batches(path, specs, 100)) == 16_000_000

    read()
    assert peak_of(read) < 24 * 2**20


def test_inference(path):
    usual = example(one=ints(1), pair=floats(1, 2), unset=b"", gap=strings(b"a"), empty=ints())
    write_records(path, [usual] * 20_000 + [usual + example(late=ints(1), gap=b"")])
    assert infer_features(path) == {
        "empty": VarLenFeature(np.int64),
        "gap": VarLenFeature(bytes),
        "late": VarLenFeature(np.int64),
        "one": FixedLenFeature((), np.int64),
        "pair": FixedLenFeature(2, np.float32),
        "unset": VarLenFeature(bytes),
    }


def test_inference_of_feature_lists(path):
    first = example(n=ints(1)) + feature_lists(
        a=[ints(1), ints(2)], b=[floats(1, 2)], c=[ints(1), b""]
    )
    write_records(path, [first, example(n=ints(2)) + feature_lists(a=[])])
    assert infer_features(path, feature_lists=True) == {
        "a": FixedLenSequenceFeature((), np.int64),
        "b": FixedLenSequenceFeature(2, np.float32, allow_missing=True),
        "c": VarLenFeature(np.int64),
    }
    with pytest.warns(UserWarning, match="feature lists, which are left out"):
        assert numbers(read_batches(path)) == [[1, 2]]


def test_inference_of_a_feature_that_changes_type(path):
    write_records(path, [example(n=floats(1)), *RECORDS])
    with pytest.raises(
        RecordError, match=r"record 1 .* 'n' holds int64 values, but float32 before"
    ):
        infer_features(path)
    with pytest.warns(UserWarning, match="skipped 1 bad record"):
        assert numbers(read_batches(path, on_error="skip")) == [[0, 1, 2, 3, 4]]


def test_inference_does_not_end_unnoticed_at_a_malformed_new_feature(path):
    write_records(path, [RECORDS[0], RECORDS[1] + example(new=b"\xff"), RECORDS[2]])
    batches, error = until_error(read_batches(path))
    assert (numbers(batches), error.record, error.feature) == ([[0]], 1, "new")


def test_inference_with_nothing_to_read(path):
    write_records(path, [b""])
    with pytest.raises(ValueError, match=r"have no features$"):
        read_batches(path)
    write_records(path, [feature_lists(a=[ints(1)])])
    with pytest.raises(ValueError, match=r"have no features; .* pass sequence_features"):
        read_batches(path)
    [(context, lists, _)] = read_batches(path, sequence_features={"a": VarLenFeature(np.int64)})
    assert (context, lists["a"].values.tolist()) == ({}, [1])


def test_inference_refuses_endless_names(path):
    write_records(path, [example(**{f"id {i}": b""}) for i in range(10_001)])
    with pytest.raises(ValueError, match="past 10,000"):
        infer_features(path)


@pytest.mark.parametrize(
    "record",
    [
        bytes.fromhex("0a0e0a0c0a0a0a017912051a030a0101"),
        sized(1, example(y=ints(1), z=floats(2))) * 2 + sized(2, example(query=strings(b"q"))),
        sized(1, sized(1, example(y=ints(1)))),
        sized(1, example(y=strings(bytes(300))) + feature_lists(a=[ints(1)])),
    ],
    ids=["one Example", "a ranking list", "a list of lists", "a SequenceExample"],
)
def test_a_message_that_holds_examples_is_no_example(path, record):
    write_records(path, [record])
    specs = {"y": FixedLenFeature((), np.int64, 0)}
    for read in (
        lambda: js.io.parse_example([record], specs),
        lambda: js.io.parse_sequence_example([record], specs),
        lambda: list(read_batches(path, specs)),
        lambda: list(read_batches(path)),
        lambda: infer_features(path),
    ):
        with pytest.raises(RecordError, match=r"is no (Sequence)?Example: .* a list of Examples"):
            read()


def test_odd_names_are_still_names(path):
    without_value = sized(1, sized(1, sized(1, b"\nno message")))
    write_records(path, [example(**{"\n\x01y": ints(1)}) + without_value])
    assert list(infer_features(path)) == ["\n\x01y", "\nno message"]
