"""Writing Examples: measure every record, then write one feature at a time into all of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import uint64

from ..._runtime import helper, kernel
from ..base.arrays import Array, frozen
from ..base.intrinsics import bit_length
from .intrinsics import copy_bytes
from .spans import view
from .values import BYTES, FLOATS, INTEGERS, UNSET
from .wire import FIRST, SECOND, SIZED


class Feature(NamedTuple):
    """One key's lists. The arrays must be nobody else's, since they are measured and then trusted.

    Record r has the values from ``offsets[r]`` to the next. `words` holds the integers, or the
    offsets of the strings in `content`; floats are in `content` too.
    """

    key: bytes
    kind: int
    offsets: Array
    words: Array
    content: Array


@helper
def _varint_size(value: int) -> int:
    return (bit_length(value | 1) + 6) // 7


@helper
def _field_size(size: int) -> int:
    return 1 + _varint_size(size) + size


@helper
def _nested_sizes(kind: int, key: int, payload: int) -> tuple[int, int, int]:
    """The sizes of the list, the feature and the map entry around `payload` bytes of values."""
    listed = _field_size(payload) if payload and kind != BYTES else payload
    feature = 0 if kind == UNSET else _field_size(listed)
    return listed, feature, _field_size(key) + _field_size(feature)


@helper
def _put_varint(out: Array, at: int, value: int) -> int:
    rest = uint64(value)
    while rest > uint64(0x7F):
        out[uint64(at)] = rest | uint64(0x80)
        rest >>= uint64(7)
        at += 1
    out[uint64(at)] = rest
    return at + 1


@helper
def _open_field(out: Array, at: int, tag: int, size: int) -> int:
    out[uint64(at)] = tag
    return _put_varint(out, at + 1, size)


@kernel
def _measure(
    key: int, kind: int, offsets: Array, words: Array, payloads: Array, totals: Array
) -> None:
    for r in range(len(payloads)):
        size = 4 * (offsets[r + 1] - offsets[r]) if kind == FLOATS else 0
        if kind == INTEGERS:
            for i in range(offsets[r], offsets[r + 1]):
                size += _varint_size(words[uint64(i)])
        elif kind == BYTES:
            for i in range(offsets[r], offsets[r + 1]):
                size += _field_size(words[i + 1] - words[i])
        payloads[r] = size
        totals[r] += _field_size(_nested_sizes(kind, key, size)[2])


@kernel
def _open_records(totals: Array, tag: int, out: Array, starts: Array, cursors: Array) -> None:
    at = np.int64(0)
    for r in range(len(totals)):
        starts[r], cursors[r] = at, _open_field(out, at, tag, totals[r])
        at = cursors[r] + totals[r]


@kernel
def _write(
    key: Array,
    kind: int,
    offsets: Array,
    words: Array,
    content: Array,
    payloads: Array,
    cursors: Array,
    out: Array,
) -> None:
    first, second = np.int64(FIRST), np.int64(SECOND)  # As literals, each would compile the helper.
    for r in range(len(payloads)):
        size = payloads[r]
        listed, feature, entry = _nested_sizes(kind, len(key), size)
        at = _open_field(out, _open_field(out, cursors[r], first, entry), first, len(key))
        copy_bytes(out, at, key, 0, len(key))
        at = _open_field(out, at + len(key), second, feature)
        if kind != UNSET:
            at = _open_field(out, at, 8 * kind + SIZED, listed)
        if kind == BYTES:
            for i in range(offsets[r], offsets[r + 1]):
                length = words[i + 1] - words[i]
                at = _open_field(out, at, first, length)
                copy_bytes(out, at, content, words[i], length)
                at += length
        elif size:
            at = _open_field(out, at, first, size)
            if kind == FLOATS:
                copy_bytes(out, at, content, 4 * offsets[r], size)
                at += size
            else:
                for i in range(offsets[r], offsets[r + 1]):
                    at = _put_varint(out, at, words[uint64(i)])
        cursors[r] = at


def encode(features: Sequence[Feature], lo: int, hi: int) -> list[bytes]:
    """Records ``lo:hi``, which every feature has."""
    totals, payloads = np.zeros(hi - lo, np.int64), np.empty((len(features), hi - lo), np.int64)
    for (key, kind, offsets, words, _), sizes in zip(features, payloads, strict=True):
        _measure(len(key), kind, frozen(offsets[lo : hi + 1]), frozen(words), sizes, totals)
    out = np.empty(totals.sum() + 11 * len(totals), np.uint8)  # A tag and a varint for each.
    starts, cursors = np.empty_like(totals), np.empty_like(totals)
    _open_records(totals, FIRST, out, starts, cursors)
    for (key, kind, offsets, *values), sizes in zip(features, payloads, strict=True):
        arrays = map(frozen, (offsets[lo : hi + 1], *values))
        _write(view(key), kind, *arrays, sizes, cursors, out)
    data = out.tobytes()
    return [data[a:b] for a, b in zip(starts.tolist(), cursors.tolist(), strict=True)]
