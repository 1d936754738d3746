"""Cell-by-cell operations on two canonical matrices, by one merge of each pair of rows.

The merged columns of a row rise only if both rows are canonical. So the loop checks that on the
way, along with the bounds and `indptr`.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import int64, uint64

from ..._runtime import get_num_threads, helper, kernel, routine, run_tasks, threads_for
from ..base.arrays import Array
from ..base.compressed import Arrays, Borrowed, Compressed
from ..base.coords import Order, raise_changed
from ..base.intrinsics import choose
from ..base.offsets import ROW_COST
from .builder import count_filling_tasks
from .merge_plan import (
    ALIKE,
    BEGIN,
    COLUMNS,
    END,
    FIRST_ROW,
    KIND,
    LAST_ROW,
    REGULAR,
    close_gaps,
    plan_parts,
)


@helper
def _plus(x: Any, y: Any) -> Any:
    return x + y


@helper
def _minus(x: Any, y: Any) -> Any:
    return x - y


@helper
def _times(x: Any, y: Any) -> Any:
    return x * y


@helper
def _is_above(x: Any, y: Any) -> bool:
    """As in NumPy, complex numbers go by their real part first."""
    return (x.real > y.real) | ((x.real == y.real) & (x.imag > y.imag))


@helper
def _greater(x: Any, y: Any) -> Any:
    return choose(_is_above(x, y) | (x != x), x, y)


@helper
def _lesser(x: Any, y: Any) -> Any:
    return choose(_is_above(y, x) | (x != x), x, y)


_Operators = dict[np.ufunc, Callable[[Any, Any], Any]]
_ON_BOOLS: _Operators = {np.add: _plus, np.multiply: _times, np.maximum: _plus, np.minimum: _times}
_ON_NUMBERS = _ON_BOOLS | {np.subtract: _minus, np.maximum: _greater, np.minimum: _lesser}


@functools.cache
def _merge_loop(combine: Callable[[Any, Any], Any], keeps_zeros: bool) -> Callable[..., bool]:
    @helper
    def combine_alike(indices: Array, a: Array, b: Array, to_indices: Array, to: Array) -> bool:
        """Entries at the same positions, in a loop that vectorises. False if one is dropped."""
        if not len(a) == len(b) == len(to):
            return False
        has_zero = False
        for i in range(len(to)):
            to[i] = value = to.dtype.type(combine(a[i], b[i]))
            has_zero |= value == 0
        for i in range(len(to)):
            to_indices[i] = indices[i]
        return keeps_zeros or not has_zero

    @routine
    def merge_part(
        task: int,
        count: int,
        a: Arrays,
        b: Arrays,
        n_minor: int,
        absent: Any,
        ends: Array,
        to_indices: Array,
        to: Array,
        parts: Array,
    ) -> bool:
        (a_indptr, a_indices, a_data), (b_indptr, b_indices, b_data), one = a, b, uint64(1)
        first, last = parts[task, FIRST_ROW], parts[task, LAST_ROW]
        i, j, at = uint64(a_indptr[first]), uint64(b_indptr[first]), uint64(parts[task, BEGIN])
        if at > uint64(len(to)):
            return False
        is_regular = parts[task, KIND] >= REGULAR
        if parts[task, KIND] == ALIKE:
            n = uint64(a_indptr[last]) - i
            outs = to_indices[at : at + n], to[at : at + n]
            if combine_alike(a_indices[i : i + n], a_data[i : i + n], b_data[j : j + n], *outs):
                end, stop = int64(at), int64(at) + len(outs[1])
                for row in range(uint64(first), uint64(last)):  # `indptr` may have changed.
                    ends[row] = end = min(max(a_indptr[row + one] + int64(at - i), end), stop)
                parts[task, END] = end
                return True
        for row in range(uint64(first), uint64(last)):
            a_stop, b_stop = uint64(a_indptr[row + one]), uint64(b_indptr[row + one])
            if not (i <= a_stop <= uint64(len(a_data)) and j <= b_stop <= uint64(len(b_data))):
                return False
            if at + (a_stop - i) + (b_stop - j) > uint64(len(to)):  # A step writes one at most.
                return False
            previous, rises = -1, True
            while i < a_stop and j < b_stop:
                ours, theirs = a_indices[i], b_indices[j]
                if not is_regular:  # Without a branch, which would mostly be mispredicted.
                    x = choose(ours <= theirs, a_data[i], absent)
                    y = choose(theirs <= ours, b_data[j], absent)
                    i, j = i + uint64(ours <= theirs), j + uint64(theirs <= ours)
                elif ours == theirs:
                    x, y, i, j = a_data[i], b_data[j], i + one, j + one
                elif ours < theirs:
                    x, y, i = a_data[i], absent, i + one
                else:
                    x, y, j = absent, b_data[j], j + one
                column, value = min(ours, theirs), to.dtype.type(combine(x, y))
                to_indices[at], to[at] = column, value
                at += uint64(keeps_zeros or value != 0)
                previous, rises = column, rises & (column > previous)
            while i < a_stop:
                column, value = a_indices[i], to.dtype.type(combine(a_data[i], absent))
                to_indices[at], to[at] = column, value
                at += uint64(keeps_zeros or value != 0)
                previous, rises, i = column, rises & (column > previous), i + one
            while j < b_stop:
                column, value = b_indices[j], to.dtype.type(combine(absent, b_data[j]))
                to_indices[at], to[at] = column, value
                at += uint64(keeps_zeros or value != 0)
                previous, rises, j = column, rises & (column > previous), j + one
            if not rises or previous >= n_minor:
                return False
            ends[row] = at
        parts[task, END] = at
        return True

    @kernel
    def merge(
        a_indptr: Array,
        a_indices: Array,
        a_data: Array,
        b_indptr: Array,
        b_indices: Array,
        b_data: Array,
        n_minor: int,
        absent: Any,
        ends: Array,
        to_indices: Array,
        to: Array,
        parts: Array,
        threads: int,
    ) -> bool:
        a, b = (a_indptr, a_indices, a_data), (b_indptr, b_indices, b_data)
        arguments = a, b, n_minor, absent, ends, to_indices, to, parts
        is_done = run_tasks(merge_part, len(parts), threads, arguments)
        return is_done and close_gaps(parts, ends, to_indices, to)

    return merge


@functools.cache
def plan_merge(
    ufunc: np.ufunc, dtype: np.dtype[Any], keeps_zeros: bool
) -> tuple[Callable[..., bool], Any]:
    """The loop, and the value that stands for an absent cell."""
    combine, absent = (_ON_BOOLS if dtype.kind == "b" else _ON_NUMBERS)[ufunc], dtype.type(0)
    if ufunc is np.add and dtype.kind in "fc":
        absent = -absent  # Adding -0.0 changes no bit, not even of a stored -0.0.
    return _merge_loop(combine, keeps_zeros), absent


def merge_if_canonical(
    ufunc: np.ufunc, a: Borrowed, b: Borrowed, keeps_zeros: bool
) -> Compressed | None:
    """``ufunc(a, b)``, for one shape, format and dtype. Absent cells count as 0.

    None if either is not canonical, or is damaged. The result's arrays are new and writable.
    """
    dtype, rows, columns = a.dtype, a.n_major, a.n_minor
    if a.indptr.dtype != b.indptr.dtype:
        a, b = a.owned(), b.owned()
    loop, absent = plan_merge(ufunc, dtype, keeps_zeros)
    index_type, room = np.promote_types(a.indices.dtype, b.indices.dtype), a.nnz + b.nnz

    # No bit depends on the tasks here, and one thread is spared the counting.
    tasks = count_filling_tasks(room + ROW_COST * rows, room) if get_num_threads() > 1 else 1
    parts, threads = np.empty((tasks, len(COLUMNS)), np.int64), threads_for(tasks)
    indptr, indices = np.empty(rows + 1, np.int64), np.empty(room, index_type)
    indptr[0], data = 0, np.empty(room, dtype)
    if not (
        plan_parts(*a[:2], *b[:2], columns, parts, threads)
        and loop(*a[:3], *b[:3], columns, absent, indptr[1:], indices, data, parts, threads)
    ):
        return None
    indices, data = indices[: (nnz := indptr.item(-1))], data[:nnz]
    if 2 * nnz < room:  # A view would keep all the memory.
        indices, data = indices.copy(), data.copy()
    return Compressed(indptr, indices, data, a.shape, a.major_axis, Order.CANONICAL)


def merge_rows(ufunc: np.ufunc, a: Compressed, b: Compressed, keeps_zeros: bool) -> Compressed:
    """`merge_if_canonical`, of matrices that were found to be."""
    merged = merge_if_canonical(ufunc, a, b, keeps_zeros) or raise_changed()
    return a.with_arrays(*merged[:3], Order.CANONICAL)
