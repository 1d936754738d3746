"""The sum of one row's terms: ``data * vector[indices]``, or `data` alone if there is no vector.

Each function takes the entries ``start:stop``, both unsigned and in range. It returns their sum, in
the type of `zero`, and whether their indices are in bounds. With `indices` None they are not read.
Unless `ahead` is 0, entries are asked for so long before their turn.
"""

from typing import Any

from numba import int64, uint64

from ..._runtime import helper
from ..base.arrays import Array
from ..base.intrinsics import prefetch
from ..base.simd import (
    add_halves,
    any_outside,
    broadcast,
    convert,
    lane,
    lane_sum,
    load,
    pack,
    zero_first,
)

_LANES, _BLOCK = 8, 32
_PAIRWISE = 128  # Entries past which NumPy adds pairwise, so that its error hardly grows.


@helper
def add_each(
    indices: Array | None,
    data: Array,
    vector: Array | None,
    n_minor: int,
    start: Any,
    stop: Any,
    ahead: int,
    zero: Any,
) -> tuple[Any, bool]:
    """For any numbers, and the fastest on rows of a few entries."""
    total = zero
    if vector is not None:
        while start + uint64(1) < stop:  # Two at a time are half as fast again on a mesh.
            after = start + uint64(1)
            a, b = uint64(indices[start]), uint64(indices[after])  # type: ignore[index]
            if a >= uint64(n_minor) or b >= uint64(n_minor):
                return total, False
            total += type(zero)(data[start]) * type(zero)(vector[a])
            total += type(zero)(data[after]) * type(zero)(vector[b])
            start += uint64(2)
    while start < stop:  # LLVM would unroll a `for`, which is slower on such rows.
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
def four_indices(indices: Array, at: Any) -> tuple[Any, Any, Any, Any]:
    """Unsigned, and read one by one: taking them out of a vector register costs more."""
    a, b = uint64(indices[at]), uint64(indices[at + uint64(1)])
    return a, b, uint64(indices[at + uint64(2)]), uint64(indices[at + uint64(3)])


@helper
def _four_products(
    indices: Array, data: Array, vector: Array, n_minor: int, at: Any, zero: Any
) -> tuple[Any, bool]:
    (a, b, c, d), size = four_indices(indices, at), uint64(n_minor)
    if a >= size or b >= size or c >= size or d >= size:
        return broadcast(zero, 4), False
    factors = pack((vector[a], vector[b], vector[c], vector[d]))
    return convert(load(data, at, 4), zero) * convert(factors, zero), True


@helper
def dot_in_lanes(
    indices: Array,
    data: Array,
    vector: Array,
    n_minor: int,
    start: Any,
    stop: Any,
    ahead: int,
    zero: Any,
) -> tuple[Any, bool]:
    """For products of floats. The last step overlaps the one before, so none is left over."""
    if start + uint64(4) > stop:
        return add_each(indices, data, vector, n_minor, start, stop, ahead, zero)
    totals, last = broadcast(zero, 4), stop - uint64(4)
    while start < last:
        if ahead:
            prefetch(indices, int64(start) + ahead)
            prefetch(data, int64(start) + ahead)
        terms, is_sound = _four_products(indices, data, vector, n_minor, start, zero)
        if not is_sound:
            return zero, False
        totals, start = totals + terms, start + uint64(4)
    terms, is_sound = _four_products(indices, data, vector, n_minor, last, zero)
    return lane_sum(totals + zero_first(terms, start - last)), is_sound


@helper
def sum_in_lanes(
    indices: Array | None,
    data: Array,
    vector: None,
    n_minor: int,
    start: Any,
    stop: Any,
    ahead: int,
    zero: Any,
) -> tuple[Any, bool]:
    """For floats with no vector. A long row of float64 also adds up what rounding took."""
    if start + uint64(_LANES) > stop:
        return add_each(indices, data, vector, n_minor, start, stop, ahead, zero)
    totals = lost = broadcast(zero, _LANES)
    is_compensated = data.itemsize == 8 and stop - start > uint64(_PAIRWISE)
    first, last = int64(start), int64(stop) - _LANES
    while is_compensated and first + _BLOCK <= int64(stop):
        for line in range(0, _BLOCK, 8):
            prefetch(data, first + ahead + line)
        if indices is not None:  # noqa: SIM102  # Numba prunes only a test that stands alone.
            if any_outside(load(indices, first, _BLOCK), n_minor):
                return zero, False
        block = convert(load(data, first, _BLOCK), zero)
        totals, lost = _two_sum(totals, add_halves(add_halves(block)), lost)
        first += _BLOCK
    rest = broadcast(zero, _LANES)
    while first < int64(stop):
        at = min(first, last)
        prefetch(data, first + ahead)
        if indices is not None:
            prefetch(indices, first + ahead)
            if any_outside(load(indices, at, _LANES), n_minor):
                return zero, False
        rest = rest + zero_first(convert(load(data, at, _LANES), zero), first - at)
        first += _LANES
    if is_compensated:
        return _compensated_lane_sum(*_two_sum(totals, rest, lost)), True
    return lane_sum(rest), True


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
