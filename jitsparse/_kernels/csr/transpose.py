"""Grouping entries by an index with a counting sort: CSR to CSC, and COO to CSR.

Each task counts its own entries, a prefix sum tells where it writes each group, and it places them.
Writing to thousands of groups in turn would miss the cache each time. So large input is first dealt
into buckets of neighbouring groups, and each bucket is then sorted inside the cache.
"""

import functools
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from numba import int64, uint64
from numpy.typing import DTypeLike

from ..._runtime import CHUNK, helper, kernel, over_chunks
from ..._runtime.tuning import BUCKET
from ..base.arrays import INT32_MAX, Array, Coords, Shape, as_unsigned, frozen, index_dtype
from ..base.compressed import Arrays, Compressed
from ..base.coords import Order, raise_outside
from ..base.intrinsics import prefetch, prefetch_near
from ..base.offsets import empty_offsets, over_runs
from .order import sort_in_place, with_order

_MOST_BUCKETS = 1 << 10  # Groups that can be written to in turn.
_LOW_BITS = 16  # At most so many low bits of an index are kept, to sort its bucket by.
_AHEAD = 24  # Entries past a bucket's cursor that are asked for early.
_SOON = 12  # Without buckets, entries whose place is asked for before their turn.
_SAMPLE = 1 << 10  # Neighbouring entries that show whether their groups are neighbours too.


@kernel
def _count(keys: Array, size: int, shift: int, counts: Array) -> bool:
    """False if a key is out of bounds."""
    for i in range(len(keys)):
        key = uint64(keys[i])
        if key >= uint64(size):
            return False
        counts[key >> uint64(shift)] += 1
    return True


@kernel
def _to_cursors(counts: Array, indptr: Array) -> None:
    """Turn each task's counts into where it writes each group."""
    total = 0
    for key in range(len(indptr) - 1):
        indptr[key] = total
        for task in range(len(counts)):
            counts[task, key], total = total, total + counts[task, key]
    indptr[-1] = total


@kernel
def find_starts(keys: Array, cursors: Array, indptr: Array) -> bool:
    """`_count` and `_to_cursors` for a single task, in one call."""
    is_sound, total = _count(keys, len(cursors), 0, cursors), 0
    for key in range(len(cursors)):
        indptr[key], cursors[key], total = total, total, total + cursors[key]
    indptr[-1] = total
    return is_sound


_Targets = tuple[int, Array, Array, Array]
"""By how many bits a key is shifted, the cursors, and the indices and data of the result."""


@helper
def _put(
    keys: Array, i: Any, index: int, value: Any, targets: _Targets, low_bits: Array | None
) -> None:
    """The keys may have changed since they were counted, so every position is clamped."""
    shift, cursors, indices, data = targets
    last, last_group = uint64(len(data) - 1), uint64(len(cursors) - 1)
    if low_bits is None:
        soon = cursors[min(uint64(keys[min(i + uint64(_SOON), last)]), last_group)]
        prefetch_near(indices, soon)
        prefetch_near(data, soon)
    group = min(
        uint64(keys[i]) if low_bits is None else uint64(keys[i]) >> uint64(shift), last_group
    )
    at = min(uint64(cursors[group]), last)
    cursors[group], indices[at], data[at] = at + uint64(1), index, value
    if low_bits is not None:
        low_bits[at] = keys[i]
        prefetch(indices, int64(at) + _AHEAD)
        prefetch(data, int64(at) + _AHEAD)
        prefetch(low_bits, int64(at) + 2 * _AHEAD)


@kernel
def place_rows(
    indptr: Array,
    row: int,
    keys: Array,
    data: Array,
    start: int,
    stop: int,
    targets: _Targets,
    low_bits: Array | None,
) -> None:
    """Place entries ``start:stop``, of which the first is in `row`."""
    while start < stop:
        end = min(indptr[row + 1], stop)
        for i in range(uint64(start), uint64(end)):
            _put(keys, i, row, data[i], targets, low_bits)
        start, row = end, row + 1


@kernel
def place_entries(
    others: Array,
    keys: Array,
    data: Array,
    start: int,
    stop: int,
    targets: _Targets,
    low_bits: Array | None,
) -> None:
    for i in range(uint64(start), uint64(stop)):
        _put(keys, i, others[i], data[i], targets, low_bits)


@kernel
def _sort_bucket(
    low_bits: Array, indices: Array, data: Array, cursors: Array, to_indices: Array, to: Array
) -> None:
    """`cursors` are a power of two of zeros, and are left at the end of each group."""
    mask, total = uint64(len(cursors) - 1), 0
    for i in range(len(low_bits)):
        cursors[low_bits[i] & mask] += 1
    for key in range(len(cursors)):
        cursors[key], total = total, total + cursors[key]
    for i in range(len(low_bits)):
        at = uint64(cursors[low_bits[i] & mask])
        cursors[low_bits[i] & mask], to_indices[at], to[at] = at + uint64(1), indices[i], data[i]


def are_local(keys: Array) -> bool:
    """Whether few groups are being written at any time, as on meshes and in banded matrices."""
    groups = np.sort(keys[len(keys) // 2 :][:_SAMPLE] >> 2)
    return bool(np.count_nonzero(groups[1:] != groups[:-1]) < _SAMPLE // 4)


def _bucket_shift(keys: Array, size: int) -> int:
    """The bits of a key that do not tell its bucket; 0 if one pass is the faster."""
    if len(keys) <= 8 * BUCKET or size <= _MOST_BUCKETS or are_local(keys):
        return 0
    return min((size // min(len(keys) // BUCKET, _MOST_BUCKETS)).bit_length(), _LOW_BITS)


def _counting_sort(
    keys: Array, size: int, place: Callable[..., None], index_type: DTypeLike, dtype: np.dtype[Any]
) -> Arrays | None:
    """None if a key is out of bounds."""
    n, indptr = len(keys), empty_offsets(size)
    indices, data = np.empty(n, index_type), np.empty(n, dtype)
    outs = indices, as_unsigned(data)
    if n <= CHUNK // 2:
        if not find_starts(keys, cursors := np.zeros(size, np.int32), indptr):
            return None
        place(0, n, (0, cursors, *outs), None)
        return indptr, indices, data
    shift = _bucket_shift(keys, size)
    bounds = np.empty((size >> shift) + 2, np.int64) if shift else indptr
    worthwhile = min(n // (8 * CHUNK), n // (8 * len(bounds)))
    tasks = max(1 << worthwhile.bit_length(), 1 + (n > max(CHUNK, 2 * len(bounds))))
    cursors, step = np.zeros((tasks, len(bounds) - 1), index_dtype(n)), max(-(-n // tasks), 1)

    def count(lo: int, hi: int) -> bool:
        return _count(keys[lo:hi], size, shift, cursors[lo // step])

    if not all(over_chunks(count, n, step)):
        return None
    _to_cursors(cursors, bounds)
    low_bits = np.empty(n, np.uint16) if shift else None
    over_chunks(
        lambda lo, hi: place(lo, hi, (shift, cursors[lo // step], *outs), low_bits), n, step
    )
    if low_bits is not None:
        _sort_buckets(bounds, shift, low_bits, outs, indptr)
    return indptr, indices, data


def _sort_buckets(
    bounds: Array, shift: int, low_bits: Array, outs: tuple[Array, Array], indptr: Array
) -> None:
    def task(lo: int, hi: int) -> None:
        for bucket in range(lo, hi):
            own, ends = slice(*bounds[bucket : bucket + 2]), np.zeros(1 << shift, np.int64)
            indices, data = outs[0][own], outs[1][own]
            _sort_bucket(low_bits[own], indices.copy(), data.copy(), ends, indices, data)
            pointers = indptr[1:][bucket << shift : bucket + 1 << shift]
            np.add(ends[: len(pointers)], own.start, out=pointers)

    indptr[0] = 0
    over_runs(task, bounds)


def tocsc(m: Compressed) -> Compressed:
    """CSR as CSC, with sorted columns. Given CSC, the same loops make CSR."""
    data = as_unsigned(m.data)

    def place(lo: int, hi: int, *rest: Any) -> None:
        row = m.indptr.searchsorted(lo, "right") - 1 if lo else 0
        place_rows(m.indptr, row, m.indices, data, lo, hi, *rest)

    index_type = np.int64 if m.n_major > INT32_MAX else m.indices.dtype
    if (arrays := _counting_sort(m.indices, m.n_minor, place, index_type, m.dtype)) is None:
        m.raise_outside()
    order = m.order if m.order is Order.CANONICAL else None
    indptr, indices, data = map(frozen, arrays)
    return with_order(Compressed(indptr, indices, data, m.shape, 1 - m.major_axis, order))


def compress_by_counting(
    coords: Coords, shape: Shape, values: Array, major_axis: int
) -> Compressed:
    """Entries in any order as a matrix with sorted rows. Repeats stay, in their order."""
    keys, others, data = coords[major_axis], coords[1 - major_axis], as_unsigned(values)
    place = functools.partial(place_entries, others, keys, data)
    arrays = _counting_sort(keys, shape[major_axis], place, others.dtype, values.dtype)
    if arrays is None:
        raise_outside(coords, shape)
    indptr, n_minor = frozen(arrays[0]), shape[1 - major_axis]
    orders = over_runs(
        lambda lo, hi: sort_in_place(indptr[lo : hi + 1], *arrays[1:], n_minor), indptr, CHUNK // 2
    )
    if None in orders:
        raise_outside(coords, shape)
    order = min(cast("list[Order]", orders))
    return Compressed(indptr, frozen(arrays[1]), frozen(arrays[2]), shape, major_axis, order)
