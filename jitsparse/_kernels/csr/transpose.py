"""Grouping entries by an index with a counting sort: CSR to CSC, and COO to CSR.

Each task counts its own entries, a prefix sum tells where it writes each group, and it places them.
"""

import functools
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import uint64
from numpy.typing import DTypeLike

from ..._runtime import CHUNK, helper, kernel, over_chunks
from ..base.arrays import INT32_MAX, Array, Coords, Shape, as_unsigned, frozen, index_dtype
from ..base.compressed import Compressed
from ..base.coords import Order, raise_outside
from ..base.intrinsics import prefetch
from ..base.offsets import empty_offsets, over_runs
from .builder import Arrays
from .order import sort_in_place

_AHEAD = 16  # Entries whose place in the result is asked for before their turn.
_NEAR = 1 << 17  # Entries of a result that stays in a near cache, and so needs no prefetching.
_STREAK = 256  # Entries that a task should write to a group, if there are enough for two tasks.
_LONGEST = 1 << 25  # Entries in a task, so that Ctrl-C is seen in time.


@kernel
def _count(keys: Array, counts: Array) -> None:
    """The last counter is for keys that are out of bounds."""
    last = uint64(len(counts) - 1)
    for i in range(len(keys)):
        counts[min(uint64(keys[i]), last)] += 1


@kernel
def _to_cursors(counts: Array, indptr: Array) -> None:
    """Turn each task's counts into where it writes each group."""
    total = 0
    for key in range(len(indptr)):
        indptr[key] = total
        for task in range(len(counts)):
            counts[task, key], total = total, total + counts[task, key]


@helper
def _put(
    keys: Array,
    i: Any,
    index: Any,
    data: Array,
    ahead: int | None,
    cursors: Array,
    to_indices: Array,
    to: Array,
) -> None:
    last = uint64(len(cursors) - 1)
    if ahead is not None:
        soon = cursors[min(uint64(keys[min(i + uint64(ahead), uint64(len(keys) - 1))]), last)]
        prefetch(to_indices, soon)
        prefetch(to, soon)
    key = min(uint64(keys[i]), last)
    # The keys may have changed since the count.
    at = min(uint64(cursors[key]), uint64(len(to) - 1))
    cursors[key], to_indices[at], to[at] = at + uint64(1), index, data[i]


@kernel
def _place_rows(
    indptr: Array,
    keys: Array,
    data: Array,
    start: int,
    stop: int,
    row: int,
    ahead: int | None,
    cursors: Array,
    to_indices: Array,
    to: Array,
) -> None:
    """Place entries ``start:stop``, of which the first is in `row`."""
    while start < stop:
        end = min(indptr[row + 1], stop)
        for i in range(uint64(start), uint64(end)):
            _put(keys, i, row, data, ahead, cursors, to_indices, to)
        start, row = end, row + 1


@kernel
def _place_entries(
    others: Array,
    keys: Array,
    data: Array,
    start: int,
    stop: int,
    ahead: int | None,
    cursors: Array,
    to_indices: Array,
    to: Array,
) -> None:
    for i in range(uint64(start), uint64(stop)):
        _put(keys, i, others[i], data, ahead, cursors, to_indices, to)


def _counting_sort(
    keys: Array, size: int, place: Callable[..., None], index_type: DTypeLike, dtype: np.dtype[Any]
) -> Arrays | None:
    """None if a key is out of bounds."""
    n, indptr = len(keys), empty_offsets(size)
    tasks = 1 << (n // max(2 * CHUNK, _STREAK * size)).bit_length()
    if n > max(CHUNK, 2 * size):
        tasks = max(tasks, 2, min(n // _LONGEST, n // (2 * size + 1)))
    cursors, step = np.zeros((tasks, size + 1), index_dtype(n)), max(-(-n // tasks), 1)
    over_chunks(lambda lo, hi: _count(keys[lo:hi], cursors[lo // step]), n, step)
    _to_cursors(cursors, indptr)
    if indptr[-1] < n:
        return None
    indices, data = np.empty(n, index_type), np.empty(n, dtype)
    outs, ahead = (indices, as_unsigned(data)), _AHEAD if n > _NEAR else None
    over_chunks(lambda lo, hi: place(lo, hi, ahead, cursors[lo // step], *outs), n, step)
    return indptr, indices, data


def swap_major_axis(m: Compressed) -> Compressed:
    """The same matrix as CSC if it is CSR, or the other way round. Its rows come out sorted."""
    data = as_unsigned(m.data)

    def place(lo: int, hi: int, *rest: Any) -> None:
        row = m.indptr.searchsorted(lo, "right") - 1 if lo else 0
        _place_rows(m.indptr, m.indices, data, lo, hi, row, *rest)

    index_type = np.int64 if m.n_major > INT32_MAX else m.indices.dtype
    if (arrays := _counting_sort(m.indices, m.n_minor, place, index_type, m.dtype)) is None:
        m.raise_outside()
    order = Order.CANONICAL if m.order is Order.CANONICAL else Order.SORTED
    indptr, indices, data = map(frozen, arrays)
    return Compressed(indptr, indices, data, m.shape, 1 - m.major_axis, order)


def compress_by_counting(
    coords: Coords, shape: Shape, values: Array, major_axis: int
) -> Compressed:
    """Entries in any order as a matrix with sorted rows. Repeats stay, in their order."""
    keys, others, data = coords[major_axis], coords[1 - major_axis], as_unsigned(values)
    place = functools.partial(_place_entries, others, keys, data)
    if (
        arrays := _counting_sort(keys, shape[major_axis], place, others.dtype, values.dtype)
    ) is None:
        raise_outside(coords, shape)
    indptr, n_minor = frozen(arrays[0]), shape[1 - major_axis]
    orders = over_runs(
        lambda lo, hi: sort_in_place(indptr[lo : hi + 1], *arrays[1:], n_minor), indptr, CHUNK // 2
    )
    if None in orders:
        raise_outside(coords, shape)
    order = min(cast("list[Order]", orders))
    return Compressed(indptr, frozen(arrays[1]), frozen(arrays[2]), shape, major_axis, order)
