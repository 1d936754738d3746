"""Each method gives the same with `accelerate` on as with it off."""

import copy
import operator
import types
import warnings

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import jitsparse as js
from jitsparse._accelerate.table import METHODS

from ..support.matrices import CLASSES, matrices, random_matrix, random_values

pytestmark = pytest.mark.kernels


@pytest.fixture(autouse=True, scope="module")
def _repeatable_scipy():
    """Give SciPy, and not jitsparse, zeros where it asks for uninitialized memory.

    It narrows the indices of a sum or a product of matrices to int32 only if whatever lies in the
    unused end of their array fits too.
    """
    with pytest.MonkeyPatch.context() as patch:
        numpy = types.SimpleNamespace(**vars(np) | {"empty": np.zeros})
        patch.setattr("scipy.sparse._compressed.np", numpy)
        yield


def numbers(shape, m):
    return random_values(np.random.default_rng(0), shape, m.dtype)


def diagonal(side, m):
    make = scipy.sparse.diags if scipy.sparse.isspmatrix(m) else scipy.sparse.diags_array
    return make(numbers(side, m) + 9, dtype=m.dtype)


def ids(side, n=None):
    random = np.random.default_rng(0)
    return (
        random.permutation(side)[: -(-side // 2)]
        if n is None
        else random.integers(-side, side or 1, n)
    )


def along(name, axis):
    return lambda m, _: getattr(m, name)(axis=axis)


def method(name, *arguments):
    return lambda m, _: getattr(m, name)(*arguments)


# A key is the method that must be served, and after a space what tells its calls apart.
CALLS = {
    "__matmul__ vector": lambda m, _: m @ numbers(m.shape[1], m),
    "__matmul__ column": lambda m, _: m.dot(numbers((m.shape[1], 1), m)),
    "__matmul__ matrix": lambda m, _: m @ numbers((9, m.shape[1]), m).T,
    "__matmul__ sparse": lambda m, other: m @ other.T,
    "__matmul__ diagonal": lambda m, _: m @ diagonal(m.shape[1], m),
    "__matmul__ diagonal first": lambda m, _: diagonal(m.shape[0], m) @ m,
    "__rmatmul__ vector": lambda m, _: numbers(m.shape[0], m) @ m,
    "__rmatmul__ matrix": lambda m, _: numbers((9, m.shape[0]), m) @ m,
    "__mul__": lambda m, _: m * numbers(m.shape[1], m),
    "__rmul__": lambda m, _: numbers(m.shape[0], m) * m,
    "__add__": operator.add,
    "__sub__": operator.sub,
    "__sub__ itself": lambda m, _: m - m,
    "maximum": lambda m, other: m.maximum(other),
    "minimum": lambda m, other: m.minimum(other),
    "multiply": lambda m, other: m.multiply(other),
    "multiply itself": lambda m, _: m.multiply(m),
    "multiply row": lambda m, _: m.multiply(numbers(m.shape[1], m)),
    "multiply column": lambda m, _: m.multiply(numbers((m.shape[0], 1), m)),
    **{name: method(name) for name in ("tocsr", "tocsc", "tocoo", "toarray")},
    **{name: method(name) for name in ("sort_indices", "sum_duplicates", "eliminate_zeros")},
    "expm1": method("expm1"),
    "log1p": lambda m, _: abs(m).log1p(),
    "log1p negative": method("log1p"),
    "astype": lambda m, _: m.astype(np.float64 if m.dtype == np.float32 else np.float32),
    "__gt__": lambda m, _: m > 1,
    "__gt__ negative": lambda m, _: m > -1,
    "__ne__": lambda m, _: m != 0,
    "setdiag": method("setdiag", 7),
    "setdiag vector": lambda m, _: m.setdiag(numbers(min(m.shape), m)),
    "transpose": lambda m, _: m.T,
    "tocoo copied": method("tocoo", True),
    "tocoo shared": method("tocoo", False),
    **{
        f"{name} {axis}": along(name, axis)
        for name in ("sum", "mean", "max", "min", "argmax", "argmin", "count_nonzero")
        for axis in (0, -1)
    },
    "__getitem__ rows": lambda m, _: m[ids(m.shape[0], m.shape[0])],
    "__getitem__ dots": lambda m, _: m[ids(m.shape[0]), ...],
    "__getitem__ list": lambda m, _: m[ids(m.shape[0]).tolist(), 1:],
    "__getitem__ columns": lambda m, _: m[:, ids(m.shape[1])],
    "__getitem__ mask": lambda m, _: m[:, np.arange(m.shape[1]) % 3 == 0],
    "__getitem__ range": lambda m, _: m[:, 1:-1],
    "__getitem__ slices": lambda m, _: m[1:, ::-2],
    "__getitem__ pairs": lambda m, _: m[
        ids(m.shape[0], sum(m.shape)), ids(m.shape[1], sum(m.shape))
    ],
}


def arrays_of(x):
    if not scipy.sparse.issparse(x):
        return [np.asarray(x)]
    return [x.data, *x.coords] if x.format == "coo" else [x.data, x.indices, x.indptr]


def describe(x, operands):
    """All that a program could tell a result by, but for the order of its entries."""
    if x is None:
        return None
    arrays = arrays_of(x)
    given = [array for m in operands for array in arrays_of(m)]
    sharing = [[np.shares_memory(a, b) for b in given] for a in arrays]
    facts = type(x), x.shape, [(a.dtype, a.flags.writeable) for a in arrays], sharing
    if not scipy.sparse.issparse(x):
        return facts, (x.flags.c_contiguous, x.flags.f_contiguous), np.asarray(x)
    if x.format == "coo":
        coords, data = x.coords, x.data
    else:
        n = x.indptr[-1]
        coords, data = (
            (np.repeat(np.arange(len(x.indptr) - 1), np.diff(x.indptr)), x.indices[:n]),
            x.data[:n],
        )
    order = np.lexsort((data, *coords[::-1]))
    return facts, np.stack(coords)[:, order].tobytes(), data[order]


def order_of(m):
    """Whether the rows are sorted, and whether the flags say the truth."""
    if not scipy.sparse.issparse(m):
        return False, True
    if m.format == "coo":
        cells = np.ravel_multi_index(m.coords, m.shape) if m.nnz else []
        return m.has_canonical_format, not m.has_canonical_format or (np.diff(cells) > 0).all()
    fresh = type(m)((m.data, m.indices, m.indptr), m.shape)
    flags = [(x.has_sorted_indices, x.has_canonical_format) for x in (m, fresh)]
    return fresh.has_sorted_indices, flags[0] == flags[1]


def outcome(name, operands):
    operands = copy.deepcopy(operands)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        try:
            result = CALLS[name](*operands)
        except (ValueError, IndexError, TypeError, AttributeError, ZeroDivisionError) as error:
            return [repr(error)], [], []
    things = [result, *operands]
    return [str(w.message) for w in warned], [describe(x, operands) for x in things], things


def assert_same(name, *operands, min_entries=0):
    """Return whether the call was served."""
    messages, expected, theirs = outcome(name, operands)
    with js.accelerate(min_entries=min_entries) as usage:
        our_messages, found, ours = outcome(name, operands)
    assert our_messages == messages
    for a, b in zip(found, expected, strict=True):
        assert (a and a[:2]) == (b and b[:2])
        if a is not None:  # Sums of these values are exact, and only a mean is rounded.
            np.testing.assert_allclose(a[2], b[2], atol=1e-5 * name.startswith("mean"), rtol=1e-6)
    is_served = name.split()[0] in usage.calls
    for a, b in zip(map(order_of, ours), map(order_of, theirs), strict=True):
        assert a[0] >= b[0]
        assert a[1] or not (is_served or b[1])  # SciPy 1.15's own `setdiag` leaves stale flags.
    return is_served


def test_every_listed_method_is_tried():
    assert {name.split()[0] for name in CALLS} == {method.name for method in METHODS}


@st.composite
def operands(draw, dtypes):
    m = draw(matrices(dtypes=dtypes))
    pair = m, draw(matrices(m.shape, dtypes))
    for x in pair:
        x.prune()  # Several of SciPy's own methods crash on spare room, or read what lies there.
    return [x.copy().tocoo() if draw(st.integers(0, 3)) == 0 else x for x in pair]


@pytest.mark.parametrize("name", CALLS)
@settings(max_examples=40)
@given(operands([np.float64]))
def test_any_state(name, pair):
    assert_same(name, *pair)


@pytest.mark.slow
@pytest.mark.parametrize("name", CALLS)
@given(operands([np.float32, np.int32, np.int64, bool, np.uint8, np.int16, np.complex64]))
def test_any_dtype(name, pair):
    assert_same(name, *pair)


def ordinary(shape, n, dtype):
    for cls in CLASSES:
        for order in "canonical", "shuffled":
            pair = [random_matrix(shape, n, dtype, cls, order, seed) for seed in (0, 1)]
            yield pair
        yield [m.tocoo() for m in pair]


# For csr_array, csr_matrix, csc_array and csc_matrix: canonical, shuffled, and that as COO.
SERVED = {
    "xxx xxx xxx xxx": """__matmul__ __rmatmul__ argmax argmin max min eliminate_zeros toarray
        multiply,row multiply,column""",
    "xx- xx- xx- xx-": """__getitem__ __matmul__,column __matmul__,vector __rmatmul__,vector
        __gt__ __ne__ count_nonzero expm1 log1p mean sum tocoo transpose""",
    "x-x x-x x-x x-x": "__add__ __sub__ maximum minimum multiply sum_duplicates",
    "x-- x-- x-- x--": "__getitem__,pairs astype setdiag",
    "-x- -x- -x- -x-": "sort_indices",
    "xxx xxx --x --x": "tocsc",
    "--x --x xxx xxx": "tocsr",
    "--- xx- --- xx-": "__mul__ __rmul__",
    "xx- xx- --- ---": "__getitem__,rows",
    "--- --- --- ---": "__gt__,negative log1p,negative",
}


@pytest.mark.parametrize("name", CALLS)
def test_exactly_which_ordinary_input_is_served(name):
    marks = {call: own for own, calls in SERVED.items() for call in calls.split()}
    expected = marks.get(name.replace(" ", ",")) or marks[name.split()[0]]
    if name in ("__gt__", "__ne__") and not hasattr(scipy.sparse.coo_array, "_comparison"):
        expected = "xxx xxx xxx xxx"  # In older versions, COO calls the operator of CSR.
    found = ["-x"[assert_same(name, *pair)] for pair in ordinary((9, 7), 30, np.float64)]
    assert "".join(found) == expected.replace(" ", "")


def test_spare_room_is_left_to_scipy():
    m = scipy.sparse.csr_array([[1.0, 2], [0, 3]])
    m.indptr[-1] = 2
    assert not assert_same("__matmul__ vector", m, m)


@pytest.mark.parametrize("call", [operator.add, operator.matmul])
def test_a_matrix_stays_narrow_beside_an_array_with_a_wide_indptr(call):
    m = random_matrix((9, 9), 30, np.float64, scipy.sparse.csr_matrix, "canonical")
    other = random_matrix((9, 9), 30, np.float64, scipy.sparse.csc_array, "canonical", 1)
    other.indptr = other.indptr.astype(np.int64)
    with js.accelerate(min_entries=0):
        assert call(m, other).indices.dtype == np.int32


@pytest.mark.parametrize("name", CALLS)
def test_nan_and_infinity(name):
    for pair in ordinary((9, 7), 30, np.float64):
        pair[0].data[::5], pair[0].data[1::7], pair[1].data[::3] = np.nan, np.inf, np.nan
        assert_same(name, *pair)
        pair[0].data[::2], pair[0].data[1::2] = np.inf, -np.inf
        assert_same(name, *pair)


@pytest.mark.parametrize("name", CALLS)
def test_with_the_checks_for_a_gain(name):
    """Any size but 0 has each call's work estimated, and its input looked at first."""
    for pair in ordinary((50, 300), 6000, np.float64):
        assert_same(name, *pair, min_entries=1)


def test_float32_is_no_less_accurate():
    m = random_matrix((300, 4000), 400_000, order="canonical")
    m.data = np.random.default_rng(0).random(m.nnz, np.float32)
    for call in (
        lambda m: m @ np.full(4000, 0.1, np.float32),
        lambda m: m @ np.full((4000, 9), 0.1, np.float32),
        lambda m: m.T @ np.full((300, 9), 0.1, np.float32),
        lambda m: m.sum(axis=0),
        lambda m: m.sum(axis=1),
    ):
        exact, theirs = call(m.astype(float)), call(m)
        with js.accelerate(min_entries=0) as usage:
            ours = call(m)
        assert sum(usage.calls.values()) == 1 + ("transpose" in usage.calls)
        # Fused multiply-adds round otherwise, and so are a little better or worse by chance.
        assert abs(ours - exact).mean() <= 1.1 * abs(theirs - exact).mean()


def test_what_only_scipy_can_answer():
    wide = scipy.sparse.csr_array(([1.0, 2], [0, 7], [0, 2]), (1, 2**50))
    stale = scipy.sparse.coo_array([[1.0], [2]])
    stale.sum_duplicates()
    stale.row = stale.row * 0
    with js.accelerate(min_entries=0):
        assert (wide[:, 1:].indices.tolist(), stale.tocsc().nnz) == ([6], 2)


@pytest.mark.slow
@pytest.mark.parametrize("name", CALLS)
def test_large_input_on_several_threads(name):
    shape = (3000, 40_000) if "sparse" in name else (3000, 2500)
    cases = list(ordinary(shape, 300_000, np.float32))
    with js.num_threads(3):
        served = [assert_same(name, *pair) for pair in (cases[0], cases[4], cases[8], cases[9])]
    assert any(served) != name.endswith("negative")


@pytest.mark.parametrize("order", ["canonical", "shuffled"])
def test_a_range_of_long_rows(order):
    m = random_matrix((5, 400), 900, order=order)
    assert assert_same("__getitem__ range", m, m)


@pytest.mark.kernels
@pytest.mark.parametrize("index", [np.int32, np.int64])
@pytest.mark.parametrize("entries", [63, 64, 65, 3000])
def test_a_range_of_short_rows(entries, index):
    """The rows are unsorted, and the first has several blocks of indices if there are enough."""
    random = np.random.default_rng(entries)
    ends = np.sort(random.integers(entries // 10, entries, 99))
    indptr, indices = np.r_[0, ends, entries], random.integers(40, size=entries)
    arrays = random.random(entries), indices.astype(index), indptr.astype(index)
    m = scipy.sparse.csr_array(arrays, (100, 40))
    for key in np.s_[:, :20], np.s_[1:, 17:18], np.s_[:, 25:]:
        with js.accelerate(min_entries=0) as usage:
            ours = m[key]
        assert usage.calls == {"__getitem__": 1}
        for name in "indptr", "indices", "data":
            np.testing.assert_array_equal(getattr(ours, name), getattr(m[key], name), strict=True)
