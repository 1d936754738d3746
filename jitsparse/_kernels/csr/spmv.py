"""SpMV, a sparse matrix times a vector. With no vector, the sums of its rows or its columns.

These take a nanosecond for each entry, so checking `indptr` beforehand would show. They check it as
they read it. An answer of False means that the matrix is damaged or needs the general reducer;
`out` is then spoilt.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import int64, uint64

from ..._runtime import (
    CHUNK,
    TASK,
    count_private_tasks,
    count_tasks,
    each,
    helper,
    kernel,
    routine,
    run_tasks,
    threads_for,
)
from ..._runtime.tuning import SHORT_ROW, STREAM_AHEAD
from ..base.arrays import Array, total_type, zero_total
from ..base.compressed import Borrowed
from ..base.intrinsics import prefetch
from ..base.offsets import ROW_COST, runs_of_task
from .row_sums import add_each, dot_in_lanes, four_indices, sum_in_lanes

_IN_CACHE = 8 * CHUNK  # Entries up to which prefetching costs more than it gains.
_ONE_BY_ONE = -1
_LONGEST = 4 * CHUNK  # A longer row is shared among threads by the reducer.


@functools.cache
def _gather_loop(add_row: Callable[..., tuple[Any, bool]]) -> Callable[..., bool]:
    @routine
    def sum_rows(
        task: int,
        count: int,
        indptr: Array,
        indices: Array | None,
        data: Array,
        vector: Array | None,
        n_minor: int,
        longest: int,
        zero: Any,
        out: Array,
    ) -> bool:
        first, last = runs_of_task(indptr, task, count)
        start, ahead = uint64(indptr[first]), STREAM_AHEAD if len(data) > _IN_CACHE else 0
        for row in range(uint64(first), uint64(last)):
            stop = uint64(indptr[row + uint64(1)])
            if start > stop or stop > uint64(len(data)) or stop - start > uint64(longest):
                return False
            out[row], is_sound = add_row(indices, data, vector, n_minor, start, stop, ahead, zero)
            if not is_sound:
                return False
            start = stop
        return True

    @kernel
    def gather(
        indptr: Array,
        indices: Array | None,
        data: Array,
        vector: Array | None,
        n_minor: int,
        longest: int,
        zero: Any,
        out: Array,
        tasks: int,
        threads: int,
    ) -> bool:
        arguments = indptr, indices, data, vector, n_minor, longest, zero, out
        return run_tasks(sum_rows, tasks, threads, arguments)

    return gather


@functools.cache
def plan_gather(
    values: np.dtype[Any],
    vector: np.dtype[Any] | None,
    out: np.dtype[Any],
    as_scipy: bool,
    has_short_rows: bool,
) -> tuple[Callable[..., bool], Any]:
    """The loop for these dtypes, and the zero that its sums start from."""
    are_floats = values.kind == out.kind == "f"
    if vector is None:
        return _gather_loop(sum_in_lanes if are_floats else add_each), zero_total(out)
    in_lanes = are_floats and vector.kind == "f" and not has_short_rows
    zero = out.type(0) if as_scipy and out.kind == "f" else zero_total(out)
    return _gather_loop(dot_in_lanes if in_lanes else add_each), zero


def csr_matvec(
    indptr: Array,
    indices: Array | None,
    data: Array,
    vector: Array | None,
    n_minor: int,
    out: Array,
    as_scipy: bool,
) -> bool:
    """``out[row] = sum(data * vector[indices])`` over each row's entries."""
    nnz, rows, factors = len(data), len(out), None if vector is None else vector.dtype
    loop, zero = plan_gather(data.dtype, factors, out.dtype, as_scipy, nnz < SHORT_ROW * rows)
    tasks, longest = count_tasks(nnz + ROW_COST * rows), nnz if as_scipy else _LONGEST
    return loop(
        indptr, indices, data, vector, n_minor, longest, zero, out, tasks, threads_for(tasks)
    )


@helper
def _term(value: Any, factor: Any, totals: Array) -> Any:
    if factor is None:
        return totals.dtype.type(value)
    return totals.dtype.type(value) * factor


@helper
def add_to_columns(
    indices: Array, data: Array, start: Any, stop: Any, ahead: int, factor: Any, totals: Array
) -> bool:
    """``totals[indices] += data * factor``, which may be None. False if an index is outside.

    It takes four entries at a time, unless `ahead` is `_ONE_BY_ONE`.
    """
    size = uint64(len(totals))
    while ahead != _ONE_BY_ONE and start + uint64(4) <= stop:
        if ahead:
            prefetch(indices, int64(start) + ahead)
            prefetch(data, int64(start) + ahead)
        a, b, c, d = four_indices(indices, start)
        if a >= size or b >= size or c >= size or d >= size:
            return False
        terms = (
            _term(data[start], factor, totals),
            _term(data[start + uint64(1)], factor, totals),
            _term(data[start + uint64(2)], factor, totals),
            _term(data[start + uint64(3)], factor, totals),
        )
        totals[a] += terms[0]
        totals[b] += terms[1]
        totals[c] += terms[2]
        totals[d] += terms[3]
        start += uint64(4)
    while start < stop:
        column = uint64(indices[start])
        if column >= size:
            return False
        totals[column] += _term(data[start], factor, totals)
        start += uint64(1)
    return True


@routine
def _scatter_rows(
    task: int,
    count: int,
    indptr: Array,
    indices: Array,
    data: Array,
    vector: Array | None,
    first_totals: Array,
    other_totals: Array,
) -> bool:
    totals = other_totals[task - 1] if task else first_totals
    for column in range(len(totals)):
        totals[column] = 0
    first, last = runs_of_task(indptr, task, count)
    ahead = STREAM_AHEAD if len(data) > _IN_CACHE else 0
    in_rows = _ONE_BY_ONE if len(data) < SHORT_ROW * len(indptr) else ahead
    begin = start = uint64(indptr[first])
    if start > uint64(len(data)):
        return False
    for row in range(uint64(first), uint64(last)):
        stop = uint64(indptr[row + uint64(1)])
        if start > stop or stop > uint64(len(data)):
            return False
        if vector is not None:
            factor = totals.dtype.type(vector[row])
            if not add_to_columns(indices, data, start, stop, in_rows, factor, totals):
                return False
        start = stop
    if vector is None:  # One loop over all entries then saves a mispredicted end in each row.
        return add_to_columns(indices, data, begin, start, ahead, None, totals)
    return True


@routine
def _add_up_totals(
    task: int, count: int, first_totals: Array, other_totals: Array, out: Array
) -> bool:
    """In the order of the tasks that made them. `out` may be `first_totals`."""
    low, high = len(out) * task // count, len(out) * (task + 1) // count
    sums, result = first_totals[low:high], out[low:high]
    for other in range(len(other_totals)):
        terms = other_totals[other, low:high]
        for i in range(len(sums)):
            sums[i] += terms[i]
    if sums.ctypes.data != result.ctypes.data:
        for i in range(len(sums)):
            result[i] = sums[i]
    return True


@kernel
def scatter_vector(
    indptr: Array,
    indices: Array,
    data: Array,
    vector: Array | None,
    first_totals: Array,
    other_totals: Array,
    out: Array,
    threads: int,
) -> bool:
    tasks, totals = len(other_totals) + 1, (first_totals, other_totals)
    arguments = indptr, indices, data, vector, *totals
    if not run_tasks(_scatter_rows, tasks, threads, arguments):
        return False
    parts = tasks if len(out) * tasks > 4 * TASK else 1
    return run_tasks(_add_up_totals, parts, threads, (*totals, out))


def csc_matvec(
    indptr: Array, indices: Array, data: Array, vector: Array | None, out: Array, as_scipy: bool
) -> bool:
    """``out[column] = sum(data * vector[row])`` over each column's entries."""
    work, columns, total = len(data), len(out), out.dtype if as_scipy else total_type(out.dtype)
    tasks = count_private_tasks(work, columns, 1, 2 * TASK)
    first = out if as_scipy or total == out.dtype else np.empty(columns, total)
    others = np.empty((tasks - 1, columns), total)
    return scatter_vector(indptr, indices, data, vector, first, others, out, threads_for(tasks))


def matvec(
    m: Borrowed, axis: int, vector: Array | None, out: Array, as_scipy: bool = False
) -> bool:
    """Sum over an axis of the matrix, weighted by `vector`, into numbers with a `total_type`.

    `as_scipy` allows what SciPy does too: to add up products in the dtype of `out`, and to leave
    unread the indices that a sum does not need. False then always means a damaged matrix.
    """
    if axis == m.major_axis:
        return csc_matvec(m.indptr, m.indices, m.data, vector, out, as_scipy)
    indices = None if as_scipy and vector is None else m.indices
    return csr_matvec(m.indptr, indices, m.data, vector, m.n_minor, out, as_scipy)


@kernel
def _scatter_ranges(
    starts: Array, stops: Array, indices: Array, data: Array, weights: Array, totals: Array
) -> bool:
    for r in range(len(starts)):
        start, stop, factor = uint64(starts[r]), uint64(stops[r]), totals.dtype.type(weights[r])
        if not add_to_columns(indices, data, start, stop, STREAM_AHEAD, factor, totals):
            return False
    return True


def sum_of_rows(m: Borrowed, rows: Array, weights: Array, dtype: np.dtype[Any]) -> Array:
    """``weights @ m[rows]`` as a dense vector. The tasks take equal shares of the entries."""
    rows = rows.clip(0, m.n_major - 1)
    starts, stops = (m.indptr[at].astype(np.int64).clip(0, m.nnz) for at in (rows, rows + 1))
    lengths = np.maximum(stops - starts, 0)
    before, work = lengths.cumsum() - lengths, int(lengths.sum())
    tasks = max(count_private_tasks(work, m.n_minor), 2)
    totals = np.zeros((tasks, m.n_minor), total_type(dtype))

    def task(number: int) -> bool:
        cuts = (
            starts + (n * work // tasks - before).clip(0, lengths) for n in (number, number + 1)
        )
        return _scatter_ranges(*cuts, m.indices, m.data, weights, totals[number])

    if not all(each(task, range(tasks))):
        m.raise_outside()
    with np.errstate(all="ignore"):
        return totals.sum(axis=0).astype(dtype, copy=False)
