"""Machine operations that Numba has no spelling for. LLVM lowers each for any processor."""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from ..._runtime import intrinsic as intrinsic

LANES = 64
"""Elements that `lanes_above` and `lanes_from` test at once."""


def call(builder: Any, name: str, result: Any, *args: Any) -> Any:
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), args)


def address_of(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


def splat(builder: Any, scalar: Any, lanes: int) -> Any:
    first = builder.insert_element(
        ir.VectorType(scalar.type, lanes)(None), scalar, cgutils.int32_t(0)
    )
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, lanes)(None))


@intrinsic
def bit_length(typing: Any, word: Any) -> Any:
    """As ``int.bit_length``, of a uint64."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.sub(args[0].type(64), builder.ctlz(args[0], cgutils.false_bit))

    return types.int64(types.uint64), build


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """The position of the lowest set bit of a uint64."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], cgutils.false_bit)

    return types.uint64(types.uint64), build


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    """As ``int.bit_count``, of a uint64."""
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


def _prefetch(name: str, locality: int) -> Callable[..., Any]:
    def ask(typing: Any, array: Any, index: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            address = builder.bitcast(address_of(context, builder, array, *args), cgutils.voidptr_t)
            read, level, data = (cgutils.int32_t(flag) for flag in (0, locality, 1))
            call(builder, "llvm.prefetch.p0", ir.VoidType(), address, read, level, data)

        return types.none(array, types.int64), build

    ask.__name__ = name
    return intrinsic(ask)


# Both ask for the cache line of a flat element, and never fault, whatever the index. The first
# fills the second-level cache, which can wait for more lines at once than the first level.
prefetch = _prefetch("prefetch", 2)
prefetch_near = _prefetch("prefetch_near", 3)


def _arithmetic(name: str, operation: Callable[[Any, Any], Any]) -> Callable[..., Any]:
    def combine(typing: Any, total: Any, term: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            if isinstance(total, types.Float) and operation is operator.add:
                return builder.fadd(*args, flags=["reassoc"])
            return context.get_function(operation, signature)(builder, args)

        return total(total, total), build

    combine.__name__ = name
    return intrinsic(combine)


# Both convert the second argument to the type of the first. A loop may regroup sums to vectorise.
add = _arithmetic("add", operator.add)
multiply = _arithmetic("multiply", operator.mul)


def _extreme(name: str, wins: str) -> Callable[..., Any]:
    def choose(typing: Any, best: Any, other: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            if isinstance(best, types.Float) and binding.llvm_version_info < (17,):
                # These lack the instruction on x86, and would abort the process.
                is_nan = builder.fcmp_unordered("uno", args[0], args[0])
                return builder.select(builder.or_(builder.fcmp_ordered(wins, *args), is_nan), *args)
            if isinstance(best, types.Float):
                return call(builder, f"llvm.{name}.f{best.bitwidth}", args[0].type, *args)
            compare = builder.icmp_signed if best.signed else builder.icmp_unsigned
            return builder.select(compare(wins, *args), *args)

        return best(best, best), build

    choose.__name__ = name
    return intrinsic(choose)


# As NumPy's: NaN propagates. Unlike a comparison written out, a loop of these vectorises.
maximum = _extreme("maximum", ">")
minimum = _extreme("minimum", "<")


def _lanes(name: str, passes: str) -> Callable[..., Any]:
    def test(typing: Any, array: Any, start: Any, threshold: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            vector = ir.VectorType(args[2].type, LANES)
            address = address_of(context, builder, array, args[0], args[1])
            block = builder.load(builder.bitcast(address, vector.as_pointer()), align=1)
            thresholds = splat(builder, args[2], LANES)
            if isinstance(array.dtype, types.Float):
                compare = builder.fcmp_unordered
            else:
                compare = builder.icmp_signed if array.dtype.signed else builder.icmp_unsigned
            return builder.bitcast(compare(passes, block, thresholds), ir.IntType(LANES))

        return types.uint64(array, types.int64, array.dtype), build

    test.__name__ = name
    return intrinsic(test)


# Bit j is set if array[start + j] is above `threshold` (or at it, for `lanes_from`), or is NaN.
# The caller proves start + LANES <= len(array): Numba's bounds checks do not reach in here.
lanes_above = _lanes("lanes_above", ">")
lanes_from = _lanes("lanes_from", ">=")


@intrinsic
def copy_range(typing: Any, source: Any, start: Any, count: Any, out: Any, at: Any) -> Any:
    """``out[at : at + count] = source[start : start + count]`` by `memmove`, for one dtype.

    The caller proves both ranges in bounds. On short ranges a loop takes several times as long.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        to = address_of(context, builder, out, args[3], args[4])
        at_source = address_of(context, builder, source, args[0], args[1])
        size = context.get_abi_sizeof(context.get_data_type(out.dtype))
        cgutils.raw_memmove(builder, to, at_source, args[2], size)

    signature = types.none(source, types.int64, types.int64, out, types.int64)
    return (signature, build) if source.dtype == out.dtype else None


@intrinsic
def choose(typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """``if_true if condition else if_false``, for a condition that a branch would mispredict."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        condition, *choices = args
        if isinstance(if_true, types.Float):  # x86 has no conditional move for floats.
            choices = [builder.bitcast(x, ir.IntType(if_true.bitwidth)) for x in choices]
            same = ir.FunctionType(choices[0].type, [choices[0].type])
            # An empty instruction hides where the bits came from, or LLVM would undo the casts.
            choices = [builder.asm(same, "", "=r,0", [x], False) for x in choices]
        chosen = builder.select(condition, *choices)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return builder.bitcast(chosen, args[1].type)

    return if_true(types.boolean, if_true, if_true), build


@intrinsic
def or_zero(typing: Any, total: Any, keep: Any) -> Any:
    """``total if keep else 0``. Written out for a float64, it becomes a branch before AVX-512."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if total != types.float64:
            return builder.select(args[1], args[0], args[0].type(None))
        totals = splat(builder, args[0], 2)
        mask = splat(builder, builder.sext(args[1], ir.IntType(64)), 2)
        kept = builder.and_(builder.bitcast(totals, mask.type), mask)
        return builder.extract_element(builder.bitcast(kept, totals.type), cgutils.int32_t(0))

    return total(total, types.boolean), build


@intrinsic
def add_in_any_order(typing: Any, total: Any, term: Any) -> Any:
    """``total + term``, real or complex. A loop of these may keep a total in each lane."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if isinstance(total, types.Float):
            return builder.fadd(*args, flags=["reassoc"])
        result = args[0]
        for part in 0, 1:
            parts = (builder.extract_value(number, part) for number in args)
            result = builder.insert_value(result, builder.fadd(*parts, flags=["reassoc"]), part)
        return result

    return total(total, total), build
