"""Which items the rankings show. This belongs to no single row, and so is kept by item."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._formats.order import canonical
from ..._formats.read import read_coo
from ..._kernels.base.arrays import Array, index_dtype
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import Order
from ..._kernels.base.move import compress
from ..._runtime import each
from ..._tensor.tensor import as_tensor
from ..scores.ties import Tied
from .batch import Batch

_BLOCKS = 4  # Blocks of rows whose tied items are held at once.


class Coverage(NamedTuple):
    ranks: Coo
    """For each item, the least k at which some row is sure to show it."""
    misses: Sequence[Coo]
    """For each cutoff and item, the log of the chance that no tie across the cutoff shows it."""

    def shares(self, cutoffs: Array) -> list[float]:
        """The expected share of the items that is shown, at each cutoff."""
        (ids,), (items,), shown = self.ranks.coords, self.ranks.shape, []
        for k, misses in zip(cutoffs, self.misses, strict=True):
            sure = ids[self.ranks.values <= k]
            maybe = misses.values[~np.isin(misses.coords[0], sure)]
            shown.append(float(len(sure) - np.expm1(maybe).sum()))
        return [count / items if items else np.nan for count in shown]

    def to_plain(self) -> dict[str, Any]:
        """Two tensors, as pickles hold them."""
        which = np.repeat(np.arange(len(self.misses)), [x.nnz for x in self.misses])
        ids, logs = map(
            np.concatenate, zip(*((*x.coords, x.values) for x in self.misses), strict=True)
        )
        misses = Coo([which, ids], logs, (len(self.misses), *self.ranks.shape))
        return {"ranks": as_tensor(self.ranks), "misses": as_tensor(misses)}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Coverage":
        ranks, misses = read_coo(plain["ranks"]), read_coo(plain["misses"])
        (which, ids), cutoffs = misses.coords, range(misses.shape[0])
        return cls(
            ranks, [Coo([ids[which == c]], misses.values[which == c], ranks.shape) for c in cutoffs]
        )


def joined(parts: Sequence[Coverage]) -> Coverage:
    ranks, misses = zip(*parts, strict=True)
    return Coverage(_merged(ranks, "min"), [_merged(x, "sum") for x in zip(*misses, strict=True)])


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
    misses = [Coo([places[:0]], np.empty(0), (items,), Order.CANONICAL)] * len(batch.cutoffs)
    if batch.overflow is not None:
        # Give each place the bounds of its group of tied items.
        differs = (scores[:, 1:] != scores[:, :-1]) | (ids[:, 1:] < 0)
        edges = np.pad(differs, ((0, 0), (1, 1)), constant_values=True)
        starts = np.maximum.accumulate(np.where(edges[:, :-1], places, 0), axis=1)
        stops = np.where(edges[:, 1:], stops, len(places))
        stops = np.minimum.accumulate(stops[:, ::-1], axis=1)[:, ::-1]
        is_shown &= (stops < len(places)) | (batch.overflow.unranked == 0)[:, None]
        misses = [_ranked_misses(batch, k, is_shown, starts, stops, items) for k in batch.cutoffs]
        _add_overflow(batch, batch.overflow.unranked, starts[:, -1], misses)
    return Coverage(_least_ranks(is_shown.ravel(), ids.ravel(), stops.ravel(), items), misses)


def _least_ranks(is_shown: Array, ids: Array, ranks: Array, items: int) -> Coo:
    if not is_shown.all():
        ids, ranks = compress(is_shown, ids, ranks)
    if items > len(ids):
        return canonical(Coo([ids], ranks, (items,)), "min")
    never = np.iinfo(ranks.dtype).max
    least = np.full(items, never, ranks.dtype)  # With a place for every item, nothing is sorted.
    np.minimum.at(least, ids, ranks)  # `segment_min` would have `evaluate` compile three kernels.
    shown = np.flatnonzero(least != never)
    return Coo([shown], least[shown], (items,), Order.CANONICAL)


def _ranked_misses(
    batch: Batch, k: int, is_shown: Array, starts: Array, stops: Array, items: int
) -> Coo:
    """Of groups that lie wholly inside the ranking, and that the cutoff divides."""
    cut = is_shown & (starts < k) & (k < stops)
    logs = np.log((stops[cut] - k) / (stops[cut] - starts[cut]))
    return canonical(Coo([batch.ranking.ids[cut].astype(index_dtype(items))], logs, (items,)))


def _add_overflow(batch: Batch, unranked: Array, starts: Array, misses: list[Coo]) -> None:
    """Add the groups that go on past the ranking. Their items are found by scoring again."""
    source, sizes = batch.problem.source, batch.ranking.ids.shape[1] - starts + unranked
    overflows = (unranked > 0) & batch.weighs
    if not overflows.any():
        return
    logs = np.log1p(-np.maximum(batch.k - starts, 0) * overflows / sizes)

    def find(lo: int, hi: int) -> list[tuple[Array, Tied]]:
        if not overflows[lo - batch.lo : hi - batch.lo].any():
            return []
        return [(logs[:, rows], part) for rows, part in batch.tied(lo, hi)]

    def add(parts: list[tuple[Array, Tied]], c: int) -> None:
        """One cutoff at a time, so that the parts' items are not held once for each."""
        shape, spread = misses[c].shape, (part.spread(own[c]) for own, part in parts)
        new = [Coo([ids.astype(index_dtype(shape[0]))], totals, shape) for ids, totals in spread]
        misses[c] = _merged([misses[c], *new], "sum")

    step = _BLOCKS * source.block_size(depth := batch.ranking.ids.shape[1])
    for lo in range(batch.lo, batch.hi, step):
        blocks = source.over_blocks(find, lo, min(lo + step, batch.hi), depth)
        if parts := [part for block in blocks for part in block]:
            each(functools.partial(add, parts), range(len(misses)))
