"""What is checked before a kernel runs, and naming the damage when one has met some."""

from typing import Any

import numpy as np

from .._kernels.base.arrays import INT32_MAX, Array, Coords, Shape
from .._kernels.base.offsets import descends
from ._arrays import BadValue, as_type, each_as_type
from ._internals import by_type, driver, refuse
from ._types import CompressedType, SparseType, like

_BAD_INDPTR = "indptr must rise from 0 to the number of entries"


def check_sparse(m: Any, name: str) -> None:
    if not isinstance(m, SparseType):
        refuse(f"{name} of type {m}", "it must be CSR, CSC, COO or a SparseTensor")


def check_matrix(m: SparseType, operation: str) -> None:
    if m.ndim != 2:
        refuse(f"{operation} of a {m.ndim}-D {m.cls.__name__}", "it needs two axes")


@driver
def _check_shape(shape: Shape, index_size: int) -> None:
    for side in shape:
        if side < 0 or (index_size < 8 and side > INT32_MAX):
            raise BadValue("shape {} is negative, or needs int64 indices", shape)


@by_type
def checked(m: Any) -> Any:
    """`m` with contiguous arrays of the right lengths. No pointer or index in between is read."""
    index, dtype, size, axis = m.index_dtype, m.dtype, m.index_dtype.itemsize, major_axis(m)

    def compressed(m: Any) -> Any:
        _check_shape(m.shape, size)
        indptr, rows = as_type(m.indptr, index), m.shape[axis]
        if len(indptr) - 1 != rows:
            raise BadValue("indptr must have length {}, got {}", rows + 1, len(indptr))
        nnz = indptr[rows]
        if indptr[0] != 0 or nnz < 0 or nnz > len(m.indices) or nnz > len(m.data):
            raise ValueError(_BAD_INDPTR)
        arrays = as_type(m.data, dtype)[:nnz], as_type(m.indices, index)[:nnz], indptr
        return like(m, (*arrays, m.shape))

    def coo(m: Any) -> Any:
        _check_shape(m.shape, size)
        for indices in m.coords:
            if len(indices) != len(m.data):
                raise BadValue("there are {} indices for {} values", len(indices), len(m.data))
        return like(m, (as_type(m.data, dtype), each_as_type(m.coords, index), m.shape))

    if isinstance(m, CompressedType):
        check_matrix(m, "this operation")
        return compressed
    return coo


def major_axis(m: SparseType) -> int:
    return int(m.format == "csc")


@by_type
def sides(m: Any) -> Any:
    """The lengths of the major and the minor axis."""
    return (lambda m: m.shape[::-1]) if major_axis(m) else (lambda m: m.shape)


@driver
def own_indptr(indptr: Array, nnz: int) -> Array:
    """A copy that kernels may trust."""
    own = indptr.astype(np.int64)
    if own[0] != 0 or own[-1] != nnz or descends(own):
        raise ValueError(_BAD_INDPTR)
    return own


@driver
def check_axis(indices: Array, axis: int, shape: Shape) -> None:
    for entry in range(len(indices)):
        if not 0 <= indices[entry] < shape[axis]:
            raise BadValue(
                "indices: entry {} has index {} on axis {}, out of bounds for shape {}",
                entry,
                indices[entry],
                axis,
                shape,
            )


@driver
def check_coords(coords: Coords, shape: Shape) -> None:
    for axis in range(len(shape)):
        check_axis(coords[axis], axis, shape)


@by_type
def raise_damage(m: Any) -> Any:
    """Once a kernel has declined a `checked` matrix."""
    minor = 1 - major_axis(m)

    def compressed(m: Any) -> None:
        check_axis(m.indices, minor, m.shape)
        raise ValueError(_BAD_INDPTR)

    def coo(m: Any) -> None:
        check_coords(m.coords, m.shape)
        raise ValueError("indices were changed while they were in use; pass a copy of them")

    return compressed if isinstance(m, CompressedType) else coo


@driver
def finished(m: Any, indptr: Array, indices: Array, data: Array, shape: Shape) -> Any:
    """A result of the class of `m`. SciPy wants `indptr` in the dtype of the indices."""
    if indices.itemsize < 8 and len(data) > INT32_MAX:
        raise BadValue("the result has {:,} entries, so its operands need int64 indices", len(data))
    return like(m, (data, indices, as_type(indptr, indices.dtype), shape))
