"""SpGEMM, the product of two CSR matrices, by Gustavson's method in one pass.

A row of the result is a weighted sum of rows of `b`. It adds up in a dense vector of totals, while
a list notes the columns that were touched. A total of 0 marks a column as not yet listed. One that
cancels on the way is then listed twice, but reads as 0 the second time, and zeros are dropped.
A row with more products than there are columns needs no list: all its totals are read.
"""

import itertools
from typing import Any

import numpy as np
from numba import int64, uint64

from ..._runtime import CHUNK, count_tasks, each, helper, kernel, routine, run_tasks, threads_for
from ..._runtime.tuning import IN_ROW_AHEAD, ROWS_AHEAD
from ..base.arrays import MEMORY, Array, frozen, index_dtype, total_type
from ..base.compressed import Arrays, Borrowed, Compressed
from ..base.coords import Order
from ..base.intrinsics import prefetch
from ..base.move import take
from ..base.offsets import offsets_of_lengths, runs_of_task
from ..base.scratch import Scratch
from .builder import build_bounded, most_entries
from .spmv import add_to_columns, sum_of_rows
from .stack import stack_major

_LONG = 4 * CHUNK  # Products in a row, past which it may be worth sharing among threads.
_SAMPLE = 32  # Rows that are computed to estimate the size of a result that may not fit.


@routine
def _count_part(
    task: int, count: int, indptr: Array, indices: Array, b_indptr: Array, nnz: int, counts: Array
) -> bool:
    first, last = runs_of_task(indptr, task, count)
    for row in range(first, last):
        products = 0
        for i in range(uint64(indptr[row]), uint64(indptr[row + 1])):
            k = uint64(indices[i])
            if k >= uint64(len(b_indptr) - 1):
                return False
            start, stop = b_indptr[k], b_indptr[k + uint64(1)]
            if not 0 <= start <= stop <= nnz:
                return False
            products += stop - start
        counts[row] = products
    return True


@kernel
def count_row_products(
    indptr: Array, indices: Array, b_indptr: Array, nnz: int, out: Array, tasks: int, threads: int
) -> bool:
    return run_tasks(_count_part, tasks, threads, (indptr, indices, b_indptr, nnz, out))


def count_products(a: Compressed, b: Borrowed) -> Array:
    """The multiplications that each row of ``a @ b`` takes.

    This checks the indices of `a`, and the pointers of the rows that they name.
    """
    counts, tasks = np.empty(a.n_major, np.int64), count_tasks(a.nnz)
    if not count_row_products(*a[:2], b.indptr, b.nnz, counts, tasks, threads_for(tasks)):
        b.owned()
        a.raise_outside()
    return counts


@helper
def row_named_by(indices: Array, i: Any, b: Arrays) -> tuple[int, int]:
    """The entries of the row of `b` that index `i` names. A later one's are asked for early."""
    (b_indptr, b_indices, b_data), last = b, uint64(len(b[0]) - 2)
    soon = b_indptr[
        min(uint64(indices[min(i + uint64(ROWS_AHEAD), uint64(len(indices) - 1))]), last)
    ]
    prefetch(b_indices, soon)
    prefetch(b_data, soon)
    k = min(uint64(indices[i]), last)
    stop = min(max(b_indptr[k + uint64(1)], 0), len(b_data))
    return min(max(b_indptr[k], 0), stop), stop


@helper
def _emit(column: Any, totals: Array, at: Any, to_indices: Array, to: Array) -> Any:
    """Move a total to the result unless it is 0, and return the next place there."""
    value, totals[column] = to.dtype.type(totals[column]), 0
    to_indices[at], to[at] = column, value
    return min(at + uint64(value != 0), uint64(len(to) - 1))


@kernel
def multiply_rows(
    a: Arrays,
    b: Arrays,
    products: Array,
    backwards: bool,
    totals: Array,
    touched: Array,
    ends: Array,
    to_indices: Array,
    to: Array,
) -> bool:
    """`totals` are zeros, before and after. False if an index of `b` is out of bounds.

    The clamps matter only if the matrices change meanwhile.
    """
    (a_indptr, a_indices, a_data), (_, b_indices, b_data) = a, b
    at, columns = uint64(0), uint64(len(totals))
    for row in range(len(ends)):
        first, n, is_dense = at, uint64(0), products[row] > len(totals)
        for i in range(uint64(a_indptr[row]), uint64(a_indptr[row + 1])):
            (start, stop), factor = row_named_by(a_indices, i, b), totals.dtype.type(a_data[i])
            if is_dense:
                own = uint64(start), uint64(stop)
                if not add_to_columns(b_indices, b_data, *own, IN_ROW_AHEAD, factor, totals):
                    return False
                continue
            for j in range(uint64(start), uint64(min(stop, start + len(touched) - int64(n)))):
                column = uint64(b_indices[j])
                if column >= columns:
                    return False
                total, touched[n] = totals[column], column
                totals[column] = total + factor * totals.dtype.type(b_data[j])
                n += uint64(total == 0)
        for j in range(columns if is_dense else n):
            at = _emit(j if is_dense else uint64(touched[j]), totals, at, to_indices, to)
        ends[row] = at
        if backwards and not is_dense:
            for j in range((at - first) >> uint64(1)):
                p, q = first + j, at - uint64(1) - j
                to_indices[p], to_indices[q], to[p], to[q] = (
                    to_indices[q],
                    to_indices[p],
                    to[q],
                    to[p],
                )
    return True


class SparseProduct:
    """``a @ b`` for two CSR matrices, some rows at a time.

    Of `b`, only the rows that `a` names are read and checked.

    The rows come unsorted and without repeats. Each thread needs a total for every column.
    """

    def __init__(
        self, a: Compressed, b: Borrowed, dtype: np.dtype[Any], *, as_scipy: bool = False
    ) -> None:
        """`as_scipy` adds up in `dtype` itself, and lists a row's columns from the last touched."""
        self._a, self._b, self._dtype, self._as_scipy = a, b, dtype, as_scipy
        self._index_type = index_type = index_dtype(b.n_minor)
        self.products = count_products(a, b)
        self.costs = offsets_of_lengths(self.products)
        longest = int(self.products.max(initial=0))
        self.longest = min(longest, b.n_minor)
        """No row of the product has more entries."""
        self._room = self.costs
        if longest > b.n_minor:
            self._room = offsets_of_lengths(np.minimum(self.products, b.n_minor))
        total, listed = dtype if as_scipy else total_type(dtype), self.longest
        self._scratch = Scratch(lambda: (np.zeros(b.n_minor, total), np.empty(listed, index_type)))

    def block(self, lo: int, hi: int) -> Compressed:
        """Rows ``lo:hi``, computed on this thread."""
        room, indptr = self._room[hi] - self._room[lo] + 1, np.zeros(hi - lo + 1, np.int64)
        indices, data = np.empty(room, self._index_type), np.empty(room, self._dtype)
        self._fill(lo, hi, indptr[1:], indices, data)
        return self._as_matrix(indptr, indices[: indptr[-1]], data[: indptr[-1]])

    def whole(self) -> Compressed:
        self._check_size()
        if self.costs[-1] <= _LONG:
            return self._range(0, self._a.n_major)
        share = min(self.costs[-1] // 8, 1 << 28)
        long = np.flatnonzero(self.products > max(_LONG, share, self._b.n_minor // 2)).tolist()
        if not long:
            return self._range(0, self._a.n_major)
        parts = []
        for previous, row in itertools.pairwise([-1, *long]):
            parts += [self._range(previous + 1, row), self._long_row(row)]
        parts.append(self._range(long[-1] + 1, self._a.n_major))
        return stack_major(parts, self._b.n_minor, self._dtype)

    def _fill(self, lo: int, hi: int, *outs: Array) -> None:
        with self._scratch.borrow() as scratch:
            operands = self._a.rows(lo, hi), self._b[:3], self.products[lo:hi]
            if not multiply_rows(*operands, self._as_scipy, *scratch, *outs):
                self._b.raise_outside()

    def _range(self, lo: int, hi: int) -> Compressed:
        def fill(first: int, last: int, *outs: Array) -> None:
            self._fill(lo + first, lo + last, *outs)

        room, costs = (offsets[lo : hi + 1] - offsets[lo] for offsets in (self._room, self.costs))
        return self._as_matrix(*build_bounded(fill, room, self._index_type, self._dtype, costs))

    def _long_row(self, row: int) -> Compressed:
        own = self._a.block(row, row + 1)
        sums = sum_of_rows(self._b, own.indices, own.data, self._dtype)
        columns = np.flatnonzero(sums != 0).astype(self._index_type)
        return self._as_matrix(np.array([0, len(columns)]), columns, take(sums, columns))

    def _as_matrix(self, *arrays: Array) -> Compressed:
        (indptr, indices, data), width = map(frozen, arrays), self._b.n_minor
        return Compressed(indptr, indices, data, (len(indptr) - 1, width), 0, Order.UNSORTED)

    def _check_size(self) -> None:
        most, room = most_entries(self._index_type, self._dtype), self._room
        if room[-1] <= most:
            return
        rows = room.searchsorted(np.arange(_SAMPLE) * (room[-1] // _SAMPLE), "right") - 1
        used = each(lambda r: self.block(r, r + 1).nnz / (room[r + 1] - room[r]), rows.tolist())
        if (entries := int(room[-1] * np.mean(used))) > most:
            raise MemoryError(
                f"the product has about {entries:,} entries, which need "
                f"{entries / most * MEMORY / 2**30:,.1f} GiB, and this machine has "
                f"{MEMORY / 2**30:,.1f} GiB; keep_top_k(Factors(a, b.T), k) keeps each row's "
                "best, and matmul(a, b, mask=...) computes only the positions that you need"
            )
