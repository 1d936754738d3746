"""The one top-k selector.

Each row has a heap of its k best items so far, with the worst at the root. Scores stream past it
64 at a time, and only one that beats the root costs more than a vector comparison. A row may
arrive in several tiles, by rising item id. Of equal scores, the lower id is the better.
"""

from typing import Any

import numpy as np
from numba import uint64

from .._runtime import helper, kernel
from .arrays import Array
from .intrinsics import LANES, lanes_above, lanes_from, lowest_bit

_PEAKS = 128  # The fewest running maxima that keep vector registers busy.


class Selection:
    """The k best items of each of some rows. Feed it with `offer`, then call `finish`."""

    def __init__(self, rows: int, k: int, dtype: np.dtype[Any]) -> None:
        self._lowest = dtype.type(-np.inf if dtype.kind == "f" else np.iinfo(dtype).min)
        self._scores = np.full((rows, k), self._lowest)
        self._ids = np.full((rows, k), -1)
        self._sizes = np.zeros(rows, np.int64)

    def offer(self, tile: Array, first_id: int, offsets: Array, excluded: Array) -> int:
        """Consider a tile of scores for items from `first_id` on. Return a row with a NaN, or -1.

        Row r passes over the sorted ids ``excluded[offsets[r] : offsets[r + 1]]``.
        """
        peaks = np.empty(tile.shape[1] // 4, tile.dtype)
        state = self._scores, self._ids, self._sizes
        return _offer(tile, first_id, offsets, excluded, peaks, self._lowest, *state)

    def finish(self) -> tuple[Array, Array]:
        """Scores and ids, best first. A short row ends in the lowest score and id -1."""
        _sort_heaps(self._scores, self._ids, self._sizes)
        return self._scores, self._ids


@kernel
def _offer(
    tile: Array,
    first_id: int,
    offsets: Array,
    excluded: Array,
    peaks: Array,
    lowest: Any,
    scores: Array,
    ids: Array,
    sizes: Array,
) -> int:
    k, n = scores.shape[1], tile.shape[1]
    for r in range(len(tile)):
        row, best, best_ids, size = tile[r], scores[r], ids[r], sizes[r]
        skipped = excluded[offsets[r] : offsets[r + 1]]
        skip = bisect(skipped, first_id)
        floor = lowest
        if size < k:
            floor = _floor(row, k + bisect(skipped, first_id + n) - skip, peaks, lowest)
        for block in range(0, n, LANES):
            if block + LANES > n:
                candidates = (uint64(1) << uint64(n - block)) - uint64(1)
            elif size < k:
                candidates = lanes_from(row, block, floor)
            else:
                candidates = lanes_above(row, block, best[0])
            while candidates:
                column = uint64(block) + lowest_bit(candidates)
                candidates &= candidates - uint64(1)
                score, item = row[column], first_id + np.int64(column)
                if score <= best[0] if size == k else score < floor:
                    continue
                while skip < len(skipped) and skipped[skip] < item:
                    skip += 1
                if skip < len(skipped) and skipped[skip] == item:
                    continue
                if score != score:  # noqa: PLR0124
                    return r
                size = push(best, best_ids, size, score, item)
        sizes[r] = size
    return -1


@helper
def _floor(row: Array, count: int, peaks: Array, lowest: Any) -> Any:
    """A score that at least `count` of the row reach: the least of the maxima of as many groups.

    The groups interleave, so the floor is tight on rising scores, where a heap alone is slowest.
    """
    width = -(-_PEAKS // count) * count
    if width > len(peaks):
        return lowest
    for j in range(width):
        peaks[j] = lowest
    for start in range(len(row) % width, len(row), width):
        for j in range(uint64(width)):
            score = row[uint64(start) + j]
            peaks[j] = score if score > peaks[j] else peaks[j]
    for start in range(count, width, count):
        for j in range(uint64(count)):
            peaks[j] = max(peaks[j], peaks[uint64(start) + j])
    floor = peaks[0]
    for j in range(count):
        floor = min(floor, peaks[j])
    return floor


@helper
def bisect(ordered: Array, value: int) -> int:
    """How many of the sorted integers are below `value`."""
    lo, hi = 0, len(ordered)
    while lo < hi:
        middle = (lo + hi) >> 1
        lo, hi = (middle + 1, hi) if ordered[uint64(middle)] < value else (lo, middle)
    return lo


@helper
def push(scores: Array, ids: Array, size: int, score: Any, item: int) -> int:
    """Add an item to a heap of `size`; if that is full, in place of its worst. Return the size."""
    if size == len(scores):
        _sink(scores, ids, size, score, item)
        return size
    at = uint64(size)
    while at:
        parent = (at - uint64(1)) >> uint64(1)
        if not _is_worse(score, item, scores[parent], ids[parent]):
            break
        scores[at], ids[at], at = scores[parent], ids[parent], parent
    scores[at], ids[at] = score, item
    return size + 1


@helper
def _is_worse(score: Any, item: int, other_score: Any, other_item: int) -> bool:
    return (score < other_score) | ((score == other_score) & (item > other_item))


@helper
def _sink(scores: Array, ids: Array, size: int, score: Any, item: int) -> None:
    """Put an item in place of the root, and let it sink below all that are worse."""
    at, left = uint64(0), uint64(1)
    while left < uint64(size):
        right = min(left + uint64(1), uint64(size - 1))
        child = left + uint64(_is_worse(scores[right], ids[right], scores[left], ids[left]))
        if not _is_worse(scores[child], ids[child], score, item):
            break
        scores[at], ids[at] = scores[child], ids[child]
        at, left = child, child + child + uint64(1)
    scores[at], ids[at] = score, item


@kernel
def _sort_heaps(scores: Array, ids: Array, sizes: Array) -> None:
    for r in range(len(sizes)):
        heap, heap_ids = scores[r], ids[r]
        for last in range(sizes[r] - 1, 0, -1):
            score, item = heap[last], heap_ids[last]
            heap[last], heap_ids[last] = heap[0], heap_ids[0]
            _sink(heap, heap_ids, last, score, item)
