"""Sums, scaling, reductions and products, against NumPy and the plain reference."""

import operator

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
import scipy.special
from hypothesis import given, settings
from hypothesis import strategies as st

import jitsparse as js

from ..support import reference
from ..support.checks import assert_dense, assert_truthful, in_each_order, large
from ..support.strategies import tensors

X = js.SparseTensor([[1, 0], [0, 2], [1, 1]], [5, 7, 1], [2, 3])
assert_equal = np.testing.assert_array_equal


@pytest.mark.kernels
@given(tensors(), st.data())
def test_sums_and_differences(x, data):
    y = js.resize(data.draw(tensors(ranks=[x.ndim])), x.shape)
    a, b = x.to_dense(), y.to_dense()
    for operation in operator.add, operator.sub:
        assert_dense(operation(x, y), operation(a, b))
        assert operation(x, y).is_canonical
        assert_equal(operation(x, b), operation(a, b), strict=True)
        assert_equal(operation(a, y), operation(a, b), strict=True)
    assert_dense(sum([x, y, -x]), a + b - a)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.float16, np.complex64])
def test_sums_of_other_dtypes(dtype):
    a, b = np.array([[100, 0, 100, 0], [0, 3, 100, 0]], dtype)
    wide = js.SparseTensor.from_coords([np.flatnonzero(b)], b[b != 0], b.shape)
    assert_dense(js.from_dense(a) + wide, a + b)


@pytest.mark.kernels
def test_large_sums_of_tensors(threads):
    x = js.coalesce(large((1000, 1000)))
    for y in x, x.T, js.resize(x[:9], x.shape), js.resize(x[:0], x.shape):
        assert_equal((x + y).to_dense(), x.to_dense() + y.to_dense())
        assert (y + x).nnz == len(np.union1d(x.indices @ [1000, 1], y.indices @ [1000, 1]))


@pytest.mark.kernels
def test_a_sum_of_changed_coordinates_stays_within_its_arrays():
    coords = np.arange(300_000, dtype=np.int32)
    x, y = (js.SparseTensor.from_coords([c], c, c.shape) for c in (coords, coords.copy()))
    assert x.is_canonical
    np.random.default_rng(0).shuffle(coords)
    assert (x + y).values.sum() == 2 * coords.sum()


def test_the_threshold_is_for_indices_in_both():
    x = js.SparseTensor([3, 0, 1, 2, 3, 4], [1, 1, 0.5, np.nan, -1, 3], [5])
    y = js.SparseTensor([4, 2, 0], [-1, 1, -0.5], [5])
    total = js.add(x, y, threshold=2)
    assert_equal(total.coords[0], [1, 2, 3, 4])
    assert_equal(total.values, [0.5, np.nan, 0, 2])
    lowest = js.from_dense(np.int8([-64]))
    assert js.add(lowest, lowest, threshold=1).values.tolist() == [-128]


def test_repeats_add_up_in_their_own_dtype_first():
    flags = js.SparseTensor([0, 0], [True, True], [1])
    assert (flags + js.from_dense([10])).values.tolist() == [11]
    assert (js.from_dense([10]) - js.from_dense(np.uint8([3]))).values.tolist() == [7]


@given(tensors(), st.data())
def test_scaling(x, data):
    sides = [data.draw(st.sampled_from([1, size])) for size in x.shape]
    shape = sides[data.draw(st.integers(0, x.ndim)) :]
    factors = 2.0 ** np.random.default_rng(0).integers(3, size=shape)
    for factor in 2, 0.5, 1j, np.float64(2), factors, np.array(factors, ">f4", order="F"):
        assert_dense(x * factor, x.to_dense() * factor)
        assert_dense(factor * x, x.to_dense() * factor)
        assert_dense(x / factor, x.to_dense() / factor)


def test_scaling_by_a_broadcast_view_does_not_copy_it():
    x = js.SparseTensor([[2**30, 1]], [2], [2**40, 2])
    assert (x * np.broadcast_to([3, 4], x.shape)).values.tolist() == [8]


@pytest.mark.parametrize("op", reference.SEGMENT_OPS)
@settings(max_examples=25)
@given(x=tensors(dtypes=[np.float64]), data=st.data())
def test_reduce(op, x, data):
    gone = sorted(data.draw(st.sets(st.integers(0, x.ndim - 1))))
    shape = [1 if axis in gone else size for axis, size in enumerate(x.shape)]
    pairs = reference.reorder(reference.entries(x))
    indices = np.array([index for index, _ in pairs], int).reshape(-1, x.ndim)
    cells = np.ravel_multi_index((indices % shape).T, shape)
    values = np.array([value for _, value in pairs], float)
    expected = reference.segment_reduce(values, cells, np.prod(shape), op).reshape(shape)
    if op.startswith("arg"):
        grid = np.arange(x.size // np.prod(shape)).reshape(np.floor_divide(x.shape, shape))
        expected = np.append(np.broadcast_to(grid, x.shape)[tuple(indices.T)], -1)[expected]
    for form in x, js.reorder(x):
        out = js.reduce(form, op, gone)
        np.testing.assert_allclose(out, expected.squeeze(tuple(gone)), atol=1e-12, strict=True)
        stored = js.reduce(form, op, gone, keepdims=True, sparse=True)
        assert_truthful(stored)
        assert_equal(np.ravel_multi_index(stored.coords, stored.shape), np.unique(cells))
        np.testing.assert_allclose(stored.values, expected[stored.coords], atol=1e-12)


def test_the_forms_of_a_sum():
    assert (X.sum(), np.sum(X), type(X.sum())) == (13, 13, np.int64)
    assert (X.sum(-1).tolist(), np.sum(X, axis=0).tolist()) == ([7, 6], [5, 1, 7])
    assert X.sum(np.array([1, 0]), keepdims=True).tolist() == [[13]]
    assert js.reduce(X, "sum", 0, sparse=True).to_dense().tolist() == [5, 1, 7]
    assert js.reduce(X.astype(str), "last", 0).tolist() == ["5", "1", "7"]
    assert js.reduce(js.from_ragged([["a", "b"], []]), "first", 1).tolist() == ["a", ""]


def test_reduce_and_softmax_beyond_64_bits():
    x = js.SparseTensor([[2**40, 1, 2], [0, 0, 0], [2**40, 1, 5]], [3.0, 4.0, 3.0], [2**41] * 3)
    sums = js.reduce(x, "sum", 2, sparse=True)
    assert reference.entries(sums) == [((0, 0), 4), ((2**40, 1), 6)]
    assert (x.sum(), js.softmax(x).values.tolist()) == (10, [0.5, 1, 0.5])
    with pytest.raises(MemoryError, match=rf"shape \({2**41}, {2**41}\)"):
        x.sum(2)
    with pytest.raises(ValueError, match="int64"):
        js.reduce(x, "argmax")


@given(tensors(unique=True, dtypes=[np.float32]))
def test_softmax(x):
    with np.errstate(invalid="ignore"):
        expected = scipy.special.softmax(x.to_dense(-np.inf), axis=-1)[x.coords]
    assert_equal(js.softmax(x).indices, x.indices)
    np.testing.assert_allclose(js.softmax(x).values, expected, rtol=1e-5, strict=True)


@pytest.mark.kernels
@given(tensors(), st.sampled_from([(), (0,), (1,), (3,), (40,)]), st.integers(0, 9))
def test_matmul(x, width, seed):
    random, dense = np.random.default_rng(seed), x.to_dense()
    right = random.integers(-9, 9, (x.shape[-1], *width)).astype(x.dtype)
    left = random.integers(-9, 9, (*[2] * (seed % 2), *width, x.shape[0])).astype(x.dtype)
    for form in in_each_order(x):
        assert_equal(form @ right, dense @ right, strict=True)
        if x.ndim < 3:
            assert_equal(left @ form, left @ dense, strict=True)


@pytest.mark.parametrize(
    ("ours", "theirs"), [("?", "?"), ("i1", "i1"), ("f2", "f2"), ("f4", ">f8"), ("c8", "i8")]
)
def test_matmul_has_numpys_dtype(ours, theirs):
    x, vector = (X * 2).astype(ours), np.array([9, 0, 8, 0, 7]).astype(theirs)[::2]
    assert_equal(x @ vector, x.to_dense() @ vector, strict=True)


@pytest.mark.parametrize("format", ["csr", "csc", "coo"])
def test_matmul_takes_scipy(format):
    m = scipy.sparse.random_array((30, 20), density=0.2, format=format, rng=0, dtype=np.float32)
    dense = np.random.default_rng(0).random((20, 30), np.float32)
    np.testing.assert_allclose(js.matmul(m, dense), m @ dense, rtol=1e-5)
    np.testing.assert_allclose(js.matmul(dense, m), dense @ m, rtol=1e-5)
    (m.col if format == "coo" else m.indices)[3] = 99
    for pair in (m, dense), (dense, m):
        with pytest.raises(ValueError, match="entry 3 has index 99"):
            js.matmul(*pair)


@pytest.mark.kernels
@pytest.mark.parametrize(("at", "offset"), [(0, 1), (1, 99), (1, -1), (2, 2)])
def test_matmul_names_damaged_offsets(at, offset):
    m = X.to_scipy("csr")
    m.indptr[at] = offset
    if at == 2:  # SciPy allows room for more entries after the last.
        assert js.matmul(m, [1, 1, 1]).tolist() == [7, 5]
    else:
        with pytest.raises(ValueError, match=r"a\.indptr"):
            js.matmul(m, [1, 1, 1])


def test_an_empty_product_costs_nothing():
    assert js.matmul(js.SparseTensor([], [], [2**40, 3]), np.ones((3, 0))).shape == (2**40, 0)


def test_only_stored_entries_meet_an_infinity():
    x = js.SparseTensor([[0, 0], [1, 1], [2, 1]], np.float32([0, 2, 3]), [4, 2])
    assert_equal(x @ np.float32([np.inf, 1]), [np.nan, 2, 3, 0])


@pytest.mark.kernels
@pytest.mark.parametrize("rows", [1, 3, 100_000])
def test_large_sums_and_products(threads, rows):
    shuffled = large((rows, 50))
    dense, table = shuffled.to_dense(), np.float32(np.arange(400).reshape(50, 8) % 5)
    ordered = js.reorder(shuffled)
    # Each of its tasks is sorted, and the whole is not.
    rotated = js.SparseTensor(*(np.roll(a, 2**18, 0) for a in ordered.to_value()[:2]), dense.shape)
    for x in shuffled, ordered, rotated:
        assert_equal(x.sum(1), dense.sum(1))
        assert_equal(x @ table[:, 0].copy(), dense @ table[:, 0])
        assert_equal(x @ table, dense @ table)


@pytest.mark.parametrize("name", ["bcsstk13", "Ragusa16"])
def test_real_matrices(data, name):
    m = scipy.sparse.coo_array(scipy.io.mmread(data / f"mtx/{name}.mtx"), dtype=np.float64)
    x, dense = js.as_sparse(m), np.random.default_rng(0).random((m.shape[1], 8))
    tolerance = 1e-12 * np.abs(m.data).max()
    np.testing.assert_allclose(x @ dense, m @ dense, atol=tolerance)
    np.testing.assert_allclose(x.sum(0), m.sum(0), atol=tolerance)
    assert_equal((x + x.T)[::-3, 5:].to_dense(), (m + m.T).toarray()[::-3, 5:])


def test_float32_sums_do_not_drift():
    values = np.float32([2**24, *[1] * 300_000])
    x = js.SparseTensor.from_coords(np.zeros((2, len(values)), np.int32), values, (1, 1))
    assert x.sum() == x.sum(1)[0] == (x @ np.float32([1]))[0] == 2**24 + 300_000


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: X + X.T, ValueError, r"\(2, 3\) and \(3, 2\) do not broadcast"),
        (lambda: X + X.astype(str), TypeError, "y must hold numbers, got strings"),
        (lambda: js.add(np.eye(2), np.eye(2)), TypeError, "must be sparse"),
        (lambda: js.add(X, X, threshold=-1), ValueError, "threshold must be at least 0"),
        (lambda: X.astype(bool) - X.astype(bool), TypeError, "bools"),
        (lambda: X * [1, 2], ValueError, r"\(2, 3\) and \(2,\) do not broadcast"),
        (lambda: X.astype(np.int8) * 1000, ValueError, "1000, which dtype int8 cannot hold"),
        (lambda: X.astype(str) * 2, TypeError, "strings"),
        (lambda: js.reduce(X, "median"), ValueError, "op must be one of"),
        (lambda: js.reduce(X * 1j, "max"), TypeError, "real numbers"),
        (lambda: X.sum(2), ValueError, "axis must be from -2 to 1, got 2"),
        (lambda: X.sum((1, -1)), ValueError, "twice"),
        (lambda: np.sum(X, out=np.zeros(())), TypeError, "out must be None"),
        (lambda: js.reduce(X, "sum", sparse=True), ValueError, "keepdims=True"),
        (lambda: X @ [1, 2], ValueError, r"got shapes \(2, 3\) and \(2,\)"),
        (lambda: X @ 2, ValueError, "b one or two"),
        (lambda: X @ X, ValueError, "last axis of a must match"),
        (lambda: js.matmul([1], [1]), TypeError, "a or b must be sparse"),
        (lambda: js.resize(X, (2**50, 3)) @ np.ones((3, 2)), MemoryError, rf"\({2**50}, 2\)"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_pandas_on_the_left():
    x = js.from_dense([[1, 0], [0, 2]])
    assert (pd.Series([3, 4]) * x).to_dense().tolist() == [[3, 0], [0, 8]]
    assert (pd.DataFrame([[1, 1], [1, 1]]) - x).tolist() == [[0, 1], [1, -1]]
