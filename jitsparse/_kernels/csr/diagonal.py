"""Making room for a diagonal in a canonical matrix."""

import numpy as np
from numba import uint64

from ..._runtime import kernel
from ..base.arrays import Array, as_unsigned
from ..base.compressed import Arrays, Compressed
from ..base.intrinsics import copy_range
from ..base.offsets import offsets_of_lengths, over_runs
from .builder import build_counted


@kernel
def _find(indptr: Array, indices: Array, first: int, before: Array, is_absent: Array) -> None:
    """For each row, the entries before its column on the diagonal, which starts at `first`."""
    for row in range(len(before)):
        count, found = 0, False
        for i in range(uint64(indptr[row]), uint64(indptr[row + 1])):
            count += indices[i] < first + row
            found |= indices[i] == first + row
        before[row], is_absent[row] = count, not found


def find_diagonal(m: Compressed) -> tuple[Array, Array]:
    """For each cell of the main diagonal: its place within its row, and whether it is absent."""
    n = min(m.shape)
    before, is_absent = np.empty(n, np.int64), np.empty(n, bool)
    over_runs(
        lambda lo, hi: _find(m.indptr[lo : hi + 1], m.indices, lo, before[lo:hi], is_absent[lo:hi]),
        m.indptr[: n + 1],
    )
    return before, is_absent


def with_diagonal(m: Compressed, before: Array, is_absent: Array, values: Array) -> Arrays:
    """New arrays with these `values` on the diagonal that `find_diagonal` found."""
    n, lengths = len(before), m.lengths()
    lengths[:n] += is_absent
    indptr = offsets_of_lengths(lengths)
    gaps = (indptr[:n] + before)[is_absent]

    def fill(lo: int, hi: int, indices: Array, data: Array) -> None:
        own, (first, last) = m.block(lo, hi), gaps.searchsorted(indptr[[lo, hi]])
        sources, outs = (own.indices, as_unsigned(own.data)), (indices, as_unsigned(data))
        _copy_around(*sources, gaps[first:last] - indptr[lo], *outs)
        rows = np.arange(lo, min(hi, n))
        places = indptr[rows] + before[rows] - indptr[lo]
        indices[places], data[places] = rows, values[rows]

    return build_counted(fill, indptr, m.indices.dtype, m.dtype)


@kernel
def _copy_around(indices: Array, data: Array, gaps: Array, to_indices: Array, to: Array) -> None:
    """Copy the entries to all places but the `gaps`, which rise and make up the difference."""
    start = 0
    for skipped in range(len(gaps) + 1):
        stop = gaps[skipped] if skipped < len(gaps) else len(to)
        copy_range(indices, start - skipped, stop - start, to_indices, start)
        copy_range(data, start - skipped, stop - start, to, start)
        start = stop + 1
