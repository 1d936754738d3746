"""A hash of all that a kernel is compiled from.

Compiled code holds the code of every function that it calls and the value of every constant that it
names. So we follow the names in its bytecode. An edit to anything else leaves the hash as it was.
"""

import enum
import hashlib
import sys
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types

_PACKAGE = __name__.partition(".")[0]


def fingerprint(*roots: Any) -> bytes:
    """The same in every process. Other packages count by name, so add their versions."""
    digest, waiting, seen = hashlib.sha256(), list(roots), dict[int, tuple[int, Any]]()
    while waiting:
        thing = waiting.pop()
        if callable(thing) and id(thing) in seen:
            digest.update(b"again %d;" % seen[id(thing)][0])
            continue
        if callable(thing):
            seen[id(thing)] = len(seen), thing
        label, parts = _describe(thing)
        digest.update(f"{label!r} of {len(parts)};".encode())
        waiting += parts
    return digest.digest()


def _describe(thing: Any) -> tuple[Any, list[Any]]:
    """What is particular to a thing, and the other things that it is made of."""
    if isinstance(thing, CodeType):
        shape = thing.co_argcount, thing.co_names, thing.co_varnames, thing.co_exceptiontable
        return (thing.co_code, shape), list(thing.co_consts)
    if isinstance(thing, tuple | list):
        return getattr(thing, "_fields", type(thing).__name__), list(thing)
    if isinstance(thing, dict):
        return "dict", list(thing.items())
    if isinstance(thing, set | frozenset):
        return "set", sorted(thing, key=repr)
    if isinstance(thing, np.ndarray):
        return (thing.dtype, thing.shape, thing.tobytes()), []
    if isinstance(thing, types.BaseTuple):  # The type of an argument, which does not name fields.
        return getattr(thing, "fields", ()), list(thing)
    if isinstance(thing, ModuleType):
        return thing.__name__, []
    if not hasattr(thing, "__qualname__"):
        return thing, []
    module = getattr(thing, "__module__", None)
    return (module, thing.__qualname__), _parts(thing) if _is_ours(module) else []


def _parts(thing: Any) -> list[Any]:
    """Of one of our functions or classes."""
    if hasattr(thing, "__wrapped__"):  # A compiled function, an intrinsic or a cached function.
        return [thing.__wrapped__, getattr(thing, "targetoptions", None)]
    if isinstance(thing, FunctionType):
        cells = [cell.cell_contents for cell in thing.__closure__ or ()]
        return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, cells, _named_by(thing)]
    if isinstance(thing, enum.EnumType):
        return list(thing)
    if not isinstance(thing, type):
        return [repr(thing)]
    own = [member for member in vars(thing).values() if isinstance(member, FunctionType)]
    if issubclass(thing, types.Type):  # Its module teaches Numba its model and its operators.
        home = thing.__module__
        members = (x for name, x in vars(sys.modules[home]).items() if not name.startswith("__"))
        own += (x for x in members if getattr(x, "__module__", home) == home)
    return [getattr(thing, "_fields", ()), own]


def _named_by(function: FunctionType) -> list[Any]:
    """The globals that it names, and the members that it may take from our modules among them."""
    names = sorted(set(_names(function.__code__)))
    found = [function.__globals__[name] for name in names if name in function.__globals__]
    modules = [vars(x) for x in found if isinstance(x, ModuleType) and _is_ours(x.__name__)]
    return found + [module[name] for module in modules for name in names if name in module]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_ours(module: str | None) -> bool:
    return (module or "").partition(".")[0] == _PACKAGE
