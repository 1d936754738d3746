"""Products with a sparse result: of two sparse operands, or of any two under a mask."""

import math
from typing import Any

import numpy as np

from ..._formats.convert import Sparse, computable, to_coo, to_rows, values_of
from ..._formats.order import canonical
from ..._kernels.base.arrays import Array, frozen, index_dtype, native
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import Order, flat_ids
from ..._kernels.csr import SparseProduct, dot_pairs, masked_product
from ..arguments import Operand
from ..numbering import Numbering, are_plain_matrices, as_matrix, major_axis_of, restored
from ..structure.axes import transpose
from ..structure.indexing import retain


def sparse_product(a: Sparse, b: Sparse, mask: Sparse | None, dtype: np.dtype[Any]) -> Any:
    """``a @ b`` without its zeros, for shapes that fit. Rows may come unsorted."""
    result = _at_any_rank(merged(a, dtype), merged(b, dtype), mask, _computed(dtype))
    if mask is not None:
        result = retain(result, values_of(result) != 0)
    return result.astype(dtype) if isinstance(result, Sparse) else dtype.type(result)


def merged(x: Sparse, dtype: np.dtype[Any]) -> Sparse:
    """Repeats add up in their own dtype first. For floats, the product does that itself."""
    return computable(x if x.dtype.kind in "fc" or x.dtype == dtype else canonical(x))


def dense_product_at(a: Operand, b: Operand, mask: Sparse, dtype: np.dtype[Any]) -> Sparse:
    """``a @ b`` at every position of the mask, where one operand is dense, or both."""
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        mask = _positions(mask)
        cells, leading = to_coo(mask), a.ndim - 1
        rows = flat_ids(cells.coords[:leading], a.shape[:-1], mask.nnz)
        columns = flat_ids(cells.coords[leading:], b.shape[1:], mask.nnz)
        left = a.reshape(math.prod(a.shape[:-1]), len(b))
        right = b.reshape(len(b), math.prod(b.shape[1:])).T
        (left, rows), (right, columns) = _rows_in_use(left, rows), _rows_in_use(right, columns)
        values = dot_pairs(left, right, rows, columns, _computed(dtype))
        return mask.with_values(values).astype(dtype)
    a, b = (computable(_all_cells(x) if isinstance(x, np.ndarray) else x) for x in (a, b))
    return _at_any_rank(a, b, mask, _computed(dtype)).astype(dtype)


def _rows_in_use(table: Array, ids: Array) -> tuple[Array, Array]:
    """A table that kernels take, and its row for each id. Unused rows are not converted."""
    dtype = _computed(table.dtype)
    if len(ids) < len(table) and not (table.flags.c_contiguous and table.dtype == dtype):
        table = table[ids.clip(0, len(table) - 1)]
        ids = frozen(np.arange(len(ids), dtype=ids.dtype))
    return frozen(table, dtype), ids


def _computed(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return np.dtype(np.float32) if dtype.char == "e" else native(dtype)


def _all_cells(dense: Array) -> Coo:
    coords = np.indices(dense.shape, index_dtype(dense.size)).reshape(dense.ndim, dense.size)
    return Coo(coords, dense.ravel(), dense.shape, Order.CANONICAL)


def _positions(mask: Sparse) -> Sparse:
    """Each stored position once, whatever its value, in arrays that the result may keep."""
    cells = canonical(mask.with_values(np.ones(mask.nnz, bool)))
    return retain(cells, values_of(cells)).check()


def _at_any_rank(a: Sparse, b: Sparse, mask: Sparse | None, dtype: np.dtype[Any]) -> Any:
    mask = None if mask is None else _positions(mask)
    if are_plain_matrices(a, b):
        if major_axis_of(a) == 0:
            return _of_matrices(a, b, mask, dtype)
        mask = None if mask is None else transpose(mask)
        return _of_matrices(transpose(b), transpose(a), mask, dtype).T
    a, b, leading = to_coo(a).check(), to_coo(b).check(), range(a.ndim - 1)
    masks = [] if mask is None else [to_coo(mask)]
    rows = Numbering((a, leading), *((m, leading) for m in masks))
    inner = Numbering((a, [a.ndim - 1]), (b, [0]))
    columns = Numbering((b, range(1, b.ndim)), *((m, range(a.ndim - 1, m.ndim)) for m in masks))
    mask = as_matrix(masks[0], rows, columns, (1, 1)) if masks else None
    m = _of_matrices(as_matrix(a, rows, inner), as_matrix(b, inner, columns, (1, 0)), mask, dtype)
    if a.ndim == b.ndim == 1:
        return m.data[0] if m.nnz else 0
    return restored(m, rows, columns)


def _of_matrices(a: Sparse, b: Sparse, mask: Sparse | None, dtype: np.dtype[Any]) -> Compressed:
    if mask is None:
        right = b if isinstance(b, Compressed) and b.major_axis == 0 else to_rows(b)
        return SparseProduct(to_rows(a), right, dtype).whole()
    cells = to_rows(mask)
    return cells.with_values(masked_product(to_rows(a), to_rows(b), cells, dtype))
