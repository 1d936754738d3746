"""Where rankings come from. A source works on any range of its rows, within bounded memory."""

import abc
import functools
import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ..._formats.inputs import as_numbers
from ..._kernels.base.arrays import Array, Shape, frozen, native
from ..._kernels.base.compressed import Compressed
from ..._kernels.csr import without_repeats
from ..._kernels.topk import (
    DEEPEST,
    STEP,
    Counting,
    Ranking,
    Selection,
    Standings,
    locate,
    rank_lists,
    rows_holding,
)
from ..._runtime import CHUNK, over_chunks
from ..inputs.items import Extent, RowLists, block_of
from .ties import Tied, TiedInLists, TiedInTile

Result = TypeVar("Result")

_HEAP_WORK = 1 << 14  # Ranked items in a task; each costs about a hundred nanoseconds.


class Found(NamedTuple):
    """The scores of some items. One that is no candidate has any score."""

    scores: Array
    is_candidate: Array


LookUp = Callable[[Compressed], Found]
"""Is given a sorted list of items for each row of a block."""
Watch = Callable[[int, int, Compressed, Ranking, LookUp | None], None]
"""Is given the bounds of a block that was just ranked, its exclusions, and what came of it."""


class Source(abc.ABC):
    rows: Shape
    items: int | None
    """The number of items, unless the source holds only ids."""
    greatest_id = -1
    """The greatest that is ranked, if the source holds only ids."""
    longest: int
    """No row has more candidates."""
    lengths: Array | None = None
    """If rows differ, the most candidates that each can have."""
    scores_all = False
    """Whether every row has a score for every item."""
    dtype: np.dtype[Any]
    rows_per_task: int
    on_progress: Callable[[int], Any] | None = None
    row_coords: list[Array] | None = None
    """Where the rows stand in the caller's array, if its empty ones were left out."""

    @property
    def n_repeats(self) -> int:
        """Scores that were added to another for the same item, in the rows read so far."""
        return 0

    @property
    def n_rows(self) -> int:
        return math.prod(self.rows)

    @property
    def extent(self) -> Extent:
        return Extent(self.rows, self.items, self.greatest_id)

    def rank(
        self,
        lo: int,
        hi: int,
        k: int,
        exclude: RowLists,
        ties: str = "first",
        watch: Watch | None = None,
    ) -> Ranking:
        """The top `k` of rows ``lo:hi``, cut to the most that one of them can have, or to 1."""
        longest = self.longest if self.lengths is None else int(self.lengths[lo:hi].max(initial=0))
        ranking = Ranking.empty(hi - lo, max(min(k, longest), 1), comparable(self.dtype))

        def task(start: int, stop: int) -> None:
            block, skipped = ranking.block(start - lo, stop - lo), block_of(exclude, start, stop)
            look_up = self.fill(start, stop, skipped, block, ties)
            if watch:
                watch(start, stop, skipped, block, look_up)
            if self.on_progress:
                self.on_progress(stop - start)

        self.over_blocks(task, lo, hi, ranking.ids.shape[1])
        return ranking

    def stand(self, lo: int, labels: Compressed, exclude: RowLists) -> Standings:
        """Where the labels of the rows from `lo` on stand."""

        def task(start: int, stop: int) -> Standings:
            own = labels.block(start - lo, stop - lo)
            standings = self.count(start, stop, block_of(exclude, start, stop), own)
            if self.on_progress:
                self.on_progress(stop - start)
            return standings

        parts = self.over_blocks(task, lo, lo + labels.n_major, 1)
        return Standings(*map(np.concatenate, zip(*parts, strict=True)))

    def block_size(self, depth: int) -> int:
        return max(min(self.rows_per_task, _HEAP_WORK // depth), 1)

    def over_blocks(
        self, task: Callable[[int, int], Result], lo: int, hi: int, depth: int
    ) -> list[Result]:
        """Share out rows ``lo:hi``, which are ranked to this `depth`, among the threads."""
        return over_chunks(lambda a, b: task(lo + a, lo + b), hi - lo, self.block_size(depth))

    @abc.abstractmethod
    def fill(
        self, lo: int, hi: int, exclude: Compressed, ranking: Ranking, ties: str
    ) -> LookUp | None:
        """Rank rows ``lo:hi`` on this thread. `exclude` and `ranking` hold only those rows.

        Return a way to these rows' scores, if there are any, that repeats no more than it must.
        """

    @abc.abstractmethod
    def count(self, lo: int, hi: int, exclude: Compressed, labels: Compressed) -> Standings:
        """As `fill`, for where the labels stand."""

    def has_candidates(self, lo: int, hi: int, exclude: RowLists, ranking: Ranking) -> Array:
        return ranking.sizes > 0

    def check(self, lo: int, nan_row: int) -> None:
        if nan_row >= 0:
            index = tuple(map(int, np.unravel_index(lo + nan_row, self.rows or 1)))
            if self.row_coords is not None:
                index = tuple(int(axis[lo + nan_row]) for axis in self.row_coords)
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

    @abc.abstractmethod
    def look_up(self, lo: int, hi: int, wanted: Compressed) -> Found:
        """The scores of a sorted list of items for each of rows ``lo:hi``."""


class Tiled(Scored):
    """Scores for all items, which come as dense tiles."""

    scores_all = True
    _cells: int
    """In a tile, at most."""

    def fill(self, lo: int, hi: int, exclude: Compressed, ranking: Ranking, ties: str) -> LookUp:
        selection = Selection(ranking, exclude, ties == "last")
        is_shallow = ranking.ids.shape[1] <= _HEAP_WORK
        for tile, first in self._tiles(lo, hi, self._cells if is_shallow else STEP):
            self.check(lo, selection.offer_tile(tile, first))
        selection.finish()
        return functools.partial(self.look_up, lo, hi)

    def count(self, lo: int, hi: int, exclude: Compressed, labels: Compressed) -> Standings:
        tiles: Iterable[tuple[Array, int]] = self._tiles(lo, hi, self._cells)
        if (hi - lo) * self.longest <= self._cells:  # They can be held, and so are made only once.
            found = self._pick(tiles := list(tiles), labels)
        else:
            found = self.look_up(lo, hi, labels)
        counting = Counting(labels.with_values(found.scores), found.is_candidate, exclude)
        for tile, first in tiles:
            self.check(lo, counting.offer_tile(tile, first))
        return counting.finish()

    def look_up(self, lo: int, hi: int, wanted: Compressed) -> Found:
        return self._pick(self._tiles(lo, hi, self._cells), wanted)

    def _pick(self, tiles: Iterable[tuple[Array, int]], wanted: Compressed) -> Found:
        rows, ids = wanted.major_indices(), wanted.indices
        scores = np.zeros(len(ids), comparable(self.dtype))
        for tile, first in tiles:
            inside = (first <= ids) & (ids < first + tile.shape[1])
            scores[inside] = tile[rows[inside], ids[inside] - first]
        return Found(scores, ids < self.longest)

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

    def look_up(self, lo: int, hi: int, wanted: Compressed) -> Found:
        scores, inside = np.zeros(wanted.nnz, comparable(self.dtype)), wanted.indices < self.longest
        rows = np.unravel_index(
            wanted.major_indices()[inside] + np.int64(lo), self._array.shape[:-1]
        )
        scores[inside] = self._array[*rows, wanted.indices[inside]]
        return Found(scores, inside)


class Listed(Scored):
    """Scores for only some items of each row."""

    @abc.abstractmethod
    def _block(self, lo: int, hi: int) -> Compressed:
        """Rows ``lo:hi``, with no item repeated."""

    def fill(self, lo: int, hi: int, exclude: Compressed, ranking: Ranking, ties: str) -> LookUp:
        self.check(lo, rank_lists(block := self._block(lo, hi), exclude, ties == "last", ranking))
        return Among(block)

    def count(self, lo: int, hi: int, exclude: Compressed, labels: Compressed) -> Standings:
        found = Among(block := self._block(lo, hi))(labels)
        counting = Counting(labels.with_values(found.scores), found.is_candidate, exclude)
        self.check(lo, counting.offer_lists(block))
        return counting.finish()

    def look_up(self, lo: int, hi: int, wanted: Compressed) -> Found:
        return Among(self._block(lo, hi))(wanted)

    def block_size(self, depth: int) -> int:
        if depth > DEEPEST:
            return super().block_size(depth)
        return max(min(self.rows_per_task, 8 * _HEAP_WORK // depth), 1)

    def tied(self, lo: int, hi: int, exclude: Compressed, thresholds: Array) -> Iterator[Tied]:
        yield TiedInLists(self._block(lo, hi), exclude, thresholds)


@dataclass(frozen=True, eq=False)
class Among:
    """The `LookUp` of a block of listed scores."""

    block: Compressed

    def __call__(self, wanted: Compressed) -> Found:
        block, entries = self.block, locate(wanted, self.block)
        scores = block.data[entries] if block.nnz else entries.astype(block.dtype)
        return Found(scores, entries >= 0)


class Candidates(Listed):
    """The stored entries of a sparse array."""

    def __init__(self, lists: Compressed, shape: Shape, n_merged: int = 0) -> None:
        self._lists, self.rows, self.items = lists, shape[:-1], shape[-1]
        self._n_merged, self._repeats = n_merged, np.zeros(lists.n_major, np.int64)
        self.dtype, self.lengths = lists.data.dtype, lists.lengths()
        self.longest = int(self.lengths.max(initial=0))
        self.rows_per_task = rows_holding(lists, CHUNK)

    @property
    def n_repeats(self) -> int:
        return self._n_merged + int(self._repeats.sum())

    def _block(self, lo: int, hi: int) -> Compressed:
        try:
            block = without_repeats(given := self._lists.block(lo, hi))
        except ValueError:
            self._lists.raise_outside()  # This numbers the entry among those of all rows.
        if block.nnz < given.nnz:
            self._repeats[lo:hi] = given.lengths() - block.lengths()
        return block._replace(data=frozen(block.data, comparable(self.dtype)))
