"""Cell-by-cell operations on two canonical matrices, by one merge of each pair of rows."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import uint64

from ..._runtime import helper, kernel
from ..base.arrays import Array
from ..base.compressed import Arrays, Compressed
from ..base.coords import Order
from ..base.intrinsics import choose
from .builder import build_bounded


@helper
def _plus(x: Any, y: Any) -> Any:
    return x + y


@helper
def _minus(x: Any, y: Any) -> Any:
    return x - y


@helper
def _times(x: Any, y: Any) -> Any:
    return x * y


@helper
def _is_above(x: Any, y: Any) -> bool:
    """As in NumPy, complex numbers go by their real part first."""
    return (x.real > y.real) | ((x.real == y.real) & (x.imag > y.imag))


@helper
def _greater(x: Any, y: Any) -> Any:
    return choose(_is_above(x, y) | (x != x), x, y)


@helper
def _lesser(x: Any, y: Any) -> Any:
    return choose(_is_above(y, x) | (x != x), x, y)


_Operators = dict[np.ufunc, Callable[[Any, Any], Any]]
_ON_BOOLS: _Operators = {np.add: _plus, np.multiply: _times, np.maximum: _plus, np.minimum: _times}
_ON_NUMBERS = _ON_BOOLS | {np.subtract: _minus, np.maximum: _greater, np.minimum: _lesser}


@functools.cache
def _merge_loop(combine: Callable[[Any, Any], Any], keeps_zeros: bool) -> Callable[..., None]:
    @kernel
    def loop(a: Arrays, b: Arrays, absent: Any, ends: Array, to_indices: Array, to: Array) -> None:
        """Whatever the indices hold, each step moves past an entry, so the room is enough."""
        (a_indptr, a_indices, a_data), (b_indptr, b_indices, b_data), at = a, b, uint64(0)
        for row in range(len(ends)):
            i, a_stop = uint64(a_indptr[row]), uint64(a_indptr[row + 1])
            j, b_stop = uint64(b_indptr[row]), uint64(b_indptr[row + 1])
            while i < a_stop and j < b_stop:
                ours, theirs = a_indices[i], b_indices[j]
                x = choose(ours <= theirs, a_data[i], absent)
                y = choose(theirs <= ours, b_data[j], absent)
                value = to.dtype.type(combine(x, y))
                to_indices[at], to[at] = min(ours, theirs), value
                at += uint64(keeps_zeros or value != 0)
                i, j = i + uint64(ours <= theirs), j + uint64(theirs <= ours)
            for rest in range(i, a_stop):
                value = to.dtype.type(combine(a_data[rest], absent))
                to_indices[at], to[at] = a_indices[rest], value
                at += uint64(keeps_zeros or value != 0)
            for rest in range(j, b_stop):
                value = to.dtype.type(combine(absent, b_data[rest]))
                to_indices[at], to[at] = b_indices[rest], value
                at += uint64(keeps_zeros or value != 0)
            ends[row] = at

    return loop


def merge_rows(ufunc: np.ufunc, a: Compressed, b: Compressed, keeps_zeros: bool) -> Compressed:
    """``ufunc(a, b)``, for one shape, format and dtype. Absent cells count as 0."""
    combine = (_ON_BOOLS if a.dtype == bool else _ON_NUMBERS)[ufunc]
    loop, absent = _merge_loop(combine, keeps_zeros), a.dtype.type(0)
    if ufunc is np.add and a.dtype.kind in "fc":
        absent = -absent  # Adding -0.0 changes no bit, not even of a stored -0.0.

    def fill(lo: int, hi: int, *outs: Array) -> None:
        loop(a.rows(lo, hi), b.rows(lo, hi), absent, *outs)

    index_type = np.promote_types(a.indices.dtype, b.indices.dtype)
    arrays = build_bounded(fill, a.indptr + b.indptr, index_type, a.dtype)
    return a.with_arrays(*arrays, Order.CANONICAL)
