"""From either record to the other."""

from typing import Any

import numpy as np

from .._kernels.base.arrays import Array, frozen, total_type
from .._kernels.base.compressed import Compressed
from .._kernels.base.coords import Order, check_bounds, raise_changed
from .._kernels.base.offsets import offsets_of_sorted
from .._kernels.csr.order import sort_indices, with_order
from .._kernels.csr.transpose import compress_by_counting, swap_major_axis
from .._kernels.sort.entries import sort_entries
from .coo import Coo

Sparse = Coo | Compressed
"""What an operation may be given, or return."""

_COUNTERS = 1 << 17  # Rows whose counters and open cache lines still beat the general sort.
_SAMPLE = 1 << 10  # Neighbouring entries that show whether their rows are neighbours too.


def values_of(x: Sparse) -> Array:
    return x.values if isinstance(x, Coo) else x.data


def shares_memory(array: Array, x: Sparse) -> bool:
    arrays = (x.values, *x.coords) if isinstance(x, Coo) else (x.data, x.indices)
    return any(np.may_share_memory(array, other) for other in arrays)


def to_coo(x: Sparse) -> Coo:
    if isinstance(x, Coo):
        return x
    # SORTED is a promise of repeats for a `Coo`, and so is not handed on.
    order = Order.CANONICAL if x.order is Order.CANONICAL and x.major_axis == 0 else None
    return Coo(x.coords(), x.data, x.shape, order, in_bounds=x.order is not None)


def to_compressed(x: Sparse, major_axis: int) -> Compressed:
    """A matrix as CSR or CSC with sorted rows. Repeats stay, in their order."""
    if isinstance(x, Compressed):
        return sort_indices(x) if x.major_axis == major_axis else swap_major_axis(x)
    by_major = Coo(x.coords[::-1], x.values, x.shape[::-1], in_bounds=False) if major_axis else x
    try:
        is_sorted = by_major.find_order() is not Order.UNSORTED
        if not is_sorted and _counting_pays(by_major):
            return compress_by_counting(x.coords, x.shape, x.values, major_axis)
        coords, values = by_major.coords, x.values
        if not is_sorted:
            coords, values = sort_entries(coords, by_major.shape, values)
    except ValueError:
        check_bounds(x.coords, x.shape)  # This gives the error the axes as the user has them.
        raise
    indptr = row_offsets(frozen(coords[0]), by_major.shape[0])
    # SciPy's loops trust the indices, which may have been changed since their order was found.
    return with_order(Compressed(indptr, frozen(coords[1]), frozen(values), x.shape, major_axis))


def row_offsets(rows: Array, size: int) -> Array:
    """The `indptr` of entries that were found to be sorted and in bounds."""
    if (offsets := offsets_of_sorted(rows, size)) is None or offsets[0]:
        raise_changed()
    return frozen(offsets)


def _counting_pays(x: Coo) -> bool:
    """Whether few rows are being written at any time, as in small matrices and on meshes."""
    if not has_row_kernels(x.dtype):
        return False
    if x.shape[0] <= _COUNTERS:
        return True
    return len(np.unique(x.coords[0][x.nnz // 2 :][:_SAMPLE] >> 4)) < _SAMPLE // 4


def has_row_kernels(dtype: np.dtype[Any]) -> bool:
    """Whether the CSR kernels can move and add such values. The COO ones take the others."""
    return total_type(dtype) is not None
