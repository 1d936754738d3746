"""The loops of the one segment reducer.

A fold turns each element into a term, and combines the terms of a segment. Every loop is written
once and compiled for each pair of `term` and `combine` in use. Arguments that are None cost
nothing, because Numba prunes their branches. `data` is flat, in rows of `width` elements.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from ..._runtime import helper, kernel
from ..._runtime.tuning import GATHER_AHEAD
from ..base.arrays import Array
from ..base.intrinsics import add, maximum, minimum, multiply, prefetch

NOWHERE = np.iinfo(np.int64).max
_STEP = 8  # Scattered entries in one unrolled step.
_PREFETCHED = 512  # Bytes asked for at the start of a row; the processor follows a longer one.


# Terms. Each gets an element, a number per output cell with the index of its own, and its entry.


@helper
def value(x: Any, centers: Array, cell: int, entry: int) -> Any:
    return x


@helper
def one(x: Any, centers: Array, cell: int, entry: int) -> Any:
    return 1


@helper
def is_nonzero(x: Any, centers: Array, cell: int, entry: int) -> Any:
    return np.uint8(x != 0)


@helper
def squared_distance(x: Any, centers: Array, cell: int, entry: int) -> Any:
    distance = x - centers[cell]
    return distance.real * distance.real + distance.imag * distance.imag


@helper
def shifted_exp(x: Any, centers: Array, cell: int, entry: int) -> Any:
    return math.exp(x - centers[cell])


@helper
def position(x: Any, centers: Array, cell: int, entry: int) -> Any:
    return entry


@helper
def position_of_center(x: Any, centers: Array, cell: int, entry: int) -> Any:
    return entry if (x == centers[cell]) | (x != x) else NOWHERE


@helper
def row_of(indices: Array | None, entry: int, rows: int) -> Any:
    if indices is None:
        return uint64(entry)
    return min(uint64(indices[uint64(entry)]), uint64(rows - 1))


@helper
def _weigh(term: Any, weights: Array | None, entry: int, total: Any) -> Any:
    if weights is None:
        return term
    return type(total)(term) * weights[uint64(entry)]


@helper
def _divide(total: Any, divisors: Array | None, segment: int) -> Any:
    if divisors is None:
        return total
    return total / divisors[segment]


@helper
def _or_one(width: int | None) -> Any:
    if width is None:
        return uint64(1)
    return uint64(width)


@helper
def _fetch_row(data: Array, width: int, indices: Array | None, entry: int) -> None:
    if indices is not None:
        first = np.int64(indices[uint64(min(entry, len(indices) - 1))]) * width
        for j in range(0, min(width, _PREFETCHED // data.itemsize), 64 // data.itemsize):
            prefetch(data, first + j)


class Loops(NamedTuple):
    runs_of_scalars: Callable[..., bool]
    runs_of_rows: Callable[..., bool]
    scattered: Callable[..., bool]


COMBINE: dict[np.ufunc, Any] = {
    np.add: add,
    np.multiply: multiply,
    np.maximum: maximum,
    np.minimum: minimum,
}


@functools.cache
def loops(term: Callable[..., Any], ufunc: np.ufunc) -> Loops:
    """The loops over runs pass over any run longer than `limit`, and return whether they met one.

    The scattered loop returns whether it met an id past the end.
    """
    combine = COMBINE[ufunc]

    @kernel
    def runs_of_scalars(
        data: Array,
        indices: Array | None,
        weights: Array | None,
        divisors: Array | None,
        starts: Array,
        stops: Array,
        entries: int,
        limit: int,
        out: Array,
        centers: Array,
        identity: Any,
    ) -> bool:
        passed_over = False
        for s in range(len(starts)):
            start, stop = max(starts[s], 0), min(stops[s], entries)
            if stop - start > limit:
                passed_over = True
                continue
            total = identity
            for i in range(start, stop):
                x = term(data[row_of(indices, i, len(data))], centers, s, i)
                total = combine(total, _weigh(x, weights, i, identity))
            out[s] = _divide(total, divisors, s)
        return passed_over

    @kernel
    def runs_of_rows(
        data: Array,
        indices: Array | None,
        weights: Array | None,
        divisors: Array | None,
        starts: Array,
        stops: Array,
        entries: int,
        limit: int,
        out: Array,
        centers: Array,
        identity: Any,
        totals: Array,
    ) -> bool:
        passed_over, width = False, len(totals)
        rows = len(data) // width
        for s in range(len(starts)):
            start, stop = max(starts[s], 0), min(stops[s], entries)
            if stop - start > limit:
                passed_over = True
                continue
            cell = uint64(s * width)
            for j in range(width):
                totals[j] = identity
            for i in range(start, stop):
                _fetch_row(data, width, indices, i + GATHER_AHEAD)
                row = row_of(indices, i, rows) * uint64(width)
                for j in range(uint64(width)):
                    x = term(data[row + j], centers, cell + j, i)
                    totals[j] = combine(totals[j], _weigh(x, weights, i, identity))
            for j in range(uint64(width)):
                out[cell + j] = _divide(totals[j], divisors, s)
        return passed_over

    @kernel
    def scattered(
        data: Array,
        indices: Array | None,
        weights: Array | None,
        centers: Array,
        ids: Array,
        start: int,
        stop: int,
        width: int | None,
        ahead: int | None,
        totals: Array,
    ) -> bool:
        columns = _or_one(width)
        rows, size = uint64(len(data)) // columns, uint64(len(totals)) // columns

        def is_past_end(i: int) -> bool:
            """Fold entry i, if it has a segment."""
            segment = ids[uint64(i)]
            if uint64(segment) >= size:
                return segment >= 0
            row, cell = row_of(indices, i, rows) * columns, uint64(segment) * columns
            for j in range(columns):
                x, total = term(data[row + j], centers, cell + j, i), totals[cell + j]
                totals[cell + j] = combine(total, _weigh(x, weights, i, total))
            return False

        rest = stop - (stop - start) % _STEP
        for step in range(start, rest, _STEP):
            # Amid so many random accesses, the processor no longer sees these two streams coming.
            prefetch(ids, step + 32 * _STEP)
            prefetch(data, step + 32 * _STEP)
            for offset in range(_STEP):
                if ahead is not None:
                    coming = ids[uint64(min(step + offset + ahead, stop - 1))]
                    prefetch(totals, coming * int64(columns))
                if is_past_end(step + offset):
                    return True
        for i in range(rest, stop):  # noqa: SIM110
            if is_past_end(i):
                return True
        return False

    return Loops(runs_of_scalars, runs_of_rows, scattered)
