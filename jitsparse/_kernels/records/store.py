"""Keeping records that come and go in any order, in little more memory than their bytes take.

A record lies in a chain of cells of one size, so the cells that any record frees fit any other.
Its first cell starts with a head: its size, and where it came from. The free cells are a chain too.
Only these loops set the links, and none follows more links than were counted for its chain.
"""

import numpy as np
from numba import uint64

from ..._runtime import kernel
from ..base.arrays import INT32_MAX, Array, frozen
from .intrinsics import copy_bytes
from .spans import LOW, PADDING

_HEAD = 24  # Bytes: the file's number and the size, the record's number, and its offset.
_GROWTH_BYTES = 4 << 20


@kernel
def _put(
    data: Array,
    starts: Array,
    stops: Array,
    places: Array,
    words: Array,
    raw: Array,
    links: Array,
    width: int,
    free: int,
    handles: Array,
) -> int:
    for r in range(len(starts)):
        at, stop, head = starts[r], stops[r], free * (width >> 3)
        words[head] = places[r, 0] << 32 | stop - at
        words[head + 1], words[head + 2] = places[r, 1], places[r, 2]
        handles[r], used = free, _HEAD
        while used or at < stop:
            size = min(width - used, stop - at)
            copy_bytes(raw, free * width + used, data, at, size)
            at, used, free = at + size, 0, links[uint64(free)]
    return free


@kernel
def _read_heads(words: Array, width: int, handles: Array, bounds: Array, places: Array) -> None:
    bounds[0] = 0
    for r in range(len(handles)):
        head = handles[r] * (width >> 3)
        bounds[r + 1] = bounds[r] + (words[head] & LOW)
        places[r, 0] = words[head] >> 32
        places[r, 1], places[r, 2] = words[head + 1], words[head + 2]


@kernel
def _take(
    raw: Array, links: Array, width: int, free: int, handles: Array, bounds: Array, data: Array
) -> int:
    for r in range(len(handles)):
        at, stop, used = bounds[r], bounds[r + 1], _HEAD
        cell = last = handles[r]
        while used or at < stop:
            size = min(width - used, stop - at)
            copy_bytes(data, at, raw, cell * width + used, size)
            at, used, last, cell = at + size, 0, cell, links[uint64(cell)]
        links[uint64(last)], free = free, handles[r]
    return free


class Store:
    """Records by handle. A handle comes from `put`, and may be given to `take` once."""

    def __init__(self) -> None:
        self._words, self._links = np.empty(0, np.int64), np.empty(0, np.int32)
        self._width = self._first_free = self._free_cells = 0

    def put(self, data: Array, starts: Array, stops: Array, places: Array) -> Array:
        """Copy in at least one range of `data`, each with a row of three numbers to remember."""
        sizes = stops - starts
        if not self._width:
            # Small cells need more links and steps, and large ones are left half empty.
            self._width = min(max(8 << int(sizes.mean()).bit_length() // 2, 64), 256)
        self._reserve(self._cells_for(sizes))
        handles, raw = np.empty(len(starts), np.int64), self._words.view(np.uint8)
        memory = self._words, raw, self._links, self._width, self._first_free
        self._first_free = _put(data, starts, stops, places, *memory, handles)
        return handles

    def describe(self, handles: Array) -> tuple[Array, Array]:
        """Where some records would start and end if they were joined, and their three numbers."""
        bounds, places = np.empty(len(handles) + 1, np.int64), np.empty((len(handles), 3), np.int64)
        _read_heads(self._words, self._width, handles, bounds, places)
        return bounds, places

    def take(self, handles: Array, bounds: Array) -> tuple[Array, Array, Array]:
        """Remove records, whose `bounds` are from `describe`: padded data, starts and stops."""
        bounds = bounds - bounds[0]
        data = np.empty(bounds[-1] + len(PADDING), np.uint8)
        data[bounds[-1] :] = 0
        memory = self._words.view(np.uint8), self._links, self._width, self._first_free
        self._first_free = _take(*memory, handles, bounds, data)
        self._free_cells += self._cells_for(np.diff(bounds))
        return frozen(data), bounds[:-1], bounds[1:]

    def _cells_for(self, sizes: Array) -> int:
        return int(((sizes + (_HEAD + self._width - 1)) // self._width).sum())

    def _reserve(self, cells: int) -> None:
        if cells > self._free_cells:
            old = len(self._links)
            new = old + max(cells - self._free_cells, _GROWTH_BYTES // self._width, old // 64)
            if new > INT32_MAX:
                gib = old * self._width // 2**30
                raise MemoryError(f"the shuffle buffer cannot grow past {gib} GiB; lower shuffle")
            # In place, so that the records are never held twice. No view outlives a call.
            self._words.resize(new * self._width // 8, refcheck=False)
            self._links.resize(new, refcheck=False)
            self._links[old:] = np.arange(old + 1, new + 1)
            self._links[-1], self._first_free = self._first_free, old
            self._free_cells += new - old
        self._free_cells -= cells
