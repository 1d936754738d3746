"""Which epoch a pass over a data set is.

A ``DataLoader`` does not tell the data set that a pass begins. It starts workers, each with a copy,
and these begin whenever they are ready. They must agree on the epoch, or some records would be read
twice and others never. So the copies share a log: the first worker of a pass writes down its epoch,
and the others look it up.
"""

import multiprocessing
import multiprocessing.context
import os
import weakref
from typing import Any

from .._formats.extras import import_extra
from .._kernels.base.arrays import Array

_torch: Any = import_extra("torch", "torch")

_ROWS = 4096  # The log keeps this many: one for each worker of a pass, and for each `fix`.
# The owner is the process that runs the loop, since ranks with one parent inherit one log.
# The next three tell its passes apart: PyTorch draws a seed whenever it starts workers.
_OWNER, _SEED, _WORKERS, _EARLIER_PASSES, _WORKER, _IS_FIXED, _EPOCH = range(7)
_FIXED = -1  # In place of a worker: the row is from `fix`.


class Epochs:
    """Counts passes from `first` on, until an epoch is fixed."""

    def __init__(self, first: int = 0, fixed: int | None = None, shared: Any = None) -> None:
        self._first, self._fixed, self._earlier_passes = first, fixed, 0
        if shared is None:
            with _torch.inference_mode(False):
                tensor = _torch.zeros((_ROWS, _EPOCH + 1), dtype=_torch.int64, device="cpu")
            # Only this kind of lock reaches workers of every start method.
            shared = tensor.share_memory_(), multiprocessing.get_context("spawn").Lock()
        self._shared, self._log, self._lock = shared, shared[0].numpy(), shared[1]

    def arguments(self) -> tuple[Any, ...]:
        """Those that make a copy. Only one for a process that is being started shares the log."""
        with self._lock:
            first = self._next(self._own_rows())
        if (child := multiprocessing.context.get_spawning_popen()) is None:
            return first, self._fixed
        # The child opens the lock by name, perhaps after this process has dropped the data set.
        weakref.finalize(child, id, self._lock)
        return first, self._fixed, self._shared

    def fix(self, epoch: int) -> None:
        with self._lock:
            self._write(0, 0, 0, _FIXED, True, epoch)
        self._fixed = epoch

    def start_pass(self) -> tuple[int, bool]:
        """The epoch of the pass that this process is beginning, and whether it was fixed."""
        with self._lock:
            info = _torch.utils.data.get_worker_info()
            if info is not None:
                return self._start_in_worker(info.seed - info.id, info.num_workers, info.id)
            if self._fixed is not None:
                return self._fixed, True
            self._write(0, 0, 0, 0, False, epoch := self._next(self._own_rows()))
            return epoch, False

    def _start_in_worker(self, seed: int, workers: int, worker: int) -> tuple[int, bool]:
        this_pass = seed, workers, self._earlier_passes
        is_new = self._earlier_passes == 0
        self._earlier_passes += 1
        # A new worker's copy dates from the start of the pass, and so has missed any later `fix`.
        if is_new and self._fixed is not None:
            return self._fixed, True
        rows = self._own_rows()
        if not is_new and len(fixed := rows[rows[:, _WORKER] == _FIXED, _EPOCH]):
            self._fixed = int(fixed[-1])
        others = rows[(rows[:, _SEED:_WORKER] == this_pass).all(axis=1)]
        others = others[others[:, _EPOCH] == others[-1, _EPOCH]] if len(others) else others
        # If this worker is among them, that was an earlier pass, for which the seed was the same.
        if len(others) and worker not in others[:, _WORKER]:
            epoch, is_fixed = int(others[-1, _EPOCH]), bool(others[-1, _IS_FIXED])
        else:
            epoch = self._next(rows) if self._fixed is None else self._fixed
            is_fixed = self._fixed is not None
        self._write(*this_pass, worker, is_fixed, epoch)
        return epoch, is_fixed

    def _next(self, rows: Array) -> int:
        return int(rows[rows[:, _WORKER] != _FIXED, _EPOCH].max(initial=self._first - 1)) + 1

    def _own_rows(self) -> Array:
        """From the oldest to the latest."""
        return self._log[self._log[:, _OWNER] == _owner()]

    def _write(self, *row: int) -> None:
        self._log[:-1] = self._log[1:]
        self._log[-1] = _owner(), *row


def _owner() -> int | None:
    parent = multiprocessing.parent_process()
    return parent.pid if parent and _torch.utils.data.get_worker_info() else os.getpid()
