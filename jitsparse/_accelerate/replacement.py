"""The functions that stand in for a library's own, and decide who answers a call."""

import functools
import inspect
from collections.abc import Callable
from time import perf_counter
from typing import Any

from .._runtime import get_num_threads
from .ledger import SERVED, count, this_thread
from .operands import OFF, Arguments, Declined, Setting, forced, require
from .subclasses import is_harmless, serve_subclass
from .table import Function, Method


def _acceptor(*functions: Callable[..., Any]) -> Callable[[int, tuple[str, ...]], bool]:
    """Tells whether all of them take so many positional arguments, and these keywords."""

    @functools.cache
    def accepts(positional: int, keywords: tuple[str, ...]) -> bool:
        try:
            for function in functions:
                inspect.signature(function).bind(*[None] * positional, **dict.fromkeys(keywords))
        except TypeError:
            return False
        return True

    return accepts


def function_replacement(row: Function, original: Callable[..., Any]) -> Callable[..., Any]:
    @functools.cache
    def load() -> tuple[Any, Any]:
        return row.server(), _acceptor(row.server(), original)

    def replacement(args: Arguments, kwargs: dict[str, Any]) -> Any:
        counted, size, outcome = this_thread.counted, Setting.size[0], SERVED
        start = perf_counter() - counted[0]
        try:
            try:
                require(size != OFF, "stopped")
                serve, accepts = load()
                require(accepts(len(args), tuple(kwargs)), "arguments")
                return serve(*args, **kwargs) if size else forced(serve, *args, **kwargs)
            except Declined as reason:
                outcome = reason.args[0]
            return original(*args, **kwargs)
        finally:
            count(row.name, outcome, counted, start)

    return replacement


@functools.cache
def method_replacement(cls: Any, method: Method, original: Callable[..., Any]) -> Any:
    name, serve, least, work = method.name, method.serve, method.least, method.work
    is_inherited, accepts = name not in vars(cls), _acceptor(serve, original)
    needs_threads, serve_other = method.needs_threads, functools.partial(serve_subclass, serve, cls)

    def replacement(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        counted, size, is_plain = this_thread.counted, Setting.size[0], type(self) is cls
        start, outcome = perf_counter() - counted[0], SERVED
        try:
            if not (is_plain or is_harmless(self, cls, name, args)):
                outcome = "a subclass"
                if is_inherited and isinstance(self, cls):  # Another of its bases may come first.
                    return getattr(super(cls, self), name)(*args, **kwargs)
            elif size and (amount := work(self, args)) < (least if size < 0 else size):
                outcome = "small input" if amount else "no faster here"
            elif not accepts(len(args) + 1, tuple(kwargs)):
                outcome = "arguments"
            elif needs_threads and size and get_num_threads() == 1:
                outcome = "one thread"
            else:
                own = serve if is_plain else serve_other
                try:
                    return (
                        own(self, *args, **kwargs) if size else forced(own, self, *args, **kwargs)
                    )
                except Declined as reason:
                    outcome = reason.args[0]
            return original(self, *args, **kwargs)
        finally:
            count(name, outcome, counted, start)

    def operator(self: Any, other: Any, /) -> Any:
        """The usual cases of `replacement`, without the cost of packing any arguments."""
        size = Setting.size[0]
        if type(self) is not cls or not size:
            return replacement(self, other)
        counted, outcome = this_thread.counted, SERVED
        start = perf_counter() - counted[0]
        try:
            if (amount := work(self, (other,))) < (least if size < 0 else size):
                outcome = "small input" if amount else "no faster here"
            else:
                try:
                    return serve(self, other)
                except Declined as reason:
                    outcome = reason.args[0]
            return original(self, other)
        finally:
            count(name, outcome, counted, start)

    function: Callable[..., Any] = (
        operator if name.startswith("__") and not needs_threads else replacement
    )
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
