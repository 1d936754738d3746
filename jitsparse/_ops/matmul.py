"""Products of a sparse tensor and a dense array: for each row, a weighted sum of dense rows."""

import math
from typing import Any

import numpy as np
import scipy.sparse

from .._kernels.arrays import Array, Shape, allocate, frozen
from .._kernels.coords import Order, check_bounds, find_order, raise_changed
from .._kernels.fold import Rows
from .._kernels.reduce import REDUCTIONS, reduce
from .._kernels.segments import Runs, Segments, group
from .._kernels.sum_scalars import sum_scalars
from .._tensor.convert import is_sparse, tensor_of
from .._tensor.inputs import NUMBERS, as_numbers, check_computable
from .._tensor.tensor import SparseTensor, also_method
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
    """A tensor; or a sound SciPy matrix as it is, if its `format` groups the entries by row."""
    if not isinstance(x, SparseTensor) and not _is_compressed(x, format):
        x = tensor_of(x, name)
    check_computable(x.dtype, name)
    return x


def _is_compressed(m: Any, format: str) -> bool:
    if not (scipy.sparse.issparse(m) and m.format == format and m.ndim == 2):
        return False
    outer, inner = m.shape if format == "csr" else m.shape[::-1]
    offsets, nnz = frozen(m.indptr), len(m.data)
    if (len(offsets), len(m.indices)) != (outer + 1, nnz) or (offsets[0], offsets[-1]) != (0, nnz):
        return False
    try:
        check_bounds((frozen(m.indices),), (inner,))
        return find_order((offsets,), (nnz + 1,)) is not Order.UNSORTED
    except ValueError:  # The conversion to a tensor then words the error.
        return False


def _product(x: Any, dense: Array, transposed: bool, shape: Shape) -> Array:
    """`x`, or its transpose, times the first axis of `dense`."""
    dtype, width = np.promote_types(x.dtype, dense.dtype), math.prod(dense.shape[1:])
    # Even where it is not used, this refuses a result too large under its own shape.
    out = allocate(shape, dtype, zeroed=width == 1)
    segments: Segments
    if isinstance(x, SparseTensor):
        coords, sizes = (x.coords[::-1], x.shape[::-1]) if transposed else (x.coords, x.shape)
        if x.ndim == 2 and width == 1 and x.dtype.char in "fd" and _is_ready(dense, "f"):
            vector = frozen(dense.ravel())
            if sum_scalars(coords[0], x.values, out.ravel(), coords[1], vector):
                return out
        owners = flat_ids(coords[:-1], sizes[:-1], x._check().nnz)
        segments = group(owners, math.prod(sizes[:-1]), width)
        columns, values = coords[-1], x.values
    else:
        segments, columns, values = Runs.between(x.indptr), x.indices, x.data
    total = REDUCTIONS["sum"].dtype(dtype)
    data, indices, _ = gathered(dense, frozen(columns))
    rows = Rows(data, indices, as_factors(values, total))
    return reduce("sum", rows, segments, total).astype(dtype, copy=False).reshape(shape)


def _is_ready(table: Array, kinds: str = NUMBERS) -> bool:
    """Whether kernels read this array as it is."""
    dtype = table.dtype
    return table.flags.c_contiguous and dtype.isnative and dtype.char != "e" and dtype.kind in kinds


def gathered(table: Array, ids: Array, *, only_used: bool = False) -> Rows:
    """Rows `ids` of a table. One that must be copied is copied only as far as it is used."""
    if len(ids) and not len(table):  # The kernels clamp an id, and need a row to clamp it to.
        raise_changed()
    width = math.prod(table.shape[1:])
    if (only_used or not _is_ready(table)) and len(ids) < len(table):
        return Rows(frozen(table[ids.clip(0, len(table) - 1)]).reshape(len(ids), width))
    return Rows(frozen(table).reshape(len(table), width), ids)


def as_factors(weights: Array, dtype: np.dtype[Any]) -> Array:
    """Weights in a dtype that the kernels multiply exactly, for a sum of `dtype`."""
    exact = dtype if dtype.kind in "iu" else np.promote_types(weights.dtype, np.float32)
    return frozen(weights, exact)
