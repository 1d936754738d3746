"""Sums of one number an entry by row, and so a COO matrix times a vector, checked on the way.

The reducer checks indices in a pass of their own, turns ids into offsets, and mispredicts the end
of each short run twice. Here that would take over twice the time of SciPy's plain loop.

`sum_by_ids` writes the sums of ``values * vector[columns]`` into zeros of a dtype that holds the
products. If it answers False, `out` is spoilt and the job is the reducer's, as is wording errors.
"""

from typing import Any

import numpy as np
from numba import uint64

from ..._runtime import CHUNK, helper, kernel, over_chunks
from ..base.arrays import Array, total_type
from ..base.coords import looks_shuffled
from ..base.intrinsics import or_zero

_TASK = CHUNK // 2


@helper
def _term(values: Array, columns: Array | None, vector: Array | None, i: Any, total: Any) -> Any:
    """Entry i's product in the type of `total`, and whether its column is out of bounds."""
    value = type(total)(values[uint64(i)])
    if columns is None or vector is None:
        return value, False
    column = uint64(columns[uint64(i)])
    if column >= uint64(len(vector)):
        return value, True
    return value * type(total)(vector[column]), False


@kernel
def sum_shuffled(
    ids: Array, values: Array, columns: Array | None, vector: Array | None, totals: Array
) -> bool:
    for i in range(len(ids)):
        row = uint64(ids[i])
        if row >= uint64(len(totals)):
            return False
        term, outside = _term(values, columns, vector, i, totals[row])
        if outside:
            return False
        totals[row] += term
    return True


@kernel
def _sum_sorted(
    ids: Array,
    values: Array,
    columns: Array | None,
    vector: Array | None,
    start: int,
    stop: int,
    out: Array,
) -> tuple[bool, float, float]:
    """Return whether all was sorted and in bounds, and the totals of the first and the last id."""
    first = previous = uint64(ids[start])
    head = total = 0.0
    for i in range(start, stop):
        row, (term, outside) = uint64(ids[uint64(i)]), _term(values, columns, vector, i, total)
        if outside or row < previous or row >= uint64(len(out)):
            return False, head, total
        total = or_zero(total, row == previous) + term
        if row == first:
            head = total
        out[row], previous = total, row
    return True, head, total


def sum_few(ids: Array, values: Array, size: int, total: np.dtype[Any]) -> Array | None:
    """The sums of a few values, by ids in any order. None if an id is not below `size`."""
    totals = np.zeros(size, total)
    if not sum_shuffled(ids, values, None, None, totals):
        return None
    if values.dtype.kind != "f" or values.dtype == total:
        return totals
    _narrow(totals, out := np.empty(size, values.dtype))
    return out


def sum_by_ids(
    ids: Array, values: Array, out: Array, columns: Array | None = None, vector: Array | None = None
) -> bool:
    """For COO: sorted floats of any length, and what is too short for threads in any order."""
    if len(ids) == 0:
        return True
    if (total := total_type(out.dtype)) is None or out.dtype == bool:
        return False
    if out.dtype.kind == "f" and _sum_if_sorted(ids, values, out, columns, vector):
        return True
    if len(ids) > CHUNK or len(out) > 4 * CHUNK:
        return False
    totals = np.zeros(len(out), total)
    is_sound = sum_shuffled(ids, values, columns, vector, totals)
    _narrow(totals, out)
    return is_sound


@kernel
def _narrow(totals: Array, out: Array) -> None:
    """Unlike NumPy's cast, this does not warn of overflow."""
    for i in range(len(out)):
        out[i] = totals[i]


def _sum_if_sorted(
    ids: Array, values: Array, out: Array, columns: Array | None, vector: Array | None
) -> bool:
    if len(ids) <= _TASK:
        return _sum_sorted(ids, values, columns, vector, 0, len(ids), out)[0]
    if looks_shuffled((ids,), out.shape):
        return False

    def task(lo: int, hi: int) -> tuple[int, int, tuple[bool, float, float]]:
        outcome = _sum_sorted(ids, values, columns, vector, lo, hi, out)
        return int(ids[lo]), int(ids[hi - 1]), outcome

    # A run may lie in several tasks, which each wrote their own part of its total.
    previous, shared = 0, dict[int, float]()
    for first, last, (is_sound, head, tail) in over_chunks(task, len(ids), _TASK):
        if not (is_sound and previous <= first <= last < len(out)):
            return False
        shared[first] = shared.get(first, 0.0) + head
        if last != first:
            shared[last] = tail
        previous = last
    with np.errstate(over="ignore"):
        out[list(shared)] = list(shared.values())
    return True
