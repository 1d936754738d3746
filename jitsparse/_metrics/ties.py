"""The items that tie with a row's last ranked score, of which there may be too many to list."""

from typing import Protocol

import numpy as np

from .._kernels.base.arrays import Array
from .._kernels.base.compressed import Compressed
from .._kernels.csr import keep_entries, sort_indices
from .._kernels.topk import is_listed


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
