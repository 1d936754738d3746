"""Sources made from others: one row for all rows, and only some candidates."""

import functools
from collections.abc import Callable, Iterator

import numpy as np

from .._kernels.base.arrays import Array, Shape, frozen
from .._kernels.base.compressed import Compressed
from .._kernels.base.offsets import number_lists, offsets_of_lengths
from .._kernels.topk import Ranking, only_marked, rank_lists
from .._runtime import CHUNK
from .items import RowLists, block_of
from .sources import Dense, Listed, LookUp, Result, Scored, comparable

_ROWS = 256  # In a block of `DenseForAll`, however many items there are.


class DenseForAll(Dense):
    """One vector of scores, such as popularity. It is sorted once, and a row reads only its top."""

    def __init__(self, scores: Array, rows: Shape) -> None:
        self._scores = frozen(scores, comparable(scores.dtype))
        super().__init__(np.broadcast_to(scores, (*rows, len(scores))))
        self._is_sortable = len(scores) > 0 and not np.isnan(self._scores).any()

    @functools.cached_property
    def _orders(self) -> dict[bool, Array]:
        """Best first, by whether the last of equal items wins."""
        backwards = np.argsort(self._scores[::-1], stable=True)[::-1]
        first = len(self._scores) - 1 - backwards
        return {False: first, True: np.argsort(self._scores, stable=True)[::-1]}

    def block_size(self, depth: int) -> int:
        return max(min(_ROWS, CHUNK // depth), super().block_size(depth))

    def _tiles(self, lo: int, hi: int, width: int) -> Iterator[tuple[Array, int]]:
        return super()._tiles(lo, hi, max(width // (hi - lo), 1))

    def fill(self, lo: int, hi: int, exclude: Compressed, ranking: Ranking, ties: str) -> LookUp:
        if not self._is_sortable:
            return super().fill(lo, hi, exclude, ranking, ties)
        lengths = np.minimum(exclude.lengths() + ranking.ids.shape[1], self.longest)
        indptr = offsets_of_lengths(lengths)
        ids = self._orders[ties == "last"][number_lists(lengths, np.int64)[1]]
        best = Compressed(
            frozen(indptr), frozen(ids), frozen(self._scores[ids]), (hi - lo, self.longest)
        )
        rank_lists(best, exclude, ties == "last", ranking)
        return functools.partial(self.look_up, lo, hi)


class ListedForAll(Listed):
    """The one row of a sparse source."""

    def __init__(self, source: Listed, rows: Shape) -> None:
        self._source, self._row = source, source._block(0, 1)
        self.rows, self.items, self.dtype = rows, source.items, source.dtype
        self.longest, self.rows_per_task = self._row.nnz, CHUNK // max(self._row.nnz, 1)

    @property
    def n_repeats(self) -> int:
        return self._source.n_repeats

    def _block(self, lo: int, hi: int) -> Compressed:
        row, n = self._row, hi - lo
        arrays = np.arange(n + 1) * row.nnz, np.tile(row.indices, n), np.tile(row.data, n)
        return row._replace(shape=(n, row.n_minor)).with_arrays(*arrays, row.order)


class Restricted(Listed):
    """Only the `allowed` items of each row are scored."""

    def __init__(self, source: Scored, allowed: RowLists) -> None:
        self._source, self._allowed = source, allowed
        self.rows, self.items, self.dtype = source.rows, source.items, source.dtype
        self.longest = min(int(np.diff(allowed.indptr).max(initial=0)), source.longest)
        self.rows_per_task = CHUNK // max(self.longest, 1)

    @property
    def n_repeats(self) -> int:
        return self._source.n_repeats

    def _block(self, lo: int, hi: int) -> Compressed:
        wanted = block_of(self._allowed, lo, hi)
        scores, is_candidate = self._source.look_up(lo, hi, wanted)
        lists = wanted._replace(data=scores, shape=(hi - lo, self.items or 0))
        return only_marked(lists, is_candidate)

    def over_blocks(
        self, task: Callable[[int, int], Result], lo: int, hi: int, depth: int
    ) -> list[Result]:
        """No block is larger than the source would make it."""
        step = self.block_size(depth)

        def in_parts(first: int, last: int) -> list[Result]:
            return [task(at, min(at + step, last)) for at in range(first, last, step)]

        blocks = self._source.over_blocks(in_parts, lo, hi, depth)
        return [result for block in blocks for result in block]
