"""Giving every row an entry."""

from typing import Any

import numpy as np

from ..._formats.inputs import as_fill
from ..._kernels.base.arrays import Array, frozen
from ..._kernels.base.coo import Coo
from ..._kernels.coo import fill_gaps, find_empty
from ..._kernels.sort import positions, sort_flat
from .groups import subset_order, taken


def fill_empty_rows(x: Coo, default_value: Any) -> tuple[Coo, Array]:
    """Store `default_value` at ``[row, 0, ...]`` in each row that has no entry."""
    x.check()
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
