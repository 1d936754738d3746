"""The one writer of SciPy's objects."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from .._kernels.base.arrays import Array, Shape, index_dtype
from .._kernels.base.compressed import Compressed
from .._kernels.base.concatenate import concatenate
from .._kernels.base.coo import Coo
from .._kernels.base.coords import Order, check_bounds
from .._kernels.base.move import copy
from .._kernels.csr import sum_duplicates
from .convert import Sparse, has_row_kernels, shares_memory, to_compressed, to_coo
from .inputs import MOST_AXES, check_choice
from .order import canonical, in_order
from .read import read, read_to_keep

_FORMATS = ("coo", "csr", "csc", "bsr", "dia", "dok", "lil")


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
    check_choice(format, "format", _FORMATS)
    source = read_to_keep(x) if format == "coo" else read(x)
    name = f"{format}_{'matrix' if matrix else 'array'}"
    if source.ndim not in _ranks(format, matrix):
        raise ValueError(f"x has {source.ndim} axes, which SciPy's {name} cannot hold")
    cls, record = getattr(scipy.sparse, name), _storable(source)
    if format == "coo":
        return _write_coo(cls, to_coo(record), np.ndarray.view)
    if format in ("csr", "csc") and record.ndim == 2 and has_row_kernels(record.dtype):
        m = sum_duplicates(to_compressed(record, int(format == "csc")))
        is_new = isinstance(record, Compressed) and record.major_axis != m.major_axis
        own = functools.partial(_writable, source=None if is_new else source)
        return write_compressed(cls, m, m.shape, own)
    return _write(cls, format, canonical(record), source)


def write_in_class_of(template: Any, result: Sparse, source: Sparse | None) -> Any:
    """`result` in the class of `template`, or as `coo_array` where that cannot hold it.

    Rows of CSR and CSC come out sorted. The result shares no memory with `source`.
    """
    cls, format = type(template), template.format
    fits = result.ndim in _ranks(format, isinstance(template, scipy.sparse.spmatrix))
    if fits and format not in ("coo", "csr", "csc"):  # These have no room for a repeat.
        fits = in_order(to_coo(result)).find_order() is Order.CANONICAL
    if not fits:
        cls, format = scipy.sparse.coo_array, "coo"
    return _write(cls, format, _storable(result), source)


def _ranks(format: str, matrix: bool) -> range:
    if matrix or format not in ("coo", "csr", "dok"):
        return range(2, 3)
    return range(1, MOST_AXES + 1 if format == "coo" else 3)


def _storable(x: Sparse) -> Sparse:
    if x.dtype.kind == "O":
        raise TypeError("x holds strings, which SciPy cannot hold")
    return x.astype(np.float32) if x.dtype == np.float16 else x


def _write(cls: Any, format: str, x: Sparse, source: Sparse | None) -> Any:
    own = functools.partial(_writable, source=source)
    if format == "coo":
        return _write_coo(cls, to_coo(x), own)
    if format not in ("csr", "csc"):
        return cls(_write_coo(scipy.sparse.coo_array, in_order(to_coo(x)), own))
    shape = x.shape
    if isinstance(x, Coo) and x.ndim == 1:
        coords = np.zeros_like(x.coords[0]), *x.coords
        x = Coo(coords, x.values, (1, *shape), x.order, in_bounds=x.in_bounds)
    return write_compressed(cls, to_compressed(x, int(format == "csc")), shape, own)


def _write_coo(cls: Any, x: Coo, own: Callable[[Array], Array]) -> Any:
    check_bounds(x.coords, x.shape)  # SciPy's loops trust them, and they may have been changed.
    m = blank(cls, x.shape)
    m.coords, m.data = tuple(map(own, x.coords)), own(x.values)
    m.has_canonical_format = x.order is Order.CANONICAL
    return m


def write_compressed(cls: Any, x: Compressed, shape: Shape, own: Callable[[Array], Array]) -> Any:
    dtype = index_dtype(max(x.nnz, *shape))  # scikit-learn's trees refuse int64.
    m = blank(cls, shape)
    m.indices = own(x.indices) if x.indices.dtype == dtype else concatenate([x.indices], dtype)
    m.indptr, m.data = x.indptr.astype(dtype), own(x.data)
    if x.order is Order.CANONICAL:
        m.has_canonical_format = True
    elif x.order is Order.SORTED:
        m.has_sorted_indices = True
    return m


def blank(cls: Any, shape: Shape) -> Any:
    """A matrix whose arrays are yet to be set. The constructor would outlast a small operation."""
    m = cls.__new__(cls)
    vars(m).update(_attributes(cls, shape))
    return m


@functools.lru_cache(64)
def _attributes(cls: Any, shape: Shape) -> dict[str, Any]:
    return {k: v for k, v in vars(cls(shape)).items() if k not in ("indptr", "indices", "data")}


def _writable(array: Array, source: Sparse | None) -> Array:
    """The array as the caller's to edit, copied if it is the memory of `source`."""
    if source is not None and shares_memory(array, source):
        return copy(array)
    if array.size == 0:
        return array.copy()
    array = array.view()
    array.setflags(True)  # type: ignore[call-arg]  # `write`; by keyword it is twice as slow.
    return array
