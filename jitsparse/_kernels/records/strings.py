"""Turning spans into Python's bytes objects, or into one buffer for Arrow.

Making the objects costs more than all the parsing, and holds the GIL. So one call into the
standard library makes those of a whole block, and a string that repeats is made only once.
"""

import struct

import numpy as np
from numba import int64, uint64

from ..._runtime import kernel
from ..base.arrays import Array
from .intrinsics import copy_bytes
from .spans import LOW, hash_span, same_bytes

_LONGEST_SHARED = 64  # Longer strings seldom repeat, and are not worth hashing.
_TABLE_BITS = 16
_SHORT = 16  # No more than the padding of the data.
_STRING, _ZERO = b"s0"


@kernel
def _gather(data: Array, spans: Array, text: Array, layout: Array) -> tuple[int, int]:
    """Put the strings side by side, and spell their sizes for `struct`, from the ends backwards."""
    to, at = len(text), len(layout)
    for i in range(len(spans) - 1, -1, -1):
        start = spans[i] >> 32
        size = uint64((spans[i] & LOW) - start)
        to -= int64(size)
        copy_bytes(text, to, data, start, size)
        layout[uint64(at - 1)] = _STRING
        at -= 1
        while True:
            at -= 1
            layout[uint64(at)] = uint64(_ZERO) + size % uint64(10)
            size //= uint64(10)
            if not size:
                break
    return to, at


def cut(data: Array, spans: Array) -> tuple[bytes, ...]:
    """The bytes of spans of `data` that do not overlap."""
    text = np.empty(len(data), np.uint8)
    layout = np.empty(len(spans) * (len(str(len(data))) + 1), np.uint8)
    to, at = _gather(data, spans, text, layout)
    return struct.Struct(layout[at:].tobytes()).unpack(text[to:].data)


@kernel
def _measure(spans: Array, bounds: Array) -> None:
    total = bounds[0] = 0
    for i in range(len(spans)):
        total += (spans[i] & LOW) - (spans[i] >> 32)
        bounds[i + 1] = total


@kernel
def _join(data: Array, spans: Array, bounds: Array, text: Array) -> None:
    for i in range(len(spans)):
        to, start, size = bounds[i], spans[i] >> 32, bounds[i + 1] - bounds[i]
        # A copy of fixed size is one instruction. What it overshoots, the next ones write again.
        if size <= _SHORT:
            copy_bytes(text, to, data, start, _SHORT)
        else:
            copy_bytes(text, to, data, start, size)


def join(data: Array, spans: Array) -> tuple[Array, Array]:
    """The bytes of spans of `data` side by side, and where each starts and the last ends."""
    bounds = np.empty(len(spans) + 1, np.int64)
    _measure(spans, bounds)
    text = np.empty(bounds[-1] + _SHORT, np.uint8)
    _join(data, spans, bounds, text)
    return text[: bounds[-1]], bounds


@kernel
def _share(data: Array, spans: Array, table: Array, codes: Array, distinct: Array) -> int:
    count, mask = 0, len(table) - 1
    for i in range(len(spans)):
        start, stop = spans[i] >> 32, spans[i] & LOW
        if stop - start <= _LONGEST_SHARED:
            # A collision only forgets the older string, so no input can make this slow.
            place = uint64(hash_span(data, start, stop) & mask)
            code = table[place]
            if code >= 0 and same_bytes(data, start, stop, data, distinct[uint64(code)]):
                codes[i] = code
                continue
            table[place] = count
        codes[i], distinct[uint64(count)] = count, spans[i]
        count += 1
    return count


def shared_strings(data: Array, spans: Array) -> tuple[tuple[bytes, ...], Array]:
    """Strings with most repeats left out, and which of them each span holds."""
    table = np.full(2 << min(len(spans).bit_length(), _TABLE_BITS - 1), -1, np.int32)
    codes, distinct = np.empty_like(spans), np.empty_like(spans)
    distinct = distinct[: _share(data, spans, table, codes, distinct)]
    return cut(data, distinct), codes
