"""Giving every row an entry."""

from typing import Any, overload

import numpy as np

from .._kernels.arrays import Array
from .._kernels.move import take
from .._tensor.convert import tensor_of
from .._tensor.inputs import as_fill
from .._tensor.tensor import SparseTensor
from .groups import expand_runs, group_stably, subset_order, taken
from .scipy_out import like


@overload
def fill_empty_rows(x: SparseTensor, default_value: Any) -> tuple[SparseTensor, Array]: ...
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
    offsets, order = group_stably(tensor.coords[0], tensor.shape[0])
    lengths = np.diff(offsets)
    empty = lengths == 0
    gaps = np.flatnonzero(empty)
    if len(gaps) == 0 and order is None:
        return like(x, tensor, [tensor]), empty

    # An empty row first gets a copy of entry 0, which is then overwritten.
    lengths[gaps], offsets[gaps] = 1, 0
    offsets, rows, entries = expand_runs(offsets[:-1], lengths)
    arrays = [*tensor.coords[1:], tensor.values]
    if tensor.nnz == 0:
        arrays = [np.zeros(1, array.dtype) for array in arrays]
    *coords, values = taken(arrays, entries if order is None else take(order, entries))
    for axis in coords:
        axis[offsets[gaps]] = 0
    values[offsets[gaps]] = fill
    # An axis of size 0 has no room for the new entries.
    shape = (tensor.shape[0], *(max(size, 1) for size in tensor.shape[1:]))
    filled = SparseTensor._of((rows, *coords), values, shape, subset_order(tensor))
    return like(x, filled, [tensor]), empty
