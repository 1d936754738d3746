"""Dense arrays as TensorFlow's TensorProto messages, as far as its sparse serialisers use them.

What is read is untrusted: every length is compared with the bytes at hand before it is used.
"""

import functools
import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._kernels.base.arrays import Array, Shape

_DTYPE, _SHAPE, _CONTENT, _STRINGS = 1, 2, 4, 8  # Fields of the message.
_SIDE, _SIZE = 2, 1  # A field of its shape, and one of that.
_SHAPE_BYTES = 256  # Two sides take 26 at most, unless they have names.
_VARINT, _SIZED = 0, 2  # Wire types.
_FIXED = {1: 8, 5: 4}  # The other wire types, and their lengths.

_TEXT = 7
_CODES = {"f4": 1, "f8": 2, "i4": 3, "u1": 4, "i2": 5, "i1": 6, "O": _TEXT, "c8": 8, "i8": 9}
_CODES |= {"?": 10, "u2": 17, "c16": 18, "f2": 19, "u4": 22, "u8": 23}
CODES = {np.dtype(name): code for name, code in _CODES.items()}
_DTYPES = {code: np.dtype(dtype.newbyteorder("<").str) for dtype, code in CODES.items()}


def encode(array: Array) -> bytes:
    """The message that TensorFlow writes for an array whose dtype is in `CODES`."""
    code = CODES[array.dtype]
    if code == _TEXT:
        texts = [text.encode() if isinstance(text, str) else text for text in array.flat]
        content = b"".join([*(_varint(len(text)) for text in texts), *texts])
    else:  # Only 0 and 1 are bools to TensorFlow.
        content = array.astype(
            np.uint8 if array.dtype == bool else _DTYPES[code], copy=False
        ).tobytes()
    return _head(code, array.shape, len(content)) + content


@functools.lru_cache(1024)  # The rows of a batch have few different lengths.
def _head(code: int, shape: Shape, length: int) -> bytes:
    sides = (_sized(_SIDE, _number(_SIZE, size) if size else b"") for size in shape)
    head = _number(_DTYPE, code) + _sized(_SHAPE, b"".join(sides))
    return head + _varint(_CONTENT << 3 | _SIZED) + _varint(length) if length else head


def _varint(number: int) -> bytes:
    out = bytearray()
    while number > 0x7F:
        out.append(number & 0x7F | 0x80)
        number >>= 7
    out.append(number)
    return bytes(out)


def _number(field: int, number: int) -> bytes:
    return _varint(field << 3 | _VARINT) + _varint(number)


def _sized(field: int, payload: bytes) -> bytes:
    return _varint(field << 3 | _SIZED) + _varint(len(payload)) + payload


def decode(message: bytes) -> tuple[Array, Shape]:
    """The flat elements of a message, and its shape. A ValueError says what is wrong with it."""
    code, sides, content, strings = 0, b"", b"", []
    for field, wire, value in _fields(message):
        if (field, wire) == (_DTYPE, _VARINT):
            code = value
        elif (field, wire) == (_SHAPE, _SIZED):
            sides = value
        elif (field, wire) == (_CONTENT, _SIZED):
            content = value
        elif (field, wire) == (_STRINGS, _SIZED):
            strings.append(value)
    if code not in _DTYPES:
        raise ValueError(f"its dtype is number {code}, which is none of NumPy's")
    if len(sides) > _SHAPE_BYTES:
        raise ValueError(f"its shape takes {len(sides)} bytes, too many for a vector or a matrix")
    shape = _shape_of(sides)
    count, dtype = math.prod(shape), _DTYPES[code]
    if code == _TEXT:
        strings = _split(content, count) if content else strings
        if len(strings) != count:
            raise ValueError(f"it has {len(strings)} strings for shape {shape}")
        return np.fromiter(strings, object, count), shape
    if len(content) != count * dtype.itemsize:
        raise ValueError(f"it has {len(content)} bytes of content for {dtype} of shape {shape}")
    if dtype.kind == "b":  # A bool that is neither 0 nor 1 would confuse arithmetic.
        return np.frombuffer(content, np.uint8) != 0, shape
    return np.frombuffer(content, dtype), shape


@functools.lru_cache(1024)
def _shape_of(message: bytes) -> Shape:
    sides = (side for *tag, side in _fields(message) if tag == [_SIDE, _SIZED])
    return tuple(
        [0, *(size for *tag, size in _fields(side) if tag == [_SIZE, _VARINT])][-1]
        for side in sides
    )


def _split(content: bytes, count: int) -> list[bytes]:
    """Strings stored as all their lengths, and then all their bytes."""
    at, lengths = 0, []
    for _ in range(count):  # Each takes a byte at least, so a false count soon meets the end.
        length, at = _read_varint(content, at)
        lengths.append(length)
    if at + sum(lengths) != len(content):
        raise ValueError(f"its strings claim {sum(lengths)} bytes, and have {len(content) - at}")
    bounds = itertools.accumulate(lengths, initial=at)
    return [content[start:stop] for start, stop in itertools.pairwise(bounds)]


def _fields(message: bytes) -> Iterator[tuple[int, int, Any]]:
    """Each field's number, wire type and value, which is an integer or bytes."""
    at = 0
    while at < len(message):
        tag, at = _read_varint(message, at)
        field, wire = divmod(tag, 8)
        if field == 0 or wire not in (_VARINT, _SIZED, *_FIXED):
            raise ValueError(f"it has a field {field} of wire type {wire}")
        number, at = (_FIXED[wire], at) if wire in _FIXED else _read_varint(message, at)
        if wire == _VARINT:
            yield field, wire, number
            continue
        if number > len(message) - at:
            raise ValueError(f"a field claims {number} bytes, and {len(message) - at} are left")
        yield field, wire, message[at : at + number]
        at += number


def _read_varint(data: bytes, at: int) -> tuple[int, int]:
    if at < len(data) and data[at] < 0x80:
        return data[at], at + 1
    number = 0
    for i, byte in enumerate(data[at : at + 10]):
        number |= (byte & 0x7F) << 7 * i
        if byte < 0x80:
            return number, at + i + 1
    raise ValueError("a number in it is cut short or too long")
