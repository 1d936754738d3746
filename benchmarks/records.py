"""Parsing Examples, from memory and from a file."""

import dataclasses
import importlib
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np

import jitsparse as js
from jitsparse.io import FixedLenFeature, VarLenFeature

from .workload import Workload

BATCH, BUFFER = 4096, 10_000


def ragged(counts, values):
    rows = np.repeat(np.arange(len(counts)), counts)
    places = np.arange(len(rows)) - np.repeat(counts.cumsum() - counts, counts)
    return js.SparseTensor.from_coords((rows, places), values, (len(counts), counts.max()))


def words(random, n, shortest, longest):
    letters = random.integers(ord("a"), ord("z") + 1, (n, longest), np.uint8)
    lengths = random.integers(shortest, longest + 1, n)
    return np.array([row[:k].tobytes() for row, k in zip(letters, lengths, strict=True)], object)


def clicks(random, n):
    """5-59 ids below a million, as many floats, 13 dense floats, a label and a tag: 350 bytes."""
    counts = random.integers(5, 60, n)
    columns = {
        "ids": ragged(counts, random.integers(10**6, size=counts.sum())),
        "weights": ragged(counts, random.random(counts.sum(), np.float32)),
        "dense": random.random((n, 13), np.float32),
        "label": random.integers(2, size=n),
        "tag": words(random, n, 6, 10),
    }
    return columns, {
        "ids": VarLenFeature(np.int64),
        "weights": VarLenFeature(np.float32),
        "dense": FixedLenFeature(13, np.float32),
        "label": FixedLenFeature((), np.int64),
        "tag": FixedLenFeature((), bytes),
    }


def wide(random, n):
    """200 features of one to four numbers, of which 5 are asked for: 5 kB."""
    columns = {}
    for i in range(200):
        values = random.random((n, 1 + i % 4), np.float32)
        columns[f"feature_{i}"] = values if i % 3 else (values * 10**6).astype(np.int64)
    asked = {key: columns[key] for key in list(columns)[::41]}
    return columns, {key: FixedLenFeature(a.shape[1], a.dtype) for key, a in asked.items()}


def text(random, n):
    """A title, a body, and 20-99 tokens drawn by Zipf's law from 50,000: 1.5 kB."""
    counts, odds = random.integers(20, 100, n), 1 / np.arange(1, 50_001)
    tokens = random.choice(words(random, len(odds), 2, 12), counts.sum(), p=odds / odds.sum())
    columns = {
        "title": words(random, n, 20, 80),
        "body": words(random, n, 200, 1500),
        "tokens": ragged(counts, tokens),
    }
    one = FixedLenFeature((), bytes)
    return columns, {"title": one, "body": one, "tokens": VarLenFeature(bytes)}


class _Records(Workload):
    """Every contender returns a list of batches. TensorFlow's strings stay in its own tensors."""

    floor_name = "copy"

    def __init__(self, scale, content, records):
        super().__init__(scale)
        columns, self.features = content(self.random, self.scaled(records))
        self.records = js.io.encode_examples(columns)

    def peer(self, module):
        if module != "tfrecord":
            return super().peer(module)
        # It registers its messages under TensorFlow's names, which one pool cannot hold twice.
        pools = importlib.import_module("google.protobuf.descriptor_pool")
        with mock.patch.object(pools, "Default", return_value=pools.DescriptorPool()):
            return super().peer(module)

    def answer(self, result):
        """For each feature, the length of each record's list, and all the values."""
        arrays = []
        for key in self.features:
            parts = zip(*(self._lists(batch[key]) for batch in result), strict=True)
            arrays.extend(map(np.concatenate, parts))
        return arrays

    @staticmethod
    def _lists(x):
        if hasattr(x, "dense_shape"):
            x = js.as_sparse(x)
            return np.bincount(x.coords[0], minlength=x.shape[0]), x.values
        if hasattr(x, "to_pylist"):
            x = x.to_pylist()
        if isinstance(x, list):
            rows = [np.array(row, object, ndmin=1) for row in x]
            return np.array(list(map(len, rows))), np.concatenate(rows)
        x = np.asarray(x)
        return np.full(len(x), x[:1].size), x.ravel()

    def assert_same(self, ours, theirs):
        for a, b in zip(self.answer(ours), self.answer(theirs), strict=True):
            np.testing.assert_array_equal(a, b.astype(a.dtype))

    def tensorflow_features(self, tf):
        dtypes = {np.int64: tf.int64, np.float32: tf.float32, bytes: tf.string}
        return {
            key: tf.io.VarLenFeature(dtypes[spec.dtype])
            if isinstance(spec, VarLenFeature)
            else tf.io.FixedLenFeature(spec.shape, dtypes[spec.dtype])
            for key, spec in self.features.items()
        }

    def tfrecord_features(self):
        names = {np.int64: "int", np.float32: "float", bytes: "byte"}
        return {key: names[spec.dtype] for key, spec in self.features.items()}

    def by_feature(self, examples):
        return [{key: [example[key] for example in examples] for key in self.features}]


class ParseExample(_Records):
    def ours(self):
        return lambda: [js.io.parse_example(self.records, self.features)]

    def floor(self):
        return lambda: b"".join(self.records)

    def tensorflow(self, tf):
        """parse_example"""
        records, features = tf.constant(self.records), self.tensorflow_features(tf)
        return lambda: [tf.io.parse_example(records, features)]

    def tfrecord(self, tfrecord):
        """extract_feature_dict"""
        features = self.tfrecord_features()
        lists = {"byte": "bytes_list", "float": "float_list", "int": "int64_list"}

        def parse(record):
            example = tfrecord.example_pb2.Example.FromString(record)
            return tfrecord.reader.extract_feature_dict(example.features, features, lists)

        return lambda: self.by_feature(list(map(parse, self.records)))


class ParseToArrow(ParseExample):
    """Text goes into Arrow's buffers, as TensorFlow's goes into its tensors."""

    tfrecord = None

    def ours(self):
        features = {
            key: dataclasses.replace(spec, dtype="large_binary") if spec.dtype is bytes else spec
            for key, spec in self.features.items()
        }
        return lambda: [js.io.to_arrow(js.io.parse_example(self.records, features))]


class ReadBatches(_Records):
    floor_name = "read"

    def __init__(self, scale, content, records):
        super().__init__(scale, content, records)
        self._folder = tempfile.TemporaryDirectory()
        self.path = Path(self._folder.name, "examples.tfrecord")
        js.io.write_records(self.path, self.records)

    def ours(self):
        return lambda: list(js.io.read_batches(self.path, self.features, BATCH))

    def floor(self):
        return self.path.read_bytes

    def dataset(self, tf):
        return tf.data.TFRecordDataset(str(self.path))

    def tensorflow(self, tf):
        """tf.data"""
        features = self.tensorflow_features(tf)
        batches = (
            self.dataset(tf)
            .batch(BATCH)
            .map(lambda b: tf.io.parse_example(b, features), num_parallel_calls=tf.data.AUTOTUNE)
            .prefetch(tf.data.AUTOTUNE)
        )
        return lambda: list(batches)

    def tfrecord(self, tfrecord):
        """tfrecord_loader"""
        load, features = tfrecord.tfrecord_loader, self.tfrecord_features()
        return lambda: self.by_feature(list(load(str(self.path), None, features)))


class ShuffledBatches(ReadBatches):
    tfrecord = None

    def ours(self):
        options = {"shuffle": BUFFER, "seed": 0}
        return lambda: list(js.io.read_batches(self.path, self.features, BATCH, **options))

    def dataset(self, tf):
        return super().dataset(tf).shuffle(BUFFER, seed=0)

    def assert_same(self, ours, theirs):
        """The same records, in any order."""
        assert self._sorted_records(ours) == self._sorted_records(theirs)

    def _sorted_records(self, result):
        arrays = self.answer(result)
        columns = [
            [row.tolist() for row in np.split(values, counts.cumsum()[:-1])]
            for counts, values in zip(arrays[::2], arrays[1::2], strict=True)
        ]
        return sorted(zip(*columns, strict=True))
