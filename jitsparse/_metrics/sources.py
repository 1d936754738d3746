"""Where rankings come from. A source ranks any range of its rows, within bounded memory."""

import abc
import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numpy as np

from .._formats.inputs import as_numbers
from .._kernels.base.arrays import Array, Shape, frozen, native
from .._kernels.base.compressed import Compressed
from .._kernels.base.coords import min_max
from .._kernels.csr import without_repeats
from .._kernels.topk import (
    DEEPEST,
    STEP,
    Ranking,
    Selection,
    count_marked,
    is_listed,
    keep_order,
    rank_lists,
    rows_holding,
)
from .._runtime import CHUNK, over_chunks
from .items import Extent, Ids, RowLists, block_of, read_ids
from .ties import Tied, TiedInLists, TiedInTile

Result = TypeVar("Result")

_HEAP_WORK = 1 << 14  # Ranked items in a task; each costs about a hundred nanoseconds.


class Source(abc.ABC):
    rows: Shape
    items: int | None
    """The number of items, unless the source holds only ids."""
    greatest_id = -1
    """The greatest that is ranked, if the source holds only ids."""
    longest: int
    """No row has more candidates."""
    dtype: np.dtype[Any]
    rows_per_task: int
    while_scoring: contextlib.AbstractContextManager[None] = contextlib.nullcontext()
    on_progress: Callable[[int], Any] | None = None

    @property
    def n_rows(self) -> int:
        return math.prod(self.rows)

    @property
    def extent(self) -> Extent:
        return Extent(self.rows, self.items, self.greatest_id)

    def rank(self, lo: int, hi: int, k: int, exclude: RowLists, ties: str = "first") -> Ranking:
        """The top `k` of rows ``lo:hi``, cut to the most that a row can have, or to 1."""
        ranking = Ranking.empty(hi - lo, max(min(k, self.longest), 1), comparable(self.dtype))

        def task(start: int, stop: int) -> None:
            block = ranking.block(start - lo, stop - lo)
            self.fill(start, stop, block_of(exclude, start, stop), block, ties)
            if self.on_progress:
                self.on_progress(stop - start)

        self.over_blocks(task, lo, hi, ranking)
        return ranking

    def block_size(self, ranking: Ranking) -> int:
        return max(min(self.rows_per_task, _HEAP_WORK // ranking.ids.shape[1]), 1)

    def over_blocks(
        self, task: Callable[[int, int], Result], lo: int, hi: int, ranking: Ranking
    ) -> list[Result]:
        """Share out rows ``lo:hi`` among the threads."""
        with self.while_scoring:
            return over_chunks(lambda a, b: task(lo + a, lo + b), hi - lo, self.block_size(ranking))

    @abc.abstractmethod
    def fill(self, lo: int, hi: int, exclude: Compressed, ranking: Ranking, ties: str) -> None:
        """Rank rows ``lo:hi`` on this thread. `exclude` and `ranking` hold only those rows."""

    def has_candidates(self, lo: int, hi: int, exclude: RowLists, ranking: Ranking) -> Array:
        return ranking.sizes > 0

    def check(self, lo: int, nan_row: int) -> None:
        if nan_row >= 0:
            index = tuple(map(int, np.unravel_index(lo + nan_row, self.rows or 1)))
            raise ValueError(
                f"scores has NaN in row {index[0] if len(index) == 1 else index}; "
                "to rank an item last use -inf, and to leave it out use exclude"
            )


def comparable(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """A dtype that kernels take, and in which scores keep their order and their ties."""
    return np.dtype({"e": np.float32, "?": np.uint8}.get(dtype.char, native(dtype)))


class Scored(Source):
    """A source with scores, and so with ties."""

    @abc.abstractmethod
    def tied(self, lo: int, hi: int, exclude: Compressed, thresholds: Array) -> Iterator[Tied]:
        """The candidates of rows ``lo:hi`` that score exactly their threshold, part by part."""


class Tiled(Scored):
    """Scores for all items, which come as dense tiles."""

    _cells: int
    """In a tile, at most."""

    def fill(self, lo: int, hi: int, exclude: Compressed, ranking: Ranking, ties: str) -> None:
        selection = Selection(ranking, exclude, ties == "last")
        is_shallow = ranking.ids.shape[1] <= _HEAP_WORK
        for tile, first in self._tiles(lo, hi, self._cells if is_shallow else STEP):
            self.check(lo, selection.offer_tile(tile, first))
        selection.finish()

    def tied(self, lo: int, hi: int, exclude: Compressed, thresholds: Array) -> Iterator[Tied]:
        for tile, first in self._tiles(lo, hi, self._cells):
            yield TiedInTile(tile, first, exclude, thresholds)

    @abc.abstractmethod
    def _tiles(self, lo: int, hi: int, width: int) -> Iterator[tuple[Array, int]]:
        """Scores of rows ``lo:hi`` for one range of items after another, with its first id."""


class Dense(Tiled):
    """An array, which may be a memory map."""

    def __init__(self, scores: Any) -> None:
        self._array = array = as_numbers(scores, "scores", "biuf")
        if array.ndim == 0:
            raise ValueError(f"scores must have an axis of items, got the scalar {array}")
        self.rows, self.dtype = array.shape[:-1], native(array.dtype)
        self.items = self.longest = array.shape[-1]
        is_ready = array.flags.c_contiguous and array.dtype == comparable(array.dtype)
        self._cells = 1 << 22 if is_ready else 1 << 19  # A tile that must be copied is smaller.
        self.rows_per_task = self._cells // max(self.longest, 1)
        if is_ready or array.ndim == 1:
            self._array = array.reshape(self.n_rows, self.longest)

    def _tiles(self, lo: int, hi: int, width: int) -> Iterator[tuple[Array, int]]:
        is_matrix = self._array.ndim == 2
        rows = [slice(lo, hi)] if is_matrix else np.unravel_index(range(lo, hi), self.rows)
        for first in range(0, self.longest, width):
            tile = self._array[*rows, first : first + width]
            yield frozen(tile, comparable(self.dtype)), first


class Listed(Scored):
    """Scores for only some items of each row."""

    @abc.abstractmethod
    def _block(self, lo: int, hi: int) -> Compressed:
        """Rows ``lo:hi``, with no item repeated."""

    def fill(self, lo: int, hi: int, exclude: Compressed, ranking: Ranking, ties: str) -> None:
        self.check(lo, rank_lists(self._block(lo, hi), exclude, ties == "last", ranking))

    def block_size(self, ranking: Ranking) -> int:
        if ranking.ids.shape[1] > DEEPEST:
            return super().block_size(ranking)
        return max(min(self.rows_per_task, 8 * _HEAP_WORK // ranking.ids.shape[1]), 1)

    def tied(self, lo: int, hi: int, exclude: Compressed, thresholds: Array) -> Iterator[Tied]:
        yield TiedInLists(self._block(lo, hi), exclude, thresholds)


class Candidates(Listed):
    """The stored entries of a sparse array."""

    def __init__(self, lists: Compressed, shape: Shape) -> None:
        self._lists, self.rows, self.items = lists, shape[:-1], shape[-1]
        self.dtype, self.longest = lists.data.dtype, int(lists.lengths().max(initial=0))
        self.rows_per_task = rows_holding(lists, CHUNK)

    def _block(self, lo: int, hi: int) -> Compressed:
        try:
            block = without_repeats(self._lists.block(lo, hi))
        except ValueError:
            self._lists.raise_outside()  # This numbers the entry among those of all rows.
        return block._replace(data=frozen(block.data, comparable(self.dtype)))


class Ranked(Source):
    """Ids that are in order already."""

    def __init__(self, ids: Ids) -> None:
        self._lists, self.rows, _ = read_ids(ids, "scores")
        if not self.rows:
            raise ValueError(
                "scores must have a list of ranked ids for each row, got a single list"
            )
        self.items, self.dtype = None, np.dtype(np.uint8)
        self.greatest_id = min_max(self._lists.indices)[1]
        self.longest = int(self._lists.lengths().max(initial=0))
        self.rows_per_task = rows_holding(self._lists, 1 << 20)

    def fill(self, lo: int, hi: int, exclude: Compressed, ranking: Ranking, ties: str) -> None:
        keep_order(block_of(self._lists, lo, hi), exclude, ranking)

    def has_candidates(self, lo: int, hi: int, exclude: RowLists, ranking: Ranking) -> Array:
        lists = block_of(self._lists, lo, hi)  # Padding takes up ranks, and may hide what follows.
        return (
            count_marked(lists, (lists.indices >= 0) & ~is_listed(block_of(exclude, lo, hi), lists))
            > 0
        )
