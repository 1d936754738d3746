"""The Kronecker product of two CSR matrices."""

import numpy as np
from numba import uint64

from ..._runtime import kernel
from ..base.arrays import Array, index_dtype
from ..base.compressed import Arrays, Compressed
from ..base.offsets import offsets_of_lengths
from .builder import build_counted


@kernel
def _fill_rows(
    a: Arrays, b: Arrays, b_columns: int, first: int, last: int, to_indices: Array, to: Array
) -> None:
    (a_indptr, a_indices, a_data), (b_indptr, b_indices, b_data) = a, b
    (a_row, b_row), at = divmod(first, len(b_indptr) - 1), uint64(0)
    for _ in range(first, last):
        for i in range(uint64(a_indptr[a_row]), uint64(a_indptr[a_row + 1])):
            shift, factor = a_indices[i] * b_columns, a_data[i]
            j, stop = uint64(b_indptr[b_row]), uint64(b_indptr[b_row + 1])
            while j < stop:  # LLVM would unroll a `for`, which is slower on short rows.
                to_indices[at], to[at] = shift + b_indices[j], factor * b_data[j]
                at, j = at + uint64(1), j + uint64(1)
        b_row += 1
        if b_row == len(b_indptr) - 1:
            a_row, b_row = a_row + 1, 0


def kronecker(a: Compressed, b: Compressed) -> Compressed:
    """Both are checked, and have one dtype and major axis. It is canonical if they are."""
    shape = a.shape_for(a.n_major * b.n_major, a.n_minor * b.n_minor)
    indptr = offsets_of_lengths(np.outer(a.lengths(), b.lengths()).ravel())

    def fill(lo: int, hi: int, indices: Array, data: Array) -> None:
        _fill_rows(a[:3], b[:3], b.n_minor, lo, hi, indices, data)

    arrays = build_counted(fill, indptr, index_dtype(max(shape)), a.dtype)
    return Compressed(*arrays, shape, a.major_axis)
