"""MTTKRP of a tensor of three axes and two tables of floats, with the totals in registers."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import int64, uint64

from ..._runtime import count_tasks, helper, kernel, routine, run_tasks, threads_for
from ..._runtime.tuning import GATHER_AHEAD
from ..base.arrays import Array
from ..reduce.dense_rows import (
    add_scaled,
    layout_of,
    load_panel,
    multiply_panels,
    prefetch_panel,
    store_panel,
    zero_panel,
)


@helper
def _row_at(ids: Array, entry: int, table: Array) -> Any:
    """A row that the table has, even if the ids were changed after they were checked."""
    return int64(min(uint64(ids[uint64(entry)]), uint64(len(table) - 1)))


@functools.cache
def _loop(blocks: int, lanes: int) -> Callable[..., bool]:
    @routine
    def add_entries(
        task: int,
        count: int,
        rows: Array,
        values: Array,
        tables: tuple[Array, Array],
        ids: tuple[Array, Array],
        panel: int,
        end_rows: Array,
        ends: Array,
        out: Array,
    ) -> bool:
        (a, b), (a_ids, b_ids), width, n = tables, ids, out.shape[1], len(rows)
        start, stop = n * task // count, n * (task + 1) // count
        first_row = row = _row_at(rows, start, out)
        for step in range(0, width, panel):
            at, row, sums = min(step, width - panel), first_row, zero_panel(0.0, blocks, lanes)
            for entry in range(start, stop):
                current = _row_at(rows, entry, out)
                if current != row:
                    if row == first_row:
                        store_panel(ends, 2 * task * width + at, panel, sums, None)
                    else:
                        store_panel(out, row * width + at, panel, sums, None)
                    row, sums = current, zero_panel(0.0, blocks, lanes)
                later = min(entry + GATHER_AHEAD, n - 1)
                prefetch_panel(a, _row_at(a_ids, later, a) * width + at, panel, blocks, lanes)
                prefetch_panel(b, _row_at(b_ids, later, b) * width + at, panel, blocks, lanes)
                left = load_panel(a, _row_at(a_ids, entry, a) * width + at, panel, blocks, lanes)
                right = load_panel(b, _row_at(b_ids, entry, b) * width + at, panel, blocks, lanes)
                sums = add_scaled(sums, values[uint64(entry)], multiply_panels(left, right))
            store_panel(ends, (2 * task + 1) * width + at, panel, sums, None)
        end_rows[2 * task], end_rows[2 * task + 1] = first_row, row
        return True

    @kernel
    def add_all(tasks: int, threads: int, *arguments: Any) -> bool:
        return run_tasks(add_entries, tasks, threads, arguments)

    return add_all


def mttkrp(
    rows: Array, values: Array, tables: tuple[Array, ...], ids: tuple[Array, ...], out: Array
) -> tuple[Array, Array]:
    """Fill `out`, but for each task's first and last row: return those, and their parts of a sum.

    The entries are sorted by row, and there is at least one. The tables have a row or more, and are
    as wide as `out`, which has two columns or more.
    """
    width = out.shape[1]
    panel, blocks, lanes = layout_of(width)
    tasks = min(count_tasks(len(rows) * (width // 4 + 1)), len(rows))
    end_rows, ends = np.empty(2 * tasks, np.int64), np.zeros((2 * tasks, width))
    arguments = rows, values, tables, ids, panel, end_rows, ends, out
    _loop(blocks, lanes)(tasks, threads_for(tasks), *arguments)
    return end_rows, ends
