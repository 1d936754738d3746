"""PyTorch tensors that require a gradient. Our results carry none, so none may be lost unasked."""

import functools
import sys
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def detached(tensor: Any, name: str) -> Any:
    """A PyTorch tensor out of its graph, if no gradient is lost by that."""
    if tensor.requires_grad and sys.modules["torch"].is_grad_enabled():
        raise TypeError(
            f"{name} requires a gradient, which the result would not carry; "
            "call .detach() on it, or work under torch.no_grad()"
        )
    return tensor.detach()


def needs_no_gradient(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Let a function that only ranks or measures take tensors that require a gradient."""

    @functools.wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        # Whoever holds a tensor has imported PyTorch, so we never need to.
        if (no_grad := getattr(sys.modules.get("torch"), "no_grad", None)) is None:
            return function(*args, **kwargs)
        with no_grad():
            return function(*args, **kwargs)

    return call
