"""Attributes, constructors and copies."""

import functools
from typing import Any

import numpy as np
from numba import types

from .._kernels.base.arrays import Array
from .._tensor.tensor import SparseTensor
from ._arrays import BadValue, as_type, each_as_type, is_none, numbers_of
from ._checks import check_coords, checked
from ._formats import as_csc, as_csr, canonical, entries, transposed, with_data
from ._internals import (
    attribute,
    by_type,
    compiled_as,
    driver,
    method,
    public,
    refuse,
    static_method,
)
from ._types import CLASSES, CompressedType, CooType, SparseType, maker

attribute(SparseType, "ndim")(lambda m: lambda m: len(m.shape))
attribute(SparseType, "dtype")(lambda m: lambda m: m.data.dtype)
attribute(SparseType, "T")(lambda m: lambda m: transposed(m))
attribute(CooType, "nnz")(lambda m: lambda m: len(m.data))
attribute(CompressedType, "nnz")(lambda m: lambda m: np.int64(m.indptr[-1]) if len(m.indptr) else 0)
compiled_as(np.shape)(lambda a: (lambda a: a.shape) if isinstance(a, SparseType) else None)
method(SparseType, "copy")(lambda m: lambda m: with_data(m, m.data.copy()))


def _only_if(is_offered: bool, m: SparseType, name: str) -> None:
    if not is_offered:
        refuse(f"the attribute {name} of a {m.ndim}-D {m.cls.__name__}")


@attribute(CooType, "row")
def _row(m: Any) -> Any:
    _only_if(m.ndim > 1, m, "row")
    return lambda m: m.coords[-2]


@attribute(CooType, "col")
def _col(m: Any) -> Any:
    return lambda m: m.coords[-1]


@attribute(CooType, "values")
def _values(m: Any) -> Any:
    _only_if(m.is_tensor, m, "values")
    return lambda m: m.data


@attribute(CooType, "indices")
def _indices(m: Any) -> Any:
    _only_if(m.is_tensor, m, "indices")

    def table(m: Any) -> Array:
        coords = checked(m).coords
        out = np.empty((len(m.data), len(coords)), np.int64)
        for axis in range(len(coords)):
            for entry in range(len(out)):
                out[entry, axis] = coords[axis][entry]
        return out

    return table


@method(SparseType, "tocoo")
def _tocoo(m: Any) -> Any:
    make = maker(m.class_for("coo"))
    if m.cls is m.class_for("coo"):
        return lambda m: m

    def convert(m: Any) -> Any:
        x = entries(m)
        check_coords(x.coords, x.shape)
        return with_data(make((x.data, x.coords, x.shape)), x.data.copy())

    return convert


def _index_dtype(name: str, *arrays: Any) -> np.dtype[Any]:
    if not all(getattr(array, "ndim", 0) == 1 for array in arrays):
        refuse(f"{name} of type {types.Tuple(arrays)}", "they must be vectors")
    is_narrow = all(numbers_of(array, name, "iu").char in "bBhHi" for array in arrays)
    return np.dtype(np.int32 if is_narrow else np.int64)


def _check_shape(shape: Any, ndim: int) -> None:
    is_shape = isinstance(shape, types.BaseTuple) and len(shape) == ndim > 0
    if not (is_shape and all(isinstance(side, types.Integer) for side in shape)):
        refuse(f"shape={shape}", f"it must be given, as a tuple of {ndim} integers")


def _values_dtype(data: Any) -> np.dtype[Any]:
    if getattr(data, "ndim", 0) != 1:
        refuse(f"data of type {data}", "it must be a vector")
    return numbers_of(data, "data")


@by_type
def _as_shape(shape: Any) -> Any:
    if len(shape) == 0:
        return lambda shape: ()
    return lambda shape: (np.int64(shape[0]), *_as_shape(shape[1:]))


@by_type
def _shape_for(coords: Any, shape: Any) -> Any:
    """The shape that is given, or else the least that holds the entries."""
    if not is_none(shape):
        _check_shape(shape, len(coords))
        return lambda coords, shape: _as_shape(shape)
    if len(coords) == 0:
        return lambda coords, shape: ()

    def infer(coords: Any, shape: None) -> Any:
        if len(coords[0]) == 0:
            raise ValueError("the shape must be given, since there are no entries")
        return np.int64(coords[0].max()) + 1, *_shape_for(coords[1:], None)

    return infer


@driver
def _in_bounds(m: Any) -> Any:
    own = checked(m)
    check_coords(own.coords, own.shape)
    return own


def _constructor(cls: type, arg1: Any, shape: Any = None) -> Any:
    name, format = cls.__name__, cls.__name__[:3]
    parts = list(arg1) if isinstance(arg1, types.BaseTuple) else []
    if len(parts) == 3 and format != "coo":
        _check_shape(shape, 2)
        dtype, index = _values_dtype(parts[0]), _index_dtype("indices", *parts[1:])
        make = maker(cls)

        def from_rows(arg1: Any, shape: Any = None) -> Any:
            data, indices, indptr = arg1
            if len(indices) != len(data):
                raise BadValue("there are {} indices for {} values", len(indices), len(data))
            arrays = as_type(data, dtype), as_type(indices, index), as_type(indptr, index)
            return checked(make((*arrays, _as_shape(shape))))

        return from_rows
    if len(parts) != 2 or not isinstance(parts[1], types.BaseTuple):
        forms = "(data, (row, col))" + " or (data, indices, indptr)" * (format != "coo")
        refuse(f"{name}({arg1})", f"give it {forms}")
    if len(parts[1]) != 2 and name != "coo_array":
        refuse(f"a {name} with {len(parts[1])} axes")
    dtype, index = _values_dtype(parts[0]), _index_dtype("coords", *parts[1])
    make_coo, is_csr, is_csc = maker(CLASSES["coo" + name[3:]]), format == "csr", format == "csc"

    def from_entries(arg1: Any, shape: Any = None) -> Any:
        coords = each_as_type(arg1[1], index)
        m = make_coo((as_type(arg1[0], dtype), coords, _shape_for(coords, shape)))
        if is_csr:
            return canonical(as_csr(m))
        if is_csc:
            return canonical(as_csc(m))
        return _in_bounds(m)

    return from_entries


for _class in set(CLASSES.values()) - {SparseTensor}:
    public(_class)(functools.partial(_constructor, _class))

_make_tensor = maker(SparseTensor)


@static_method(SparseTensor)
def from_coords(coords: Any, values: Any, shape: Any) -> Any:
    if not isinstance(coords, types.BaseTuple):
        refuse(f"coords of type {coords}", "they must be a tuple of vectors")
    _check_shape(shape, len(coords))
    dtype, index = _values_dtype(values), _index_dtype("coords", *coords)
    return lambda coords, values, shape: _in_bounds(
        _make_tensor((as_type(values, dtype), each_as_type(coords, index), _as_shape(shape)))
    )


@compiled_as(SparseTensor)
def _tensor(*args: Any, **kwargs: Any) -> Any:
    refuse("SparseTensor(indices, values, dense_shape)", "use SparseTensor.from_coords")
