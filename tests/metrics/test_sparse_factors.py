"""Sparse `Factors` rank as their product does, and `keep_top_k` stores what `top_k` finds."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import jitsparse as js

from ..support.matrices import assert_matrix, dense, matrices, random_matrix, stored

pytestmark = pytest.mark.kernels


def best(scores, is_candidate, k):
    """Which cells are among their row's top k; of equal scores the first."""
    order = np.argsort(np.where(is_candidate, -scores, np.inf), kind="stable")
    return is_candidate & (np.argsort(order) < k)


def assert_ranks_as_dense(rows, items, bias, exclude, k):
    product = dense(rows).astype(np.float32) @ dense(items).T
    scores = product if bias is None else product + bias
    for left, right in (rows, items), (rows, dense(items)), (dense(rows), items):
        is_candidate = ~stored(exclude) & (
            (product != 0) | (left is not rows or right is not items)
        )
        kept = js.keep_top_k(js.Factors(left, right, bias), k, exclude=exclude)
        expected = best(scores, is_candidate, k)
        assert np.array_equal(stored(kept), expected)
        assert_matrix(kept, np.where(expected, scores, 0), type(rows if left is rows else items))
        assert kept.has_canonical_format


@given(st.data(), st.sampled_from([1, 3, 200]), st.booleans())
def test_every_mix_of_sparse_and_dense(data, k, has_bias):
    rows, items, exclude = (data.draw(matrices(s, [np.float32])) for s in ((5, 3), (9, 3), (5, 9)))
    bias = np.arange(9, dtype=np.float32) % 3 if has_bias else None
    assert_ranks_as_dense(rows, items, bias, exclude, k)


@pytest.mark.slow
@pytest.mark.parametrize("k", [10, 300])
def test_many_blocks_and_tiles(k):
    rows, items = random_matrix((150, 200), 3000, skew=2), random_matrix((20_000, 200), 100_000)
    assert_ranks_as_dense(rows, items, None, random_matrix((150, 20_000), 9000), k)


@pytest.mark.parametrize("ties", ["first", "last", "average"])
def test_metrics_are_those_of_the_product(ties):
    rows, items, labels = (random_matrix(s, 90) for s in ((30, 8), (40, 8), (30, 40)))
    for right in items, dense(items):
        factors, product = js.Factors(rows, right), js.matmul(rows, right.T)
        ours, expected = (js.evaluate(labels, s, [1, 5], ties=ties) for s in (factors, product))
        assert dict(ours) == pytest.approx(dict(expected))
        assert dict(js.dask.evaluate(labels, factors, [1, 5], ties=ties)) == pytest.approx(
            dict(ours)
        )


def test_bools_are_counted_and_sides_may_be_huge():
    rows = js.SparseTensor([[0, 0, 7], [0, 0, 2**59]], [True, True], [1, 2, 2**60])
    items = js.SparseTensor([[2**50, 7], [2**50, 2**59], [3, 7]], [True] * 3, [2**51, 2**60])
    top = js.top_k(js.Factors(rows, items), 2)
    assert top.indices.tolist() == [[[2**50, 3], [-1, -1]]]
    assert top.values[0, 0].tolist() == [2, 1]


def test_keep_top_k_of_other_sources():
    scores = np.int8([[[3, 0, 3, -1], [1, 2, 5, 4]]])
    assert js.keep_top_k(scores, 3).to_dense(9).tolist() == [[[3, 0, 3, 9], [9, 2, 5, 4]]]
    assert js.keep_top_k(scores, 3, threshold=3).values.tolist() == [3, 3, 5, 4]
    assert js.keep_top_k(scores, 0).nnz == 0
    assert js.keep_top_k(js.Ids([[2, 0, 2, 1]]), 3).to_dense().tolist() == [[0.5, 0, 1]]
    kept = js.keep_top_k(
        js.Factors(np.eye(2), np.eye(2)), 1, exclude=scipy.sparse.eye_array(2).tocsc()
    )
    assert (kept.format, *kept.indices) == ("csc", 1, 0)


def test_bad_input():
    m = scipy.sparse.csr_array([[1.0, 0], [0, np.nan]])
    with pytest.raises(ValueError, match="scores has NaN in row 1"):
        js.keep_top_k(js.Factors(m, m), 1)
    with pytest.raises(ValueError, match="the items may need a transpose"):
        js.top_k(js.Factors(m, np.ones((2, 3))), 1)
    with pytest.raises(ValueError, match="threshold"):
        js.keep_top_k([[1]], 1, threshold=np.nan)


@pytest.mark.slow
def test_the_product_is_never_held(data):
    items = scipy.sparse.load_npz(data / "interactions/amazon-book.npz").T.astype(np.float32)
    js.keep_top_k(js.Factors(items[:99], items), 5)  # This compiles.
    tracemalloc.start()
    with js.num_threads(2):
        nearest = js.keep_top_k(js.Factors(items, items), 5)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6
    expected = np.sort((items[:50] @ items.T).toarray())[:, -5:]
    assert np.array_equal(np.sort(nearest[:50].toarray())[:, -5:], expected)
