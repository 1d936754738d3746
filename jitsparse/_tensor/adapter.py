"""The one adapter: SciPy input is answered in its own class, and all else with a SparseTensor."""

import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import scipy.sparse

from .._formats.convert import Sparse
from .._formats.read import is_sparse
from .._formats.scipy_write import write_in_class_of
from .._ops.arguments import as_iterable
from .tensor import SparseTensor, as_tensor


def adapt(operation: Callable[..., Any], *, sort: bool = True) -> Any:
    """The public form of an operation: it answers in the class of its first sparse argument.

    A result may share memory with that argument, and with no other. Without `sort`, the rows of a
    CSR or CSC result stay in the order in which the operation left them.
    """
    signature = inspect.signature(operation)

    @functools.wraps(operation)
    def public(*args: Any, **kwargs: Any) -> Any:
        if type(result := operation(*args, **kwargs)) is np.ndarray:
            return result
        if kwargs:
            args += tuple(kwargs[name] for name in signature.parameters if name in kwargs)
        return in_class_of(_first_sparse(args), result, sort=sort)

    return public


def adapt_join(operation: Callable[..., Any]) -> Any:
    """`adapt`, for an operation on several sparse arrays. An iterator gives them only once."""
    adapted = adapt(operation)

    @functools.wraps(adapted)
    def public(xs: Iterable[Any], *args: Any, **kwargs: Any) -> Any:
        return adapted(list(as_iterable(xs, "xs", "sparse arrays")), *args, **kwargs)

    return public


def in_class_of(template: Any, result: Any, *, sort: bool = True) -> Any:
    """Each sparse part of `result` in the class of a SciPy `template`, or else as a tensor."""
    if isinstance(result, Sparse):
        if scipy.sparse.issparse(template):
            return write_in_class_of(template, result, sort)
        is_same = isinstance(template, SparseTensor) and template.__coo__() is result
        return template if is_same else as_tensor(result)
    if type(result) in (list, tuple):
        return type(result)(in_class_of(template, part, sort=sort) for part in result)
    return result


def _first_sparse(arguments: Iterable[Any]) -> Any:
    for argument in arguments:
        if is_sparse(argument):
            return argument
        if isinstance(argument, list | tuple) and argument and is_sparse(argument[0]):
            return argument[0]
    return None
