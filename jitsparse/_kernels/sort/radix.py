"""A stable radix sort, in place, of keys and their values that fit in the cache."""

from typing import Any

import numpy as np
from numba import uint64

from ..._runtime import helper, kernel
from ..base.arrays import Array
from ..base.intrinsics import bit_length

_FEW = 24  # Up to here, insertion beats counting.
_DIGIT = 11  # Bits in the widest digit, whose counters leave half the first-level cache free.


def sort_in_cache(keys: Array, values: Array, bounds: Array, longest: int) -> None:
    """Sort each range between neighbouring `bounds` that is no longer than `longest`."""
    spare = np.empty(longest, keys.dtype), np.empty(longest, values.dtype)
    counts = np.empty((2, 1 << _DIGIT), np.uint32)
    # Waiting ranges do not overlap, and each is longer than _FEW.
    waiting = np.empty((longest // _FEW + 1, 2), np.int64)
    _sort_ranges(keys, values, bounds, *spare, counts, waiting)


@kernel
def _sort_ranges(
    keys: Array,
    values: Array,
    bounds: Array,
    spare_keys: Array,
    spare_values: Array,
    counts: Array,
    waiting: Array,
) -> None:
    """Sort by the leading bits, then again wherever that leaves keys out of order.

    Each round settles at least 14 more bits, so no input takes quadratic time.
    """
    for r in range(len(bounds) - 1):
        waiting[0, 0], waiting[0, 1] = bounds[r], bounds[r + 1]
        depth = 1 if 1 < bounds[r + 1] - bounds[r] <= len(spare_keys) else 0
        while depth:
            depth -= 1
            start, stop = waiting[depth, 0], waiting[depth, 1]
            these, theirs = keys[start:stop], values[start:stop]
            shift = _sort_leading_bits(these, theirs, spare_keys, spare_values, counts)
            i = _next_descent(these, 1) if shift else len(these)
            while i < len(these):
                lo, i = _group_around(these, i, shift)
                if i - lo <= _FEW or depth == len(waiting):
                    _insertion_sort(these[lo:i], theirs[lo:i])
                else:
                    waiting[depth, 0], waiting[depth, 1] = start + lo, start + i
                    depth += 1
                i = _next_descent(these, i)


@helper
def _sort_leading_bits(
    keys: Array, values: Array, spare_keys: Array, spare_values: Array, counts: Array
) -> Any:
    """Sort by the two highest digits in which keys differ. Return how many bits lie below them."""
    differing, unsorted = uint64(0), False
    for i in range(1, len(keys)):
        differing |= keys[uint64(i)] ^ keys[0]
        unsorted |= keys[uint64(i)] < keys[uint64(i - 1)]
    if not unsorted:
        return uint64(0)
    bits = bit_length(differing)
    # Enough digits that few keys share both, and few enough that clearing counters is cheap.
    width = min(_DIGIT, (bits + 1) // 2, bit_length(len(keys)) // 2 + 5)
    low = uint64(max(bits - 2 * width, 0))
    high, mask = low + uint64(width), uint64((1 << width) - 1)
    low_counts, high_counts = counts[0, : 1 << width], counts[1, : 1 << width]

    for digit in range(len(low_counts)):
        low_counts[digit] = high_counts[digit] = 0
    for i in range(len(keys)):
        low_counts[keys[i] >> low & mask] += 1
        high_counts[keys[i] >> high & mask] += 1
    low_total = high_total = 0
    for digit in range(len(low_counts)):
        low_counts[digit], low_total = low_total, low_total + low_counts[digit]
        high_counts[digit], high_total = high_total, high_total + high_counts[digit]

    _place(keys, values, low, mask, low_counts, spare_keys, spare_values)
    _place(spare_keys[: len(keys)], spare_values, high, mask, high_counts, keys, values)
    return low


@helper
def _place(
    keys: Array, values: Array, shift: Any, mask: Any, cursors: Array, to_keys: Array, to: Array
) -> None:
    last = uint64(len(keys) - 1)  # The keys may be a user's, and have changed since their count.
    for i in range(len(keys)):
        key = keys[i]
        at = min(uint64(cursors[key >> shift & mask]), last)
        cursors[key >> shift & mask] = at + uint64(1)
        to_keys[at], to[at] = key, values[i]


@helper
def _next_descent(keys: Array, i: int) -> int:
    while i < len(keys) and keys[uint64(i)] >= keys[uint64(i - 1)]:
        i += 1
    return i


@helper
def _group_around(keys: Array, i: int, shift: Any) -> tuple[int, int]:
    """The range of keys that share key i's bits above `shift`."""
    lo, hi, lead = i, i + 1, keys[i] >> shift
    while lo > 0 and keys[lo - 1] >> shift == lead:
        lo -= 1
    while hi < len(keys) and keys[hi] >> shift == lead:
        hi += 1
    return lo, hi


@helper
def _insertion_sort(keys: Array, values: Array) -> None:
    for i in range(1, len(keys)):
        key, value, at = keys[i], values[i], i
        while at > 0 and keys[at - 1] > key:
            keys[at], values[at] = keys[at - 1], values[at - 1]
            at -= 1
        keys[at], values[at] = key, value
