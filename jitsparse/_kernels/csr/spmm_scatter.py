"""SpMM by scattering: the transpose of a CSR matrix times a dense one of floats."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import int64, uint64

from ..._runtime import CHUNK, each, kernel
from ..base.arrays import Array, aligned_empty, frozen
from ..base.compressed import Compressed
from ..base.offsets import over_runs
from ..reduce.dense_rows import add_scaled, layout_of, load_panel, prefetch_panel, store_panel
from .slabs import SLAB_BYTES, SOON, has_long_rows, prefetch_entries
from .spmv import share_by_entries

_AHEAD = 16  # Entries whose totals are asked for before their turn.
_SAMPLE = 1 << 12  # Entries that show which columns are the fuller.


@functools.cache
def _scatter_loops(blocks: int, lanes: int) -> tuple[Callable[..., bool], Callable[..., None]]:
    size = blocks * lanes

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
    ) -> bool:
        """Add to the totals of the columns from `low` on. False if an index is not among those."""
        rows, columns = len(starts), uint64(len(totals) // size)
        for row in range(rows):
            if not ahead:
                prefetch_entries(indices, data, starts[min(row + SOON, rows - 1)])
            terms = load_panel(dense, row * dense.shape[1] + first, panel, blocks, lanes)
            for i in range(uint64(starts[row]), uint64(stops[row])):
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

    @kernel
    def finish(totals: Array, first: int, panel: int, out: Array) -> None:
        for row in range(len(out)):
            sums = load_panel(totals, row * size, size, blocks, lanes)
            store_panel(out, row * out.shape[1] + first, panel, sums, None)

    return scatter, finish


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
    scatter, finish = _scatter_loops(blocks, lanes)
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
        totals = aligned_empty((bounds[s + 1] - bounds[s]) * blocks * lanes, total)
        totals.fill(0)
        own = frozen(cuts[s]), frozen(cuts[s + 1])
        is_sound = scatter(*own, m.indices, m.data, dense, first, panel, bounds[s], 0, totals)
        finish(totals, first, panel, out[bounds[s] : bounds[s + 1]])
        return is_sound

    fullest_first = np.argsort(-np.diff(cuts.sum(axis=1)), kind="stable").tolist()
    return all(each(task, list(itertools.product(fullest_first, layout.starts(dense.shape[1])))))


def _scatter_privately(
    m: Compressed, dense: Array, tasks: list[tuple[int, int]], total: np.dtype[Any], out: Array
) -> None:
    """Each task owns a range of the sparse rows, and totals for all of the result."""
    panel, blocks, lanes = layout = layout_of(dense.shape[1], total.itemsize)
    scatter, finish = _scatter_loops(blocks, lanes)
    size = m.n_minor * blocks * lanes
    ahead = _AHEAD if total.itemsize * size > 2 * SLAB_BYTES else 0

    def task(first: int, rows: tuple[int, int]) -> Array:
        (lo, hi), totals = rows, aligned_empty(size, total)
        totals.fill(0)
        bounds = m.indptr[lo:hi], m.indptr[lo + 1 : hi + 1]
        if not scatter(*bounds, m.indices, m.data, dense[lo:hi], first, panel, 0, ahead, totals):
            m.raise_outside()
        return totals

    for first in layout.starts(dense.shape[1]):
        totals, *others = each(functools.partial(task, first), tasks)
        with np.errstate(all="ignore"):
            for other in others:
                totals += other
        finish(totals, first, panel, out)


def scatter_rows(m: Compressed, dense: Array, total: np.dtype[Any], out: Array) -> bool:
    """``out = m.T @ dense`` for CSR. False if transposing `m` first is the better way."""
    _, blocks, lanes = layout_of(dense.shape[1], total.itemsize)
    row_bytes = total.itemsize * blocks * lanes
    slab = SLAB_BYTES // row_bytes
    if has_long_rows(m, slab) and _scatter_in_slabs(m, dense, slab, total, out):
        return True
    tasks = share_by_entries(m, blocks)
    if len(tasks) * m.n_minor * row_bytes > max(m.data.nbytes + m.indices.nbytes, SLAB_BYTES):
        return False
    _scatter_privately(m, dense, tasks, total, out)
    return True
