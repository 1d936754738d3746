"""On a real cluster of two worker processes, the results are those of one machine."""

import itertools
import os
import pickle
import signal
from collections.abc import Mapping

import dask
import dask.array as da
import dask.callbacks
import distributed
import numpy as np
import pytest
import scipy.sparse

import jitsparse as js

from .support import reference

pytestmark = pytest.mark.slow

random = np.random.default_rng(0)
ROWS, ITEMS = random.standard_normal((2500, 8)), random.standard_normal((300, 8))
LABELS, SEEN = (scipy.sparse.random_array((2500, 300), density=0.02, rng=seed) for seed in (1, 2))
OPTIONS = {"k": [3, 10], "exclude": SEEN, "weights": random.random(2500), "propensity": [2] * 300}
OPTIONS["filtered"] = False


@pytest.fixture(scope="module")
def client():
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **where) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def on_cluster(client):
    client.wait_for_workers(2, timeout=120)  # One that was killed is started again.
    # A new worker is sent the settings as a pickle, so they must not hold the client itself.
    with client.as_current(), dask.config.set(scheduler="dask.distributed"):
        yield client


def assert_same_report(found, expected):
    assert found == expected
    np.testing.assert_equal(found.per_row, expected.per_row)


def test_evaluate(on_cluster):
    factors, scores = js.Factors(ROWS, ITEMS, ITEMS[:, 0]), ROWS @ ITEMS.T
    lazy = js.Factors(da.from_array(ROWS, (700, 3)), da.from_array(ITEMS, 100), ITEMS[:, 0])
    for here, there in (factors, factors), (factors, lazy), (scores, da.from_array(scores, 200)):
        found = js.dask.evaluate(LABELS, there, **OPTIONS)
        assert_same_report(found, js.evaluate(LABELS, here, **OPTIONS))


def test_every_form_of_argument_is_split():
    ids, ranked = random.integers(-1, 9, (2, 2100, 4))
    ragged = js.Ids([row[row >= 0].tolist() for row in ids])
    lazy = js.Ids(da.from_array(ids, 500))
    for labels, same in (ragged, ragged), (lazy, js.Ids(ids)), (js.Ids(ids[:, 0]),) * 2:
        found = js.dask.evaluate(labels, js.Ids(ranked), 2, weights=da.ones(2100, chunks=300))
        assert_same_report(found, js.evaluate(same, js.Ids(ranked), 2))
    batched = da.from_array(ranked.reshape(70, 30, 4), 20)
    assert js.dask.evaluate(batched > 5, batched, 1)["precision@1"] == 1
    assert js.dask.evaluate(np.empty((0, 3)), da.empty((0, 3))).n_rows == 0


def test_a_worker_is_killed_midway(on_cluster, tmp_path):
    def die_once(block, block_id):
        if block_id[0] == 6 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    rows = da.from_array(ROWS, (200, 8)).map_blocks(die_once, meta=ROWS[:0])
    found = js.dask.evaluate(LABELS, js.Factors(rows, ITEMS), **OPTIONS)
    assert (tmp_path / "killed").exists()
    assert_same_report(found, js.evaluate(LABELS, js.Factors(ROWS, ITEMS), **OPTIONS))


def test_item_factors_are_in_the_graph_once_and_tasks_take_one_thread(monkeypatch):
    seen, update = [], js.Evaluator.update

    def spy(self, labels, scores, *rest, **options):
        seen.append(js.get_num_threads())
        return update(self, labels, scores, *rest, **options)

    def scheduler(graph, keys, **options):
        graph = graph if isinstance(graph, Mapping) else graph.__dask_graph__()  # By version.
        seen.append(sum(getattr(node, "value", node) is ITEMS for node in graph.values()))
        return dask.get(graph, keys)

    monkeypatch.setattr(js.Evaluator, "update", spy)
    with dask.config.set(scheduler=scheduler), js.num_threads(4):
        js.dask.evaluate(LABELS, js.Factors(ROWS, ITEMS))
    assert seen == [1, 1, 1, 1]


@pytest.mark.parametrize("op", reference.SEGMENT_OPS)
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_every_op_merges(op, dtype):
    random = np.random.default_rng(1)
    data, ids = random.integers(-3, 4, (60, 2)).astype(dtype), random.integers(-1, 14, 60)
    if dtype == np.float32:
        data[[7, 20, 41], 0] = np.nan, np.inf, np.nan
    lazy = js.dask.segment_reduce(da.from_array(data, (9, 1)), da.from_array(ids, 25), 16, op=op)
    expected = js.segment_reduce(data, ids, 16, op=op)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_allclose(lazy.compute(), expected, rtol=1e-6, atol=1e-12, strict=True)


@pytest.mark.parametrize("op", reference.SEGMENT_OPS)
@pytest.mark.parametrize(
    "chunks", [((0, 0),), ((0, 0), (1, 2)), ((0, 0), (0, 0)), ((2, 1), (0, 0)), ((0, 2, 0, 1, 0),)]
)
def test_empty_chunks(op, chunks):
    data, ids = np.ones(tuple(map(sum, chunks))), np.arange(sum(chunks[0])) % 2
    for lazy_ids in ids, da.from_array(ids, chunks[:1]):
        lazy = js.dask.segment_reduce(da.from_array(data, chunks), lazy_ids, 3, op=op)
        expected = js.segment_reduce(data, ids, 3, op=op)
        np.testing.assert_allclose(lazy.compute(), expected, rtol=1e-15, strict=True)


def test_no_rows_in_two_chunks():
    total = js.dask.segment_reduce(da.zeros(0, chunks=((0, 0),)), np.zeros(0, int), 2, op="sum")
    assert total.compute().tolist() == [0, 0]
    assert js.dask.evaluate(np.empty((0, 3)), da.empty((0, 3), chunks=((0, 0), (1, 2)))).n_rows == 0


@pytest.mark.parametrize("chunks", [1, 2, 3])
@pytest.mark.parametrize(
    ("op", "data", "expected"),
    [
        ("var", [1e200, 1e200, 1, 2], [0, 0.25]),
        ("std", [1, 2, -1e200, -1e200], [0.5, 0]),
        ("var", [9e153, -9e153, 1, 1], [9e153 * 9e153, 0]),  # Their distance has no square.
        ("mean", [np.inf, 1, 1, 2], [np.inf, 1.5]),
    ],
)
def test_huge_values_stay_in_their_segment(op, data, expected, chunks):
    lazy = js.dask.segment_reduce(da.from_array(np.array(data), chunks), [0, 0, 1, 1], 2, op=op)
    assert lazy.compute().tolist() == expected


def test_segment_reduce(on_cluster):
    data, ids = np.full(300_000, 0.1, np.float32), np.arange(300_000) % 3
    lazy = js.dask.segment_reduce(da.from_array(data, 9000), ids, 4, op="sum", fill_value=-1)
    np.testing.assert_array_equal(lazy.compute(), js.segment_sum(data, ids, 4, fill_value=-1))
    words = da.from_array(np.array([b"a", b"b", b"c"], object), 1)
    assert js.dask.segment_reduce(words, [1, 1, 2], 3, op="last").compute().tolist() == [
        b"",
        b"b",
        b"c",
    ]


def in_chunks(m, chunks, cls=scipy.sparse.csr_array):
    """As AnnData holds a matrix. Stored zeros stay stored."""
    m, shape = scipy.sparse.csr_array(m), da.empty(m.shape, chunks=chunks)

    def chunk(block_info):
        return cls(m[tuple(slice(*bounds) for bounds in block_info[None]["array-location"])])

    return da.map_blocks(chunk, chunks=shape.chunks, dtype=m.dtype, meta=cls((0, 0), dtype=m.dtype))


def counts(dtype, shape=(23, 11)):
    """With ties, stored zeros, empty lines and a full column that is negative."""
    random = np.random.default_rng(2)
    is_stored, values = random.random(shape) < 0.3, random.integers(-3, 4, shape).astype(dtype)
    is_stored[:, 2], values[:, 2], is_stored[:, 5] = True, -1 - abs(values[:, 2]), False
    if dtype == np.float32:
        values[[3, 17, 9], [0, 7, 8]], is_stored[[3, 17, 9], [0, 7, 8]] = (
            (np.nan, np.nan, np.inf),
            True,
        )
    return scipy.sparse.csr_array((values[is_stored], is_stored.nonzero()), shape)


def assert_same_array(lazy, expected):
    found = lazy.compute(scheduler="sync")
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    if scipy.sparse.issparse(expected):
        assert (type(lazy._meta), type(found), found.nnz) == (*[type(expected)] * 2, expected.nnz)
        found, expected = found.toarray(), expected.toarray()
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-12, strict=True)


CHUNKS = ((5, 0, 9, 9), (4, 7, 0))


@pytest.mark.parametrize("op", reference.SEGMENT_OPS)
@pytest.mark.parametrize("dtype", [np.float32, np.int8])
def test_reduce_of_sparse_chunks(op, dtype):
    m, takes_zeros = (
        counts(dtype),
        op.removeprefix("arg") in ("sum", "mean", "var", "std", "max", "min"),
    )
    for axis, zeros in itertools.product((0, 1, None), {False, takes_zeros}):
        chunks = (5, -1) if axis is None and op in ("first", "last") else CHUNKS
        options = {"zeros": zeros, "keepdims": axis == 1, "ddof": int(op == "std")}
        expected = js.reduce(m, op, axis, **options)
        assert_same_array(js.dask.reduce(in_chunks(m, chunks), op, axis, **options), expected)


def test_reduce_of_other_ranks_and_of_nothing():
    sparse, cube = pytest.importorskip("sparse"), np.random.default_rng(0).poisson(0.4, (4, 5, 6))
    x = da.from_array(cube, 3).map_blocks(sparse.COO)
    assert_same_array(js.dask.reduce(x, "var", (0, 2), zeros=True), cube.var((0, 2)))
    assert_same_array(js.dask.reduce(x, "argmax", zeros=True), cube.argmax())
    assert_same_array(js.dask.reduce(in_chunks(np.ones((0, 3)), 2), "sum", 0), np.zeros(3))


@pytest.mark.parametrize("op", ["sum", "mean", "var", "std", "max", "min"])
@pytest.mark.parametrize(
    ("dtype", "cls"), [(np.float32, scipy.sparse.csr_array), (np.int8, scipy.sparse.csc_matrix)]
)
def test_segments_of_sparse_chunks(op, dtype, cls):
    m, ids, options = counts(dtype), np.r_[[4] * 3, np.arange(20) % 4 - 1], {"op": op}
    options["ddof"] = int(op == "std")
    lazy = js.dask.segment_reduce(in_chunks(m, CHUNKS, cls), da.from_array(ids, 10), 6, **options)
    assert_same_array(lazy, js.segment_reduce(cls(m), ids, 6, **options))
    assert lazy.chunks == ((6,), CHUNKS[1])


def test_very_many_segments_make_nothing_dense():
    m = scipy.sparse.csr_array(([1.0, 2, 3], ([0, 1, 2], [5, 5, 10**7])), (3, 10**8))
    lazy = js.dask.segment_reduce(in_chunks(m, (1, -1)), [7, 7, 0], 10**5, op="mean")
    assert lazy.compute(scheduler="sync").data.tolist() == [3, 1.5]


@pytest.mark.parametrize("k", [0, 3, 99])
@pytest.mark.parametrize("kind", ["sparse", "dense", "Factors", "dense Factors", "items here"])
def test_keep_top_k(kind, k):
    m, bias = counts(np.int8), np.arange(23.0) % 2
    x, dense = in_chunks(m, CHUNKS), da.from_array(m.toarray(), CHUNKS)
    there, here = {
        "sparse": (x, m),
        "dense": (dense, m.toarray()),
        "Factors": (js.Factors(x, x), js.Factors(m, m)),
        "dense Factors": (js.Factors(dense, dense, bias), js.Factors(*[m.toarray()] * 2, bias)),
        "items here": (js.Factors(x, m, da.from_array(bias, 7)), js.Factors(m, m, bias)),
    }[kind]
    seen = scipy.sparse.eye_array(23, 11 if kind in ("sparse", "dense") else 23, format="csr")
    ids = js.Ids(np.arange(23) % 11)
    for lazy, exclude, least in (None, None, None), (in_chunks(seen, 6), seen, 1), (ids, ids, 0):
        expected = js.to_scipy(js.keep_top_k(here, k, exclude=exclude, threshold=least), "csr")
        found = js.dask.keep_top_k(there, k, exclude=lazy, threshold=least)
        assert_same_array(found, expected)
        assert found.compute(scheduler="sync").indices.tolist() == expected.indices.tolist()


@pytest.mark.parametrize("job", ["reduce", "segment_reduce", "keep_top_k"])
def test_sparse_chunks_when_a_worker_is_killed_midway(on_cluster, tmp_path, job):
    def die_once(block, block_id):
        if block_id == (3, 1) and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return block

    def call(module, x):
        if job == "reduce":
            return module.reduce(x, "var", 0, zeros=True)
        if job == "segment_reduce":
            return module.segment_reduce(x, np.arange(2500) % 7, 7, op="mean")
        return module.keep_top_k(js.Factors(x, x), 5, exclude=scipy.sparse.eye_array(2500))

    x = in_chunks(m := LABELS.tocsr(), (500, 200))
    found, expected = call(js.dask, x.map_blocks(die_once, meta=x._meta)).compute(), call(js, m)
    assert (tmp_path / "killed").exists()
    assert abs(found - expected).max() < 1e-15


@pytest.mark.parametrize(
    "job",
    [
        lambda x: js.dask.reduce(x, "var", 0, zeros=True),
        lambda x: js.dask.reduce(x, "argmax", 1),
        lambda x: js.dask.segment_reduce(x, np.arange(2500) % 2, 2, op="std"),
        lambda x: js.dask.keep_top_k(x, 3, exclude=js.Ids(np.zeros(2500, int))),
        lambda x: js.dask.keep_top_k(js.Factors(x[:250], x), 3),
    ],
    ids=["columns", "rows", "segments", "scores", "Factors"],
)
def test_no_task_takes_more_than_a_few_chunks(job):
    def weigh(key, graph, state):
        inputs = [state["cache"][other] for other in state["dependencies"][key]]
        sizes.append(len(pickle.dumps(inputs)))

    m, sizes = scipy.sparse.random_array((2500, 300), density=0.2, rng=0, format="csr"), []
    result = job(in_chunks(m, (125, 150)))  # 40 chunks
    with dask.callbacks.Callback(pretask=weigh):
        dask.get(dict(result.dask), result.__dask_keys__())  # Unfused, so each input shows.
    assert 0.5 < max(sizes) / (len(pickle.dumps(m)) / 40) < 5


def test_read_batches(on_cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, rows in {"a": [[1], [], [2, 3]], "b": [[4]]}.items():
        js.io.write_records(f"{name}.rec", js.io.encode_examples({"ids": js.from_ragged(rows)}))
    bag = js.dask.read_batches("*.rec", {"ids": js.io.VarLenFeature(np.int64)}, 2)
    assert bag.npartitions == 2
    assert [js.to_ragged(batch["ids"]) for batch in bag.compute()] == [[[1], []], [[2, 3]], [[4]]]
    (tmp_path / "b.rec").write_bytes((tmp_path / "b.rec").read_bytes()[:-1])
    with pytest.raises(js.io.RecordError) as error:
        bag.compute()
    assert (os.path.basename(error.value.path), error.value.record) == ("b.rec", 0)


NAN_IN_ROW_3 = da.from_array(np.array([[0.0], [0], [0], [np.nan]]), 2)
MESSAGES = {
    "'median' cannot be merged": lambda: js.dask.segment_reduce([1], [0], 1, op="median"),
    "one id per row": lambda: js.dask.segment_reduce(da.ones(3), [0], 1, op="sum"),
    "must hold integers": lambda: js.dask.segment_reduce([1], da.ones(1), 1, op="sum"),
    "compute_chunk_sizes": lambda: js.dask.evaluate([], NAN_IN_ROW_3[NAN_IN_ROW_3[:, 0] > 0]),
    "scores has 4 rows": lambda: js.dask.evaluate(js.Ids([0]), NAN_IN_ROW_3),
    "is row 2 of all.*NaN in row 1": lambda: js.dask.evaluate(js.Ids([0] * 4), NAN_IN_ROW_3),
    "Dask array of sparse chunks": lambda: js.dask.reduce(LABELS, "sum"),
    "x is a Dask array.*jitsparse.dask": lambda: js.reduce(in_chunks(np.eye(2), 1), "sum"),
    "scores is a Dask array": lambda: js.keep_top_k(in_chunks(np.eye(2), 1), 1),
    "segment_ids must hold": lambda: js.dask.segment_reduce(da.ones(1), ["a"], 1, op="sum"),
    "all but the first in one chunk": lambda: js.dask.reduce(in_chunks(np.eye(4), 2), "first"),
    "op, for sparse data,": lambda: js.dask.segment_reduce(
        in_chunks(np.eye(2), 1), [0, 0], 1, op="prod"
    ),
    "its meta says that they are dense": lambda: js.dask.segment_reduce(
        da.eye(2).map_blocks(scipy.sparse.csr_array, meta=np.eye(0)), [0, 0], 1, op="sum"
    ).compute(),
    "row 2 of all.*NaN in row 1": lambda: js.dask.keep_top_k(NAN_IN_ROW_3, 1).compute(),
    r"exclude has shape \(4, 2\)": lambda: js.dask.keep_top_k(
        NAN_IN_ROW_3, 1, exclude=np.eye(4, 2)
    ),
    "batch_size must be at least 1": lambda: js.dask.read_batches(__file__, {}, 0),
}


@pytest.mark.parametrize("message", MESSAGES)
def test_bad_arguments(message):
    with pytest.raises((ValueError, TypeError), match=message):
        MESSAGES[message]()
