"""On a real cluster of two worker processes, the results are those of one machine."""

import os
import signal

import dask
import dask.array as da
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
    with dask.config.set(scheduler=client):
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
        graph = graph.__dask_graph__()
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
    "batch_size must be at least 1": lambda: js.dask.read_batches(__file__, {}, 0),
}


@pytest.mark.parametrize("message", MESSAGES)
def test_bad_arguments(message):
    with pytest.raises((ValueError, TypeError), match=message):
        MESSAGES[message]()
