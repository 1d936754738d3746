"""Products of a sparse tensor and a dense array: for each row, a weighted sum of dense rows."""

import math
from typing import Any

import numpy as np
import scipy.sparse

from .._kernels.arrays import Array, Shape, allocate, frozen
from .._kernels.coords import span
from .._kernels.fold import Rows
from .._kernels.reduce import REDUCTIONS, reduce
from .._kernels.segments import Runs, Segments, group
from .._tensor.convert import is_sparse
from .._tensor.inputs import as_numbers, as_offsets, check_computable
from .._tensor.tensor import SparseTensor, also_method
from .arithmetic import as_numeric
from .groups import flat_ids


@also_method
def matmul(a: Any, b: Any) -> Array:
    """Return ``a @ b`` as a dense array, where one of the two is sparse.

    `b` is a vector or a matrix, and `a` has any rank. The dtype is NumPy's, and floats add up in
    float64. Cells with no entry are skipped, so they do not make NaN of an infinity.

    Examples
    --------
    >>> x = js.SparseTensor([[1, 0], [0, 1]], [5, 7], [2, 2])
    >>> js.matmul(x, [1, 10]).tolist(), js.matmul([[1, 10]], x).tolist()
    ([70, 5], [[50, 7]])
    """
    if is_sparse(a) == (on_right := is_sparse(b)):
        raise TypeError(
            "a and b are both sparse; make one dense, or multiply their to_scipy('csr')"
            if on_right
            else f"a or b must be sparse, got {type(a).__name__} and {type(b).__name__}"
        )
    if not on_right:
        x, dense = _as_sparse(a, "a", "csr"), as_numbers(b, "b")
        return _product(x, dense, False, _result_shape(x.shape, dense.shape))[()]
    x, dense = _as_sparse(b, "b", "csc"), as_numbers(a, "a")
    shape = _result_shape(dense.shape, x.shape)
    return _product(x, dense.T, True, shape[::-1]).T[()]


@also_method
def adjoint_matmul(x: SparseTensor, dense: Any) -> Array:
    """``x.T.conj() @ dense``"""
    return matmul((x.with_values(x.values.conj()) if x.dtype.kind == "c" else x).T, dense)


def _result_shape(a: Shape, b: Shape) -> Shape:
    if not a or len(b) not in (1, 2):
        raise ValueError(f"a must have an axis, and b one or two, got shapes {a} and {b}")
    if a[-1] != b[0]:
        raise ValueError(f"the last axis of a must match the first of b, got shapes {a} and {b}")
    return a[:-1] + b[1:]


def _as_sparse(x: Any, name: str, format: str) -> Any:
    """A checked tensor; or a SciPy matrix as it is, if its `format` already groups the entries."""
    if scipy.sparse.issparse(x) and x.format == format and x.ndim == 2:
        check_computable(x.dtype, name)
        as_offsets(x.indptr, f"{name}.indptr", min(len(x.data), len(x.indices), x.nnz))
        outer, inner = x.shape if format == "csr" else x.shape[::-1]
        low, high = span(x.indices[: x.nnz])
        if low >= 0 and high < inner and len(x.indptr) == outer + 1:
            return x
    return as_numeric(x, name)


def _product(x: Any, dense: Array, transposed: bool, shape: Shape) -> Array:
    """`x`, or its transpose, times the first axis of `dense`."""
    dtype, width = np.result_type(x.dtype, dense.dtype), math.prod(dense.shape[1:])
    allocate(shape, dtype)  # So that a result too large is refused under its own shape.
    segments: Segments
    if isinstance(x, SparseTensor):
        coords, sizes = (x.coords[::-1], x.shape[::-1]) if transposed else (x.coords, x.shape)
        segments = group(flat_ids(coords[:-1], sizes[:-1], x.nnz), math.prod(sizes[:-1]), width)
        columns, values = coords[-1], x.values
    else:
        segments, columns, values = Runs.between(x.indptr), x.indices[: x.nnz], x.data[: x.nnz]
    total = REDUCTIONS["sum"].dtype(dtype)
    rows = gathered(dense, frozen(columns))._replace(weights=as_factors(values, total))
    return reduce("sum", rows, segments, total).astype(dtype, copy=False).reshape(shape)


def gathered(table: Array, ids: Array, *, only_used: bool = False) -> Rows:
    """Rows `ids` of a table. One that must be copied is copied only as far as it is used."""
    is_ready = table.flags.c_contiguous and table.dtype.isnative and table.dtype != np.float16
    width = math.prod(table.shape[1:])
    if (only_used or not is_ready) and len(ids) < len(table):
        return Rows(frozen(table[ids.clip(0, len(table) - 1)]).reshape(len(ids), width))
    return Rows(frozen(table).reshape(len(table), width), ids)


def as_factors(weights: Array, dtype: np.dtype[Any]) -> Array:
    """Weights in a dtype that the kernels multiply exactly, for a sum of `dtype`."""
    exact = dtype if dtype.kind in "iu" else np.promote_types(weights.dtype, np.float32)
    return frozen(weights, exact)
