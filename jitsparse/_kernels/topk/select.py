"""The one top-k selector.

Each row has a heap of its k best items so far, with the worst at the root. Scores stream past it
64 at a time, and only one that beats the root costs more than a vector comparison. Of equal
scores the lower id is the better; where the higher should be, the heaps hold ids negated.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from ..._runtime import helper, kernel
from ..base.arrays import Array, frozen
from ..base.compressed import Compressed
from ..base.intrinsics import LANES, lanes_above, lanes_from, lowest_bit, prefetch
from ..base.simd import broadcast, lane_maximum, load, store
from .heap import consider, sort_heaps
from .lists import find

STEP = 1 << 18
"""Items that one call should move through a deep heap, so that Ctrl-C is seen in time."""

_STRIDE = 40507  # Any large prime step scrambles well enough; a poor order only lowers the floor.
_TRIES = 32  # Several times what a floor takes on average.
_GROUPS = 32  # Groups whose maxima are held in registers at a time.
_SMALL = 1 << 14  # Scores that are too few to share among threads, however deep their ranking.


class Ranking(NamedTuple):
    """Each row's best items. After `sizes` of them come id -1 and the lowest score."""

    scores: Array
    ids: Array
    sizes: Array

    @classmethod
    def empty(cls, rows: int, k: int, dtype: np.dtype[Any]) -> "Ranking":
        scores = np.full((rows, k), lowest(dtype))
        return cls(scores, np.full((rows, k), -1), np.zeros(rows, np.int64))

    def block(self, lo: int, hi: int) -> "Ranking":
        return Ranking(self.scores[lo:hi], self.ids[lo:hi], self.sizes[lo:hi])


def lowest(dtype: np.dtype[Any]) -> Any:
    return dtype.type(-np.inf if dtype.kind == "f" else np.iinfo(dtype).min)


class Selection:
    """Fills an empty ranking, at least one deep, from the scores offered, passing over `excluded`.

    Each offer returns the first row in which it met a NaN, or -1.
    """

    def __init__(self, ranking: Ranking, excluded: Compressed, last_wins: bool = False) -> None:
        self._ranking, self._sign = ranking, -1 if last_wins else 1
        self._state = excluded.indptr, excluded.indices, self._sign, *ranking

    def offer_tile(self, tile: Array, first_id: int) -> int:
        """Consider every row's scores for the items from `first_id` on. Tiles come by rising id."""
        peaks = np.empty(tile.shape[1] // 2, tile.dtype)
        return offer_tile(tile, first_id, peaks, lowest(tile.dtype), *self._state)

    def offer_lists(self, lists: Compressed) -> int:
        for first in range(0, lists.nnz, STEP):
            indptr = frozen(lists.indptr.clip(first, first + STEP))
            if (nan_row := offer_lists(indptr, lists.indices, lists.data, *self._state)) >= 0:
                return nan_row
        return -1

    def finish(self) -> None:
        for top in range(self._ranking.ids.shape[1], 0, -STEP):
            sort_heaps(top, max(top - STEP, 0), self._sign, *self._ranking)


_LOWEST = {dtype: lowest(dtype) for dtype in map(np.dtype, "bBhHiIlLqQfd")}
_NONE_EXCLUDED = frozen(np.zeros(_SMALL + 1, np.int64)), frozen(np.empty(0, np.int64))


def top_of_small(scores: Array, k: int) -> tuple[Array, Array] | None:
    """The top `k` scores along the last axis and their ids, with none of the planning.

    On a small array that takes longer than the selection. The answer is None for a large array, a
    dtype that kernels do not take, a `k` that needs padding, and a NaN.
    """
    shape, dtype = scores.shape, scores.dtype
    least = _LOWEST.get(dtype)
    if least is None or not (shape and 0 < k <= shape[-1] <= scores.size <= _SMALL):
        return None
    tile = frozen(scores if len(shape) == 2 else scores.reshape(-1, shape[-1]), dtype)
    rows, peaks = len(tile), np.empty(shape[-1] // 2, dtype)
    best, ids = np.empty((rows, k), dtype), np.empty((rows, k), np.int64)
    sizes = np.zeros(rows, np.int64)
    if offer_tile(tile, 0, peaks, least, *_NONE_EXCLUDED, 1, best, ids, sizes) >= 0:
        return None
    sort_heaps(k, 0, 1, best, ids, sizes)
    if len(shape) == 2:
        return best, ids
    shape = (*shape[:-1], k)
    return best.reshape(shape), ids.reshape(shape)


def keep_order(lists: Compressed, excluded: Compressed, ranking: Ranking) -> None:
    """Fill an empty ranking from lists that are ranked already."""
    _keep_order(
        lists.indptr, lists.indices, excluded.indptr, excluded.indices, ranking.ids, ranking.sizes
    )


@kernel
def offer_tile(
    tile: Array,
    first_id: int,
    peaks: Array,
    least: Any,
    excluded_offsets: Array,
    excluded: Array,
    sign: int,
    scores: Array,
    ids: Array,
    sizes: Array,
) -> int:
    for r in range(len(tile)):
        skipped = excluded[excluded_offsets[r] : excluded_offsets[r + 1]]
        heap = scores[r], ids[r], sizes[r], sign, skipped
        sizes[r] = _offer_row(tile[r], first_id, peaks, least, heap)
        if sizes[r] < 0:
            return r
    return -1


@helper
def _offer_row(
    row: Array, first_id: int, peaks: Array, least: Any, heap: tuple[Array, Array, int, int, Array]
) -> int:
    """Stream a row of a tile past its heap. Return the heap's new size, or -1 for a NaN."""
    scores, ids, size, sign, skipped = heap
    k, n = len(scores), len(row)
    threshold = scores[0] if size == k else _floor(row, k + len(skipped), peaks, least)
    for block in range(0, n, LANES):
        for line in range(0, LANES, 64 // row.itemsize):  # The next row, while this one is cached.
            prefetch(row, n + block + line)
        if block + LANES > n:
            candidates = (uint64(1) << uint64(n - block)) - uint64(1)
        elif size == k and sign > 0:  # A later item loses a tie.
            candidates = lanes_above(row, block, threshold)
        else:
            candidates = lanes_from(row, block, threshold)
        while candidates:
            column = uint64(block) + lowest_bit(candidates)
            candidates &= candidates - uint64(1)
            if not row[column] < threshold:
                item = first_id + np.int64(column)
                size = consider(scores, ids, size, row[column], item, sign, skipped)
                if size < 0:
                    return size
                threshold = scores[0] if size == k else threshold
    return size


@kernel
def offer_lists(
    offsets: Array,
    items: Array,
    item_scores: Array,
    excluded_offsets: Array,
    excluded: Array,
    sign: int,
    scores: Array,
    ids: Array,
    sizes: Array,
) -> int:
    for r in range(len(sizes)):
        heap, heap_ids, size = scores[r], ids[r], sizes[r]
        skipped = excluded[excluded_offsets[r] : excluded_offsets[r + 1]]
        for i in range(uint64(offsets[r]), uint64(offsets[r + 1])):
            size = consider(heap, heap_ids, size, item_scores[i], items[i], sign, skipped)
            if size < 0:
                return r
        sizes[r] = size
    return -1


@kernel
def _keep_order(
    offsets: Array, items: Array, excluded_offsets: Array, excluded: Array, ids: Array, sizes: Array
) -> None:
    for r in range(len(sizes)):
        skipped, i = excluded[excluded_offsets[r] : excluded_offsets[r + 1]], offsets[r]
        while i < offsets[r + 1] and sizes[r] < ids.shape[1]:
            if find(skipped, items[i]) < 0:
                ids[r, sizes[r]] = items[i]
                sizes[r] += 1
            i += 1


@helper
def _floor(row: Array, count: int, peaks: Array, least: Any) -> Any:
    """A score that at least `count` of the row reach, and not many more.

    It is found among the maxima of a few times as many groups of scores. The groups interleave,
    so the floor is tight on rising scores too, where a heap alone is slowest.
    """
    width = min(-(-4 * count // LANES) * LANES, len(row) // 2)
    if width < max(count + count // 2, _GROUPS):
        return least
    for group in range(0, width, _GROUPS):
        at, best = min(group, width - _GROUPS), broadcast(least, _GROUPS)  # The last step overlaps.
        for start in range(len(row) % width, len(row), width):
            best = lane_maximum(best, load(row, start + at, _GROUPS))
        store(peaks, at, best)
    return reached_by(peaks[:width], count, least)


@helper
def reached_by(peaks: Array, count: int, least: Any) -> Any:
    """A value that `count` of the `peaks` reach and not many more, or else `least`.

    It closes in on one by trying them in a scrambled order. Each try is one vectorised count.
    """
    width = len(peaks)
    floor, ceiling, has_ceiling, tries, at = least, least, False, 0, 0
    for _ in range(width):
        at = (at + _STRIDE) % width
        guess = peaks[uint64(at)]
        if guess > floor and (guess < ceiling or not has_ceiling):
            reach = 0
            for j in range(len(peaks)):
                reach += peaks[j] >= guess
            if reach >= count:
                floor = guess
            else:
                ceiling, has_ceiling = guess, True
            tries += 1
            if count <= reach <= count + count // 8 or tries == _TRIES:
                break
    return floor
