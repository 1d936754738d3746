"""Threaded copies that do not look at the values: whole, by position, or by mask."""

import numpy as np
from numba import uint64

from ..._runtime import CHUNK, kernel, over_chunks
from .arrays import Array, as_unsigned, fits_unsigned, frozen


@kernel
def take_into(source: Array, positions: Array, out: Array) -> None:
    last = uint64(len(source) - 1)
    for i in range(len(out)):
        out[i] = source[min(uint64(positions[i]), last)]


@kernel
def _compress(source: Array, keep: Array, out: Array) -> None:
    i = at = 0
    while i < len(source) and at < len(out):
        out[uint64(at)] = source[uint64(i)]  # Overwritten next time round unless it is kept.
        at += keep[uint64(i)]
        i += 1


def copy(array: Array) -> Array:
    out = np.empty_like(array)
    over_chunks(lambda lo, hi: np.copyto(out[lo:hi], array[lo:hi]), len(out), 4 * CHUNK)
    return out


def take(array: Array, positions: Array) -> Array:
    """``array[positions]`` of a vector, for positions known to be in range."""
    out = np.empty(len(positions), array.dtype)
    if fits_unsigned(array.dtype) and len(array):
        source, positions, to = as_unsigned(frozen(array)), frozen(positions), as_unsigned(out)
        over_chunks(lambda lo, hi: take_into(source, positions[lo:hi], to[lo:hi]), len(out))
    else:
        over_chunks(lambda lo, hi: array.take(positions[lo:hi], out=out[lo:hi]), len(out))
    return out


def compress(keep: Array, *arrays: Array) -> list[Array]:
    """``[array[keep] for array in arrays]`` of vectors as long as the mask."""
    keep, sources = frozen(keep), [frozen(array) for array in arrays]
    counts = over_chunks(lambda lo, hi: np.count_nonzero(keep[lo:hi]), len(keep))
    bounds = np.cumsum([0, *counts])
    outs = [np.empty(bounds[-1], source.dtype) for source in sources]

    def task(lo: int, hi: int) -> None:
        for source, out in zip(sources, outs, strict=True):
            to = out[bounds[lo // CHUNK] : bounds[lo // CHUNK + 1]]
            if fits_unsigned(source.dtype):
                _compress(as_unsigned(source[lo:hi]), keep[lo:hi], as_unsigned(to))
            else:
                to[:] = source[lo:hi][keep[lo:hi]]

    over_chunks(task, len(keep))
    return outs
