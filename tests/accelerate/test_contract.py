"""The corners of "the answer is SciPy's": accuracy, errors, interrupts and pickles."""

import math
import operator
import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse

import jitsparse as js
from jitsparse._accelerate.methods import conversions, products, reductions
from jitsparse._accelerate.table import METHODS

from ..support.matrices import random_matrix
from ..support.processes import run

pytestmark = pytest.mark.kernels


def served(call, name):
    with js.accelerate(min_entries=0) as usage:
        result = call()
    assert name in usage.calls
    return result


@pytest.mark.parametrize("length", [129, 160, 161, 191, 1000, 100_000])
def test_long_rows_add_up_as_accurately_as_in_scipy(length):
    m = scipy.sparse.csr_array(np.full((20, length), 0.1))
    exact = math.fsum([0.1] * length)
    for sums in served(lambda: m.sum(axis=1), "sum"), js.reduce(m.T, "sum", 0):
        assert abs(sums - exact).max() <= max(abs(m.sum(axis=1) - exact).max(), np.spacing(exact))
        assert length != 100_000 or sums.tolist() == [10000.0] * 20
    m.data = np.random.default_rng(0).random(m.nnz)
    exact = np.array([math.fsum(row) for row in m.toarray()])
    for name, divisor in ("sum", 1), ("mean", length):
        ours = served(lambda name=name: getattr(m, name)(axis=1), name)
        assert abs(ours - exact / divisor).max() <= np.spacing(exact / divisor).max()


def test_a_long_row_with_an_infinity():
    m = scipy.sparse.csr_array(np.ones((2, 999)))
    m.data[[5, 1500, 1501]] = np.inf, np.inf, -np.inf
    np.testing.assert_array_equal(js.reduce(m, "sum", 1), [np.inf, np.nan])


def test_a_stored_zero_of_coo_beside_nan():
    m = scipy.sparse.coo_array(([0.0, 1], ([0, 0], [0, 1])), (1, 2))
    dense = np.array([[np.nan, np.inf], [1, 1]])
    for call in lambda: m @ dense, lambda: dense.T @ m.T:
        expected = call()
        with js.accelerate(min_entries=0):
            np.testing.assert_array_equal(call(), expected)


@pytest.mark.parametrize(
    "call",
    [lambda m: m.multiply(np.full(3, 1e-30, np.float32)), lambda m: (m * 1e-9).mean(axis=1)],
    ids=["multiply", "mean"],
)
def test_underflow_is_reported_as_scipy_would(call):
    m = scipy.sparse.csr_array(np.array([[1.3e-30, 0, 0], [0, 1.3e-30, 0]], np.float32))
    with np.errstate(all="raise"):
        with pytest.raises(FloatingPointError) as expected:
            call(m)
        with js.accelerate(min_entries=0), pytest.raises(FloatingPointError) as found:
            call(m)
    assert str(found.value) == str(expected.value)


@pytest.mark.parametrize("again_in_prune", [False, True])
def test_ctrl_c_in_eliminate_zeros_leaves_the_same_matrix(again_in_prune, monkeypatch):
    m = scipy.sparse.csr_array(([0.0, 1, 0, 2], [0, 1, 0, 1], [0, 2, 4]))
    drop = conversions.drop_zeros_in_place

    def interrupt(*arguments):
        if len(arguments) > 1:
            drop(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(conversions, "drop_zeros_in_place", interrupt)
        if again_in_prune:
            patch.setattr(scipy.sparse.csr_array, "prune", interrupt)
        with js.accelerate(min_entries=0), pytest.raises(KeyboardInterrupt):
            m.eliminate_zeros()
    assert (m.sum(), m.nnz, m.toarray().tolist()) == (3, 2, [[0, 1], [0, 2]])
    assert len(m.data) == 2 or again_in_prune


def test_ctrl_c_while_llvm_calls_back_into_python():
    script = """
        import scipy.sparse
        from numba.core.codegen import JitEngine
        finalize = JitEngine.finalize_object
        class Dropped:
            def __del__(self):
                raise KeyboardInterrupt
        def interrupted(self):
            JitEngine.finalize_object = finalize
            Dropped()
            return finalize(self)
        m = scipy.sparse.eye_array(9).tocsr()
        js.accelerate()
        JitEngine.finalize_object = interrupted
        try:
            m @ np.ones(9)
        except KeyboardInterrupt:
            print((m @ np.ones(9)).sum())
    """
    assert run(script, JITSPARSE_CACHE=0) == "9.0"


@pytest.mark.parametrize("error", [TypeError, ValueError, AttributeError, MemoryError])
@pytest.mark.parametrize("size", [0, None])
def test_a_fault_of_ours_reaches_the_caller(error, size, monkeypatch):
    def fail(*_, **__):
        raise error("planted")

    m = random_matrix((99, 99), 9000, np.float64, scipy.sparse.csr_array, "canonical")
    monkeypatch.setattr(products, "times_vector", fail)
    monkeypatch.setattr(reductions, "matvec", fail)
    for call in lambda: m @ np.ones(99), lambda: m.sum(axis=1):
        with js.accelerate(min_entries=size), pytest.raises(error, match="planted"):
            call()


ODD_ARGUMENTS = [
    (),
    *((x,) for x in (None, "a", 2.5, True, [], [[0], [0, 1]], [0.5], {}, (0, 0, 0), ..., 7)),
    *((np.ones(shape),) for shape in ((), (0,), (4,), (3, 0), (3, 1, 1), (1, 3))),
    *((slice(*parts),) for parts in ((0.5,), (0, 2, 0), (np.ones(2),), ("a", None))),
    ((slice(None), slice(1.5, None)),),
    (([0, 1], [0, 1, 2]),),
    (np.array([2**63 + 1], np.uint64),),
    (scipy.sparse.coo_array(np.ones(3)),),
    (scipy.sparse.eye_array(4),),
    (0, 0, 0, 0, 0),
]


@pytest.mark.parametrize("method", METHODS, ids=lambda method: f"{method.name} {method.formats}")
@pytest.mark.filterwarnings("ignore")
def test_odd_arguments_end_as_in_scipy(method):
    def ending(cls, arguments):
        try:
            result = getattr(cls(np.arange(9.0).reshape(3, 3)), method.name)(*arguments)
        except Exception as error:
            return type(error), str(error) if len(arguments) == 1 else ""
        return type(result), getattr(result, "shape", None)

    odd = ODD_ARGUMENTS
    if method.name in ("maximum", "minimum") and np.lib.NumpyVersion(scipy.__version__) < "1.17.0":
        # Older SciPy does not compare the shapes, and itself reads out of bounds.
        odd = [arguments for arguments in odd if not any(map(scipy.sparse.issparse, arguments))]
    for cls in method.classes():
        expected = [ending(cls, arguments) for arguments in odd]
        for size in 0, 1, None:
            with js.accelerate(min_entries=size):
                assert [ending(cls, arguments) for arguments in odd] == expected


DAMAGED_CALLS = {
    "vector": lambda m, _: m @ np.ones(300),
    "from the left": lambda m, _: np.ones(400) @ m,
    "matrix": lambda m, _: m @ np.ones((300, 10)),
    "matrix from the left": lambda m, _: np.ones((10, 400)) @ m,
    "sparse": lambda m, sound: m @ sound.T,
    "sparse from the left": lambda m, sound: sound.T.tocsr() @ m,
    "column sums": lambda m, _: m.sum(axis=0),
}


@pytest.mark.parametrize("name", DAMAGED_CALLS)
@pytest.mark.parametrize("entries", [2000, 40_000])
def test_damage_that_scipy_would_follow_out_of_bounds_raises(name, entries, threads):
    sound = random_matrix((400, 300), entries, np.float64, scipy.sparse.csr_array, "canonical")
    middle = sound.nnz // 2
    for array, at, value in [
        *(("indices", at, value) for at in (0, middle, -1) for value in (-1, 300, 2**31 - 1)),
        *(("indptr", 200, value) for value in (-1, 0, 2**31 - 1)),
    ]:
        getattr(m := sound.copy(), array)[at] = value
        with js.accelerate(min_entries=0), pytest.raises(ValueError, match=array):
            DAMAGED_CALLS[name](m, sound)


@pytest.mark.parametrize("value", [-1, 0, 2**31 - 1])
@pytest.mark.parametrize(
    "call",
    [operator.add, lambda m, _: m[1:], lambda m, _: m.sum(axis=1)],
    ids=["add", "rows", "sum"],
)
def test_a_damaged_indptr_raises(call, value, threads):
    sound = random_matrix((400, 300), 40_000, np.float64, scipy.sparse.csr_array, "canonical")
    (m := sound.copy()).indptr[200] = value
    for other in sound, m, sound[::-1]:
        with js.accelerate(min_entries=0), pytest.raises(ValueError, match="indptr"):
            call(m, other)


def test_a_product_reads_only_the_rows_that_it_names():
    b = random_matrix((400, 300), 40_000, np.float64, scipy.sparse.csr_array, "canonical")
    q = scipy.sparse.csr_array(([1.0, 2], np.int32([3, 399]), np.int32([0, 2])), (1, 400))
    expected = (q @ b).toarray()
    b.indptr[100:300], b.indices[b.indptr[5] : b.indptr[398]] = -7, -7
    np.testing.assert_array_equal(served(lambda: q @ b, "__matmul__").toarray(), expected)
    np.testing.assert_array_equal(js.matmul(q, b).toarray(), expected)


@pytest.mark.parametrize("module", ["pickle", "cloudpickle"])
def test_a_method_taken_inside_pickles_as_scipys_own(module):
    m = scipy.sparse.csr_array([[1.0, 2]])
    with js.accelerate(min_entries=0):
        taken = [scipy.sparse.csr_array.toarray, scipy.sparse.csr_array.__add__, m.toarray]
    stored = pytest.importorskip(module).dumps((taken, m))
    assert pickle.loads(stored)[0][:2] == [scipy.sparse.csr_array.toarray, type(m).__add__]
    script = (
        "import pickle, sys; (toarray, add, bound), m = pickle.load(sys.stdin.buffer);"
        "print(toarray(add(m, m)), bound(), 'jitsparse' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", script], input=stored)
    assert output.strip() == b"[[2. 4.]] [[1. 2.]] False"


def test_an_unknown_major_version_of_scipy_is_left_alone(monkeypatch):
    monkeypatch.setattr(scipy, "__version__", "7.0.0")
    before = dict(vars(scipy.sparse.csr_array))
    with pytest.warns(UserWarning, match="SciPy 7.0.0"), js.accelerate() as usage:
        assert dict(vars(scipy.sparse.csr_array)) == before
    assert "does not know SciPy 7.0.0" in repr(usage)
