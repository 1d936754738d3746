"""Dense arrays and errors in compiled code."""

from typing import Any

import numpy as np
from numba import types

from .._kernels.base.arrays import MEMORY, Array, Shape
from .._kernels.base.move import take_into
from ._internals import by_type, driver, dtype_of, refuse


class _Worded(Exception):
    """Raised with a template and numbers. Python words it, since text is slow to compile."""

    kind: type[Exception]

    def __new__(cls, template: str, *numbers: Any) -> Any:
        return cls.kind(template.format(*numbers))


class BadValue(_Worded):
    kind = ValueError


class BadIndex(_Worded):
    kind = IndexError


class TooLarge(_Worded):
    kind = MemoryError


def is_none(kind: Any) -> bool:
    """Of an argument that may be None, or left out."""
    return kind is None or isinstance(kind, types.NoneType | types.Omitted)


def numbers_of(kind: Any, name: str, kinds: str = "biufc") -> np.dtype[Any]:
    """The dtype of an argument that must be an array of numbers."""
    if not (isinstance(kind, types.Array) and kind.ndim and dtype_of(kind.dtype).kind in kinds):
        refuse(f"{name} of type {kind}")
    return dtype_of(kind.dtype)


def check_integer(kind: Any, name: str) -> None:
    if not isinstance(kind, types.Integer | types.Omitted | int):
        refuse(f"{name} of type {kind}", "it must be an integer")


@by_type
def as_type(array: Any, dtype: Any) -> Any:
    """A contiguous array of this dtype, copied only if it must be."""
    if array.dtype != dtype.dtype:
        return lambda array, dtype: np.ascontiguousarray(array).astype(dtype)
    if array.layout != "C":
        return lambda array, dtype: np.ascontiguousarray(array)
    return lambda array, dtype: array


@by_type
def each_as_type(arrays: Any, dtype: Any) -> Any:
    """`as_type` of each array of a tuple."""
    if all(x.dtype == dtype.dtype and x.layout == "C" for x in arrays):
        return lambda arrays, dtype: arrays
    return lambda arrays, dtype: _new_vectors(arrays, dtype)


@by_type
def _new_vectors(arrays: Any, dtype: Any) -> Any:
    if len(arrays) == 0:
        return lambda arrays, dtype: ()
    return lambda arrays, dtype: (arrays[0].astype(dtype), *_new_vectors(arrays[1:], dtype))


@driver
def copies(arrays: Any) -> Any:
    """Of a tuple of vectors of one dtype."""
    return _new_vectors(arrays, arrays[0].dtype)


@driver
def take(vector: Array, positions: Array) -> Array:
    """For positions that are in range."""
    out = np.empty(len(positions), vector.dtype)
    take_into(vector, positions, out)
    return out


@by_type
def take_each(vectors: Any, positions: Any) -> Any:
    if len(vectors) == 0:
        return lambda vectors, positions: ()
    return lambda vectors, positions: (
        take(vectors[0], positions),
        *take_each(vectors[1:], positions),
    )


@driver
def allocate(shape: Shape, dtype: Any) -> Array:
    """For a result whose size follows an axis. The system may grant more than it has."""
    size = float(np.empty(0, dtype).itemsize)
    for side in shape:
        size *= side
    if size > MEMORY:
        raise TooLarge("an array of shape {} needs {:,.1f} GiB", shape, size / 2**30)
    return np.empty(shape, dtype)


@driver
def filled(shape: Shape, value: Any, dtype: Any) -> Array:
    out = allocate(shape, dtype)
    flat = out.reshape(-1)
    for i in range(len(flat)):
        flat[i] = value
    return out
