"""The methods of SciPy's and NumPy's arrays. Repeats add up first, and absent cells count as 0."""

import inspect
import math
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._formats.inputs import as_shape, check_choice
from .._formats.narrow import narrowed
from .._formats.order import canonical, merged_if_bools
from .._formats.scipy_write import to_scipy
from .._kernels.base.arrays import Array, Coords
from .._kernels.base.coo import Coo
from .._ops.algebra.einsum import tensordot
from .._ops.algebra.matmul import adjoint_matmul, matmul
from .._ops.algebra.reduce import reduce
from .._ops.arguments import as_axes
from .._ops.structure import axes as reshaping
from .._ops.structure.indexing import nonzero_cells, retain
from .._ops.tensors.dense import to_dense
from .numpy_hooks import dot
from .operators import Operators

Axes = int | Sequence[int] | None


def _refuse(out: None) -> None:
    """NumPy's functions pass `out` to the methods of their names."""
    if out is not None:
        raise TypeError("out must be None: the result is a new array")


def _method(function: Callable[..., Any], name: str) -> Callable[..., Any]:
    """`function` with `name` as its first argument. `help` could not describe a partialmethod."""

    def method(self: Any, *args: Any, **kwargs: Any) -> Any:
        return function(self, name, *args, **kwargs)

    this, _, *others = inspect.signature(function).parameters.values()
    vars(method)["__signature__"] = inspect.Signature([this, *others])
    method.__name__, method.__qualname__ = name, f"Methods.{name}"
    method.__doc__ = (function.__doc__ or "").format(name=name)
    return method


class Methods(Operators):
    __slots__ = ()

    def sum(
        self,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: None = None,
        *,
        keepdims: bool = False,
    ) -> Any:
        """As `numpy.sum` of the dense array."""
        _refuse(out)
        if dtype is None:
            return reduce(merged_if_bools(self.__coo__()), "sum", axis, keepdims=keepdims)
        cells = canonical(self.__coo__())  # Repeats add up before they are converted.
        sums = reduce(cells.astype(np.dtype(dtype)), "sum", axis, keepdims=keepdims)
        return narrowed(sums, np.dtype(dtype)).astype(dtype, copy=False)

    def _moment(
        self,
        op: str,
        axis: Axes = None,
        dtype: DTypeLike | None = None,
        out: None = None,
        *,
        keepdims: bool = False,
        ddof: float = 0,
    ) -> Any:
        """As `numpy.{name}` of the dense array."""
        _refuse(out)
        result = reduce(self, op, axis, keepdims=keepdims, zeros=True, ddof=ddof)
        return result if dtype is None else result.astype(dtype)

    mean = _method(_moment, "mean")
    var = _method(_moment, "var")
    std = _method(_moment, "std")

    def count_nonzero(self, axis: Axes = None, *, keepdims: bool = False) -> Any:
        """The number of cells that are not 0, in all or along `axis`."""
        return reduce(nonzero_cells(self.__coo__()), "sum", axis, keepdims=keepdims)

    def _has(self, op: str, axis: Axes = None, out: None = None, *, keepdims: bool = False) -> Any:
        """As `numpy.{name}` of the dense array."""
        _refuse(out)
        counts, shape = self.count_nonzero(axis, keepdims=keepdims), self.__coo__().shape
        gone = range(len(shape)) if axis is None else as_axes(axis, len(shape), "axis")
        return counts == math.prod(shape[a] for a in gone) if op == "all" else counts > 0

    any = _method(_has, "any")
    all = _method(_has, "all")

    def _extreme(
        self,
        op: str,
        axis: Axes = None,
        out: None = None,
        *,
        keepdims: bool = False,
        explicit: bool = False,
    ) -> Any:
        """As SciPy's ``{name}``. With `explicit`, absent cells are left out."""
        _refuse(out)
        x = canonical(self.__coo__())
        options = {"keepdims": keepdims, "zeros": not explicit}
        if op.startswith("arg"):
            return np.maximum(reduce(x, op, axis, **options), 0)
        is_scalar = not keepdims and (axis is None or len(as_axes(axis, x.ndim, "axis")) == x.ndim)
        options["sparse"], name = not is_scalar, op.removeprefix("nan")
        if name == op or x.dtype.kind != "f":
            result = reduce(x, name, axis, **options)
        else:
            is_nan, loser = np.isnan(x.values), -np.inf if name == "max" else np.inf
            result = reduce(x.with_values(np.where(is_nan, loser, x.values)), name, axis, **options)
            only_nan = reduce(x.with_values(is_nan), "min", axis, **options)
            if is_scalar:
                return x.dtype.type(np.nan) if only_nan else result
            result = result.with_values(np.where(only_nan.values, np.nan, result.values))
        return result if is_scalar else self._adapt(retain(result, result.values != 0))

    max = _method(_extreme, "max")
    min = _method(_extreme, "min")
    nanmax = _method(_extreme, "nanmax")
    nanmin = _method(_extreme, "nanmin")
    argmax = _method(_extreme, "argmax")
    argmin = _method(_extreme, "argmin")

    def nonzero(self) -> Coords:
        """The indices of the cells that are not 0, in row-major order: an array for each axis."""
        return nonzero_cells(self.__coo__()).coords

    def diagonal(self, k: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
        """The cells `k` above the diagonal: dense for a matrix, and sparse for more axes."""
        cells = reshaping.diagonal(self.__coo__(), k, axis1, axis2)
        return to_dense(cells) if cells.ndim == 1 else self._adapt(cells)

    def trace(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
        """The dense sum along a diagonal."""
        cells = reshaping.diagonal(self.__coo__(), offset, axis1, axis2)
        return reduce(canonical(cells), "sum", -1)

    @property
    def T(self) -> Self:
        """The tensor with its axes reversed."""
        return self.transpose()

    def transpose(self, *order: Any, axes: Any = None, copy: bool = False) -> Self:
        """See `jitsparse.transpose`. The axes may be given one by one."""
        given = order[0] if len(order) == 1 else order or axes
        return self._adapt(reshaping.transpose(self.copy() if copy else self, given))

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = False) -> Self:
        """See `jitsparse.reshape`. The sides may be given one by one."""
        check_choice(order, "order", ("C", "F"))
        sizes = as_shape(shape[0] if len(shape) == 1 else shape, "shape", -1)
        if order == "F":
            return self.T.reshape(sizes[::-1], copy=copy).T
        return self._adapt(reshaping.reshape(self.copy() if copy else self, sizes))

    def copy(self) -> Self:
        """The same entries in new arrays, which no change to the present ones can reach."""
        x = self.__coo__()
        return self._adapt(Coo(map(np.copy, x.coords), x.values.copy(), x.shape, in_bounds=False))

    def toarray(self, order: Any = None, out: Array | None = None) -> Array:
        """SciPy's name for `to_dense`."""
        return np.asarray(to_dense(self, out=out), order=order)

    todense = toarray

    def asformat(self, format: str | None, copy: bool = False) -> Any:
        """SciPy's name for `to_scipy`. With a `format` of None, it stays a tensor."""
        m = self if format is None else to_scipy(self, format)
        return m.copy() if copy and format in (None, "coo") else m  # The others are copies already.

    def tobsr(self, blocksize: tuple[int, int] | None = None, copy: bool = False) -> Any:
        """As SciPy's ``tobsr``."""
        return to_scipy(self, "csr").tobsr(blocksize)

    def _in_format(self, name: str, copy: bool = False) -> Any:
        """As SciPy's ``{name}``. See `jitsparse.to_scipy`."""
        return self.asformat(name.removeprefix("to"), copy)

    tocoo = _method(_in_format, "tocoo")
    tocsr = _method(_in_format, "tocsr")
    tocsc = _method(_in_format, "tocsc")
    todia = _method(_in_format, "todia")
    todok = _method(_in_format, "todok")
    tolil = _method(_in_format, "tolil")

    def dot(self, other: Any) -> Any:
        """As `numpy.dot`."""
        return self._adapt(dot(self, other))

    def tensordot(self, other: Any, axes: Any = 2) -> Any:
        """As `numpy.tensordot`. The result is sparse or dense as that of `jitsparse.einsum` is."""
        return self._adapt(tensordot(self, other, axes))

    @property
    def real(self) -> Self:
        """The real parts."""
        return self._adapt((x := self.__coo__()).with_values(x.values.real))

    @property
    def imag(self) -> Self:
        """The imaginary parts."""
        return self._adapt((x := self.__coo__()).with_values(x.values.imag))

    def conjugate(self, copy: bool = True) -> Self:
        """The complex conjugate. Its values are always new."""
        return self._ufunc(np.conjugate)

    conj = conjugate

    def power(self, n: Any, dtype: DTypeLike | None = None) -> Any:
        """``self ** n``, computed in `dtype` if that is given."""
        x = self if dtype is None else self._adapt(canonical(self.__coo__()).astype(dtype))
        return x._ufunc(np.power, n)

    def round(self, decimals: int | None = 0, out: None = None) -> Self:
        """As `numpy.round`."""
        _refuse(out)
        x = canonical(self.__coo__())
        return self._adapt(x.with_values(x.values.round(decimals or 0)))

    __round__ = round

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

    # SciPy has a method for each of these ufuncs.

    def _binary(self, name: str, other: Any) -> Any:
        """As `numpy.{name}`, cell by cell."""
        return self._ufunc(getattr(np, name), other)

    def _unary(self, name: str) -> Any:
        """`numpy.{name}` of each cell."""
        return self._ufunc(getattr(np, name))

    multiply = _method(_binary, "multiply")
    maximum = _method(_binary, "maximum")
    minimum = _method(_binary, "minimum")
    sqrt = _method(_unary, "sqrt")
    log1p = _method(_unary, "log1p")
    expm1 = _method(_unary, "expm1")
    sign = _method(_unary, "sign")
    rint = _method(_unary, "rint")
    floor = _method(_unary, "floor")
    ceil = _method(_unary, "ceil")
    trunc = _method(_unary, "trunc")
    sin = _method(_unary, "sin")
    tan = _method(_unary, "tan")
    arcsin = _method(_unary, "arcsin")
    arctan = _method(_unary, "arctan")
    sinh = _method(_unary, "sinh")
    tanh = _method(_unary, "tanh")
    arcsinh = _method(_unary, "arcsinh")
    arctanh = _method(_unary, "arctanh")
    deg2rad = _method(_unary, "deg2rad")
    rad2deg = _method(_unary, "rad2deg")
