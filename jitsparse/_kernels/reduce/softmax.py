"""The softmax within segments: two folds, with NumPy's vectorised exponential between them."""

import math

import numpy as np

from ..._runtime import CHUNK, over_chunks
from ..base.arrays import Array, frozen
from ..base.coords import mark_firsts, min_max
from ..base.move import compress
from ..base.offsets import over_runs
from ..sort.entries import positions, sort_flat
from .fold import Rows
from .reductions import inexact, reduce
from .segments import Runs, group


def softmax_within(table: Array, ids: Array) -> Array:
    """Normalise each column of `table` within the rows that share an id; drop negative ids."""
    dtype, (low, high) = inexact(table.dtype), min_max(ids)
    if low < 0:
        out, kept = np.zeros(table.shape, dtype), ids >= 0
        out[kept] = softmax_within(frozen(table[kept]), frozen(compress(kept, ids)[0]))
        return out
    if high > 2 * len(ids):
        ids, high = _renumbered(ids)
    segments, width = group(ids, high + 1, table.shape[1]), max(table.shape[1], 1)
    out = np.empty(table.shape, np.promote_types(dtype, np.float32))
    peaks = reduce("max", Rows(table), segments, out.dtype)

    def exponentiate(lo: int, hi: int) -> None:
        with np.errstate(all="ignore"):
            np.subtract(table[lo:hi], peaks.take(ids[lo:hi], axis=0), out=out[lo:hi])
            np.exp(out[lo:hi], out=out[lo:hi])

    def normalise(lo: int, hi: int) -> None:
        with np.errstate(all="ignore"):
            out[lo:hi] /= totals.take(ids[lo:hi], axis=0)

    step = math.ceil(CHUNK / 4 / width)
    over_chunks(exponentiate, len(ids), step)
    totals = reduce("sum", Rows(frozen(out)), segments, out.dtype)
    over_chunks(normalise, len(ids), step)
    return out.astype(dtype, copy=False)


def _renumbered(ids: Array) -> tuple[Array, int]:
    """The same grouping under ids without gaps, and the greatest of those."""
    # In halves, because no side of a shape can exceed the greatest int64.
    halves = frozen(ids.astype(np.int64) >> 32), frozen(ids & np.int64(2**32 - 1))
    keys, order = sort_flat(halves, (2**31, 2**32), positions(len(ids)))
    ranks, renumbered = mark_firsts((frozen(keys),))[:-1].cumsum() - 1, np.empty(len(ids), np.int64)
    renumbered[order] = ranks
    return frozen(renumbered), int(ranks[-1])


def softmax_of_runs(values: Array, offsets: Array) -> Array:
    """Normalise a vector between neighbouring offsets, a cache-sized range of runs at a time."""
    dtype = inexact(values.dtype)
    out = np.empty(len(values), np.promote_types(dtype, np.float32))

    def task(lo: int, hi: int) -> None:
        part = slice(offsets[lo], offsets[hi])
        runs = Runs.between(offsets[lo : hi + 1] - offsets[lo])
        own, lengths = out[part], runs.stops - runs.starts
        with np.errstate(all="ignore"):
            peaks = reduce("max", Rows(values[part, None]), runs, out.dtype)
            np.exp(np.subtract(values[part], peaks.repeat(lengths), out=own), out=own)
            own /= reduce("sum", Rows(frozen(own[:, None])), runs, out.dtype).repeat(lengths)

    over_runs(task, offsets, CHUNK // 2)
    return out.astype(dtype, copy=False)
