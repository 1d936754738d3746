"""Products of factors that have the same bits wherever in a tile they stand.

BLAS rounds differently at a tile's edges and for each shape of tile, and so would break ties
between equal items at random. Its scores only screen the items; those that pass are scored again.
"""

from typing import Any

import numpy as np
from numba import float64, uint64

from ..._runtime import helper, kernel
from ..._runtime.tuning import ROWS_AHEAD
from ..base.arrays import Array, frozen
from ..base.intrinsics import prefetch
from ..base.simd import broadcast, convert, lane_sum, load

Operands = tuple[Array, Array, Array, Array]
"""What made a tile: the rows' and items' factors, the bias, and each row's bound on the error."""

_ROUNDING = 2.0**-20  # A few roundings of a float32 sum, relative to the sum.
_LANES = 16


@helper
def error_bounds(score: Any, operands: Operands | None, row: int) -> tuple[Any, Any]:
    """Given a tile's score or a true one, the range of the other. An infinity gives a NaN."""
    if operands is None:
        return score, score
    error = operands[3][row]
    error += abs(score) * _ROUNDING if error else 0
    return type(score)(score - error), type(score)(score + error)


@helper
def _dot(x: Array, y: Array) -> float:
    """In float64, and always in one order. `y` is as long as `x`."""
    whole, totals = len(x) // _LANES * _LANES, broadcast(0.0, _LANES)
    for i in range(0, whole, _LANES):
        totals = totals + convert(load(x, i, _LANES), 0.0) * convert(load(y, i, _LANES), 0.0)
    total = lane_sum(totals)
    for i in range(uint64(whole), uint64(len(x))):
        total += float64(x[i]) * y[i]
    return total


@helper
def true_score(score: Any, operands: Operands | None, row: int, column: int) -> Any:
    if operands is None:
        return score
    rows, items, bias, errors = operands
    return type(score)(_dot(rows[row], items[column])) + bias[column] if errors[row] else score


@kernel
def rescore_from(thresholds: Array, operands: Operands, tile: Array) -> None:
    """Put true scores wherever they may reach their row's threshold."""
    for r in range(len(tile)):
        row, least = tile[r], error_bounds(thresholds[r], operands, r)[0]
        for column in range(len(row)):
            if not row[column] < least:
                row[column] = true_score(row[column], operands, r, column)


@kernel
def _dot_pairs(vectors: Array, items: Array, rows: Array, ids: Array, out: Array) -> None:
    depth = items.shape[1]
    for i in range(len(out)):
        for line in range(0, min(depth, 128), 64 // items.itemsize):
            prefetch(items, ids[min(i + ROWS_AHEAD, len(out) - 1)] * depth + line)
        out[i] = _dot(vectors[rows[i]], items[ids[i]])


def true_products(vectors: Array, items: Array, rows: Array, ids: Array) -> Array:
    """Of ``vectors[rows]`` and ``items[ids]``, for positions that are in range and our own."""
    out = np.empty(len(ids), items.dtype)
    _dot_pairs(vectors, items, frozen(rows, np.int64), frozen(ids, np.int64), out)
    return out


@kernel
def measure_vectors(vectors: Array, probe: Array, squares: Array, prints: Array) -> None:
    """Each vector's product with itself, and with the `probe`: equal vectors get equal ones."""
    for i in range(len(vectors)):
        squares[i], prints[i] = _dot(vectors[i], vectors[i]), _dot(vectors[i], probe)
