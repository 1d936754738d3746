"""Sharing a merge of two matrices among tasks, which each write their own stretch of the result."""

from numba import uint64

from ..._runtime import helper, kernel, routine, run_tasks
from ..base.arrays import Array
from ..base.intrinsics import copy_range
from ..base.offsets import runs_of_task
from .order import scan_order

_GLANCE = 256  # Entries that show whether two matrices share most positions.
# The columns of `parts`, which has a row for each task.
FIRST_ROW, LAST_ROW, BEGIN, END, IS_ALIKE = COLUMNS = range(5)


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
    """Note a task's rows, and as their end a bound on the entries that they make.

    Where positions are shared the bound is exact, so that the result need not be moved. Where they
    are not, counting would take as long as merging, and the bound is the sum of the lengths.
    """
    longer, one = a_indptr if len(a_indices) > len(b_indices) else b_indptr, uint64(1)
    first, last = runs_of_task(longer, task, count)
    i, j = uint64(a_indptr[first]), uint64(b_indptr[first])
    a_end, b_end, start = uint64(a_indptr[last]), uint64(b_indptr[last]), i + j
    if not (i <= a_end <= uint64(len(a_indices)) and j <= b_end <= uint64(len(b_indices))):
        return False
    own = slice(first, last + 1)
    is_alike = _are_alike(a_indptr[own], a_indices, b_indptr[own], b_indices, n_minor)
    shared = a_end - i if is_alike else uint64(0)
    # Nothing comes after the last task, so its bound does not matter.
    for row in range(uint64(first), uint64(first if is_alike or task == count - 1 else last)):
        if i + j - start > uint64(_GLANCE) + uint64(16) * shared:
            break
        a_stop = min(uint64(a_indptr[row + one]), a_end)
        b_stop = min(uint64(b_indptr[row + one]), b_end)
        while i < a_stop and j < b_stop:
            ours, theirs = a_indices[i], b_indices[j]
            if ours == theirs:
                i, j, shared = i + one, j + one, shared + one
            else:
                i, j = i + uint64(ours < theirs), j + uint64(theirs < ours)
        i, j = max(i, a_stop), max(j, b_stop)
    parts[task, FIRST_ROW], parts[task, LAST_ROW] = first, last
    parts[task, END], parts[task, IS_ALIKE] = a_end + b_end - start - shared, is_alike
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
