"""The top k of factors, from tiles of scores that are only nearly right.

Most items that enter a heap are later pushed out, and each would have been scored again for
nothing. So items first wait in a list, with bounds on their scores. Whenever the list is full, it
drops those that k others are sure to beat. Only what is left at the end is scored again.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from ..._runtime import helper, kernel
from ..base.arrays import Array, frozen
from ..base.compressed import Compressed
from ..base.intrinsics import LANES, lanes_from, lowest_bit
from ..base.offsets import offsets_of_lengths
from .dense_product import ROWS, multiply, pack
from .heap import consider
from .lists import find, item_lists
from .rescore import Operands, error_bounds, true_score
from .select import Ranking, Selection, reached_by

_SPARE = 32  # Places in a list beyond twice the depth, so that a shallow one is not always full.

Heaps = tuple[Array, Array, int, Array, Array, Array]
"""The excluded items' offsets and ids, the sign of the ids, and the three arrays of a `Ranking`."""


class _Waiting(NamedTuple):
    """A list for each row."""

    lows: Array
    highs: Array
    ids: Array
    lengths: Array
    rooms: Array
    """0 for a list so full of near ties that it is closed. Items then go straight to the heap."""
    floors: Array
    """A score that k items are sure to reach."""


class Screening(Selection):
    """Each offer is of some `rows` and some `items`, in any order."""

    def __init__(self, ranking: Ranking, excluded: Compressed, last_wins: bool) -> None:
        super().__init__(ranking, excluded, last_wins)
        (rows, k), dtype = ranking.ids.shape, ranking.scores.dtype
        shape = rows, 2 * k + _SPARE
        lists = np.empty(shape, dtype), np.empty(shape, dtype), np.empty(shape, np.int64)
        counts = np.zeros(rows, np.int64), np.full(rows, shape[1])
        self._waiting = _Waiting(*lists, *counts, np.full(rows, -np.inf, dtype))

    def offer_products(self, tile: Array, rows: Array, items: Array, operands: Operands) -> int:
        """Consider a tile that BLAS has scored."""
        return _offer_tile(tile, rows, items, operands, tuple(self._waiting), self._state)

    def offer_factors(
        self, panel: Array, tile: Array, rows: Array, items: Array, operands: Operands
    ) -> int:
        """Score at least `ROWS` rows in a `workspace`, and consider them."""
        pack(operands[1], operands[2], panel)
        return _offer_panel(panel, tile, rows, items, operands, tuple(self._waiting), self._state)

    def thresholds(self) -> Array:
        """The score that an item must now reach to enter each row."""
        _shorten_all(self._ranking.ids.shape[1], tuple(self._waiting))
        return self._waiting.floors

    def settle(self, score: Callable[[Array, Array], Array]) -> int:
        """Move the waiting items to the heaps. `score` is given pairs of rows and items."""
        self.thresholds()
        lengths, places = self._waiting.lengths, np.arange(self._waiting.ids.shape[1])
        ids = frozen(self._waiting.ids[places < lengths[:, None]])
        scores = frozen(score(np.repeat(np.arange(len(lengths)), lengths), ids))
        return self.offer_lists(item_lists(frozen(offsets_of_lengths(lengths)), ids, scores))


@helper
def _shorten(k: int, waiting: Any, r: int) -> None:
    lows, highs, ids, lengths, _, floors = waiting
    floor, kept = max(reached_by(lows[r, : lengths[r]], k, floors[r]), floors[r]), uint64(0)
    for i in range(uint64(lengths[r])):
        lows[r, kept], highs[r, kept], ids[r, kept] = lows[r, i], highs[r, i], ids[r, i]
        kept += uint64(highs[r, i] >= floor)
    floors[r], lengths[r] = floor, kept


@kernel
def _shorten_all(k: int, waiting: Any) -> None:
    lengths, rooms = waiting[3], waiting[4]
    for r in range(len(lengths)):
        if rooms[r] and lengths[r] > k + k // 4:
            _shorten(k, waiting, r)


@helper
def _offer_row(
    row: Array, items: Array, operands: Operands, t: int, waiting: Any, heaps: Heaps, r: int
) -> bool:
    """Row `t` of a tile is row `r` of the ranking. Return False for a NaN."""
    lows, highs, listed, lengths, rooms, floors = waiting
    excluded_offsets, excluded, sign, scores, ids, sizes = heaps
    skipped, k = excluded[excluded_offsets[r] : excluded_offsets[r + 1]], ids.shape[1]
    threshold = error_bounds(floors[r], operands, t)[0]
    for block in range(0, len(row), LANES):
        if block + LANES > len(row):
            candidates = (uint64(1) << uint64(len(row) - block)) - uint64(1)
        else:
            candidates = lanes_from(row, block, threshold)
        while candidates:
            column = uint64(block) + lowest_bit(candidates)
            candidates &= candidates - uint64(1)
            if row[column] < threshold or find(skipped, items[column]) >= 0:
                continue
            low, high = error_bounds(row[column], operands, t)
            if rooms[r] and high - low < np.inf:
                at = uint64(lengths[r])
                lows[r, at], highs[r, at], listed[r, at] = low, high, items[column]
                lengths[r] += 1
                if lengths[r] < rooms[r]:
                    continue
                _shorten(k, waiting, r)
                rooms[r] *= 4 * lengths[r] <= 3 * rooms[r]
            else:
                score = true_score(row[column], operands, t, column)
                sizes[r] = consider(
                    scores[r], ids[r], sizes[r], score, items[column], sign, skipped[:0]
                )
                if sizes[r] < 0:
                    return False
                if sizes[r] == k:
                    floors[r] = max(floors[r], scores[r, 0])
            threshold = error_bounds(floors[r], operands, t)[0]
    return True


@kernel
def _offer_tile(
    tile: Array, rows: Array, items: Array, operands: Operands, waiting: Any, heaps: Heaps
) -> int:
    for t in range(len(tile)):
        if not _offer_row(tile[t], items, operands, t, waiting, heaps, rows[t]):
            return rows[t]
    return -1


@kernel
def _offer_panel(
    panel: Array,
    tile: Array,
    rows: Array,
    items: Array,
    operands: Operands,
    waiting: Any,
    heaps: Heaps,
) -> int:
    for start in range(0, len(rows), ROWS):
        first = min(start, len(rows) - ROWS)  # The last rows overlap those before them.
        for column in range(0, len(items), LANES):
            multiply(operands[0], first, panel, column, tile)
        for t in range(start, first + ROWS):
            row = tile[t - first, : len(items)]
            if not _offer_row(row, items, operands, t, waiting, heaps, rows[t]):
                return rows[t]
    return -1
