"""CSR or CSC to DIA, if its entries fill a few diagonals, as those of a regular mesh do.

A product by diagonals reads no indices, and runs in vector registers.
"""

import numpy as np
from numba import int64, uint64

from ..._runtime import count_tasks, kernel, routine, run_tasks, threads_for
from ..base.arrays import Array
from ..base.compressed import Borrowed
from ..base.offsets import runs_of_task
from .passes import RowMatrix

_MOST = 255  # Diagonals, so that a byte can number them.
_PADDING = 1.5  # Cells for each entry, up to which DIA takes no more memory than CSR of float64.


@routine
def _place_rows(
    task: int,
    count: int,
    indptr: Array,
    indices: Array,
    data: Array,
    major_axis: int,
    slots: Array,
    most: int,
    out: Array,
) -> bool:
    """Add each entry to row ``slots[its diagonal] - 1`` of `out`.

    If `out` has no rows, mark the diagonals instead, and give up after `most` new ones.
    """
    first, last = runs_of_task(indptr, task, count)
    rows, is_marking = len(indptr) - 1, len(out) == 0
    columns = uint64(len(slots) - rows)
    for row in range(first, last):
        at, stop = uint64(indptr[row]), uint64(indptr[row + 1])
        if stop > uint64(len(data)):
            return False
        while at < stop:
            column = uint64(indices[at])
            if column >= columns:
                return False
            diagonal = column + uint64(rows - row)
            if slots[diagonal] == 0:
                if not is_marking or most == 0:
                    return False
                slots[diagonal], most = 1, most - 1
            elif not is_marking:
                out[uint64(slots[diagonal] - 1), uint64(row if major_axis else int64(column))] += (
                    data[at]
                )
            at += uint64(1)
    return True


@kernel
def _place(
    indptr: Array,
    indices: Array,
    data: Array,
    major_axis: int,
    slots: Array,
    most: int,
    out: Array,
    tasks: int,
    threads: int,
) -> bool:
    arguments = indptr, indices, data, major_axis, slots, most, out
    return run_tasks(_place_rows, tasks, threads, arguments)


def as_diagonals(m: Borrowed) -> RowMatrix | None:
    """None if the diagonals are too many or too empty, or the matrix is damaged."""
    most, tasks = min(int(_PADDING * m.nnz / max(m.shape)), _MOST), count_tasks(m.nnz)
    slots = np.zeros(sum(m.shape), np.uint8)

    def place(out: Array) -> bool:
        arrays = m.indptr, m.indices, m.data
        return _place(*arrays, m.major_axis, slots, most, out, tasks, threads_for(tasks))

    if not place(np.empty((0, 0), m.dtype)) or not 0 < len(used := slots.nonzero()[0]) <= most:
        return None
    slots[used] = np.arange(1, len(used) + 1)
    if not place(data := np.zeros((len(used), m.shape[1]), m.dtype)):
        return None
    offsets = m.n_major - used if m.major_axis else used - m.n_major
    return RowMatrix(m.indptr[:0], offsets.astype(m.indices.dtype), data.ravel())
