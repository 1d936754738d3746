"""The one top-k selector.

Each row has a heap of its k best items so far, with the worst at the root. Scores stream past it
64 at a time, and only one that beats the root costs more than a vector comparison. Of equal
scores the lower id is the better; where the higher should be, the heaps hold ids negated.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from ..._runtime import helper, kernel
from ..base.arrays import Array
from ..base.compressed import Compressed
from ..base.intrinsics import LANES, lanes_above, lanes_from, lowest_bit
from .dense_product import ROWS, multiply, pack
from .heap import consider, sort_heaps
from .lists import find
from .rescore import Operands, allow_for_error, true_score

STEP = 1 << 18
"""Items that one call should move through a deep heap, so that Ctrl-C is seen in time."""

_STRIDE = 40503  # Any large odd step scrambles well enough; a poor order only lowers the floor.
_TRIES = 32  # Several times what a floor takes on average.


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
        return _offer_tile(tile, first_id, None, None, None, *_scratch(tile), *self._state)

    def offer_products(self, tile: Array, rows: Array, items: Array, operands: Operands) -> int:
        """Consider some `rows` and some `items`, in any order, screened by BLAS's scores."""
        return _offer_tile(tile, 0, rows, items, operands, *_scratch(tile), *self._state)

    def offer_factors(
        self, panel: Array, tile: Array, rows: Array, items: Array, operands: Operands
    ) -> int:
        """As `offer_products`, scoring at least `ROWS` rows itself, in a `workspace`."""
        pack(operands[1], operands[2], panel)
        return _offer_panel(panel, tile, rows, items, operands, *_scratch(tile), *self._state)

    def offer_lists(self, lists: Compressed) -> int:
        return _offer_lists(*lists[:3], *self._state)

    def thresholds(self) -> Array:
        """The score that an item must now reach to enter each row."""
        scores, ids, sizes = self._ranking
        return np.where(sizes == ids.shape[1], scores[:, 0], lowest(scores.dtype))

    def finish(self) -> None:
        for top in range(self._ranking.ids.shape[1], 0, -STEP):
            sort_heaps(top, max(top - STEP, 0), self._sign, *self._ranking)


def _scratch(tile: Array) -> tuple[Array, Any]:
    return np.empty(tile.shape[1] // 2, tile.dtype), lowest(tile.dtype)


def keep_order(lists: Compressed, excluded: Compressed, ranking: Ranking) -> None:
    """Fill an empty ranking from lists that are ranked already."""
    _keep_order(
        lists.indptr, lists.indices, excluded.indptr, excluded.indices, ranking.ids, ranking.sizes
    )


@kernel
def _offer_tile(
    tile: Array,
    first_id: int,
    rows: Array | None,
    items: Array | None,
    operands: Operands | None,
    peaks: Array,
    least: Any,
    excluded_offsets: Array,
    excluded: Array,
    sign: int,
    scores: Array,
    ids: Array,
    sizes: Array,
) -> int:
    for t in range(len(tile)):
        r = t if rows is None else rows[t]
        skipped = excluded[excluded_offsets[r] : excluded_offsets[r + 1]]
        heap = scores[r], ids[r], sizes[r], sign, skipped
        sizes[r] = _offer_row(tile[t], first_id, items, operands, t, peaks, least, heap)
        if sizes[r] < 0:
            return r
    return -1


@kernel
def _offer_panel(
    panel: Array,
    tile: Array,
    rows: Array,
    items: Array,
    operands: Operands,
    peaks: Array,
    least: Any,
    excluded_offsets: Array,
    excluded: Array,
    sign: int,
    scores: Array,
    ids: Array,
    sizes: Array,
) -> int:
    for start in range(0, len(rows), ROWS):
        first = min(start, len(rows) - ROWS)  # The last rows overlap those before them.
        for column in range(0, len(items), LANES):
            multiply(operands[0], first, panel, column, tile)
        for t in range(start, first + ROWS):
            r, row = rows[t], tile[t - first, : len(items)]
            skipped = excluded[excluded_offsets[r] : excluded_offsets[r + 1]]
            heap = scores[r], ids[r], sizes[r], sign, skipped
            sizes[r] = _offer_row(row, 0, items, operands, t, peaks, least, heap)
            if sizes[r] < 0:
                return r
    return -1


@helper
def _offer_row(
    row: Array,
    first_id: int,
    items: Array | None,
    operands: Operands | None,
    t: int,
    peaks: Array,
    least: Any,
    heap: tuple[Array, Array, int, int, Array],
) -> int:
    """Stream row `t` of a tile past its heap. Return the heap's new size, or -1 for a NaN."""
    scores, ids, size, sign, skipped = heap
    k, n = len(scores), len(row)
    if size == k:
        threshold = allow_for_error(scores[0], operands, t)
    else:  # A floor comes from the tile, and so may itself be off by the error.
        threshold = allow_for_error(
            allow_for_error(_floor(row, k + len(skipped), peaks, least), operands, t), operands, t
        )
    for block in range(0, n, LANES):
        if block + LANES > n:
            candidates = (uint64(1) << uint64(n - block)) - uint64(1)
        elif size == k and sign > 0 and items is None:  # A later item loses a tie.
            candidates = lanes_above(row, block, threshold)
        else:
            candidates = lanes_from(row, block, threshold)
        while candidates:
            column = uint64(block) + lowest_bit(candidates)
            candidates &= candidates - uint64(1)
            if not row[column] < threshold:
                item = first_id + np.int64(column) if items is None else items[column]
                score = true_score(row[column], operands, t, column)
                size = consider(scores, ids, size, score, item, sign, skipped)
                if size < 0:
                    return size
                threshold = allow_for_error(scores[0], operands, t) if size == k else threshold
    return size


@kernel
def _offer_lists(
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
    if width < count + count // 2:
        return least
    peaks = peaks[:width]
    for j in range(len(peaks)):
        peaks[j] = least
    for start in range(len(row) % width, len(row), width):
        for j in range(uint64(width)):
            score = row[uint64(start) + j]
            peaks[j] = score if score > peaks[j] else peaks[j]

    # Close in on the peak that `count` reach, trying peaks in a scrambled order.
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
