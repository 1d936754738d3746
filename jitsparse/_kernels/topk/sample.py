"""Distinct random items for each row, by drawing until enough are neither seen nor drawn before."""

import numpy as np
from numba import int64, uint64

from ..._runtime import helper, kernel
from ..base.arrays import Array
from ..base.compressed import Compressed
from ..base.intrinsics import bit_length
from .lists import count_below, find

_GOLDEN = 0x9E3779B97F4A7C15
_TRIES = 32  # For each item that is seen or wanted. Uniform draws all but never need more.


@helper
def _mix(state: int) -> int:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    state = (state ^ state >> uint64(30)) * uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> uint64(27)) * uint64(0x94D049BB133111EB)
    return state ^ state >> uint64(31)


@helper
def _is_new(item: int, drawn: Array) -> bool:
    """Enter an item in a hash table, which has a power of two places and some of them free."""
    last = uint64(len(drawn) - 1)
    at = _mix(uint64(item)) & last
    while drawn[at] >= 0 and drawn[at] != item:
        at = (at + uint64(1)) & last
    is_new, drawn[at] = drawn[at] < 0, item
    return is_new


@kernel
def _draw(
    offsets: Array,
    seen: Array,
    items: int,
    cumulative: Array | None,
    key: int,
    first_row: int,
    drawn: Array,
    out: Array,
) -> None:
    unused_bits = uint64(64 - max(bit_length(uint64(items - 1)), 1))
    for r in range(len(out)):
        own, size = seen[offsets[r] : offsets[r + 1]], 0
        state = _mix(uint64(key) + uint64(first_row + r) * uint64(_GOLDEN))
        for i in range(len(drawn)):
            drawn[i] = -1
        for _ in range(_TRIES * (len(own) + out.shape[1])):
            if size == out.shape[1]:
                break
            state += uint64(_GOLDEN)
            if cumulative is None:
                item = int64(_mix(state) >> unused_bits)
            else:
                share = (_mix(state) >> uint64(11)) * 2.0**-53
                item = count_below(cumulative, share * cumulative[-1], True)
            if item < items and find(own, item) < 0 and _is_new(item, drawn):
                out[r, size] = item
                size += 1
        for i in range(size, out.shape[1]):
            out[r, i] = -1


def draw_unseen(
    seen: Compressed, items: int, cumulative: Array | None, key: int, first_row: int, out: Array
) -> None:
    """Fill `out` with items, evenly or by their `cumulative` weights; with -1 where that stalls.

    A row's draws depend only on `key` and on its number, which counts from `first_row`.
    """
    drawn = np.empty(2 << out.shape[1].bit_length(), np.int64)
    _draw(seen.indptr, seen.indices, items, cumulative, key, first_row, drawn, out)
