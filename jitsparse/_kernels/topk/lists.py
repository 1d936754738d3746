"""A list of item ids for each row, as the indices of a CSR matrix."""

import numpy as np
from numba import int64, uint64

from ..._runtime import helper, kernel
from ..base.arrays import Array, frozen
from ..base.compressed import Compressed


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
