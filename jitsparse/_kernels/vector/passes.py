"""One pass over some vectors: perhaps a sparse product, and then a list of steps.

All steps run on one block of rows before the next block is begun, so only the first step that
touches a vector waits for memory. That fuses any sequence of them, with one kernel for all solvers.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from ..._runtime import helper, kernel, routine, run_tasks
from ..._runtime.tuning import SHORT_ROW
from ..base.arrays import Array
from ..base.intrinsics import add_in_any_order
from ..csr.row_sums import add_each, dot_in_lanes

SCALE, ASSIGN, UPDATE, DOT, LARGEST = range(5)
"""A step is ``(kind, y, x, a, b)``, where `y` and `x` number two vectors. The kinds are ``y *= a``,
``y = a * x``, ``y = a * x + b * y``, ``vdot(y, x)`` and the largest real or imaginary part of y."""
STEP_SIZE = 5
NO_PRODUCT = -1
ALIGNMENT = 16  # Numbers that fill whole cache lines, whatever their type.
_BLOCK = 1024  # Rows of which half a dozen vectors fit the first cache.


class RowMatrix(NamedTuple):
    """A matrix whose product can be made a block of rows at a time: CSR, or else DIA.

    CSR is checked as it is read, but `indptr` must have its full length, and `indices` that of
    `data`. DIA has an empty `indptr`, its offsets as `indices`, and SciPy's `data` made flat.
    """

    indptr: Array
    indices: Array
    data: Array


@helper
def _multiply_diagonals(offsets: Array, data: Array, x: Array, first: int, out: Array) -> None:
    """Row i has ``data[k, i + offset]`` on diagonal k, if there is such a column."""
    for i in range(len(out)):
        out[i] = 0
    width = len(data) // max(len(offsets), 1)
    for k in range(len(offsets)):
        shift = first + offsets[k]
        low, high = max(shift, 0), min(shift + len(out), width, len(x))
        if low < high:
            sums, factors, values = out[low - shift :], x[low:high], data[k * width + low :]
            for i in range(len(factors)):
                sums[i] += values[i] * factors[i]


@helper
def _largest_part(y: Array) -> float:
    """Floats without a sign are ordered as their bits are, and a maximum of integers vectorises."""
    bits: Any = 0
    for i in range(len(y)):
        bits = max(bits, np.float64(abs(y[i].real)).view(np.int64))
        bits = max(bits, np.float64(abs(y[i].imag)).view(np.int64))
    return np.int64(bits).view(np.float64)


@helper
def _merge(kind: int, total: Any, part: Any) -> Any:
    if kind == LARGEST:
        return total if total.real > part.real else part
    return total + part


@helper
def _run_step(kind: int, y: Array, x: Array, a: Any, b: Any) -> Any:
    """The two vectors have one length. The result is 0 unless the step measures something."""
    result = y.dtype.type(0)
    if kind == SCALE:
        for i in range(len(y)):
            y[i] *= a
    elif kind == ASSIGN:
        for i in range(len(y)):
            y[i] = a * x[i]
    elif kind == UPDATE:
        for i in range(len(y)):
            y[i] = a * x[i] + b * y[i]
    elif kind == DOT:
        for i in range(len(y)):
            result = add_in_any_order(result, y[i].conjugate() * x[i])
    else:
        result = y.dtype.type(_largest_part(y))
    return result


@functools.cache
def _multiply_rows(add_row: Callable[..., tuple[Any, bool]]) -> Callable[..., bool]:
    @helper
    def multiply_rows(indptr: Array, indices: Array, data: Array, x: Array, out: Array) -> bool:
        start, zero = uint64(indptr[0]), out.dtype.type(0)
        for row in range(len(out)):
            stop = uint64(indptr[row + 1])
            if start > stop or stop > uint64(len(data)):
                return False
            out[row], is_sound = add_row(indices, data, x, len(x), start, stop, 0, zero)
            if not is_sound:
                return False
            start = stop
        return True

    return multiply_rows


@functools.cache
def pass_kernel(is_complex: bool) -> Callable[..., bool]:
    multiply_short = _multiply_rows(add_each)
    multiply_long = _multiply_rows(add_each if is_complex else dot_in_lanes)

    @routine
    def run_part(
        task: int,
        count: int,
        vectors: Array,
        length: int,
        indptr: Array,
        indices: Array,
        data: Array,
        x: Array,
        target: int,
        steps: Array,
        sums: Array,
    ) -> bool:
        share, own = -(-length // (count * ALIGNMENT)) * ALIGNMENT, sums[task]
        for number in range(len(steps) // STEP_SIZE):
            own[number] = 0
        end = min((task + 1) * share, length)
        for low in range(task * share, end, _BLOCK):
            high = min(low + _BLOCK, end)
            if target != NO_PRODUCT:
                out = vectors[target, low:high]
                if len(indptr) == 0:
                    _multiply_diagonals(indices, data, x, low, out)
                elif len(data) < SHORT_ROW * length:
                    if not multiply_short(indptr[low:], indices, data, x, out):
                        return False
                elif not multiply_long(indptr[low:], indices, data, x, out):
                    return False
            for number in range(len(steps) // STEP_SIZE):
                step = steps[STEP_SIZE * number :]
                kind, y, other = int64(step[0].real), int64(step[1].real), int64(step[2].real)
                blocks = vectors[y, low:high], vectors[other, low:high]
                result = _run_step(kind, *blocks, step[3], step[4])
                own[number] = _merge(kind, own[number], sums.dtype.type(result))
        return True

    @kernel
    def run_pass(
        vectors: Array,
        length: int,
        indptr: Array,
        indices: Array,
        data: Array,
        x: Array,
        target: int,
        steps: Array,
        used: int,
        sums: Array,
        threads: int,
    ) -> bool:
        """`sums` has a row for each task, and the first gets the steps' results.

        Vector `target` becomes the product with `x`. False means that the matrix is damaged.
        """
        arguments = vectors, length, indptr, indices, data, x, target, steps[:used], sums
        if not run_tasks(run_part, len(sums), threads, arguments):
            return False
        for number in range(used // STEP_SIZE):
            kind = int64(steps[STEP_SIZE * number].real)
            for task in range(1, len(sums)):
                sums[0, number] = _merge(kind, sums[0, number], sums[task, number])
        return True

    return run_pass
