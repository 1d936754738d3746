"""Ranges of a padded string of bytes: how they are held, hashed and compared."""

import numpy as np
from numba import int64, uint64

from ..._runtime import helper
from ..base.arrays import Array
from .intrinsics import load

PADDING = bytes(64)

MAX_RECORD = 1 << 30
"""Bytes in a record. Positions then fit 31 bits, and a span is ``start << 32 | stop``."""

LOW = (1 << 32) - 1
_MIXER = 0x9E3779B97F4A7C15


def view(data: bytes) -> Array:
    return np.frombuffer(data, np.uint8)


@helper
def hash_span(data: Array, start: int, stop: int) -> int:
    """A hash of 32 bits."""
    mixed = uint64(stop - start)
    while start < stop:
        word = load(data, start) << 8 * max(start + 8 - stop, 0)
        mixed = (mixed ^ uint64(word)) * uint64(_MIXER)
        mixed ^= mixed >> uint64(32)
        start += 8
    return int64(mixed * uint64(_MIXER) >> uint64(32))


def hash_bytes(text: bytes) -> int:
    """The same hash, for Python to fill a table that kernels search."""
    mixed = len(text)
    for start in range(0, len(text), 8):
        word = int.from_bytes(text[start : start + 8].rjust(8, b"\0"), "little")
        mixed = (mixed ^ word) * _MIXER % 2**64
        mixed ^= mixed >> 32
    return mixed * _MIXER % 2**64 >> 32


@helper
def same_bytes(data: Array, start: int, stop: int, other: Array, span: int) -> bool:
    """Whether ``data[start:stop]`` is what `span` holds in `other`."""
    at = span >> 32
    differences = (stop - start) ^ ((span & LOW) - at)
    while start < stop and differences == 0:
        differences = (load(data, start) ^ load(other, at)) << 8 * max(start + 8 - stop, 0)
        start += 8
        at += 8
    return differences == 0
