"""The tensor's operators and NumPy's protocols, each a call of an operation."""

import math
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self, SupportsIndex, overload

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from .._formats.convert import Sparse
from .._formats.order import in_order
from .._formats.read import read_coo
from .._formats.scipy_write import write_in_class_of
from .._kernels.base.arrays import Array
from .._kernels.base.coo import Coo
from .._ops.algebra import arithmetic
from .._ops.algebra.arithmetic import elementwise
from .._ops.algebra.matmul import matmul
from .._ops.structure import indexing
from .._ops.tensors.dense import to_dense
from .numpy_hooks import FUNCTIONS, call_ufunc, is_scipy_operator

if TYPE_CHECKING:
    from types import EllipsisType

    _Key = SupportsIndex | slice | EllipsisType | Sequence[int] | Array | None


def _operator(ufunc: np.ufunc) -> Callable[["Operators", Any], Any]:
    return lambda self, other: self._ufunc(ufunc, other)


def _reflected(ufunc: np.ufunc) -> Callable[["Operators", Any], Any]:
    return lambda self, other: self._adapt(elementwise(ufunc, other, self), other)


class Operators:
    __slots__ = ()

    __pandas_priority__ = 5000  # pandas then leaves `Series * x` to the methods below.

    def __coo__(self) -> Coo:
        raise NotImplementedError

    @classmethod
    def __from_coo__(cls, coo: Coo) -> Self:
        raise NotImplementedError

    def _adapt(self, result: Any, left: Any = None) -> Any:
        """A sparse result as a tensor, or in the class of a SciPy operand on the `left`."""
        if not isinstance(result, Sparse):
            return result
        if scipy.sparse.issparse(left):
            return write_in_class_of(left, result, sort=True)
        return self.__from_coo__(read_coo(result))

    def _ufunc(self, ufunc: np.ufunc, *others: Any) -> Any:
        return self._adapt(elementwise(ufunc, self, *others))

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return self._adapt(call_ufunc(ufunc, method, *inputs, **options))

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        if function in FUNCTIONS:
            return self._adapt(FUNCTIONS[function](*args, **kwargs))
        # NumPy's own code, which calls a method or else meets the refusal of `__array__`.
        return np.empty(0).__array_function__(function, (np.ndarray,), args, kwargs)

    def __array__(self, *args: Any, **kwargs: Any) -> Array:
        # In `csr @ x`, SciPy leaves the operator to `x` only if NumPy sees it as one object.
        if is_scipy_operator(sys._getframe().f_back):
            return np.empty((), object)
        raise TypeError(
            'a SparseTensor is never made dense implicitly; call .to_scipy("csr") for a library '
            "that takes SciPy's arrays, as scikit-learn does, or else .to_dense()"
        )

    def __bool__(self) -> bool:
        if math.prod(shape := self.__coo__().shape) != 1:
            raise ValueError(
                f"the truth value of a tensor of shape {shape} is ambiguous; "
                "use .any(), .all(), .nnz or `is None`"
            )
        return bool(to_dense(self).item())

    def __iter__(self) -> Iterator[Any]:
        rows = self._adapt(in_order(self.__coo__()))  # Each row is then found by a search.
        return (rows[i] for i in range(rows.shape[0]))

    @overload
    def __getitem__(
        self, key: "int | Operators | tuple[int | Sequence[int] | Array, ...]"
    ) -> Any: ...
    @overload
    def __getitem__(self, key: "_Key | tuple[_Key, ...]") -> Self: ...
    def __getitem__(self, key: Any) -> Any:
        """Index as NumPy does, with one array of ids or bools; or with ids for every axis."""
        return self._adapt(indexing.index(self.__coo__(), key))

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
        return self._adapt(arithmetic.add(other, self), other)

    @overload
    def __sub__(self, other: Self) -> Self: ...
    @overload
    def __sub__(self, other: Array) -> Array: ...
    @overload
    def __sub__(self, other: object) -> Any: ...
    def __sub__(self, other: Any) -> Any:
        return self._adapt(arithmetic.subtract(self, other))

    def __neg__(self) -> Self:
        return self._adapt(arithmetic.negative(self.__coo__()))

    def __mul__(self, other: object) -> Self:
        return self._adapt(arithmetic.multiply(self, other))

    def __rmul__(self, other: object) -> Any:
        is_matrix = scipy.sparse.issparse(other) and not isinstance(other, scipy.sparse.sparray)
        product = matmul if is_matrix else arithmetic.multiply  # As SciPy's matrix classes mean it.
        return self._adapt(product(other, self), other)

    @overload
    def __matmul__(self, other: "Operators") -> Any: ...
    @overload
    def __matmul__(self, other: ArrayLike) -> Array: ...
    @overload
    def __matmul__(self, other: object) -> Any: ...
    def __matmul__(self, other: Any) -> Any:
        return self._adapt(matmul(self, other))

    def __rmatmul__(self, other: Any) -> Any:
        return self._adapt(matmul(other, self), other)

    def __abs__(self) -> Self:
        return self._ufunc(np.absolute)

    def __pos__(self) -> Self:
        return self

    def __invert__(self) -> Any:
        return self._ufunc(np.invert)

    __rsub__ = _reflected(np.subtract)
    __truediv__, __rtruediv__ = _operator(np.divide), _reflected(np.divide)
    __floordiv__, __rfloordiv__ = _operator(np.floor_divide), _reflected(np.floor_divide)
    __mod__, __rmod__ = _operator(np.remainder), _reflected(np.remainder)
    __pow__, __rpow__ = _operator(np.power), _reflected(np.power)
    __and__, __rand__ = _operator(np.bitwise_and), _reflected(np.bitwise_and)
    __or__, __ror__ = _operator(np.bitwise_or), _reflected(np.bitwise_or)
    __xor__, __rxor__ = _operator(np.bitwise_xor), _reflected(np.bitwise_xor)
    __lt__, __le__ = _operator(np.less), _operator(np.less_equal)
    __gt__, __ge__ = _operator(np.greater), _operator(np.greater_equal)

    def __eq__(self, other: object) -> Any:
        return NotImplemented if other is None else self._ufunc(np.equal, other)

    def __ne__(self, other: object) -> Any:
        return NotImplemented if other is None else self._ufunc(np.not_equal, other)

    __hash__ = object.__hash__  # Defining __eq__ would take it away.
