"""The sum of two canonical tensors, by one merge of their entries."""

import itertools
from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from ..._runtime import CHUNK, each, kernel
from ..base.arrays import Array, Coords
from ..base.concatenate import concatenate

_TASK = CHUNK // 4  # Entries of each operand in a task, at most.


class Entries(NamedTuple):
    coords: Coords
    values: Array


@kernel
def _merge(
    a: Coords,
    a_values: Array,
    b: Coords,
    b_values: Array,
    start: tuple[int, int],
    stop: tuple[int, int],
    coords: Coords,
    values: Array,
    in_both: Array,
) -> int:
    """Write from place ``sum(start)`` on, and return the place after the last.

    Whatever the coordinates hold, a step moves past one entry at least, so `at` <= `i` + `j`.
    """
    i, j, at = uint64(start[0]), uint64(start[1]), uint64(start[0] + start[1])
    while i < uint64(stop[0]) and j < uint64(stop[1]):
        before, same = False, True
        for axis in range(len(a)):
            before |= same & (a[axis][i] < b[axis][j])
            same &= a[axis][i] == b[axis][j]
        for axis in range(len(a)):
            ours, theirs = a[axis][i], b[axis][j]
            coords[axis][at] = ours if before else theirs
        # Each choice is stored and the right one stays, since a branch would be mispredicted.
        x, y, spare = a_values[i], b_values[j], uint64(stop[0] + stop[1] - 1)
        values[at] = y
        values[at if before else spare] = x
        values[at if same else spare] = x + y
        in_both[at] = same
        i, j, at = i + uint64(before | same), j + uint64(not before), at + uint64(1)
    for rest, rest_values, first, end in (a, a_values, i, stop[0]), (b, b_values, j, stop[1]):
        for k in range(first, uint64(end)):
            for axis in range(len(a)):
                coords[axis][at] = rest[axis][k]
            values[at], in_both[at] = rest_values[k], False
            at += uint64(1)
    return int64(at)


def add_canonical(a: Entries, b: Entries) -> tuple[Entries, Array]:
    """Return the sum, and mark its entries that both have. Their dtypes must be the same."""
    n, m = len(a.values), len(b.values)
    outs = [np.empty(n + m, array.dtype) for array in (*a.coords, a.values)]
    outs.append(np.empty(n + m, bool))
    cuts = [
        *((i, _place(b.coords, a.coords, i)) for i in range(_TASK, n, _TASK)),
        *((_place(a.coords, b.coords, j), j) for j in range(_TASK, m, _TASK)),
    ]
    # Neither side of a cut falls unless the coordinates have changed; then tasks would overlap.
    rising = itertools.accumulate(
        [(0, 0), *sorted(cuts), (n, m)], lambda p, q: (q[0], max(p[1], q[1]))
    )
    tasks = list(itertools.pairwise(rising))
    ends = each(lambda task: _merge(*a, *b, *task, tuple(outs[:-2]), *outs[-2:]), tasks)
    parts = [slice(sum(start), end) for (start, _), end in zip(tasks, ends, strict=True)]
    if sum(part.stop - part.start for part in parts) < n + m:
        outs = [concatenate([out[part] for part in parts], out.dtype) for out in outs]
    return Entries(tuple(outs[:-2]), outs[-2]), outs[-1]


def _place(coords: Coords, other: Coords, entry: int) -> int:
    """How many of `coords` sort before one entry of `other`."""
    lo, hi = 0, len(coords[0])
    for axis, index in zip(coords, (axis[entry] for axis in other), strict=True):
        tied = axis[lo:hi]
        lo, hi = lo + int(tied.searchsorted(index)), lo + int(tied.searchsorted(index, "right"))
    return lo
