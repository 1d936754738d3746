"""RaggedFeature: by hand, against TensorFlow, and with partitions that do not fit."""

import itertools
import pickle
import random

import numpy as np
import pytest

import jitsparse as js
from jitsparse.io import (
    Ragged,
    RaggedFeature,
    RecordError,
    VarLenFeature,
    parse_example,
    parse_sequence_example,
)

from ..support.records import DTYPES, example, feature_lists, ints, packed, plain, sized

pytestmark = pytest.mark.kernels

R = RaggedFeature
STORED = "RowLengths", "RowSplits", "RowStarts", "RowLimits", "ValueRowIds"


def lists(x):
    return x.values.tolist(), [splits.tolist() for splits in x.row_splits]


def numbers_for(kind, lengths):
    bounds = [0, *itertools.accumulate(lengths)]
    ids = [row for row, length in enumerate(lengths) for _ in range(length)]
    return dict(zip(STORED, (lengths, bounds, bounds[:-1], bounds[1:], ids), strict=True))[kind]


@pytest.mark.parametrize("kind", STORED)
def test_each_partition(kind):
    records = [
        example(v=ints(1, 2, 3), p=ints(*numbers_for(kind, [2, 0, 1]))),
        b"",
        example(v=ints(4), p=ints(*numbers_for(kind, [0, 1]))),
    ]
    specs = {"x": R(np.int64, "v", [getattr(R, kind)("p")])}
    x = parse_example(records, specs)["x"]
    assert lists(x) == ([1, 2, 3, 4], [[0, 3, 3, 5], [0, 2, 2, 3, 3, 4]])
    assert type(x.row_splits) is tuple
    assert {splits.dtype for splits in x.row_splits} == {np.dtype(np.int64)}
    assert lists(js.io.parse_single_example(records[0], specs)["x"]) == ([1, 2, 3], [[0, 2, 2, 3]])
    assert lists(parse_example([], specs)["x"]) == ([], [[0], [0]])


def test_trailing_empty_steps_are_kept():
    records = [feature_lists(v=[ints(1), ints(), b""]), b"", feature_lists(v=[ints(2, 3)])]
    _, sequences, lengths = parse_sequence_example(records, None, {"v": R(np.int64)})
    assert (lists(sequences["v"]), lengths) == (([1, 2, 3], [[0, 3, 3, 4], [0, 1, 1, 1, 3]]), {})


@pytest.mark.parametrize(
    ("partition", "numbers"),
    [
        *((R.RowLengths("p"), p) for p in ([], [1, 1], [4, -1], [2**63 - 1, 2**63 - 1, 5])),
        *((R.RowSplits("p"), p) for p in ([], [1, 3], [0, 2], [0, 4], [0, 2, 1, 3])),
        *((R.RowLimits("p"), p) for p in ([], [-1, 3], [2], [4, 3])),
        *((R.RowStarts("p"), p) for p in ([], [1], [0, 4], [0, 2, 1])),
        *((R.ValueRowIds("p"), p) for p in ([0, 0], [-1, 0, 0], [0, 1, 0], [0, 0, 2**63 - 1])),
        (R.UniformRowLength(2), []),
    ],
)
def test_a_partition_that_does_not_fit_names_its_record(partition, numbers):
    bad, specs = {"v": ints(1, 2, 3), "p": ints(*numbers)}, {"v": R(np.int64, None, [partition])}
    with pytest.raises(RecordError, match=r"^record 1: .* does not fit .* 3 values in 'v'"):
        parse_example([b"", example(**bad), b""], specs)
    record = feature_lists(**{key: [b"", feature] for key, feature in bad.items()})
    with pytest.raises(RecordError, match=r"^record 2: .* at step 1 does not fit"):
        parse_sequence_example([feature_lists(v=[b""], p=[b""]), b"", record], None, specs)


def test_values_do_not_leak_between_records_and_bad_ones_can_be_skipped(tmp_path):
    records = [
        feature_lists(v=[ints(1, 2)], p=[ints(1)]),
        feature_lists(v=[ints(3)], p=[ints(2)]),
        feature_lists(v=[ints(4), ints(5)], p=[ints(1)]),
        feature_lists(v=[ints(6, 7)], p=[ints(1, 1)]),
    ]
    specs = {"v": R(np.int64, partitions=[R.RowLengths("p")])}
    with pytest.raises(RecordError, match=r"record 0: .* does not fit"):
        parse_sequence_example(records, None, specs)
    with pytest.raises(RecordError, match="record 0: feature 'p' has 1 steps for the 2 steps"):
        parse_sequence_example(records[2:], None, specs)
    js.io.write_records(path := tmp_path / "records", records)
    with pytest.warns(UserWarning, match="skipped 3 bad records"):
        [(_, batch, _)] = js.io.read_batches(path, {}, sequence_features=specs, on_error="skip")
    assert lists(batch["v"]) == ([6, 7], [[0, 1], [0, 2], [0, 1, 2]])


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: R(np.int64, ""), ValueError, "value_key is empty"),
        (lambda: R(np.int64, 3), TypeError, "value_key must be a str"),
        (lambda: R(np.int64, "v", R.RowLengths("p")), TypeError, "partitions must be a list"),
        (lambda: R(np.int64, "v", ["p"]), TypeError, r"partitions\[0\] must be one of"),
        (lambda: R.RowSplits(3), TypeError, "must be a str"),
        (lambda: R.UniformRowLength(0), ValueError, "at least 1"),
        (
            lambda: parse_example([], {"v": VarLenFeature(str), "x": R(np.int64, "v")}),
            ValueError,
            "RaggedFeature 'x' reads 'v' as int64, but it is also read as str",
        ),
    ],
)
def test_bad_specs(make, error, message):
    with pytest.raises(error, match=message):
        make()


def test_pickles_name_only_public_modules():
    spec = R("large_string", "v", [R.RowLengths("p"), R.RowSplits("p"), R.UniformRowLength(2)])
    stored = pickle.dumps([spec, Ragged([1], ([0, 1],))])
    assert pickle.loads(stored) == [spec, Ragged([1], ([0, 1],))]
    assert b"io._" not in stored
    assert R.RowLengths("p") != R.RowSplits("p")


def test_a_ragged_result_encodes_back():
    records = js.io.encode_examples({"v": [[1, 2, 3, 4], [], [5, 6]]})
    for partitions in [], [R.UniformRowLength(2)]:
        batch = parse_example(records, {"v": R(np.int64, None, partitions)})
        assert js.io.encode_examples(batch) == records
    with pytest.raises(ValueError, match="must have one ragged axis"):
        js.io.encode_examples({"v": Ragged([1], ([0, 1], [0, 1]))})
    with pytest.raises(ValueError, match="must run from 0 to 1"):
        js.io.encode_examples({"v": Ragged([1], ([0, 9],))})


def from_tensorflow(tf, x):
    def convert(part):
        if not isinstance(part, tf.RaggedTensor):
            return part
        return part.flat_values, [
            splits.numpy().astype(np.int64) for splits in part.nested_row_splits
        ]

    return plain(tf.nest.map_structure(convert, x))


def draw_lists(rng, kinds, kind):
    """The features of one record or step, for partitions named by their place."""
    features, count = {}, rng.randrange(4)
    for place, partition in enumerate(kinds):
        lengths = [2 if partition == "Uniform" else rng.randrange(4) for _ in range(count)]
        if partition == "ValueRowIds" and lengths:
            lengths[-1] += 1  # Row ids cannot show empty rows at the end.
        if partition != "Uniform":
            features[f"p{place}"] = ints(*numbers_for(partition, lengths))
        count = sum(lengths)
    values = [b"%d" % n if kind == 1 else n for n in rng.choices(range(99), k=count)]
    return features | {"v": sized(kind, packed(kind, values))}


@pytest.mark.slow
def test_all_nestings_equal_tensorflows(tf, tmp_path):
    rng, theirs, names = random.Random(0), tf.io.RaggedFeature, [*STORED, "Uniform"]
    nestings = [kinds for depth in range(3) for kinds in itertools.product(names, repeat=depth)]
    for kinds in nestings + [rng.choices(names, k=4) for _ in range(10)]:
        kind = rng.randint(1, 3)
        partitions = [
            theirs.UniformRowLength(2) if name == "Uniform" else getattr(theirs, name)(f"p{place}")
            for place, name in enumerate(kinds)
        ]
        specs = {"x": theirs(tf.string if kind == 1 else DTYPES[kind], "v", partitions)}
        records = []
        for _ in range(6):
            context = draw_lists(rng, kinds, kind)
            steps = [draw_lists(rng, kinds, kind) for _ in range(rng.randrange(4))]
            in_steps = {key: [step[key] for step in steps] for key in context}
            records.append(example(**context) + feature_lists(**in_steps))
        for name, *arguments in [
            ("parse_example", records, specs),
            ("parse_single_example", records[0], specs),
            ("parse_sequence_example", records, specs, specs),
            ("parse_single_sequence_example", records[0], specs, specs),
        ]:
            expected = from_tensorflow(tf, getattr(tf.io, name)(*arguments))
            assert plain(getattr(js.io, name)(*arguments)) == expected, (name, kinds)
        js.io.write_records(path := tmp_path / "records", records)
        last = list(js.io.read_batches(path, specs, 4, sequence_features=specs))[1]
        assert plain(last) == plain(parse_sequence_example(records[4:], specs, specs))


@pytest.mark.slow
def test_real_files_equal_tensorflows(tf, data):
    paths = [path for path in (data / "tfrecord").iterdir() if "fastq" not in path.name]
    assert len(paths) >= 6
    for path in paths:
        context, steps = (
            {
                key: tf.io.RaggedFeature(tf.string if spec.dtype is bytes else spec.dtype)
                for key, spec in js.io.infer_features(path, feature_lists=in_steps).items()
            }
            for in_steps in (False, True)
        )
        ours = js.io.read_batches(path, context, 4096, sequence_features=steps or None)
        dataset = tf.data.TFRecordDataset(str(path), "GZIP" if path.suffix == ".gz" else "")
        for batch, records in zip(ours, dataset.batch(4096), strict=True):
            if steps:
                expected = tf.io.parse_sequence_example(records, context, steps)
            else:
                expected = tf.io.parse_example(records, context)
            assert plain(batch) == from_tensorflow(tf, expected), path.name


@pytest.mark.parametrize(
    ("values", "splits", "lists"),
    [
        ([4, 5, 6], ([0, 2, 2, 3],), [[4, 5], [], [6]]),
        ([4, 5, 6], ([0, 2, 3], [0, 1, 1, 3]), [[[4], []], [[5, 6]]]),
        ([[1, 2], [3, 4]], ([0, 0, 2],), [[], [[1, 2], [3, 4]]]),
    ],
)
def test_a_ragged_serves_as_nested_lists(values, splits, lists):
    x, table = js.io.Ragged(np.array(values), tuple(map(np.array, splits))), np.eye(7)
    np.testing.assert_array_equal(js.from_ragged(x).to_dense(), js.from_ragged(lists).to_dense())
    np.testing.assert_array_equal(js.embedding_lookup(table, x), js.embedding_lookup(table, lists))
    with pytest.raises(ValueError, match=r"rows\.row_splits must run from 0"):
        js.from_ragged(x._replace(values=x.values[1:]))
