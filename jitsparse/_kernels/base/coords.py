"""What can be read off coordinates: bounds, order, and the flat position of each entry."""

import enum
import math
from typing import Any, NoReturn

import numpy as np
from numba import uint64

from ..._runtime import CHUNK, helper, kernel, over_chunks
from .arrays import Array, Coords, Shape, as_unsigned, frozen, index_dtype

BLOCK = 512  # Flat indices that a kernel holds at a time.
_GLANCE = 256  # Entries in which shuffled input gives itself away, before any thread is woken.


class Order(enum.IntEnum):
    """How entries stand, row-major. Each level is a stronger claim than the one before."""

    UNSORTED = 0
    SORTED = 1  # In a `Coo` some index repeats; in a `Compressed` one may.
    CANONICAL = 2


@helper
def is_outside(coords: Coords, shape: Shape, i: int) -> bool:
    outside = False
    for axis in range(len(coords)):
        outside |= uint64(coords[axis][uint64(i)]) >= uint64(shape[axis])
    return outside


@helper
def cell_of(coords: Coords, shape: Shape, i: int) -> tuple[Any, bool]:
    """Entry i's flat index, and whether it is out of bounds."""
    cell, outside = uint64(0), False
    for axis in range(len(coords)):
        index, size = uint64(coords[axis][uint64(i)]), uint64(shape[axis])
        cell, outside = cell * size + index, outside | (index >= size)
    return cell, outside


@helper
def compare_with_previous(coords: Coords, i: int) -> tuple[bool, bool]:
    """Whether entry i >= 1 sorts before entry i - 1, and whether it repeats it."""
    before, same = False, True
    for axis in range(len(coords)):
        this, previous = coords[axis][uint64(i)], coords[axis][uint64(i - 1)]
        before |= same & (this < previous)
        same &= this == previous
    return before, same


@helper
def flatten_block(
    coords: Coords, shape: Shape | None, strides: Array, start: int, out: Array
) -> bool:
    """Fill `out` with flat indices from entry `start` on. Return whether any is out of bounds.

    This loop vectorises, and so kernels that must go entry by entry feed on blocks of its output.
    """
    outside = False
    for i in range(len(out)):
        index = uint64(0)
        for axis in range(len(coords)):
            index += uint64(coords[axis][uint64(start + i)]) * strides[axis]
        out[i] = index
        if shape is not None:
            outside |= is_outside(coords, shape, start + i)
    return outside


@kernel
def _any_outside(coords: Coords, shape: Shape, start: int, stop: int) -> bool:
    outside = False
    for i in range(start, stop):
        outside |= is_outside(coords, shape, i)
    return outside


@kernel
def _scan(coords: Coords, shape: Shape, start: int, stop: int) -> tuple[bool, bool, bool]:
    outside = start < stop and is_outside(coords, shape, start)
    unsorted = repeats = False
    for i in range(max(start, 1), stop):
        before, same = compare_with_previous(coords, i)
        outside |= is_outside(coords, shape, i)
        unsorted |= before
        repeats |= same
    return outside, unsorted, repeats


@kernel
def flatten_part(coords: Coords, shape: Shape, strides: Array, start: int, out: Array) -> bool:
    return flatten_block(coords, shape, strides, start, out)


def in_bounds(coords: Coords, shape: Shape) -> bool:
    return not any(
        over_chunks(lambda lo, hi: _any_outside(coords, shape, lo, hi), len(coords[0]), 2 * CHUNK)
    )


def check_bounds(coords: Coords, shape: Shape) -> None:
    if not in_bounds(coords, shape):
        raise_outside(coords, shape)


def raise_outside(coords: Coords, shape: Shape) -> NoReturn:
    """Name the first entry that is out of bounds, once a kernel has met one."""
    found = [
        (int(np.argmax(outside)), axis)
        for axis, size in enumerate(shape)
        if (outside := (coords[axis] < 0) | (coords[axis] >= size)).any()
    ]
    if not found:
        raise_changed()
    entry, axis = min(found)
    raise ValueError(
        f"indices: entry {entry} has index {coords[axis][entry]} on axis {axis}, "
        f"out of bounds for shape {shape}"
    )


def raise_changed() -> NoReturn:
    raise ValueError("indices were changed while they were in use; pass a copy of them")


def looks_shuffled(coords: Coords, shape: Shape) -> bool:
    return _scan(coords, shape, 0, min(len(coords[0]), _GLANCE))[1]


def find_order(coords: Coords, shape: Shape) -> Order:
    """Tell how entries stand. Unless the answer is UNSORTED, their bounds have been checked."""
    n = len(coords[0])
    if n <= _GLANCE:
        outside, unsorted, repeats = _scan(coords, shape, 0, n)
    elif looks_shuffled(coords, shape):
        return Order.UNSORTED
    else:
        findings = over_chunks(lambda lo, hi: _scan(coords, shape, lo, hi), n)
        outside, unsorted, repeats = map(any, zip(*findings, strict=True))
    if outside:
        raise_outside(coords, shape)
    return Order.UNSORTED if unsorted else Order.SORTED if repeats else Order.CANONICAL


def min_max(integers: Array) -> tuple[int, int]:
    """The least and the greatest of some integers, or (0, -1) of none."""
    if len(integers) == 0:
        return 0, -1
    ranges = over_chunks(
        lambda lo, hi: (integers[lo:hi].min(), integers[lo:hi].max()), len(integers), 2 * CHUNK
    )
    return int(min(map(min, ranges))), int(max(map(max, ranges)))


def strides_of(shape: Shape) -> Array:
    """Row-major strides in elements, for a shape of at most 2^64 cells."""
    # Only leading axes of size 1 can have a stride of 2^64, and their index is 0.
    strides = [math.prod(shape[axis + 1 :]) % 2**64 for axis in range(len(shape))]
    return np.array(strides, np.uint64)


def key_dtype(cells: int) -> type[np.unsignedinteger[Any]]:
    return np.uint32 if cells <= 2**32 else np.uint64


def flatten(coords: Coords, shape: Shape, frame: Shape, out: Array) -> Array:
    """Write each entry's row-major position in `frame`, which is no smaller than `shape`."""
    strides = strides_of(frame)
    if any(
        over_chunks(lambda lo, hi: flatten_part(coords, shape, strides, lo, out[lo:hi]), len(out))
    ):
        raise_outside(coords, shape)
    return out


@kernel
def mark_changes(coords: Coords, start: int, out: Array) -> None:
    for i in range(len(out)):
        out[i] = not compare_with_previous(coords, start + i)[1]


def mark_firsts(coords: Coords) -> Array:
    """Mark the entries that differ from the one before, and the position after the last."""
    n = len(coords[0])
    marks = np.empty(n + 1, bool)
    marks[0] = marks[n] = True
    inner = marks[1:n]
    over_chunks(lambda lo, hi: mark_changes(coords, lo + 1, inner[lo:hi]), len(inner))
    return marks


def flat_ids(coords: Coords, shape: Shape, n: int) -> Array:
    """The row-major position of each of `n` entries, in a shape of fewer than 2^63 cells."""
    if len(coords) == 1:
        return coords[0]
    ids = np.zeros(n, index_dtype(math.prod(shape)))
    if coords and n:
        flatten(coords, shape, shape, as_unsigned(ids))
    return frozen(ids)
