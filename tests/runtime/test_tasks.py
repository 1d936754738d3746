"""The compiled task loop, under callers, errors, signals and forks that do their worst."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse

import jitsparse as js
from jitsparse._runtime import each, tasks

from ..support.loops import count_runs, meet, nest
from ..support.matrices import random_matrix
from ..support.processes import run

pytestmark = pytest.mark.kernels
needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
LOOPS = "from tests.support.loops import *"


@pytest.fixture
def many_cores(monkeypatch):
    """A job takes no more threads than there are cores, so claim that there are enough."""
    monkeypatch.setattr(tasks, "CORES", 64)


@pytest.mark.usefixtures("many_cores")
@pytest.mark.parametrize("n", [1, 2, 3, 8, 64])
def test_each_task_runs_once(n):
    with js.num_threads(n):
        for count in 0, 1, 2, 7, 64, 1000:
            assert count_runs(count).tolist() == [1] * count


@pytest.mark.usefixtures("many_cores")
@pytest.mark.parametrize("n", [2, 5])
def test_tasks_really_run_side_by_side(n):
    with js.num_threads(n):
        assert meet(n)
        time.sleep(0.05)  # The helpers are asleep by now.
        assert meet(n)
        each(lambda _: None, range(99))  # And these call them back to Python.
        assert meet(n)


def test_a_job_takes_no_more_threads_than_cores():
    with js.num_threads(tasks.CORES + 5):
        assert tasks.threads_for(10_000) == tasks.CORES


@pytest.mark.usefixtures("many_cores")
def test_many_short_jobs_from_several_threads():
    def caller(seed):
        with js.num_threads(2 + seed % 3):
            counts = np.random.default_rng(seed).integers(1, 9, 3000)
            return all((count_runs(count) == 1).all() for count in counts)

    with ThreadPoolExecutor(6) as callers:
        assert all(callers.map(caller, range(6)))


@pytest.mark.usefixtures("many_cores")
def test_jobs_nest(threads):
    assert (nest(9, 7) == 1).all()
    assert all(each(lambda _: (nest(3, 5) == 1).all(), range(20)))


@pytest.mark.usefixtures("many_cores")
def test_the_first_failure_in_order_decides(threads):
    for _ in range(200):
        assert count_runs(50, declines=[20, 40], raises=[21, 30]) is None
        with pytest.raises(ValueError, match="planted"):
            count_runs(50, declines=[21, 40], raises=[20])
    assert (count_runs(50) == 1).all()


@pytest.mark.usefixtures("many_cores")
def test_the_bits_are_the_same_on_any_number_of_threads():
    m = random_matrix((3000, 500), 200_000, np.float64, scipy.sparse.csr_array, "canonical")
    random = np.random.default_rng(0)
    m.data = random.normal(size=m.nnz)
    x, y = random.normal(size=(500, 10)), random.normal(size=(3000, 10))

    def answers(n):
        with js.num_threads(n), js.accelerate() as usage:
            found = m @ x[:, 0], m.T @ y[:, 0], m @ x, m.T @ y, m.sum(0), m.sum(1)
            found += (m + m[::-1]).data, js.matmul(m.T, y[:, 0])
        assert usage.calls == {"__matmul__": 4, "transpose": 3, "sum": 2} | dict.fromkeys(
            ["__add__", "__getitem__"], 1
        )
        return [array.tobytes() for array in found]

    assert all(answers(n) == answers(1) for n in (2, 3, 7, 64))


def test_idle_helpers_use_no_cpu():
    script = """
        import time
        count_runs(99), time.sleep(0.5)
        before = time.process_time()
        time.sleep(0.5)
        print(time.process_time() - before < 0.05)
    """
    assert run(script, before=LOOPS, JITSPARSE_NUM_THREADS=2) == "True"


@pytest.mark.parametrize("n", [1, 2])
def test_ctrl_c_ends_a_job_and_the_next_one_works(n):
    script = """
        import signal, threading
        dawdle(2)
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        try:
            dawdle(10**9)
        except KeyboardInterrupt:
            print((count_runs(99) == 1).all())
    """
    assert run(script, before=LOOPS, JITSPARSE_NUM_THREADS=n) == "True"


def test_a_signal_handler_may_run_a_job_of_its_own():
    script = """
        import signal, sys, threading
        dawdle(2), count_runs(2)
        signal.signal(signal.SIGINT, lambda *_: sys.exit(print(count_runs(99).sum())))
        threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
        dawdle(10**9)
    """
    assert run(script, before=LOOPS, JITSPARSE_NUM_THREADS=2) == "99"


@needs_fork
def test_a_fork_and_an_exit_during_a_job():
    script = """
        import os, threading, time
        from jitsparse._runtime import tasks
        tasks.CORES = 3
        dawdle(2), meet(3)
        threading.Thread(target=dawdle, args=[10**9], daemon=True).start()
        for _ in range(5):
            time.sleep(0.02)
            if (child := os.fork()) == 0:
                js.set_num_threads(3)
                os._exit(not meet(3))
            assert os.waitpid(child, 0)[1] == 0
    """
    run(script, before=LOOPS, JITSPARSE_NUM_THREADS=3)


def test_a_process_that_may_start_no_thread():
    script = """
        import threading
        def refuse(self):
            raise RuntimeError("can't start new thread")
        threading.Thread.start = refuse
        print(count_runs(99).sum(), js.segment_sum(np.ones(10**6), np.zeros(10**6, int))[0])
    """
    assert run(script, before=LOOPS, JITSPARSE_NUM_THREADS=4) == "99 1000000.0"


def test_there_is_one_set_of_helpers():
    with js.num_threads(2):
        count_runs(9)
        before = threading.active_count()
        each(abs, range(9))
    assert threading.active_count() == before


def test_read_only_arrays_compile_nothing_more():
    m, x = scipy.sparse.csr_array(np.eye(3)), np.arange(3.0)
    js.matmul(m, x)
    for array in x, m.data, m.indptr:
        array.setflags(write=False)
        with pytest.importorskip("numba.core.event").install_recorder("numba:compile") as compiled:
            assert js.matmul(m, x).tolist() == [0, 1, 2]
        assert not compiled.buffer
