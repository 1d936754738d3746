"""A sparse matrix times a dense array: the choice among the loops."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._runtime import CHUNK, over_chunks
from ..base.arrays import Array, aligned_empty, frozen, total_type
from ..base.compressed import Compressed
from ..base.coords import raise_changed
from ..reduce.fold import Rows
from ..reduce.reductions import REDUCTIONS, as_factors, reduce
from ..reduce.segments import Runs, Segments, group
from .spmm import gather_rows
from .spmm_scatter import scatter_rows
from .spmv import sum_along
from .transpose import swap_major_axis

_LONGEST = 16 * CHUNK  # Products in a row. A longer one is shared among threads by the reducer.
_REUSE = 16  # Times that a dense row must be read, to pay for a copy that starts on a cache line.


def _is_ready(array: Array) -> bool:
    """Whether kernels read this array as it is."""
    dtype = array.dtype
    return array.flags.c_contiguous and dtype.isnative and dtype.char != "e"


def gathered(table: Array, ids: Array, *, only_used: bool = False) -> Rows:
    """Rows `ids` of a table. One that must be copied is copied only as far as it is used."""
    if len(ids) and not len(table):  # The kernels clamp an id, and need a row to clamp it to.
        raise_changed()
    width = math.prod(table.shape[1:])
    if (only_used or not _is_ready(table)) and len(ids) < len(table):
        return Rows(frozen(table[ids.clip(0, len(table) - 1)]).reshape(len(ids), width))
    table = frozen(table).reshape(len(table), width)
    return Rows(_on_cache_lines(table) if len(ids) > _REUSE * len(table) else table, ids)


def _on_cache_lines(table: Array) -> Array:
    """NumPy's arrays start anywhere in a line, so a row of four lines' length may touch five."""
    if table.nbytes < CHUNK or table[0].nbytes not in range(64, 513, 64):
        return table
    if table.ctypes.data % 64 == 0:
        return table
    source, out = table.ravel(), aligned_empty(table.size, table.dtype)
    over_chunks(lambda lo, hi: np.copyto(out[lo:hi], source[lo:hi]), len(out), 2 * CHUNK)
    return frozen(out.reshape(table.shape))


def as_vector_for(values: np.dtype[Any], dense: Array, dtype: np.dtype[Any]) -> Array | None:
    """`dense` as the SpMV loops take it, if it is one column and they can make this product."""
    is_column = math.prod(dense.shape[1:]) == 1
    if is_column and total_type(values) and total_type(dtype) and dtype.kind != "b":
        return frozen(dense.ravel(), np.float32 if dense.dtype.char == "e" else None)
    return None


def weighted_sums(
    values: Array, columns: Array, rows: Segments, dense: Array, dtype: np.dtype[Any]
) -> Array:
    """For each segment of entries, the sum of ``values * dense[columns]``, by the reducer."""
    total = REDUCTIONS["sum"].dtype(dtype)
    terms = gathered(dense, columns)._replace(weights=as_factors(values, total))
    return reduce("sum", terms, rows, total).astype(dtype, copy=False)


def times_dense(
    m: Compressed, dense: Array, dtype: np.dtype[Any], total: DTypeLike = float
) -> Array:
    """``m @ dense`` for a dense matrix, as `dtype`. Floats may add up in a `total` as narrow."""
    width = dense.shape[1]
    if width > 1 and dtype.char in "fd" and m.nnz >= len(dense) > 0:
        # Integers and float16 convert exactly, or as NumPy's own product would convert them.
        m = m if m.dtype.char in "fd" else m.astype(dtype)
        dense = frozen(dense, dense.dtype.char if dense.dtype.char in "fd" else dtype)
        out = np.empty((m.shape[0], width), dtype)
        if m.major_axis == 1:
            if scatter_rows(m.T, dense, np.dtype(total), out):
                return out
            m = swap_major_axis(m)
        if m.nnz * width <= _LONGEST or m.lengths().max() * width <= _LONGEST:
            gather_rows(m, gathered(dense, m.indices).data, np.dtype(total), out)
            return out
    if m.check().major_axis == 0:
        return weighted_sums(m.data, m.indices, Runs.between(m.indptr), dense, dtype)
    rows = group(m.indices, m.n_minor, width)
    return weighted_sums(m.data, frozen(m.major_indices()), rows, dense, dtype)


def times_vector(m: Compressed, dense: Array, transposed: bool, out: Array) -> bool:
    """`m`, or its transpose, times one dense column. False if it is a job for `times_dense`.

    `m` may be borrowed, with an `indptr` that is not checked yet.
    """
    vector = as_vector_for(m.dtype, dense, out.dtype)
    return vector is not None and sum_along(m, int(not transposed), vector, out.ravel())
