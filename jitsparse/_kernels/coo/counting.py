"""From entries to CSR by counting, where a counter for each row is cheap.

A transposed CSR matrix, and most that are read from files, need one stable pass by row. The sort
would take three, and on a few thousand entries its planning costs more than all of SciPy's work.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import uint64

from ..._runtime import CHUNK, kernel, over_chunks
from ..base.arrays import INT32_MAX, Array, Coords, Shape, as_unsigned, frozen, total_type
from ..base.coords import looks_shuffled
from ..base.intrinsics import add
from ..reduce.segments import ids_of_offsets, over_runs

_SMALL = 1 << 17  # Entries that stay in the cache over three passes.
_ROWS = 1 << 17  # Rows whose counters and open cache lines still beat the sort.
_SPARE = 1 << 12  # Counters that cost less than the call itself.


class Compressed(NamedTuple):
    offsets: Array
    columns: Array
    values: Array


@kernel
def _count(rows: Array, counts: Array) -> None:
    last = uint64(len(counts) - 1)
    for i in range(len(rows)):
        counts[min(uint64(rows[i]), last)] += 1


@kernel
def _to_cursors(counts: Array, offsets: Array) -> None:
    """Turn each task's counts into where it writes each row."""
    total = 0
    for row in range(len(offsets)):
        offsets[row] = total
        for task in range(len(counts)):
            counts[task, row], total = total, total + counts[task, row]


@kernel
def _place(
    rows: Array, columns: Array, values: Array, cursors: Array, to_columns: Array, to: Array
) -> None:
    last, end = uint64(len(cursors) - 1), uint64(len(to) - 1)
    for i in range(len(rows)):
        row = min(uint64(rows[i]), last)
        at = min(uint64(cursors[row]), end)
        cursors[row], to[at] = at + uint64(1), values[i]
        to_columns[at] = min(
            uint64(columns[i]), uint64(INT32_MAX)
        )  # Still out of bounds if it was.


@kernel
def _faults(offsets: Array, columns: Array, width: int) -> tuple[bool, int, int]:
    """Whether a column is out of bounds, and how often within rows they fall and repeat."""
    start, stop = offsets[0], offsets[-1]
    outside, falls, repeats = start < stop and uint64(columns[start]) >= uint64(width), 0, 0
    for i in range(uint64(start + 1), uint64(stop)):
        outside |= uint64(columns[i]) >= uint64(width)
        falls += columns[i] < columns[i - uint64(1)]
        repeats += columns[i] == columns[i - uint64(1)]
    for row in range(1, len(offsets)):  # What happens between rows does not count.
        first = offsets[row]
        if offsets[row - 1] < first < stop:
            falls -= columns[uint64(first)] < columns[uint64(first - 1)]
            repeats -= columns[uint64(first)] == columns[uint64(first - 1)]
    return outside, falls, repeats


@kernel
def _add_repeats(offsets: Array, columns: Array, values: Array, total: Any) -> int:
    """Merge in place, and return how many entries are left."""
    start = kept = 0
    for row in range(1, len(offsets)):
        for i in range(start, offsets[row]):
            if i > start and columns[uint64(i)] == columns[uint64(kept - 1)]:
                total = add(total, values[uint64(i)])
            else:
                total, kept = type(total)(values[uint64(i)]), kept + 1
            columns[uint64(kept - 1)], values[uint64(kept - 1)] = columns[uint64(i)], total
        start, offsets[row] = offsets[row], kept
    return kept


def _by_row(rows: Array, columns: Array, values: Array, height: int) -> Compressed:
    """Group entries stably. Those whose row is out of bounds come after the last offset."""
    n = len(rows)
    out = Compressed(np.empty(height + 1, np.int32), np.empty(n, np.int32), np.empty_like(values))
    tasks = 1 << (n // max(CHUNK, 16 * height)).bit_length()  # Short rows would share cache lines.
    cursors, size = np.zeros((tasks, height + 1), np.int32), -(-n // tasks)
    source, to = as_unsigned(values), as_unsigned(out.values)

    def place(lo: int, hi: int) -> None:
        _place(rows[lo:hi], columns[lo:hi], source[lo:hi], cursors[lo // size], out.columns, to)

    over_chunks(lambda lo, hi: _count(rows[lo:hi], cursors[lo // size]), n, size)
    _to_cursors(cursors, out.offsets)
    over_chunks(place, n, size)
    return out


def _repeats(m: Compressed, width: int) -> int | None:
    """How many entries repeat the one before; None if any is out of order or out of bounds."""
    found = over_runs(lambda lo, hi: _faults(m.offsets[lo : hi + 1], m.columns, width), m.offsets)
    outside, falls, repeats = map(sum, zip(*found, strict=True))
    return None if outside or falls or m.offsets[-1] < len(m.values) else repeats


def compress_by_counting(coords: Coords, shape: Shape, values: Array) -> Compressed | None:
    """A matrix as canonical CSR with int32 indices. None leaves it to the sort, as do errors."""
    (rows, columns), (height, width), n = coords, shape, len(values)
    most, total = min(4 * n + _SPARE, _ROWS), total_type(values.dtype)
    if total is None or n == 0 or max(n, width) > INT32_MAX or height > most:
        return None
    repeats = None
    if not looks_shuffled((columns,), (width,)):
        repeats = _repeats(m := _by_row(rows, columns, values, height), width)
    if repeats is None and n <= _SMALL and width <= most:
        offsets, rows, values = _by_row(columns, rows, values, width)
        if offsets[-1] == n:
            columns = frozen(ids_of_offsets(frozen(offsets), np.int32))
            repeats = _repeats(m := _by_row(frozen(rows), columns, frozen(values), height), width)
    if repeats is None or (repeats and n > _SMALL):
        return None
    kept = _add_repeats(*m, total(0)) if repeats else n
    return Compressed(m.offsets, m.columns[:kept], m.values[:kept])
