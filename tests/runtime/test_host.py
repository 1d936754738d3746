"""Containers, worker processes, Python's exit, and a Numba that differs from the one we know."""

import contextvars
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import jitsparse as js
from jitsparse._kernels.records import objects
from jitsparse._runtime import each
from jitsparse._runtime.limits import usable_cpus, usable_memory

from ..support.processes import run


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/a/b", {"a/cpu.max": "50 100", "a/b/cpu.max": "max 100", "a/memory.max": "99"}),
        ("0::/", {"cpu.max": "100 100", "memory.max": "99"}),
        (
            "4:memory:/a\n3:cpu,cpuacct:/outside\n0::/",
            {
                "cpu/cpu.cfs_quota_us": "100",
                "cpu/cpu.cfs_period_us": "100",
                "memory/a/memory.limit_in_bytes": "99",
                "memory/memory.limit_in_bytes": "9223372036854771712",
            },
        ),
    ],
    ids=["nested", "at the top", "version 1"],
)
def test_the_limits_of_a_container(groups, files, tmp_path, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8), raising=False)
    assert (usable_cpus(tmp_path), usable_memory(tmp_path) > 99) == (8, True)
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert (usable_cpus(tmp_path), usable_memory(tmp_path)) == (1, 99)


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_a_worker_takes_one_thread(method):
    script = f"""
        import multiprocessing
        with multiprocessing.get_context("{method}").Pool(1) as pool:
            print(pool.apply(js.get_num_threads))
    """
    assert run(script) == "1"


def test_a_thread_that_inherits_the_context_keeps_its_own_count():
    own = js.get_num_threads()
    with js.num_threads(own + 2), ThreadPoolExecutor(1) as other:
        assert other.submit(contextvars.copy_context().run, js.get_num_threads).result() == own
        assert set(each(lambda _: js.get_num_threads(), range(9999))) == {own + 2}


def test_the_first_threaded_call_comes_at_exit():
    script = """
        import os
        class Last:
            def __del__(self, call=js.segment_sum, write=os.write):
                write(1, b"%d" % call(self.data, self.ids)[0])
        last = Last()
        last.data, last.ids = np.ones(3_000_000), np.zeros(3_000_000, int)
        with js.num_threads(1):
            js.segment_sum(last.data, last.ids)
    """
    assert run(script, JITSPARSE_NUM_THREADS=2) == "3000000"


CALLS = """
    import scipy.sparse
    print(js.segment_max([1.0, 2], [1, 1])[1])
    print(js.matmul(scipy.sparse.eye_array(9).tocsr(), np.ones(9))[0])
"""


@pytest.mark.slow
def test_with_numba_turned_off():
    script = CALLS + "    import numba; print(type(numba.njit(lambda: 0)).__name__)"
    assert run(script, NUMBA_DISABLE_JIT=1, JITSPARSE_CACHE=0).split() == ["2.0", "1.0", "function"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        "del numba.core.cpu.CPUTargetOptions",
        "del numba.core.caching.NullCache",
        # Numba's own check of the lock goes by that name too.
        "del numba.core.compiler_lock.global_compiler_lock; "
        "numba.core.codegen.require_global_compiler_lock = lambda: None",
        "numba.core.compiler.CompileResult._rebuild = lambda: None",
        "del numba.core.compiler.CompileResult._reduce",
    ],
)
def test_a_private_part_of_numba_has_changed(change, tmp_path):
    before = f"import numba; numba.njit(lambda x: x.sum())(__import__('numpy').ones(1)); {change}"
    assert run(CALLS, before=before, NUMBA_CACHE_DIR=tmp_path).split() == ["2.0", "1.0"]


@pytest.mark.parametrize("offset", ["_TYPE", "_SIZE", "_CONTENT", "_ITEMS"])
def test_python_has_moved_the_fields_of_its_objects(offset, monkeypatch):
    records = js.io.encode_examples({"v": [[1, 2], [], [3]]})
    assert objects._has_known_layout()
    monkeypatch.setattr(objects, offset, getattr(objects, offset) - 8)
    monkeypatch.setattr(objects, "_has_known_layout", objects._has_known_layout.__wrapped__)
    assert not objects._has_known_layout()
    for given in list(records), list(map(memoryview, records)):
        found = js.io.parse_example(given, {"v": js.io.VarLenFeature(int)})["v"]
        assert js.to_ragged(found) == [[1, 2], [], [3]]
