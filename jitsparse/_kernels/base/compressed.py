"""A CSR or CSC matrix, as the user gave it and once it is checked."""

from typing import Any, NamedTuple, NoReturn, Self

import numpy as np
from numpy.typing import DTypeLike

from .arrays import Array, Coords, Shape, frozen, index_dtype
from .coords import Order, in_bounds, raise_outside
from .offsets import descends, expand_runs

Arrays = tuple[Array, Array, Array]
"""`indptr`, `indices` and `data`."""


class Borrowed(NamedTuple):
    """A matrix as SciPy holds it: CSR if the major axis is 0, and CSC if it is 1.

    Kernels speak of rows and columns as for CSR, and mean the major and the minor axis.

    The arrays have the right lengths, but may be the user's own and change at any moment. So a
    function that takes this checks each pointer and index as it reads it, and pays for no others.
    """

    indptr: Array
    indices: Array
    data: Array
    shape: Shape
    major_axis: int = 0
    order: Order | None = None
    """How the indices stand within each row, if that is known. They are then in bounds."""

    @property
    def n_major(self) -> int:
        return self.shape[self.major_axis]

    @property
    def n_minor(self) -> int:
        return self.shape[1 - self.major_axis]

    @property
    def ndim(self) -> int:
        return 2

    @property
    def nnz(self) -> int:
        return len(self.indices)

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.data.dtype

    @property
    def T(self) -> Self:
        """The transpose, which is the same arrays along the other axis."""
        indptr, indices, data, shape, major_axis, order = self
        return type(self)(indptr, indices, data, shape[::-1], 1 - major_axis, order)

    def with_values(self, data: Array) -> Self:
        return type(self)(self.indptr, self.indices, frozen(data), *self[3:])

    def astype(self, dtype: DTypeLike) -> Self:
        return self if dtype == self.dtype else self.with_values(self.data.astype(dtype))

    def shape_for(self, n_major: int, n_minor: int) -> Shape:
        return (n_minor, n_major) if self.major_axis else (n_major, n_minor)

    def lengths(self) -> Array:
        return self.indptr[1:] - self.indptr[:-1]

    def owned(self) -> "Compressed":
        """This matrix, with a checked copy of its `indptr`."""
        indptr = frozen(self.indptr.astype(np.int64))
        if indptr[0] != 0 or indptr[-1] != self.nnz or descends(indptr):
            raise_bad_indptr()
        return Compressed(indptr, frozen(self.indices), frozen(self.data), *self[3:])

    def raise_outside(self) -> NoReturn:
        """Name the damage that a kernel has met."""
        raise_outside(self.owned().coords(), self.shape)


class Compressed(Borrowed):
    """A matrix whose `indptr` kernels trust.

    That is an int64 array that no user can reach, and rises from 0 to the length of `indices` and
    `data`. Those two may still be the user's, so a kernel checks an index as it uses it.
    """

    __slots__ = ()

    def owned(self) -> Self:
        return self

    def with_arrays(
        self, indptr: Array, indices: Array, data: Array, order: Order | None
    ) -> "Compressed":
        """A matrix of this shape and format."""
        return Compressed(
            frozen(indptr), frozen(indices), frozen(data), self.shape, self.major_axis, order
        )

    def block(self, lo: int, hi: int) -> "Compressed":
        """Rows ``lo:hi``, without a copy of their entries."""
        own, shape = slice(self.indptr[lo], self.indptr[hi]), self.shape_for(hi - lo, self.n_minor)
        indptr = self.indptr[lo : hi + 1] - own.start
        return Compressed(indptr, self.indices[own], self.data[own], shape, *self[4:])

    def rows(self, lo: int, hi: int) -> Arrays:
        """Rows ``lo:hi`` as a kernel takes them: their part of `indptr`, and all entries."""
        return self.indptr[lo : hi + 1], self.indices, self.data

    def major_indices(self) -> Array:
        """The row of each entry."""
        return expand_runs(
            self.indptr, np.promote_types(self.indices.dtype, index_dtype(self.n_major))
        )[0]

    def coords(self) -> Coords:
        major = self.major_indices()
        return (self.indices, major) if self.major_axis else (major, self.indices)

    def check(self) -> Self:
        """Raise if an index is out of bounds."""
        if self.order is None and not in_bounds((self.indices,), (self.n_minor,)):
            self.raise_outside()
        return self


def raise_bad_indptr() -> NoReturn:
    raise ValueError("indptr must rise from 0 to the number of entries")
