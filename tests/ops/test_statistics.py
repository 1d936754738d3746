"""Cell-by-cell operations and statistics that count absent cells, against NumPy."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import jitsparse as js

from ..support.checks import assert_dense
from ..support.matrices import (
    NARROW_AND_COMPLEX,
    assert_matrix,
    assert_sound,
    dense,
    matrices,
    random_matrix,
    random_values,
)
from ..support.strategies import tensors

pytestmark = pytest.mark.kernels
CELLWISE = ["multiply", "maximum", "minimum"]
WITH_ZEROS = ["sum", "mean", "var", "std", "max", "min", "argmax", "argmin"]
ORDERS = {"l1": 1, "l2": 2, "max": np.inf}


def assert_close(ours, expected, rtol=1e-6):
    np.testing.assert_allclose(ours, expected, rtol, 1e-12, strict=True)


@pytest.mark.parametrize("name", CELLWISE)
@given(st.data())
def test_cellwise(name, data):
    a = data.draw(matrices(dtypes=[np.float64]))
    b = data.draw(matrices(a.shape))
    expected = getattr(np, name)(dense(a), dense(b))
    assert_matrix(result := getattr(js, name)(a, b), expected, type(a))
    assert result.nnz == np.count_nonzero(expected)


@pytest.mark.parametrize("name", CELLWISE)
@given(tensors(sides=[3], dtypes=[np.float64]))
def test_cellwise_at_any_rank(name, x):
    assert_dense(getattr(js, name)(x, x.T), getattr(np, name)(x.to_dense(), x.to_dense().T))


@pytest.mark.slow
@pytest.mark.parametrize("name", CELLWISE)
@pytest.mark.parametrize("dtype", NARROW_AND_COMPLEX)
def test_cellwise_dtypes(name, dtype):
    a, b = (random_matrix((9, 7), 40, dtype, seed=seed) for seed in (0, 1))
    assert_matrix(getattr(js, name)(a, b), getattr(np, name)(dense(a), dense(b)))


@pytest.mark.parametrize("name", CELLWISE)
def test_nan_and_infinity_are_numpys(name):
    a, b = np.meshgrid(*[[np.nan, np.inf, -np.inf, 0, 2]] * 2)
    with np.errstate(invalid="ignore"):
        expected = getattr(np, name)(a, b)
    assert_close(getattr(js, name)(js.from_dense(a), js.from_dense(b)).to_dense(), expected)


def test_dense_operands():
    m, column = random_matrix((4, 5), 30), np.float32([[1], [2], [0], [-1]])
    for result in js.multiply(m, column), js.multiply(column, m):
        assert_matrix(result, dense(m) * column, type(m))
        assert not np.shares_memory(result.indices, m.indices)
    assert_matrix(js.maximum(m, 0), dense(m).clip(0), type(m))
    assert_close(js.minimum(-1, m), dense(m).clip(None, -1))
    assert_close(js.maximum(m, -dense(m)), abs(dense(m)))
    assert_dense(js.as_sparse(m) * js.as_sparse(m), dense(m) ** 2)


@pytest.mark.parametrize("op", WITH_ZEROS)
@given(matrices(dtypes=[np.float32, np.int64]), st.sampled_from([0, 1, None]))
def test_reductions_of_matrices(op, m, axis):
    if 0 not in m.shape:
        assert_close(js.reduce(m, op, axis, zeros=True), getattr(np, op)(dense(m), axis), 1e-5)


@pytest.mark.parametrize("op", WITH_ZEROS)
@given(tensors(dtypes=[np.float64]), st.integers(0, 2))
def test_reductions_of_tensors(op, x, axis):
    axis %= x.ndim
    expected = getattr(np, op)(x.to_dense(), axis, keepdims=True)
    assert_close(js.reduce(x, op, axis, keepdims=True, zeros=True), expected)
    assert_close(
        js.reduce(x, op, axis, keepdims=True, zeros=True, sparse=True).to_dense(), expected
    )


@pytest.mark.parametrize("op", WITH_ZEROS)
def test_reductions_with_nan_and_full_lines(op):
    a = np.array([[-1, np.nan, 0, 3], [-2, 0, -4, 1], [-3, -1, -5, 2]])
    for table in a, a[:, 1:3], np.nan_to_num(a):
        for axis in 0, 1:
            ours = js.reduce(scipy.sparse.csr_array(table), op, axis, zeros=True)
            assert_close(ours, getattr(np, op)(table, axis))


def test_variance_is_accurate_when_the_mean_is_large():
    a = 1e9 + np.random.default_rng(0).integers(3, size=(50, 4))
    a[0, 0] = 0
    for x in scipy.sparse.csr_array(a), scipy.sparse.csc_array(a), js.from_dense(a):
        assert_close(js.reduce(x, "var", 0, zeros=True), a.var(0), 1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("op", WITH_ZEROS)
def test_large_reductions(op):
    m = random_matrix((3000, 2000), 900_000, np.float64, order="canonical", skew=2)
    for axis in 0, 1:
        assert_close(js.reduce(m, op, axis, zeros=True), getattr(np, op)(dense(m), axis), 1e-10)


def normalized(a, norm, axis):
    a = a if a.dtype.kind in "fc" else a.astype(float)
    norms = np.linalg.norm(a, ORDERS[norm], axis, keepdims=True)
    return a / np.where(norms, norms, 1)


@pytest.mark.parametrize("norm", ORDERS)
@given(matrices((5, 9)), tensors(dtypes=[np.complex128]), st.integers(-1, 0))
def test_normalize(norm, m, x, axis):
    assert_sound(result := js.normalize(m, norm, axis))
    assert_close(dense(result), normalized(dense(m), norm, axis))
    assert_close(js.normalize(x, norm, axis).to_dense(), normalized(x.to_dense(), norm, axis))


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_norms_neither_overflow_nor_vanish(scale):
    m = scipy.sparse.csr_array([[3 * scale, 0, 4 * scale], [0, 0, 0]])
    assert_close(js.normalize(m).toarray(), np.array([[0.6, 0, 0.8], [0, 0, 0]]))


@pytest.mark.parametrize("op", WITH_ZEROS[:6])
@given(
    matrices((5, 3), [np.float64, np.int64]), st.lists(st.integers(-1, 2), min_size=5, max_size=5)
)
def test_segments_of_sparse_rows(op, m, ids):
    groups = [dense(m)[np.equal(ids, s)] for s in range(4)]
    expected = [
        getattr(np, op)(rows if len(rows) else np.zeros((1, 3), m.dtype), 0) for rows in groups
    ]
    assert_sound(result := js.segment_reduce(m, ids, 4, op=op))
    assert (type(result), result.has_canonical_format) == (type(m), True)
    assert result.data.all()
    assert_close(dense(result), np.array(expected))


@given(tensors(sides=[3], dtypes=[np.float64]))
def test_sparse_segments_take_the_options_of_dense_ones(x):
    options = {"offsets": [0, 3, 3, 4], "indices": [2, 0, 2, 1]}
    for op, weights in ("sum", [1, 2, 3, 4]), ("mean", [0.5, 1, 1, 0]), ("max", None):
        ours, expected = (
            js.segment_reduce(data, op=op, weights=weights, **options) for data in (x, x.to_dense())
        )
        assert_close(ours.to_dense(), expected)


@pytest.mark.parametrize("format", ["csr", "csc", "coo", "lil"])
@pytest.mark.parametrize("n", [0, 50, pytest.param(600_000, marks=pytest.mark.slow)])
def test_pattern(format, n):
    random, side = np.random.default_rng(0), 5 + int(n**0.5)
    coords = random.integers(side, size=(2, n))
    pattern, given = js.Pattern(coords, (side, side + 1)), coords.copy()
    coords[:] = 0
    for dtype in np.float32, np.int8, np.complex128:
        values = random_values(random, n, dtype)
        expected = scipy.sparse.coo_array((values, given), (side, side + 1)).tocsr()
        for own in pattern, pickle.loads(pickle.dumps(pattern)):
            result = own.assemble(values, format)
            assert (result.format, result.nnz) == (format, expected.nnz)
            assert_matrix(result.tocsr(), expected.toarray())
            for name in {"indices", "indptr", "row", "col"} & set(dir(result)):
                getattr(result, name)[:] = 0  # The caller's to edit.


@given(tensors(ranks=(2, 3)), st.integers(0, 9))
def test_indexing_by_pairs(x, n):
    keys = tuple(np.random.default_rng(n).integers(-side, side, n) for side in x.shape)
    np.testing.assert_array_equal(x[keys], x.to_dense()[keys], strict=True)
    grid = np.ix_(*(range(side) for side in x.shape))
    np.testing.assert_array_equal(x[grid], x.to_dense(), strict=True)


def test_pairs_in_a_huge_tensor_of_text():
    x = js.SparseTensor([[2**59, 1], [3, 2**59]], ["a", "b"], [2**60, 2**60])
    assert x[[3, 3, 2**59], [2**59, 0, 1]].tolist() == ["b", "", "a"]


X = js.from_dense([[1.0, 0, 2], [0, 3, 0]])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: js.multiply(X, X.T), r"\(3, 2\) do not broadcast"),
        (lambda: js.multiply(X, [1, 2]), "do not broadcast"),
        (lambda: js.normalize(X, "l3"), "norm must be one of 'l1', 'l2', 'max'"),
        (lambda: js.normalize(X, axis=2), "axis must be from -2 to 1"),
        (lambda: js.reduce(X, "prod", zeros=True), "op, with zeros=True, must be one of"),
        (lambda: js.reduce(X[:0], "max", 0, zeros=True), "axis of size 0 has no max"),
        (lambda: js.segment_prod(X, [0, 0]), "op, for sparse data, must be one of"),
        (lambda: js.segment_sum(X, [0]), "segment_ids must have length 2"),
        (lambda: js.segment_sum(X, [0, 5], 2), r"segment_ids\[1\] is 5"),
        (lambda: js.segment_max(X, [0, 0], fill_value=1), "fill_value must be 0"),
        (lambda: js.Pattern(X.coords, X.shape).assemble([1, 2]), "values must have length 3"),
        (lambda: js.Pattern(([0, 1, 1], [0, 1]), (2, 2)), "coords must broadcast together"),
        (lambda: js.Pattern(([0], [2]), (2, 2)), "out of bounds"),
        (lambda: X[[0, 2], [0, 0]], "entry 1 is 2, out of bounds"),
    ],
)
def test_errors_say_what_to_change(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("values_shape", [(4, 3, 3), (3, 3), (4, 1, 1), (), (36,)])
def test_a_pattern_of_element_matrices(values_shape):
    random = np.random.default_rng(0)
    nodes, values = random.integers(5, size=(4, 3)), random.integers(9, size=values_shape)
    coords, expected = (nodes[:, :, None], nodes[:, None, :]), np.zeros((5, 5), int)
    np.add.at(expected, coords, values.reshape(4, 3, 3) if values.ndim == 1 else values)
    pattern = js.Pattern(coords, (5, 5))
    whole = js.Pattern(np.broadcast_arrays(*coords), (5, 5))
    for p in pattern, whole, pickle.loads(pickle.dumps(pattern)):
        np.testing.assert_array_equal(p.assemble(values).toarray(), expected)
        with pytest.raises(ValueError, match=r"coords, \(4, 3, 3\); got shape \(3, 3, 4\)"):
            p.assemble(np.ones((3, 3, 4)))


@pytest.mark.parametrize("zeros", [False, True])
def test_a_dense_result_too_large_names_the_sparse_one(zeros):
    x = js.SparseTensor([[5, 0, 7], [5, 3, 7]], [1, 2], (2**24, 11, 2**24))
    for call in lambda: x.sum(axis=1), lambda: js.reduce(x, "max", 1, zeros=zeros):
        with pytest.raises(MemoryError, match=r"GiB.*reduce\(\.\.\., sparse=True\)"):
            call()
    assert js.reduce(x, "sum", 1, sparse=True, zeros=zeros).values.tolist() == [3]
