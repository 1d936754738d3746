"""SpMV, a sparse matrix times a vector. With no vector, the sums of its rows or its columns.

These run in a few milliseconds on millions of entries, so checking `indptr` beforehand would show.
They check it as they read it, and so may be given the user's own. An answer of False means that the
matrix is damaged or needs the general reducer; `out` is then spoilt.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import int64, uint64

from ..._runtime import CHUNK, each, helper, kernel, over_chunks
from ..base.arrays import Array, total_type, zero_total
from ..base.compressed import Compressed
from ..base.intrinsics import prefetch
from ..base.offsets import over_runs
from ..base.simd import any_outside, broadcast, gather, lane, lane_sum, load, widen, zero_first

_LANES = 8
_STEP = 4  # Entries whose bounds are checked together, before each is added to its column.
_AHEAD = 512  # Entries asked for before their turn: the processor does not look past a page.
_LONG = 64  # Entries in an average row, below which the lanes gain nothing over a narrow total.
_LONGEST = 4 * CHUNK  # A longer row is shared among threads by the reducer.
_REUSE = 16  # Entries that a task should add to each total, to pay for clearing and merging it.


@helper
def _add_each(
    indices: Array | None,
    data: Array,
    vector: Array | None,
    n_minor: int,
    start: int,
    stop: int,
    total: Any,
) -> tuple[Any, bool]:
    """The sum of a row's terms, and whether all its indices are in bounds."""
    prefetch(data, start + _AHEAD)
    if indices is not None:
        prefetch(indices, start + _AHEAD)
    for i in range(uint64(start), uint64(stop)):
        term = type(total)(data[i])
        if indices is not None:
            column = uint64(indices[i])
            if column >= uint64(n_minor):
                return total, False
            if vector is not None:
                term *= type(total)(vector[column])
        total += term
    return total, True


@helper
def _add_in_lanes(
    indices: Array | None,
    data: Array,
    vector: Array | None,
    n_minor: int,
    start: int,
    stop: int,
    total: Any,
) -> tuple[Any, bool]:
    """As `_add_each`, for floats. The last step overlaps the one before, so none is left over."""
    if stop - start < _LANES:
        return _add_each(indices, data, vector, n_minor, start, stop, total)
    totals = broadcast(total, _LANES)
    for first in range(start, stop, _LANES):
        at = min(first, stop - _LANES)
        prefetch(data, first + _AHEAD)
        terms = widen(load(data, at, _LANES))
        if indices is not None:
            prefetch(indices, first + _AHEAD)
            columns = load(indices, at, _LANES)
            if any_outside(columns, n_minor):
                return total, False
            if vector is not None:
                terms = terms * widen(gather(vector, columns))
        totals = totals + zero_first(terms, first - at)
    return lane_sum(totals), True


@functools.cache
def _gather_loop(add_row: Callable[..., tuple[Any, bool]]) -> Callable[..., bool]:
    @kernel
    def loop(
        indptr: Array,
        indices: Array | None,
        data: Array,
        vector: Array | None,
        n_minor: int,
        zero: Any,
        out: Array,
    ) -> bool:
        for row in range(len(out)):
            start, stop = int64(indptr[row]), int64(indptr[row + 1])
            if not 0 <= start <= stop <= len(data) or stop - start > _LONGEST:
                return False
            out[row], is_sound = add_row(indices, data, vector, n_minor, start, stop, zero)
            if not is_sound:
                return False
        return True

    return loop


def sum_major(m: Compressed, vector: Array | None, out: Array, as_scipy: bool) -> bool:
    """``out[row] = sum(data * vector[indices])`` over each row's entries."""
    are_floats = m.dtype.kind == "f" and (vector is None or vector.dtype.kind == "f")
    add_row, zero = _add_in_lanes if are_floats else _add_each, zero_total(out.dtype)
    if as_scipy and vector is not None and out.dtype.kind == "f" and m.nnz < _LONG * m.n_major:
        add_row, zero = _add_each, out.dtype.type(0)
    loop, indices = _gather_loop(add_row), None if as_scipy and vector is None else m.indices

    def task(lo: int, hi: int) -> bool:
        return loop(m.indptr[lo : hi + 1], indices, m.data, vector, m.n_minor, zero, out[lo:hi])

    return all(over_runs(task, m.indptr, _task_size(m.nnz)))


def _task_size(nnz: int) -> int:
    """Each hand-off shows at this speed, so large input is cut into few tasks."""
    return min(max(nnz // 16, CHUNK // 2), 16 * CHUNK)


@helper
def _term(value: Any, factor: Any, totals: Array) -> Any:
    if factor is None:
        return totals.dtype.type(value)
    return totals.dtype.type(value) * factor


@helper
def add_to_columns(
    indices: Array, data: Array, start: int, stop: int, factor: Any, totals: Array
) -> bool:
    """``totals[indices] += data * factor``, which may be None. False if an index is outside."""
    while start + _STEP <= stop:
        prefetch(indices, start + _AHEAD)
        prefetch(data, start + _AHEAD)
        columns = load(indices, start, _STEP)
        if any_outside(columns, len(totals)):
            return False
        for j in range(_STEP):
            totals[uint64(lane(columns, j))] += _term(data[uint64(start + j)], factor, totals)
        start += _STEP
    for i in range(uint64(start), uint64(stop)):
        column = uint64(indices[i])
        if column >= uint64(len(totals)):
            return False
        totals[column] += _term(data[i], factor, totals)
    return True


@kernel
def _scatter(
    indptr: Array, indices: Array, data: Array, vector: Array | None, totals: Array
) -> bool:
    for row in range(len(indptr) - 1):
        start, stop = int64(indptr[row]), int64(indptr[row + 1])
        if not 0 <= start <= stop <= len(data):
            return False
        if vector is not None:
            factor = totals.dtype.type(vector[row])
            if not add_to_columns(indices, data, start, stop, factor, totals):
                return False
    if vector is None:  # One loop over all entries then saves a mispredicted end in each row.
        start, stop = max(int64(indptr[0]), 0), min(int64(indptr[-1]), len(data))
        return add_to_columns(indices, data, start, stop, None, totals)
    return True


@kernel
def _add_up_tasks(totals: Array, start: int, out: Array) -> None:
    first = totals[0, start : start + len(out)]
    for task in range(1, len(totals)):
        own = totals[task, start : start + len(out)]
        for i in range(len(out)):
            first[i] += own[i]
    for i in range(len(out)):
        out[i] = first[i]


def count_private_tasks(work: int, columns: int, cost: int = 1) -> int:
    """Into how many tasks to cut `work` entries of this `cost`, if each needs all columns' totals.

    It is a power of two, which divides evenly among the usual numbers of cores.
    """
    worthwhile = work // max(CHUNK // (2 * cost), _REUSE * columns, 1)
    doublings = max(worthwhile.bit_length() - 1, work > max(CHUNK // cost, 4 * columns))
    return 1 << min(doublings, max(4, (work * cost >> 26).bit_length()))


def share_by_entries(m: Compressed, cost: int = 1) -> list[tuple[int, int]]:
    """Ranges of rows for `count_private_tasks` tasks."""
    if (tasks := count_private_tasks(m.nnz, m.n_minor, cost)) == 1:
        return [(0, m.n_major)]
    cuts = m.indptr[:-1].searchsorted((np.arange(1, tasks) * m.nnz // tasks).astype(m.indptr.dtype))
    return list(itertools.pairwise([0, *sorted(cuts.tolist()), m.n_major]))


def sum_minor(m: Compressed, vector: Array | None, out: Array, as_scipy: bool) -> bool:
    """``out[column] = sum(data * vector[row])`` over each column's entries."""
    tasks = share_by_entries(m)
    totals = np.empty((len(tasks), len(out)), out.dtype if as_scipy else total_type(out.dtype))

    def task(number: int) -> bool:
        (lo, hi), totals[number] = tasks[number], 0
        own = None if vector is None else vector[lo:hi]
        return _scatter(*m.rows(lo, hi), own, totals[number])

    if not all(each(task, range(len(tasks)))):
        return False
    _merge_tasks(totals, out)
    return True


def sum_along(
    m: Compressed, axis: int, vector: Array | None, out: Array, *, as_scipy: bool = False
) -> bool:
    """Sum over an axis of the matrix, weighted by `vector`, into numbers with a `total_type`.

    `as_scipy` allows what SciPy does too: to add up in the dtype of `out`, and to leave unread the
    indices that a sum does not need.
    """
    return (sum_minor if axis == m.major_axis else sum_major)(m, vector, out, as_scipy)


@kernel
def _scatter_ranges(
    starts: Array, stops: Array, indices: Array, data: Array, weights: Array, totals: Array
) -> bool:
    for r in range(len(starts)):
        factor = totals.dtype.type(weights[r])
        if not add_to_columns(indices, data, starts[r], stops[r], factor, totals):
            return False
    return True


def sum_of_rows(m: Compressed, rows: Array, weights: Array, dtype: np.dtype[Any]) -> Array:
    """``weights @ m[rows]`` as a dense vector. The tasks take equal shares of the entries."""
    rows = rows.clip(0, m.n_major - 1)
    starts, lengths = m.indptr[rows], m.indptr[rows + 1] - m.indptr[rows]
    before, work = lengths.cumsum() - lengths, int(lengths.sum())
    tasks = max(count_private_tasks(work, m.n_minor), 2)
    totals, out = np.zeros((tasks, m.n_minor), total_type(dtype)), np.empty(m.n_minor, dtype)

    def task(number: int) -> bool:
        cuts = (
            starts + (n * work // tasks - before).clip(0, lengths) for n in (number, number + 1)
        )
        return _scatter_ranges(*cuts, m.indices, m.data, weights, totals[number])

    if not all(each(task, range(tasks))):
        m.raise_outside()
    _merge_tasks(totals, out)
    return out


def _merge_tasks(totals: Array, out: Array) -> None:
    step = max(2 * CHUNK // len(totals), 1 << 12)
    over_chunks(lambda lo, hi: _add_up_tasks(totals, lo, out[lo:hi]), len(out), step)
