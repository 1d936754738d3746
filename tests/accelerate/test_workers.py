"""Worker processes follow the parent's switch, and their calls count in its `Usage`."""

import multiprocessing
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse

import jitsparse as js

pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


def work(_=None):
    """Whether a call is served here, and the threads that the next would have."""
    m = scipy.sparse.csr_array([[1.0, 2], [0, 3]])
    usage = js.Usage(lambda usage: None)
    assert m.T.format == "csc"
    return usage.calls == {"transpose": 1}, js.get_num_threads()


@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_a_pool_stops_and_starts_with_its_parent(method, monkeypatch):
    for library in "JITSPARSE", "NUMBA", "OMP":
        monkeypatch.delenv(f"{library}_NUM_THREADS", raising=False)
    start = multiprocessing.Process.start
    with js.accelerate() as first, js.num_threads(64):
        pool = multiprocessing.get_context(method).Pool(2)
        share = 64 // len(multiprocessing.active_children())
        (served, threads) = pool.apply(work)
    with pool:
        assert served
        assert share <= threads <= 32
        assert not pool.apply(work)[0]
        with js.accelerate() as second:
            assert [served for served, _ in pool.map(work, range(3))] == [True] * 3
            pool.terminate()
    assert (first.calls, second.calls) == ({"transpose": 1}, {"transpose": 3})
    assert "Worker processes started, and counted here: 2." in str(first)
    assert multiprocessing.Process.start is start


@pytest.mark.skipif(sys.platform == "win32", reason="There is no fork.")
def test_a_workers_own_number_of_threads_stays():
    fork = multiprocessing.get_context("fork")
    with js.accelerate(), js.num_threads(64), fork.Pool(1, js.set_num_threads, [1]) as pool:
        assert pool.apply(work) == (True, 1)


@pytest.mark.skipif(sys.platform == "win32", reason="There is no fork.")
def test_the_calls_that_a_worker_leaves_count_too():
    m = scipy.sparse.csr_array([[1.0, 2], [0, 3]])
    with js.accelerate() as usage, multiprocessing.get_context("fork").Pool(1) as pool:
        pool.apply(scipy.sparse.csr_array.toarray, [m])
        pool.apply(scipy.sparse.csr_array.transpose, [m], {"copy": True})
    reasons = {line.split()[0]: line.split(None, 5)[5] for line in str(usage).splitlines()[1:3]}
    assert reasons == {"toarray": "small input: 1", "transpose": "another reason, in a worker: 1"}


@pytest.mark.skipif(sys.platform == "win32", reason="There is no fork.")
def test_workers_from_before_are_left_alone_and_named():
    with multiprocessing.get_context("fork").Pool(1) as pool, js.accelerate() as usage:
        assert not pool.apply(work)[0]
    assert "started without acceleration" in str(usage)


def test_an_unrelated_subprocess_is_left_alone():
    with js.accelerate():
        script = "import sys, scipy.sparse; print('jitsparse' in sys.modules)"
        assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"False"


def test_joblib():
    joblib = pytest.importorskip("joblib")
    joblib.externals.loky.get_reusable_executor().shutdown()
    with js.accelerate() as usage:
        found = joblib.Parallel(2)(map(joblib.delayed(work), range(4)))
    assert ([served for served, _ in found], usage.calls) == ([True] * 4, {"transpose": 4})
    assert not any(served for served, _ in joblib.Parallel(2)(map(joblib.delayed(work), range(4))))
    joblib.externals.loky.get_reusable_executor().shutdown()


def test_the_memory_maps_that_joblib_gives_its_workers(tmp_path):
    def answers(m):
        rows = m[[1, 1]]
        arrays = m @ np.ones(2), np.ones((3, 2)) @ m, m.sum(axis=0), rows.data, rows.indices
        return [(type(a), a.flags.writeable, a.tolist()) for a in arrays]

    joblib = pytest.importorskip("joblib")
    joblib.dump(scipy.sparse.csr_array([[1.0, 2], [0, 3]]), tmp_path / "m")
    m = joblib.load(tmp_path / "m", mmap_mode="r")
    with js.accelerate(min_entries=0) as usage:
        found = answers(m)
    assert (found, type(m.data)) == (answers(m), np.memmap)
    assert usage.calls == {"__getitem__": 1, "__matmul__": 1, "__rmatmul__": 1, "sum": 1}


@pytest.mark.slow
def test_dask():
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 1, "dashboard_address": None}
    with js.accelerate() as usage, distributed.Client(host="127.0.0.1", **options) as client:
        assert client.submit(work).result()[0]
    assert usage.calls == {"transpose": 1}
