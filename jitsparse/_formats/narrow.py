"""Integers of 8 and 16 bits add up in int64, and go back to their dtype only if the sums fit."""

from typing import Any, TypeVar

import numpy as np

from .._kernels.base.arrays import Array
from .._kernels.base.compressed import Compressed
from .._kernels.base.coo import Coo

Sums = TypeVar("Sums", bound=Coo | Compressed | Array)

_WIDE = np.dtype(np.int64)


def is_narrow(dtype: np.dtype[Any]) -> bool:
    return dtype.char in "bBhH"


def wide(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The dtype in which to compute sums that are then `narrowed` to `dtype`."""
    return _WIDE if is_narrow(dtype) else dtype


def narrowed(sums: Sums, dtype: np.dtype[Any]) -> Sums:
    """Sums that were computed in ``wide(dtype)``, as `dtype`. Raise if one would wrap."""
    if not is_narrow(dtype):
        return sums
    x: Any = sums
    values = x.values if isinstance(x, Coo) else x.data if isinstance(x, Compressed) else x
    limits = np.iinfo(dtype)
    if values.min(initial=0) < limits.min or values.max(initial=0) > limits.max:
        entry = int(np.argmax((values < limits.min) | (values > limits.max)))
        where = f" at index {index}" if (index := _index_of(x, entry)) else ""
        raise ValueError(
            f"the sum{where} is {values.flat[entry]}, which {dtype.name} cannot hold; "
            "widen the values first, as with astype(np.int64)"
        )
    return x.astype(dtype)


def _index_of(x: Coo | Compressed | Array, entry: int) -> tuple[int, ...]:
    if isinstance(x, Coo | Compressed):
        return tuple(int(axis[entry]) for axis in (x.coords if isinstance(x, Coo) else x.coords()))
    return tuple(map(int, np.unravel_index(entry, x.shape)))
