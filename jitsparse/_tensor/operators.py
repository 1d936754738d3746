"""The tensor's indexing and arithmetic, each a call of an operation on its storage."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn, Self, SupportsIndex, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._formats.convert import Sparse
from .._formats.narrow import narrowed
from .._formats.order import canonical
from .._formats.read import read_coo
from .._kernels.base.arrays import Array
from .._kernels.base.coo import Coo
from .._ops.algebra import arithmetic
from .._ops.algebra.matmul import adjoint_matmul, matmul
from .._ops.algebra.reduce import reduce
from .._ops.structure import axes, indexing

if TYPE_CHECKING:
    from types import EllipsisType

    _Key = SupportsIndex | slice | EllipsisType | Sequence[int] | Array | None


class Operators:
    __slots__ = ()

    # NumPy then leaves `ndarray @ x`, `ndarray * x` and `ndarray + x` to the methods below.
    __array_ufunc__ = None
    __pandas_priority__ = 5000  # The same for `Series * x` and `DataFrame + x`.
    # Python would otherwise iterate by indexing, at the cost of the axis and not of the entries.
    __iter__ = None

    def __coo__(self) -> Coo:
        raise NotImplementedError

    @classmethod
    def __from_coo__(cls, coo: Coo) -> Self:
        raise NotImplementedError

    def _adapt(self, result: Any) -> Any:
        """A sparse result as a tensor; a dense one as it is."""
        return self.__from_coo__(read_coo(result)) if isinstance(result, Sparse) else result

    @overload
    def __getitem__(self, key: int | tuple[int | Sequence[int] | Array, ...]) -> Any: ...
    @overload
    def __getitem__(self, key: "_Key | tuple[_Key, ...]") -> Self: ...
    def __getitem__(self, key: Any) -> Any:
        """Index as NumPy does, with one array of ids or bools; or with ids for every axis."""
        return self._adapt(indexing.index(self.__coo__(), key))

    @property
    def T(self) -> Self:
        """The tensor with its axes reversed. See `jitsparse.transpose`."""
        return self._adapt(axes.transpose(self.__coo__()))

    def sum(
        self,
        axis: int | Sequence[int] | None = None,
        *,
        keepdims: bool = False,
        dtype: DTypeLike | None = None,
        out: None = None,
    ) -> Any:
        """The dense sum over `axis`. See `jitsparse.reduce`; the rest is as in `numpy.sum`."""
        if out is not None:
            raise TypeError("out must be None: the sum of a SparseTensor is a new array")
        if dtype is None:
            return reduce(self.__coo__(), "sum", axis, keepdims=keepdims)
        cells = canonical(self.__coo__())  # Repeats add up before they are converted.
        sums = reduce(cells.astype(np.dtype(dtype)), "sum", axis, keepdims=keepdims)
        return narrowed(sums, np.dtype(dtype)).astype(dtype, copy=False)

    @overload
    def __add__(self, other: Self) -> Self: ...
    @overload
    def __add__(self, other: Array) -> Array: ...
    @overload
    def __add__(self, other: object) -> Any: ...
    def __add__(self, other: Any) -> Any:
        return self._adapt(arithmetic.add(self, other))

    def __radd__(self, other: Any) -> Any:
        if type(other) is int and other == 0:  # The built-in sum starts from it.
            return self
        return self._adapt(arithmetic.add(other, self))

    @overload
    def __sub__(self, other: Self) -> Self: ...
    @overload
    def __sub__(self, other: Array) -> Array: ...
    @overload
    def __sub__(self, other: object) -> Any: ...
    def __sub__(self, other: Any) -> Any:
        return self._adapt(arithmetic.subtract(self, other))

    def __rsub__(self, other: Any) -> Any:
        return self._adapt(arithmetic.subtract(other, self))

    def __eq__(self, other: object) -> NoReturn:
        """Python would compare identity, where a user of arrays expects cells."""
        raise TypeError(
            "== and != do not compare a SparseTensor; compare its cells through "
            '.to_scipy("csr") or .to_dense(), its stored entries through .values, '
            "or its identity with `is`"
        )

    __hash__ = object.__hash__  # Defining __eq__ would take it away.

    def __neg__(self) -> Self:
        return self._adapt(arithmetic.negative(self.__coo__()))

    def __mul__(self, other: object) -> Self:
        return self._adapt(arithmetic.multiply(self, other))

    def __rmul__(self, other: object) -> Self:
        return self._adapt(arithmetic.multiply(other, self))

    def __truediv__(self, other: ArrayLike) -> Self:
        return self._adapt(arithmetic.divide(self.__coo__(), other))

    @overload
    def __matmul__(self, other: "Operators") -> Any: ...
    @overload
    def __matmul__(self, other: ArrayLike) -> Array: ...
    @overload
    def __matmul__(self, other: object) -> Any: ...
    def __matmul__(self, other: Any) -> Any:
        return self._adapt(matmul(self, other))

    def __rmatmul__(self, other: ArrayLike) -> Array:
        return self._adapt(matmul(other, self))

    # `scipy.sparse.linalg.aslinearoperator` looks for these three.

    def matvec(self, vector: ArrayLike) -> Array:
        """``self @ vector``"""
        return matmul(self, vector)

    def rmatvec(self, vector: ArrayLike) -> Array:
        """The conjugate transpose times `vector`."""
        return adjoint_matmul(self.__coo__(), vector)

    def rmatmat(self, matrix: ArrayLike) -> Array:
        """The conjugate transpose times `matrix`."""
        return adjoint_matmul(self.__coo__(), matrix)
