"""Sharing a merge of two matrices among tasks, which each write their own stretch of the result."""

from numba import int64, uint64

from ..._runtime import helper, kernel, routine, run_tasks
from ..base.arrays import Array
from ..base.intrinsics import copy_range
from ..base.offsets import runs_of_task
from .order import scan_order

# The columns of `parts`, which has a row for each task.
FIRST_ROW, LAST_ROW, BEGIN, END, KIND = COLUMNS = range(5)
# How two matrices interleave: at random, as a branch predictor can learn, or not at all.
IRREGULAR, REGULAR, ALIKE = range(3)
_GLANCE = 512  # Entries that show which it is.


@helper
def _are_alike(
    a_indptr: Array, a_indices: Array, b_indptr: Array, b_indices: Array, n_minor: int
) -> bool:
    """Whether some rows are sound and canonical, and have the same positions in both matrices."""
    ours, theirs = a_indices[a_indptr[0] : a_indptr[-1]], b_indices[b_indptr[0] : b_indptr[-1]]
    if len(ours) != len(theirs):
        return False
    differ, shift = False, b_indptr[0] - a_indptr[0]
    for i in range(len(ours)):
        differ |= ours[i] != theirs[i]
    for row in range(uint64(1), uint64(len(a_indptr))):
        end = a_indptr[row]
        differ |= (b_indptr[row] - end != shift) | (end < a_indptr[row - uint64(1)])
    return not differ and scan_order(a_indptr, a_indices, n_minor) == (False, False, False)


@routine
def _bound_part(
    task: int,
    count: int,
    a_indptr: Array,
    a_indices: Array,
    b_indptr: Array,
    b_indices: Array,
    n_minor: int,
    parts: Array,
) -> bool:
    """Note a task's rows, their kind, and as their end a bound on the entries that they make.

    The bound is exact, so that the result need not be moved, unless the rows are irregular. Then
    counting would take as long as merging, and the bound is the sum of their lengths.
    """
    longer, one = a_indptr if len(a_indices) > len(b_indices) else b_indptr, uint64(1)
    first, last = runs_of_task(longer, task, count)
    i, j = uint64(a_indptr[first]), uint64(b_indptr[first])
    a_end, b_end, start = uint64(a_indptr[last]), uint64(b_indptr[last]), i + j
    if not (i <= a_end <= uint64(len(a_indices)) and j <= b_end <= uint64(len(b_indices))):
        return False
    own, kind, shared = slice(first, last + 1), IRREGULAR, uint64(0)
    if _are_alike(a_indptr[own], a_indices, b_indptr[own], b_indices, n_minor):
        kind, shared, i, j = ALIKE, a_end - i, a_end, b_end
    row, previous, echoes = uint64(first), (one, one, one), 0
    while row < uint64(last) and kind != ALIKE:
        row += one
        a_stop, b_stop = min(uint64(a_indptr[row]), a_end), min(uint64(b_indptr[row]), b_end)
        lengths, before = (a_stop - i, b_stop - j), shared
        reach = a_stop if kind == REGULAR else min(a_stop, i + uint64(_GLANCE))
        while i < reach and j < b_stop:
            if a_indices[i] == b_indices[j]:
                i, j, shared = i + one, j + one, shared + one
            elif a_indices[i] < b_indices[j]:
                i += one
            else:
                j += one
        i, j = max(i, a_stop), max(j, b_stop)
        if kind == IRREGULAR:
            this = (*lengths, shared - before)
            previous, echoes = this, echoes + (1 if this == previous else -1)
            seen = i + j - start
            if seen > uint64(_GLANCE):
                kind = REGULAR if echoes > 0 or 5 * int64(shared) > 2 * int64(seen) else IRREGULAR
                if kind == IRREGULAR or task == count - 1:  # Nothing comes after the last task.
                    break
    parts[task, FIRST_ROW], parts[task, LAST_ROW], parts[task, KIND] = first, last, kind
    parts[task, END] = a_end + b_end - start - shared
    return True


@kernel
def plan_parts(
    a_indptr: Array,
    a_indices: Array,
    b_indptr: Array,
    b_indices: Array,
    n_minor: int,
    parts: Array,
    threads: int,
) -> bool:
    """Give each task its rows, and the place where it begins to write."""
    arguments = a_indptr, a_indices, b_indptr, b_indices, n_minor, parts
    if not run_tasks(_bound_part, len(parts), threads, arguments):
        return False
    at = 0
    for task in range(len(parts)):
        parts[task, BEGIN], at = at, at + parts[task, END]
    return True


@helper
def close_gaps(parts: Array, ends: Array, indices: Array, data: Array) -> bool:
    """Move each task's entries up to those before. False if `indptr` has changed meanwhile."""
    row = at = 0
    for task in range(len(parts)):
        last, begin, end = parts[task, LAST_ROW], parts[task, BEGIN], parts[task, END]
        if parts[task, FIRST_ROW] != row or last < row or begin < at:
            return False
        if begin > at:
            copy_range(indices, begin, end - begin, indices, at)
            copy_range(data, begin, end - begin, data, at)
            for own in range(uint64(row), uint64(last)):
                ends[own] -= begin - at
        row, at = last, at + end - begin
    return True
