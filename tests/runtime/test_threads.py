"""Thread counts, the pool, and being a good guest in someone else's process."""

import os
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import jitsparse as js
from jitsparse._runtime import each

from ..support.processes import run

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

CALL = """
    random = np.random.default_rng(0)
    data, ids = random.random(2_000_000), random.integers(99, size=2_000_000)
    def call(_=None):
        return js.segment_sum(data, ids).tobytes()
"""


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"JITSPARSE_NUM_THREADS": 3, "NUMBA_NUM_THREADS": 4, "OMP_NUM_THREADS": 5}, "3"),
        ({"NUMBA_NUM_THREADS": 4, "OMP_NUM_THREADS": 5}, "4"),
        ({"JITSPARSE_NUM_THREADS": "", "OMP_NUM_THREADS": "5,2"}, "5"),
    ],
)
def test_count_from_the_environment(variables, expected):
    assert run("print(js.get_num_threads())", **variables) == expected


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_count_follows_affinity_until_it_is_set():
    script = """
        import os
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(js.get_num_threads())
        js.set_num_threads(7)
        print(js.get_num_threads())
    """
    assert run(script).split() == ["1", "7"]


def test_a_block_is_undone_and_stays_in_its_thread():
    before = js.get_num_threads()
    with ThreadPoolExecutor(1) as other, pytest.raises(KeyError), js.num_threads(before + 1):  # noqa: PT012
        assert js.get_num_threads() == before + 1
        assert other.submit(js.get_num_threads).result() == before
        raise KeyError
    assert js.get_num_threads() == before


@pytest.mark.parametrize(("n", "error"), [(0, ValueError), (1.5, TypeError), (True, TypeError)])
def test_bad_counts(n, error):
    with pytest.raises(error, match="number of threads"):
        js.set_num_threads(n)


def test_tasks_really_run_side_by_side():
    barrier = threading.Barrier(3, timeout=60)
    with js.num_threads(3):
        assert sorted(each(lambda _: barrier.wait(), range(3))) == [0, 1, 2]


def test_the_first_error_in_order_is_raised(threads):
    def task(i):
        if i >= 7:
            raise ValueError(i)

    with pytest.raises(ValueError, match=r"^7$"):
        each(task, range(99))


def test_the_pool_keeps_no_array_alive(threads):
    array = np.ones(3)
    alive = weakref.ref(array)
    each(array.__mul__, range(9))
    del array
    assert alive() is None


def test_import_does_nothing():
    script = """
        import multiprocessing, sys, threading
        from numba.core.registry import CPUDispatcher
        kernels = [
            value
            for name, module in sys.modules.items() if name.startswith("jitsparse")
            for value in vars(module).values() if isinstance(value, CPUDispatcher)
        ]
        assert kernels and not any(kernel.signatures for kernel in kernels)
        assert threading.active_count() == 1
        assert multiprocessing.get_start_method(allow_none=True) is None
        assert not {"pandas", "matplotlib", "scipy.stats", "tqdm"} & set(sys.modules)
    """
    run(script)


@needs_fork
def test_fork_and_concurrent_threads():
    script = """
    import multiprocessing
    from concurrent.futures import ThreadPoolExecutor
    def in_child(_):
        default = js.get_num_threads()
        js.set_num_threads(2)
        return default, call()
    expected = call()
    with ThreadPoolExecutor(4) as threads:
        assert set(threads.map(call, range(40))) == {expected}
        busy = threads.map(call, range(40))
        with multiprocessing.get_context("fork").Pool(1) as children:
            assert children.map(in_child, [0]) == [(1, expected)]
        assert set(busy) == {expected}
    """
    run(CALL + script, JITSPARSE_NUM_THREADS=3)


@needs_fork
def test_fork_while_another_thread_compiles():
    script = """
    import os, threading
    from numba.core.compiler_lock import global_compiler_lock
    def compile_slowly():
        with global_compiler_lock:
            holding.set()
            threading.Event().wait(0.3)
    holding = threading.Event()
    threading.Thread(target=compile_slowly).start()
    holding.wait()
    if (child := os.fork()) == 0:
        os._exit(len(call()) != 99 * 8)
    assert os.waitpid(child, 0)[1] == 0
    """
    run(CALL + script)


def test_spawn():
    script = """
    import multiprocessing
    with multiprocessing.get_context("spawn").Pool(1) as children:
        assert children.apply(js.segment_sum, (data, ids)).tobytes() == call()
    """
    run(CALL + script)


def test_ctrl_c_ends_a_call_and_the_next_one_works():
    script = """
    import signal, threading
    expected = call()
    hours = np.broadcast_to(np.arange(2.0**20), (10**7, 2**20))
    js.top_k(hours[:1], 1)
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    try:
        js.top_k(hours, 1)
    except KeyboardInterrupt:
        print(call() == expected)
    """
    assert run(CALL + script, JITSPARSE_NUM_THREADS=2) == "True"


def test_a_call_at_exit():
    script = """
    import atexit
    atexit.register(lambda: print(len(call())))
    """
    assert run(CALL + script, JITSPARSE_NUM_THREADS=2) == "792"
