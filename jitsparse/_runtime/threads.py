"""How many threads a call may use."""

import contextlib
import operator
import os
import threading
from collections.abc import Iterator
from contextvars import ContextVar

from .board import BLOCK_THREADS, THREADS, word
from .limits import is_worker, usable_cpus
from .native import new_thread_key, set_for_thread

_VARIABLES = ("JITSPARSE_NUM_THREADS", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS")
_MOST = 2**31  # So that any count fits a word.

_process_count: int | None = None
_is_chosen = False
_block_count: ContextVar[tuple[threading.Thread, int] | None] = ContextVar(
    "jitsparse_num_threads", default=None
)
# Compiled callers can read neither of those, so they get a copy of each.
word(BLOCK_THREADS).value = _KEY = new_thread_key()


def get_num_threads() -> int:
    """Return the number of threads that a call made from here may use.

    Unless set, it is the first of ``JITSPARSE_NUM_THREADS``, ``NUMBA_NUM_THREADS`` and
    ``OMP_NUM_THREADS``, or else the CPUs that the process may use. A worker of `multiprocessing`
    takes 1 in place of those CPUs, and a forked child always starts with 1.

    Examples
    --------
    >>> with js.num_threads(3):
    ...     js.get_num_threads()
    3
    """
    count = _process_count or _keep(_from_environment() or (1 if is_worker() else usable_cpus()))
    block = _block_count.get()
    # Free-threaded Python hands a thread's context on to those that it starts.
    return block[1] if block and block[0] is threading.current_thread() else count


def set_num_threads(n: int) -> None:
    """Set the number of threads for the whole process. No result depends on it.

    Examples
    --------
    >>> before = js.get_num_threads()
    >>> js.set_num_threads(1)
    >>> js.get_num_threads()
    1
    >>> js.set_num_threads(before)
    """
    _set(_checked(n), is_chosen=True)


def _set(n: int, is_chosen: bool) -> None:
    global _is_chosen  # noqa: PLW0603
    _is_chosen = is_chosen
    _keep(n)
    _block_count.set(None)
    _copy_block_count()


def set_worker_share(n: int) -> None:
    """Use `n` threads from now on, unless the user or the pool has chosen a number."""
    if not _is_chosen:
        _keep(_from_environment() or n)


def _keep(n: int) -> int:
    global _process_count
    _process_count, word(THREADS).value = n, min(n, _MOST)
    return n


@contextlib.contextmanager
def num_threads(n: int) -> Iterator[None]:
    """Use `n` threads inside a ``with`` block. Other Python threads keep their own count.

    Examples
    --------
    >>> with js.num_threads(1):
    ...     js.get_num_threads()
    1
    """
    token = _block_count.set((threading.current_thread(), _checked(n)))
    try:
        _copy_block_count()
        yield
    finally:
        _block_count.reset(token)
        _copy_block_count()


def _copy_block_count() -> None:
    thread, count = _block_count.get() or (None, 0)
    set_for_thread(_KEY, min(count, _MOST) if thread is threading.current_thread() else 0)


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


if hasattr(os, "register_at_fork"):
    # Forked workers usually come one to a core.
    os.register_at_fork(after_in_child=lambda: _set(1, is_chosen=False))
