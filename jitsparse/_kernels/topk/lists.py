"""A list of item ids for each row, held the CSR way."""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from ..._runtime import helper, kernel
from ..base.arrays import Array, frozen
from ..reduce.segments import ids_of_offsets


class ItemLists(NamedTuple):
    """Row r has ``ids[offsets[r] : offsets[r + 1]]``. The offsets are checked and nobody else's."""

    offsets: Array
    ids: Array
    values: Array

    @classmethod
    def of(cls, offsets: Array, ids: Array) -> "ItemLists":
        """Lists whose values are all True."""
        return cls(offsets, ids, np.broadcast_to(True, len(ids)))

    @classmethod
    def empty(cls, rows: int) -> "ItemLists":
        return cls.of(np.broadcast_to(np.int64(0), rows + 1), np.empty(0, np.int64))

    def block(self, lo: int, hi: int) -> "ItemLists":
        """Rows ``lo:hi``, with int64 ids as the kernels take them."""
        start, stop = self.offsets[lo], self.offsets[hi]
        offsets, ids = self.offsets[lo : hi + 1] - start, self.ids[start:stop]
        return ItemLists(frozen(offsets, np.int64), frozen(ids, np.int64), self.values[start:stop])

    def lengths(self) -> Array:
        return self.offsets[1:] - self.offsets[:-1]

    def rows_holding(self, ids: int) -> int:
        """How many rows hold so many `ids` on average; at least 1."""
        return max((len(self.offsets) - 1) * ids // max(len(self.ids), ids), 1)

    def holds(self, other: "ItemLists") -> Array:
        """For each id of another block, whether the same row of this sorted one has it."""
        out = np.empty(len(other.ids), bool)
        _contains(self.offsets, self.ids, other.offsets, other.ids, out)
        return out

    def owners(self) -> Array:
        """The row of each id."""
        return ids_of_offsets(frozen(self.offsets), np.int64)

    def marked(self, marks: Array) -> Array:
        """How many ids of each row are marked."""
        counts = np.empty(len(self.offsets) - 1, np.int64)
        _count(frozen(self.offsets, np.int64), frozen(marks, bool), counts)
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
