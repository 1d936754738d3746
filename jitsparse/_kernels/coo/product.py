"""Sums over the entries of a COO array, plain or times a dense one: the choice among the loops."""

import math
from typing import Any

import numpy as np

from ..._runtime import CHUNK
from ..base.arrays import Array, Coords, frozen
from ..base.compressed import Compressed
from ..base.coo import Coo
from ..base.coords import flat_ids
from ..base.offsets import offsets_of_sorted
from ..csr.product import as_vector_for, weighted_sums
from ..csr.spmv import matvec
from ..reduce.fold import Rows
from ..reduce.reductions import reduce
from ..reduce.segments import group
from .sum_scalars import sum_by_ids

_LONG = 16  # Entries in an average row, from which the loop for CSR is the faster.


def sum_into(ids: Array, values: Array, out: Array) -> Array:
    """The sum of the values that have each checked id. `out` is zeros, and may be the result."""
    if sum_by_ids(ids, values, out):
        return out
    return reduce("sum", Rows(values[:, None]), group(ids, len(out), 1), out.dtype)[:, 0]


def _times_vector(coords: Coords, values: Array, vector: Array, out: Array) -> bool:
    """As `sum_by_ids`. Long sorted rows are worth the pass that makes them CSR."""
    (rows, columns), shape = coords, (len(out), len(vector))
    is_long = len(values) > max(_LONG * len(out), CHUNK)
    if is_long and (indptr := offsets_of_sorted(rows, len(out))) is not None and indptr[0] == 0:
        return matvec(Compressed(frozen(indptr), columns, values, shape), 1, vector, out)
    return sum_by_ids(rows, values, out, columns, vector)


def coo_times_dense(x: Coo, dense: Array, transposed: bool, dtype: np.dtype[Any]) -> Array:
    """`x`, or its transpose, times a dense matrix. The result has one row for all leading axes."""
    coords, sizes = (x.coords[::-1], x.shape[::-1]) if transposed else (x.coords, x.shape)
    if x.ndim == 2 and (vector := as_vector_for(x.dtype, dense, dtype)) is not None:
        out = np.zeros(sizes[0], dtype)
        if _times_vector(coords, x.values, vector, out):
            return out[:, None]
    ids = flat_ids(coords[:-1], sizes[:-1], x.check().nnz)
    rows = group(ids, math.prod(sizes[:-1]), dense.shape[1])
    return weighted_sums(x.values, coords[-1], rows, dense, dtype)
