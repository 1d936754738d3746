"""SpMM by scattering: the transpose of a CSR matrix times a dense one of floats."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import int64, uint64

from ..._runtime import CHUNK, TASK, count_tasks, each, kernel, routine, run_tasks, threads_for
from ..base.arrays import Array, aligned_empty
from ..base.compressed import Compressed
from ..base.offsets import over_runs, runs_of_task
from ..reduce.dense_rows import add_scaled, layout_of, load_panel, prefetch_panel, store_panel
from .slabs import SLAB_BYTES, SOON, has_long_rows, prefetch_entries
from .spmv import count_private_tasks

_AHEAD = 16  # Entries whose totals are asked for before their turn.
_SAMPLE = 1 << 12  # Entries that show which columns are the fuller.


@functools.cache
def _scatter_loop(blocks: int, lanes: int) -> Callable[..., bool]:
    size = blocks * lanes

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
        all_totals: Array,
    ) -> bool:
        totals = all_totals[task]
        for at in range(len(totals)):
            totals[at] = 0
        rows, columns = len(starts), uint64(len(totals) // size)
        first_row, last_row = runs_of_task(starts, task, count)
        for row in range(first_row, rows if task == count - 1 else last_row):
            start, stop = uint64(starts[row]), uint64(stops[row])
            if start > stop or stop > uint64(len(data)):
                return False
            if count == 1 and not ahead:
                prefetch_entries(indices, data, starts[min(row + SOON, rows - 1)])
            terms = load_panel(dense, row * dense.shape[1] + first, panel, blocks, lanes)
            for i in range(start, stop):
                if ahead:
                    soon = indices[min(i + uint64(ahead), uint64(len(indices) - 1))]
                    prefetch_panel(totals, soon * size, size, blocks, lanes)
                column = uint64(indices[i] - low)
                if column >= columns:
                    return False
                sums = load_panel(totals, int64(column) * size, size, blocks, lanes)
                store_panel(
                    totals, int64(column) * size, size, add_scaled(sums, data[i], terms), None
                )
        return True

    @routine
    def add_up(task: int, count: int, totals: Array, first: int, panel: int, out: Array) -> bool:
        one = totals.dtype.type(1)
        for row in range(len(out) * task // count, len(out) * (task + 1) // count):
            sums = load_panel(totals, row * size, size, blocks, lanes)
            for other in range(1, len(totals)):
                at = other * totals.shape[1] + row * size
                sums = add_scaled(sums, one, load_panel(totals, at, size, blocks, lanes))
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
        totals: Array,
        out: Array,
        threads: int,
    ) -> bool:
        """Fill one panel of `out`, whose rows are the matrix's columns from `low` on.

        Each task has a row of `totals`. False if an index is not among those columns.
        """
        tasks = len(totals)
        arguments = starts, stops, indices, data, dense, first, panel, low, ahead, totals
        if not run_tasks(scatter_part, tasks, threads, arguments):
            return False
        return run_tasks(add_up, tasks, threads, (totals, first, panel, out))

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
    scatter = _scatter_loop(blocks, lanes)
    sample = m.indices[np.arange(_SAMPLE) * (m.nnz // _SAMPLE | 1) % m.nnz].clip(0, m.n_minor)
    quartiles = np.sort(sample)[:: _SAMPLE // 4].tolist()[1:]
    bounds = sorted({*range(0, m.n_minor, slab), *quartiles, m.n_minor})
    cuts, inner = np.empty((len(bounds), m.n_major), np.int64), np.array(bounds[1:-1])
    cuts[0], cuts[-1] = m.indptr[:-1], m.indptr[1:]
    over_runs(
        lambda lo, hi: _find_cuts(m.indptr[lo : hi + 1], m.indices, inner, lo, cuts[1:-1]),
        m.indptr,
        4 * CHUNK,
    )

    def task(tile: tuple[int, int]) -> bool:
        s, first = tile
        low, high = bounds[s : s + 2]
        totals = aligned_empty((high - low) * blocks * lanes, total).reshape(1, -1)
        source = cuts[s], cuts[s + 1], m.indices, m.data, dense
        return scatter(*source, first, panel, low, 0, totals, out[low:high], 1)

    fullest_first = np.argsort(-np.diff(cuts.sum(axis=1)), kind="stable").tolist()
    return all(each(task, list(itertools.product(fullest_first, layout.starts(dense.shape[1])))))


def _scatter_privately(
    m: Compressed, dense: Array, tasks: int, total: np.dtype[Any], out: Array
) -> None:
    """Each task owns a range of the sparse rows, and totals for all of the result."""
    panel, blocks, lanes = layout = layout_of(dense.shape[1], total.itemsize)
    scatter, threads = _scatter_loop(blocks, lanes), threads_for(tasks)
    size = m.n_minor * blocks * lanes
    ahead = _AHEAD if total.itemsize * size > 2 * SLAB_BYTES else 0
    totals = aligned_empty(tasks * size, total).reshape(tasks, size)
    source = m.indptr[:-1], m.indptr[1:], m.indices, m.data, dense
    for first in layout.starts(dense.shape[1]):
        if not scatter(*source, first, panel, 0, ahead, totals, out, threads):
            m.owned().raise_outside()


def scatter_rows(m: Compressed, dense: Array, total: np.dtype[Any], out: Array) -> bool:
    """``out = m.T @ dense`` for CSR, which may be borrowed.

    False if transposing `m` first is the better way.
    """
    _, blocks, lanes = layout_of(dense.shape[1], total.itemsize)
    row_bytes = total.itemsize * blocks * lanes
    slab = SLAB_BYTES // row_bytes
    if has_long_rows(m, slab) and _scatter_in_slabs(m.owned(), dense, slab, total, out):
        return True
    tasks = min(count_tasks(m.nnz * blocks), count_private_tasks(m.nnz, m.n_minor, blocks, TASK))
    if tasks * m.n_minor * row_bytes > max(m.data.nbytes + m.indices.nbytes, SLAB_BYTES):
        return False
    _scatter_privately(m, dense, tasks, total, out)
    return True
