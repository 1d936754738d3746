"""The function that stands in for one of SciPy's methods, and decides who answers a call."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from .._runtime import get_num_threads
from .operands import Arguments, Declined, Sizes, forced, require
from .table import Function, Method
from .usage import SERVED, outcomes


def _acceptor(*functions: Callable[..., Any]) -> Callable[[int, tuple[str, ...]], bool]:
    """Tells whether all of them take so many positional arguments, and these keywords."""
    signatures = [inspect.signature(function) for function in functions]

    @functools.cache
    def accepts(positional: int, keywords: tuple[str, ...]) -> bool:
        try:
            for signature in signatures:
                signature.bind(*[None] * positional, **dict.fromkeys(keywords))
        except TypeError:
            return False
        return True

    return accepts


def function_replacement(row: Function, original: Callable[..., Any]) -> Callable[..., Any]:
    counts = outcomes[row.name]

    @functools.cache
    def load() -> tuple[Any, Any]:
        return row.server(), _acceptor(row.server(), original)

    def replacement(args: Arguments, kwargs: dict[str, Any]) -> Any:
        serve, accepts = load()
        try:
            require(accepts(len(args), tuple(kwargs)), "arguments")
            if Sizes.min_entries == 0:
                result = forced(serve, *args, **kwargs)
            else:
                result = serve(*args, **kwargs)
        except Declined as reason:
            counts[reason.args[0]] += 1
        else:
            counts[SERVED] += 1
            return result
        return original(*args, **kwargs)

    return replacement


@functools.cache
def method_replacement(cls: Any, method: Method, original: Callable[..., Any]) -> Any:
    name, serve, least, work = method.name, method.serve, method.least, method.work
    counts, is_inherited, accepts = outcomes[name], name not in vars(cls), _acceptor(serve)
    needs_threads, usual = method.needs_threads, {n for n in range(5) if accepts(n + 1, ())}

    def replacement(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        size = Sizes.min_entries
        if type(self) is not cls:
            counts["a subclass"] += 1
            if is_inherited and isinstance(self, cls):  # Another of its bases may come first.
                return getattr(super(cls, self), name)(*args, **kwargs)
        elif size != 0 and work(self, args) < (size or least):
            counts["small input"] += 1
        elif not (accepts(len(args) + 1, tuple(kwargs)) if kwargs else len(args) in usual):
            counts["arguments"] += 1
        elif needs_threads and size != 0 and get_num_threads() == 1:
            counts["one thread"] += 1
        else:
            try:
                if size == 0:
                    result = forced(serve, self, *args, **kwargs)
                else:
                    result = serve(self, *args, **kwargs)
            except Declined as reason:
                counts[reason.args[0]] += 1
            else:
                counts[SERVED] += 1
                return result
        return original(self, *args, **kwargs)

    def operator(self: Any, other: Any, /) -> Any:
        """The usual cases of `replacement`, without the cost of packing any arguments."""
        size = Sizes.min_entries
        if type(self) is not cls or size == 0:
            return replacement(self, other)
        if work(self, (other,)) < (size or least):
            counts["small input"] += 1
            return original(self, other)
        try:
            result = serve(self, other)
        except Declined as reason:
            counts[reason.args[0]] += 1
        else:
            counts[SERVED] += 1
            return result
        return original(self, other)

    function: Callable[..., Any] = operator if name.startswith("__") else replacement
    return _pickling_as_scipys(functools.wraps(original)(function), cls, name)


def _pickling_as_scipys(function: Callable[..., Any], cls: Any, name: str) -> Any:
    """`function`, as an object that a pickle names by the class and the method.

    A plain function cannot say how it is pickled, and a class of our own would slow each call. A
    cache that holds nothing is written in C, binds as a method does, and takes attributes.
    """
    method: Any = functools.lru_cache(maxsize=0)(function)
    method.__reduce_ex__ = lambda protocol: (getattr, (cls, name))
    method.__qualname__ = f"{cls.__name__}.{name}"
    return method
