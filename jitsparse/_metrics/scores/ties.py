"""The items that tie with a row's last ranked score, of which there may be too many to list."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from ..._kernels.base.arrays import Array
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.offsets import number_lists
from ..._kernels.csr import keep_entries, sort_indices
from ..._kernels.topk import count_marked, is_listed

_FEW, _SHARE = 32, 16  # Of a block, up to so many rows, and one in so many, are read one by one.


def spans(marks: Array) -> list[tuple[int, int]]:
    """Ranges that cover a block's marked rows. A stray tie should not cost the block a pass."""
    rows = np.flatnonzero(marks).tolist()
    if len(rows) <= min(len(marks) // _SHARE, _FEW):
        return [(row, row + 1) for row in rows]
    return [(rows[0], rows[-1] + 1)]


class Tied(Protocol):
    def counts(self) -> Array:
        """How many each row has."""

    def holds(self, lists: Compressed) -> Array:
        """For each id of the lists, whether it is among its row's."""

    def spread(self, amounts: Array) -> tuple[Array, Array]:
        """Give each row's amount to each of its items. Return ids, maybe repeated, and totals."""


class TiedInTile:
    def __init__(self, tile: Array, first: int, exclude: Compressed, thresholds: Array) -> None:
        self._mask, self._first = tile == thresholds[:, None], first
        self._mask[self._cells(exclude)[1]] = False

    def _cells(self, lists: Compressed) -> tuple[Array, tuple[Array, Array]]:
        """Which ids of the lists fall in this tile, and where."""
        columns = lists.indices - self._first
        inside = (columns >= 0) & (columns < self._mask.shape[1])
        return inside, (lists.major_indices()[inside], columns[inside])

    def counts(self) -> Array:
        return np.array([np.count_nonzero(row) for row in self._mask])

    def holds(self, lists: Compressed) -> Array:
        held, cells = self._cells(lists)
        held[held] = self._mask[cells]
        return held

    def spread(self, amounts: Array) -> tuple[Array, Array]:
        totals = np.einsum("r,ri->i", amounts, self._mask)
        columns = np.flatnonzero(totals)
        return self._first + columns, totals[columns]


class TiedInOrder:
    """Each row's tie is a range of places in an order that all rows share, less its exclusions."""

    def __init__(
        self,
        starts: Array,
        stops: Array,
        exclude: Compressed,
        places_of: Callable[[Compressed], Array],
        ids_at: Callable[[Array], Array],
    ) -> None:
        self._starts, self._stops, self._exclude = starts, stops, exclude
        self._places_of, self._ids_at = places_of, ids_at
        self._is_gone = self._inside(exclude)

    def _inside(self, lists: Compressed) -> Array:
        rows, places = lists.major_indices(), self._places_of(lists)
        return (self._starts[rows] <= places) & (places < self._stops[rows])

    def counts(self) -> Array:
        return self._stops - self._starts - count_marked(self._exclude, self._is_gone)

    def holds(self, lists: Compressed) -> Array:
        return self._inside(lists) & ~is_listed(self._exclude, lists)

    def spread(self, amounts: Array) -> tuple[Array, Array]:
        """Each distinct range is listed once, and an excluded item gives its row's amount back."""
        rows = np.flatnonzero(amounts)
        starts, first, ranges = np.unique(
            self._starts[rows], return_index=True, return_inverse=True
        )
        owners, steps = number_lists(self._stops[rows[first]] - starts, np.int64)
        ids = self._ids_at(starts[owners] + steps), self._exclude.indices[self._is_gone]
        given = np.bincount(ranges, amounts[rows])[owners]
        returned = amounts[self._exclude.major_indices()[self._is_gone]]
        return np.concatenate(ids), np.concatenate([given, -returned])


class TiedInLists:
    def __init__(self, candidates: Compressed, exclude: Compressed, thresholds: Array) -> None:
        is_tied = (candidates.data == thresholds[candidates.major_indices()]) & ~is_listed(
            exclude, candidates
        )
        self._lists = sort_indices(keep_entries(candidates, is_tied))

    def counts(self) -> Array:
        return self._lists.lengths()

    def holds(self, lists: Compressed) -> Array:
        return is_listed(self._lists, lists)

    def spread(self, amounts: Array) -> tuple[Array, Array]:
        return self._lists.indices, amounts[self._lists.major_indices()]
