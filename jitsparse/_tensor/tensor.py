"""The container."""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, NoReturn, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .._formats.inputs import as_array, as_integers, as_shape, as_vector
from .._kernels.base.arrays import Array, Coords, Shape, frozen, index_dtype
from .._kernels.base.coords import Order, check_bounds, find_order, min_max
from .operators import Operators, _operations
from .summary import summary

Operation = TypeVar("Operation", bound=Callable[..., Any])


def also_method(operation: Operation) -> Operation:
    """Let the tensor's methods call an operation, which lives in a layer above and imports it."""
    _operations[operation.__name__] = operation
    return operation


class SparseTensorValue(NamedTuple):
    """A tensor's three arrays, in TensorFlow's order: ``tf.SparseTensor(*value)`` takes them."""

    indices: Array
    values: Array
    dense_shape: Array


class SparseTensor(Operators):
    """An immutable sparse array of any rank, as a list of entries in any order.

    Parameters
    ----------
    indices : (nnz, ndim) integers
        The position of each entry. Positions may repeat.
    values : (nnz,) numbers, bools, str or bytes
        An array is shared, not copied: leave it unchanged while the tensor is in use.
    dense_shape : (ndim,) integers
        Each side may reach 2^63 - 1.
    validate : bool
        If false, an index out of bounds raises only when an operation uses the coordinates.

    Examples
    --------
    >>> x = js.SparseTensor([[1, 0], [0, 1]], [5, 7], [2, 2])
    >>> x
    SparseTensor(shape=(2, 2), nnz=2, dtype=int64)
    >>> x.to_dense().tolist()
    [[0, 7], [5, 0]]
    """

    __slots__ = ("__weakref__", "_coords", "_in_bounds", "_indices", "_order", "_shape", "_values")

    def __init__(
        self,
        indices: ArrayLike,
        values: ArrayLike,
        dense_shape: ArrayLike,
        *,
        validate: bool = True,
    ) -> None:
        shape, table = as_shape(dense_shape, "dense_shape"), as_integers(indices, "indices")
        if table.ndim == 1 and (len(shape) == 1 or table.size == 0):
            table = table.reshape(len(table), len(shape))
        if table.shape[1:] != (len(shape),):
            raise ValueError(
                f"indices must have shape (nnz, {len(shape)}) for dense_shape {shape}, "
                f"got {table.shape}"
            )
        low, high = min_max(table.ravel())
        dtype = index_dtype(max(-low, high, *shape))
        vector = as_vector(as_array(values, "values"), "values", len(table), "index")
        self._set(tuple(frozen(column, dtype) for column in table.T), vector, shape, None, False)
        if validate:
            self._check()

    @classmethod
    def from_coords(
        cls,
        coords: Iterable[ArrayLike],
        values: ArrayLike,
        shape: ArrayLike,
        *,
        validate: bool = True,
    ) -> Self:
        """Build a tensor from one array of indices for each axis, as SciPy does.

        Contiguous arrays, all int32 or all int64, are shared and not copied.

        Examples
        --------
        >>> js.SparseTensor.from_coords(([1, 0], [0, 1]), [5, 7], (2, 2)).indices.tolist()
        [[1, 0], [0, 1]]
        """
        sizes, vector = as_shape(shape, "shape"), as_vector(as_array(values, "values"), "values")
        axes = [
            as_vector(as_integers(axis, f"coords[{i}]"), f"coords[{i}]", len(vector), "value")
            for i, axis in enumerate(coords)
        ]
        if len(axes) != len(sizes):
            raise ValueError(
                f"coords must have {len(sizes)} arrays for shape {sizes}, got {len(axes)}"
            )
        tensor = cls._of(axes, vector, sizes, in_bounds=False)
        return tensor._check() if validate else tensor

    @classmethod
    def _of(
        cls,
        coords: Iterable[Array],
        values: Array,
        shape: Shape,
        order: Order | None = None,
        *,
        in_bounds: bool = True,
    ) -> Self:
        """Wrap arrays that fit together, with what is known of them."""
        axes = tuple(coords)
        # Kernels need one dtype on all axes, and results are written in it: it must hold any side.
        dtype = np.int64 if 8 in [axis.itemsize for axis in axes] else index_dtype(max(shape))
        tensor = cls.__new__(cls)
        tensor._set(
            tuple([frozen(a, dtype) for a in axes]), frozen(values), shape, order, in_bounds
        )
        return tensor

    def _set(
        self, coords: Coords, values: Array, shape: Shape, order: Order | None, in_bounds: bool
    ) -> None:
        self._coords, self._values, self._shape = coords, values, shape
        self._order, self._in_bounds = order, in_bounds
        self._indices: Array | None = None

    def _check(self) -> Self:
        if not self._in_bounds:
            check_bounds(self._coords, self._shape)
            self._in_bounds = True
        return self

    def _find_order(self) -> Order:
        if self._order is None:
            self._order = find_order(self._coords, self._shape)
            self._in_bounds |= self._order is not Order.UNSORTED
        return self._order

    @property
    def indices(self) -> Array:
        """The entries' positions as int64 of shape (nnz, ndim), built on first use."""
        if self._indices is None:
            self._indices = frozen(np.stack(self._coords, axis=1, dtype=np.int64))
        return self._indices

    @property
    def values(self) -> Array:
        """The entries' values, of shape (nnz,). Strings are held in an object array."""
        return self._values

    @property
    def dense_shape(self) -> Array:
        """The shape as an int64 array."""
        return np.array(self._shape, np.int64)

    @property
    def coords(self) -> Coords:
        """The entries' positions, as one int32 or int64 array for each axis."""
        return self._coords

    @property
    def shape(self) -> Shape:
        """The length of each axis, as a tuple."""
        return self._shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._shape)

    @property
    def size(self) -> int:
        """The number of cells of the dense array, which may exceed 2^64."""
        return math.prod(self._shape)

    @property
    def nnz(self) -> int:
        """The number of stored entries, zeros and repeats included."""
        return len(self._values)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The dtype of the values."""
        return self._values.dtype

    @property
    def is_canonical(self) -> bool:
        """Whether the entries are in row-major order with no index repeated."""
        return self._find_order() is Order.CANONICAL

    def with_values(self, values: ArrayLike) -> Self:
        """The same entries with other values."""
        vector = as_vector(as_array(values, "values"), "values", self.nnz)
        return self._of(self._coords, vector, self._shape, self._order, in_bounds=self._in_bounds)

    def astype(self, dtype: DTypeLike) -> Self:
        """The same entries with values converted as NumPy would."""
        return self.with_values(self._values.astype(dtype, copy=False))

    def to_value(self) -> SparseTensorValue:
        """The arrays from which TensorFlow builds the same tensor."""
        return SparseTensorValue(self.indices, self._values, self.dense_shape)

    def to_dense(
        self, default_value: Any = None, *, duplicates: str = "sum", out: Array | None = None
    ) -> Array:
        """See `jitsparse.to_dense`."""
        return _operations["to_dense"](self, default_value, duplicates=duplicates, out=out)

    def to_scipy(self, format: str = "coo", *, matrix: bool = False) -> Any:
        """See `jitsparse.to_scipy`."""
        return _operations["to_scipy"](self, format, matrix=matrix)

    def __array__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("a SparseTensor is never made dense implicitly; call .to_dense()")

    def __reduce__(self) -> tuple[Any, ...]:
        rebuild = functools.partial(type(self).from_coords, validate=False)
        return rebuild, (self._coords, self._values, self._shape)

    def __repr__(self) -> str:
        return f"SparseTensor(shape={self._shape}, nnz={self.nnz}, dtype={self.dtype})"

    def _repr_html_(self) -> str:
        return summary(self._coords, self._values, self._shape, self._order)
