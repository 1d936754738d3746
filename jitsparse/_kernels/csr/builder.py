"""The row builder: cut rows into tasks by cost, and have each fill its own slice of the result.

An operation that makes a CSR matrix gives it a short kernel for a range of rows, and either the
exact length of each row or a bound on it, as offsets.
"""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._runtime import CHUNK, count_tasks, each, over_chunks
from ..base.arrays import MEMORY, Array
from ..base.compressed import Arrays
from ..base.offsets import cut_runs


def count_filling_tasks(work: int, entries: int) -> int:
    """For a new matrix. Threads that touch a fresh huge page together would both clear it."""
    return min(count_tasks(work), max(entries // (4 * CHUNK), 8))


def build_counted(
    fill: Callable[[int, int, Array, Array], Any],
    indptr: Array,
    index_type: DTypeLike,
    dtype: DTypeLike,
    costs: Array | None = None,
) -> Arrays:
    """``fill(lo, hi, indices, data)`` writes rows ``lo:hi`` into slices of just their length.

    `costs` are the offsets by which tasks are cut, if those of the result will not do.
    """
    indices, data = np.empty(indptr[-1], index_type), np.empty(indptr[-1], dtype)

    def task(first: int, last: int) -> None:
        for lo, hi in ranges[first:last]:
            own = slice(indptr[lo], indptr[hi])
            fill(lo, hi, indices[own], data[own])

    # Threads that touch a fresh huge page together would both clear it, so each takes neighbours.
    ranges = cut_runs(indptr if costs is None else costs)
    over_chunks(task, len(ranges), min(max(len(ranges) // 8, 1), 16))
    return indptr, indices, data


def build_bounded(
    fill: Callable[[int, int, Array, Array, Array], Any],
    room: Array,
    index_type: DTypeLike,
    dtype: DTypeLike,
    costs: Array | None = None,
    over: tuple[Array, Array] | None = None,
) -> Arrays:
    """``fill(lo, hi, ends, indices, data)`` writes rows ``lo:hi`` one after the other, from 0 on.

    It notes in `ends` where each row ends. It has the room that the offsets `room` give those rows
    and one place more, so that a loop without branches can write an entry before it knows whether
    to keep it. Pages of the result that stay unused are never touched, and are given back.

    The result may be written `over` the indices and data that `fill` reads, if `room` is their
    `indptr`: a task's rows are placed only once all rows up to them have been read.
    """
    tasks = cut_runs(room if costs is None else costs, CHUNK // 2)
    indptr = np.zeros(len(room), np.int64)
    size = min(room[-1], most_entries(index_type, dtype)) + 1
    indices, data = over or (np.empty(size, index_type), np.empty(size, dtype))
    placer = _Placer(indptr, indices, data)

    def task(rows: tuple[int, int]) -> None:
        lo, hi = rows
        buffers = placer.buffers(room[hi] - room[lo] + 1)
        fill(lo, hi, indptr[lo + 1 : hi + 1], *buffers)
        placer.place(lo, hi, buffers)

    if len(tasks) == 1 and len(data) > room[-1]:
        fill(*tasks[0], indptr[1:], indices, data)
    else:
        each(task, tasks)
    if over:
        return indptr, indices[: indptr[-1]], data[: indptr[-1]]
    for out in indices, data:
        out.resize(indptr[-1], refcheck=False)  # No view of it is left.
    return indptr, indices, data


def most_entries(index_type: DTypeLike, dtype: DTypeLike) -> int:
    """Of a matrix that fills the machine's memory."""
    return MEMORY // (np.dtype(index_type).itemsize + np.dtype(dtype).itemsize)


class _Placer:
    """Copies each task's rows to the result, while they are still in the cache.

    Their place is known once all rows before them are done. No task waits for that: one that is
    early leaves its rows behind, and the task that closes the gap copies them too.
    """

    def __init__(self, indptr: Array, indices: Array, data: Array) -> None:
        self._indptr, self._outs = indptr, (indices, data)
        self._lock = threading.Lock()
        self._early: dict[int, tuple[int, list[Array]]] = {}
        self._unused: list[list[Array]] = []
        self._next_row = self._next_entry = 0

    def buffers(self, size: int) -> list[Array]:
        """For a task's indices and data. They are used again, since fresh pages are slow."""
        with self._lock:
            if self._unused and len(self._unused[-1][0]) >= size:
                return self._unused.pop()
        return [np.empty(max(size, CHUNK), out.dtype) for out in self._outs]

    def place(self, lo: int, hi: int, buffers: list[Array]) -> None:
        ready = []
        with self._lock:
            self._early[lo] = hi, buffers
            while (first := self._next_row) in self._early:
                self._next_row, buffers = self._early.pop(first)
                start = self._next_entry
                self._next_entry += int(self._indptr[self._next_row])
                ready.append((first, self._next_row, slice(start, self._next_entry), buffers))
            if self._next_entry > len(self._outs[0]):
                raise MemoryError(f"the result has over {len(self._outs[0]):,} entries")
        for first, last, to, buffers in ready:
            self._indptr[first + 1 : last + 1] += to.start
            for out, buffer in zip(self._outs, buffers, strict=True):
                out[to] = buffer[: to.stop - to.start]
            self._unused.append(buffers)
