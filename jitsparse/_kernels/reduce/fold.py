"""The driver of the one segment reducer: how a fold is cut into tasks and put together again."""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..._runtime import CHUNK, count_private_tasks, each, over_chunks
from ..base.arrays import Array, allocate, frozen
from .dense_rows import layout_of
from .fold_loops import loops, value
from .segments import Runs, Scattered, Segments, raise_past_end
from .sum_rows import sum_rows

_TASK = 2 * CHUNK  # Elements in a task; folding one takes well under a nanosecond.
_ENOUGH = 32  # Past so many tasks they grow instead, since each hand-off restarts the prefetching.
_NEAR = 1 << 20  # Bytes of accumulators that stay in a near cache without prefetching.
_AHEAD = 64  # Past that size, accumulators asked for before their turn.
_NO_CENTERS = frozen(np.empty(0))


class Rows(NamedTuple):
    """What is folded: entry i is row ``data[indices[i]]``, or ``data[i]``, with ``weights[i]``."""

    data: Array
    indices: Array | None = None
    weights: Array | None = None

    @property
    def entries(self) -> int:
        return len(self.data if self.indices is None else self.indices)

    @property
    def width(self) -> int:
        return self.data.shape[1]


class Fold(NamedTuple):
    """Start from `identity`, whose type is the accumulator's, and `combine` each entry's `term`."""

    combine: np.ufunc
    identity: Any
    term: Callable[..., Any] = value
    centers: Array | None = None


def fold(
    how: Fold,
    rows: Rows,
    segments: Segments,
    dtype: DTypeLike | None = None,
    divisors: Array | None = None,
) -> Array:
    """Return one row a segment, divided by that segment's divisor and rounded once to `dtype`."""
    dtype = how.identity.dtype if dtype is None else np.dtype(dtype)
    if rows.width == 0:
        return np.empty((segments.size, 0), dtype)
    if isinstance(segments, Scattered):
        return _finish(_fold_scattered(how, rows, segments), divisors, dtype)
    out = allocate((segments.size, rows.width), dtype)
    divisors = None if divisors is None else frozen(divisors)
    limit = math.ceil(_TASK / rows.width)
    if _fold_runs(how, rows, segments, limit, divisors, out):
        long = np.flatnonzero(segments.stops - segments.starts > limit)
        totals = _fold_in_pieces(how, rows, segments, long, limit)
        out[long] = _finish(totals, None if divisors is None else divisors[long], dtype)
    return out


def _finish(totals: Array, divisors: Array | None, dtype: np.dtype[Any]) -> Array:
    return (totals if divisors is None else totals / divisors[:, None]).astype(dtype, copy=False)


def _flat(centers: Array | None, lo: int = 0, hi: int | None = None) -> Array:
    return _NO_CENTERS if centers is None else frozen(centers[lo:hi].ravel())


def _fold_runs(
    how: Fold, rows: Rows, runs: Runs, limit: int, divisors: Array | None, out: Array
) -> bool:
    """Fill `out` but for runs longer than `limit`, and return whether there are any."""
    compiled = loops(how.term, how.combine)

    is_sum = how.term is value and how.combine is np.add and rows.data.dtype.kind == "f"
    layout = layout_of(rows.width) if is_sum and out.dtype.kind == "f" and rows.width > 1 else None
    source = rows.data.ravel(), rows.indices, rows.weights

    def task(bounds: tuple[int, int]) -> bool:
        lo, hi = bounds
        by = None if divisors is None else divisors[lo:hi]
        work = by, runs.starts[lo:hi], runs.stops[lo:hi], rows.entries, limit, out[lo:hi].ravel()
        if layout:
            return sum_rows(layout.blocks, layout.lanes)(*source, *work, rows.width, layout.panel)
        start = _flat(how.centers, lo, hi), how.identity
        if rows.width == 1:
            return compiled.runs_of_scalars(*source, *work, *start)
        return compiled.runs_of_rows(
            *source, *work, *start, np.empty(rows.width, how.identity.dtype)
        )

    if max(rows.entries, runs.size) <= limit:
        return task((0, runs.size))
    # A task ends after so many entries, or after so many segments: the empty ones cost time too.
    step = min(max(rows.entries // _ENOUGH, limit), 8 * limit)
    by_entries = runs.starts.searchsorted(np.arange(0, rows.entries, step)).tolist()
    cuts = sorted({*by_entries, *range(0, runs.size, max(step // 8, 1)), runs.size})
    return any(each(task, list(itertools.pairwise(cuts))))


def _fold_in_pieces(how: Fold, rows: Rows, runs: Runs, long: Array, limit: int) -> Array:
    """Fold the `long` runs, each cut into pieces so that threads can share it."""
    pieces = -((runs.starts[long] - runs.stops[long]) // limit)
    owners, firsts = np.repeat(long, pieces), pieces.cumsum() - pieces
    starts = runs.starts[owners] + (np.arange(len(owners)) - np.repeat(firsts, pieces)) * limit
    cut = Runs(frozen(starts), frozen(np.minimum(starts + limit, runs.stops[owners])))
    if how.centers is not None:
        how = how._replace(centers=how.centers[owners])
    partial = np.empty((len(owners), rows.width), how.identity.dtype)
    _fold_runs(how, rows, cut, limit, None, partial)
    return how.combine.reduceat(partial, firsts, dtype=partial.dtype)


def _fold_scattered(how: Fold, rows: Rows, segments: Scattered) -> Array:
    """Give each task its own accumulators, and combine them in the order of the tasks."""
    ids, size = segments
    loop, centers = loops(how.term, how.combine).scattered, _flat(how.centers)
    width = None if rows.width == 1 else rows.width
    tasks = count_private_tasks(len(ids), size, rows.width)
    private = np.empty((tasks, size * rows.width), how.identity.dtype)
    source = rows.data.ravel(), rows.indices, rows.weights
    ahead = _AHEAD if private[0].nbytes > _NEAR else None

    def task(t: int) -> None:
        private[t] = how.identity
        lo, hi = t * len(ids) // tasks, (t + 1) * len(ids) // tasks
        if loop(*source, centers, ids, lo, hi, width, ahead, private[t]):
            raise_past_end(ids, size)

    each(task, range(tasks))
    if tasks == 1:
        return private.reshape(size, rows.width)
    totals = np.empty_like(private[0])

    def merge(lo: int, hi: int) -> None:
        with np.errstate(all="ignore"):
            how.combine.reduce(private[:, lo:hi], dtype=totals.dtype, out=totals[lo:hi])

    over_chunks(merge, len(totals), max(_TASK // tasks, 1 << 12))
    return totals.reshape(size, rows.width)
