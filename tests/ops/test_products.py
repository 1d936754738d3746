"""Products with a sparse result, against NumPy on the dense arrays and against SciPy."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import jitsparse as js
from jitsparse._kernels.csr import builder

from ..support.checks import assert_dense
from ..support.matrices import (
    NARROW_AND_COMPLEX,
    SIDES,
    assert_matrix,
    dense,
    matrices,
    random_matrix,
    random_values,
    stored,
)
from ..support.strategies import tensors

pytestmark = pytest.mark.kernels
FEW = (np.float32, np.int64)


@st.composite
def operands(draw):
    n, k, m = (draw(st.sampled_from(SIDES)) for _ in range(3))
    dtype = [draw(st.sampled_from(FEW))]
    return [draw(matrices(shape, dtype)) for shape in ((n, k), (k, m), (n, m))]


@given(operands())
def test_any_mix_of_formats(drawn):
    a, b, _ = drawn
    expected = dense(a) @ dense(b)
    assert_matrix(product := js.matmul(a, b), expected, type(a))
    assert product.nnz == np.count_nonzero(expected)
    assert_dense(js.as_sparse(a) @ js.as_sparse(b), expected)


@given(operands())
def test_a_mask_selects_by_position_whatever_its_values(drawn):
    a, b, mask = drawn
    expected = np.where(stored(mask), dense(a) @ dense(b), 0)
    assert_matrix(product := js.matmul(a, b, mask=mask), expected, type(a))
    assert product.nnz == np.count_nonzero(expected)
    for left, right, first in (dense(a), dense(b), mask), (a, dense(b), a), (dense(a), b, b):
        assert_matrix(product := js.matmul(left, right, mask=mask), expected, type(first))
        assert np.array_equal(stored(product), stored(mask))


@given(tensors(sides=[3], dtypes=[np.int64]), tensors((1, 2), [3], [np.int64]))
def test_any_rank(a, b):
    expected = a.to_dense() @ b.to_dense()
    if expected.ndim == 0:
        assert a @ b == expected
        return
    assert_dense(a @ b, expected)
    keep = np.indices(expected.shape).sum(axis=0) % 2 == 0
    for left, right in (a, b), (a.to_dense(), b.to_dense()):
        assert_dense(js.matmul(left, right, mask=js.from_dense(keep)), expected * keep)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", NARROW_AND_COMPLEX)
def test_dtypes_are_scipys(dtype):
    a, b = (random_matrix((9, 9), 60, dtype, seed=seed) for seed in (0, 1))
    assert_matrix(js.matmul(a, b), (a @ b).toarray())
    assert_matrix(js.matmul(a, b, mask=b), np.where(stored(b), (a @ b).toarray(), dtype(0)))


def test_a_sum_that_cancels_on_the_way_is_stored_once():
    product = js.matmul(js.from_dense([[1.0, 1, 1]]), js.from_dense([[2.0, 1], [-2, -1], [5, 0]]))
    assert (product.indices.tolist(), product.values.tolist()) == ([[0, 0]], [5])


def test_float32_adds_up_in_float64():
    a, b = js.from_dense(np.float32([[2**24, 1, 1]])), js.from_dense(np.ones((3, 1), np.float32))
    assert (a @ b).values == js.matmul(a, b, mask=js.from_dense([[1]])).values == 2**24 + 2


def test_a_width_of_2_to_the_60():
    a = scipy.sparse.csr_array(([2.0, 3], [5, 2**59], [0, 2, 2]), (2, 2**60))
    assert js.matmul(a, a.T).toarray().tolist() == [[13, 0], [0, 0]]
    wide = js.matmul(scipy.sparse.csr_array([[10.0, 0]]), a)
    assert (wide.shape, *wide.indices, *wide.data) == ((1, 2**60), 5, 2**59, 20, 30)


def test_absent_cells_make_no_nan_of_an_infinity():
    a, b = np.ones((60, 40)), np.ones((40, 40))
    a[:, 0], b[0] = 0, np.inf
    product = js.matmul(js.from_dense(a), js.from_dense(b), mask=scipy.sparse.eye_array(60, 40))
    assert product.values.tolist() == [39] * 40


@pytest.mark.slow
@pytest.mark.parametrize("skew", [1, 60], ids=["even", "one long row"])
def test_large(skew, threads):
    a, b = random_matrix((2000, 5000), 60_000, skew=skew), random_matrix((5000, 3000), 200_000)
    assert_matrix(js.matmul(a, b), expected := (a @ b).toarray())
    b = random_matrix((5000, 3000), 30_000)
    a = random_matrix(a.shape, 300_000, skew=skew)
    mask = random_matrix((2000, 3000), 50_000, skew=3)
    expected = np.where(stored(mask), (a @ b).toarray(), 0)
    assert_matrix(js.matmul(a, b, mask=mask), expected)
    left, right = (
        random_values(np.random.default_rng(0), n, float) for n in ((2000, 37), (37, 3000))
    )
    assert_matrix(js.matmul(left, right, mask=mask), np.where(stored(mask), left @ right, 0))


def test_a_product_that_cannot_fit_is_refused_with_its_size():
    column = scipy.sparse.csr_array(np.ones((10**6, 1), np.float32))
    with pytest.raises(MemoryError, match=r"1,000,000,000,000 entries.*GiB.*keep_top_k.*mask"):
        js.matmul(column, column.T)


def test_a_product_fits_although_its_bound_does_not(monkeypatch):
    monkeypatch.setattr(builder, "MEMORY", 8000)
    a, b = scipy.sparse.csr_array(np.ones((50, 40), np.float32)), np.zeros((40, 900), np.float32)
    b[:, :10] = 1
    assert_matrix(js.matmul(a, scipy.sparse.csr_array(b)), a @ b)


def test_shapes_that_do_not_fit():
    x = js.from_dense(np.ones((2, 3)))
    with pytest.raises(ValueError, match=r"last axis of a must match .* \(2, 3\) and \(2, 3\)"):
        js.matmul(x, x)
    with pytest.raises(ValueError, match=r"mask must have the shape of the product, \(2, 2\)"):
        js.matmul(x, x.T, mask=x)
    with pytest.raises(TypeError, match="mask must be a sparse array"):
        js.matmul(x, x.T, mask=np.eye(2))


@pytest.mark.parametrize("format", ["coo", "csr", "csc"])
def test_a_stack_of_dense_matrices_on_the_left(format):
    stack, matrix = np.arange(24.0).reshape(4, 3, 2), np.array([[1.0, 0, 2], [0, 3, 0]])
    found = js.matmul(stack, js.from_dense(matrix).to_scipy(format))
    np.testing.assert_array_equal(found, stack @ matrix, strict=True)
