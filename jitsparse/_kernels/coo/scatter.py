"""Adding entries in any order into zeros, with no sort. Narrow floats add up in wide ones."""

import bisect
import itertools
import math
from typing import Any

import numpy as np
from numba import uint64

from ..._runtime import CHUNK, each, helper, kernel, over_chunks
from ..._runtime.tuning import DENSE_TASK_BYTES
from ..base.arrays import Array, Coords, Shape, as_unsigned, frozen, total_type
from ..base.coords import BLOCK, cell_of, flatten, key_dtype, min_max, strides_of
from ..base.intrinsics import prefetch
from ..reduce.fold import Rows
from ..reduce.reductions import reduce
from ..reduce.segments import Scattered
from ..sort.partition import digit_width, partition

ALONE = 2 * CHUNK
"""Entries that one thread adds before several could have dealt them out."""

_CROWDED = 4  # Cells for each entry, up to which a wide total for every cell is cheapest.
_GOLDEN = 0x9E3779B97F4A7C15  # Multiplying by 2^64 over the golden ratio spreads cells evenly.
_PROBES = 256
_SAMPLE = 256  # Entries that show what kind of input this may be.
_AHEAD = 32  # Cells asked for before their turn.
BLOCK_ROOM = BLOCK + _AHEAD
"""The length of the `block` that `add_to_cells` works in."""


@helper
def _add_repeat(cell: Any, value: Any, out: Array, repeated: Array, totals: Array) -> bool:
    """Add to a narrow cell through its wide total, in a hash table. False if the table jams."""
    name, mask = cell + uint64(1), uint64(len(repeated) - 1)
    home = name * uint64(_GOLDEN) >> uint64(40)
    for probe in range(uint64(_PROBES)):
        slot = home + probe & mask
        if repeated[slot] == 0 or repeated[slot] == name:
            if repeated[slot] == 0 or totals[slot] == 0:  # A cell at 0 has since been overwritten.
                repeated[slot], totals[slot] = name, out[cell]
            totals[slot] += value
            out[cell] = totals[slot]
            return True
    return False


@kernel
def add_to_cells(
    coords: Coords,
    shape: Shape,
    values: Array,
    first: int,
    block: Array,
    out: Array,
    repeated: Array | None,
    totals: Array | None,
) -> bool:
    """`out` starts at cell `first`. The table is for values that add up in a wider type."""
    for start in range(0, len(values), BLOCK):
        these, is_sound = values[start : start + BLOCK], True
        for i in range(len(these)):
            cell, outside = cell_of(coords, shape, start + i)
            block[i] = cell - uint64(first)
            is_sound &= (not outside) & (block[i] < uint64(len(out)))
        if not is_sound:
            return False
        for i in range(len(these)):
            prefetch(out, block[i + _AHEAD])
            cell, value = block[i], these[i]
            if repeated is None or totals is None:
                keeps_sign = value == 0 and out[cell] == 0  # 0.0 + -0.0 would lose it.
                out[cell] = value if keeps_sign else out[cell] + value
            elif out[cell] == 0:
                out[cell] = value
            elif not _add_repeat(cell, value, out, repeated, totals):
                return False
    return True


def _add_alone(coords: Coords, shape: Shape, values: Array, first: int, out: Array) -> bool:
    block = np.empty(BLOCK_ROOM, np.uint64)
    if values.dtype.char not in "fF":
        return add_to_cells(coords, shape, values, first, block, out, None, None)
    wide = total_type(values.dtype)
    if len(out) > _CROWDED * len(values):
        slots = 1 << (len(values) // 2).bit_length()  # At most half as many cells can repeat.
        table = np.zeros(slots, key_dtype(len(out) + 1)), np.empty(slots, wide)
        return add_to_cells(coords, shape, values, first, block, out, *table)
    totals = np.zeros(len(out), wide)
    is_sound = add_to_cells(coords, shape, values, first, block, totals, None, None)
    with np.errstate(over="ignore"):
        out[:] = totals
    return is_sound


def add_up(coords: Coords, shape: Shape, values: Array, out: Array) -> bool:
    """Add numbers into a contiguous array of zeros.

    The answer is False, and `out` is spoilt, if an index is out of bounds or the hash table jams.
    """
    flat = out.reshape(-1)
    if len(values) <= ALONE:
        return _add_alone(coords, shape, values, 0, flat)
    if box := _crowded_box(coords, shape):
        _add_in_box(coords, shape, values, box, out)
        return True
    if parts := _parts_by_row(coords[0], shape[0]):
        return all(each(lambda part: _add_part(coords, shape, values, *part, out), parts))
    return _add_in_buckets(coords, shape, values, flat)


def _crowded_box(coords: Coords, shape: Shape) -> list[range] | None:
    """The indices between which all entries lie, if those cells are few."""
    n = len(coords[0])
    for step in n // _SAMPLE, 1:
        box = [range(low, high + 1) for low, high in (min_max(axis[::step]) for axis in coords)]
        is_inside = all(
            0 <= side.start < side.stop <= size for side, size in zip(box, shape, strict=True)
        )
        if not is_inside or math.prod(map(len, box)) > min(n // _CROWDED, ALONE):
            return None
    return box


def _add_in_box(coords: Coords, shape: Shape, values: Array, box: list[range], out: Array) -> None:
    """Each cell is a segment, and so threads can share the entries of one."""
    sides, corner = tuple(map(len, box)), np.array([side.start for side in box], np.uint64)
    ids = flatten(coords, shape, sides, np.empty(len(values), np.uint32))
    if first := (strides_of(sides) @ corner).astype(np.uint32):  # The ids have wrapped alike.
        over_chunks(lambda lo, hi: np.subtract(ids[lo:hi], first, out=ids[lo:hi]), len(ids))
    cells = Scattered(frozen(ids.view(np.int32)), math.prod(sides))
    sums = reduce("sum", Rows(values[:, None]), cells, values.dtype)
    out[tuple(slice(side.start, side.stop) for side in box)] = sums.reshape(sides)


def _parts_by_row(rows: Array, height: int) -> list[tuple[slice, slice]] | None:
    """Stretches of entries and the rows that only they have, if the rows rise or fall."""
    sample = np.diff(rows[:: len(rows) // _SAMPLE])
    if sample.min() < 0 < sample.max():
        return None
    # Any cuts will do, since the stretches' rows are then measured.
    rising, n = rows if rows[0] <= rows[-1] else rows[::-1], len(rows)
    starts = {bisect.bisect_left(rising, rising[i]) for i in range(0, n, CHUNK)}
    cuts = sorted({0, n, *(starts if rising is rows else (n - start for start in starts))})
    stretches = list(itertools.starmap(slice, itertools.pairwise(cuts)))
    row_ranges = each(lambda part: min_max(rows[part]), stretches)
    ends = [-1, *itertools.chain(*sorted(row_ranges)), height]
    if any(before >= after for before, after in zip(ends[::2], ends[1::2], strict=True)):
        return None
    return [
        (part, slice(low, high + 1))
        for part, (low, high) in zip(stretches, row_ranges, strict=True)
    ]


def _add_part(
    coords: Coords, shape: Shape, values: Array, part: slice, rows: slice, out: Array
) -> bool:
    own, entries = out[rows].reshape(-1), tuple(axis[part] for axis in coords)
    return _add_alone(entries, shape, values[part], rows.start * out[0].size, _warmed(own, part))


def _add_in_buckets(coords: Coords, shape: Shape, values: Array, out: Array) -> bool:
    n, bits = len(values), max(len(out) - 1, 0).bit_length()
    cells, dealt = np.empty(n, key_dtype(len(out))), np.empty_like(values)
    bounds = partition(
        coords, shape, shape, as_unsigned(values), bits, cells, as_unsigned(dealt)
    ).tolist()
    cells, dealt, size = frozen(cells), frozen(dealt), 1 << bits - digit_width(n, bits)

    def add_bucket(b: int) -> bool:
        part, own = slice(bounds[b], bounds[b + 1]), out[b * size : (b + 1) * size]
        return _add_alone((cells[part],), out.shape, dealt[part], b * size, _warmed(own, part))

    # Neighbours share a task, or two threads would fault in the same huge page.
    buckets = [b for b in range(len(bounds) - 1) if bounds[b] < bounds[b + 1]]
    tasks = itertools.groupby(
        buckets, lambda b: (b * size * out.itemsize // DENSE_TASK_BYTES, bounds[b] // ALONE)
    )
    return all(each(lambda some: all(map(add_bucket, some)), [list(some) for _, some in tasks]))


def _warmed(zeros: Array, entries: slice) -> Array:
    """Write zeros again where many entries will land: a fresh page read first faults twice."""
    if zeros.nbytes <= 256 * (entries.stop - entries.start):
        zeros.view(np.uint8).fill(0)
    return zeros
