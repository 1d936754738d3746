"""The two ways in which entries are assigned to segments, and finding the faster one."""

from typing import NamedTuple, NoReturn

import numpy as np

from ..base.arrays import Array, frozen
from ..base.coords import min_max
from ..base.offsets import offsets_of_sorted
from ..sort.entries import group_by_id

_PRIVATE = 1 << 21  # Accumulators that a task can update in random order from the last-level cache.


class Runs(NamedTuple):
    """Segment s holds entries ``starts[s]:stops[s]``, or ``order`` of those if there is one.

    Unlike the rows of CSR, runs may have gaps between them, as the repeats among entries do.
    """

    starts: Array
    stops: Array
    order: Array | None = None

    @classmethod
    def between(cls, offsets: Array, order: Array | None = None) -> "Runs":
        offsets = frozen(offsets, np.int64)
        return cls(offsets[:-1], offsets[1:], order)

    @property
    def size(self) -> int:
        return len(self.starts)


class Scattered(NamedTuple):
    """Entry i belongs to segment ``ids[i]``, or to none if that is negative. Not yet checked."""

    ids: Array
    size: int


Segments = Runs | Scattered


def group(ids: Array, size: int | None, width: int) -> Segments:
    """Choose how to reduce rows of `width` elements by `ids` into `size` segments."""
    if_sorted = max(int(ids[-1]) + 1, 0) if len(ids) else 0
    if (offsets := offsets_of_sorted(ids, if_sorted if size is None else size)) is not None:
        return Runs.between(offsets)
    size = max(min_max(ids)[1] + 1, 0) if size is None else size
    if width > 0 and size * width <= _PRIVATE:
        return Scattered(ids, size)
    if min_max(ids)[1] >= size:
        raise_past_end(ids, size)
    return Runs.between(*group_by_id(ids, size))


def raise_past_end(ids: Array, size: int) -> NoReturn:
    entry = np.argmax(ids >= size)
    raise ValueError(f"segment_ids[{entry}] is {ids[entry]}, but num_segments is {size}")
