"""Products of a sparse tensor and a dense array: for each row, a weighted sum of dense rows."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from ..._formats.inputs import as_numbers, check_computable
from ..._formats.read import is_sparse, tensor_of
from ..._kernels.base.arrays import Array, Shape, allocate, frozen
from ..._kernels.base.coords import Order, check_bounds, find_order, raise_changed
from ..._kernels.coo.sum_scalars import sum_by_ids, sum_by_offsets
from ..._kernels.reduce.fold import Rows
from ..._kernels.reduce.reductions import REDUCTIONS, reduce
from ..._kernels.reduce.segments import Runs, Segments, group
from ..._tensor.tensor import SparseTensor, also_method
from ..segments.reductions import as_factors
from ..structure.groups import flat_ids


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
    x, dense = (_as_sparse(b, "b", "csc"), a) if on_right else (_as_sparse(a, "a", "csr"), b)
    dense = as_numbers(dense, "a" if on_right else "b")
    if not on_right:
        return _product(x, dense, False, _result_shape(x.shape, dense.shape))[()]
    return _product(x, dense.T, True, _result_shape(dense.shape, x.shape)[::-1]).T[()]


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


class _Lines(NamedTuple):
    """A SciPy matrix whose format groups the entries by the result's rows, not yet checked."""

    offsets: Array
    columns: Array
    values: Array
    shape: Shape
    convert: Callable[[], SparseTensor]

    def is_sound(self, width: int) -> bool:
        try:
            check_bounds((self.columns,), (width,))
            return find_order((self.offsets,), (len(self.values) + 1,)) is not Order.UNSORTED
        except ValueError:  # The conversion to a tensor then words the error.
            return False


def _as_sparse(m: Any, name: str, format: str) -> SparseTensor | _Lines:
    if scipy.sparse.issparse(m) and m.format == format and m.ndim == 2:
        offsets, columns, values = frozen(m.indptr), frozen(m.indices), frozen(m.data)
        rows, nnz = m.shape[0 if format == "csr" else 1], values.size
        fits = (offsets.shape, columns.shape, values.ndim) == ((rows + 1,), (nnz,), 1)
        if (
            fits
            and offsets.dtype.kind == columns.dtype.kind == "i"
            and (offsets[0], offsets[-1]) == (0, nnz)
        ):
            check_computable(values.dtype, name)
            return _Lines(offsets, columns, values, m.shape, lambda: tensor_of(m, name))
    x = tensor_of(m, name)
    check_computable(x.dtype, name)
    return x


def _product(x: SparseTensor | _Lines, dense: Array, transposed: bool, shape: Shape) -> Array:
    """`x`, or its transpose, times the first axis of `dense`."""
    dtype, width = np.promote_types(x.values.dtype, dense.dtype), math.prod(dense.shape[1:])
    # Even where it is not used, this refuses a result too large under its own shape.
    out = allocate(shape, dtype, zeroed=width == 1)
    if width == 0:
        return out
    is_plain = width == 1 and len(x.shape) == 2 and _is_ready(dense) and _is_ready(x.values)
    vector = frozen(dense.ravel()) if is_plain else None
    segments: Segments
    if isinstance(x, _Lines):
        if vector is not None and sum_by_offsets(
            x.offsets, x.values, out.ravel(), x.columns, vector
        ):
            return out
        if not x.is_sound(len(dense)):
            return _product(x.convert(), dense, transposed, shape)
        segments, columns = Runs.between(x.offsets), x.columns
    else:
        coords, sizes = (x.coords[::-1], x.shape[::-1]) if transposed else (x.coords, x.shape)
        if vector is not None and sum_by_ids(coords[0], x.values, out.ravel(), coords[1], vector):
            return out
        owners = flat_ids(coords[:-1], sizes[:-1], x._check().nnz)
        segments, columns = group(owners, math.prod(sizes[:-1]), width), coords[-1]
    total = REDUCTIONS["sum"].dtype(dtype)
    data, indices, _ = gathered(dense, columns)
    rows = Rows(data, indices, as_factors(x.values, total))
    return reduce("sum", rows, segments, total).astype(dtype, copy=False).reshape(shape)


def _is_ready(table: Array) -> bool:
    """Whether kernels read this array as it is."""
    dtype = table.dtype
    return table.flags.c_contiguous and dtype.isnative and dtype.char != "e"


def gathered(table: Array, ids: Array, *, only_used: bool = False) -> Rows:
    """Rows `ids` of a table. One that must be copied is copied only as far as it is used."""
    if len(ids) and not len(table):  # The kernels clamp an id, and need a row to clamp it to.
        raise_changed()
    width = math.prod(table.shape[1:])
    if (only_used or not _is_ready(table)) and len(ids) < len(table):
        return Rows(frozen(table[ids.clip(0, len(table) - 1)]).reshape(len(ids), width))
    return Rows(frozen(table).reshape(len(table), width), ids)
