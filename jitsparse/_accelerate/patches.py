"""Putting a replacement in place. Each function here returns the one that undoes its work."""

import functools
import inspect
import operator
import os
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

from .operands import Declined, require
from .replacement import function_replacement, method_replacement
from .table import Function, Method

Undo = Callable[[], None]


def _require_own(function: Any, library: str) -> None:
    folder = sys.modules[library].__path__[0] + os.sep
    is_own = inspect.isfunction(function) and function.__code__.co_filename.startswith(folder)
    require(is_own, "someone else has replaced it")


def patch_method(cls: Any, method: Method) -> Undo:
    """Set it on the class itself, so that other formats which inherit the same are untouched."""
    _require_own(original := getattr(cls, method.name, None), "scipy")
    return set_on_class(cls, method.name, method_replacement(cls, method, original))


def set_on_class(cls: Any, name: str, ours: Any) -> Undo:
    own = vars(cls).get(name)
    setattr(cls, name, ours)

    def undo() -> None:
        if vars(cls).get(name) is not ours:  # Someone has since put theirs over it.
            return
        if own is None:
            delattr(cls, name)
        else:
            setattr(cls, name, own)

    return undo


def _trampoline(*args: Any, _replacement: Any, **kwargs: Any) -> Any:
    return _replacement(args, kwargs)


@functools.cache
def _signature(function: Any, *made_of: object) -> str:
    """Finding these would take half the time of a switch."""
    return str(inspect.signature(function))


def patch_function(row: Function) -> Undo:
    """Change the code that the library's own function object runs, and rebind no name.

    Every reference to it, whenever it was taken, then reaches us, and it pickles as before. The
    library's decorators stay around it, and so still check the arguments.
    """
    try:
        function = inspect.unwrap(operator.attrgetter(row.name)(sys.modules[row.owner]))
    except AttributeError:
        raise Declined("this version does not have it") from None
    _require_own(function, row.owner.partition(".")[0])
    code, keywords = function.__code__, function.__kwdefaults__
    signature = _signature(function, code, repr((function.__defaults__, keywords)))
    is_known = signature in row.signatures and not function.__closure__
    require(is_known, "its signature is not one that we tested")

    original = FunctionType(code, function.__globals__, None, function.__defaults__)
    original.__kwdefaults__, original.__qualname__ = keywords, function.__qualname__
    # In this order, a call from another thread works between any two steps.
    function.__wrapped__ = original  # For `inspect.signature` and `inspect.getsource`.
    function.__kwdefaults__ = {
        **(keywords or {}),
        "_replacement": function_replacement(row, original),
    }
    function.__code__ = _trampoline.__code__

    def undo() -> None:
        function.__code__ = code
        function.__kwdefaults__ = keywords
        del function.__wrapped__

    return undo
