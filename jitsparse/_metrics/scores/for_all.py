"""One row of scores that serves every row, such as popularity. It is sorted once."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..._kernels.base.arrays import Array, Shape, frozen
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.offsets import number_lists, offsets_of_lengths
from ..._kernels.csr import sort_indices
from ..._kernels.topk import Ranking, Standings, count_marked, is_listed, item_lists, rank_lists
from ..._runtime import CHUNK
from .sources import Found, Listed, LookUp, Scored
from .ties import Tied, TiedInOrder

_ROWS = 512  # In a block, however many items there are.
_CELLS = 1 << 22  # Rows times items in a block, where that allows more rows.


class _Order(NamedTuple):
    """The scores that are not NaN, best first. Of equal ones the lower id has the earlier place."""

    slots: Array
    """At each place."""
    starts: Array
    """For each place, where its group of equal scores starts."""
    stops: Array
    rising: Array
    """The scores, worst first."""
    places: Array
    """Of each slot, or -1."""


class ForAll(Scored):
    """The scores lie in slots by rising id. One slot more stands for any item that has none."""

    def __init__(self, source: Scored, rows: Shape) -> None:
        if isinstance(source, Listed):
            row = sort_indices(source._block(0, 1))
            ids, scores = row.indices, row.data
        else:
            ids = np.arange(source.longest)
            scores = source.look_up(0, 1, item_lists(np.array([0, len(ids)]), ids)).scores
        self.rows, self.items, self.dtype = rows, source.items, source.dtype
        self.longest, self.rows_per_task = len(ids), _CELLS // max(len(ids), 1)
        self.scores_all, self._n_repeats = len(ids) == source.items, source.n_repeats
        self._ids = np.append(ids, np.int64(-1))
        self._scores = np.append(scores, scores.dtype.type(0))
        self._n_nan = int(np.isnan(scores).sum())

    @property
    def n_repeats(self) -> int:
        return self._n_repeats

    def block_size(self, depth: int) -> int:
        return max(min(_ROWS, CHUNK // depth), super().block_size(depth))

    @functools.cached_property
    def _order(self) -> _Order:
        n = self.longest - self._n_nan
        worst_first = np.argsort(self._scores[:-1], stable=True)[:n]  # NaN is sorted last.
        rising = self._scores[worst_first]
        edges = np.flatnonzero(np.concatenate([[True], (rising[1:] != rising[:-1])[::-1], [True]]))
        starts, stops = (np.repeat(x, np.diff(edges))[:n] for x in (edges[:-1], edges[1:]))
        slots = worst_first[::-1][starts + stops - 1 - np.arange(n)]
        places = np.full(self.longest + 1, -1)
        places[slots] = np.arange(n)
        return _Order(slots, starts, stops, rising, places)

    def _slots(self, lists: Compressed) -> Array:
        if self.scores_all:
            return np.minimum(lists.indices, np.int64(self.longest))
        slots = self._ids[:-1].searchsorted(lists.indices)
        return np.where(self._ids[slots] == lists.indices, slots, self.longest)

    def _places(self, lists: Compressed) -> Array:
        return self._order.places[self._slots(lists)]

    def _refuse_nan(self, lo: int, exclude: Compressed) -> None:
        if self._n_nan:
            gone = count_marked(exclude, np.isnan(self._scores[self._slots(exclude)]))
            if (has_nan := gone < self._n_nan).any():
                self.check(lo, int(has_nan.argmax()))

    def look_up(self, lo: int, hi: int, wanted: Compressed) -> Found:
        slots = self._slots(wanted)
        return Found(self._scores[slots], slots < self.longest)

    def fill(self, lo: int, hi: int, exclude: Compressed, ranking: Ranking, ties: str) -> LookUp:
        """A row reads only as far as its top k may reach."""
        self._refuse_nan(lo, exclude)
        order = self._order
        lengths = np.minimum(exclude.lengths() + np.int64(ranking.ids.shape[1]), len(order.slots))
        places = number_lists(lengths, np.int64)[1]
        if ties == "last":
            places = order.starts[places] + order.stops[places] - 1 - places
        slots = order.slots[places]
        arrays = offsets_of_lengths(lengths), self._ids[slots], self._scores[slots]
        indptr, ids, scores = map(frozen, arrays)
        best = Compressed(indptr, ids, scores, (hi - lo, self.items or 0))
        rank_lists(best, exclude, ties == "last", ranking)
        return functools.partial(self.look_up, lo, hi)

    def count(self, lo: int, hi: int, exclude: Compressed, labels: Compressed) -> Standings:
        """A label stands at its place in the one order, less the excluded items before it."""
        self._refuse_nan(lo, exclude)
        order, gone, places = self._order, self._places(exclude), self._places(labels)
        is_candidate, n = (places >= 0) & ~is_listed(exclude, labels), np.int64(len(order.slots))
        places, n_gone = places[is_candidate], count_marked(exclude, gone >= 0)
        bounds = np.array([order.starts[places], places, order.stops[places]])
        if exclude.nnz:
            rows = labels.major_indices()[is_candidate]
            keys = np.sort((exclude.major_indices() * n + gone)[gone >= 0])
            bounds -= keys.searchsorted(rows * n + bounds) - offsets_of_lengths(n_gone)[rows]
        above, before, reaching = counts = np.zeros((3, labels.nnz), np.int64)
        counts[:, is_candidate] = bounds
        return Standings(above, before - above, reaching - above, n - n_gone, 0 * above)

    def tied(self, lo: int, hi: int, exclude: Compressed, thresholds: Array) -> Iterator[Tied]:
        order = self._order
        starts = len(order.slots) - order.rising.searchsorted(thresholds, "right")
        stops = len(order.slots) - order.rising.searchsorted(thresholds, "left")
        yield TiedInOrder(
            starts, stops, exclude, self._places, lambda at: self._ids[order.slots[at]]
        )
