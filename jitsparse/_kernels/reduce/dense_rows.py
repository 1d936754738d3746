"""Part of a row of dense floats in vector registers, whatever its width.

A row is cut into panels that fit the registers, and a panel into blocks of a few lanes. The last
panel of a row, and the last block of a panel, overlap the one before, so nothing is read or written
past the end and no loop has a remainder.
"""

import functools
import math
from typing import Any, NamedTuple

from numba import types

from ..._runtime import has_feature, helper
from ..base.arrays import Array
from ..base.intrinsics import call, intrinsic, prefetch, splat
from ..base.simd import Vector, constant, pointer_to, to_float


class Layout(NamedTuple):
    panel: int
    """Columns in a panel: more than `blocks` - 1 blocks hold, and at least one whole block."""
    blocks: int
    lanes: int

    def starts(self, width: int) -> list[int]:
        """The first column of each panel."""
        return [min(start, width - self.panel) for start in range(0, width, self.panel)]


@functools.lru_cache(256)
def layout_of(width: int, total_size: int = 8) -> Layout:
    """For rows of at least two floats. A panel's totals take eight registers at most."""
    register = 64 if has_feature("avx512f") else 32
    panels = math.ceil(width * total_size / (8 * register))
    lanes = min(1 << width.bit_length() - 1, 64 // total_size)
    if lanes * total_size > register and lanes < width <= 3 * lanes // 2:
        lanes //= 2  # Three registers hold what two blocks would spread over four.
    blocks = math.ceil(width / panels / lanes)
    return Layout(min(blocks * lanes, width), blocks, lanes)


def _blocks(builder: Any, at: Any, panel: Any, blocks: int, lanes: int) -> list[Any]:
    """Where each block starts."""
    offsets = [at.type(block * lanes) for block in range(blocks - 1)]
    return [builder.add(at, offset) for offset in (*offsets, builder.sub(panel, at.type(lanes)))]


@intrinsic
def load_panel(typing: Any, array: Any, at: Any, panel: Any, blocks: Any, lanes: Any) -> Any:
    """``array[at : at + panel]`` as a tuple of vectors."""
    if (count := constant(blocks)) is None or (n := constant(lanes)) is None:
        return None
    result = types.UniTuple(Vector(array.dtype, n), count)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        starts = _blocks(builder, args[1], args[2], count, n)
        pointers = (pointer_to(context, builder, array, args[0], start, n) for start in starts)
        return context.make_tuple(builder, result, [builder.load(p, align=1) for p in pointers])

    return result(array, types.int64, types.int64, blocks, lanes), build


@intrinsic
def store_panel(typing: Any, array: Any, at: Any, panel: Any, totals: Any, divisor: Any) -> Any:
    """``array[at : at + panel] = totals / divisor``, where the divisor may be None."""
    block, by = totals.dtype, divisor if divisor == types.none else totals.dtype.dtype

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        starts = _blocks(builder, args[1], args[2], totals.count, block.lanes)
        for number, start in enumerate(starts):
            total = builder.extract_value(args[3], number)
            if divisor != types.none:
                total = builder.fdiv(total, splat(builder, args[4], block.lanes))
            to = pointer_to(context, builder, array, args[0], start, block.lanes)
            builder.store(to_float(context, builder, total, block.dtype, array.dtype), to, align=1)

    return types.none(array, types.int64, types.int64, totals, by), build


@intrinsic
def zero_panel(typing: Any, zero: Any, blocks: Any, lanes: Any) -> Any:
    """Totals of the type of `zero`."""
    if (count := constant(blocks)) is None or (n := constant(lanes)) is None:
        return None
    result = types.UniTuple(Vector(zero, n), count)
    return result(zero, blocks, lanes), lambda context, *_: context.get_value_type(result)(None)


@intrinsic
def add_scaled(typing: Any, totals: Any, weight: Any, row: Any) -> Any:
    """``totals + weight * row``, in the type of the totals."""
    lanes, dtype = row.dtype.lanes, totals.dtype.dtype
    # A product of two float32 is exact in float64, so fusing it with the sum changes no bit.
    may_fuse = weight == row.dtype.dtype == types.float32
    fused = f"llvm.fmuladd.v{lanes}f{dtype.bitwidth}"

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        factor, sums = splat(builder, context.cast(builder, args[1], weight, dtype), lanes), []
        for number in range(totals.count):
            total, block = (builder.extract_value(args[i], number) for i in (0, 2))
            block = to_float(context, builder, block, row.dtype.dtype, dtype)
            sums.append(
                call(builder, fused, total.type, block, factor, total)
                if may_fuse
                else builder.fadd(total, builder.fmul(block, factor))
            )
        return context.make_tuple(builder, totals, sums)

    return totals(totals, weight, row), build


@intrinsic
def multiply_panels(typing: Any, a: Any, b: Any) -> Any:
    """``a * b`` in float64."""
    result = types.UniTuple(Vector(types.float64, a.dtype.lanes), a.count)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def block(panel: Any, number: int) -> Any:
            own = builder.extract_value(panel, number)
            return to_float(context, builder, own, a.dtype.dtype, types.float64)

        products = [builder.fmul(block(args[0], n), block(args[1], n)) for n in range(a.count)]
        return context.make_tuple(builder, result, products)

    return result(a, a), build


@helper
def prefetch_panel(array: Array, at: int, panel: int, blocks: int, lanes: int) -> None:
    for column in range(0, blocks * lanes - lanes + 1, 64 // array.itemsize):
        prefetch(array, at + column)
    prefetch(array, at + panel - 1)
