"""Sums of entries times rows of several dense tables, as in MTTKRP, with no table of products."""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from ..._runtime import CHUNK, helper, kernel, over_chunks
from ..._runtime.tuning import GATHER_AHEAD
from ..base.arrays import Array, Shape, allocate, frozen, index_dtype
from ..base.intrinsics import prefetch
from ..base.move import take
from ..base.offsets import descends
from ..sort import positions, sort_entries
from .mttkrp import mttkrp

_FEWEST = 256  # Entries in a task, which hands back two rows of totals.


class Factor(NamedTuple):
    table: Array
    ids: Array
    """The row of the table for each entry."""
    columns: Array
    """The column of the table for each of an entry's terms."""


@helper
def _row(table: Array, ids: Array, entry: int) -> Any:
    """The entry's row. A later one is prefetched at five places, which takes no division."""
    width = table.shape[1]
    later = int64(ids[uint64(min(entry + GATHER_AHEAD, len(ids) - 1))]) * width
    for quarter in range(5):
        prefetch(table, later + ((width - 1) * quarter >> 2))
    return min(uint64(ids[uint64(entry)]), uint64(len(table) - 1))


@helper
def _at(row: Array, columns: Array | None, factor: int, term: int) -> Any:
    if columns is None:
        return row[uint64(term)]
    return row[uint64(columns[factor, term])]


@helper
def _flush(totals: Array, out: Array) -> None:
    """Move the totals to `out`. Where they are more, each cell takes the sum of as many."""
    if len(totals) == len(out):
        for i in range(len(out)):
            out[i], totals[i] = totals[i], 0
        return
    depth = len(totals) // len(out)
    for i in range(len(out)):
        part = totals[i * depth : (i + 1) * depth]
        total, part[0] = part[0], 0
        for j in range(1, depth):
            total += part[uint64(j)]
            part[uint64(j)] = 0
        out[i] = total


@kernel
def _contract(
    rows: Array,
    values: Array,
    tables: tuple[Array, ...],
    ids: tuple[Array, ...],
    columns: Array | None,
    start: int,
    stop: int,
    scratch: Array,
    ends: Array,
    out: Array,
) -> tuple[int, int]:
    """Return the first and the last row. Other tasks may share those, so they go to `ends`."""
    totals, rest = scratch[0], scratch[1]  # `rest` is the product of the third and later factors.
    one, limit = type(totals[0])(1), uint64(len(out) - 1)
    first = row = min(uint64(rows[start]), limit)
    for entry in range(start, stop):
        current = min(uint64(rows[uint64(entry)]), limit)
        if current != row:
            if row == first:
                _flush(totals, ends[0])
            else:
                _flush(totals, out[row])
            row = current
        for factor in range(2, len(tables)):
            more = tables[factor][_row(tables[factor], ids[factor], entry)]
            for i in range(len(totals)):
                rest[i] = _at(more, columns, factor, i) * (rest[i] if factor > 2 else one)
        value = one * values[uint64(entry)]
        a, b = tables[0][_row(tables[0], ids[0], entry)], tables[1][_row(tables[1], ids[1], entry)]
        for i in range(len(totals)):
            term = value * _at(a, columns, 0, i) * _at(b, columns, 1, i)
            totals[i] += term * rest[i] if len(tables) > 2 else term
    _flush(totals, ends[1])
    return int64(first), int64(row)


def contract_entries(rows: Array, values: Array, factors: list[Factor], shape: Shape) -> Array:
    """For each row, the sum over its entries of the value times a row of each of the `factors`.

    There is at least one entry and there are two factors, whose tables have the dtype of `values`.
    An entry has equally many terms for each column of the result, which lie side by side.
    """
    out = allocate(shape, values.dtype, zeroed=True)
    total = np.dtype(np.complex128 if values.dtype.kind == "c" else f"{values.dtype.kind}8")
    index = index_dtype(max(shape[0], *(len(factor.table) for factor in factors)))
    rows = frozen(rows, index)  # One type for all indices, so that fewer loops are compiled.
    tables, ids = tuple(frozen(f.table) for f in factors), [frozen(f.ids, index) for f in factors]
    if descends(rows):
        (rows,), order = sort_entries((rows,), shape[:1], positions(len(rows)))
        values, *ids = (frozen(take(array, order)) for array in (values, *ids))
    width = len(factors[0].columns)
    is_aligned = all(np.array_equal(f.columns, np.arange(width)) for f in factors)
    columns = None if is_aligned else np.stack([factor.columns for factor in factors])

    def task(lo: int, hi: int) -> tuple[tuple[int, int], Array]:
        scratch, ends = np.zeros((2, width), total), np.zeros((2, shape[1]), total)
        arrays = rows, values, tables, tuple(ids), columns
        return _contract(*arrays, lo, hi, scratch, ends, out), ends

    is_mttkrp = is_aligned and len(factors) == 2 and width == shape[1] > 1
    if is_mttkrp and values.dtype.char in "fd" and all(t.shape[1] == width for t in tables):
        end_rows, ends = mttkrp(rows, values, tables, tuple(ids), out)
    else:
        parts = over_chunks(task, len(rows), max(CHUNK // width, _FEWEST))
        end_rows, ends = map(np.concatenate, zip(*parts, strict=True))
    starts = np.flatnonzero(np.diff(end_rows, prepend=-1))
    with np.errstate(all="ignore"):
        out[end_rows[starts]] = np.add.reduceat(ends, starts)
    return out
