"""Everyday expressions, against SciPy's arrays and against NumPy on the dense array."""

import operator

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import jitsparse as js

from ..support.checks import assert_truthful
from ..support.strategies import tensors_of_shape

X = js.SparseTensor([[2, 0], [0, 2], [0, 0], [2, 0], [1, 1]], [1.5, -0.5, 0.25, 3, 0], [3, 3])
Y = js.SparseTensor([[0, 2], [1, 0], [2, 2]], [-0.5, 2.0, 4.0], [3, 3])
HUGE = js.SparseTensor([[0, 5, 7], [2**39, 1, 1]], [3.0, -4.0], [2**40] * 3)
# `x` and `y` are tensors or SciPy's arrays, `m` and `old` always SciPy's, and `a` and `v` dense.
EVERYDAY = """
    x == y; x != y; x != 0; x == 0; x > 0; x >= -1; x < y; x <= y; 1 < x; x == a; a > x; x > v
    abs(x); -x; x ** 2; x / 2; 2 * x; x + 0; 0 - x; x / y; x + v; v - x; a * x; x * v[:, None]
    round(x); sum([x, y]); np.log1p(x); np.abs(x); x.sign(); x.tanh(); x.conj(); x.real; x.imag
    x.power(3); (y * y).power(-0.5); x.maximum(y); x.minimum(0); x.multiply(y); x.multiply(v)
    x.sum(); x.mean(); x.mean(0); x.mean(axis=1, dtype=np.float32); np.mean(x); np.sum(x, axis=0)
    x.max(); x.min(); x.max(0); x.min(axis=1); y.min(axis=0, explicit=True); np.max(x); x.nanmax(0)
    x.argmax(); x.argmin(1); x.argmax(axis=0); y.argmax(axis=0, explicit=True); x.trace()
    x.reshape(1, 9); x.reshape((9, -1)); x.reshape(1, 9, order="F"); x.transpose(); np.transpose(x)
    x.diagonal(); x.diagonal(-2); x.diagonal(k=5); x.nonzero(); x.count_nonzero(); x.copy(); y.data
    x.count_nonzero(axis=0); x.toarray(); x.todense(); x.tocsr(); x.tocsc(); x.tocoo(); x.tolil()
    x.dot(v); x.dot(y); x.dot(2); x @ y; v @ x; x[x > 0]; x[a > 3]; [r.toarray() for r in x]
    m @ x; m * x; m + x; m - x; m != x; m > x; m / x; m.dot(x); old * x; old @ x; x * old; x @ m
    x.sum(0, np.float32); x.power(2, dtype=complex); x.astype(complex, copy=False)
    x.asformat("csc"); x.asformat(None); x.tobsr(blocksize=(3, 1)).blocksize; x.conj(copy=False)
    (x > 0).nnz; (x != y).nnz; (x == y).nnz; bool(x[:1, :1]); bool(y[:1, :1]); np.shape(x)
"""


def dense(x):
    if isinstance(x, js.SparseTensor):
        assert_truthful(x.with_values(np.arange(x.nnz)))  # NaN would differ from itself.
    return x.toarray() if is_sparse(x) else np.asarray(x)


def is_sparse(x):
    return scipy.sparse.issparse(x) or isinstance(x, js.SparseTensor)


@pytest.mark.filterwarnings("ignore::scipy.sparse.SparseEfficiencyWarning")
@pytest.mark.parametrize(
    "code", [c.strip() for c in EVERYDAY.strip().replace("\n", ";").split(";")]
)
def test_scipy_answers_alike(code):
    m = scipy.sparse.csr_array(Y.to_dense().T)
    names = {"np": np, "m": m, "a": np.arange(9.0).reshape(3, 3), "v": np.arange(3.0)}
    names["old"] = scipy.sparse.csr_matrix(m)
    with np.errstate(all="ignore"):
        ours = eval(code, names | {"x": X, "y": Y})
        theirs = eval(code, names | {"x": X.to_scipy("csr"), "y": Y.to_scipy("csr")})
    assert is_sparse(ours) == is_sparse(theirs)
    np.testing.assert_allclose(dense(ours), dense(theirs), rtol=1e-6)
    assert (dense(ours).shape, dense(ours).dtype.kind) == (
        dense(theirs).shape,
        dense(theirs).dtype.kind,
    )


@pytest.mark.parametrize("cls", ["csr_array", "coo_array", "csc_matrix", "lil_array"])
def test_scipy_on_the_left_keeps_its_class_and_its_memory(cls):
    m = getattr(scipy.sparse, cls)(Y.to_dense())
    for combine in operator.add, operator.sub, operator.mul, operator.matmul:
        result = combine(m, X)
        assert type(result) is type(m)
        np.testing.assert_array_equal(result.toarray(), combine(m, X.to_scipy("csr")).toarray())
    with js.accelerate():
        np.testing.assert_array_equal((m @ X).toarray(), Y.to_dense() @ X.to_dense())
    for call in m.multiply, scipy.sparse.csr_array:  # These would get no second chance.
        with pytest.raises((TypeError, ValueError)):
            call(X)


SHAPES = st.lists(st.sampled_from([0, 1, 2, 3, 3]), min_size=1, max_size=3)
DTYPES = st.sampled_from([np.int64, np.float64, bool])


@st.composite
def broadcasting(draw, shape):
    sides = [draw(st.sampled_from([side, side, 1])) for side in shape]
    return draw(tensors_of_shape(sides[draw(st.integers(0, len(shape) - 1)) :], draw(DTYPES)))


def assert_like_numpy(call, *operands):
    plain = [x.to_dense() if isinstance(x, js.SparseTensor) else x for x in operands]
    with np.errstate(all="ignore"):
        try:
            expected = call(*plain)
        except (TypeError, ValueError):
            with pytest.raises((TypeError, ValueError)):
                call(*operands)
            return
        found = dense(call(*operands))
    assert (found.shape, found.dtype) == (np.shape(expected), np.asarray(expected).dtype)
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=1e-12)


BINARY = [
    *(np.add, np.subtract, np.multiply, np.maximum, np.fmin, np.hypot, np.floor_divide),
    *(np.equal, np.not_equal, np.less, np.greater_equal, np.logical_and, np.bitwise_xor),
]


@given(st.data(), SHAPES)
def test_two_operands_broadcast(data, shape):
    x, y = data.draw(broadcasting(shape)), data.draw(broadcasting(shape))
    scalar = data.draw(st.sampled_from([0, 2, -1.5, np.float32(3), True]))
    for ufunc in BINARY:
        for pair in (x, y), (x, y.to_dense()), (x.to_dense(), y), (x, scalar), (scalar, y):
            assert_like_numpy(ufunc, *pair)
    assert_like_numpy(np.divide, x, y)
    assert_like_numpy(np.array_equal, x, y)


@given(st.data(), SHAPES, DTYPES)
def test_one_operand(data, shape, dtype):
    x = data.draw(tensors_of_shape(shape, dtype))
    for call in np.abs, np.sign, np.isnan, np.exp, np.invert, np.square, np.nonzero, np.round:
        assert_like_numpy(lambda x, call=call: dense(call(x)) * 1.0, x)
    for offset in -1, 0, 2:
        assert_like_numpy(lambda x, k=offset: np.diagonal(x, k, -1, 0), x)
        assert_like_numpy(lambda x, k=offset: np.trace(x, k), x)
    assert_like_numpy(lambda x: x[x > 0], x)
    assert_like_numpy(lambda x: np.reshape(x, shape[::-1], order="F"), x)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # NumPy warns of the mean of nothing.
@given(st.data(), SHAPES, DTYPES, st.booleans())
def test_reductions(data, shape, dtype, keepdims):
    x = data.draw(tensors_of_shape(shape, dtype))
    axis = data.draw(st.sampled_from([None, 0, -1, tuple(range(len(shape)))[::2]]))
    calls = [np.sum, np.mean, np.var, np.std, np.max, np.min, np.any, np.all, np.count_nonzero]
    for call in calls + [np.argmax, np.argmin] * (not isinstance(axis, tuple)):
        assert_like_numpy(lambda x, call=call: call(x, axis=axis, keepdims=keepdims), x)


@given(st.data(), SHAPES)
def test_products_of_stacks(data, batch):
    i, j, k = (data.draw(st.sampled_from([0, 1, 2, 3])) for _ in range(3))

    def operand(*matrix):
        own = [data.draw(st.sampled_from([side, 1])) for side in batch[:2]]
        shape = data.draw(st.sampled_from([[*own, *matrix], [*own[1:], *matrix], [j]]))
        return data.draw(tensors_of_shape(shape, data.draw(DTYPES)))

    a, b = operand(i, j), operand(j, k)
    for pair in (a, b), (a, b.to_dense()), (a.to_dense(), b):
        assert_like_numpy(operator.matmul, *pair)
        assert_like_numpy(np.dot, *pair)
    assert isinstance(a @ b, js.SparseTensor) == (a.ndim + b.ndim > 2)
    assert not is_sparse(a @ b.to_dense())


def test_a_broadcast_infinity_makes_nan_of_an_absent_cell():
    assert_like_numpy(np.multiply, X, js.from_dense([np.inf, 0, np.nan]))


def test_narrow_integers_wrap_cell_by_cell_as_in_numpy():
    x, row = js.from_dense(np.uint8([[200, 16], [3, 0]])), js.from_dense(np.uint8([2, 16]))
    for ufunc in np.add, np.multiply, np.subtract:
        assert_like_numpy(ufunc, x, row)
    assert (x * row).nnz == 2
    with pytest.raises(ValueError, match=r"300.*astype"):
        x + 300


@pytest.mark.filterwarnings("ignore:All-NaN")
def test_extremes_that_skip_nan():
    a = np.array([[np.nan, np.nan], [np.nan, 0], [-np.inf, np.nan], [2, np.nan]])
    for x in js.from_dense(a), js.from_dense(a[:1]):
        for name in "nanmax", "nanmin":
            for axis in None, 0, 1:
                expected = getattr(np, name)(x.to_dense(), axis)
                np.testing.assert_array_equal(dense(getattr(x, name)(axis)), expected)


def test_cost_follows_the_entries():
    row = js.SparseTensor([7], [2.0], [2**40])
    assert (HUGE * row).values.tolist() == [6]
    assert ((HUGE > 0).nnz, (HUGE != HUGE).nnz, abs(HUGE).sum(), HUGE.min()) == (1, 0, 7, -4)
    assert (HUGE.max(axis=1).values.tolist(), HUGE.any(), HUGE.all()) == ([3], True, False)
    assert HUGE[HUGE < 0].tolist() == [-4]
    assert (HUGE @ HUGE.transpose(0, 2, 1)).values.tolist() == [9, 16]
    assert next(iter(HUGE)).values.tolist() == [3]


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("x == x", "!= gives the opposite"),
        ("x >= 0", "< gives the opposite"),
        ("np.exp(x)", "expm1"),
        ("x + 1", "with_values"),
        ("x + x[0, :, :1]", "broadcasting"),
    ],
)
def test_a_full_answer_that_cannot_fit(code, advice):
    with pytest.raises(MemoryError, match=advice):
        eval(code, {"np": np, "x": HUGE + js.SparseTensor([[0, 0, 0]], [1], HUGE.shape)})


def test_a_sparse_comparison_chooses_rows_and_columns():
    a = X.to_dense()
    np.testing.assert_array_equal(dense(X[X.max(axis=1) > 0]), a[a.max(axis=1) > 0])
    np.testing.assert_array_equal(dense(X[:, X.min(axis=0) < 0]), a[:, a.min(axis=0) < 0])


def test_text_compares():
    x = js.string_split(["a b", "b"])
    assert (x == "b").toarray().tolist() == [[False, True], [True, False]]
    assert (x != x[::-1]).toarray().all()
    assert ((x != "").nnz, x.count_nonzero()) == (3, 3)


def test_truth_and_identity():
    with pytest.raises(ValueError, match=r"ambiguous; use \.any\(\)"):
        bool(X)
    assert not js.SparseTensor([0, 0], [2, -2], [1])
    assert (operator.eq(X, None), operator.ne(X, None), {X: 1}[X]) == (False, True, 1)


def test_a_function_of_one_tensor_keeps_its_stored_zeros():
    assert np.log1p(X).indices.tolist() == js.coalesce(X).indices.tolist()


def test_a_dense_array_is_updated_in_place():
    a = before = np.ones((3, 3))
    a += X
    a *= Y
    assert a is before
    np.testing.assert_array_equal(a, (1 + X.to_dense()) * Y.to_dense())


def test_what_numpy_would_do_densely_is_refused():
    calls = np.add.reduce, np.modf, np.cumsum, np.linalg.norm, lambda x: np.array_equiv(x, x)
    for call in *calls, lambda x: np.abs(x, where=False), lambda x: x.mean(out=np.empty(())):
        with pytest.raises(TypeError):
            call(X)
    with pytest.raises(TypeError, match="does not take dtype"):
        np.einsum("ij->i", X, dtype=np.float32)
    with pytest.raises(ValueError, match="masked"):
        np.greater(X, np.ma.array([1, 2, 3], mask=[0, 1, 0]))


def test_a_copy_is_out_of_reach_of_the_first_arrays():
    values = np.ones(2)
    copy = js.SparseTensor([0, 1], values, [2]).copy()
    values[0] = 5
    assert copy.data.tolist() == [1, 1]


def test_repr_shows_the_first_entries():
    assert repr(X).endswith("entries={(2, 0): 1.5, (0, 2): -0.5, (0, 0): 0.25, ...})")
    assert repr(js.from_dense(["", "a"])).endswith("entries={(1,): 'a'})")


def test_to_frame_undoes_from_frames():
    table = pd.DataFrame({"user": ["bo", "al", "bo"], "item": [30, 10, 30], "rating": [4, 5, 0]})
    x, ids = js.from_frames(table, ["user", "item"], "rating")
    pd.testing.assert_frame_equal(x.to_frame(ids, "rating"), table)
    plain = x.to_frame()
    plain.loc[0, "value"] = 9
    assert plain.to_dict("list") == {"axis_0": [1, 0, 1], "axis_1": [1, 0, 1], "value": [9, 5, 0]}
    assert x.values[0] == 4
    for axes, message in (["a"], "2 axes"), (["a", "value"], "differ"), (["a", [1]], "the 2 ids"):
        with pytest.raises(ValueError, match=message):
            x.to_frame(axes)
