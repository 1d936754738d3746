"""Taking a tensor's entries apart: into subsets, and into groups by some of their coordinates."""

import math
from collections.abc import Iterable

import numpy as np

from ..._formats.coo import Coo
from ..._kernels.base.arrays import Array, Coords, Shape, as_unsigned, frozen, index_dtype
from ..._kernels.base.coords import Order, flatten
from ..._kernels.base.move import take


def subset_order(x: Coo) -> Order | None:
    """What is known of some of the entries of `x`, in its order. Repeats may not be among them."""
    return Order.CANONICAL if x.order is Order.CANONICAL else None


def flat_ids(coords: Coords, shape: Shape, n: int) -> Array:
    """The row-major position of each of `n` entries, in a shape of fewer than 2^63 cells."""
    if len(coords) == 1:
        return coords[0]
    ids = np.zeros(n, index_dtype(math.prod(shape)))
    if coords and n:
        flatten(coords, shape, shape, as_unsigned(ids))
    return frozen(ids)


def taken(arrays: Iterable[Array], order: Array | None) -> list[Array]:
    return [array if order is None else take(array, order) for array in arrays]
