"""Finding the rows that have no entry, and making room for one in each."""

import numpy as np
from numba import uint64

from ..._runtime import kernel, over_chunks
from ..base.arrays import Array, allocate, as_unsigned, fits_unsigned, frozen, index_dtype
from ..base.move import take


@kernel
def _cross_off(rows: Array, start: int, stop: int, empty: Array) -> bool:
    descends, last = False, uint64(len(empty) - 1)
    for i in range(start, stop):
        descends |= rows[uint64(i)] < rows[uint64(max(i - 1, 0))]
        empty[min(uint64(rows[uint64(i)]), last)] = False
    return descends


@kernel
def _spread(source: Array, rows: Array, before: Array, start: int, stop: int, out: Array) -> None:
    last_row, last = uint64(len(before) - 1), uint64(len(out) - 1)
    for i in range(start, stop):
        shift = uint64(before[min(uint64(rows[uint64(i)]), last_row)])
        out[min(uint64(i) + shift, last)] = source[uint64(i)]


def find_empty(rows: Array, size: int) -> tuple[Array, bool]:
    """Mark which of `size` rows have no entry, and tell whether the entries are sorted by row."""
    empty = allocate((size,), bool)
    empty.fill(True)
    n = len(rows) if size else 0
    return empty, not any(over_chunks(lambda lo, hi: _cross_off(rows, lo, hi, empty), n))


def fill_gaps(rows: Array, empty: Array, arrays: list[Array], fills: list[Array]) -> list[Array]:
    """Insert an entry for each `empty` row among those sorted by `rows`, which come first."""
    n, dtype = len(rows), index_dtype(len(rows) + len(empty))
    before = frozen(np.cumsum(empty, dtype=dtype, out=allocate(empty.shape, dtype)))
    gaps = np.flatnonzero(empty).astype(rows.dtype)
    places = rows.searchsorted(gaps) + np.arange(len(gaps))

    def spread(source: Array, fill: Array) -> Array:
        if not fits_unsigned(source.dtype):
            return take(np.append(source, fill), spread(np.arange(n, dtype=dtype), np.array(n)))
        # Zeros, so that no stale memory shows if the rows have changed and leave a place unwritten.
        out = allocate((n + len(gaps),), source.dtype, zeroed=True)
        source = as_unsigned(frozen(source))
        over_chunks(lambda lo, hi: _spread(source, rows, before, lo, hi, as_unsigned(out)), n)
        out[places] = fill
        return out

    return list(map(spread, [rows, *arrays], [gaps, *fills]))
