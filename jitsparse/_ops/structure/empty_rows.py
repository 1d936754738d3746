"""Giving every row an entry."""

from typing import Any, overload

import numpy as np

from ..._formats.inputs import as_fill
from ..._formats.read import tensor_of
from ..._formats.scipy_write import Same, like
from ..._kernels.base.arrays import Array, frozen
from ..._kernels.coo.gaps import fill_gaps, find_empty
from ..._kernels.sort.entries import positions, sort_flat
from ..._tensor.tensor import SparseTensor
from .groups import subset_order, taken


@overload
def fill_empty_rows(x: SparseTensor, default_value: Any) -> tuple[SparseTensor, Array]: ...
@overload
def fill_empty_rows(x: Same, default_value: Any) -> tuple[Same, Array]: ...
@overload
def fill_empty_rows(x: object, default_value: Any) -> tuple[Any, Array]: ...
def fill_empty_rows(x: Any, default_value: Any) -> tuple[Any, Array]:
    """Store `default_value` at ``[row, 0, ...]`` in each row that has no entry.

    Returns
    -------
    filled : sparse
        Its entries are grouped by row, and keep their order within one.
    empty : (rows,) bools
        Which rows were empty.

    Examples
    --------
    >>> filled, empty = js.fill_empty_rows(js.from_ragged([[3, 1], [], [7]]), -1)
    >>> js.to_ragged(filled), empty.tolist()
    ([[3, 1], [-1], [7]], [False, True, False])
    """
    tensor = tensor_of(x)._check()
    fill = as_fill(default_value, "default_value", tensor.dtype, tensor.values)
    empty, is_grouped = find_empty(tensor.coords[0], tensor.shape[0])
    order = None
    if not is_grouped:
        _, order = sort_flat(tensor.coords[:1], tensor.shape[:1], positions(tensor.nnz))
    *coords, values = taken((*tensor.coords, tensor.values), order)
    shape = tensor.shape
    if empty.any():
        fills = [*[np.array(0)] * (tensor.ndim - 1), fill]
        *coords, values = fill_gaps(frozen(coords[0]), empty, [*coords[1:], values], fills)
        shape = tuple(max(size, 1) for size in shape)  # An axis of size 0 has no room for them.
    return like(x, SparseTensor._of(coords, values, shape, subset_order(tensor)), [tensor]), empty
