"""Sorting entries once, so that new values at the same positions add up in one pass."""

from typing import Any

import numpy as np
from numba import uint64

from ..._runtime import CHUNK, each, kernel
from ..base.arrays import Array, Coords, Shape, frozen, zero_total
from ..base.coords import mark_firsts
from ..base.intrinsics import or_zero
from ..base.move import compress, take
from ..base.offsets import cut_runs
from ..sort.entries import positions, sort_entries


@kernel
def _add_up(sources: Array, values: Array, total: Any, out: Array) -> None:
    """A cell's first source is stored with its bits inverted, which makes it negative."""
    cell = -1
    for i in range(len(sources)):
        is_first = sources[i] < 0
        source = uint64(~sources[i] if is_first else sources[i])
        total, cell = or_zero(total, not is_first) + type(total)(values[source]), cell + is_first
        out[uint64(cell)] = total


class Assembly:
    """The distinct cells of some entries in row-major order, and the entries that each one has."""

    def __init__(self, coords: Coords, shape: Shape) -> None:
        coords, sources = sort_entries(coords, shape, positions(len(coords[0])))
        marks = mark_firsts(tuple(map(frozen, coords)))
        self.cells = tuple(map(frozen, compress(marks[:-1], *coords)))
        self._sources = frozen(np.where(marks[:-1], ~sources, sources))
        offsets = np.flatnonzero(marks)
        cuts = cut_runs(offsets, max(len(sources) // 16, CHUNK // 2))
        self._tasks = [(slice(lo, hi), slice(offsets[lo], offsets[hi])) for lo, hi in cuts]

    def __len__(self) -> int:
        return len(self._sources)

    def add_up(self, values: Array) -> Array:
        """Each cell's sum, of one value for each entry."""
        out, zero = np.empty(len(self.cells[0]), values.dtype), zero_total(values.dtype)
        each(lambda own: _add_up(self._sources[own[1]], values, zero, out[own[0]]), self._tasks)
        return out

    def coords(self) -> Coords:
        """The entries' coordinates as they were given."""
        is_first, cells = self._sources < 0, np.empty_like(self._sources)
        cells[np.where(is_first, ~self._sources, self._sources)] = is_first.cumsum() - 1
        return tuple(take(axis, cells) for axis in self.cells)
