"""The one reader of SciPy's objects. Their flags for order can go stale, so none is believed."""

from typing import Any

import numpy as np

from .._kernels.base.arrays import INT32_MAX, Array, Coords, Shape, frozen, index_dtype
from .._kernels.base.compressed import Borrowed, Compressed
from .._kernels.base.coo import Coo
from .._kernels.base.move import compress
from .._kernels.base.offsets import descends
from .convert import Sparse, has_row_kernels, to_coo
from .coo import coo_from_coords
from .inputs import NUMBERS, as_array, as_integers, as_offsets, as_vector

HAS_INDPTR = ("csr", "csc", "bsr")
_MAJOR_AXES = {"csr": 0, "csc": 1}
_STRIDES = {
    (index, index, values): ((index.itemsize,), (index.itemsize,), (values.itemsize,))
    for index in map(np.dtype, (np.int32, np.int64))
    for values in map(np.dtype, "?bBhHiIlLqQfdFD")
}
"""Those of contiguous vectors, by their dtypes. Kernels take such arrays as they are."""


def read_scipy(m: Any, name: str) -> Sparse:
    """CSR and CSC as they are, and any other format as COO. Index bounds are left unchecked."""
    if m.format == "coo":
        return _of_arrays(m.coords, m.data, m.shape)
    if (borrowed := borrow_compressed(m)) is not None:
        (indptr := borrowed.indptr.astype(np.int64)).setflags(write=False)
        if indptr[0] == 0 and indptr[-1] == borrowed.nnz and not descends(indptr):
            return Compressed(
                indptr, frozen(borrowed.indices), frozen(borrowed.data), *borrowed[3:]
            )
    if m.format in HAS_INDPTR:
        indptr = _checked_indptr(m, f"{name}.indptr")
        if m.format != "bsr" and m.ndim == 2:
            indices = as_vector(as_integers(m.indices, f"{name}.indices"), f"{name}.indices")
            data = as_vector(as_array(m.data, f"{name}.data"), f"{name}.data")
            index_type = np.promote_types(indices.dtype, index_dtype(max(m.shape)))
            indices = frozen(indices[: indptr[-1]], index_type)
            x = Compressed(indptr, indices, data[: indptr[-1]], m.shape, int(m.format == "csc"))
            return x if has_row_kernels(x.dtype) else to_coo(x)
    _check_structure(m, name)
    coo = m.tocoo(copy=False)
    entries = _of_arrays(coo.coords, coo.data, m.shape)
    return without_padding(entries) if m.format == "bsr" else entries


def without_padding(x: Coo) -> Coo:
    """The zeros that fill up a block are absent cells."""
    *coords, values = compress(x.values != 0, *x.coords, x.values)
    return Coo(coords, values, x.shape, in_bounds=False)


def _check_structure(m: Any, name: str) -> None:
    """SciPy's conversions trust these lengths, and would read or write out of bounds."""
    if m.format == "lil":
        if not len(m.rows) == len(m.data) == m.shape[0]:
            raise ValueError(f"{name}.rows and {name}.data must have a list for each of its rows")
        columns, values = (np.fromiter(map(len, lists), np.int64) for lists in (m.rows, m.data))
        if (columns != values).any():
            row = np.argmax(columns != values)
            raise ValueError(
                f"{name} has {columns[row]} columns but {values[row]} values in row {row}"
            )
    elif m.format == "dia" and (np.ndim(m.data) != 2 or np.shape(m.offsets) != (len(m.data),)):
        raise ValueError(
            f"{name}.data must have a row for each of {name}.offsets, "
            f"got shapes {np.shape(m.data)} and {np.shape(m.offsets)}"
        )


def borrow_compressed(m: Any) -> Borrowed | None:
    """An ordinary CSR or CSC matrix as it is; None for all else.

    This is the guard of every short path, so its cost is small and does not grow with the matrix.
    """
    if (major_axis := _MAJOR_AXES.get(m.format)) is None or len(shape := m.shape) != 2:
        return None
    indptr, indices, data = m.indptr, m.indices, m.data
    if not type(indptr) is type(indices) is type(data) is np.ndarray:
        return None
    dtypes = indptr.dtype, indices.dtype, data.dtype
    if (indptr.strides, indices.strides, data.strides) != _STRIDES.get(dtypes):
        if not (_is_vector(indptr, "i") and _is_vector(indices, "i") and _is_vector(data, NUMBERS)):
            return None
        if not has_row_kernels(data.dtype) or indices.itemsize < 4:
            return None
        indptr, indices, data = frozen(indptr), frozen(indices), frozen(data)
    if len(indptr) != shape[major_axis] + 1 or indptr.item(0):
        return None
    nnz = indptr.item(-1)
    if not len(indices) == len(data) == nnz:
        if not 0 <= nnz <= min(len(indices), len(data)):
            return None
        indices, data = indices[:nnz], data[:nnz]
    if shape[0] | shape[1] > INT32_MAX and indices.itemsize < 8:
        return None
    return tuple.__new__(Borrowed, (indptr, indices, data, shape, major_axis, None))


def borrow_entries(m: Any) -> tuple[Coords, Array, Shape] | None:
    """The coordinates, values and shape of a COO matrix that kernels take as they are, or None."""
    coords, values, shape = m.coords, m.data, m.shape
    if type(coords) is not tuple or not len(coords) == len(shape) == 2:
        return None
    rows, columns = coords
    if not type(rows) is type(columns) is type(values) is np.ndarray:
        return None
    strides = _STRIDES.get((rows.dtype, columns.dtype, values.dtype))
    if (rows.strides, columns.strides, values.strides) != strides:
        return None
    return (coords, values, shape) if len(rows) == len(columns) == len(values) else None


def _checked_indptr(m: Any, name: str) -> Array:
    rows = 1 if m.ndim == 1 else m.shape[1 if m.format == "csc" else 0]
    rows //= m.blocksize[0] if m.format == "bsr" else 1
    indptr = as_vector(as_integers(m.indptr, name), name).astype(np.int64)
    if len(indptr) != rows + 1:
        raise ValueError(f"{name} must have length {rows + 1}, got {len(indptr)}")
    return as_offsets(indptr, name, min(indptr[-1], len(m.indices), len(m.data)))


def _of_arrays(coords: Coords, values: Array, shape: Shape) -> Coo:
    """As `coo_from_coords`, whose checks would be half the time of a small operation."""
    is_sound = len(coords) == len(shape) and _is_vector(values, NUMBERS)
    for axis in coords:
        is_sound = is_sound and _is_vector(axis, "i") and len(axis) == len(values)
    if is_sound:
        return Coo(coords, values, shape, in_bounds=False)
    return coo_from_coords(coords, values, shape)


def _is_vector(x: Any, kinds: str) -> bool:
    return type(x) is np.ndarray and x.ndim == 1 and x.dtype.kind in kinds
