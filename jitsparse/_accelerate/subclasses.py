"""Serving a subclass that overrides nothing which SciPy's own code would call."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .operands import Arguments, require

_NEVER_CALLED = {"__setitem__", "__repr__", "__str__", "__reduce__", "__reduce_ex__"}
_NEVER_CALLED |= {"__module__", "__doc__", "__dict__", "__weakref__", "__annotations__"}
_NEVER_CALLED |= {"__getstate__", "__firstlineno__", "__static_attributes__"}
_NEVER_CALLED |= {"__abstractmethods__", "_abc_impl", "__slotnames__"}
_MAKERS = {"__init__", "__new__", "copy"}
"""SciPy calls these only to make a matrix of the subclass. AnnData's views override them."""
_PRODUCTS = {"__matmul__", "__rmatmul__", "__mul__", "__rmul__"}
_MAKE_NONE = {"transpose", "tocsr", "tocsc", "tocoo", "toarray", "sum"}
_MAKE_NONE |= {"sort_indices", "sum_duplicates", "eliminate_zeros"}


@functools.lru_cache(64)
def _overrides(subclass: type, cls: type) -> set[str]:
    added = {name for base in subclass.__mro__ if base not in cls.__mro__ for name in vars(base)}
    return {name for name in added - _NEVER_CALLED if hasattr(cls, name)}


def is_harmless(m: Any, cls: type, name: str, arguments: Arguments) -> bool:
    """Whether SciPy's method of this name would run none of the subclass's own code."""
    if not isinstance(m, cls) or cls.__name__[:3] not in ("csr", "csc"):
        return False
    if not (overrides := _overrides(type(m), cls)):  # type: ignore[arg-type]
        return True
    is_dense_product = name in _PRODUCTS and arguments and type(arguments[0]) is np.ndarray
    return overrides <= _MAKERS and bool(is_dense_product or name in _MAKE_NONE)


def serve_subclass(serve: Callable[..., Any], cls: Any, m: Any, /, *args: Any, **kw: Any) -> Any:
    """Serve a plain matrix that has the same attributes, and so sees and makes the same changes."""
    subclass: Any = type(m)
    require(_overrides.__wrapped__(subclass, cls) == _overrides(subclass, cls), "a subclass")
    plain = cls.__new__(cls)
    plain.__dict__ = vars(m)
    result = serve(plain, *args, **kw)
    if type(result) is cls:
        result.__class__ = subclass
    return result
