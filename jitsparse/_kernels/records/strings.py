"""Python's bytes objects to spans and back.

Touching each object from Python costs more than all the parsing, and holds the GIL. So one call
into the standard library converts a whole block, and a string that repeats is made only once.
"""

import marshal
import struct

import numpy as np
from numba import uint64

from ..._runtime import kernel
from ..arrays import Array
from .intrinsics import copy_bytes, load
from .spans import LOW, PADDING, hash_span, same_bytes, view

_LONGEST_SHARED = 64  # Longer strings seldom repeat, and are not worth hashing.
_TABLE_BITS = 16
_BYTES_CODE, _ITEM_HEAD = ord("s"), 5  # Marshal writes a code of one byte and a size of four.


@kernel
def _find_items(data: Array, end: int, starts: Array, stops: Array) -> bool:
    at = _ITEM_HEAD  # The list's own head.
    for i in range(len(starts)):
        head = load(data, at)
        starts[i] = at + _ITEM_HEAD
        at += _ITEM_HEAD + ((head >> 8) & LOW)
        if head & 0xFF != _BYTES_CODE or at > end:
            return False
        stops[i] = at
    return True


def pack(strings: list[bytes]) -> tuple[bytes, Array, Array] | None:
    """Padded data with the start and stop of each string; None unless all are bytes, under 2 GiB."""
    try:
        data = marshal.dumps([*strings, PADDING], 2)  # Later versions refer back to repeats.
    except ValueError:
        return None
    starts, stops = np.empty((2, len(strings)), np.int64)
    are_bytes = _find_items(view(data), len(data) - len(PADDING), starts, stops)
    return (data, starts, stops) if are_bytes else None


@kernel
def _gather(data: Array, starts: Array, stops: Array, text: Array, layout: Array) -> int:
    """Put the strings side by side, and spell their sizes for `struct`, from the end backwards."""
    to, at = len(text), len(layout)
    for i in range(len(starts) - 1, -1, -1):
        size = stops[i] - starts[i]
        to -= size
        copy_bytes(text, to, data, starts[i], size)
        layout[at - 1] = _BYTES_CODE
        at -= 1
        while True:
            at -= 1
            layout[at] = 48 + size % 10
            size //= 10
            if size == 0:
                break
    return at


def cut(data: bytes, starts: Array, stops: Array) -> tuple[bytes, ...]:
    """``data[start:stop]`` for each of some ranges that lie within it."""
    text = np.empty((stops - starts).sum(), np.uint8)
    layout = np.empty(len(starts) * (len(str(len(text))) + 1), np.uint8)
    used = _gather(view(data), starts, stops, text, layout)
    return struct.Struct(layout[used:].tobytes()).unpack(text.data)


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


def shared_strings(data: bytes, spans: Array) -> tuple[tuple[bytes, ...], Array]:
    """Strings with most repeats left out, and which of them each span holds."""
    table = np.full(2 << min(len(spans).bit_length(), _TABLE_BITS - 1), -1, np.int32)
    codes, distinct = np.empty_like(spans), np.empty_like(spans)
    distinct = distinct[: _share(view(data), spans, table, codes, distinct)]
    return cut(data, distinct >> 32, distinct & LOW), codes
