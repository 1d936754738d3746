"""The storage of a COO array."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike

from .arrays import Array, Coords, Shape, frozen, index_dtype
from .coords import Order, check_bounds, find_order


class Coo:
    """Entries in any order, with what has been found out about them so far."""

    __slots__ = ("coords", "in_bounds", "order", "shape", "values")

    def __init__(
        self,
        coords: Iterable[Array],
        values: Array,
        shape: Shape,
        order: Order | None = None,
        *,
        in_bounds: bool = True,
    ) -> None:
        """Wrap arrays that fit together."""
        axes = tuple(coords)
        # Kernels need one dtype on all axes, and results are written in it: it must hold any side.
        dtype = np.int64 if 8 in [axis.itemsize for axis in axes] else index_dtype(max(shape))
        self.coords: Coords = tuple([frozen(axis, dtype) for axis in axes])
        self.values, self.shape = frozen(values), shape
        self.order, self.in_bounds = order, in_bounds

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def nnz(self) -> int:
        return len(self.values)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.values.dtype

    def check(self) -> Self:
        """Raise if an index is out of bounds."""
        if not self.in_bounds:
            check_bounds(self.coords, self.shape)
            self.in_bounds = True
        return self

    def find_order(self) -> Order:
        if self.order is None:
            self.order = find_order(self.coords, self.shape)
            self.in_bounds |= self.order is not Order.UNSORTED
        return self.order

    def with_values(self, values: Array) -> "Coo":
        return Coo(self.coords, values, self.shape, self.order, in_bounds=self.in_bounds)

    def astype(self, dtype: DTypeLike) -> "Coo":
        return self if dtype == self.dtype else self.with_values(self.values.astype(dtype))

    def index_table(self) -> Array:
        """The coordinates as TensorFlow holds them: int64 of shape (nnz, ndim)."""
        return np.stack(self.coords, axis=1, dtype=np.int64)
