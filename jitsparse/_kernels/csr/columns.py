"""Statistics of the columns of CSR, absent cells counted as 0, in one pass with no transposition.

Each task has its own totals. The matrix must have no repeats. An answer of None means that one pass
cannot give an exact result, and leaves the job to the reducer.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import uint64
from numpy.typing import DTypeLike

from ..._runtime import count_private_tasks, each, helper, kernel
from ..._runtime.tuning import STREAM_AHEAD
from ..base.arrays import Array, allocate
from ..base.compressed import Compressed
from ..base.intrinsics import prefetch
from ..base.simd import any_outside, lane, load

_STEP = 8  # Entries whose bounds are checked together.
_CANCELLING = 16  # The mean square over the variance, past which their difference loses digits.
_PROBES = 64  # Rows that are tried to show that no column is full.


@helper
def _add_moments(totals: Array, column: Any, value: Any) -> None:
    number = np.float64(value)
    totals[uint64(2) * column] += number
    totals[uint64(2) * column + uint64(1)] += number * number


@helper
def _keep_greater(totals: Array, column: Any, value: Any) -> None:
    totals[column] = totals[column] if totals[column] > value else value


@helper
def _keep_lesser(totals: Array, column: Any, value: Any) -> None:
    totals[column] = totals[column] if totals[column] < value else value


@functools.cache
def _column_loop(update: Callable[..., None]) -> Callable[..., bool]:
    @kernel
    def loop(indices: Array, data: Array, columns: int, totals: Array) -> bool:
        """False if an index is out of bounds or a value is NaN."""
        whole, has_nan = len(data) // _STEP * _STEP, False
        for start in range(0, whole, _STEP):
            prefetch(indices, start + STREAM_AHEAD)
            prefetch(data, start + STREAM_AHEAD)
            own = load(indices, start, _STEP)
            if any_outside(own, columns):
                return False
            for j in range(_STEP):
                update(totals, uint64(lane(own, j)), data[uint64(start + j)])
            for j in range(_STEP):
                has_nan |= data[uint64(start + j)] != data[uint64(start + j)]
        for i in range(whole, len(data)):
            column = uint64(indices[i])
            if column >= uint64(columns) or data[i] != data[i]:
                return False
            update(totals, column, data[i])
        return not has_nan

    return loop


def _fold(m: Compressed, update: Callable[..., None], width: int, dtype: DTypeLike) -> Array | None:
    """For each task, `width` totals a column, which start at 0."""
    tasks, loop = count_private_tasks(m.nnz, m.n_minor), _column_loop(update)
    totals = allocate((tasks, m.n_minor * width), dtype, zeroed=True)

    def task(number: int) -> bool:
        own = slice(number * m.nnz // tasks, (number + 1) * m.nnz // tasks)
        return loop(m.indices[own], m.data[own], m.n_minor, totals[number])

    return totals if all(each(task, range(tasks))) else None


def column_variances(m: Compressed) -> Array | None:
    """In float64, for real values."""
    if (totals := _fold(m, _add_moments, 2, np.float64)) is None:
        return None
    with np.errstate(all="ignore"):
        means, squares = (totals.sum(axis=0) / m.n_major).reshape(-1, 2).T
        variances = squares - means**2
        return variances if (squares / _CANCELLING <= variances).all() else None


def column_extremes(m: Compressed, ufunc: np.ufunc) -> Array | None:
    """By `np.maximum` or `np.minimum`."""
    if m.dtype == bool or _may_have_full_column(m):
        return None
    totals = _fold(m, _keep_greater if ufunc is np.maximum else _keep_lesser, 1, m.dtype)
    return None if totals is None else ufunc.reduce(totals)


def _may_have_full_column(m: Compressed) -> bool:
    shared = m.indices[: m.indptr[1]]
    for row in range(m.n_major - 1, 0, -(m.n_major // _PROBES + 1)):
        if len(shared) == 0:
            break
        shared = np.intersect1d(shared, m.indices[m.indptr[row] : m.indptr[row + 1]], True)
    return len(shared) > 0
