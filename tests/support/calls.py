"""A call of every public name, and the inputs that the calls ask for by their parameters' names."""

# ruff: noqa: PLW0108  (A lambda that only passes its arguments on is there to name them.)

import functools
import inspect
import pickle
import tempfile
from collections.abc import Iterator, Mapping
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse
from matplotlib.figure import Figure

import jitsparse as js

# Names that take no array. Their own test files try their arguments.
NO_ARRAYS = {
    *("Comparison", "Comparisons", "Convention", "Difference", "Report", "TopK"),
    *("get_num_threads", "num_threads", "set_num_threads", "get_single_element", "load"),
    *("io.FixedLenFeature", "io.FixedLenSequenceFeature", "io.SparseFeature", "io.VarLenFeature"),
    *("io.Ragged", "io.RaggedFeature", "io.read_trec"),
    *("io.RecordError", "Usage", "accelerate", "precompile"),
}
FEATURES = {"v": js.io.VarLenFeature(np.int64)}


@functools.cache
def inputs(rows=7, columns=6, n=30):
    """Shuffled entries with repeats. The floats are not whole, so the order of a sum shows."""
    random = np.random.default_rng(0)

    def tensor(values):
        indices = random.integers((rows, columns), size=(n, 2))
        return js.SparseTensor(indices, values, (rows, columns))

    x, y = tensor(random.random(n)), tensor(random.random(n))
    ids = x.with_values(random.integers(6, size=n))
    records = list(js.io.encode_examples({("i", "v"): ids}))
    return {
        "x": x,
        "y": y,
        "ids": ids,
        "candidates": js.coalesce(y),
        "indices": x.indices.copy(),
        "data": random.random(n),
        "segments": random.integers(rows, size=n),
        "mask": random.random(n) < 0.5,
        "targets": random.integers(columns, size=rows),
        "scores": random.random((rows, columns)),
        "users": random.random((rows, 3)),
        "items": random.random((columns, 3)),
        "texts": np.array(["a b", "", "c"]),
        "blobs": js.serialize_many(ids),
        "records": np.array(records, object),
        "record": records[0],
        "bags": random.integers(columns, size=(rows, 3)),
        "weights": random.random(rows),
    }


def stored(x):
    store = js.TensorMap()
    return store.take_many([store.add(x)]), store.take_many(store.add_many(x))


def saved(x):
    with tempfile.TemporaryDirectory() as folder:
        js.save(path := Path(folder, "x.npz"), x)
        return js.load(path)


def in_file(read):
    def call(records):
        with tempfile.TemporaryDirectory() as folder:
            js.io.write_records(path := Path(folder, "records"), records)
            return plain(read(path))

    return call


def drawn(draw, x):
    ax = draw(x, ax=Figure().subplots())
    return (
        [np.ma.filled(image.get_array(), 0) for image in ax.images],
        [line.get_xydata() for line in ax.lines],
        [patch.get_verts() for patch in ax.patches],
    )


def report(x, scores):
    return js.evaluate(x, scores, [1, 3])


# A key is a public name, and after a space whatever tells several calls of it apart.
KEEP_CLASS = {
    "add": lambda x, y: js.add(x, y, threshold=0.9),
    "batch": lambda x, y: next(js.batch([x, y], 2)),
    "coalesce": lambda x: js.coalesce(x),
    "concat": lambda x, y: js.concat([x, y]),
    "einsum sparse": lambda x, y: js.einsum("ij,ik->kj", x, y),
    "expand_dims": lambda x: js.expand_dims(x, 1),
    "fill_empty_rows": lambda x: js.fill_empty_rows(x, 1)[0],
    "hash_bucket": lambda ids: js.hash_bucket(ids, 9),
    "matmul sparse": lambda x, y: js.matmul(js.transpose(x), y),
    "matmul masked": lambda x, y: js.matmul(js.transpose(x), x, mask=js.matmul(js.transpose(y), y)),
    "maximum": lambda x, y: js.maximum(x, y),
    "minimum": lambda x, y: js.minimum(x, y),
    "multiply": lambda x, y: js.multiply(x, y),
    "multiply dense": lambda x, scores: js.multiply(x, scores),
    "normalize": lambda x: js.normalize(x),
    "normalize columns": lambda x: js.normalize(x, "l1", 0),
    "keep_top_k": lambda x: js.keep_top_k(js.coalesce(x), 2),
    "segment_reduce sparse": lambda x: js.segment_reduce(x, [1, 0, 1], op="var", indices=[0, 1, 2]),
    "segment_sum sparse": lambda x, targets: js.segment_sum(x, targets),
    "merge": lambda ids: js.merge(ids, ids, 6),
    "reduce sparse": lambda x: js.reduce(x, "sum", 0, keepdims=True, sparse=True),
    "reorder": lambda x: js.reorder(x),
    "reshape": lambda x: js.reshape(x, js.as_sparse(x).shape[::-1]),
    "resize": lambda x: js.resize(x, (5, 5)),
    "resize tight": lambda x: js.resize(x),
    "softmax": lambda x: js.softmax(x),
    "split": lambda x: js.split(x, 2, 1)[1],
    "stack": lambda x, y: js.stack([x, y]),
    "transpose": lambda x: js.transpose(x),
    "unstack": lambda x: next(reversed(js.unstack(x)), None),
}
CALLS = KEEP_CLASS | {
    "SparseTensor": lambda indices, data: js.SparseTensor(indices, data, (10**4, 10**4)),
    "SparseTensor coords": lambda segments, data: js.SparseTensor.from_coords(
        [segments], data, 10**4
    ),
    "SparseTensor slices": lambda x: js.as_sparse(x)[1:, 5::-2],
    "SparseTensor columns": lambda x, targets: js.as_sparse(x)[:, targets][[3, 1, 3]],
    "SparseTensor minus": lambda x, y: js.as_sparse(x) - y,
    "SparseTensor times": lambda x, scores: js.as_sparse(x) * scores,
    "SparseTensorValue": lambda indices, data: js.as_sparse(
        js.SparseTensorValue(indices, data, (10**4, 10**4))
    ),
    "TensorMap": stored,
    "add dense": lambda x, scores: js.add(x, scores),
    "as_sparse": lambda x: js.as_sparse(x),
    "deserialize": lambda blobs: js.deserialize(blobs),
    "deserialize_many": lambda blobs: js.deserialize_many(blobs),
    "embedding_lookup": lambda items, ids, x: js.embedding_lookup(items, ids, x, max_norm=1),
    "einsum": lambda x, users, items: js.einsum("ij,ir,jr->ir", x, users, items),
    "save": saved,
    "SparseTensor compared": lambda x, y: js.as_sparse(x) > y,
    "from_dense": lambda scores: js.from_dense(scores),
    "from_frames": lambda segments, data: js.from_frames(
        [pd.DataFrame({"a": segments, "v": data})], ["a"], "v"
    )[0],
    "from_ragged": lambda scores: js.from_ragged(scores),
    "from_scipy": lambda x: js.from_scipy(js.to_scipy(x)),
    "matmul": lambda x, items: js.matmul(x, items),
    "matmul left": lambda users, x: js.matmul(np.transpose(users), x),
    "matmul dense masked": lambda users, items, x: js.as_sparse(
        js.matmul(users, np.transpose(items), mask=x)
    ).to_dense(),
    "Pattern": lambda segments, data: js.Pattern([segments], 10**4).assemble(data),
    "SparseTensor pairs": lambda x, targets: js.as_sparse(x)[targets, targets],
    "reduce zeros": lambda x: js.reduce(x, "var", 0, zeros=True),
    "reduce zeros argmax": lambda x: js.reduce(x, "argmax", 1, zeros=True),
    "Factors sparse": lambda x, y: js.top_k(js.Factors(js.transpose(x), js.transpose(y)), 3),
    "Factors sparse rows": lambda x, items: js.top_k(js.Factors(x, np.transpose(items)), 2),
    "Factors sparse items": lambda x, items: js.top_k(js.Factors(np.transpose(items), x), 2),
    "reduce": lambda x: js.reduce(x, "sum", 1),
    "retain": lambda x, mask: js.retain(x, mask),
    "serialize": lambda x: js.serialize(x),
    "serialize_many": lambda x: js.serialize_many(x),
    "sparse_to_dense": lambda segments, data: js.sparse_to_dense(
        segments, [10**4], data, validate_indices=False
    ),
    "string_split": lambda texts: js.string_split(texts),
    "to_dense": lambda x: js.to_dense(x),
    "to_indicator": lambda ids: js.to_indicator(ids, 6),
    "to_ragged": lambda x: pickle.dumps(js.to_ragged(x)),
    "to_scipy": lambda x: js.to_scipy(x, "csr"),
    "segment_max": lambda data, segments: js.segment_max(data, segments),
    "segment_mean": lambda data, segments: js.segment_mean(data, segments),
    "segment_min": lambda data, segments: js.segment_min(data, segments),
    "segment_prod": lambda data, segments: js.segment_prod(data, segments),
    "segment_quantile": lambda data, segments: js.segment_quantile(data, segments, 0.3),
    "segment_reduce": lambda data, segments: js.segment_reduce(data, segments, op="var"),
    "segment_softmax": lambda data, segments: js.segment_softmax(data, segments),
    "segment_sum": lambda data, segments: js.segment_sum(data, segments),
    "Evaluator": lambda x, candidates: js.Evaluator(3).update(x, candidates).result(),
    "Factors": lambda users, items, x: js.top_k(js.Factors(users, items), 3, exclude=x),
    "Ids": lambda ids, scores: js.recall_at_k(js.Ids(ids), scores, 3),
    "average_precision_at_k": lambda x, scores: js.average_precision_at_k(x, scores, 3),
    "compare": lambda x, y, scores: js.compare(report(x, scores), report(y, scores)),
    "evaluate": report,
    "evaluate in full": lambda x, y, scores: js.evaluate(
        x, scores, [2, None], exclude=y, filtered=False
    ),
    "ranks": lambda x, scores: js.ranks(x, scores, ties="average"),
    "ranks of candidates": lambda x, y, users, items: js.ranks(
        x, js.Factors(users, items), candidates=y
    ),
    "sample_negatives": lambda x: js.sample_negatives(js.resize(x, (9000, 999)), 20, seed=0).x,
    "from_dicts": lambda data: js.from_dicts({"q": {0: 1}, "p": dict(enumerate(np.ravel(data)))})[
        0
    ],
    "in_top_k": lambda targets, scores: js.in_top_k(targets, scores, 3),
    "inverse_propensity": lambda x: js.inverse_propensity(x),
    "ndcg_at_k": lambda x, scores: js.ndcg_at_k(x, scores, 3),
    "num_relevant": lambda x: js.num_relevant(x, 3),
    "precision_at_k": lambda x, scores: js.precision_at_k(x, scores, 3),
    "recall_at_k": lambda x, scores: js.recall_at_k(x, scores, 3),
    "top_k": lambda scores: js.top_k(scores, 3),
    "top_k sparse": lambda candidates: js.top_k(candidates, 3),
    "io.RecordFile": in_file(lambda path: list(js.io.RecordFile(path))),
    "io.encode_examples": lambda ids, targets: js.io.encode_examples(
        {("i", "v"): ids, "t": targets}
    ),
    "io.infer_features": in_file(lambda path: repr(js.io.infer_features(path))),
    "io.parse_example": lambda records: js.io.parse_example(records, FEATURES),
    "io.parse_sequence_example": lambda records: js.io.parse_sequence_example(records, FEATURES),
    "io.parse_single_example": lambda record: js.io.parse_single_example(record, FEATURES),
    "io.parse_single_sequence_example": lambda record: js.io.parse_single_sequence_example(
        record, FEATURES
    ),
    "io.read_batches": in_file(lambda path: js.io.read_batches(path, FEATURES)),
    "io.read_batches shuffled": in_file(
        lambda path: js.io.read_batches(path, FEATURES, shuffle=5, seed=0, shard=(0, 2))
    ),
    "io.to_arrow": lambda x, targets: [
        batch.serialize().to_pybytes()
        for batch in js.io.to_arrow({"x": x, "t": targets}).to_batches()
    ],
    "io.read_records": in_file(js.io.read_records),
    "io.write_records": in_file(Path.read_bytes),
    "plot.metrics_at_k": lambda x, scores: drawn(js.plot.metrics_at_k, report(x, scores)),
    "plot.row_lengths": lambda x: drawn(js.plot.row_lengths, x),
    "plot.spy": lambda x: drawn(js.plot.spy, x),
    "dask.evaluate": lambda x, users, items: js.dask.evaluate(x, js.Factors(users, items), 3),
    "dask.keep_top_k": lambda users, items, x: js.to_dense(
        js.dask.keep_top_k(js.Factors(users, items), 3, exclude=x).compute()
    ),
    "dask.reduce": lambda: js.dask.reduce(
        js.dask.keep_top_k(js.Factors(np.eye(3), np.eye(3)), 2), "sum", 0
    ).compute(),
    "dask.read_batches": in_file(
        lambda path: js.dask.read_batches(path, FEATURES).compute(scheduler="sync")
    ),
    "dask.segment_reduce": lambda data, segments: js.dask.segment_reduce(
        data, segments, 10**4, op="sum"
    ).compute(),
}
if find_spec("torch"):
    CALLS["to_torch"] = lambda x: js.to_torch(x, "csr").to_dense().numpy()
else:
    NO_ARRAYS.add("to_torch")

# The other arguments that take an array. Only the odd kinds of input are tried on these.
MORE_CALLS = {
    "Ids labels": lambda bags, scores: js.recall_at_k(js.Ids(bags), scores, 3),
    "Ids scores": lambda x, bags: js.recall_at_k(x, js.Ids(bags), 3),
    "Ids exclude": lambda scores, bags: js.top_k(scores, 2, exclude=js.Ids(bags)),
    "Ids candidates": lambda x, scores, bags: js.ranks(x, scores, candidates=js.Ids(bags)),
    "Factors bias": lambda items, users, weights: js.top_k(js.Factors(items, users, weights), 2),
    "Pattern blocks": lambda bags, users: js.Pattern((bags, bags), (9, 9)).assemble(users),
    "SparseTensor with_values": lambda data: inputs()["x"].with_values(data),
    "batch dense": lambda scores: next(js.batch([{"a": scores}], 1)),
    "dask.evaluate ids": lambda bags, scores: js.dask.evaluate(js.Ids(bags), scores, 3),
    "dask.segment_reduce rows": lambda scores, targets: js.dask.segment_reduce(
        scores, targets, 9, op="sum"
    ).compute(),
    "embedding_lookup lists": lambda items, bags, users: js.embedding_lookup(items, bags, users),
    "evaluate dense": lambda users, weights: js.evaluate(users, users, 2, weights=weights),
    "evaluate propensity": lambda weights: js.evaluate(np.eye(7), np.eye(7), 2, propensity=weights),
    "from_ragged ids": lambda bags: js.from_ragged(bags),
    "hash_bucket dense": lambda bags: js.hash_bucket(bags, 9),
    "io.encode_examples lists": lambda bags: js.io.encode_examples({"v": bags}),
    "keep_top_k dense": lambda scores: js.keep_top_k(scores, 2),
    "matmul vector": lambda weights, x: js.matmul(weights, x),
    "maximum dense": lambda x, scores: js.maximum(x, scores),
    "merge values": lambda ids, data: js.merge(ids, data, 6),
    "multiply left": lambda scores, x: js.multiply(scores, x),
    "sample_negatives weights": lambda weights: (
        js.sample_negatives(np.eye(7), 2, weights=weights, seed=0).x
    ),
    "segment_quantile rows": lambda scores, targets, weights: js.segment_quantile(
        scores, targets, 0.3, weights=weights
    ),
    "segment_softmax rows": lambda scores, targets: js.segment_softmax(scores, targets),
    "segment_sum rows": lambda scores, targets, weights: js.segment_sum(
        scores, targets, indices=targets, weights=weights
    ),
}


def parameters(name):
    return list(inspect.signature(CALLS[name]).parameters)


def tensors_of(name):
    return [key for key in parameters(name) if key in ("x", "y", "ids", "candidates")]


def arguments(name, given):
    return {key: given[key] for key in parameters(name)}


def plain(x):
    """A result in a form that compares bit for bit."""
    if scipy.sparse.issparse(x):
        return type(x), plain(js.as_sparse(x))
    if isinstance(x, js.SparseTensor):
        return x.shape, plain(np.stack(x.coords, dtype=np.int64)), plain(x.values)
    if isinstance(x, np.ndarray | np.generic | float):
        x = np.asarray(x)
        x = x.view(np.uint8) != 0 if x.dtype == bool else x
        return x.shape, x.dtype.str, x.tolist() if x.dtype == object else x.tobytes()
    if isinstance(x, Mapping):
        return {key: plain(value) for key, value in x.items()}
    if isinstance(x, list | tuple | Iterator):
        return [plain(item) for item in x]
    return x
