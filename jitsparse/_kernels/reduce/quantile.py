"""Quantiles within segments: one sort by segment and value, then a look-up in each run."""

import itertools
from typing import Any

import numpy as np

from ..._runtime import CHUNK, kernel, over_chunks
from ..base.arrays import Array, allocate, frozen
from ..base.coords import min_max, raise_changed
from ..base.move import compress, take
from ..base.offsets import offsets_of_sorted, row_offsets
from ..sort.entries import positions, sort_entries
from .segments import raise_past_end

_FEW = 64  # Segments whose turns in a Python loop cost as much as one column's.


@kernel
def _interpolate(values: Array, offsets: Array, shares: Array, out: Array) -> None:
    for s in range(len(offsets) - 1):
        run = values[offsets[s] : offsets[s + 1]]
        for j in range(len(shares)):
            if len(run) == 0 or np.isnan(run[-1]):
                out[s, j] = np.nan
                continue
            at = shares[j] * (len(run) - 1)
            below, part = run[int(at)], at - int(at)
            above = run[int(at) + 1] if part else below
            if np.isfinite(above - below):
                out[s, j] = below + (above - below) * part
            else:  # The form above would make NaN of an infinity.
                out[s, j] = below * (1 - part) + above * part if part else below


@kernel
def _invert_weights(
    values: Array, offsets: Array, shares: Array, out: Array, weights: Array
) -> None:
    """Overwrites `weights` with their running totals."""
    for s in range(len(offsets) - 1):
        start, stop, total = offsets[s], offsets[s + 1], 0.0
        for i in range(start, stop):
            weights[i] = total = total + weights[i]
        for j in range(len(shares)):
            lo, hi = start, stop - 1
            while lo < hi:
                middle = (lo + hi) // 2
                reaches = weights[middle] > 0 and weights[middle] / total >= shares[j]
                lo, hi = (lo, middle) if reaches else (middle + 1, hi)
            out[s, j] = values[lo] if total > 0 and not np.isnan(values[stop - 1]) else np.nan


def quantiles(
    table: Array,
    ids: Array,
    size: int | None,
    shares: Array,
    weights: Array | None,
    dtype: np.dtype[Any],
) -> Array:
    """Return an array of shape (shares, segments, columns)."""
    low, high = min_max(ids)
    size = max(high + 1, 0) if size is None else size
    if high >= size:
        raise_past_end(ids, size)
    out, entries = allocate((len(shares), size, table.shape[1]), dtype), positions(len(ids))
    if low < 0:
        ids, entries = compress(ids >= 0, ids, entries)
    if size < _FEW * (table.shape[1] - 1):
        (owners,), order = sort_entries((frozen(ids),), (size,), entries)
        _by_segment(table, order, row_offsets(frozen(owners), size), shares, weights, out)
        return out
    for column in range(table.shape[1]):
        values = take(table[:, column], entries)
        digits = _sortable(values)
        coords = tuple(frozen(axis, np.int64) for axis in (ids, *digits))
        (owners, *_), order = sort_entries(coords, (size, *[2**32] * len(digits)), entries)
        if (offsets := offsets_of_sorted(frozen(owners), size)) is None:
            raise_changed()
        ranked = take(table[:, column], order).astype(np.float64, copy=False)
        masses = None if weights is None else take(weights, order)
        out[:, :, column] = _look_up(ranked, offsets, shares, masses).T
    return out


def _by_segment(
    table: Array, order: Array, offsets: Array, shares: Array, weights: Array | None, out: Array
) -> None:
    """For wide rows: NumPy sorts all the columns of a segment at once."""

    def task(lo: int, hi: int) -> None:
        values = np.ascontiguousarray(table[order, lo:hi].T, np.float64)
        masses = None if weights is None else np.empty(values.shape)
        for start, stop in runs:
            own = values[:, start:stop]
            if masses is not None and weights is not None:
                masses[:, start:stop] = weights[order[start:stop]][own.argsort(stable=True)]
            own.sort()
        bounds = np.append(np.add.outer(np.arange(hi - lo) * len(order), offsets[:-1]), values.size)
        found = _look_up(values.ravel(), bounds, shares, None if masses is None else masses.ravel())
        out[:, :, lo:hi] = found.reshape(hi - lo, len(offsets) - 1, len(shares)).T

    runs = [run for run in itertools.pairwise(offsets.tolist()) if run[0] < run[1]]
    over_chunks(task, table.shape[1], max(CHUNK // max(len(order), 1), min(len(runs), 16), 1))


def _look_up(values: Array, offsets: Array, shares: Array, weights: Array | None) -> Array:
    out = np.empty((len(offsets) - 1, len(shares)))

    def task(lo: int, hi: int) -> None:
        arguments = values, offsets[lo : hi + 1], shares, out[lo:hi]
        if weights is None:
            _interpolate(*arguments)
        else:
            _invert_weights(*arguments, weights)

    over_chunks(task, len(out), max(len(out) * CHUNK // max(len(values), out.size, CHUNK), 1))
    return out


def _sortable(values: Array) -> list[Array]:
    """Digits of 32 bits, most significant first, that sort as the values do. NaN comes last."""
    floats = values.astype(np.promote_types(values.dtype, np.float32))
    floats[np.isnan(floats)] = np.nan  # Whatever its sign was.
    signed, width = floats.view(f"i{floats.itemsize}"), 8 * floats.itemsize
    # Negative floats sort backwards as integers: flip all their bits, and the sign of the others.
    keys = (signed ^ (signed >> width - 1 | np.iinfo(signed.dtype).min)).view(f"u{floats.itemsize}")
    return [keys] if width == 32 else [keys >> 32, keys & 2**32 - 1]
