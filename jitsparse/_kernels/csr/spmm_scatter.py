"""SpMM by scattering: the transpose of a CSR matrix times a dense one of floats."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import int64, uint64

from ..._runtime import (
    CHUNK,
    TASK,
    count_private_tasks,
    each,
    kernel,
    routine,
    run_tasks,
    threads_for,
)
from ..._runtime.tuning import GATHER_AHEAD, ROWS_AHEAD
from ..base.arrays import Array, aligned_empty, index_dtype
from ..base.compressed import Borrowed, Compressed
from ..base.offsets import over_runs, runs_of_task
from ..reduce.dense_rows import (
    add_scaled,
    layout_of,
    load_panel,
    prefetch_panel,
    store_panel,
    zero_panel,
)
from .slabs import SLAB_BYTES, has_long_rows, prefetch_entries
from .transpose import are_local

_IN_SLAB = -1  # In place of a distance to prefetch at: the entries of the next rows are asked for.
_SAMPLE = 1 << 12  # Entries that show which columns are the fuller.


@functools.cache
def scatter_loop(blocks: int, lanes: int) -> Callable[..., bool]:
    @routine
    def scatter_part(
        task: int,
        count: int,
        starts: Array,
        stops: Array,
        indices: Array,
        data: Array,
        dense: Array,
        first: int,
        panel: int,
        low: int,
        ahead: int,
        first_totals: Array,
        other_totals: Array,
    ) -> bool:
        totals = other_totals[task - 1] if task else first_totals
        (columns, span), rows = totals.shape, len(starts)
        for column in range(columns):
            store_panel(
                totals, column * span, span, zero_panel(totals.dtype.type(0), blocks, lanes), None
            )
        first_row, last_row = runs_of_task(starts, task, count)
        for row in range(first_row, rows if task == count - 1 else last_row):
            start, stop = uint64(starts[uint64(row)]), uint64(stops[uint64(row)])
            if start > stop or stop > uint64(len(data)):
                return False
            if ahead == _IN_SLAB:
                prefetch_entries(indices, data, starts[min(row + ROWS_AHEAD, rows - 1)])
            terms = load_panel(dense, row * dense.shape[1] + first, panel, blocks, lanes)
            while start < stop:
                if ahead > 0:
                    soon = indices[min(start + uint64(ahead), uint64(len(indices) - 1))]
                    prefetch_panel(totals, soon * span, span, blocks, lanes)
                own = uint64(indices[start] - low)
                if own >= uint64(columns):
                    return False
                sums = load_panel(totals, int64(own) * span, span, blocks, lanes)
                store_panel(
                    totals, int64(own) * span, span, add_scaled(sums, data[start], terms), None
                )
                start += uint64(1)
        return True

    @routine
    def add_up(
        task: int,
        count: int,
        first_totals: Array,
        other_totals: Array,
        first: int,
        panel: int,
        out: Array,
    ) -> bool:
        (rows, span), one = first_totals.shape, first_totals.dtype.type(1)
        for row in range(rows * task // count, rows * (task + 1) // count):
            sums = load_panel(first_totals, row * span, span, blocks, lanes)
            for other in range(len(other_totals)):
                terms = load_panel(other_totals, (other * rows + row) * span, span, blocks, lanes)
                sums = add_scaled(sums, one, terms)
            store_panel(out, row * out.shape[1] + first, panel, sums, None)
        return True

    @kernel
    def scatter(
        starts: Array,
        stops: Array,
        indices: Array,
        data: Array,
        dense: Array,
        first: int,
        panel: int,
        low: int,
        ahead: int,
        first_totals: Array,
        other_totals: Array,
        out: Array,
        threads: int,
    ) -> bool:
        """Fill one panel of `out`, whose rows are the matrix's columns from `low` on.

        Each task has totals, as wide as the panel or as its blocks. The first task's may be `out`.
        False if an index is not among those columns.
        """
        tasks, totals = len(other_totals) + 1, (first_totals, other_totals)
        arguments = starts, stops, indices, data, dense, first, panel, low, ahead, *totals
        if not run_tasks(scatter_part, tasks, threads, arguments):
            return False
        if tasks == 1 and first_totals.ctypes.data == out.ctypes.data:
            return True
        return run_tasks(add_up, tasks, threads, (*totals, first, panel, out))

    return scatter


@kernel
def _find_cuts(indptr: Array, indices: Array, columns: Array, first: int, cuts: Array) -> None:
    """Where in each row the indices reach each of the rising `columns`. A row's cuts rise too."""
    for row in range(len(indptr) - 1):
        at, stop = indptr[row], indptr[row + 1]
        for c in range(len(columns)):
            while at + 16 <= stop and indices[uint64(at + 15)] < columns[c]:
                at += 16
            below = 0
            for i in range(uint64(at), uint64(min(at + 16, stop))):
                below += indices[i] < columns[c]
            cuts[c, first + row] = at = at + below


def _scatter_in_slabs(
    m: Compressed, dense: Array, slab: int, total: np.dtype[Any], out: Array
) -> bool:
    """Each task owns a range of the result's rows. False if the matrix is damaged or unsorted."""
    panel, blocks, lanes = layout = layout_of(dense.shape[1], total.itemsize)
    scatter = scatter_loop(blocks, lanes)
    sample = m.indices[np.arange(_SAMPLE) * (m.nnz // _SAMPLE | 1) % m.nnz].clip(0, m.n_minor)
    quartiles = np.sort(sample)[:: _SAMPLE // 4].tolist()[1:]
    bounds = sorted({*range(0, m.n_minor, slab), *quartiles, m.n_minor})
    # In the dtype of SciPy's `indptr`, so that one compiled loop serves both ways of scattering.
    pointers = np.promote_types(m.indices.dtype, index_dtype(m.nnz))
    cuts, inner = np.empty((len(bounds), m.n_major), pointers), np.array(bounds[1:-1])
    cuts[0], cuts[-1] = m.indptr[:-1], m.indptr[1:]
    over_runs(
        lambda lo, hi: _find_cuts(m.indptr[lo : hi + 1], m.indices, inner, lo, cuts[1:-1]),
        m.indptr,
        4 * CHUNK,
    )

    def task(tile: tuple[int, int]) -> bool:
        s, first = tile
        low, high = bounds[s : s + 2]
        totals = aligned_empty((high - low) * blocks * lanes, total).reshape(1, high - low, -1)
        source = cuts[s], cuts[s + 1], m.indices, m.data, dense
        return scatter(
            *source, first, panel, low, _IN_SLAB, totals[0], totals[1:], out[low:high], 1
        )

    fullest_first = np.argsort(-np.diff(cuts.sum(axis=1)), kind="stable").tolist()
    return all(each(task, list(itertools.product(fullest_first, layout.starts(dense.shape[1])))))


def _scatter_privately(
    m: Borrowed, dense: Array, tasks: int, total: np.dtype[Any], out: Array
) -> None:
    """Each task owns a range of the sparse rows, and totals for all of the result."""
    panel, blocks, lanes = layout = layout_of(dense.shape[1], total.itemsize)
    scatter, threads = scatter_loop(blocks, lanes), threads_for(tasks)
    if out.dtype == total and panel == out.shape[1]:
        totals = out, np.empty((tasks - 1, *out.shape), total)
    else:
        padded = aligned_empty(tasks * len(out) * blocks * lanes, total).reshape(
            tasks, len(out), -1
        )
        totals = padded[0], padded[1:]
    ahead = GATHER_AHEAD if totals[0].nbytes > 2 * SLAB_BYTES and not are_local(m.indices) else 0
    source = m.indptr[:-1], m.indptr[1:], m.indices, m.data, dense
    for first in layout.starts(dense.shape[1]):
        if not scatter(*source, first, panel, 0, ahead, *totals, out, threads):
            m.raise_outside()


def scatter_rows(m: Borrowed, dense: Array, total: np.dtype[Any], out: Array) -> bool:
    """``out = m.T @ dense`` for CSR. False if transposing `m` first is the better way."""
    panel, blocks, lanes = layout_of(dense.shape[1], total.itemsize)
    row_bytes = total.itemsize * blocks * lanes
    slab = SLAB_BYTES // row_bytes
    if has_long_rows(m, slab) and _scatter_in_slabs(m.owned(), dense, slab, total, out):
        return True
    tasks = count_private_tasks(m.nnz, m.n_minor, blocks, 2 * TASK)
    is_direct = out.dtype == total and panel == out.shape[1]
    if tasks * m.n_minor * row_bytes > max(m.data.nbytes + m.indices.nbytes, SLAB_BYTES):
        if not is_direct:
            return False
        tasks = 1
    _scatter_privately(m, dense, tasks, total, out)
    return True
