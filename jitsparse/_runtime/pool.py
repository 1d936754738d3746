"""Python's tasks on the helper threads, for work that reads files, allocates or calls NumPy.

Tasks are cut by the size of the input, never by the number of threads. So results have the same
bits on any machine size, and Ctrl-C is seen between two tasks.
"""

import contextvars
import sys
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from .helpers import helpers
from .threads import get_num_threads, num_threads

Item = TypeVar("Item")
Result = TypeVar("Result")

CHUNK = 1 << 18
"""Elements in a task. At about a nanosecond each, they outweigh a hand-off of 30 microseconds."""


def each(task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return ``[task(item) for item in items]``, computed on several threads.

    If tasks fail, the error is that of the first item in order, as it would be on one thread.
    """
    threads = min(get_num_threads(), len(items)) if len(items) > 1 else 1
    if threads == 1 or sys.is_finalizing():  # No other thread runs once Python is exiting.
        return [task(item) for item in items]
    job = _Job(lambda index: task(items[index]), len(items))
    try:
        helpers.send(job.help, threads)
        job.work()
    finally:
        results, errors = job.close()
    if errors:
        raise errors[min(errors)]
    return results


def over_chunks(task: Callable[[int, int], Result], n: int, size: int = CHUNK) -> list[Result]:
    """Call ``task(start, stop)`` on ranges of `size` that cover ``range(n)``; at least once."""
    if n <= size:
        return [task(0, n)]
    return each(lambda start: task(start, min(start + size, n)), range(0, n, size))


class _Job:
    """The tasks of one call, taken in order by whichever thread is free."""

    def __init__(self, task: Callable[[int], Any], count: int) -> None:
        self._task: Callable[[int], Any] | None = task
        self._waiting = deque(range(count))
        self._results: list[Any] = [None] * count
        self._errors: dict[int, BaseException] = {}
        self._helpers: list[threading.Lock] = []
        self._context = contextvars.copy_context()  # The caller's `np.errstate`.
        self._threads = get_num_threads()

    def work(self) -> None:
        while task := self._task:
            try:
                index = self._waiting.popleft()
            except IndexError:
                return
            try:
                self._results[index] = task(index)
            except BaseException as error:
                self._waiting.clear()
                # Ctrl-C goes before any other error.
                self._errors[index if isinstance(error, Exception) else -1] = error

    def help(self) -> None:
        with (busy := threading.Lock()):
            self._helpers.append(busy)
            self._context.copy().run(num_threads(self._threads)(self.work))

    def close(self) -> tuple[list[Any], dict[int, BaseException]]:
        """Wait for tasks under way, and let go of the arrays: a queue may still hold this job."""
        self._task = None
        for busy in self._helpers:
            with busy:
                pass
        outcome = self._results, self._errors
        self._results, self._errors = [], {}
        return outcome
