"""One threaded, stable pass that deals entries into buckets by a digit of their flat index."""

import math

import numpy as np
from numba import uint64

from ..._runtime import kernel, over_chunks
from ..._runtime.tuning import BUCKET
from ..base.arrays import Array, Coords, Shape
from ..base.coords import BLOCK, flatten_block, key_dtype, raise_changed, raise_outside, strides_of
from ..base.intrinsics import prefetch

# Each bucket is two streams of writes, and more streams are slower: make as few as will do.
_DIGITS = 5, 10  # The narrowest digit feeds several threads; the widest, the cache still follows.
_STREAK = 1 << 11  # Entries that a task should write to a bucket before another task goes on.


@kernel
def _count(
    coords: Coords,
    shape: Shape | None,
    strides: Array,
    start: int,
    stop: int,
    block: Array,
    shift: int,
    counts: Array,
) -> bool:
    outside, mask = False, uint64(len(counts) - 1)
    for first in range(start, stop, BLOCK):
        keys = block[: stop - first]
        outside |= flatten_block(coords, shape, strides, first, keys)
        for i in range(len(keys)):
            counts[keys[i] >> uint64(shift) & mask] += 1
    return outside


@kernel
def _deal(
    coords: Coords,
    strides: Array,
    start: int,
    values: Array,
    block: Array,
    shift: int,
    cursors: Array,
    to_keys: Array,
    to_values: Array,
) -> None:
    mask = uint64(len(cursors) - 1)
    for first in range(0, len(values), BLOCK):
        keys, these = block[: len(values) - first], values[first:]
        flatten_block(coords, None, strides, start + first, keys)
        for i in range(len(keys)):
            key = keys[i]
            at = uint64(cursors[key >> uint64(shift) & mask])
            if at >= uint64(len(to_keys)):  # Only if coords changed since they were counted.
                return
            cursors[key >> uint64(shift) & mask] = at + uint64(1)
            to_keys[at], to_values[at] = key, these[i]
            prefetch(to_keys, at + uint64(32))
            prefetch(to_values, at + uint64(32))


def digit_width(n: int, bits: int) -> int:
    """How many of a key's `bits` one pass over `n` entries settles."""
    return min(max((n // BUCKET).bit_length(), _DIGITS[0]), _DIGITS[1], bits)


def partition(
    coords: Coords,
    shape: Shape | None,
    frame: Shape,
    values: Array,
    bits: int,
    to_keys: Array,
    to_values: Array,
) -> Array:
    """Write flat indices in `frame` and values, bucket by bucket; return the buckets' bounds.

    The digit is the top of the low `bits` bits, above which all the indices must agree.
    `to_keys` may be too narrow for the digit, which an entry's bucket then still tells.
    Coordinates are checked against `shape`, if there is one.
    """
    n, strides = len(values), strides_of(frame)
    digit, index_type = digit_width(n, bits), key_dtype(math.prod(frame))
    shift = bits - digit
    size = math.ceil(n / (2 * math.ceil(n / (2 * _STREAK << digit))))
    counts = np.zeros((math.ceil(n / size), 1 << digit), np.int64)

    def count(lo: int, hi: int) -> bool:
        block = np.empty(BLOCK, index_type)
        return _count(coords, shape, strides, lo, hi, block, shift, counts[lo // size])

    if any(over_chunks(count, n, size)) and shape:
        raise_outside(coords, shape)
    bounds = np.concatenate(([0], counts.sum(axis=0).cumsum()))
    ends = bounds[:-1] + counts.cumsum(axis=0)
    cursors = ends - counts

    def deal(lo: int, hi: int) -> None:
        block, own = np.empty(BLOCK, index_type), cursors[lo // size]
        _deal(coords, strides, lo, values[lo:hi], block, shift, own, to_keys, to_values)

    over_chunks(deal, n, size)
    if not np.array_equal(cursors, ends):
        raise_changed()
    return bounds
