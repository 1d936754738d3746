"""Keeping some of a matrix's entries, rows or columns."""

from typing import Any

import numpy as np
from numba import uint64

from ..._runtime import CHUNK, kernel, over_chunks
from ..base.arrays import Array, as_unsigned, frozen
from ..base.compressed import Compressed
from ..base.intrinsics import LANES, copy_range, lanes_from, lowest_bit, prefetch
from ..base.move import take
from ..base.offsets import offsets_of_lengths, over_runs
from .builder import build_bounded, build_counted
from .order import with_order

_SOON = 6  # Rows that are asked for before their turn.
_LONG = 64  # Entries in an average row, from which it pays to look for a range of columns first.


@kernel
def _keep_marked(
    indptr: Array,
    indices: Array,
    data: Array,
    keep: Array,
    ends: Array,
    to_indices: Array,
    to: Array,
) -> None:
    at = uint64(0)
    for row in range(len(ends)):
        for i in range(uint64(indptr[row]), uint64(indptr[row + 1])):
            to_indices[at], to[at] = indices[i], data[i]  # Overwritten next, unless it is kept.
            at += uint64(keep[i] != 0)
        ends[row] = at


def keep_entries(m: Compressed, keep: Array) -> Compressed:
    """The entries for which `keep`, one bool for each, is true."""
    m, marks = with_order(m), frozen(keep).view(np.uint8)

    def fill(lo: int, hi: int, ends: Array, indices: Array, data: Array) -> None:
        source = m.indptr[lo : hi + 1], m.indices, as_unsigned(m.data)
        _keep_marked(*source, marks, ends, indices, as_unsigned(data))

    return m.with_arrays(*build_bounded(fill, m.indptr, m.indices.dtype, m.dtype), m.order)


@kernel
def _copy_rows(
    starts: Array, stops: Array, indices: Array, data: Array, to_indices: Array, to: Array
) -> None:
    at = 0
    for row in range(len(starts)):
        soon = starts[min(row + _SOON, len(starts) - 1)]
        for line in range(0, 32, 16):
            prefetch(indices, soon + line)
            prefetch(data, soon + line)
        copy_range(indices, starts[row], stops[row] - starts[row], to_indices, at)
        copy_range(data, starts[row], stops[row] - starts[row], to, at)
        at += stops[row] - starts[row]


@kernel
def _map_columns(
    starts: Array,
    stops: Array,
    indices: Array,
    data: Array,
    places: Array,
    ends: Array,
    to_indices: Array,
    to: Array,
) -> bool:
    at = uint64(0)
    for row in range(len(ends)):
        for i in range(uint64(starts[row]), uint64(stops[row])):
            column = uint64(indices[i])
            if column >= uint64(len(places)):
                return False
            to_indices[at], to[at] = places[column], data[i]  # Overwritten next, unless it is kept.
            at += uint64(places[column] >= 0)
        ends[row] = at
    return True


@kernel
def _keep_range(
    starts: Array,
    stops: Array,
    indices: Array,
    data: Array,
    bounds: Array,
    ends: Array,
    to_indices: Array,
    to: Array,
) -> bool:
    """As `_map_columns` for a range, of at least `LANES` indices. It visits only those it keeps."""
    at, low, high, final = uint64(0), bounds[0], bounds[1], len(indices) - LANES
    for row in range(len(ends)):
        for block in range(starts[row], stops[row], LANES):
            first = min(block, final)  # The last block of all overlaps the one before.
            inside = lanes_from(indices, first, low) & ~lanes_from(indices, first, high)
            inside >>= uint64(block - first)
            inside &= ~uint64(0) >> uint64(max(block + LANES - stops[row], 0))
            while inside:
                i = uint64(block) + lowest_bit(inside)
                to_indices[at], to[at] = indices[i] - low, data[i]
                at, inside = at + uint64(1), inside & inside - uint64(1)
        ends[row] = at
    return True


@kernel
def _narrow(starts: Array, stops: Array, indices: Array, low: Any, high: Any) -> bool:
    """Cut each row down to its columns ``low:high``. False if those do not lie side by side."""
    for row in range(len(starts)):
        own, before, inside, found = indices[starts[row] : stops[row]], 0, 0, 0
        for i in range(len(own)):
            before += own[i] < low
            inside += (own[i] >= low) & (own[i] < high)
        own = own[before : before + inside]
        for i in range(len(own)):
            found += (own[i] >= low) & (own[i] < high)
        if found != inside:
            return False
        starts[row] += before
        stops[row] = starts[row] + inside
    return True


def _bounds_if_range(columns: Array | None, dtype: np.dtype[Any]) -> Array | None:
    """The first column and the one after the last, if they follow one another."""
    if columns is None or len(columns) == 0 or (np.diff(columns) != 1).any():
        return None
    return np.array([columns[0], columns[-1] + 1], dtype)


def take_block(m: Compressed, rows: Array, columns: Array | None) -> Compressed:
    """Some rows, and some distinct columns or all. Both are in bounds; entries keep their order.

    It costs only those rows, and checks their pointers: `m` may be borrowed.
    """
    starts, stops = (take(m.indptr[end:], rows).astype(np.int64) for end in (0, 1))
    if not ((starts >= 0) & (starts <= stops) & (stops <= m.nnz)).all():
        raise ValueError("indptr must rise from 0 to the number of entries")
    room, source = offsets_of_lengths(stops - starts), (m.indices, as_unsigned(m.data))
    shape, first = m.shape_for(len(rows), m.n_minor if columns is None else len(columns)), 0
    bounds = _bounds_if_range(columns, m.indices.dtype)
    if bounds is not None and room[-1] >= _LONG * len(rows):
        # A range of columns is a range of each sorted row, and is copied in one piece.
        if all(over_runs(lambda a, b: _narrow(starts[a:b], stops[a:b], m.indices, *bounds), room)):
            columns, first = None, bounds[0]
        room = offsets_of_lengths(stops - starts)
    if columns is None:

        def copy(lo: int, hi: int, indices: Array, data: Array) -> None:
            _copy_rows(starts[lo:hi], stops[lo:hi], *source, indices, as_unsigned(data))
            if first:
                indices -= first

        arrays = build_counted(copy, room, m.indices.dtype, m.dtype)
        return m._replace(shape=shape).with_arrays(*arrays, None)
    if bounds is not None and m.nnz >= LANES and 2 * len(columns) <= m.n_minor:
        loop, wanted = _keep_range, bounds
    else:
        loop, wanted = _map_columns, np.full(m.n_minor, -1, m.indices.dtype)
        wanted[columns] = np.arange(len(columns))

    def fill(lo: int, hi: int, ends: Array, indices: Array, data: Array) -> None:
        outs = ends, indices, as_unsigned(data)
        if not loop(starts[lo:hi], stops[lo:hi], *source, wanted, *outs):
            m.raise_outside()

    arrays = build_bounded(fill, room, m.indices.dtype, m.dtype)
    return m._replace(shape=shape).with_arrays(*arrays, None)


def has_zeros(data: Array) -> bool:
    return any(over_chunks(lambda lo, hi: _has_zeros(data[lo:hi]), len(data), 4 * CHUNK))


@kernel
def _has_zeros(data: Array) -> bool:
    for start in range(0, len(data), 1024):
        part, found = data[start : start + 1024], False
        for i in range(len(part)):
            found |= part[i] == 0
        if found:
            return True
    return False


@kernel
def drop_zeros_in_place(indptr: Array, indices: Array, data: Array, to_indptr: Array) -> None:
    """`indptr` is a checked copy of `to_indptr`. One call, so that Ctrl-C cannot come halfway."""
    at = uint64(0)
    for row in range(1, len(indptr)):
        for i in range(uint64(indptr[row - 1]), uint64(indptr[row])):
            indices[at], data[at], at = indices[i], data[i], at + uint64(data[i] != 0)
        to_indptr[row] = at
