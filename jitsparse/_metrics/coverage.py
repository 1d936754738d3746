"""Which items the rankings show. This belongs to no single row, and so is kept by item."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._api.segments import segment_min
from .._formats.order import canonical
from .._kernels.base.arrays import Array, Shape, index_dtype
from .._kernels.base.coo import Coo
from .._kernels.base.coords import Order
from .._kernels.base.move import compress
from .batch import Batch

_BLOCKS = 8  # Blocks of rows whose tied items are held at once.


class Coverage(NamedTuple):
    ranks: Coo
    """For each item, the least k at which some row is sure to show it."""
    misses: Coo
    """For each cutoff and item, the log of the chance that no tie across the cutoff shows it."""

    def shares(self, cutoffs: Array) -> list[float]:
        """The expected share of the items that is shown, at each cutoff."""
        (ids,), (which, tied) = self.ranks.coords, self.misses.coords
        shown, (items,) = [], self.ranks.shape
        for c, k in enumerate(cutoffs):
            sure = ids[self.ranks.values <= k]
            maybe = self.misses.values[which == c][~np.isin(tied[which == c], sure)]
            shown.append(float(len(sure) - np.expm1(maybe).sum()))
        return [count / items if items else np.nan for count in shown]


def joined(parts: Sequence[Coverage]) -> Coverage:
    ranks, misses = zip(*parts, strict=True)
    return Coverage(_merged(ranks, "min"), _merged(misses, "sum"))


def _merged(tensors: Sequence[Coo], rule: str) -> Coo:
    if len(tensors) > 1:
        *coords, values = map(
            np.concatenate, zip(*((*x.coords, x.values) for x in tensors), strict=True)
        )
        return canonical(Coo(coords, values, tensors[0].shape), rule)
    return canonical(tensors[0], rule)


def coverage_of(batch: Batch, items: int) -> Coverage:
    scores, ids, _ = batch.ranking
    is_shown = (ids >= 0) & (ids < items) & batch.weighs[:, None]
    places = np.arange(ids.shape[1], dtype=index_dtype(ids.shape[1]))
    stops = np.broadcast_to(places + 1, ids.shape)
    misses = Coo([places[:0]] * 2, np.empty(0), (len(batch.cutoffs), items))
    if batch.overflow is not None:
        # Give each place the bounds of its group of tied items.
        differs = (scores[:, 1:] != scores[:, :-1]) | (ids[:, 1:] < 0)
        edges = np.pad(differs, ((0, 0), (1, 1)), constant_values=True)
        starts = np.maximum.accumulate(np.where(edges[:, :-1], places, 0), axis=1)
        stops = np.where(edges[:, 1:], stops, len(places))
        stops = np.minimum.accumulate(stops[:, ::-1], axis=1)[:, ::-1]
        is_shown &= (stops < len(places)) | (batch.overflow.unranked == 0)[:, None]
        misses = _merged(
            [misses, *_ranked_misses(batch, is_shown, starts, stops, misses.shape)], "sum"
        )
        misses = _with_overflow(batch, batch.overflow.unranked, starts[:, -1], misses)
    return Coverage(_least_ranks(is_shown.ravel(), ids.ravel(), stops.ravel(), items), misses)


def _least_ranks(is_shown: Array, ids: Array, ranks: Array, items: int) -> Coo:
    if not is_shown.all():
        ids, ranks = compress(is_shown, ids, ranks)
    if items > len(ids):
        return canonical(Coo([ids], ranks, (items,)), "min")
    least = segment_min(ranks, ids, items)  # With a place for every item, nothing is sorted.
    shown = np.flatnonzero(least)
    return Coo([shown], least[shown], (items,), Order.CANONICAL)


def _misses(c: int, ids: Array, logs: Array, shape: Shape) -> Coo:
    return Coo([np.full(len(ids), c), ids], logs, shape)


def _ranked_misses(
    batch: Batch, is_shown: Array, starts: Array, stops: Array, shape: Shape
) -> list[Coo]:
    """Of groups that lie wholly inside the ranking, and that a cutoff divides."""
    parts = []
    for c, k in enumerate(batch.cutoffs):
        cut = is_shown & (starts < k) & (k < stops)
        logs = np.log((stops[cut] - k) / (stops[cut] - starts[cut]))
        parts.append(_misses(c, batch.ranking.ids[cut], logs, shape))
    return parts


def _with_overflow(batch: Batch, unranked: Array, starts: Array, misses: Coo) -> Coo:
    """Add the groups that go on past the ranking. Their items are found by scoring again."""
    source, sizes = batch.problem.source, batch.ranking.ids.shape[1] - starts + unranked
    overflows = (unranked > 0) & batch.weighs
    logs = np.log1p(-np.maximum(batch.k - starts, 0) * overflows / sizes)

    def task(lo: int, hi: int) -> list[Coo]:
        own = logs[:, lo - batch.lo : hi - batch.lo]
        parts = batch.tied(lo, hi) if own.any() else ()
        return [
            _misses(c, *part.spread(own[c]), misses.shape)
            for part in parts
            for c in range(len(own))
        ]

    step = _BLOCKS * source.block_size(depth := batch.ranking.ids.shape[1])
    for lo in range(batch.lo, batch.hi, step):
        blocks = source.over_blocks(task, lo, min(lo + step, batch.hi), depth)
        misses = _merged([misses, *(part for block in blocks for part in block)], "sum")
    return misses
