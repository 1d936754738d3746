"""Finding many cells among canonical entries, by binary searches that advance side by side.

One search alone would wait for memory at each step. Those of a block wait together.
"""

from typing import Any

import numpy as np
from numba import uint64

from ..._runtime import CHUNK, helper, kernel, over_chunks
from ..base.arrays import Array, Coords

_BLOCK = 128


@helper
def _compare(coords: Coords, entry: Any, wanted: Coords, i: int) -> tuple[bool, bool]:
    """Whether an entry sorts before wanted cell `i`, and whether it is that cell."""
    before, same = False, True
    for axis in range(len(coords)):
        before |= same & (coords[axis][entry] < wanted[axis][uint64(i)])
        same &= coords[axis][entry] == wanted[axis][uint64(i)]
    return before, same


@kernel
def _search(
    indptr: Array, rows: Array, coords: Coords, wanted: Coords, lengths: Array, out: Array
) -> None:
    last, last_row = uint64(len(coords[0]) - 1), uint64(len(indptr) - 2)
    for first in range(0, len(out), _BLOCK):
        places, longest = out[first : first + _BLOCK], 0
        for i in range(len(places)):
            row = min(uint64(rows[uint64(first + i)]), last_row)
            places[i], lengths[i] = indptr[row], indptr[row + uint64(1)] - indptr[row]
            longest = max(longest, lengths[i])
        while longest > 1:
            for i in range(len(places)):
                half = lengths[i] >> 1
                entry = min(uint64(places[i] + half), last)
                before, same = _compare(coords, entry, wanted, first + i)
                places[i], lengths[i] = places[i] + half * (before | same), lengths[i] - half
            longest -= longest >> 1
        for i in range(len(places)):
            same = _compare(coords, min(uint64(places[i]), last), wanted, first + i)[1]
            places[i] = places[i] if same & (lengths[i] > 0) else -1


def look_up(indptr: Array, rows: Array, coords: Coords, wanted: Coords, values: Array) -> Array:
    """The value at each `wanted` cell, or 0. It is sought among the entries of its row."""
    out = np.zeros(len(rows), values.dtype)

    def task(lo: int, hi: int) -> None:
        places, own = np.empty(hi - lo, np.int64), tuple(axis[lo:hi] for axis in wanted)
        _search(indptr, rows[lo:hi], coords, own, np.empty(_BLOCK, np.int64), places)
        found = np.flatnonzero(places >= 0)
        out[lo:hi][found] = values[places[found]]

    if len(values):
        over_chunks(task, len(rows), CHUNK // 8)
    return out
