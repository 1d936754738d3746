"""Bringing arrays into the few forms that kernels are compiled for, and allocating results."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..._runtime import usable_memory

Array = NDArray[Any]
Coords = tuple[Array, ...]
Shape = tuple[int, ...]

INT32_MAX = 2**31 - 1
_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}
_TOTALS = {"f": np.float64, "d": np.float64, "F": np.complex128, "D": np.complex128}
MEMORY = usable_memory()


def frozen(array: Array, dtype: DTypeLike | None = None) -> Array:
    """Return `array` contiguous, aligned, native and read-only, copied only if it must be.

    Numba compiles again for each layout and for read-only arrays, so all inputs take this form.
    """
    array = np.ascontiguousarray(array, dtype or native(array.dtype))
    flags = array.flags
    if flags.aligned and not flags.writeable:
        return array
    array = array.view() if flags.aligned else array.copy()
    array.setflags(False)  # type: ignore[call-arg]  # `write`; by keyword it is twice as slow.
    return array


def native(dtype: np.dtype[Any]) -> np.dtype[Any]:
    return dtype if dtype.isnative else dtype.newbyteorder("=")


def fits_unsigned(dtype: np.dtype[Any]) -> bool:
    """Whether values of this dtype can be moved as unsigned integers."""
    return dtype.kind != "O" and dtype.itemsize in _UNSIGNED


def as_unsigned(array: Array) -> Array:
    """View values as unsigned integers: a kernel that only moves them compiles once a size."""
    return array.view(_UNSIGNED.get(array.itemsize, array.dtype))  # complex128 stays as it is.


def total_type(dtype: np.dtype[Any]) -> type[np.number[Any]] | None:
    """What kernels add up values of this dtype in, if they can. Signed sums wrap alike."""
    return np.uint64 if dtype.kind in "biu" else _TOTALS.get(dtype.char)


def index_dtype(largest: int) -> type[np.signedinteger[Any]]:
    return np.int32 if largest <= INT32_MAX else np.int64


def allocate(shape: Shape, dtype: DTypeLike, *, zeroed: bool = False) -> Array:
    """Allocate a result whose size follows an axis, and so may be absurd."""
    dtype = np.dtype(dtype)
    size = math.prod(shape) * dtype.itemsize
    # The system may grant more than it has, and kill the process when the pages are touched.
    if size > MEMORY:
        raise MemoryError(
            f"a dense {dtype} array of shape {shape} needs {size // 2**20 / 1024:,.1f} GiB, "
            f"and this machine has {MEMORY / 2**30:,.1f} GiB"
            if size < 2**1000
            else f"a dense {dtype} array of shape {shape} needs over 2^1000 bytes"
        )
    return np.zeros(shape, dtype) if zeroed else np.empty(shape, dtype)


def aligned_empty(size: int, dtype: DTypeLike) -> Array:
    """A vector that starts on a cache line."""
    spare = np.empty(size + 64, dtype)
    start = -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + size]


def zero_total(dtype: np.dtype[Any]) -> Any:
    """Where a sum of such values starts, for a dtype that has a `total_type`."""
    return (np.uint64 if dtype.kind in "biu" else _TOTALS[dtype.char])(0)


def writable(array: Array) -> Array:
    """Undo `frozen`, for an array that we made."""
    array = array.view()
    array.setflags(True)  # type: ignore[call-arg]
    return array
