"""Sorting a few keys with no branch, by counting for each how many are smaller."""

from numba import uint64

from ..._runtime import helper
from ..base.arrays import Array
from ..base.simd import broadcast, count_below, load, store

POSITION_BITS = 7
SHORT = 1 << POSITION_BITS
"""Up to here, comparing every pair in vector registers beats a radix sort."""
_LANES = 32


@helper
def rank_keys(keys: Array, n: int, ranks: Array) -> None:
    """Give each of the first `n` keys, which are distinct signed integers, its sorted place.

    Both arrays have the keys' dtype, and room for `n` rounded up to a multiple of 32.
    """
    for first in range(0, n, _LANES):
        block, counts = load(keys, first, _LANES), broadcast(keys.dtype.type(0), _LANES)
        for i in range(n):
            counts = count_below(counts, keys[uint64(i)], block)
        store(ranks, first, counts)
