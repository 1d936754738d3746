"""The one writer of SciPy's objects."""

import functools
import itertools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from .._kernels.base.arrays import Array, Coords, Shape, allocate, index_dtype, writable
from .._kernels.base.compressed import Compressed
from .._kernels.base.concatenate import concatenate
from .._kernels.base.coo import Coo
from .._kernels.base.coords import Order, check_bounds
from .._kernels.base.move import copy
from .convert import (
    Sparse,
    arrays_of,
    computable,
    has_row_kernels,
    to_canonical,
    to_compressed,
    to_coo,
)
from .inputs import MOST_AXES, check_choice
from .order import canonical, check_sums_fit, in_order
from .read import read, read_to_keep

OWN_CLASSES = frozenset(
    getattr(scipy.sparse, f"{format}_{kind}")
    for format in ("csr", "csc", "coo")
    for kind in ("array", "matrix")
    if hasattr(scipy.sparse, f"{format}_{kind}")  # SciPy means to remove the matrix classes.
)
"""SciPy's own classes, unlike a subclass, are known to do nothing else in their constructors."""
FORMATS = ("coo", "csr", "csc", "bsr", "dia", "dok", "lil")
_SMALL_DIA = 1 << 16  # Cells. A larger result stays DIA only if at most half of it is padding.


def to_scipy(x: Any, format: str = "coo", *, matrix: bool = False) -> Any:
    """Return `x` as a SciPy sparse array, or with `matrix` as a sparse matrix.

    ``"coo"`` keeps the entries as they are and shares their memory, read-only; ``.copy()`` gives
    one to edit. Every other format is sorted, has repeats summed, and owns its memory.
    SciPy holds no strings, and float16 becomes float32.

    Examples
    --------
    >>> m = js.to_scipy(js.SparseTensor([[1, 0], [0, 1], [1, 0]], [5, 7, 1], [2, 2]), "csr")
    >>> m.indptr.tolist(), m.indices.tolist(), m.data.tolist()
    ([0, 1, 2], [1, 0], [7, 6])
    """
    check_choice(format, "format", FORMATS)
    source = read_to_keep(x) if format == "coo" else read(x)
    cls, storage = _class_for(source, format, matrix), _storable(source)
    if format == "coo":
        return _write_coo(cls, check_sums_fit(to_coo(storage)), np.ndarray.view)
    if format in ("csr", "csc") and storage.ndim == 2 and has_row_kernels(storage.dtype):
        m = to_canonical(storage, int(format == "csc"))
        is_new = isinstance(storage, Compressed) and storage.major_axis != m.major_axis
        hand_over = functools.partial(_writable, held=() if is_new else arrays_of(source))
        return write_compressed(cls, m, m.shape, hand_over)
    return _write(cls, format, canonical(storage), arrays_of(source))


def _class_for(x: Sparse, format: str, matrix: bool) -> Any:
    name = f"{format}_{'matrix' if matrix else 'array'}"
    if x.ndim not in _ranks(format, matrix):
        raise ValueError(f"x has {x.ndim} axes, which SciPy's {name} cannot hold")
    if not hasattr(scipy.sparse, name):
        raise ValueError(f"SciPy {scipy.__version__} has no {name}; leave out matrix=True")
    return getattr(scipy.sparse, name)


def write_as(format: str, result: Sparse, source: Sparse) -> Any:
    """A canonical `result` as a SciPy array that shares no memory with `source`."""
    return _write(_class_for(result, format, False), format, result, arrays_of(source))


def write_in_class_of(template: Any, result: Sparse, sort: bool) -> Any:
    """`result` in the class of `template`, or as `coo_array` where that cannot hold it.

    With `sort`, rows of CSR and CSC come out sorted. The result shares no memory with `template`.
    """
    cls, format = type(template), template.format
    held: Coords = ()  # The other formats are converted as they are read.
    if format in ("coo", "csr", "csc"):
        held = template.data, *(template.coords if format == "coo" else [template.indices])
    fits = result.ndim in _ranks(format, not isinstance(template, scipy.sparse.sparray))
    if fits and format not in ("coo", "csr", "csc"):  # These have no room for a repeat.
        fits = in_order(to_coo(result)).find_order() is Order.CANONICAL
    if fits and format == "dia":
        fits = math.prod(_diagonals_shape(to_coo(result))) <= max(2 * result.nnz, _SMALL_DIA)
    if not fits:
        cls, format = scipy.sparse.coo_array, "coo"
    result = _storable(result)
    if not sort and isinstance(result, Compressed) and format == ("csr", "csc")[result.major_axis]:
        hand_over = functools.partial(_writable, held=held)
        return write_compressed(cls, result, result.shape, hand_over)
    return _write(cls, format, result, held)


def _diagonals_shape(x: Coo) -> Shape:
    """That of the data of `x` as DIA, which pads every diagonal that has an entry."""
    rows, columns = x.coords
    return len(np.unique(columns.astype(np.int64) - rows)), int(columns.max(initial=-1)) + 1


def _ranks(format: str, matrix: bool) -> range:
    if matrix or format not in ("coo", "csr", "dok"):
        return range(2, 3)
    return range(1, MOST_AXES + 1 if format == "coo" else 3)


def _storable(x: Sparse) -> Sparse:
    if x.dtype.kind == "O":
        raise TypeError("x holds strings, which SciPy cannot hold")
    return computable(x)


def _write(cls: Any, format: str, x: Sparse, held: Coords) -> Any:
    hand_over = functools.partial(_writable, held=held)
    if format == "coo":
        return _write_coo(cls, to_coo(x), hand_over)
    if format == "dia":
        allocate(_diagonals_shape(to_coo(x)), x.dtype)  # This refuses what cannot fit.
    if format not in ("csr", "csc"):
        return cls(_write_coo(scipy.sparse.coo_array, in_order(to_coo(x)), hand_over))
    shape = x.shape
    if isinstance(x, Coo) and x.ndim == 1:
        coords = np.zeros_like(x.coords[0]), *x.coords
        x = Coo(coords, x.values, (1, *shape), x.order, in_bounds=x.in_bounds)
    return write_compressed(cls, to_compressed(x, int(format == "csc")), shape, hand_over)


def _write_coo(cls: Any, x: Coo, hand_over: Callable[[Array], Array]) -> Any:
    check_bounds(x.coords, x.shape)  # SciPy's loops trust them, and they may have been changed.
    m = new_coo(cls, x.shape, tuple(map(hand_over, x.coords)), hand_over(x.values))
    m.has_canonical_format = x.order is Order.CANONICAL
    return m


def write_compressed(
    cls: Any, x: Compressed, shape: Shape, hand_over: Callable[[Array], Array]
) -> Any:
    dtype = index_dtype(max(x.nnz, *shape))  # scikit-learn's trees refuse int64.
    indices = hand_over(x.indices) if x.indices.dtype == dtype else concatenate([x.indices], dtype)
    m = new_compressed(cls, shape, x.indptr.astype(dtype), indices, hand_over(x.data))
    if x.order is Order.CANONICAL:
        m.has_canonical_format = True
    elif x.order is Order.SORTED:
        m.has_sorted_indices = True
    return m


def new_coo(cls: Any, shape: Shape, coords: Coords, data: Array) -> Any:
    m = _blank(cls, shape) if cls in OWN_CLASSES else cls(shape, dtype=data.dtype)
    m.coords, m.data = coords, data
    return m


def new_compressed(cls: Any, shape: Shape, indptr: Array, indices: Array, data: Array) -> Any:
    if cls not in OWN_CLASSES:
        return cls((data, indices, indptr), shape)
    m = _blank(cls, shape)
    m.indptr, m.indices, m.data = indptr, indices, data
    return m


def _blank(cls: Any, shape: Shape) -> Any:
    """A matrix whose arrays are yet to be set. The constructor would outlast a small operation."""
    m = cls.__new__(cls)
    attributes, shape_name = _attributes(cls, len(shape))
    m.__dict__ = {**attributes, shape_name: shape}
    return m


@functools.cache
def _attributes(cls: Any, ndim: int) -> tuple[dict[str, Any], str]:
    """Those that the constructor sets, and the name of the one that holds the shape."""
    attributes = vars(cls((1,) * ndim))
    (name,) = (k for k, v in attributes.items() if type(v) is tuple and type(v[0]) is int)
    return attributes, name


def _writable(array: Array, held: Coords) -> Array:
    """The array as the caller's to edit, copied if it is the memory of one that is `held`."""
    if any(map(np.may_share_memory, held, itertools.repeat(array))):
        return copy(array)
    return writable(array) if array.size else array.copy()
