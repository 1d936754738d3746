"""The two ways in which entries are assigned to segments, and finding the faster one."""

import itertools
from collections.abc import Callable
from typing import NamedTuple, NoReturn, TypeVar

import numpy as np
from numba import int64, uint64
from numpy.typing import DTypeLike

from ..._runtime import CHUNK, each, kernel, over_chunks
from ..base.arrays import Array, allocate, frozen
from ..base.coords import min_max
from ..base.intrinsics import prefetch
from ..base.move import compress
from ..sort.entries import positions, sort_flat

Result = TypeVar("Result")

_PRIVATE = 1 << 21  # Accumulators that a task can update in random order from the last-level cache.
_STRETCH = 256  # Ids checked for order at a time; they are then read again from the cache.
_STEP = 16  # Ids skipped at a time inside a segment.
_AHEAD = 1024  # Ids asked for early, so that memory is busy during that second reading.


class Runs(NamedTuple):
    """Segment s holds entries ``starts[s]:stops[s]``, or ``order`` of those if there is one."""

    starts: Array
    stops: Array
    order: Array | None = None

    @classmethod
    def between(cls, offsets: Array, order: Array | None = None) -> "Runs":
        offsets = frozen(offsets, np.int64)
        return cls(offsets[:-1], offsets[1:], order)

    @property
    def size(self) -> int:
        return len(self.starts)


class Scattered(NamedTuple):
    """Entry i belongs to segment ``ids[i]``, or to none if that is negative. Not yet checked."""

    ids: Array
    size: int


Segments = Runs | Scattered


def group(ids: Array, size: int | None, width: int) -> Segments:
    """Choose how to reduce rows of `width` elements by `ids` into `size` segments."""
    if (offsets := offsets_of_sorted(ids, size)) is not None:
        return Runs.between(offsets)
    size = max(min_max(ids)[1] + 1, 0) if size is None else size
    if width > 0 and size * width <= _PRIVATE:
        return Scattered(ids, size)
    low, high = min_max(ids)
    if high >= size:
        raise_past_end(ids, size)
    order = positions(len(ids))
    if low < 0:
        ids, order = compress(ids >= 0, ids, order)
    offsets = _empty_offsets(size)
    ids, order = sort_flat((frozen(ids),), (size,), order)
    _fill_offsets(frozen(ids), offsets)
    return Runs.between(offsets, frozen(order))


def offsets_of_sorted(ids: Array, size: int | None) -> Array | None:
    """Where each segment starts, and the last one ends; None if the ids are not sorted."""
    if descends(ids[:_STRETCH]):
        return None
    last = int(ids[-1]) if len(ids) else -1
    size = max(last + 1, 0) if size is None else size
    if last >= size:
        raise_past_end(ids, size)
    offsets = _empty_offsets(size)
    return offsets if _fill_offsets(ids, offsets) else None


def raise_past_end(ids: Array, size: int) -> NoReturn:
    entry = np.argmax(ids >= size)
    raise ValueError(f"segment_ids[{entry}] is {ids[entry]}, but num_segments is {size}")


def _empty_offsets(size: int) -> Array:
    try:
        return allocate((size + 1,), np.int64)
    except MemoryError as error:
        raise MemoryError(f"a result of shape ({size}, ...) has too many rows: {error}") from None


def _fill_offsets(ids: Array, offsets: Array) -> bool:
    offsets[max(int(ids[-1]) + 1, 0) if len(ids) else 0 :] = len(ids)
    return all(over_chunks(lambda lo, hi: _mark_starts(ids, lo, hi, offsets), len(ids), 4 * CHUNK))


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


@kernel
def _repeat_ids(offsets: Array, first: int, out: Array) -> None:
    end = min(offsets[-1], len(out))
    for s in range(len(offsets) - 1):
        at, stop = max(offsets[s], 0), min(offsets[s + 1], end)
        # Whole steps seldom mispredict. What they overshoot, the next segments write again.
        while at + _STEP <= end:
            for j in range(_STEP):
                out[uint64(at + j)] = first + s
            at += _STEP
            if at >= stop:
                break
        for i in range(at, stop):
            out[uint64(i)] = first + s


def ids_of_offsets(offsets: Array, dtype: DTypeLike) -> Array:
    """Each entry's segment, for offsets that rise from 0."""
    out = np.empty(offsets[-1], dtype)
    over_runs(lambda lo, hi: _repeat_ids(offsets[lo : hi + 1], lo, out), offsets)
    return out


def over_runs(
    task: Callable[[int, int], Result], offsets: Array, size: int = CHUNK
) -> list[Result]:
    """Call ``task(first, last)`` on ranges of segments, each of about `size` entries at most."""
    segments, entries = len(offsets) - 1, int(offsets[-1])
    if max(segments, entries) <= size:
        return [task(0, segments)]
    by_entries = offsets[:-1].searchsorted(np.arange(0, entries, size, dtype=offsets.dtype))
    cuts = sorted({*by_entries.tolist(), *range(0, segments, size), segments})
    return each(lambda pair: task(*pair), list(itertools.pairwise(cuts)))
