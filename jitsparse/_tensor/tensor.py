"""The container."""

import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, DTypeLike

from .._formats.convert import Sparse
from .._formats.coo import coo_from_coords, coo_from_indices
from .._formats.inputs import as_array, as_vector
from .._formats.read import read_coo, read_to_keep
from .._formats.scipy_write import to_scipy
from .._kernels.base.arrays import Array, Coords, Shape, frozen
from .._kernels.base.coo import Coo
from .._kernels.base.coords import Order
from .._ops.tensors.dense import to_dense
from .._ops.tensors.frames import to_frame
from .methods import Methods
from .summary import first_entries, summary


class SparseTensorValue(NamedTuple):
    """A tensor's three arrays, in TensorFlow's order: ``tf.SparseTensor(*value)`` takes them.

    Examples
    --------
    >>> js.to_dense(js.SparseTensorValue([[1]], [7], [3])).tolist()
    [0, 7, 0]
    """

    indices: Array
    values: Array
    dense_shape: Array


class SparseTensor(Methods):
    """An immutable sparse array of any rank, as a list of entries in any order.

    It has the operators and the methods of SciPy's arrays, but for those that change one in place.
    In them, repeats add up and absent cells count as 0.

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
    SparseTensor(shape=(2, 2), nnz=2, dtype=int64, entries={(1, 0): 5, (0, 1): 7})
    >>> x.to_dense().tolist()
    [[0, 7], [5, 0]]
    >>> (x > 5).nnz, (x**2).sum().item(), x.mean(axis=0).tolist()
    (1, 74, [2.5, 3.5])
    """

    __slots__ = ("__weakref__", "_coo", "_indices")

    def __init__(
        self,
        indices: ArrayLike,
        values: ArrayLike,
        dense_shape: ArrayLike,
        *,
        validate: bool = True,
    ) -> None:
        coo = coo_from_indices(indices, values, dense_shape)
        self._coo = coo.check() if validate else coo
        self._indices: Array | None = None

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
        coo = coo_from_coords(coords, values, shape)
        return cls.__from_coo__(coo.check() if validate else coo)

    # These two are how the rest of the package gets a tensor's storage, and makes a tensor of one.

    def __coo__(self) -> Coo:
        return self._coo

    @classmethod
    def __from_coo__(cls, coo: Coo) -> Self:
        tensor = cls.__new__(cls)
        tensor._coo, tensor._indices = coo, None
        return tensor

    @property
    def indices(self) -> Array:
        """The entries' positions as int64 of shape (nnz, ndim), built on first use."""
        if self._indices is None:
            self._indices = frozen(self._coo.index_table())
        return self._indices

    @property
    def values(self) -> Array:
        """The entries' values, of shape (nnz,). Strings are held in an object array."""
        return self._coo.values

    @property
    def data(self) -> Array:
        """SciPy's name for `values`."""
        return self._coo.values

    @property
    def row(self) -> Array:
        """The entries' indices on the last axis but one. Those of a vector are 0."""
        return self.coords[-2] if self.ndim > 1 else frozen(np.zeros_like(self.coords[0]))

    @property
    def col(self) -> Array:
        """The entries' indices on the last axis."""
        return self.coords[-1]

    @property
    def dense_shape(self) -> Array:
        """The shape as an int64 array."""
        return np.array(self._coo.shape, np.int64)

    @property
    def coords(self) -> Coords:
        """The entries' positions, as one int32 or int64 array for each axis."""
        return self._coo.coords

    @property
    def shape(self) -> Shape:
        """The length of each axis, as a tuple."""
        return self._coo.shape

    @property
    def ndim(self) -> int:
        """The number of axes."""
        return len(self._coo.shape)

    @property
    def size(self) -> int:
        """The number of cells of the dense array, which may exceed 2^64."""
        return math.prod(self._coo.shape)

    @property
    def nnz(self) -> int:
        """The number of stored entries, zeros and repeats included."""
        return len(self._coo.values)

    @property
    def dtype(self) -> np.dtype[Any]:
        """The dtype of the values."""
        return self._coo.values.dtype

    @property
    def is_canonical(self) -> bool:
        """Whether the entries are in row-major order with no index repeated."""
        return self._coo.find_order() is Order.CANONICAL

    def with_values(self, values: ArrayLike) -> Self:
        """The same entries with other values."""
        vector = as_vector(as_array(values, "values"), "values", self.nnz)
        return self.__from_coo__(self._coo.with_values(vector))

    def astype(self, dtype: DTypeLike, casting: Any = "unsafe", copy: bool = False) -> Self:
        """The same entries with values converted as NumPy would, each repeat on its own."""
        return self.with_values(self._coo.values.astype(dtype, casting=casting, copy=copy))

    def to_value(self) -> SparseTensorValue:
        """The arrays from which TensorFlow builds the same tensor."""
        return SparseTensorValue(self.indices, self._coo.values, self.dense_shape)

    def to_dense(
        self, default_value: Any = None, *, duplicates: str = "sum", out: Array | None = None
    ) -> Array:
        """See `jitsparse.to_dense`."""
        return to_dense(self._coo, default_value, duplicates=duplicates, out=out)

    def to_scipy(self, format: str = "coo", *, matrix: bool = False) -> Any:
        """See `jitsparse.to_scipy`."""
        return to_scipy(self._coo, format, matrix=matrix)

    def to_frame(self, axes: Sequence[Any] | None = None, values: Hashable = "value") -> Any:
        """A pandas table with a row for each entry: a column for each axis, and the `values`.

        Each of `axes` is the name of a column, or the ids of an axis as `from_frames` returns them.

        Examples
        --------
        >>> js.from_dense([[0, 4], [5, 0]]).to_frame(["user", ["tea", "jam"]], "rating")
           user axis_1  rating
        0     0    jam       4
        1     1    tea       5
        """
        return to_frame(self._coo, axes, values)

    def __getstate__(self) -> tuple[Coords, Array, Shape]:
        return self.coords, self.values, self.shape

    def __setstate__(self, state: tuple[Coords, Array, Shape]) -> None:
        self._coo, self._indices = coo_from_coords(*state), None

    def __repr__(self) -> str:
        facts = f"shape={self.shape}, nnz={self.nnz}, dtype={self.dtype}"
        return f"SparseTensor({facts}, entries={first_entries(self.coords, self.values)})"

    def _repr_html_(self) -> str:
        return summary(self._coo.coords, self._coo.values, self._coo.shape, self._coo.order)


def as_tensor(storage: Sparse) -> SparseTensor:
    return SparseTensor.__from_coo__(read_coo(storage))


def as_sparse(x: Any) -> SparseTensor:
    """Return `x` as a `SparseTensor`, sharing the arrays of COO input.

    `x` is a `SparseTensor`, a SciPy array or matrix of any format, a sparse PyTorch tensor, a
    pydata/sparse array, or anything with ``indices``, ``values`` and ``dense_shape``, such as
    TensorFlow's. Every operation takes all of these as they are.

    Examples
    --------
    >>> js.as_sparse(scipy.sparse.eye_array(2, format="csr"))
    SparseTensor(shape=(2, 2), nnz=2, dtype=float64, entries={(0, 0): 1, (1, 1): 1})
    """
    return x if isinstance(x, SparseTensor) else as_tensor(read_to_keep(x))


def from_scipy(m: Any) -> SparseTensor:
    """Return a SciPy array or matrix as a `SparseTensor`. COO is shared, not copied.

    Examples
    --------
    >>> js.from_scipy(scipy.sparse.csr_array([[0, 7]])).indices.tolist()
    [[0, 1]]
    """
    if not scipy.sparse.issparse(m):
        raise TypeError(f"m must be a SciPy sparse array or matrix, got {type(m).__name__}")
    return as_sparse(m)
