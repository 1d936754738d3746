"""The package's one set of helper threads. They start when first needed, and never end.

A helper waits in the compiled task loop, and comes back to Python only for Python's tasks.
"""

import os
import sys
import threading
from collections import deque
from collections.abc import Callable

from . import board, loop
from .limits import usable_cpus
from .native import lock, new_lock

board.word(board.CORE_COUNT).value = CORES = usable_cpus()
_PATIENCE = 1000
"""Microseconds that an idle helper stays awake, to bridge the NumPy calls between two products."""


class _Helpers:
    def __init__(self) -> None:
        self.on_use: Callable[[], None] | None = None
        self.reset()

    def reset(self) -> None:
        """Start with none, as a forked child must."""
        self.ready = 0
        """The threads, a caller's own included, that a job can have without `prepare`."""
        self._lock = threading.RLock()
        self._calls: list[deque[Callable[[], None]]] = []
        board.word(board.HELPERS).value = 0
        board.word(board.MAIN_THREAD).value = threading.main_thread().ident or 0

    def call_on_next_use(self, function: Callable[[], None]) -> None:
        """Have the next job that takes a helper call `function` first."""
        with self._lock:
            self.on_use, self.ready = function, 0

    def prepare(self, threads: int) -> int:
        """Start what is missing, and return how many of `threads` can be had."""
        if sys.is_finalizing():  # No thread starts once Python is exiting.
            return 1
        if threads > 1:  # Compiling comes before our lock, since a fork takes the compiler's.
            loop.compile_serve()
        with self._lock:
            while len(self._calls) < min(threads - 1, board.MOST_HELPERS) and self._start_one():
                pass
            board.word(board.HELPERS).value = len(self._calls)
            on_use = self.on_use if threads > 1 else None
            if on_use:
                self.on_use = None
            self.ready = 1 if self.on_use else len(self._calls) + 1
        if on_use:
            on_use()
        return min(threads, len(self._calls) + 1)

    def send(self, function: Callable[[], None], threads: int) -> None:
        """Have ``threads - 1`` helpers call `function`, each as soon as it is free."""
        count = (threads if threads <= self.ready else self.prepare(threads)) - 1
        for calls in self._calls[:count]:
            calls.append(function)
        if count:
            loop.ring(count)

    def _start_one(self) -> bool:
        number, calls = len(self._calls), deque[Callable[[], None]]()
        # A thread whose start was interrupted finds that it is not listed, and ends.
        thread = threading.Thread(
            target=self._serve, args=(number, calls), name="jitsparse", daemon=True
        )
        for place in board.JOB, board.BELL, board.ASLEEP:
            board.word(place, number).value = 0
        board.word(board.AWAY, number).value = board.IN_PYTHON
        board.word(board.WAKE_LOCK, number).value = wake_lock = new_lock()
        lock(wake_lock, 1)
        try:
            thread.start()
        except RuntimeError:  # The process may have no more threads, or is exiting.
            return False
        self._calls.append(calls)
        return True

    def _serve(self, number: int, calls: deque[Callable[[], None]]) -> None:
        with self._lock:
            if not any(own is calls for own in self._calls):
                return
        patience = _PATIENCE if number + 1 < CORES else 0  # It would take a working thread's core.
        while True:
            loop.serve(number, patience)
            while calls:
                calls.popleft()()


helpers = _Helpers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=helpers.reset)
