"""A few rows of a matrix product at a time, to be used while they are in the first-level cache.

On short vectors BLAS spends a fifth of its time clearing and writing a whole tile, which the
selector must then read back.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types, uint64
from numba.core import cgutils

from ..._runtime import has_feature, kernel
from ..base.arrays import Array, aligned_empty
from ..base.intrinsics import LANES, call, intrinsic, splat

ROWS = 6
"""With two registers of totals for each, they leave four of AVX2's sixteen for the operands."""
_DEEPEST = 256
_PANEL_BYTES = 1 << 18  # Well within the second-level cache.


def panel_width(rows: int, depth: int, dtype: np.dtype[Any]) -> int:
    """How many items to pack at a time; 0 where BLAS is faster, or has not been compared."""
    if rows < 8 * ROWS or not 0 < depth <= _DEEPEST or not has_feature("fma"):
        return 0
    return min(_PANEL_BYTES // (depth * dtype.itemsize * LANES), 16) * LANES


def _aligned(shape: tuple[int, int], dtype: np.dtype[Any]) -> Array:
    """Zeros that start on a cache line."""
    zeros = aligned_empty(shape[0] * shape[1], dtype).reshape(shape)
    zeros.fill(0)
    return zeros


def workspace(width: int, depth: int, dtype: np.dtype[Any]) -> tuple[Array, Array]:
    """Room for a panel of up to `width` items, and for `ROWS` rows of their scores."""
    return _aligned((width // LANES * (depth + 1), LANES), dtype), _aligned((ROWS, width), dtype)


@kernel
def pack(items: Array, bias: Array, panel: Array) -> None:
    """Give each `LANES` items a row of the panel for each factor, and one for the bias."""
    depth = items.shape[1]
    for item in range(len(items)):
        first, lane = item // LANES * (depth + 1), uint64(item % LANES)
        for j in range(depth):
            panel[uint64(first + j), lane] = items[item, j]
        panel[uint64(first + depth), lane] = bias[item]


@intrinsic
def multiply(typing: Any, vectors: Any, first: Any, panel: Any, column: Any, out: Any) -> Any:
    """Fill ``out[:, column : column + LANES]`` with the scores of `ROWS` vectors from `first` on.

    The caller proves these in range, and `column` a multiple of `LANES`.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        left, right, to = (
            context.make_array(signature.args[i])(context, builder, args[i]) for i in (0, 2, 4)
        )
        depth, width = (builder.extract_value(array.shape, 1) for array in (left, to))
        number, bits = cgutils.intp_t, out.dtype.bitwidth
        lanes = 2 * (512 if has_feature("avx512f") else 256) // bits
        block = ir.VectorType(context.get_data_type(out.dtype), lanes)
        fused = f"llvm.fmuladd.v{lanes}f{bits}"

        def at(array: Any, row: Any, stride: Any, offset: Any, kind: Any = block) -> Any:
            index = builder.add(builder.mul(row, stride), offset)
            return builder.bitcast(builder.gep(array.data, [index]), kind.as_pointer())

        top = builder.mul(builder.udiv(args[3], number(LANES)), builder.add(depth, number(1)))
        for lane in map(number, range(0, LANES, lanes)):
            totals = [cgutils.alloca_once_value(builder, block(None)) for _ in range(ROWS)]
            with cgutils.for_range(builder, depth) as loop:
                row = builder.add(top, loop.index)
                items = builder.load(at(right, row, number(LANES), lane), align=1)
                for r, total in enumerate(totals):
                    own = builder.add(args[1], number(r))
                    x = builder.load(at(left, own, depth, loop.index, block.element))
                    terms = splat(builder, x, lanes), items, builder.load(total)
                    builder.store(call(builder, fused, block, *terms), total)
            bias = builder.load(at(right, builder.add(top, depth), number(LANES), lane), align=1)
            for r, total in enumerate(totals):
                scores = builder.fadd(builder.load(total), bias)
                builder.store(scores, at(to, number(r), width, builder.add(args[3], lane)), align=1)

    return types.none(vectors, types.int64, panel, types.int64, out), build
