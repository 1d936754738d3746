"""The product of two CSR matrices, as a dense array."""

import numpy as np
from numba import uint64

from ..._runtime import kernel
from ..._runtime.tuning import IN_ROW_AHEAD
from ..base.arrays import Array
from ..base.compressed import Arrays, Compressed
from ..base.offsets import offsets_of_lengths, over_runs
from .spgemm import count_products, row_named_by
from .spmv import add_to_columns

_TASK = 1 << 21  # Threads that touch a fresh huge page together would both clear it.


@kernel
def _multiply_rows(a: Arrays, b: Arrays, out: Array) -> bool:
    (a_indptr, a_indices, a_data), (_, b_indices, b_data) = a, b
    for row in range(len(out)):
        totals = out[row]
        for column in range(len(totals)):
            totals[column] = 0
        for i in range(uint64(a_indptr[row]), uint64(a_indptr[row + 1])):
            start, stop = row_named_by(a_indices, i, b)
            own = uint64(start), uint64(stop)
            if not add_to_columns(b_indices, b_data, *own, IN_ROW_AHEAD, a_data[i], totals):
                return False
    return True


def product_to_dense(a: Compressed, b: Compressed, out: Array) -> None:
    """``out[:] = a @ b``, added up in its dtype. `out` is C-contiguous, and `b` has a row."""
    costs = offsets_of_lengths(count_products(a, b) + b.n_minor)

    def task(lo: int, hi: int) -> bool:
        return _multiply_rows(a.rows(lo, hi), b[:3], out[lo:hi])

    if not all(over_runs(task, costs, int(np.clip(costs[-1] // 8, _TASK // 16, _TASK)))):
        b.raise_outside()
