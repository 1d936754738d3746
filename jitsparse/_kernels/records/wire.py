"""Stepping over the fields of a protobuf message."""

from ..._runtime import helper, kernel
from ..base.arrays import Array
from .intrinsics import STACK_WORDS, load, rarely_called, stack_words

MAX_DEPTH = STACK_WORDS
"""How deep unknown groups may nest, as in protobuf's own parsers."""

# A tag is a field's number times 8, plus its wire type. Faults take its place, and are negative.
VARINT, FIXED64, SIZED, OPEN_GROUP, CLOSE_GROUP, FIXED32 = range(6)
FIRST, SECOND = 8 + SIZED, 16 + SIZED
MALFORMED, TOO_DEEP, WRAPPED = -1, -2, -3

_NOWHERE = 1 << 40


@helper
def _varint(data: Array, at: int) -> tuple[int, int]:
    """A number and the position after it, which is past any end if it has over ten bytes."""
    value = shift = 0
    while shift < 70:
        byte = load(data, at)
        value |= (byte & 0x7F) << shift
        at += 1
        shift += 7
        if not byte & 0x80:
            return value, at
    return 0, _NOWHERE


@helper
def _any_field(data: Array, at: int, end: int) -> tuple[int, int, int]:
    rarely_called()
    groups, depth = stack_words(), 0
    while at < end:
        tag, start = _varint(data, at)
        if start > min(end, at + 5) or not 8 <= tag < 1 << 32:
            break
        wire, at = tag & 7, start
        if wire == VARINT or wire == SIZED:  # noqa: SIM109 (`in` compiles a function)
            size, at = _varint(data, start)
            if wire == SIZED:
                if not 0 <= size <= end - at:
                    break
                start = at
                at += size
        elif wire == FIXED64:
            at += 8
        elif wire == FIXED32:
            at += 4
        elif wire == OPEN_GROUP:
            if depth == MAX_DEPTH:
                return TOO_DEEP, end, end
            groups[depth] = tag
            depth += 1
        elif wire == CLOSE_GROUP and depth > 0 and groups[depth - 1] + 1 == tag:
            depth -= 1
        else:
            break
        if depth == 0 and at <= end:
            return tag, start, at
    return MALFORMED, end, end


@helper
def field(data: Array, at: int, end: int) -> tuple[int, int, int]:
    """The tag of the field at `at` < `end`, and its content's range: at < start <= stop <= end.

    A group is stepped over whole. After a fault the range is empty and at `end`, so a loop ends.
    """
    word = load(data, at)
    # Nearly every field has a tag of one byte and a size of one or two.
    tag, size = word & 0xFF, (word >> 8) & 0xFF
    if tag & 0x87 == SIZED and tag > 8:
        if size < 0x80:
            if at + 2 + size <= end:
                return tag, at + 2, at + 2 + size
        elif not word & 0x800000:
            stop = at + 3 + (size & 0x7F | (word >> 9) & 0x3F80)
            if stop <= end:
                return tag, at + 3, stop
    return _any_field(data, at, end)


@kernel
def _extend(data: Array, starts: Array, stops: Array, width: int) -> None:
    for r in range(len(starts)):
        at = starts[r]
        while at < stops[r]:
            at = field(data, at, starts[r] + width)[2]
        stops[r] = at


def restore_zeros(data: Array, starts: Array, stops: Array, width: int) -> None:
    """Move the stops of messages that lost their trailing zero bytes to the end of a field.

    Each message lies in a cell of `width` bytes. No field starts with a zero, so this is exact.
    """
    _extend(data, starts, stops, width)
