"""OpenBLAS on our helpers, while `accelerate` is on. A fault would hang, so each has a process."""

import os

import pytest

from jitsparse._runtime import blas_jobs

from ..support.processes import run

takes_over = pytest.mark.skipif(not blas_jobs._libraries(), reason="needs OpenBLAS with a callback")

SETUP = """
    import os, scipy.linalg, scipy.sparse, threadpoolctl
    from concurrent.futures import ThreadPoolExecutor
    from jitsparse._runtime import blas_jobs, each, tasks
    tasks.CORES = 2
    threadpoolctl.threadpool_limits(2)
    a = np.random.default_rng(0).random((400, 400))
    m = scipy.sparse.csr_array(np.ones((3, 99_999))) / 2
    def dense(_=None):
        found = a @ a, scipy.linalg.blas.dgemm(1, a, a), np.linalg.solve(a, a), np.vdot(a, a)
        return b"".join(x.tobytes() for x in found)
    def sparse():
        return (m @ np.ones(99_999))[:2].sum()
    def callbacks():
        return {blas.callback.value for blas in blas_jobs._libraries()}
    expected = dense()
"""


def check(script, threads=2):
    run(SETUP + script, JITSPARSE_NUM_THREADS=threads)


@takes_over
def test_it_starts_with_our_first_job_and_ends_with_the_last_stop():
    check("""
    for is_first in True, False:
        with js.accelerate():
            assert (callbacks() == {None}) == is_first
            with js.accelerate():
                sparse()
            assert None not in callbacks() and dense() == expected
        sparse(), js.matmul(m, np.ones(99_999))
        assert callbacks() == {None} and dense() == expected
    """)


@takes_over
def test_one_thread_leaves_blas_alone():
    check("    js.accelerate(), sparse(); assert callbacks() == {None}", threads=1)


@takes_over
def test_another_callback_stays():
    check("""
    for blas in blas_jobs._libraries():
        blas.callback.value = 8
    with js.accelerate():
        sparse()
        assert callbacks() == {8}
    assert callbacks() == {8}
    """)


def test_callers_at_once_and_within_our_own_tasks():
    check("""
    def mixed(n):
        with js.accelerate():
            return sparse(), *(each(dense, range(2)) if n % 2 else [dense()] * 2)
    with ThreadPoolExecutor(4) as callers:
        assert set(callers.map(mixed, range(16))) == {(99_999, expected, expected)}
    """)


@takes_over
def test_blas_wants_more_threads_than_there_are_helpers():
    check("""
    with threadpoolctl.threadpool_limits(5):
        expected = (a @ a).tobytes()
    js.accelerate(), sparse()
    with threadpoolctl.threadpool_limits(5):
        assert None not in callbacks() and (a @ a).tobytes() == expected
    """)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@takes_over
def test_a_forked_child():
    check("""
    js.accelerate(), sparse(), dense()
    if (child := os.fork()) == 0:
        is_right = callbacks() == {None} and dense() == expected
        js.set_num_threads(2), sparse()
        os._exit(not (is_right and None not in callbacks() and dense() == expected))
    assert os.waitpid(child, 0)[1] == 0 and dense() == expected
    """)
