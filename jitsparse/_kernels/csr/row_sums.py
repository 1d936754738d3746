"""The sum of one row's terms: ``data * vector[indices]``, or `data` alone if there is no vector.

Each function takes the entries ``start:stop``, both unsigned and in range. It returns their sum, in
the type of `zero`, and whether their indices are in bounds. With `indices` None they are not read.
"""

from typing import Any

from numba import int64, uint64

from ..._runtime import helper
from ..base.arrays import Array
from ..base.intrinsics import prefetch
from ..base.simd import any_outside, broadcast, convert, gather, lane, lane_sum, load, zero_first

AHEAD = 512
"""Entries asked for before their turn: the processor does not look past a page."""
_LANES = 8
_SHORT = 16  # Entries in a row, below which lanes gain nothing.
_LONG = 128  # Entries past which NumPy adds pairwise, so that its error hardly grows.


@helper
def add_each(
    indices: Array | None,
    data: Array,
    vector: Array | None,
    n_minor: int,
    start: Any,
    stop: Any,
    zero: Any,
) -> tuple[Any, bool]:
    total = zero
    while start < stop:  # LLVM would unroll a `for`, which is slower on rows of a few entries.
        term = type(zero)(data[start])
        if indices is not None:
            column = uint64(indices[start])
            if column >= uint64(n_minor):
                return total, False
            if vector is not None:
                term *= type(zero)(vector[column])
        total += term
        start += uint64(1)
    return total, True


@helper
def add_floats(
    indices: Array | None,
    data: Array,
    vector: Array | None,
    n_minor: int,
    start: Any,
    stop: Any,
    zero: Any,
) -> tuple[Any, bool]:
    """Several at a time. The last step overlaps the one before, so none is left over."""
    if stop - start < uint64(_SHORT):
        return add_each(indices, data, vector, n_minor, start, stop, zero)
    totals = lost = broadcast(zero, _LANES)
    is_compensated = vector is None and data.itemsize == 8 and stop - start > uint64(_LONG)
    first, last = int64(start), int64(stop) - _LANES
    while first < int64(stop):
        at = min(first, last)
        prefetch(data, first + AHEAD)
        terms = convert(load(data, at, _LANES), zero)
        if indices is not None:
            prefetch(indices, first + AHEAD)
            columns = load(indices, at, _LANES)
            if any_outside(columns, n_minor):
                return zero, False
            if vector is not None:
                terms = terms * convert(gather(vector, columns), zero)
        terms = zero_first(terms, first - at)
        if vector is None and is_compensated:
            totals, lost = _two_sum(totals, terms, lost)
        else:
            totals = totals + terms
        first += _LANES
    if vector is None and is_compensated:
        return _compensated_lane_sum(totals, lost), True
    return lane_sum(totals), True


@helper
def _two_sum(a: Any, b: Any, lost: Any) -> tuple[Any, Any]:
    """Knuth's: ``a + b``, and `lost` plus exactly what rounding took from that sum."""
    total = a + b
    of_b = total - a
    return total, lost + ((a - (total - of_b)) + (b - of_b))


@helper
def _compensated_lane_sum(totals: Any, lost_in_lanes: Any) -> Any:
    total, lost = lane(totals, 0), lane_sum(lost_in_lanes)
    for number in range(1, _LANES):
        total, lost = _two_sum(total, lane(totals, number), lost)
    return total + lost if lost - lost == 0 else total  # An infinite sum makes `lost` NaN.
