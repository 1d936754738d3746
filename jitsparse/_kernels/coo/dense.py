"""From entries to a dense array, and back."""

import math
from typing import Any

import numpy as np
from numba import uint64

from ..._runtime import CHUNK, kernel, over_chunks
from ..._runtime.tuning import DENSE_TASK_BYTES, STREAM_AHEAD
from ..base.arrays import (
    Array,
    Coords,
    Shape,
    allocate,
    as_unsigned,
    fits_unsigned,
    frozen,
    index_dtype,
    total_type,
)
from ..base.coo import Coo
from ..base.coords import (
    Order,
    cell_of,
    compare_with_previous,
    flatten,
    key_dtype,
    looks_shuffled,
    raise_outside,
)
from ..base.intrinsics import add, prefetch
from ..sort.entries import sort_flat
from .scatter import ALONE, add_up


@kernel
def write_runs(
    coords: Coords, shape: Shape, values: Array, start: int, stop: int, total: Any, out: Array
) -> bool:
    """Write the sum of each run that starts in ``start:stop``, if all are sorted and in bounds."""
    while 0 < start < stop and compare_with_previous(coords, start)[1]:
        start += 1
    while start < stop < len(values) and compare_with_previous(coords, stop)[1]:
        stop += 1
    if 0 < start < stop and compare_with_previous(coords, start)[0]:
        return False
    after = uint64(0)  # The cell after the one last written.
    for i in range(start, stop):
        cell, outside = cell_of(coords, shape, i)
        if outside:
            return False
        if cell >= after:
            total = type(total)(values[uint64(i)])
        elif cell + uint64(1) == after:
            total = add(total, values[uint64(i)])
        else:
            return False
        prefetch(out, cell + uint64(STREAM_AHEAD))
        out[cell], after = total, cell + uint64(1)
    return True


def _is_zero(fill: Array) -> bool:
    return fill.dtype.kind != "O" and not any(fill.tobytes())


def filled(shape: Shape, fill: Array, out: Array | None = None) -> Array:
    """A contiguous array that holds the scalar `fill` everywhere: `out`, or a new one."""
    if out is None:
        out = allocate(shape, fill.dtype, zeroed=(zeroed := _is_zero(fill)))
        if zeroed:
            return out
    flat = out.reshape(-1)
    over_chunks(lambda lo, hi: np.copyto(flat[lo:hi], fill), len(flat), 4 * CHUNK)
    return out


def _write_sorted(coords: Coords, shape: Shape, values: Array, out: Array) -> bool:
    """Store entries in a contiguous array. With no `total_type`, they must be canonical.

    Order and bounds are checked on the way, since a pass of their own would add a tenth to the
    time. If either fails the answer is False, and `out` is spoilt.
    """
    n, flat = len(values), out.reshape(-1)
    total = (total_type(values.dtype) or np.uint64)(0)
    if isinstance(total, np.uint64):
        if not fits_unsigned(values.dtype):
            flat[flatten(coords, shape, shape, np.empty(n, key_dtype(out.size)))] = values
            return True
        if values.dtype != bool:  # Integers wrap alike whatever their sign; bools stay 0 or 1.
            values, flat = as_unsigned(values), as_unsigned(flat)

    def task(lo: int, hi: int) -> bool:
        return write_runs(coords, shape, values, lo, hi, total, flat)

    # Few entries in a large result still make several tasks, each with pages of its own to touch.
    return all(
        over_chunks(task, n, min(CHUNK, max(n * DENSE_TASK_BYTES // max(out.nbytes, 1), 64)))
    )


def _write_unsorted(coords: Coords, shape: Shape, values: Array, out: Array) -> None:
    """As `_write_sorted`, for entries in any order. An index out of bounds raises."""
    cells, values = sort_flat(coords, shape, values)
    _write_sorted((frozen(cells),), (out.size,), frozen(values), out)


def stored_entries(array: Array) -> tuple[Coords, Array]:
    """The row-major coordinates and values of all that is not zero, False or an empty string."""
    dtype, step = index_dtype(max(array.shape)), max(CHUNK // max(math.prod(array.shape[1:]), 1), 1)

    def task(lo: int, hi: int) -> list[Array]:
        part = np.ascontiguousarray(array[lo:hi])
        cells = np.flatnonzero(part.astype(bool, copy=False))
        first, *others = np.unravel_index(cells, part.shape) if len(cells) else [cells] * part.ndim
        return [axis.astype(dtype) for axis in (first + lo, *others)] + [part.ravel()[cells]]

    parts = over_chunks(task, len(array) if array.size else 0, step)
    *coords, values = (frozen(np.concatenate(column)) for column in zip(*parts, strict=True))
    return tuple(coords), values


def densify(x: Coo, fill: Array, out: Array | None) -> Array:
    """Try the loops from the fastest on. One that fails spoils the array, which is filled anew."""
    entries, can_add = (x.coords, x.shape, x.values), total_type(x.dtype) is not None
    if _may_be_sorted(x):
        if _write_sorted(*entries, dense := filled(x.shape, fill, out)):
            return dense
        if not can_add:
            raise_outside(x.coords, x.shape)
        del dense
    if can_add and _is_zero(fill):
        if add_up(*entries, dense := filled(x.shape, fill, out)):
            return dense
        del dense
    _write_unsorted(*entries, dense := filled(x.shape, fill, out))
    return dense


def _may_be_sorted(x: Coo) -> bool:
    if x.order is None and x.nnz > ALONE:
        return not looks_shuffled(x.coords, x.shape)
    return x.find_order() is not Order.UNSORTED
