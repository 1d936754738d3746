"""Adding entries in any order into zeros, with no sort and with the bits of a sorted sum."""

import itertools

import numpy as np
from numba import uint64

from .._runtime import CHUNK, each, kernel
from .arrays import Array, Coords, Shape, frozen, total_type, words
from .coords import cell_of, key_dtype
from .partition import digit_width, partition

ALONE = 2 * CHUNK
"""Entries that one thread adds before several could have dealt them out."""
TASK_BYTES = 1 << 23
"""Of a dense result, for one task: touching fresh pages is most of the work."""

_CROWDED = 4  # Cells for each entry, up to which a wide total for every cell is cheapest.
_GOLDEN = 0x9E3779B97F4A7C15  # Multiplying by 2^64 over the golden ratio spreads cells evenly.
_PROBES = 256


@kernel
def _add(
    coords: Coords,
    shape: Shape,
    values: Array,
    first: int,
    out: Array,
    repeated: Array | None,
    totals: Array | None,
) -> bool:
    """`out` starts at cell `first`. A hash table, if given, keeps wide `totals` of some cells."""
    for i in range(len(values)):
        cell, outside = cell_of(coords, shape, i)
        cell, value = cell - uint64(first), values[i]
        if outside or cell >= uint64(len(out)):
            return False
        old = out[cell]
        if repeated is None or totals is None:
            out[cell] = old + value if value != 0 or old != 0 else value  # -0.0 keeps its sign.
        elif old == 0:
            out[cell] = value
        else:
            name, mask = cell + uint64(1), uint64(len(repeated) - 1)
            slot = home = name * uint64(_GOLDEN) >> uint64(40)
            while repeated[slot & mask] != name and repeated[slot & mask]:
                slot += uint64(1)
                if slot - home > _PROBES:
                    return False
            slot &= mask
            # A total of 0 has been written over by the branch above.
            if repeated[slot] != name or totals[slot] == 0:
                repeated[slot], totals[slot] = name, old
            totals[slot] += value
            out[cell] = totals[slot]
    return True


def _add_alone(coords: Coords, shape: Shape, values: Array, first: int, out: Array) -> bool:
    wide = total_type(values.dtype)
    if values.dtype.char not in "fF":
        return _add(coords, shape, values, first, out, None, None)
    if len(out) > _CROWDED * len(values):
        slots = 1 << (len(values) // 2).bit_length()  # At most half as many cells can repeat.
        table = np.zeros(slots, key_dtype(len(out) + 1)), np.empty(slots, wide)
        return _add(coords, shape, values, first, out, *table)
    totals = np.zeros(len(out), wide)
    is_sound = _add(coords, shape, values, first, totals, None, None)
    with np.errstate(over="ignore"):
        out[:] = totals
    return is_sound


def add_up(coords: Coords, shape: Shape, values: Array, out: Array) -> bool:
    """Add numbers into a vector of zeros, one for each cell.

    The answer is False, and `out` is spoilt, if an index is out of bounds or the hash table jams.
    """
    n, bits = len(values), max(len(out) - 1, 0).bit_length()
    if n <= ALONE:
        return _add_alone(coords, shape, values, 0, out)
    cells, dealt = np.empty(n, key_dtype(len(out))), np.empty_like(values)
    bounds = partition(coords, shape, shape, words(values), bits, cells, words(dealt)).tolist()
    cells, dealt, span = frozen(cells), frozen(dealt), 1 << bits - digit_width(n, bits)

    def add_bucket(b: int) -> bool:
        part, own = slice(bounds[b], bounds[b + 1]), out[b * span : (b + 1) * span]
        return _add_alone((cells[part],), out.shape, dealt[part], b * span, own)

    # Neighbours share a task, or two threads would fault in the same huge page.
    buckets = [b for b in range(len(bounds) - 1) if bounds[b] < bounds[b + 1]]
    tasks = itertools.groupby(
        buckets, lambda b: (b * span * out.itemsize // TASK_BYTES, bounds[b] // ALONE)
    )
    return all(each(lambda some: all(map(add_bucket, some)), [list(some) for _, some in tasks]))
