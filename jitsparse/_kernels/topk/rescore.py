"""Products of factors that have the same bits wherever in a tile they stand.

BLAS rounds differently at a tile's edges and for each shape of tile, and so would break ties
between equal items at random. Its scores only screen the items; those that pass are scored again.
"""

from typing import Any

from numba import float64, uint64

from ..._runtime import helper, kernel
from ..base.arrays import Array

Operands = tuple[Array, Array, Array, Array]
"""What made a tile: the rows' and items' factors, the bias, and each row's bound on the error."""

_ROUNDING = 2.0**-20  # A few roundings of a float32 sum, relative to the sum.


@helper
def allow_for_error(threshold: Any, operands: Operands | None, row: int) -> Any:
    """What a tile must hold for the true score to have a chance of reaching `threshold`."""
    if operands is None:
        return threshold
    error = operands[3][row]
    return type(threshold)(threshold - error - abs(threshold) * _ROUNDING) if error else threshold


@helper
def true_score(score: Any, operands: Operands | None, row: int, column: int) -> Any:
    if operands is None:
        return score
    rows, items, bias, errors = operands
    if not errors[row]:
        return score
    x, y, a, b, c, d = rows[row], items[column], 0.0, 0.0, 0.0, 0.0
    for i in range(0, len(x) - 3, 4):  # Four sums, so that no addition waits for the one before.
        a += float64(x[uint64(i)]) * y[uint64(i)]
        b += float64(x[uint64(i + 1)]) * y[uint64(i + 1)]
        c += float64(x[uint64(i + 2)]) * y[uint64(i + 2)]
        d += float64(x[uint64(i + 3)]) * y[uint64(i + 3)]
    for i in range(len(x) // 4 * 4, len(x)):
        a += float64(x[i]) * y[i]
    return type(score)((a + b) + (c + d)) + bias[column]


@kernel
def rescore_from(thresholds: Array, operands: Operands, tile: Array) -> None:
    """Put true scores wherever they may reach their row's threshold."""
    for r in range(len(tile)):
        row, least = tile[r], allow_for_error(thresholds[r], operands, r)
        for column in range(len(row)):
            if not row[column] < least:
                row[column] = true_score(row[column], operands, r, column)
