"""Operations on CSR and CSC, against NumPy on the dense array and the same entries as COO."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import jitsparse as js

from ..support import reference
from ..support.matrices import (
    CLASSES,
    NARROW_AND_COMPLEX,
    assemble,
    assert_matrix,
    assert_sound,
    dense,
    entries,
    matrices,
    random_matrix,
    random_values,
    stored,
)

pytestmark = pytest.mark.kernels


def as_tensor(m):
    *coords, values = entries(m)
    return js.SparseTensor.from_coords(coords, values, m.shape)


def assert_products(m, width):
    random = np.random.default_rng(0)
    right, left = (random_values(random, (side, *width), m.dtype) for side in m.shape[::-1])
    np.testing.assert_array_equal(js.matmul(m, right), dense(m) @ right, strict=True)
    np.testing.assert_array_equal(js.matmul(left.T, m), left.T @ dense(m), strict=True)


def assert_conversions(m):
    np.testing.assert_array_equal(js.to_dense(m), dense(m), strict=True)
    for result in js.to_scipy(m, "csr"), js.to_scipy(m, "csc"), js.coalesce(m):
        assert_matrix(result, dense(m))
        assert result.has_canonical_format
        assert np.array_equal(stored(result), stored(m))


@given(matrices(), st.sampled_from([(), (0,), (1,), (3,)]))
def test_products_on_either_side(m, width):
    assert_products(m, width)


@given(matrices())
def test_conversions(m):
    assert_conversions(m)


@given(matrices())
def test_sorting_is_stable_and_keeps_repeats(m):
    result, (rows, columns, values) = js.reorder(m), entries(m)
    order = np.lexsort((columns, rows) if m.format == "csr" else (rows, columns))
    assert_sound(result)
    np.testing.assert_equal(entries(result), (rows[order], columns[order], values[order]))


@given(matrices(), st.sampled_from(["max", "mean", "first", "last"]))
def test_other_rules_for_repeats(m, rule):
    assert_matrix(js.coalesce(m, rule), js.to_dense(as_tensor(m), duplicates=rule), type(m))


@pytest.mark.parametrize("op", ["sum", "mean", "max", "count", "argmin", "first", "last"])
@given(matrices(dtypes=[np.float64]), st.sampled_from([0, 1, None]), st.booleans())
def test_reductions(op, m, axis, keepdims):
    ours, expected = (js.reduce(x, op, axis, keepdims=keepdims) for x in (m, as_tensor(m)))
    np.testing.assert_array_equal(ours, expected, strict=True)
    if op == "sum":
        np.testing.assert_array_equal(ours, dense(m).sum(axis, keepdims=keepdims))


@given(st.data())
def test_add(data):
    a = data.draw(matrices())
    b = data.draw(matrices(a.shape))
    assert_matrix(total := js.add(a, b), dense(a) + dense(b), type(a))
    assert np.array_equal(stored(total), stored(a) | stored(b))


@given(st.data(), st.integers(0, 1), st.booleans())
def test_concat(data, axis, one_format):
    first = data.draw(matrices())
    shapes = [(side, first.shape[1]) if axis == 0 else (first.shape[0], side) for side in (2, 0, 3)]
    classes = [type(first)] if one_format else CLASSES
    parts = [first, *(data.draw(matrices(shape, [first.dtype], classes)) for shape in shapes)]
    joined = js.concat(parts, axis)
    assert_matrix(joined, np.concatenate(list(map(dense, parts)), axis), type(first))
    assert joined.nnz == sum(m.indptr[-1] for m in parts)


@given(matrices())
def test_retain_and_transpose(m):
    mask = np.arange(m.indptr[-1]) % 3 != 1
    assert_matrix(js.retain(m, mask), js.retain(as_tensor(m), mask).to_dense(), type(m))
    assert_matrix(js.transpose(m), dense(m).T, type(m))


@given(matrices())
def test_softmax(m):
    assert_sound(result := js.softmax(m))
    np.testing.assert_allclose(dense(result), js.softmax(as_tensor(m)).to_dense(), rtol=1e-6)


def best_of_rows(m, k, excluded):
    scores, open_cells = dense(m), stored(m) & ~excluded
    ranked = (
        sorted(np.flatnonzero(cells), key=lambda item: -float(row[item]))
        for row, cells in zip(scores, open_cells, strict=True)
    )
    return [[*ids, *[-1] * k][:k] for ids in ranked]


@given(st.data(), st.integers(1, 4))
def test_top_k_and_metrics(data, k):
    scores = data.draw(matrices((5, 9)))
    labels, exclude = (data.draw(matrices((5, 9), [np.float64])) for _ in range(2))
    top = js.top_k(scores, k, exclude=exclude)
    assert top.indices.tolist() == best_of_rows(scores, k, stored(exclude))
    ours, expected = (
        js.evaluate(*given, k)
        for given in ((labels, scores), (as_tensor(labels), js.coalesce(as_tensor(scores))))
    )
    np.testing.assert_equal(dict(ours), dict(expected))


@pytest.mark.parametrize("k", [1, 20, 128, 129])
@pytest.mark.parametrize("step", [1, 1e-12], ids=["ties", "equal as float32"])
def test_top_k_of_long_rows(k, step):
    m = random_matrix((12, 3000), 9000, np.float64, order="canonical", skew=3)
    m.data = 1 + step * m.data
    exclude = random_matrix(m.shape, 100, seed=1)
    assert js.top_k(m, k, exclude=exclude).indices.tolist() == best_of_rows(m, k, stored(exclude))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", NARROW_AND_COMPLEX)
def test_other_dtypes(dtype):
    for cls in CLASSES[::2]:
        a, b = (random_matrix((9, 7), 40, dtype, cls, seed=seed) for seed in (0, 1))
        assert_conversions(a)
        assert_matrix(js.add(a, b), dense(a) + dense(b))
        for width in (), (3,):
            assert_products(a, width)


def test_selecting_columns_keeps_rows_in_order():
    x = js.as_sparse(m := random_matrix((9, 7), 40, order="canonical"))
    for columns in np.arange(7) % 2 == 0, [5, 0, 3]:
        assert reference.entries(x[:, columns]) == sorted(reference.entries(x[:, columns]))
        assert np.array_equal(x[:, columns].to_dense(), dense(m)[:, columns])


OPERATIONS = {
    "A @ x": lambda m: js.matmul(m, np.ones(m.shape[1])),
    "y @ A": lambda m: js.matmul(np.ones(m.shape[0]), m),
    "A @ X": lambda m: js.matmul(m, np.ones((m.shape[1], 3))),
    "Y @ A": lambda m: js.matmul(np.ones((3, m.shape[0])), m),
    "row sums": lambda m: js.reduce(m, "sum", 1),
    "column sums": lambda m: js.reduce(m, "sum", 0),
    "maxima": lambda m: js.reduce(m, "max", 1),
    "add": lambda m: js.add(m, m),
    "stack rows": lambda m: js.concat([m, m], 0),
    "stack columns": lambda m: js.concat([m, m], 1),
    "retain": lambda m: js.retain(m, np.arange(40) > 20),
    "to CSR": lambda m: js.to_scipy(m, "csr"),
    "to CSC": lambda m: js.to_scipy(m, "csc"),
    "top_k": lambda m: js.top_k(m, 2),
    "labels": lambda m: js.evaluate(m, np.ones(m.shape), 2),
    **{f.__name__: f for f in (js.reorder, js.coalesce, js.to_dense, js.softmax, js.transpose)},
}
DAMAGES = {
    "an index past the end": lambda p, i, d: (p, np.r_[i[:5], 9, i[6:]], d),
    "a negative index": lambda p, i, d: (p, np.r_[-1, i[1:]], d),
    "an index that wraps in 32 bits": lambda p, i, d: (p, np.r_[i[:-1], 2**32], d),
    "a falling pointer": lambda p, i, d: (np.r_[p[:3], 0, p[4:]], i, d),
    "a negative pointer": lambda p, i, d: (np.r_[0, -(2**31), p[2:]], i, d),
    "a huge pointer": lambda p, i, d: (np.r_[0, 2**31 - 1, p[2:]], i, d),
    "a late start": lambda p, i, d: (np.r_[1, p[1:]], i, d),
    "too few pointers": lambda p, i, d: (p[:-1], i, d),
    "too few indices": lambda p, i, d: (p, i[:-1], d),
    "too few values": lambda p, i, d: (p, i, d[:-1]),
}


@pytest.mark.parametrize("name", OPERATIONS)
@pytest.mark.parametrize("cls", [scipy.sparse.csr_array, scipy.sparse.csc_array])
def test_a_damaged_matrix_is_refused(name, cls):
    m = random_matrix((9, 9), 40, np.float64, cls)
    OPERATIONS[name](m)
    for damage in DAMAGES.values():
        with pytest.raises(ValueError, match=r"indptr|indices"):
            OPERATIONS[name](assemble(cls, m.shape, *damage(m.indptr, np.int64(m.indices), m.data)))


def test_a_subclass_is_made_by_its_own_constructor():
    class Summed(scipy.sparse.csr_array):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            self.total = self.data.sum()

    assert js.reorder(Summed(np.eye(2))).total == 2


def test_an_error_names_the_axis_as_the_user_has_it():
    m = scipy.sparse.csr_array(np.ones((2, 3)))
    m.indices[4] = 9
    for call in OPERATIONS["Y @ A"], OPERATIONS["top_k"], js.transpose:
        with pytest.raises(ValueError, match=r"entry 4 has index 9 on axis 1.*\(2, 3\)"):
            call(m)
