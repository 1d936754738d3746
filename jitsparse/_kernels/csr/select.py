"""Keeping some of a matrix's entries, rows or columns."""

from typing import Any

import numpy as np
from numba import int64, uint64

from ..._runtime import CHUNK, kernel, over_chunks, routine, run_tasks, threads_for
from ..base.arrays import Array, allocate, as_unsigned, frozen
from ..base.compressed import Borrowed, Compressed, raise_bad_indptr
from ..base.intrinsics import LANES, copy_range, lanes_from, lowest_bit, prefetch
from ..base.offsets import ROW_COST, offsets_of_lengths, over_runs, runs_of_task
from .builder import build_bounded, count_filling_tasks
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
def find_rows(indptr: Array, nnz: int, rows: Array, starts: Array, room: Array) -> bool:
    """Where each row starts, and the offsets of their lengths. Negative rows count from the end.

    False if a row, or its part of `indptr`, is out of bounds.
    """
    room[0] = total = 0
    for at in range(len(rows)):
        row = int64(rows[at])
        row = row + len(indptr) - 1 if row < 0 else row
        if not 0 <= row < len(indptr) - 1:
            return False
        start, stop = int64(indptr[uint64(row)]), int64(indptr[uint64(row + 1)])
        if not 0 <= start <= stop <= nnz:
            return False
        total += stop - start
        starts[at], room[at + 1] = start, total
    return True


@routine
def _copy_part(
    task: int,
    count: int,
    starts: Array,
    room: Array,
    indices: Array,
    data: Array,
    to_indices: Array,
    to: Array,
) -> bool:
    first, last = runs_of_task(room, task, count)
    for row in range(first, last):
        soon = starts[min(row + _SOON, last - 1)]
        for line in range(0, 32, 16):
            prefetch(indices, soon + line)
            prefetch(data, soon + line)
        copy_range(indices, starts[row], room[row + 1] - room[row], to_indices, room[row])
        copy_range(data, starts[row], room[row + 1] - room[row], to, room[row])
    return True


@kernel
def copy_rows(
    starts: Array,
    room: Array,
    indices: Array,
    data: Array,
    to_indices: Array,
    to: Array,
    tasks: int,
    threads: int,
) -> None:
    run_tasks(_copy_part, tasks, threads, (starts, room, indices, data, to_indices, to))


def _copied(m: Borrowed, starts: Array, room: Array) -> tuple[Array, Array]:
    """The indices and the data of some stretches of entries, one after the other."""
    nnz = room.item(-1)
    indices, data = allocate((nnz,), m.indices.dtype), allocate((nnz,), m.dtype)
    tasks = count_filling_tasks(nnz // 2 + 4 * ROW_COST * len(starts), nnz)
    outs = indices, as_unsigned(data), tasks, threads_for(tasks)
    copy_rows(starts, room, m.indices, as_unsigned(m.data), *outs)
    return indices, data


@kernel
def map_columns(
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
    """As `map_columns` for a range, of at least `LANES` indices. It visits only those it keeps."""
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


def take_block(m: Borrowed, rows: Array, columns: Array | None) -> Compressed:
    """Some rows, and some distinct columns or all. Both are in bounds; entries keep their order.

    It costs only those rows. The result's arrays are new and writable.
    """
    starts, room = np.empty(len(rows), np.int64), np.empty(len(rows) + 1, np.int64)
    if not find_rows(m.indptr, m.nnz, rows, starts, room):
        raise_bad_indptr()
    shape = m.shape_for(len(rows), m.n_minor if columns is None else len(columns))
    if columns is None:
        return Compressed(room, *_copied(m, starts, room), shape, m.major_axis)
    stops, source = starts + np.diff(room), (m.indices, as_unsigned(m.data))
    bounds = _bounds_if_range(columns, m.indices.dtype)
    if bounds is not None and room[-1] >= _LONG * len(rows):
        # A range of columns is a range of each sorted row, and is copied in one piece.
        found = over_runs(lambda a, b: _narrow(starts[a:b], stops[a:b], m.indices, *bounds), room)
        room = offsets_of_lengths(stops - starts)
        if all(found):
            indices, data = _copied(m, starts, room)
            indices -= bounds[0]
            return Compressed(room, indices, data, shape, m.major_axis)
    if bounds is not None and m.nnz >= LANES and 2 * len(columns) <= m.n_minor:
        loop, wanted = _keep_range, bounds
    else:
        loop, wanted = map_columns, np.full(m.n_minor, -1, m.indices.dtype)
        wanted[columns] = np.arange(len(columns))

    def fill(lo: int, hi: int, ends: Array, indices: Array, data: Array) -> None:
        outs = ends, indices, as_unsigned(data)
        if not loop(starts[lo:hi], stops[lo:hi], *source, wanted, *outs):
            m.raise_outside()

    return Compressed(*build_bounded(fill, room, m.indices.dtype, m.dtype), shape, m.major_axis)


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
    """`indptr` is a checked copy of `to_indptr`. One call, so that Ctrl-C cannot come halfway.

    The room that is freed holds zeros, so the matrix is the same one even before it is pruned.
    """
    at = uint64(0)
    for row in range(1, len(indptr)):
        for i in range(uint64(indptr[row - 1]), uint64(indptr[row])):
            indices[at], data[at], at = indices[i], data[i], at + uint64(data[i] != 0)
        to_indptr[row] = at
    for i in range(at, uint64(len(data))):
        data[i] = 0
