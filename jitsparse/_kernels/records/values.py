"""Reading the values of features.

A feature holds one of three lists. By protobuf's rules for merging, a feature or a list that
comes in several parts is their sum, and a list of another kind drops all that came before it.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from ..._runtime import helper, kernel
from ..base.arrays import Array
from ..base.intrinsics import LANES, lanes_from, lowest_bit
from .intrinsics import copy_bytes, load, low_sevens
from .spans import LOW
from .wire import FIRST, FIXED32, MALFORMED, SIZED, VARINT, field

# What a feature holds. The three lists go by their field numbers, and faults are negative.
UNSET, BYTES, FLOATS, INTEGERS, ABSENT = range(5)

_FIRST_GUESS = 1 << 21  # Values to make room for before their number is known.


class Values(NamedTuple):
    """Feature i is of ``kinds[i]`` and has ``values[offsets[i] : offsets[i + 1]]``."""

    kinds: Array
    offsets: Array
    values: Array


@helper
def _read_varints(data: Array, start: int, end: int, out: Array, count: int, room: int) -> int:
    """Append the varints that fill a range. Return the new count, or -1 if they do not fill it."""
    base = start
    while base < end:
        # With all last bytes marked at once, a varint need not wait for the one before it.
        lasts = ~lanes_from(data, base, 0x80) & uint64(-1) >> uint64(max(base + LANES - end, 0))
        while lasts:
            size = base + int64(lowest_bit(lasts)) + 1 - start
            lasts &= lasts - uint64(1)
            if size <= 8:
                value = low_sevens(load(data, start)) & (1 << 7 * size) - 1
            elif size <= 10:
                top = low_sevens(load(data, start + 8)) & (1 << 7 * (size - 8)) - 1
                value = low_sevens(load(data, start)) | top << 56
            else:
                return -1
            if count < room:
                out[uint64(count)] = value
            count += 1
            start += size
        base += LANES
    return count if start == end else -1


@helper
def _append(
    data: Array, start: int, stop: int, kind: int, words: Array, raw: Array, count: int, room: int
) -> int:
    """Append a string or some packed numbers. Return the new count, or -1 if they are malformed."""
    if kind == INTEGERS:
        return _read_varints(data, start, stop, words, count, room)
    if kind == BYTES:
        if count < room:
            words[uint64(count)] = start << 32 | stop
        return count + 1
    size = stop - start
    if size & 3:
        return -1
    if count + (size >> 2) <= room:
        copy_bytes(raw, 4 * count, data, start, size)
    return count + (size >> 2)


@helper
def _is_plain(data: Array, at: int, end: int, tags: int) -> bool:
    """Whether a short span is three nested fields with these `tags`, and so six bytes and values.

    Writers nearly always put a feature so. The sizes then follow from the span's, and one
    comparison replaces three steps that each wait for the one before.
    """
    size = end - at
    head = tags | (size - 2) << 8 | (size - 4) << 24 | (size - 6) << 40
    return 6 <= size < 130 and load(data, at) << 16 == head << 16


@kernel
def _read(
    data: Array,
    spans: Array,
    feature_tag: int,
    wanted: int,
    kinds: Array,
    offsets: Array,
    words: Array,
    raw: Array,
) -> None:
    """Count all values, and write those of the `wanted` kind that fit. `raw` views `words`."""
    capacity = len(raw) // 4 if wanted == FLOATS else len(words)
    tags = feature_tag | (8 * wanted + SIZED) << 16 | FIRST << 32
    count = offsets[0] = int64(0)  # For a literal, each helper would compile once more.
    for i in range(len(spans)):
        after_feature, end = spans[i] >> 32, spans[i] & LOW
        kind, first, fault = UNSET if end else ABSENT, count, 0
        if wanted != UNSET and _is_plain(data, after_feature, end, tags):
            count = _append(data, after_feature + 6, end, wanted, words, raw, count, capacity)
            kind, after_feature = wanted, end
            if count < 0:
                fault = MALFORMED
        while after_feature < end:
            tag, after_list, after_feature = field(data, after_feature, end)
            fault = min(fault, tag)
            if tag != feature_tag:
                continue
            while after_list < after_feature:
                tag, at, after_list = field(data, after_list, after_feature)
                fault = min(fault, tag)
                if tag & 7 != SIZED or not BYTES <= tag >> 3 <= INTEGERS:
                    continue
                if tag >> 3 != kind:
                    kind, count = tag >> 3, first
                room = capacity if kind == wanted else 0
                # A number on its own is read as a packed list of one.
                lone = 8 + (VARINT if kind == INTEGERS else FIXED32 if kind == FLOATS else SIZED)
                while at < after_list:
                    tag, start, at = field(data, at, after_list)
                    fault = min(fault, tag)
                    if tag == FIRST or tag == lone:  # noqa: SIM109 (`in` compiles a function)
                        count = _append(data, start, at, kind, words, raw, count, room)
                        if count < 0:
                            fault, count = MALFORMED, first
        if fault or (kind != wanted and wanted != UNSET):
            count = first
        kinds[i], offsets[i + 1] = fault if fault else kind, count


def _run(data: Array, spans: Array, tag: int, kind: int, room: int) -> Values:
    kinds, offsets = np.empty(len(spans), np.int8), np.empty(len(spans) + 1, np.int64)
    words = np.empty((room + 1) // 2 if kind == FLOATS else room, np.int64)
    _read(data, spans, tag, kind, kinds, offsets, words, words.view(np.uint8))
    return Values(kinds, offsets, words.view(np.float32) if kind == FLOATS else words)


@kernel
def _total_size(spans: Array) -> int:
    total = 0
    for i in range(len(spans)):
        total += (spans[i] & LOW) - (spans[i] >> 32)
    return total


def read_values(data: Array, spans: Array, tag: int, kind: int) -> Values:
    """The values of one `kind` in the features that are field `tag` of `spans`; bytes as spans."""
    room = min(_total_size(spans) // {INTEGERS: 1, BYTES: 2, FLOATS: 4}[kind], _FIRST_GUESS)
    kinds, offsets, values = _run(data, spans, tag, kind, room)
    if offsets[-1] > room:
        return _run(data, spans, tag, kind, int(offsets[-1]))
    values = values[: offsets[-1]]
    return Values(kinds, offsets, values.copy() if 4 * len(values) < 3 * room else values)


def count_values(data: Array, spans: Array, tag: int) -> tuple[Array, Array]:
    """The kind of each feature, and how many values it has."""
    kinds, offsets, _ = _run(data, spans, tag, UNSET, 0)
    return kinds, np.diff(offsets)


@kernel
def _mark(
    kinds: Array, offsets: Array, firsts: Array, rules: Array, bad: Array
) -> tuple[int, int, int]:
    record, key, feature = len(bad), 0, 0
    for k in range(len(rules)):
        allowed, unit, exact = rules[k, 0], rules[k, 1], rules[k, 2]
        for r in range(len(bad)):
            cell = uint64(k * len(bad) + r)
            for i in range(firsts[cell], firsts[cell + uint64(1)]):
                kind, count = kinds[uint64(i)], offsets[uint64(i + 1)] - offsets[uint64(i)]
                if kind < 0 or not (allowed >> kind) & 1:
                    fits = False
                elif exact:
                    fits = count == unit or not BYTES <= kind <= INTEGERS
                else:
                    fits = unit == 1 or count % unit == 0
                if not fits:
                    bad[r] = True
                    if r < record:
                        record, key, feature = r, k, i
    return record, key, feature


def mark_misfits(
    read: Values, firsts: Array, rules: Array, bad: Array
) -> tuple[int, int, int] | None:
    """Mark the records that break a rule. Return the first as record, key and feature.

    Key k of record r has the features from ``firsts[k * len(bad) + r]`` to the next. Its rule is
    a mask of the kinds allowed, a number of values, and whether that is exact or a divisor.
    """
    misfit = _mark(read.kinds, read.offsets, firsts, rules, bad)
    return misfit if misfit[0] < len(bad) else None
