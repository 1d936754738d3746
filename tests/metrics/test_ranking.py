"""`top_k` and the metrics at one cutoff."""

import functools

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import jitsparse as js

from ..support import reference

pytestmark = pytest.mark.kernels

SCORES = [
    [0.5, 0.1, 0.6, 0.3, 0.8, 0.0, 0.7, 0.2, 0.4, 0.9],
    [0.3, 0.0, 0.7, 0.2, 0.4, 0.9, 0.5, 0.8, 0.1, 0.6],
]
TOP = [[9, 4, 6, 2, 0], [5, 7, 2, 9, 6]]
LABELS = js.Ids([[2, 7, -1, 8], [1, 2, 5, 10]])
METRICS = js.precision_at_k, js.recall_at_k, js.average_precision_at_k


@pytest.mark.parametrize("scores", [SCORES, js.Ids(TOP)], ids=["scores", "ids"])
def test_worked_case(scores):
    assert js.top_k(scores, 5).indices.tolist() == TOP
    options = {"convention": js.Convention(unknown_labels="miss")}  # No item is number 10.
    precision, recall = (functools.partial(f, LABELS, scores, 5, **options) for f in METRICS[:2])
    assert precision() == pytest.approx(3 / 10)
    assert [precision(class_id=c) for c in (2, 5, 7)] == [1, 1, 0]
    assert recall(convention="tensorflow") == 3 / 8
    assert recall() == pytest.approx((1 / 3 + 2 / 4) / 2)
    assert recall(weights=[0, 2]) == 2 / 4
    assert np.isnan(precision(class_id=10))
    assert recall(class_id=10) == 0


@pytest.mark.parametrize(
    ("convention", "two_rows", "three_rows"),
    [
        ("default", [0.5, 0.75, 0.5278], [0.5, 0.75, 0.5278]),
        ("tensorflow", [0.5, 0.6, 0.5278], [0.3333, 0.6, np.nan]),
    ],
)
def test_rows_without_labels(convention, two_rows, three_rows):
    for n, expected in (2, two_rows), (3, three_rows):
        labels, scores = js.Ids([[0, 2, 4, 5], [1], []][:n]), [[6, 5, 4, 3, 2, 1]] * n
        found = [metric(labels, scores, 3, convention=convention) for metric in METRICS]
        assert found == pytest.approx(expected, abs=1e-4, nan_ok=True)


@st.composite
def problems(draw):
    shape = draw(st.integers(1, 4)), draw(st.sampled_from([1, 5, 63, 64, 65, 300]))
    scores = draw(arrays(np.float64, shape, elements=st.sampled_from([-np.inf, 0, 1, 2, np.inf])))
    random = np.random.default_rng(draw(st.integers(0, 99)))
    scores += random.integers(draw(st.sampled_from([1, 50])), size=shape)
    grades = random.integers(-1, 3, shape) * (random.random(shape) < 0.4)
    exclude = random.random(shape) < draw(st.sampled_from([0, 0.1, 0.9]))
    return scores, grades, exclude, draw(st.sampled_from([1, 2, 7, 70]))


@given(problems())
def test_against_the_reference(problem):
    scores, grades, exclude, k = problem
    top, per_row = js.top_k(scores, k, exclude=exclude), []
    for r, row in enumerate(scores):
        ranked = reference.ranking(row, np.flatnonzero(exclude[r]))[:k]
        assert top.indices[r].tolist() == ranked + [-1] * (k - len(ranked))
        assert top.values[r].tolist() == row[ranked].tolist() + [-np.inf] * (k - len(ranked))
        hits, relevant = grades[r, ranked] > 0, (grades[r] > 0).sum()
        precisions = sum(hits[: i + 1].mean() for i in np.flatnonzero(hits))
        if relevant:
            per_row.append([hits.sum() / k, hits.sum() / relevant, precisions / min(k, relevant)])
    expected = np.mean(per_row, axis=0) if per_row else [np.nan] * 3
    as_ids = js.Ids([np.flatnonzero(row > 0) for row in grades])
    everything = js.Ids([reference.ranking(row) for row in scores])
    for labels, given_scores, skipped in (
        (grades, scores, exclude),
        (scipy.sparse.csr_array(grades), everything, scipy.sparse.csc_array(exclude)),
        (as_ids, scores, js.Ids([np.flatnonzero(row) for row in exclude])),
    ):
        options = {"exclude": skipped, "filtered": False, "convention": js.Convention(ties="first")}
        found = [metric(labels, given_scores, k, **options) for metric in METRICS]
        assert found == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("pattern", ["random", "rising", "falling", "equal"])
@pytest.mark.parametrize("k", [1, 100])
def test_large_input(pattern, k, threads):
    scores = np.random.default_rng(8).integers(500, size=(1500, 3001)).astype(np.float32)
    if pattern != "random":
        scores[:] = np.arange(3001) * {"rising": 1, "falling": -1, "equal": 0}[pattern]
    expected = np.argsort(-scores, kind="stable")[:, :k]
    np.testing.assert_array_equal(js.top_k(scores, k).indices, expected)


def test_rows_wider_than_a_tile_and_more_rows_than_a_batch():
    random = np.random.default_rng(9)
    wide = random.random((1_200_000, 2), np.float32).T
    np.testing.assert_array_equal(js.top_k(wide, 3).values, -np.sort(-wide)[:, :3])
    tall, targets = random.random((70_000, 4)), random.integers(4, size=70_000)
    right = tall.argmax(axis=1) == targets
    assert js.recall_at_k(js.Ids(targets), tall, 1) == pytest.approx(right.mean())
    np.testing.assert_array_equal(js.in_top_k(targets, tall, 1), right)


@pytest.mark.parametrize(
    "row",
    [
        np.array([1, 1 + 2**-40]),
        np.array([2**62, 2**62 + 1]),
        np.array([5, 2**64 - 1], np.uint64),
        np.array([-1, 2], ">f2"),
        np.array([False, True]),
    ],
)
def test_scores_are_compared_in_their_own_dtype(row):
    top = js.top_k(np.repeat(row, [199, 1]), 2)
    assert (top.indices.tolist(), top.values.tolist()) == ([199, 0], row[::-1].tolist())
    assert top.values.dtype == row.dtype.newbyteorder("=")


def test_leading_axes_are_rows():
    random = np.random.default_rng(10)
    scores, labels = random.random((3, 2, 9)).swapaxes(0, 1), random.random((2, 3, 9)) < 0.4
    flat = labels.reshape(6, 9), scores.reshape(6, 9)
    expected = js.recall_at_k(*flat, 4, weights=[1, 1, 1, 3, 3, 3])
    assert js.recall_at_k(js.from_dense(labels), scores, 4, weights=[[1], [3]]) == expected
    assert js.top_k(scores, 4).indices.shape == (2, 3, 4)
    assert js.recall_at_k(js.Ids(scores.argmax(axis=2)), scores, 1) == 1


def test_repeats_padding_and_stored_zeros():
    assert js.recall_at_k(js.Ids([[1]]), js.Ids([[1, 1, 0]]), 3) == 1
    assert js.precision_at_k(js.Ids([[1, 1, -1]]), js.Ids([[-1, 1]]), 2) == 0.5
    assert js.precision_at_k(js.Ids([[0]]), [[1, 2]], 10**12) == 1e-12
    zero_at_0 = scipy.sparse.csr_array(([0, 1, 1], [0, 1, 1], [0, 3]), (1, 3))
    assert js.recall_at_k(zero_at_0, [[3, 2, 1]], 1) == 0
    assert js.recall_at_k(zero_at_0, [[1, 2, 1]], 1) == 1
    assert js.top_k([[3, 2, 1]], 1, exclude=zero_at_0).indices.tolist() == [[2]]


def test_nothing_to_rank():
    assert js.top_k([[1, 2]], 0).indices.shape == (1, 0)
    assert js.top_k(np.empty((2, 0)), 1).indices.tolist() == [[-1], [-1]]
    assert js.recall_at_k(js.Ids([[1]]), js.Ids([[]]), 1) == 0
    assert np.isnan(js.recall_at_k(np.empty((0, 3)), np.empty((0, 3)), 1))


@pytest.mark.parametrize("k", [1, 2, 3, 999])
def test_num_relevant(k):
    counts = np.array([[2, 3, 0], [3, 1, 1], [0, 2, 1]])
    padded = np.where(np.arange(3) < counts[..., None], [4, 1, 7], -1)
    for labels in js.Ids(padded), js.Ids(js.from_dense(padded + 1)), padded > 0:
        np.testing.assert_array_equal(js.num_relevant(labels, k), np.minimum(counts, k))
    assert js.num_relevant(js.Ids([3, -1]), k).tolist() == [1, 0]


def test_in_top_k():
    scores = [[1, 5, 5, -np.inf]] * 5
    assert js.in_top_k([0, 1, 2, 4, -1], scores, 1).tolist() == [False, True, True, False, False]
    assert js.in_top_k([3, 3, 3, 4, -1], scores, 9).tolist() == [True, True, True, False, False]
    assert js.in_top_k([7, 8], js.Ids([[1, 7], [7, 1, 8]]), 2).tolist() == [True, False]


@pytest.mark.parametrize("column", [0, 100, 199])
def test_nan_names_its_row(column, threads):
    scores = np.zeros((40_000, 200), np.float32)
    scores[[25_000, 39_000], column] = np.nan
    with pytest.raises(ValueError, match="NaN in row 25000"):
        js.top_k(scores, 1)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"scores": js.Ids([1, 2])}, ValueError, "ranked ids for each row"),
        ({"labels": [[2, 7], [1, 2]]}, ValueError, r"shape \(2, 2\).*Ids"),
        ({"labels": [[2, 7], [1]]}, ValueError, "Ids"),
        ({"exclude": np.ones((2, 3))}, ValueError, "exclude has shape"),
        ({"labels": js.Ids([[1]] * 3)}, ValueError, r"rows of shape \(3,\)"),
        ({"labels": js.Ids([[0.5], [1]])}, TypeError, "labels must hold integers"),
        ({"labels": np.full((2, 10), np.nan)}, ValueError, "grade nan for item 0 in row 0"),
        ({"scores": np.ones((2, 10), complex)}, TypeError, "real numbers"),
        ({"k": 0}, ValueError, "k must be at least 1"),
        ({"k": 2.0}, TypeError, "k must be an integer"),
        ({"weights": [1, 2, 3]}, ValueError, "one per row"),
        ({"weights": [1, np.nan]}, ValueError, "entry 1 is nan"),
        ({"convention": "keras"}, ValueError, "convention must be one of"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        js.precision_at_k(**{"labels": LABELS, "scores": SCORES, "k": 5} | arguments)


@pytest.mark.parametrize("kind", ["plain", "one huge", "many equal", "near ties", "float16"])
@pytest.mark.parametrize(("depth", "k"), [(20, 7), (20, 600), (300, 90)])
def test_deep_wide_and_odd_factors_are_exact(kind, depth, k, tmp_path):
    random = np.random.default_rng(0)
    rows, items = (random.standard_normal((n, depth), np.float32) for n in (70, 5000))
    if kind == "one huge":
        items[9] *= 1e6
    elif kind == "many equal":
        items[::2] = items[0]
    elif kind == "near ties":
        items = items[0] + items * np.float32(1e-6)
    elif kind == "float16":
        np.save(tmp_path / "items.npy", items.astype(np.float16))
        items = np.load(tmp_path / "items.npy", mmap_mode="r")
    scores = (rows.astype(float) @ items.T.astype(float)).astype(np.float32)
    exclude, labels = random.random((2, *scores.shape)) < 0.02
    top = js.top_k(js.Factors(rows, items), k, exclude=exclude)
    expected = np.argsort(-np.where(exclude, -np.inf, scores), stable=True)[:, :k]
    np.testing.assert_array_equal(top.indices, expected)
    np.testing.assert_array_equal(top.values, np.take_along_axis(scores, expected, 1))
    reports = [js.evaluate(labels, x, k, ties="last") for x in (js.Factors(rows, items), scores)]
    assert repr(reports[0]) == repr(reports[1])
