"""Unaligned access to bytes, and CRC-32C steps. Numba's bounds checks do reach in here."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ..arrays import Array
from ..intrinsics import address_of, intrinsic

STACK_WORDS = 100


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, size: Any) -> Any:
    """The address of `size` bytes from position `at` of a byte array."""
    if context.enable_boundscheck:
        places = builder.add(
            context.make_array(array_type)(context, builder, array).nitems, at.type(1)
        )
        for position in (at, size, builder.add(at, size)):
            cgutils.do_boundscheck(context, builder, position, places)
    return address_of(context, builder, array_type, array, at)


@intrinsic
def load(typing: Any, data: Any, at: Any) -> Any:
    """Eight bytes as a little-endian int64, which is the order of all that Numba runs on."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        word = ir.IntType(64)
        address = _address(context, builder, data, args[0], args[1], word(8))
        return builder.load(builder.bitcast(address, word.as_pointer()), align=1)

    return types.int64(data, types.int64), build


@intrinsic
def copy_bytes(typing: Any, out: Any, to: Any, data: Any, at: Any, size: Any) -> Any:
    """``out[to : to + size] = data[at : at + size]``, for two different byte arrays."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        target = _address(context, builder, out, args[0], args[1], args[4])
        source = _address(context, builder, data, args[2], args[3], args[4])
        cgutils.raw_memcpy(builder, target, source, args[4], 1)

    return types.none(out, types.int64, data, types.int64, types.int64), build


@intrinsic
def stack_words(typing: Any) -> Any:
    """A pointer to `STACK_WORDS` int64 on the caller's stack. Its indices are never checked."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once(builder, ir.IntType(64), size=STACK_WORDS)

    return types.CPointer(types.int64)(), build


def _remainders() -> Array:
    """Row k holds the CRC of each byte followed by k zero bytes."""
    row, rows = np.arange(256, dtype=np.uint32), []
    for _ in range(8):
        for _ in range(8):
            row = (row >> 1) ^ (row & 1) * np.uint32(0x82F63B78)
        rows.append(row)
    return np.array(rows)


_REMAINDERS = _remainders()


def _crc_step(size: int, instruction: str, register: int) -> Callable[..., Any]:
    def by_table(crc: int, word: int) -> int:
        word ^= crc
        crc >>= 4 * size  # In two halves, since a shift by 64 is undefined.
        crc >>= 4 * size
        for i in range(size):
            crc ^= _REMAINDERS[size - 1 - i, (word >> 8 * i) & 0xFF]
        return crc

    def step(typing: Any, crc: Any, word: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            if "+crc32" not in context.codegen().magic_tuple()[2].split(","):
                return context.compile_internal(builder, by_table, signature, args)
            kinds = ir.IntType(register), ir.IntType(8 * size)
            function = cgutils.get_or_insert_function(
                builder.module, ir.FunctionType(kinds[0], kinds), instruction
            )
            result = builder.call(function, list(map(builder.trunc, args, kinds)))
            return builder.zext(result, args[0].type)

        return types.int64(types.int64, types.int64), build

    step.__name__ = f"crc_of_{size}"
    return intrinsic(step)


# The CRC after the low byte, or all eight bytes, of a word. x86 has instructions for both.
crc_byte = _crc_step(1, "llvm.x86.sse42.crc32.32.8", 32)
crc_word = _crc_step(8, "llvm.x86.sse42.crc32.64.64", 64)
