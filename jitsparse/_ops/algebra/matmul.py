"""Products of a sparse tensor and a dense array: for each row, a weighted sum of dense rows."""

import math
from typing import Any

import numpy as np
import scipy.sparse

from ..._formats.convert import Sparse
from ..._formats.coo import Coo
from ..._formats.inputs import as_numbers, check_computable
from ..._formats.read import is_sparse, read
from ..._formats.scipy_read import borrow_compressed
from ..._kernels.base.arrays import Array, Shape, allocate
from ..._kernels.base.compressed import Compressed
from ..._kernels.coo.sum_scalars import sum_by_ids
from ..._kernels.csr.product import as_vector_for, times_dense, weighted_sums
from ..._kernels.csr.spmv import sum_along
from ..._kernels.reduce.segments import group
from ..structure.axes import transpose
from ..structure.groups import flat_ids


def matmul(a: Any, b: Any) -> Array:
    """``a @ b``"""
    if is_sparse(a) == (on_right := is_sparse(b)):
        raise TypeError(
            "a and b are both sparse; make one dense, or multiply their to_scipy('csr')"
            if on_right
            else f"a or b must be sparse, got {type(a).__name__} and {type(b).__name__}"
        )
    given, name = (b, "b") if on_right else (a, "a")
    x = (scipy.sparse.issparse(given) and borrow_compressed(given)) or read(given, name)
    check_computable(x.dtype, name)
    if on_right:
        dense = as_numbers(a, "a")
        shape, dense = _result_shape(dense.shape, x.shape)[::-1], dense.T
    else:
        dense = as_numbers(b, "b")
        shape = _result_shape(x.shape, dense.shape)
    out = _times_vector(x, dense, on_right, shape)
    if out is None:
        x = read(given, name) if isinstance(x, Compressed) else x
        out = _times_table(x, dense, on_right, shape)
    return (out.T if on_right else out)[()]


def adjoint_matmul(x: Coo, dense: Any) -> Array:
    """``x.T.conj() @ dense``"""
    return matmul(transpose(x.with_values(x.values.conj()) if x.dtype.kind == "c" else x), dense)


def _result_shape(a: Shape, b: Shape) -> Shape:
    if not a or len(b) not in (1, 2):
        raise ValueError(f"a must have an axis, and b one or two, got shapes {a} and {b}")
    if a[-1] != b[0]:
        raise ValueError(f"the last axis of a must match the first of b, got shapes {a} and {b}")
    return a[:-1] + b[1:]


def _times_vector(x: Sparse, dense: Array, transposed: bool, shape: Shape) -> Array | None:
    """As `_times_table` by the SpMV loops, or None if they decline. `x` may be borrowed."""
    dtype = np.promote_types(x.dtype, dense.dtype)
    if x.ndim != 2 or (vector := as_vector_for(x.dtype, dense, dtype)) is None:
        return None
    out = allocate(shape, dtype, zeroed=isinstance(x, Coo))
    if isinstance(x, Compressed):
        return out if sum_along(x, int(not transposed), vector, out.ravel()) else None
    rows, columns = x.coords[::-1] if transposed else x.coords
    return out if sum_by_ids(rows, x.values, out.ravel(), columns, vector) else None


def _times_table(x: Sparse, dense: Array, transposed: bool, shape: Shape) -> Array:
    """`x`, or its transpose, times the first axis of `dense`."""
    dtype, width = np.promote_types(x.dtype, dense.dtype), math.prod(dense.shape[1:])
    # Even where it is not used, this refuses a result too large under its own shape.
    out = allocate(shape, dtype)
    if width == 0:
        return out
    if isinstance(x, Compressed):
        try:
            return times_dense(
                x.T if transposed else x, dense.reshape(len(dense), width), dtype
            ).reshape(shape)
        except ValueError:
            x.check()  # This gives the error the axes as the user has them.
            raise
    coords, sizes = (x.coords[::-1], x.shape[::-1]) if transposed else (x.coords, x.shape)
    rows = group(flat_ids(coords[:-1], sizes[:-1], x.check().nnz), math.prod(sizes[:-1]), width)
    return weighted_sums(x.values, coords[-1], rows, dense, dtype).reshape(shape)
