"""Records against TensorFlow itself: generated ones, real files, and files that we write."""

import gzip
import random

import numpy as np
import pytest
import scipy.sparse

import jitsparse as js
from jitsparse.io import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    RecordError,
    SparseFeature,
    VarLenFeature,
)

from ..support.records import DTYPES, example, feature_lists, for_tensorflow, packed, plain, sized

pytestmark = pytest.mark.slow


def draw(rng, kind, count):
    pools = {
        1: [b"", b"\0", b"a\0\0", b"\xff" * 200, rng.randbytes(9)],
        2: [0.0, -0.0, np.inf, np.nan, 1e-45, rng.random()],
        3: [0, -1, 127, 128, 2**56, 2**63 - 1, -(2**63), rng.getrandbits(40)],
    }
    return rng.choices(pools[kind], k=count)


def draw_feature(rng, kind, counts):
    """Mostly one that fits; now and then one of no kind, of another kind or of another length."""
    luck = rng.random()
    kind = kind % 3 + 1 if luck < 0.015 else kind
    count = rng.randint(0, 3) if luck > 0.97 else rng.choice(counts)
    return b"" if 0.1 < luck < 0.15 else sized(kind, packed(kind, draw(rng, kind, count)))


def draw_spec(rng, classes, in_steps=False):
    """A spec, its kind, and numbers of values that fit it."""
    kind, shape, cls = rng.randint(1, 3), rng.choice([(), (1,), (3,), (2, 2)]), rng.choice(classes)
    size, dtype = int(np.prod(shape)), DTYPES[kind]
    if cls is VarLenFeature:
        return cls(dtype), kind, [0, 1, 5, 70]
    if cls is FixedLenFeature:
        return cls(shape, dtype, rng.choice([None, *[draw(rng, kind, size)] * 3])), kind, [size]
    if in_steps:
        return cls(shape, dtype, rng.random() < 0.7), kind, [size]
    return (
        cls(shape, dtype, True, rng.choice([None, *draw(rng, kind, 1)])),
        kind,
        [0, size, 3 * size],
    )


def some(rng, drawn):
    return [item for item in rng.sample(sorted(drawn.items()), len(drawn)) if rng.random() < 0.85]


def assert_same_outcome(tf, name, serialized, *specs):
    """Whether the records parsed, which they must on both sides or on neither."""
    try:
        theirs = getattr(tf.io, name)(serialized, *(for_tensorflow(tf, s) for s in specs))
    except tf.errors.InvalidArgumentError:
        with pytest.raises(RecordError):
            getattr(js.io, name)(serialized, *specs)
        return False
    assert plain(getattr(js.io, name)(serialized, *specs)) == plain(theirs)
    return True


def test_generated_examples(tf):
    rng, outcomes = random.Random(0), []
    for _ in range(200):
        classes = [FixedLenFeature, VarLenFeature, FixedLenSequenceFeature]
        drawn = {key: draw_spec(rng, classes) for key in ("a", "bb", "é", "unread")}
        records = [
            example(**{key: draw_feature(rng, *about[1:]) for key, about in some(rng, drawn)})
            for _ in range(rng.randint(1, 5))
        ]
        specs = {key: drawn[key][0] for key in ("a", "bb", "é")}
        outcomes.append(assert_same_outcome(tf, "parse_example", records, specs))
        assert_same_outcome(tf, "parse_single_example", records[0], specs)
    assert 0.2 < np.mean(outcomes) < 0.9


def test_generated_sequence_examples(tf):
    rng, outcomes = random.Random(0), []
    for _ in range(200):
        context = {key: draw_spec(rng, [FixedLenFeature, VarLenFeature]) for key in "ab"}
        lists = {
            key: draw_spec(rng, [FixedLenSequenceFeature, VarLenFeature], True) for key in "bc"
        }
        records = [
            example(**{key: draw_feature(rng, *about[1:]) for key, about in some(rng, context)})
            + feature_lists(
                **{
                    key: [draw_feature(rng, *about[1:]) for _ in range(rng.randint(0, 3))]
                    for key, about in some(rng, lists)
                }
            )
            for _ in range(rng.randint(1, 4))
        ]
        specs = [{key: about[0] for key, about in drawn.items()} for drawn in (context, lists)]
        outcomes.append(assert_same_outcome(tf, "parse_sequence_example", records, *specs))
        assert_same_outcome(tf, "parse_single_sequence_example", records[0], *specs)
    assert 0.2 < np.mean(outcomes) < 0.9


@pytest.mark.parametrize("kind", DTYPES)
@pytest.mark.parametrize("already_sorted", [False, True])
@pytest.mark.parametrize("lowest", [0, -3])
def test_generated_sparse_features(tf, kind, already_sorted, lowest):
    rng, records = random.Random(0), [b""]
    for count in rng.choices(range(12), k=30):
        # No index repeats, since TensorFlow's sort is not stable.
        i, j = rng.sample(range(lowest, 13), count), rng.choices(range(3 - lowest), k=count)
        lists = {"i": (3, i), "j": (3, j), "v": (kind, draw(rng, kind, count))}
        records.append(example(**{k: sized(n, packed(n, v)) for k, (n, v) in lists.items()}))
    specs = {
        "one": SparseFeature("i", "v", DTYPES[kind], 13, already_sorted),
        "two": SparseFeature(["j", "i"], "v", DTYPES[kind], [3, 13], already_sorted),
        "i": VarLenFeature(np.int64),
    }
    theirs = for_tensorflow(tf, specs)
    for name, given in ("parse_example", records), ("parse_single_example", records[1]):
        ours = getattr(js.io, name)(given, specs, validate=lowest == 0)
        assert plain(ours) == plain(getattr(tf.io, name)(given, theirs))


def test_tensorflows_own_specs_and_tensors(tf):
    columns = {"n": [[7], []], "i": [[2, 0], []], "s": [["a", "b"], []]}
    records = tf.constant(js.io.encode_examples(columns))
    specs = {
        "n": tf.io.FixedLenSequenceFeature([], tf.int64, allow_missing=True),
        "s": tf.io.VarLenFeature(tf.string),
        "f": tf.io.FixedLenFeature(tf.TensorShape([2]), tf.float32, tf.constant([1.0, 2.0])),
        "t": tf.io.FixedLenFeature([], tf.string, ""),
        "x": tf.io.SparseFeature("i", "s", tf.string, 3),
    }
    for name, given in ("parse_example", records), ("parse_single_example", records[0]):
        assert plain(getattr(js.io, name)(given, specs)) == plain(
            getattr(tf.io, name)(given, specs)
        )
    assert plain(js.io.parse_example(list(records), specs)) == plain(
        tf.io.parse_example(records, specs)
    )
    with pytest.raises(TypeError, match=r"features\['r'\] must be one of .* got RowLengths"):
        js.io.parse_example(records, {"r": tf.io.RaggedFeature.RowLengths("n")})


@pytest.mark.parametrize("compression", [None, "GZIP", "ZLIB"])
def test_files_go_both_ways(tf, tmp_path, compression):
    rng, path = random.Random(0), str(tmp_path / "records")
    records = [rng.randbytes(size) for size in [*range(70), 0x8B1F, 3_000_000, 0]]
    js.io.write_records(path, records, compression=compression)
    assert list(tf.data.TFRecordDataset(path, compression).as_numpy_iterator()) == records
    with tf.io.TFRecordWriter(path, compression) as writer:
        for record in records:
            writer.write(record)
    assert list(js.io.read_records(path)) == records


def test_encoded_examples_are_protobufs_own_bytes(tf):
    rng = random.Random(0)
    counts = [*range(40), 127, 128, 5000]
    columns = {f"{kind}" * 70 * kind: [draw(rng, kind, n) for n in counts] for kind in DTYPES}
    makers = {"bytes_list": tf.train.BytesList, "float_list": tf.train.FloatList}
    makers["int64_list"] = tf.train.Int64List
    for r, record in enumerate(js.io.encode_examples(columns)):
        feature = {
            key: tf.train.Feature(**{name: make(value=rows[r])})
            for (key, rows), (name, make) in zip(columns.items(), makers.items(), strict=True)
        }
        expected = tf.train.Example(features=tf.train.Features(feature=feature))
        assert record == expected.SerializeToString(deterministic=True)


def test_tensorflow_reads_an_encoded_matrix(tf):
    matrix = scipy.sparse.random_array((50, 900), density=0.02, dtype=np.float32, rng=0)
    records = js.io.encode_examples({("item", "rating"): matrix})
    x = tf.io.parse_example(records, {"x": tf.io.SparseFeature("item", "rating", tf.float32, 900)})
    np.testing.assert_array_equal(tf.sparse.to_dense(x["x"]), matrix.toarray())


@pytest.mark.parametrize(
    ("name", "count", "has_lists"),
    [
        ("tfx_taxi.tfrecord.gz", 9988, False),
        ("tfx_sequence.tfrecord.gz", 15_000, True),
        ("gdmix_fixed_effect.tfrecord", 32, False),
        ("gdmix_grouped.tfrecord", 2, True),
        ("detext_ranking.tfrecord", 40, False),
        ("ml4ir_classification.tfrecord", 700, False),
    ],
)
def test_real_files(tf, data, name, count, has_lists):
    path = data / "tfrecord" / name
    dataset = tf.data.TFRecordDataset(str(path), "GZIP" if name.endswith(".gz") else "")
    batches = [batch.tolist() for batch in dataset.batch(4096).as_numpy_iterator()]
    assert sum(map(len, batches)) == count
    assert list(js.io.read_records(path)) == [record for batch in batches for record in batch]

    specs, lists = js.io.infer_features(path), js.io.infer_features(path, feature_lists=True)
    first = tf.train.SequenceExample.FromString(batches[0][0])
    assert set(first.context.feature) <= set(specs)
    assert set(first.feature_lists.feature_list) <= set(lists)
    assert bool(lists) == has_lists
    parse = tf.io.parse_sequence_example if has_lists else tf.io.parse_example
    theirs = [for_tensorflow(tf, given) for given in ((specs, lists) if has_lists else (specs,))]
    ours = js.io.read_batches(path, sequence_features=lists or None)
    for batch, records in zip(ours, batches, strict=True):
        assert plain(batch) == plain(parse(records, *theirs))


def test_a_real_file_of_other_messages(data):
    path = data / "tfrecord" / "nucleus_fastq.tfrecord.gz"
    records = list(js.io.read_records(path))
    assert len(records) == 4
    assert all(record in gzip.decompress(path.read_bytes()) for record in records)
    for features in (None, {"id": VarLenFeature(bytes)}):
        with pytest.raises(RecordError, match=r"fastq.*record 0 at byte 0: it is no Example"):
            list(js.io.read_batches(path, features))
