"""The tensor's indexing and arithmetic, which hand over to operations in the layer above."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, overload

from numpy.typing import ArrayLike

from .._kernels.base.arrays import Array

if TYPE_CHECKING:
    from types import EllipsisType

    _Key = SupportsIndex | slice | EllipsisType | Sequence[int] | Array | None

_operations: dict[str, Callable[..., Any]] = {}


class Operators:
    __slots__ = ()

    # NumPy then leaves `ndarray @ x`, `ndarray * x` and `ndarray + x` to the methods below.
    __array_ufunc__ = None
    __pandas_priority__ = 5000  # The same for `Series * x` and `DataFrame + x`.
    # Python would otherwise iterate by indexing, at the cost of the axis and not of the entries.
    __iter__ = None

    @overload
    def __getitem__(self, key: int | tuple[int, ...]) -> Any: ...
    @overload
    def __getitem__(self, key: "_Key | tuple[_Key, ...]") -> Self: ...
    def __getitem__(self, key: Any) -> Any:
        """Index as NumPy does, with at most one array of ids or bools."""
        return _operations["index"](self, key)

    @property
    def T(self) -> Self:
        """The tensor with its axes reversed. See `jitsparse.transpose`."""
        return _operations["transpose"](self)

    def sum(
        self, axis: int | Sequence[int] | None = None, *, keepdims: bool = False, out: None = None
    ) -> Any:
        """The dense sum over `axis`. See `jitsparse.reduce`; `out` is there for `numpy.sum`."""
        if out is not None:
            raise TypeError("out must be None: the sum of a SparseTensor is a new array")
        return _operations["reduce"](self, "sum", axis, keepdims=keepdims)

    @overload
    def __add__(self, other: Self) -> Self: ...
    @overload
    def __add__(self, other: Array) -> Array: ...
    @overload
    def __add__(self, other: object) -> Any: ...
    def __add__(self, other: Any) -> Any:
        return _operations["add"](self, other)

    def __radd__(self, other: Any) -> Any:
        if type(other) is int and other == 0:  # The built-in sum starts from it.
            return self
        return _operations["add"](other, self)

    @overload
    def __sub__(self, other: Self) -> Self: ...
    @overload
    def __sub__(self, other: Array) -> Array: ...
    @overload
    def __sub__(self, other: object) -> Any: ...
    def __sub__(self, other: Any) -> Any:
        return _operations["subtract"](self, other)

    def __rsub__(self, other: Any) -> Any:
        return _operations["subtract"](other, self)

    def __neg__(self) -> Self:
        return _operations["negative"](self)

    def __mul__(self, other: ArrayLike) -> Self:
        return _operations["multiply"](self, other)

    def __rmul__(self, other: ArrayLike) -> Self:
        return _operations["multiply"](self, other)

    def __truediv__(self, other: ArrayLike) -> Self:
        return _operations["divide"](self, other)

    def __matmul__(self, other: ArrayLike) -> Array:
        return _operations["matmul"](self, other)

    def __rmatmul__(self, other: ArrayLike) -> Array:
        return _operations["matmul"](other, self)

    # `scipy.sparse.linalg.aslinearoperator` looks for these three.

    def matvec(self, vector: ArrayLike) -> Array:
        """``self @ vector``"""
        return _operations["matmul"](self, vector)

    def rmatvec(self, vector: ArrayLike) -> Array:
        """The conjugate transpose times `vector`."""
        return _operations["adjoint_matmul"](self, vector)

    def rmatmat(self, matrix: ArrayLike) -> Array:
        """The conjugate transpose times `matrix`."""
        return _operations["adjoint_matmul"](self, matrix)
