"""A sparse matrix times a dense array: the choice among the loops."""

import functools
import math
from typing import Any

import numpy as np

from ..._runtime import CHUNK, over_chunks
from ..base.arrays import Array, aligned_empty, allocate, frozen, native, total_type
from ..base.compressed import Borrowed, Compressed
from ..base.coords import raise_changed
from ..reduce.fold import Rows
from ..reduce.reductions import REDUCTIONS, as_factors, reduce
from ..reduce.segments import Runs, Segments, group
from .spmm import gather_rows
from .spmm_scatter import scatter_rows
from .spmv import matvec
from .transpose import tocsc

_LONGEST = 16 * CHUNK  # Products in a row. A longer one is shared among threads by the reducer.
_FLOAT64 = np.dtype(np.float64)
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
    if dense.ndim > 1 and math.prod(dense.shape[1:]) != 1:
        return None
    factors = _factors_for(values, dense.dtype, dtype)
    return None if factors is None else dense.ravel().astype(factors, copy=False)


@functools.cache
def _factors_for(
    values: np.dtype[Any], vector: np.dtype[Any], dtype: np.dtype[Any]
) -> np.dtype[Any] | None:
    if not (total_type(values) and total_type(dtype)) or dtype.kind == "b":
        return None
    return np.dtype(np.float32) if vector.char == "e" else native(vector)


def weighted_sums(
    values: Array, columns: Array, rows: Segments, dense: Array, dtype: np.dtype[Any]
) -> Array:
    """For each segment of entries, the sum of ``values * dense[columns]``, by the reducer."""
    total = REDUCTIONS["sum"].dtype(dtype)
    terms = gathered(dense, columns)._replace(weights=as_factors(values, total))
    return reduce("sum", terms, rows, total).astype(dtype, copy=False)


def times_dense(m: Borrowed, dense: Array, dtype: np.dtype[Any], as_scipy: bool = False) -> Array:
    """``m @ dense`` as `dtype`, for a dense vector or matrix.

    With `as_scipy`, floats may add up in `dtype` itself.
    """
    if dense.ndim == 2 and dense.shape[1] != 1:
        return _times_matrix(m, dense, dtype, as_scipy)
    out = allocate(m.shape[:1], dtype)
    vector = as_vector_for(m.data.dtype, dense, dtype)
    if vector is None or not matvec(m, 1, vector, out, as_scipy):
        out = _by_reducer(m.owned(), dense.reshape(len(dense), 1), dtype)[:, 0]
    return out if dense.ndim == 1 else out[:, None]


def _times_matrix(m: Borrowed, dense: Array, dtype: np.dtype[Any], as_scipy: bool) -> Array:
    (height, width), total = dense.shape, dtype if as_scipy else _FLOAT64
    out = allocate((m.shape[0], width), dtype)
    if width == 0:
        return out
    if dtype.char not in "fd" or not m.nnz >= height > 0:
        return _by_reducer(m.owned(), dense, dtype)
    # Integers and float16 convert exactly, or as NumPy's own product would convert them.
    m = m if m.dtype.char in "fd" else m.astype(dtype)
    dense = np.ascontiguousarray(dense, dense.dtype.char if dense.dtype.char in "fd" else dtype)
    if m.major_axis == 1:
        if scatter_rows(m.T, dense, total, out):
            return out
        m = tocsc(m.owned())
    if not as_scipy and m.nnz * width > _LONGEST and int(m.lengths().max()) * width > _LONGEST:
        return _by_reducer(m.owned(), dense, dtype)
    gather_rows(m, _on_cache_lines(dense) if m.nnz > _REUSE * height else dense, total, out)
    return out


def _by_reducer(m: Compressed, dense: Array, dtype: np.dtype[Any]) -> Array:
    if m.check().major_axis == 0:
        return weighted_sums(m.data, m.indices, Runs.between(m.indptr), dense, dtype)
    rows = group(m.indices, m.n_minor, dense.shape[1])
    return weighted_sums(m.data, frozen(m.major_indices()), rows, dense, dtype)
