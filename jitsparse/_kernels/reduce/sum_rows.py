"""The commonest fold, a weighted sum of rows of floats, with the totals held in registers.

The general loop keeps its totals in memory, and takes over twice as long on gathered rows.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types, uint64
from numba.extending import models, register_model

from ..._runtime import helper, kernel
from ..base.arrays import Array
from ..base.intrinsics import address_of, intrinsic, prefetch, splat
from .fold_loops import row_of

BLOCKS = (32, 8)
"""Columns summed at a time: the first of these that is no wider than a row."""
_AHEAD = 64  # Rows asked for before their turn.


class _Totals(types.Type):  # type: ignore[misc]
    """Numba's name for `lanes` float64 values in vector registers."""

    def __init__(self, lanes: int) -> None:
        self.lanes = lanes
        super().__init__(f"Totals{lanes}")


@register_model(_Totals)
class _TotalsModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, totals: _Totals) -> None:
        super().__init__(manager, totals, ir.VectorType(ir.DoubleType(), totals.lanes))


def _block_at(context: Any, builder: Any, array_type: Any, array: Any, at: Any, lanes: int) -> Any:
    block = ir.VectorType(context.get_data_type(array_type.dtype), lanes)
    return builder.bitcast(address_of(context, builder, array_type, array, at), block.as_pointer())


@intrinsic
def _zeros(typing: Any, lanes: Any) -> Any:
    if not isinstance(lanes, types.IntegerLiteral):
        return None  # Numba then asks again, with the constant's value.
    totals = _Totals(lanes.literal_value)
    return totals(lanes), lambda context, *_: context.get_value_type(totals)(None)


@intrinsic
def _add_block(typing: Any, totals: Any, data: Any, at: Any, weight: Any) -> Any:
    """``totals + weight * data[at : at + lanes]``"""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        block = builder.load(
            _block_at(context, builder, data, args[1], args[2], totals.lanes), align=1
        )
        terms = builder.fmul(
            builder.fpext(block, args[0].type), splat(builder, args[3], totals.lanes)
        )
        return builder.fadd(args[0], terms)

    return totals(totals, data, types.int64, types.float64), build


@intrinsic
def _store_block(typing: Any, totals: Any, out: Any, at: Any, divisor: Any) -> Any:
    """``out[at : at + lanes] = totals / divisor``"""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        block = _block_at(context, builder, out, args[1], args[2], totals.lanes)
        quotients = builder.fdiv(args[0], splat(builder, args[3], totals.lanes))
        narrow = ir.VectorType(context.get_data_type(out.dtype), totals.lanes)
        builder.store(builder.fptrunc(quotients, narrow), block, align=1)

    return types.none(totals, out, types.int64, types.float64), build


@helper
def _factor(factors: Array | None, i: int) -> Any:
    if factors is None:
        return 1.0
    return factors[uint64(i)]


@functools.cache
def sum_rows(lanes: int) -> Callable[..., bool]:
    """A loop with the contract of `Loops.runs_of_rows`, for rows of at least `lanes` floats."""

    @kernel
    def loop(
        data: Array,
        indices: Array | None,
        weights: Array | None,
        divisors: Array | None,
        starts: Array,
        stops: Array,
        entries: int,
        limit: int,
        out: Array,
        width: int,
    ) -> bool:
        passed_over, rows = False, len(data) // width
        for s in range(len(starts)):
            start, stop = max(starts[s], 0), min(stops[s], entries)
            if stop - start > limit:
                passed_over = True
                continue
            for block in range(0, width, lanes):
                column = min(block, width - lanes)  # The last block overlaps the one before it.
                totals = _zeros(lanes)
                for i in range(start, stop):
                    soon = np.int64(row_of(indices, min(i + _AHEAD, entries - 1), rows))
                    for j in range(0, lanes + 1, min(lanes, 16)):
                        prefetch(data, soon * width + column + j)
                    at = np.int64(row_of(indices, i, rows)) * width + column
                    totals = _add_block(totals, data, at, _factor(weights, i))
                _store_block(totals, out, s * width + column, _factor(divisors, s))
        return passed_over

    return loop
