"""Reaching the processes that `multiprocessing` starts, as those of joblib and Dask are too.

A worker shares two small arrays with its parent. From one it reads the parent's setting on each
call, so that a pool which outlives `accelerate` stops and starts with it. In the other it counts
its calls, which the parent can so read at any time, even once the worker has been killed.
"""

import functools
import multiprocessing
import os
import pickle
import weakref
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from multiprocessing.reduction import ForkingPickler
from typing import Any

import numpy as np

from .._runtime import compile_seconds, get_num_threads, set_worker_share
from . import ledger
from .ledger import SERVED
from .operands import OFF
from .table import FUNCTIONS, METHODS

_OUTCOMES = SERVED, "small input", "another reason, in a worker"
_KEYS = [
    (name, outcome)
    for name in dict.fromkeys([row.name for row in METHODS] + [row.name for row in FUNCTIONS])
    for outcome in _OUTCOMES
]
_PLACES = {key: 2 * at for at, key in enumerate(_KEYS)}
_SIZE = 2 * len(_KEYS) + 1  # Of a worker's counts: calls and seconds by key, then compiling.


class _Workers:
    def __init__(self) -> None:
        self.started = 0
        self._setting: Any = None
        """Shared by all: the size from which calls are served, and each worker's threads."""
        self._size, self._is_worker = OFF, False
        self._live: dict[int, Any] = {}
        self._ended = np.zeros(_SIZE)

    def set_size(self, size: int) -> None:
        self._size = size
        if self._setting is not None and not self._is_worker:
            self._setting[0] = size

    def wrap(self, start: Callable[..., None], follow: Callable[[Any], None]) -> Any:
        """In place of `Process.start`. The worker first calls `follow` with the shared setting."""

        @functools.wraps(start)
        def start_accelerated(process: Any) -> None:
            if self._size == OFF:  # Another library has kept this function, within its own.
                return start(process)
            try:
                self._setting = self._setting or multiprocessing.RawArray("q", [self._size, 1])
                counts = multiprocessing.RawArray("d", _SIZE)
            except OSError:  # There is no shared memory here, and `Usage` will say so.
                return start(process)
            own = vars(process).get("run")
            process.run = functools.partial(
                _run, process.run, follow, _Shared([self._setting, counts])
            )
            try:
                start(process)
            finally:
                del process.run
                vars(process).update({"run": own} if own else {})
            return self._add(process, counts)

        return start_accelerated

    def _add(self, process: BaseProcess, counts: Any) -> None:
        self.started += 1
        self._live[id(process)] = counts
        weakref.finalize(process, self._retire, id(process)).atexit = False
        if not self._is_worker:
            running = sum(id(child) in self._live for child in multiprocessing.active_children())
            self._setting[1] = max(get_num_threads() // max(running, 1), 1)

    def _retire(self, key: int) -> None:
        self._ended += self._live.pop(key, 0)

    def count_others(self) -> int:
        return sum(id(child) not in self._live for child in multiprocessing.active_children())

    def totals(self) -> tuple[list[tuple[tuple[str, str], list[float]]], float]:
        """The calls and seconds of all workers so far, and the seconds that they compiled."""
        sums = sum(map(np.asarray, self._live.copy().values()), self._ended)
        pairs = zip(_KEYS, sums[:-1].reshape(-1, 2).tolist(), strict=True)
        return [(key, totals) for key, totals in pairs if totals[0]], float(sums[-1])

    def become_worker(self, setting: Any, counts: Any) -> None:
        self._setting, self._is_worker, compiled, share = setting, True, compile_seconds(), 1

        def tell_parent(name: str, outcome: str, seconds: float) -> None:
            nonlocal share
            at = _PLACES[name, outcome if outcome in _OUTCOMES else _OUTCOMES[-1]]
            counts[at] += 1
            counts[at + 1] += seconds
            if outcome == SERVED:
                counts[-1] = compile_seconds() - compiled
            if share != setting[1]:  # A pool starts its workers one by one, so it is read late.
                set_worker_share(share := setting[1])

        ledger.listeners[:] = [tell_parent]

    def after_fork(self) -> None:
        """The shared arrays are the parent's to write."""
        self._setting, self._live = None, {}
        ledger.listeners.clear()


class _Shared(list[Any]):
    """Shared arrays that joblib can send too. Its own pickler does not know them."""

    def __reduce__(self) -> tuple[Any, ...]:
        return pickle.loads, (bytes(ForkingPickler.dumps(list(self))),)


def _run(run: Callable[[], None], follow: Callable[[Any], None], shared: list[Any]) -> None:
    setting, counts = shared
    workers.become_worker(setting, counts)
    follow(setting)
    run()


workers = _Workers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=workers.after_fork)
