"""Rows of ids: moving the ids from the values to the last index, and filling empty rows."""

from typing import Any

import numpy as np

from ..._formats.inputs import as_fill, as_int, as_integers, as_shape
from ..._formats.order import in_order
from ..._formats.read import is_sparse, read_coo
from ..._kernels.base.arrays import Array, frozen, index_dtype
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import min_max
from ..._kernels.base.move import copy
from ..._kernels.coo import fill_gaps, find_empty
from ..._kernels.sort import positions, sort_flat
from ..arguments import check_rank, paired_values
from ..tensors.dense import to_dense
from .indexing import subset_order, taken


def merge(ids: Any, values: Any, vocab_size: Any) -> Coo:
    """Put each of `values` at its id, which replaces the last index. The result is sorted.

    Parameters
    ----------
    ids : sparse, or a list of them
        Holds ids as values. An id repeated in a row stays repeated. A list gives several axes.
    values : sparse or (nnz,) array
        With the indices of `ids`, in any order; or one value for each entry of `ids`.
    vocab_size : int, or one for each of `ids`

    Examples
    --------
    >>> ids, counts = js.from_ragged([[2, 0], [1]]), js.from_ragged([[5, 7], [9]])
    >>> js.merge(ids, counts, 3).to_dense().tolist()
    [[7, 0, 5], [0, 9, 0]]
    """
    is_list = isinstance(ids, list | tuple) and not is_sparse(ids) and any(map(is_sparse, ids))
    given = ids if is_list else [ids]
    sizes = as_shape(vocab_size, "vocab_size")
    if len(sizes) != len(given):
        raise ValueError(f"vocab_size must have one size for each of {len(given)} ids, got {sizes}")
    x = read_coo(given[0], "ids").check()
    check_rank(x.ndim - 1 + len(sizes))
    columns = [_within(x.values, sizes[0], "ids")] + [
        _within(paired_values(x, given[i], f"ids[{i}]"), sizes[i], f"ids[{i}]")
        for i in range(1, len(given))
    ]
    paired = paired_values(x, values, "values")
    merged = Coo((*x.coords[:-1], *columns), paired, x.shape[:-1] + sizes)
    if (result := in_order(merged)) is not merged:
        return result
    return Coo(map(copy, merged.coords), copy(paired), merged.shape, merged.order)


def to_indicator(ids: Any, vocab_size: int) -> Array:
    """Return dense bools that mark, along the last axis, the ids that `ids` holds as values.

    Examples
    --------
    >>> js.to_indicator(js.from_ragged([[2, 0, 2], []]), 3).tolist()
    [[True, False, True], [False, False, False]]
    """
    x, size = read_coo(ids, "ids").check(), as_int(vocab_size, "vocab_size")
    coords = *x.coords[:-1], _within(x.values, size, "ids")
    return to_dense(Coo(coords, np.ones(x.nnz, bool), (*x.shape[:-1], size)))


def _within(values: Array, size: int, name: str) -> Array:
    ids = as_integers(values, name)
    low, high = min_max(ids)
    if low < 0 or high >= size:
        entry = np.argmax((ids < 0) | (ids >= size))
        raise ValueError(f"{name}: entry {entry} is {ids[entry]}, but vocab_size is {size}")
    return ids.astype(index_dtype(size), copy=False)


def fill_empty_rows(x: Any, default_value: Any) -> tuple[Coo, Array]:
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
    x = read_coo(x).check()
    fill = as_fill(default_value, "default_value", x.dtype, x.values)
    empty, is_grouped = find_empty(x.coords[0], x.shape[0])
    order = None
    if not is_grouped:
        _, order = sort_flat(x.coords[:1], x.shape[:1], positions(x.nnz))
    *coords, values = taken((*x.coords, x.values), order)
    shape = x.shape
    if empty.any():
        fills = [*[np.array(0)] * (x.ndim - 1), fill]
        *coords, values = fill_gaps(frozen(coords[0]), empty, [*coords[1:], values], fills)
        shape = tuple(max(size, 1) for size in shape)  # An axis of size 0 has no room for them.
    return Coo(coords, values, shape, subset_order(x)), empty
