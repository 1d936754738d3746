"""Between an id for each entry and offsets, which say where each run of equal ids starts."""

import itertools
from collections.abc import Callable
from typing import TypeVar

import numpy as np
from numba import int64, uint64
from numpy.typing import DTypeLike

from ..._runtime import CHUNK, each, helper, kernel, over_chunks
from .arrays import Array, allocate, frozen
from .coords import raise_changed
from .intrinsics import prefetch

Result = TypeVar("Result")

ROW_COST = 2
"""Entries that take as long as starting a run does."""
_STRETCH = 256  # Ids checked for order at a time; they are then read again from the cache.
_STEP = 16  # Ids skipped, or written, at a time inside a run.
_AHEAD = 1024  # Ids asked for early, so that memory is busy during that second reading.


def offsets_of_sorted(ids: Array, size: int) -> Array | None:
    """Where each of `size` runs starts and the last ends; None unless ids rise and stay below it.

    Negative ids come before the first offset.
    """
    last = int(ids[-1]) if len(ids) else -1
    if last >= size or descends(ids[:_STRETCH]):
        return None
    offsets = empty_offsets(size)
    offsets[max(last + 1, 0) :] = len(ids)
    found = over_chunks(lambda lo, hi: _mark_starts(ids, lo, hi, offsets), len(ids), 4 * CHUNK)
    return offsets if all(found) else None


def empty_offsets(size: int) -> Array:
    try:
        return allocate((size + 1,), np.int64)
    except MemoryError as error:
        raise MemoryError(f"a result of shape ({size}, ...) has too many rows: {error}") from None


@kernel
def descends(ids: Array) -> bool:
    found = False
    for i in range(len(ids) - 1):
        found |= ids[i + 1] < ids[i]
    return found


@kernel
def _mark_starts(ids: Array, start: int, stop: int, offsets: Array) -> bool:
    """Record each segment that starts in ``start:stop``. Give up if the ids descend."""
    last = len(offsets) - 1
    segment = max(int64(ids[start - 1]), -1) if start else -1
    for stretch in range(start, stop, _STRETCH):
        end = min(stretch + _STRETCH, stop)
        if descends(ids[max(stretch - 1, 0) : end]):
            return False
        for step in range(stretch, end, _STEP):
            prefetch(ids, step + _AHEAD)
            prefetch(ids, step + _AHEAD + _STEP // 2)  # A step of int64 spans two cache lines.
            step_end = min(step + _STEP, end)
            if int64(ids[uint64(step_end - 1)]) > segment:
                for i in range(step, step_end):
                    while segment < min(int64(ids[uint64(i)]), last):
                        segment += 1
                        offsets[uint64(segment)] = i
    return True


def offsets_of_lengths(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    lengths.cumsum(out=offsets[1:])
    return offsets


@kernel
def fill_run_ids(
    offsets: Array, first: int, starts: Array | None, ids: Array, places: Array
) -> None:
    end = min(offsets[-1], len(ids))
    for s in range(len(offsets) - 1):
        at, stop = max(offsets[s], 0), min(offsets[s + 1], end)
        shift = 0 if starts is None else starts[s] - at
        # Whole steps seldom mispredict. What they overshoot, the next runs write again.
        while at + _STEP <= end:
            for j in range(_STEP):
                ids[uint64(at + j)] = first + s
            if starts is not None:
                for j in range(_STEP):
                    places[uint64(at + j)] = at + j + shift
            at += _STEP
            if at >= stop:
                break
        for i in range(at, stop):
            ids[uint64(i)] = first + s
            if starts is not None:
                places[uint64(i)] = i + shift


def expand_runs(
    offsets: Array, dtype: DTypeLike, starts: Array | None = None
) -> tuple[Array, Array]:
    """Each entry's run, for offsets that rise from 0. With `starts`, also its place in the run.

    The places of run s count up from ``starts[s]``.
    """
    offsets, ids = frozen(offsets, np.int64), np.empty(offsets[-1], dtype)
    places = ids[:0] if starts is None else np.empty_like(ids)

    def task(lo: int, hi: int) -> None:
        own = None if starts is None else frozen(starts[lo:hi], np.int64)
        fill_run_ids(offsets[lo : hi + 1], lo, own, ids, places)

    over_runs(task, offsets)
    return ids, places


def number_lists(lengths: Array, dtype: DTypeLike) -> tuple[Array, Array]:
    """For lists of these lengths, the list of each element and its place in it."""
    return expand_runs(offsets_of_lengths(lengths), dtype, np.zeros(len(lengths), np.int64))


def cut_runs(offsets: Array, size: int = CHUNK) -> list[tuple[int, int]]:
    """Ranges of runs, each of about `size` entries at most. Empty runs cost time too."""
    runs, entries = len(offsets) - 1, int(offsets[-1])
    if max(runs, entries) <= size:
        return [(0, runs)]
    by_entries = offsets[:-1].searchsorted(np.arange(0, entries, size, dtype=offsets.dtype))
    return list(itertools.pairwise(sorted({*by_entries.tolist(), *range(0, runs, size), runs})))


def over_runs(
    task: Callable[[int, int], Result], offsets: Array, size: int = CHUNK
) -> list[Result]:
    """Call ``task(first, last)`` on each range of `cut_runs`."""
    return each(lambda runs: task(*runs), cut_runs(offsets, size))


@helper
def _first_run_from(offsets: Array, task: int, count: int) -> int:
    low, high = 0, len(offsets) - 1
    if task in (0, count):
        return high if task else low
    goal = max(offsets[high] + ROW_COST * high, 0) // count * task
    while low < high:
        middle = (low + high) >> 1
        if offsets[uint64(middle)] + ROW_COST * middle < goal:
            low = middle + 1
        else:
            high = middle
    return low


@helper
def runs_of_task(offsets: Array, task: int, count: int) -> tuple[int, int]:
    """The range of runs for one of `count` tasks of about equal work.

    The ranges cover all runs once, even if the offsets do not rise.
    """
    return _first_run_from(offsets, task, count), _first_run_from(offsets, task + 1, count)


def row_offsets(rows: Array, size: int) -> Array:
    """The `indptr` of entries that were found to be sorted and in bounds."""
    if (offsets := offsets_of_sorted(rows, size)) is None or offsets[0]:
        raise_changed()
    return frozen(offsets)
