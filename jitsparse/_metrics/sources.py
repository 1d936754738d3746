"""Where rankings come from. A source ranks any range of its rows, within bounded memory."""

import abc
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._kernels.arrays import Array, Shape, frozen, native
from .._kernels.lists import ItemLists
from .._kernels.select import Ranking, Selection, keep_order
from .._runtime import over_chunks
from .._tensor.inputs import as_numbers
from .items import Ids, read_ids

_HEAP_WORK = 1 << 14  # Ranked items in a task; each costs about a hundred nanoseconds.


class Source(abc.ABC):
    rows: Shape
    items: int | None
    """The number of items, unless the source holds only ids."""
    longest: int
    """No row has more candidates."""
    dtype: np.dtype[Any]
    rows_per_task: int

    @property
    def n_rows(self) -> int:
        return math.prod(self.rows)

    def rank(self, lo: int, hi: int, k: int, exclude: ItemLists) -> Ranking:
        """The top `k` of rows ``lo:hi``, cut to the most that a row can have, or to 1."""
        depth = max(min(k, self.longest), 1)
        ranking = Ranking.empty(hi - lo, depth, comparable(self.dtype))

        def task(first: int, last: int) -> None:
            start, stop = lo + first, lo + last
            self.fill(start, stop, exclude.block(start, stop), ranking.block(first, last))

        over_chunks(task, hi - lo, max(min(self.rows_per_task, _HEAP_WORK // depth), 1))
        return ranking

    @abc.abstractmethod
    def fill(self, lo: int, hi: int, exclude: ItemLists, ranking: Ranking) -> None:
        """Rank rows ``lo:hi`` on this thread. The last two arguments hold only those rows."""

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


class Dense(Source):
    """A score for every item. The array is read a tile at a time, so it may be a memory map."""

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

    def tiles(self, lo: int, hi: int) -> Iterator[tuple[Array, int]]:
        """Scores of rows ``lo:hi`` for one range of items after another, with its first id."""
        rows = (
            [slice(lo, hi)] if self._array.ndim == 2 else np.unravel_index(range(lo, hi), self.rows)
        )
        for first in range(0, self.longest if hi > lo else 0, self._cells):
            tile = self._array[*rows, first : first + self._cells]
            yield frozen(tile, comparable(self.dtype)), first

    def fill(self, lo: int, hi: int, exclude: ItemLists, ranking: Ranking) -> None:
        selection = Selection(ranking, exclude)
        for tile, first in self.tiles(lo, hi):
            self.check(lo, selection.offer_tile(tile, first))
        selection.finish()


class Ranked(Source):
    """Ids that are in order already."""

    def __init__(self, ids: Ids) -> None:
        self._lists, self.rows, _ = read_ids(ids, "scores")
        if not self.rows:
            raise ValueError(
                "scores must have a list of ranked ids for each row, got a single list"
            )
        self.items, self.dtype = None, np.dtype(np.uint8)
        self.longest = int(self._lists.lengths().max(initial=0))
        self.rows_per_task = (1 << 20) // max(self.longest, 1)

    def fill(self, lo: int, hi: int, exclude: ItemLists, ranking: Ranking) -> None:
        keep_order(self._lists.block(lo, hi), exclude, ranking)


def as_source(scores: Any) -> Source:
    return Ranked(scores) if isinstance(scores, Ids) else Dense(scores)
