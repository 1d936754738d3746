"""From COO to CSR or CSC, and back."""

import itertools
from typing import Any

import numpy as np

from .._kernels.base.arrays import Array, total_type
from .._kernels.base.compressed import Compressed
from .._kernels.base.coo import Coo
from .._kernels.base.coords import Order
from .._kernels.csr import (
    compress_entries,
    sort_indices,
    sum_duplicates,
    tocsc,
    with_order,
)
from .narrow import is_narrow, narrowed, wide

Sparse = Coo | Compressed
"""What an operation may be given, or return."""


def values_of(x: Sparse) -> Array:
    return x.values if isinstance(x, Coo) else x.data


def arrays_of(x: Sparse) -> tuple[Array, ...]:
    return (x.values, *x.coords) if isinstance(x, Coo) else (x.data, x.indices)


def shares_memory(array: Array, x: Sparse) -> bool:
    return any(map(np.may_share_memory, arrays_of(x), itertools.repeat(array)))


def to_coo(x: Sparse) -> Coo:
    if isinstance(x, Coo):
        return x
    # SORTED means that a `Compressed` may have repeats, but that a `Coo` has some.
    order = Order.CANONICAL if x.order is Order.CANONICAL and x.major_axis == 0 else None
    return Coo(x.coords(), x.data, x.shape, order, in_bounds=x.order is not None)


def to_compressed(x: Sparse, major_axis: int) -> Compressed:
    """A matrix as CSR or CSC with sorted rows. Repeats stay, in their order."""
    if isinstance(x, Coo):
        return compress_entries(x, major_axis)
    return sort_indices(x) if x.major_axis == major_axis else tocsc(x)


def has_row_kernels(dtype: np.dtype[Any]) -> bool:
    """Whether the CSR kernels can move and add such values. The COO ones take the others."""
    return total_type(dtype) is not None


def to_rows(x: Sparse) -> Compressed:
    """A matrix as CSR with checked bounds. Its rows may be unsorted."""
    if isinstance(x, Compressed) and x.major_axis == 0:
        return x.check()
    return to_compressed(x, 0)


def computable(x: Sparse) -> Sparse:
    """With float16, which kernels do not read, as float32."""
    return x.astype(np.float32) if x.dtype == np.float16 else x


def to_canonical(x: Sparse, major_axis: int) -> Compressed:
    """A matrix as CSR or CSC with sorted rows, and its repeats added up."""
    if isinstance(x, Compressed) and x.major_axis == major_axis:
        return add_repeats(x)
    m = to_compressed(x, major_axis)
    if m.order is Order.CANONICAL:
        return m
    return add_repeats(m, overwrite=not (shares_memory(m.data, x) or shares_memory(m.indices, x)))


def add_repeats(m: Compressed, *, overwrite: bool = False) -> Compressed:
    """`sum_duplicates`, which raises where a sum of narrow integers would wrap."""
    if not is_narrow(m.dtype):
        return sum_duplicates(m, overwrite=overwrite)
    if (m := with_order(m)).order is Order.CANONICAL:
        return m
    return narrowed(sum_duplicates(m.astype(wide(m.dtype)), overwrite=overwrite), m.dtype)
