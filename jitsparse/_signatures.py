"""The signatures that `help` and Jupyter show: names and defaults, without annotations.

Python spells an annotation out in full, and one ``ArrayLike`` takes 300 characters. Type checkers
read the source, and `typing.get_type_hints` the annotations, so neither loses anything.
"""

import inspect
from collections.abc import Iterator
from types import FunctionType
from typing import Any


def shorten(namespace: dict[str, Any]) -> None:
    """Do so for what a module has imported of its ``__all__``, and for the methods of classes."""
    for name in namespace.keys() & namespace["__all__"]:
        for function in _functions(namespace[name]):
            parameters = inspect.signature(function).parameters.values()
            bare = [parameter.replace(annotation=parameter.empty) for parameter in parameters]
            vars(function)["__signature__"] = inspect.Signature(bare)


def _functions(x: Any) -> Iterator[FunctionType]:
    if isinstance(x, type):
        for cls in (cls for cls in x.__mro__ if cls.__module__.startswith("jitsparse.")):
            for name, member in vars(cls).items():
                if name.startswith("__") or not name.startswith("_"):
                    yield from _functions(member)
    elif isinstance(function := getattr(x, "__func__", x), FunctionType):
        yield function
