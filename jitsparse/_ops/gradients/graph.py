"""Joining a NumPy result to PyTorch's graph. Whoever holds a tensor has imported PyTorch."""

import functools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._formats.inputs import as_numbers

Tensor = Any
Backward = Callable[..., Sequence[Tensor | None]]


def wants_gradient(*operands: Any) -> bool:
    """Whether gradients are on, and a dense tensor among the operands requires one."""
    torch: Any = sys.modules.get("torch")
    tensor: Any = getattr(torch, "Tensor", ())
    for x in operands:
        if isinstance(x, tensor) and x.requires_grad:
            return x.layout == torch.strided and torch.is_grad_enabled()
    return False


def is_tensor(x: Any) -> bool:
    return isinstance(x, sys.modules["torch"].Tensor)


def without_graph(x: Any) -> Any:
    """A sparse tensor stays in its graph, so that the operation refuses it."""
    return x.detach() if is_tensor(x) and x.layout == sys.modules["torch"].strided else x


def tensor_of(x: Any) -> Tensor:
    """A result of ours as a tensor, in the same memory."""
    return x if is_tensor(x) else sys.modules["torch"].from_numpy(np.require(x, requirements="W"))


def as_torch(x: Any) -> Tensor:
    """A tensor as it is, and other numbers as a copy, which the caller cannot change any more."""
    if is_tensor(x):
        return x
    array = as_numbers(x, "x")
    return tensor_of(array.astype(array.dtype.newbyteorder("="), order="C"))


def attach(
    result: Any,
    operands: Sequence[Any],
    backward: Backward,
    saved: Sequence[Tensor | None] = (),
    saves_result: bool = False,
) -> Tensor:
    """`result` as a tensor that was computed from `operands`.

    ``backward(gradient, *saved)`` returns a gradient, or None, for each operand. With
    `saves_result`, the result is its last argument. PyTorch refuses a backward pass if a saved
    tensor was changed in place, so no more should be saved than is needed.
    """
    return _node().apply((result, backward, saved, saves_result), *operands)


@functools.cache
def _node() -> Any:
    torch = sys.modules["torch"]

    class Jitsparse(torch.autograd.Function):  # type: ignore[name-defined,misc]
        @staticmethod
        def forward(context: Any, step: tuple[Any, ...], *operands: Any) -> Tensor:
            array, context.rule, saved, saves_result = step
            result = tensor_of(array)
            context.save_for_backward(*saved, *[result] * saves_result)
            context.is_complex = [is_tensor(x) and x.is_complex() for x in operands]
            return result

        @staticmethod
        def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
            found = context.rule(gradient, *context.saved_tensors)
            return None, *(
                x if x is None or is_complex else x.real
                for x, is_complex in zip(found, context.is_complex, strict=True)
            )

    return Jitsparse
