"""Taking a tensor's entries apart: into subsets, and into groups by some of their coordinates."""

import math
from collections.abc import Iterable

import numpy as np

from ..._kernels.base.arrays import Array, Coords, Shape, as_unsigned, frozen, index_dtype
from ..._kernels.base.coords import Order, flatten, raise_changed
from ..._kernels.base.move import take
from ..._kernels.reduce.segments import ids_of_offsets, offsets_of_sorted
from ..._kernels.sort.entries import positions, sort_flat
from ..._tensor.tensor import SparseTensor


def subset_order(x: SparseTensor) -> Order | None:
    """What is known of some of the entries of `x`, in its order. Repeats may not be among them."""
    return Order.CANONICAL if x._order is Order.CANONICAL else None


def flat_ids(coords: Coords, shape: Shape, n: int) -> Array:
    """The row-major position of each of `n` entries, in a shape of fewer than 2^63 cells."""
    if len(coords) == 1:
        return coords[0]
    ids = np.zeros(n, index_dtype(math.prod(shape)))
    if coords and n:
        flatten(coords, shape, shape, as_unsigned(ids))
    return frozen(ids)


def group_stably(ids: Array, size: int) -> tuple[Array, Array | None]:
    """Offsets of the groups of equal ids, and the order that forms them unless they are sorted."""
    if (offsets := offsets_of_sorted(ids, size)) is not None:
        return offsets, None
    keys, order = sort_flat((ids,), (size,), positions(len(ids)))
    if (offsets := offsets_of_sorted(frozen(keys.view(f"i{keys.itemsize}")), size)) is None:
        raise_changed()
    return offsets, order


def expand_runs(starts: Array, lengths: Array) -> tuple[Array, Array]:
    """Lay ranges end to end. Return which range each element is from, and the element."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    dtype = index_dtype(max(len(lengths), offsets[-1] + starts.max(initial=0)))
    owners = ids_of_offsets(frozen(offsets), dtype)
    numbers = take((starts - offsets[:-1]).astype(dtype), owners)
    numbers += np.arange(len(numbers), dtype=dtype)
    return owners, numbers


def taken(arrays: Iterable[Array], order: Array | None) -> list[Array]:
    return [array if order is None else take(array, order) for array in arrays]
