"""A list of item ids for each row, as the indices of a CSR matrix."""

from typing import Any

import numpy as np
from numba import int64, uint64

from ..._runtime import helper, kernel
from ..base.arrays import Array, frozen
from ..base.compressed import Compressed
from ..base.offsets import offsets_of_lengths


def item_lists(indptr: Array, ids: Array, values: Array | None = None) -> Compressed:
    """Lists among any number of items, with the value True unless they have others."""
    data = np.broadcast_to(True, len(ids)) if values is None else values
    return Compressed(indptr, ids, data, (len(indptr) - 1, 2**63 - 1))


def no_items(rows: int) -> Compressed:
    return item_lists(np.broadcast_to(np.int64(0), rows + 1), np.empty(0, np.int64))


def rows_holding(lists: Compressed, ids: int) -> int:
    """How many rows hold so many `ids` on average; at least 1."""
    return max(lists.n_major * ids // max(lists.nnz, ids), 1)


def is_listed(lists: Compressed, other: Compressed) -> Array:
    """For each id of `other`, whether the same row of the sorted `lists` has it."""
    out = np.empty(other.nnz, bool)
    _contains(lists.indptr, lists.indices, other.indptr, other.indices, out)
    return out


def locate(wanted: Compressed, lists: Compressed) -> Array:
    """For each id of the sorted `wanted`, its first entry in the same row of `lists`, or -1."""
    out = np.full(wanted.nnz, -1)
    _locate(wanted.indptr, wanted.indices, lists.indptr, lists.indices, out)
    return out


def only_marked(lists: Compressed, marks: Array) -> Compressed:
    indptr = offsets_of_lengths(count_marked(lists, marks))
    return lists.with_arrays(indptr, lists.indices[marks], lists.data[marks], lists.order)


def count_marked(lists: Compressed, marks: Array) -> Array:
    """How many ids of each row are marked."""
    counts = np.empty(lists.n_major, np.int64)
    _count(frozen(lists.indptr, np.int64), frozen(marks, bool), counts)
    return counts


@helper
def find(ordered: Array, item: int) -> int:
    """The position of `item` among sorted ids, or -1."""
    at, length = uint64(0), uint64(len(ordered))
    while length > uint64(1):  # No branch depends on the data, so none is mispredicted.
        half = length >> uint64(1)
        at += half * uint64(ordered[at + half] <= item)
        length -= half
    return int64(at) if length and ordered[at] == item else -1


@helper
def count_below(ordered: Array, value: Any, or_equal: bool) -> int:
    """How many of the sorted values are below this one."""
    at, length = uint64(0), uint64(len(ordered))
    while length:
        half = (length + uint64(1)) >> uint64(1)
        last = ordered[at + half - uint64(1)]
        at += half * uint64((last < value) | or_equal & (last == value))
        length >>= uint64(1)
    return int64(at)


@kernel
def _locate(offsets: Array, ids: Array, other_offsets: Array, other_ids: Array, out: Array) -> None:
    for r in range(len(offsets) - 1):
        own = ids[offsets[r] : offsets[r + 1]]
        if len(own):
            for i in range(other_offsets[r + 1] - 1, other_offsets[r] - 1, -1):
                place = find(own, other_ids[i])
                if place >= 0:
                    out[offsets[r] + place] = i


@kernel
def _count(offsets: Array, marks: Array, counts: Array) -> None:
    for r in range(len(counts)):
        own, count = marks[offsets[r] : offsets[r + 1]], 0
        for i in range(len(own)):
            count += own[i]
        counts[r] = count


@kernel
def _contains(
    offsets: Array, ids: Array, other_offsets: Array, other_ids: Array, out: Array
) -> None:
    for r in range(len(offsets) - 1):
        own = ids[offsets[r] : offsets[r + 1]]
        for i in range(other_offsets[r], other_offsets[r + 1]):
            out[i] = find(own, other_ids[i]) >= 0
