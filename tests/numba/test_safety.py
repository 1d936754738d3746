"""Bad input, what is not supported, and the memory of arrays."""

import gc
import weakref

import numba
import numpy as np
import pytest
from scipy.sparse import coo_array, csr_array

import jitsparse as js
from jitsparse.numba import column, row

from ..support.compiled import compiled, matrix
from ..support.processes import run

slow = pytest.mark.slow


def operate(m, good, case):
    """One function for all cases, which compiles faster than several."""
    if case == 0:
        return (m @ np.ones(m.shape[1])).sum()
    if case == 1:
        return (m @ np.ones((m.shape[1], 3))).sum()
    if case == 2:
        return (m + good).data.sum()
    if case == 3:
        return (m @ good).data.sum()
    if case == 4:
        return (good @ m).data.sum()
    if case == 5:
        return m.T.tocsr().data.sum() + m.T.tocsc().data.sum()
    if case == 6:
        return js.reorder(m).data.sum()
    return m.toarray().sum()


def damaged(kind):
    """Copies of a full matrix, each with one fault."""
    names = ("row", "col") if kind == "coo_array" else ("indices", "indptr")
    for name in names:
        for at in 0, 3, -1:
            for wrong in -1, -(2**31), 99, 2**31 - 1:
                getattr(m := full(kind), name)[at] = wrong
                yield m
    for name in "data", *names:
        setattr(m := full(kind), name, getattr(m, name)[:-1])
        yield m


def full(kind):
    return csr_array(np.ones((5, 5))).asformat(kind[:3])


@slow
@pytest.mark.kernels
@pytest.mark.parametrize("kind", ["csr_array", "csc_array", "coo_array"])
def test_a_damaged_matrix_raises(kind):
    for case in range(8):
        assert compiled(operate)(full(kind), full(kind), case) == operate(*[full(kind)] * 2, case)
        for m in damaged(kind):
            with pytest.raises(ValueError, match=r"indptr|indices"):
                compiled(operate)(m, full(kind), case)
    for case in 2, 3, 4:
        with pytest.raises(ValueError, match=r"\(5, 5\) and \(4, 4\)|\(4, 4\) and \(5, 5\)"):
            compiled(operate)(full(kind), full(kind).tocsr()[:4, :4].asformat(kind[:3]), case)


@pytest.mark.kernels
def test_an_index_out_of_range():
    look_up, m = numba.njit(lambda m, i, j: (m[i, j], row(m, i))), full("csr")
    for i, j in (5, 0), (-6, 0), (0, 5), (0, -6):
        with pytest.raises(IndexError, match=f"index {i or j} is out of bounds"):
            look_up(m, i, j)
    faults = [("indptr", np.int32(x)) for x in ([0, 26, 0, 0, 0, 0], [-1, 1, 0, 0, 0, 0], [0])]
    for name, array in *faults, ("data", m.data[:4]), ("indices", m.indices[:4]):
        setattr(m := full("csr"), name, array)
        for call in look_up, lambda m, i, _: row(m, i):
            with pytest.raises(ValueError, match="indptr"):
                call(m, 0, 0)


@slow
def test_bad_arguments():
    ones, ids = np.ones(3), np.arange(3)
    repeats = js.SparseTensor([[0], [0]], np.int8([100, 100]), [1])
    for message, function, *arguments in (
        (r"\(5, 5\) and \(3,\)", lambda m, x: m @ x, full("csr"), ones),
        (r"segment_ids\[2\] is 2", lambda x, i: js.segment_sum(x, i, 2), ones, ids),
        ("one id per row", lambda x, i: js.segment_sum(x, i[1:], 2), ones, ids),
        ("entry 2 has index 2", lambda x, i: coo_array((x, (i, i)), shape=(3, 2)), ones, ids),
        ("length 4, got 3", lambda x, i: csr_array((x, i, i), shape=(3, 3)), ones, ids),
        ("NaN in row 1", lambda x: js.top_k(x, 1), np.array([[1, 2], [0, np.nan]])),
        ("add up to 200", lambda x: js.coalesce(x).nnz, repeats),
        ("add up to 200", lambda x: x[(0,)], repeats),
        ("factor is 300", lambda x: (x * 300).nnz, repeats),
        ("shape must be given", lambda x, i: coo_array((x, (i, i))), ones[:0], ids[:0]),
    ):
        with pytest.raises(ValueError, match=message):
            numba.njit(function)(*arguments)
    with pytest.raises(MemoryError, match="GiB"):
        numba.njit(lambda m: m.toarray())(coo_array((2**30, 2**30)))


def double_in_place(m):
    m.data *= 2


@pytest.mark.parametrize(
    ("function", "kind", "words"),
    [
        (lambda m: m.sum(axis=0), "csr_matrix", "np.matrix .* use csr_array"),
        (lambda m: m**2, "csr_array", r"\*\* of a csr_array"),
        (lambda m: m == m, "tensor", "== of a SparseTensor"),
        (lambda m: m + 1, "csr_array", "add of"),
        (lambda m: m[0], "csr_array", r"indexing by .* row\(A, i\)"),
        (lambda m: m[:, 1:], "csc_array", "indexing by"),
        (lambda m: column(m, 0), "csr_array", "needs a CSC matrix, got csr_array"),
        (lambda m: csr_array(m), "coo_array", "give it"),  # noqa: PLW0108
        (lambda m: js.to_dense(m, out=None), "tensor", "it takes x, default_value"),
        (lambda m: m.tocsr(copy=True), "csr_array", "tocsr .* it takes no arguments"),
        (lambda m: m.sum(0, np.float32), "csr_array", "sum .* it takes axis"),
        (double_in_place, "csr_array", r"assigning to data .* A.data\[:\] \*= 2"),
        (lambda m: js.coalesce(m, "error"), "tensor", "duplicates=error"),
    ],
)
def test_what_is_not_supported_fails_in_one_sentence(function, kind, words):
    with pytest.raises(TypeError, match=words) as error:
        numba.njit(function)(matrix(kind))
    assert "\n" not in str(error.value)


def test_an_unknown_method_or_dtype_is_named():
    with pytest.raises(numba.TypingError, match="Unknown attribute 'power' of type csr_array"):
        numba.njit(lambda m: m.power(2))(matrix("csr_array"))
    with pytest.raises(numba.TypingError, match="values of dtype object are not supported"):
        numba.njit(lambda x: x.nnz)(js.SparseTensor([[0]], ["text"], [1]))


def test_errors_that_are_not_about_us_stay_numbas():
    for function in lambda x: x + "text", lambda x: js.segment_sum.from_coords(x, x, x):
        with pytest.raises(numba.TypingError):
            numba.njit(function)(1.0)


@slow
def test_a_result_keeps_the_arrays_that_it_shares():
    m = matrix("csr_array")
    expected, data = m.toarray().T, weakref.ref(m.data)
    held = numba.typed.List([m])
    del m
    gc.collect()
    transposed = numba.njit(lambda held: held[0].T)(held)
    del held
    gc.collect()
    np.testing.assert_array_equal(transposed.toarray(), expected)
    assert data() is not None
    del transposed
    gc.collect()
    assert data() is None


@slow
def test_every_allocation_is_freed():
    script = """
        import gc, sys, numba
        from numba.core.runtime import rtsys
        from tests.support.compiled import matrix

        @numba.njit
        def work(a, x, v):
            b = a
            for _ in range(3):
                b = b.T.tocsr()[:5]
            return a, x, b + a, a @ v, -a.tocoo(), js.segment_sum(v, a.indices[:5])

        a, x, v = matrix("csr_array", (5, 5)), matrix("tensor"), np.ones(5)
        def counts():
            gc.collect()
            now, objects = rtsys.get_allocation_stats(), (a, a.data, a.indptr, a.shape, x.values, v)
            return now.alloc - now.free, now.mi_alloc - now.mi_free, *map(sys.getrefcount, objects)
        work(a, x, v)
        before, results = counts(), [work(a, x, v) for _ in range(9)]
        assert counts()[0] > before[0]
        assert all((r[2] != work.py_func(a.copy(), x, v)[2]).nnz == 0 for r in results)
        del results
        assert counts() == before, (counts(), before)
    """
    run(script, NUMBA_NRT_STATS=1)
