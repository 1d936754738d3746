"""Vector registers as values in a kernel, for loops that LLVM does not vectorise well by itself.

A vector has a fixed number of lanes, which must be a constant. LLVM splits one that is wider than
the processor's registers. Numba's bounds checks do not reach in here: the caller proves every
lane of a load, a gather or a store in range.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import models, overload, register_model

from .intrinsics import address_of, intrinsic, splat


class Vector(types.Type):  # type: ignore[misc]
    """Numba's name for `lanes` numbers of one type in vector registers."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector_{dtype}_{lanes}")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def constant(number: Any) -> int | None:
    """The value of an argument. Where None is passed on, Numba asks again with the value known."""
    return number.literal_value if isinstance(number, types.IntegerLiteral) else None


def pointer_to(context: Any, builder: Any, array_type: Any, array: Any, at: Any, lanes: int) -> Any:
    block = ir.VectorType(context.get_data_type(array_type.dtype), lanes)
    return builder.bitcast(address_of(context, builder, array_type, array, at), block.as_pointer())


def to_float(context: Any, builder: Any, vector: Any, source: Any, target: Any) -> Any:
    """Convert a vector of floats from one width to another."""
    convert = builder.fpext if target.bitwidth > source.bitwidth else builder.fptrunc
    return convert(vector, ir.VectorType(context.get_data_type(target), vector.type.count))


@intrinsic
def broadcast(typing: Any, scalar: Any, lanes: Any) -> Any:
    if (n := constant(lanes)) is None:
        return None
    dtype = types.unliteral(scalar)
    return Vector(dtype, n)(dtype, lanes), lambda _, builder, __, args: splat(builder, args[0], n)


@intrinsic
def load(typing: Any, array: Any, at: Any, lanes: Any) -> Any:
    """``array[at : at + lanes]``"""
    if (n := constant(lanes)) is None:
        return None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(pointer_to(context, builder, array, args[0], args[1], n), align=1)

    return Vector(array.dtype, n)(array, types.int64, lanes), build


@intrinsic
def store(typing: Any, array: Any, at: Any, vector: Any) -> Any:
    """``array[at : at + lanes] = vector``, of the array's own dtype."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        to = pointer_to(context, builder, array, args[0], args[1], vector.lanes)
        builder.store(args[2], to, align=1)

    return types.none(array, types.int64, Vector(array.dtype, vector.lanes)), build


@intrinsic
def pack(typing: Any, scalars: Any) -> Any:
    """A tuple of numbers of one type as a vector."""
    result = Vector(scalars.dtype, scalars.count)

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        out = context.get_value_type(result)(None)
        for at, scalar in enumerate(cgutils.unpack_tuple(builder, args[0])):
            out = builder.insert_element(out, scalar, cgutils.int32_t(at))
        return out

    return result(scalars), build


@intrinsic
def lane(typing: Any, vector: Any, number: Any) -> Any:
    """``vector[number]``"""
    signature = vector.dtype(vector, types.int64)
    return signature, lambda _, builder, __, args: builder.extract_element(*args)


@intrinsic
def convert(typing: Any, vector: Any, like: Any) -> Any:
    """Floats as floats of the type of `like`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return to_float(context, builder, args[0], vector.dtype, like)

    return Vector(like, vector.lanes)(vector, like), build


@intrinsic
def zero_first(typing: Any, vector: Any, count: Any) -> Any:
    """The vector with its first `count` lanes set to 0."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        numbers = ir.VectorType(args[1].type, vector.lanes)(list(range(vector.lanes)))
        is_early = builder.icmp_signed("<", numbers, splat(builder, args[1], vector.lanes))
        return builder.select(is_early, args[0].type(None), args[0])

    return vector(vector, types.int64), build


@intrinsic
def count_below(typing: Any, counts: Any, scalar: Any, vector: Any) -> Any:
    """``counts + (scalar < vector)``, all signed integers of one type."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        is_below = builder.icmp_signed("<", splat(builder, args[1], vector.lanes), args[2])
        return builder.add(args[0], builder.zext(is_below, args[0].type))

    return vector(vector, vector.dtype, vector), build


@intrinsic
def lane_maximum(typing: Any, a: Any, b: Any) -> Any:
    """In each lane, `b` if it is the greater and else `a`. So a NaN in `b` is passed over."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        if isinstance(a.dtype, types.Float):
            compare = builder.fcmp_ordered
        else:
            compare = builder.icmp_signed if a.dtype.signed else builder.icmp_unsigned
        return builder.select(compare("<", *args), args[1], args[0])

    return a(a, a), build


@intrinsic
def any_outside(typing: Any, indices: Any, size: Any) -> Any:
    """Whether any lane is negative, or at least `size`. The indices' type must hold `size`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        is_outside = builder.icmp_unsigned(">=", args[0], splat(builder, args[1], indices.lanes))
        bits = builder.bitcast(is_outside, ir.IntType(indices.lanes))
        return builder.icmp_unsigned("!=", bits, bits.type(0))

    return types.boolean(indices, indices.dtype), build


@intrinsic
def lane_sum(typing: Any, vector: Any) -> Any:
    """The sum of the floats, always in one order: halves are added until one lane is left."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = args[0]
        while half := total.type.count // 2:
            total = builder.fadd(*(lanes_of(builder, total, at, half) for at in (0, half)))
        return builder.extract_element(total, cgutils.int32_t(0))

    return vector.dtype(vector), build


@intrinsic
def add_halves(typing: Any, vector: Any) -> Any:
    """The first half of the floats plus the second."""
    half = vector.lanes // 2

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(*(lanes_of(builder, args[0], at, half) for at in (0, half)))

    return Vector(vector.dtype, half)(vector), build


def lanes_of(builder: Any, vector: Any, first: int, count: int) -> Any:
    picks = ir.VectorType(cgutils.int32_t, count)(list(range(first, first + count)))
    return builder.shuffle_vector(vector, vector, picks)


def _define(operation: Callable[[Any, Any], Any], instruction: str) -> None:
    """Let an operator work on two vectors of floats, lane by lane."""

    @intrinsic
    def lanewise(typing: Any, a: Any, b: Any) -> Any:
        return a(a, a), lambda _, builder, __, args: getattr(builder, instruction)(*args)

    def choose(a, b):  # type: ignore[no-untyped-def]  # Numba compares this with the lambda.
        return (lambda a, b: lanewise(a, b)) if isinstance(a, Vector) else None  # noqa: PLW0108

    overload(operation, jit_options={"forceinline": True})(choose)


_INSTRUCTIONS = {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul"}
for _operation in _INSTRUCTIONS:
    _define(_operation, _INSTRUCTIONS[_operation])
