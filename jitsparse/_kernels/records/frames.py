"""The TFRecord frame: a length of 8 bytes, its checksum of 4, the payload, and its checksum."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._runtime import helper, kernel
from ..base.arrays import Array
from .intrinsics import crc_byte, crc_word, load
from .spans import LOW, MAX_RECORD, PADDING, view

HEADER, FOOTER = 12, 4
FRAME = HEADER + FOOTER

# Why a walk over frames stopped.
ENOUGH, SHORT, BAD_HEADER, TOO_LONG, BAD_PAYLOAD = range(5)


class Frames(NamedTuple):
    """Good records that follow one another, and what stands after them."""

    starts: Array
    stops: Array
    end: int
    state: int
    length: int  # What the header at `end` claims, or 0 if there is no good header.


@helper
def _masked(crc: int) -> int:
    crc ^= LOW
    return (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & LOW


@helper
def _checksum(data: Array, at: int, stop: int) -> int:
    crc = LOW
    while at + 8 <= stop:
        crc = crc_word(crc, load(data, at))
        at += 8
    while at < stop:
        crc = crc_byte(crc, load(data, at))
        at += 1
    return _masked(crc)


@kernel
def _walk(
    data: Array, at: int, end: int, with_payloads: bool, starts: Array, stops: Array
) -> tuple[int, int, int, int]:
    for count in range(len(starts)):
        if at + HEADER > end:
            return count, at, SHORT, 0
        length = load(data, at)
        if _masked(crc_word(LOW, length)) != load(data, at + 8) & LOW:
            return count, at, BAD_HEADER, 0
        if not 0 <= length <= MAX_RECORD:
            return count, at, TOO_LONG, length
        stop = at + HEADER + length
        if with_payloads:
            if stop + FOOTER > end:
                return count, at, SHORT, length
            if _checksum(data, at + HEADER, stop) != load(data, stop) & LOW:
                return count, at, BAD_PAYLOAD, length
        starts[count], stops[count] = at + HEADER, stop
        at = stop + FOOTER
    return len(starts), at, ENOUGH, 0


def find_frames(data: bytes, at: int, most: int, *, with_payloads: bool = True) -> Frames:
    """Up to `most` records of padded `data`, from position `at` >= 0.

    Without payloads, only headers are checked, and the last record may reach past the data.
    """
    end = len(data) - len(PADDING)
    starts, stops = np.empty((2, min(most, max(end - at, 0) // FRAME + 1)), np.int64)
    count, at, state, length = _walk(view(data), at, end, with_payloads, starts, stops)
    return Frames(starts[:count], stops[:count], at, state, length % 2**64)


def is_header(head: bytes) -> bool:
    """Whether `head` starts with a length and its checksum."""
    frames = find_frames(head[:HEADER] + PADDING, 0, 1, with_payloads=False)
    return frames.state in (ENOUGH, TOO_LONG)


@kernel
def _search(data: Array, start: int, stop: int, ending: int) -> int:
    for at in range(start, stop):
        length = load(data, at)
        if (
            0 <= length <= MAX_RECORD
            and (ending < 0 or at + FRAME + length == ending)
            and _masked(crc_word(LOW, length)) == load(data, at + 8) & LOW
        ):
            return at
    return -1


def find_header(data: bytes, start: int, ending: int | None = None) -> int:
    """The first good header from `start` >= 0 on, or -1. If given, its frame has that `ending`."""
    end = len(data) - len(PADDING)
    if ending is None:
        return _search(view(data), start, end - HEADER + 1, -1)
    return _search(view(data), start, min(ending, end) - HEADER + 1, ending)


@kernel
def _seal(data: Array, lengths: Array) -> None:
    at = 0
    for length in lengths:
        stop = at + HEADER + length
        header, footer = _masked(crc_word(LOW, length)), _checksum(data, at + HEADER, stop)
        for i in range(4):  # The upper half of the length stays zero.
            data[at + i] = length >> 8 * i
            data[at + 8 + i] = header >> 8 * i
            data[stop + i] = footer >> 8 * i
        at = stop + FOOTER


def framed(records: Sequence[bytes]) -> memoryview:
    """The bytes of a file that holds `records`, none of them longer than `MAX_RECORD`."""
    # Each gap is a footer and the next header, so there is a footer to spare before the first.
    data = memoryview(bytearray(FRAME).join([b"", *records, b""]))[FOOTER:]
    _seal(np.frombuffer(data, np.uint8), np.fromiter(map(len, records), np.int64, len(records)))
    return data[:-HEADER]
