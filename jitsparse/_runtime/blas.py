"""Holding BLAS to one thread while our own threads call it."""

import os
import threading
from typing import Any

import threadpoolctl


class _SerialBlas:
    """The setting is process-wide: the first call in changes it, the last out restores it."""

    def __init__(self) -> None:
        self._lock, self._callers = threading.Lock(), 0
        self._controller: Any = None
        self._limit: Any = None

    def __enter__(self) -> None:
        with self._lock:
            if self._callers == 0:
                # Finding the libraries takes milliseconds, and NumPy's is loaded by now.
                self._controller = self._controller or threadpoolctl.ThreadpoolController()
                self._limit = self._controller.limit(limits=1, user_api="blas")
            self._callers += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._callers -= 1
            if self._callers == 0:
                self._limit.restore_original_limits()

    def forget_callers(self) -> None:
        """In a forked child, where the threads that were inside do not exist."""
        if self._callers:
            self._limit.restore_original_limits()
        self._lock, self._callers = threading.Lock(), 0


serial_blas = _SerialBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=serial_blas.forget_callers)
