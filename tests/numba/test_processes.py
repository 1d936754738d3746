"""Users' caches, threads and forks, and another package that teaches Numba the same classes."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numba
import numpy as np
import pytest

import jitsparse as js
from jitsparse._runtime.helpers import CORES

from ..support.compiled import matrix
from ..support.processes import PACKAGE, run

pytestmark = pytest.mark.slow

USER = """
import numba, numpy as np, jitsparse as js, jitsparse.numba

@numba.njit(cache=True)
def product(m, x):
    return m @ x

@numba.njit(cache=True)
def _peak(x):
    return js.segment_max(x, np.zeros(len(x), np.int64))[0]

@numba.njit(cache=True)
def peak(x):
    return _peak(x)

@numba.njit(cache=True)
def count(m):
    return len(m.data)
"""
CALLS = """
    import pytest, scipy.sparse, threading, user
    m, x = scipy.sparse.csr_array(np.ones((300, 300))), np.arange(300)
    with js.num_threads(1):
        user.product(m, x)
    assert threading.active_count() == 1
    pytest.raises(ValueError, user.product, m, x[1:]).match("and .299,.")
    print(user.product(m, x)[0], user.peak(x), user.count(m), threading.active_count())
    print(*(len(f.stats.cache_hits) for f in (user.product, user.peak, user.count)))
"""
needs_two_cores = pytest.mark.skipif(CORES < 2, reason="needs two cores")


@needs_two_cores
def test_a_users_cache_loads_until_jitsparse_changes(tmp_path):
    shutil.copytree(PACKAGE, tmp_path / "jitsparse")
    (tmp_path / "user.py").write_text(USER)
    place = {"root": tmp_path, "NUMBA_CACHE_DIR": None, "JITSPARSE_NUM_THREADS": 2}
    assert run(CALLS, **place) == "44850.0 299 90000 2\n0 0 0"
    assert run(CALLS, **place) == "44850.0 299 90000 2\n1 1 1"

    # The next release changes a kernel, and moves a module that the cache has named.
    source = tmp_path / "jitsparse/_kernels/base/intrinsics.py"
    source.write_text(source.read_text().replace('"maximum", ">"', '"maximum", "<"'))
    folder = tmp_path / "jitsparse/numba"
    (folder / "_segments.py").rename(folder / "_moved.py")
    for source in folder.glob("*.py"):
        text = source.read_text()
        source.write_text(
            text.replace("._segments ", "._moved ").replace(" _segments,", " _moved,")
        )
    assert run(CALLS, **place) == f"44850.0 {-(2**63)} 90000 2\n0 0 0"

    # Our type is in the index of a function that has no need of us, and we are gone.
    (tmp_path / "other.py").write_text("import numba\nsame = numba.njit(cache=True)(lambda x: x)")
    run("import jitsparse.numba, other; other.same(js.from_dense([1]))", **place)
    gone = "import sys; sys.modules['jitsparse'] = None; import other; sys.exit(other.same(0))"
    run("", before=gone, **place)


@needs_two_cores
def test_helpers_join_a_caller_that_holds_the_gil():
    script = """
        import numba, jitsparse.numba
        from jitsparse._runtime import each
        from jitsparse._runtime.native import microseconds
        from tests.support.loops import _meet

        @numba.njit
        def meet():
            start = microseconds()
            while microseconds() - start < 200_000:
                threads = threads_for(2)
            return threads == 2 and _meet(2, np.zeros(1, np.int64), threads)

        assert meet()
        each(abs, range(9))
        assert meet()
    """
    run(script, before="from jitsparse._runtime import threads_for", JITSPARSE_NUM_THREADS=2)


def test_callers_without_the_gil():
    m, table = matrix("csr_array", (300, 300), entries=40_000), np.arange(300.0 * 8).reshape(8, -1)

    def call(x):
        with js.num_threads(2):
            return [product(m, x) for _ in range(200)][-1]

    product = numba.njit(nogil=True)(lambda m, x: m @ x)
    with ThreadPoolExecutor(4) as callers:
        np.testing.assert_array_equal(list(callers.map(call, table)), table @ m.T)


def test_inside_prange():
    script = """
        import numba, jitsparse.numba
        from tests.support.compiled import matrix

        @numba.njit(parallel=True)
        def products(m, table):
            out = np.empty_like(table)
            for i in numba.prange(len(table)):
                out[i] = m @ table[i]
            return out

        m, table = matrix("csr_array", (300, 300), entries=40_000), np.arange(2400.0).reshape(8, -1)
        assert (products(m, table) == table @ m.T).all()
    """
    run(script, NUMBA_NUM_THREADS=2)  # Numba's own threads would spoil the tests that fork.


def test_fastmath_does_not_reach_the_kernels():
    script = """
        import numba, jitsparse.numba
        from jitsparse._kernels.reduce.fold_loops import loops, value
        numba.njit(fastmath=True)(lambda x, i: js.segment_sum(x, i))(np.ones(3), np.arange(3))
        (code,) = loops(value, np.add).scattered.inspect_llvm().values()
        assert "fadd" in code and "fadd fast" not in code
    """
    run(script, JITSPARSE_CACHE=0)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@needs_two_cores
def test_after_a_fork():
    script = """
        import numba, os, threading
        from tests.support.compiled import matrix
        m, x = matrix("csr_array", (300, 300), entries=40_000), np.ones(300)
        product = numba.njit(lambda m, x: m @ x)
        expected = product(m, x)
        if (child := os.fork()) == 0:
            is_right = (product(m, x) == expected).all() and threading.active_count() == 1
            js.set_num_threads(2)
            is_right &= (product(m, x) == expected).all() and threading.active_count() == 2
            os._exit(not is_right)
        assert os.waitpid(child, 0)[1] == 0
    """
    run(script, JITSPARSE_NUM_THREADS=2)


@pytest.mark.parametrize(
    "order", ["jitsparse.numba, fast_array_utils", "fast_array_utils, jitsparse.numba"]
)
def test_beside_fast_array_utils(order, tmp_path):
    pytest.importorskip("fast_array_utils")
    script = f"""
        import {order}, numba, scipy.sparse
        dense = np.arange(6.0).reshape(2, 3)
        m = scipy.sparse.csr_matrix(dense)
        assert (fast_array_utils.conv.to_dense(m) == dense).all()
        moments = fast_array_utils.stats.mean_var(m, axis=0)
        assert np.allclose(moments, (dense.mean(0), dense.var(0)))
        assert numba.njit(lambda m: m[1, 2])(m) == 5
    """
    run(script, NUMBA_CACHE_DIR=tmp_path)


def test_importing_jitsparse_teaches_numba_nothing():
    script = """
        import numba, pytest, scipy.sparse
        pytest.raises(ValueError, numba.typeof, scipy.sparse.csr_array((1, 1)))
    """
    run(script)
