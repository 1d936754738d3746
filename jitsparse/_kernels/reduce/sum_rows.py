"""The commonest fold, a weighted sum of rows of floats, with the totals held in registers.

The general loop keeps its totals in memory, and takes over twice as long on gathered rows.
`csr/spmm.py` is the same sum with its tasks cut in compiled code, and is twice as fast again at
100,000 entries, but has no divisors and needs indices and weights.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import uint64

from ..._runtime import helper, kernel
from ..._runtime.tuning import GATHER_AHEAD
from ..base.arrays import Array
from .dense_rows import add_scaled, load_panel, prefetch_panel, store_panel, zero_panel
from .fold_loops import row_of


@helper
def _weight(weights: Array | None, i: int) -> Any:
    if weights is None:
        return np.float32(1)
    return weights[uint64(i)]


@functools.cache
def sum_rows(blocks: int, lanes: int) -> Callable[..., bool]:
    """A loop with the contract of `Loops.runs_of_rows`, for floats in this `Layout`."""

    @kernel
    def loop(
        data: Array,
        indices: Array | None,
        weights: Array | None,
        divisors: Array | None,
        starts: Array,
        stops: Array,
        entries: int,
        limit: int,
        out: Array,
        width: int,
        panel: int,
    ) -> bool:
        passed_over, rows = False, len(data) // width
        for s in range(len(starts)):
            start, stop = max(starts[s], 0), min(stops[s], entries)
            if stop - start > limit:
                passed_over = True
                continue
            for first in range(0, width, panel):
                column, totals = min(first, width - panel), zero_panel(0.0, blocks, lanes)
                for i in range(start, stop):
                    soon = np.int64(row_of(indices, min(i + GATHER_AHEAD, entries - 1), rows))
                    prefetch_panel(data, soon * width + column, panel, blocks, lanes)
                    at = np.int64(row_of(indices, i, rows)) * width + column
                    row = load_panel(data, at, panel, blocks, lanes)
                    totals = add_scaled(totals, _weight(weights, i), row)
                if divisors is None:
                    store_panel(out, s * width + column, panel, totals, None)
                else:
                    store_panel(out, s * width + column, panel, totals, divisors[s])
        return passed_over

    return loop
