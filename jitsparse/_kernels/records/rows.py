"""Joining the lists of many records into one result."""

import itertools
from collections.abc import Sequence

import numpy as np
from numba import uint64
from numpy.typing import DTypeLike

from ..._runtime import CHUNK, each, kernel, over_chunks
from ..base.arrays import Array


def joined(parts: Sequence[Array]) -> Array:
    """``np.concatenate`` of at least one vector, on several threads if that pays."""
    bounds = [0, *itertools.accumulate(map(len, parts))]
    if bounds[-1] <= 2 * CHUNK:
        return np.concatenate(parts)
    out = np.empty(bounds[-1], parts[0].dtype)

    def task(first: int, last: int) -> None:
        np.concatenate(parts[first:last], out=out[bounds[first] : bounds[last]])

    cuts = [*np.unique(np.searchsorted(bounds[:-1], range(0, len(out), CHUNK))), len(parts)]
    each(lambda pair: task(*pair), [(a, b) for a, b in itertools.pairwise(cuts) if a < b])
    return out


@kernel
def _number(offsets: Array, row: int, start: int, stop: int, rows: Array, places: Array) -> None:
    while start < stop:
        first, end = offsets[row], min(offsets[row + 1], stop)
        for i in range(start, end):
            rows[uint64(i)], places[uint64(i)] = row, i - first
        start = end
        row += 1


def positions(counts: Array, dtype: DTypeLike) -> tuple[Array, Array]:
    """For lists of these lengths, the list of each element and its place in it."""
    offsets = np.zeros(len(counts) + 1, np.int64)
    counts.cumsum(out=offsets[1:])
    rows, places = np.empty(offsets[-1], dtype), np.empty(offsets[-1], dtype)

    def task(start: int, stop: int) -> None:
        _number(offsets, offsets.searchsorted(start, "right") - 1, start, stop, rows, places)

    over_chunks(task, len(rows))
    return rows, places
