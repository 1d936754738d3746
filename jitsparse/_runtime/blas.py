"""Holding BLAS to one thread while our own threads call it.

MKL's limit is for one thread. OpenBLAS's is for the process, and obeys only the thread that set it.
So every thread limits just the libraries that it finds unlimited, and puts back just those.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from typing import Any

import threadpoolctl

_lock = threading.Lock()
_limits: list[Any] = []


@functools.cache
def _libraries() -> Any:
    """Finding them takes milliseconds, and NumPy's is loaded by now."""
    return threadpoolctl.ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def serial_blas() -> Iterator[None]:
    with contextlib.ExitStack() as undo:
        try:
            with _lock:
                paths = [x.filepath for x in _libraries().lib_controllers if x.num_threads != 1]
                if paths:
                    limit = undo.enter_context(_libraries().select(filepath=paths).limit(limits=1))
                    _limits.append(limit)
                    undo.callback(_forget, limit)
            yield
        finally:
            with _lock:
                undo.close()


def _forget(limit: Any) -> None:
    if limit in _limits:
        _limits.remove(limit)


def _after_fork() -> None:
    """The threads that would have put the limits back do not exist in the child."""
    _lock.release()
    while _limits:
        with _limits.pop():
            pass


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_after_fork
    )
