"""Multiplying each row of a matrix by a number of its own, or each column."""

import numpy as np
from numba import uint64

from ..._runtime import CHUNK, kernel, over_chunks
from ..base.arrays import Array
from ..base.compressed import Compressed
from ..base.offsets import over_runs


@kernel
def _scale_rows(indptr: Array, data: Array, factors: Array, out: Array) -> None:
    for row in range(len(factors)):
        factor = out.dtype.type(factors[row])
        for i in range(uint64(indptr[row]), uint64(indptr[row + 1])):
            out[i] = out.dtype.type(data[i]) * factor


@kernel
def _scale_columns(indices: Array, data: Array, factors: Array, out: Array) -> None:
    last = uint64(len(factors) - 1)
    for i in range(len(out)):
        out[i] = out.dtype.type(data[i]) * out.dtype.type(factors[min(uint64(indices[i]), last)])


def scale_lines(m: Compressed, factors: Array, axis: int) -> Array:
    """The values of a checked matrix, each times the factor for its index on `axis`."""
    out, size = np.empty(m.nnz, np.promote_types(m.dtype, factors.dtype)), max(m.nnz // 8, CHUNK)
    if axis == m.major_axis:
        over_runs(
            lambda lo, hi: _scale_rows(m.indptr[lo : hi + 1], m.data, factors[lo:hi], out),
            m.indptr,
            size,
        )
    else:
        over_chunks(
            lambda lo, hi: _scale_columns(m.indices[lo:hi], m.data[lo:hi], factors, out[lo:hi]),
            m.nnz,
            size,
        )
    return out
