"""A product at only the positions that a mask stores.

Of two sparse matrices, a row is computed whichever way takes fewer multiplications: pushed, by
adding up rows of `b` as Gustavson's method does, or pulled, by one dot product for each position.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import uint64

from ..._runtime import CHUNK, kernel, over_chunks
from ..base.arrays import Array, frozen, total_type, zero_total
from ..base.compressed import Arrays, Compressed
from ..base.intrinsics import add, prefetch
from ..base.offsets import offsets_of_lengths, over_runs
from ..base.scratch import Scratch
from .spgemm import count_products, row_named_by
from .transpose import tocsc

_WORTH_PULLING = 16  # Products for each entry of `b`, from which its transpose may pay for itself.


@kernel
def _push(a: Arrays, b: Arrays, mask: Arrays, rows: Array, totals: Array, out: Array) -> None:
    """Totals outside the mask are never read, and so need neither a test nor clearing."""
    (a_indptr, a_indices, a_data), (_, b_indices, b_data) = a, b
    (indptr, indices, _), last = mask, uint64(len(totals) - 1)
    for row in rows:
        for i in range(uint64(indptr[row]), uint64(indptr[row + 1])):
            totals[min(uint64(indices[i]), last)] = 0
        for i in range(uint64(a_indptr[row]), uint64(a_indptr[row + 1])):
            (start, stop), factor = row_named_by(a_indices, i, b), totals.dtype.type(a_data[i])
            for j in range(uint64(start), uint64(stop)):
                totals[min(uint64(b_indices[j]), last)] += factor * totals.dtype.type(b_data[j])
        for i in range(uint64(indptr[row]), uint64(indptr[row + 1])):
            out[i] = totals[min(uint64(indices[i]), last)]


@kernel
def _pull(a: Arrays, b: Arrays, mask: Arrays, rows: Array, dense: Array, out: Array) -> None:
    """Here `b` is CSC. `dense` holds one row of `a` at a time, and is zeros before and after."""
    (a_indptr, a_indices, a_data), (_, b_indices, b_data) = a, b
    (indptr, indices, _), last = mask, uint64(len(dense) - 1)
    for row in rows:
        for i in range(uint64(a_indptr[row]), uint64(a_indptr[row + 1])):
            dense[min(uint64(a_indices[i]), last)] += dense.dtype.type(a_data[i])
        for i in range(uint64(indptr[row]), uint64(indptr[row + 1])):
            (start, stop), total = row_named_by(indices, i, b), dense.dtype.type(0)
            for j in range(uint64(start), uint64(stop)):
                total += dense[min(uint64(b_indices[j]), last)] * dense.dtype.type(b_data[j])
            out[i] = total
        for i in range(uint64(a_indptr[row]), uint64(a_indptr[row + 1])):
            dense[min(uint64(a_indices[i]), last)] = 0


def masked_product(a: Compressed, b: Compressed, mask: Compressed, dtype: np.dtype[Any]) -> Array:
    """``a @ b`` at each entry of `mask`, for three CSR matrices with checked bounds."""
    out = np.zeros(mask.nnz, dtype)

    def compute(loop: Callable[..., None], right: Compressed, costs: Array) -> None:
        rows = np.flatnonzero(costs)
        scratch = Scratch(lambda: np.zeros(right.n_minor, total_type(dtype)))

        def task(lo: int, hi: int) -> None:
            with scratch.borrow() as vector:
                loop(a[:3], right[:3], mask[:3], rows[lo:hi], vector, out)

        over_runs(task, offsets_of_lengths(costs[rows]), 2 * CHUNK)

    pushing = count_products(a, b) * (mask.lengths() > 0)
    # Pulling multiplies by the absent cells of `a` too, which would make NaN of an infinity.
    if pushing.sum() > _WORTH_PULLING * b.nnz and np.isfinite(b.data).all():
        pulling = count_products(mask, columns := tocsc(b))
        is_pulled = pulling < pushing
        compute(_pull, columns, pulling * is_pulled)
        pushing[is_pulled] = 0
    compute(_push, b, pushing)
    return out


@kernel
def _dot_pairs(a: Array, b: Array, rows: Array, columns: Array, zero: Any, out: Array) -> None:
    for i in range(len(out)):
        soon = columns[min(i + 8, len(out) - 1)] * b.shape[1]
        for line in range(0, min(b.shape[1], 256), 64 // b.itemsize):
            prefetch(b, soon + line)
        left = a[min(uint64(rows[i]), uint64(len(a) - 1))]
        right, total = b[min(uint64(columns[i]), uint64(len(b) - 1))], zero
        for j in range(len(left)):
            total = add(total, type(zero)(left[j]) * type(zero)(right[j]))
        out[i] = total


def dot_pairs(a: Array, b: Array, rows: Array, columns: Array, dtype: np.dtype[Any]) -> Array:
    """SDDMM: the dot product of ``a[rows[i]]`` and ``b[columns[i]]``, for checked indices."""
    out, zero = np.empty(len(rows), dtype), zero_total(dtype)
    a, b = frozen(a), frozen(b)
    over_chunks(
        lambda lo, hi: _dot_pairs(a, b, rows[lo:hi], columns[lo:hi], zero, out[lo:hi]),
        len(out),
        4 * CHUNK // (a.shape[1] + 8) + 1,
    )
    return out
