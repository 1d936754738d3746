"""The sum of floats by sorted ids, and so a matrix times a vector, in one pass with no branch.

The reducer first turns ids into offsets and then loops over each run. On runs of a few entries it
mispredicts the end of each twice, and takes over twice the time of SciPy's plain loop.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types, uint64
from numba.core import cgutils

from .._runtime import CHUNK, kernel, over_chunks
from .arrays import Array
from .intrinsics import intrinsic, splat

_TASK = CHUNK // 2


@intrinsic
def _or_zero(typing: Any, total: Any, keep: Any) -> Any:
    """``total if keep else 0.0`` by a mask. Written out, it becomes a branch before AVX-512."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        totals, mask = (
            splat(builder, x, 2) for x in (args[0], builder.sext(args[1], ir.IntType(64)))
        )
        kept = builder.and_(builder.bitcast(totals, mask.type), mask)
        return builder.extract_element(builder.bitcast(kept, totals.type), cgutils.int32_t(0))

    return types.float64(types.float64, types.boolean), build


@kernel
def _sum(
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
        row, term = uint64(ids[uint64(i)]), np.float64(values[uint64(i)])
        if row < previous or row >= uint64(len(out)):
            return False, head, total
        if columns is not None and vector is not None:
            column = uint64(columns[uint64(i)])
            if column >= uint64(len(vector)):
                return False, head, total
            term *= vector[column]
        total = _or_zero(total, row == previous) + term
        if row == first:
            head = total
        out[row], previous = total, row
    return True, head, total


def sum_scalars(
    ids: Array, values: Array, out: Array, columns: Array | None = None, vector: Array | None = None
) -> bool:
    """Write the sums of ``values * vector[columns]`` by `ids` into zeros. All are float32 or 64.

    If the ids descend or an index is out of bounds, the answer is False and `out` is spoilt.
    """
    if len(ids) <= _TASK:
        return len(ids) == 0 or _sum(ids, values, columns, vector, 0, len(ids), out)[0]

    def task(lo: int, hi: int) -> tuple[int, int, tuple[bool, float, float]]:
        return int(ids[lo]), int(ids[hi - 1]), _sum(ids, values, columns, vector, lo, hi, out)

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
