"""SpMM by gathering: a CSR matrix times a dense one of floats, with the totals in registers.

The terms of a sum come in the order of the entries, whichever loop runs.
"""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import int64, uint64

from ..._runtime import CHUNK, count_tasks, each, kernel, routine, run_tasks, threads_for
from ..._runtime.tuning import GATHER_AHEAD, ROWS_AHEAD
from ..base.arrays import Array, aligned_empty
from ..base.compressed import Borrowed, Compressed
from ..base.offsets import ROW_COST, cut_runs, runs_of_task
from ..reduce.dense_rows import (
    Layout,
    add_scaled,
    layout_of,
    load_panel,
    prefetch_panel,
    store_panel,
    zero_panel,
)
from .slabs import SLAB_BYTES, has_long_rows, prefetch_entries
from .transpose import are_local

_ROWS = 512  # Rows in a task, whose totals must fit the cache beside one slab.


@functools.cache
def gather_loop(blocks: int, lanes: int) -> Callable[..., bool]:
    @routine
    def multiply_rows(
        task: int,
        count: int,
        indptr: Array,
        indices: Array,
        data: Array,
        dense: Array,
        panel: int,
        ahead: int,
        zero: Any,
        out: Array,
    ) -> bool:
        """False if the matrix is damaged."""
        (height, width), (first_row, last_row) = dense.shape, runs_of_task(indptr, task, count)
        for row in range(first_row, last_row):
            start, stop = uint64(indptr[uint64(row)]), uint64(indptr[uint64(row + 1)])
            if start > stop or stop > uint64(len(data)):
                return False
            distance = min(uint64(ahead), uint64(len(data)) - stop)
            for step in range(0, width, panel):
                first, sums = min(step, width - panel), zero_panel(zero, blocks, lanes)
                for i in range(start, stop):
                    if distance:
                        at = indices[i + distance] * width + first
                        prefetch_panel(dense, at, panel, blocks, lanes)
                    column = uint64(indices[i])
                    if column >= uint64(height):
                        return False
                    terms = load_panel(dense, int64(column) * width + first, panel, blocks, lanes)
                    sums = add_scaled(sums, data[i], terms)
                store_panel(out, row * width + first, panel, sums, None)
        return True

    @kernel
    def multiply(
        indptr: Array,
        indices: Array,
        data: Array,
        dense: Array,
        panel: int,
        ahead: int,
        zero: Any,
        out: Array,
        tasks: int,
        threads: int,
    ) -> bool:
        arguments = indptr, indices, data, dense, panel, ahead, zero, out
        return run_tasks(multiply_rows, tasks, threads, arguments)

    return multiply


@functools.cache
def _slab_loop(blocks: int, lanes: int) -> Callable[..., None]:
    size = blocks * lanes

    @kernel
    def loop(
        indptr: Array,
        indices: Array,
        data: Array,
        dense: Array,
        first: int,
        panel: int,
        slab: int,
        cursors: Array,
        totals: Array,
        out: Array,
    ) -> None:
        """A row's cursor waits at the first index past the slab, so any order sums right."""
        (height, width), rows = dense.shape, len(cursors)
        for row in range(rows):
            cursors[row] = indptr[row]
            store_panel(
                totals, row * size, size, zero_panel(totals.dtype.type(0), blocks, lanes), None
            )
        for start in range(0, height, slab):
            end = uint64(min(start + slab, height))
            for row in range(rows):
                prefetch_entries(indices, data, cursors[min(row + ROWS_AHEAD, rows - 1)])
                i, stop = uint64(cursors[row]), uint64(indptr[row + 1])
                sums = load_panel(totals, row * size, size, blocks, lanes)
                while i < stop:
                    column = uint64(indices[i])
                    if column >= end:
                        break
                    terms = load_panel(dense, int64(column) * width + first, panel, blocks, lanes)
                    sums, i = add_scaled(sums, data[i], terms), i + uint64(1)
                cursors[row] = i
                store_panel(totals, row * size, size, sums, None)
        for row in range(rows):
            sums = load_panel(totals, row * size, size, blocks, lanes)
            store_panel(out, row * width + first, panel, sums, None)

    return loop


def gather_rows(m: Borrowed, dense: Array, total: np.dtype[Any], out: Array) -> None:
    """``out = m @ dense`` for CSR, added up as `total`."""
    width, size = dense.shape[1], dense.itemsize
    panel, blocks, lanes = layout = layout_of(width, total.itemsize)
    if has_long_rows(m, slab := SLAB_BYTES // (panel * size)):
        _gather_in_slabs(m.owned().check(), dense, layout, slab, total, out)
        return
    # Prefetching does not pay for a small table, for narrow rows in the last-level cache, or for
    # rows that are read nearly in order.
    near = (32 if width * size <= 64 else 2) * SLAB_BYTES
    ahead = GATHER_AHEAD if dense.nbytes > near and not are_local(m.indices) else 0
    loop = gather_loop(blocks, lanes)
    tasks = count_tasks((m.nnz + ROW_COST * len(out)) * (width // 8 + 1))
    if not loop(*m[:3], dense, panel, ahead, total.type(0), out, tasks, threads_for(tasks)):
        m.raise_outside()


def _gather_in_slabs(
    m: Compressed, dense: Array, layout: Layout, slab: int, total: np.dtype[Any], out: Array
) -> None:
    panel, blocks, lanes = layout
    loop = _slab_loop(blocks, lanes)

    def task(tile: tuple[tuple[int, int], int]) -> None:
        (lo, hi), first = tile
        rows = m.rows(lo, hi)
        scratch = np.empty(hi - lo, np.int64), aligned_empty((hi - lo) * blocks * lanes, total)
        loop(*rows, dense, first, panel, slab, *scratch, out[lo:hi])

    ranges = cut_runs(m.indptr, min(min(_ROWS, m.n_major // 4) * m.nnz // m.n_major, 16 * CHUNK))
    each(task, list(itertools.product(ranges, layout.starts(dense.shape[1]))))
