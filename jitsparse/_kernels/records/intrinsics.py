"""Unaligned access to bytes, and CRC-32C steps. Numba's bounds checks do reach in here."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from ..._runtime import has_feature
from ..base.arrays import Array
from ..base.intrinsics import address_of, call, intrinsic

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
def load_from(typing: Any, address: Any) -> Any:
    """The int64 at an aligned address, which nothing checks."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(builder.inttoptr(args[0], args[0].type.as_pointer()))

    return types.int64(types.int64), build


@intrinsic
def copy_from(typing: Any, out: Any, to: Any, address: Any, size: Any) -> Any:
    """As `copy_bytes`, from an address that nothing checks."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        target = _address(context, builder, out, args[0], args[1], args[3])
        source = builder.inttoptr(args[2], cgutils.voidptr_t)
        cgutils.raw_memcpy(builder, target, source, args[3], 1)

    return types.none(out, types.int64, types.int64, types.int64), build


@intrinsic
def stack_words(typing: Any) -> Any:
    """A pointer to `STACK_WORDS` int64 on the caller's stack. Its indices are never checked."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return cgutils.alloca_once(builder, ir.IntType(64), size=STACK_WORDS)

    return types.CPointer(types.int64)(), build


@intrinsic
def rarely_called(typing: Any) -> Any:
    """Keep the function that says so out of its callers' loops, and out of their registers."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.function.attributes.discard("alwaysinline")
        builder.function.attributes.add("noinline")
        builder.function.attributes.add("cold")

    return types.none(), build


def _squeeze(word: int) -> int:
    word = word & 0x007F007F007F007F | (word & 0x7F007F007F007F00) >> 1
    word = word & 0x00003FFF00003FFF | (word & 0x3FFF00003FFF0000) >> 2
    return word & 0x0FFFFFFF | (word >> 32) << 28


@intrinsic
def low_sevens(typing: Any, word: Any) -> Any:
    """The low seven bits of each of a word's bytes, side by side."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # AMD's processors before Zen 3 have the instruction, but take hundreds of cycles over it.
        is_slow = context.codegen().magic_tuple()[1] in ("bdver4", "znver1", "znver2")
        if is_slow or not has_feature("bmi2"):
            return context.compile_internal(builder, _squeeze, signature, args)
        mask = args[0].type(0x7F7F7F7F7F7F7F7F)
        return call(builder, "llvm.x86.bmi.pext.64", mask.type, args[0], mask)

    return types.int64(types.int64), build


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
            if not has_feature("crc32"):
                return context.compile_internal(builder, by_table, signature, args)
            kinds = ir.IntType(register), ir.IntType(8 * size)
            result = call(builder, instruction, kinds[0], *map(builder.trunc, args, kinds))
            return builder.zext(result, args[0].type)

        return types.int64(types.int64, types.int64), build

    step.__name__ = f"crc_of_{size}"
    return intrinsic(step)


# The CRC after the low byte, or all eight bytes, of a word. x86 has instructions for both.
crc_byte = _crc_step(1, "llvm.x86.sse42.crc32.32.8", 32)
crc_word = _crc_step(8, "llvm.x86.sse42.crc32.64.64", 64)
