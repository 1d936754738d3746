"""How many threads a call may use."""

import contextlib
import math
import operator
import os
from collections.abc import Iterator
from contextvars import ContextVar
from pathlib import Path

_VARIABLES = ("JITSPARSE_NUM_THREADS", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS")

_process_count: int | None = None
_block_count: ContextVar[int | None] = ContextVar("jitsparse_num_threads", default=None)


def get_num_threads() -> int:
    """Return the number of threads that a call made from here may use.

    Unless set, it is the first of ``JITSPARSE_NUM_THREADS``, ``NUMBA_NUM_THREADS`` and
    ``OMP_NUM_THREADS``, or else the CPUs that the process may use. A forked child starts with 1.
    """
    global _process_count  # noqa: PLW0603
    if _process_count is None:
        _process_count = _from_environment() or _usable_cpus()
    return _block_count.get() or _process_count


def set_num_threads(n: int) -> None:
    """Set the number of threads for the whole process. No result depends on it."""
    global _process_count  # noqa: PLW0603
    _process_count = _checked(n)
    _block_count.set(None)


@contextlib.contextmanager
def num_threads(n: int) -> Iterator[None]:
    """Use `n` threads inside a ``with`` block. Other Python threads keep their own count.

    Examples
    --------
    >>> with js.num_threads(1):
    ...     js.get_num_threads()
    1
    """
    token = _block_count.set(_checked(n))
    try:
        yield
    finally:
        _block_count.reset(token)


def _checked(n: int) -> int:
    if isinstance(n, bool) or not hasattr(n, "__index__"):
        raise TypeError(f"n, the number of threads, must be an integer, got {n!r}")
    if n < 1:
        raise ValueError(f"n, the number of threads, must be at least 1, got {n}")
    return operator.index(n)


def _from_environment() -> int | None:
    for variable in _VARIABLES:
        # OpenMP allows a list, one count for each level of nesting.
        count = os.environ.get(variable, "").partition(",")[0].strip()
        if count.isdecimal() and int(count) > 0:
            return int(count)
    return None


def _usable_cpus() -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # A container's quota does not show in the affinity. Without one, the file says "max".
    with contextlib.suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cpus = min(cpus, math.ceil(quota / period))
    return cpus


if hasattr(os, "register_at_fork"):
    # Forked workers usually come one to a core.
    os.register_at_fork(after_in_child=lambda: set_num_threads(1))
