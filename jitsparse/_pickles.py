"""Pickles name only public modules, which leaves the files free to move.

A function is pickled under its ``__module__``, which is set to the public one. That of a class has
to stay true, since `inspect` and Jupyter find its source by it. So its instances are pickled as a
call of the public module's ``_restore``. That name and its arguments are part of the stored format.
"""

import copyreg
import sys
from types import ModuleType
from typing import Any

# Release 0.1.0 pickled a function, as in a scikit-learn pipeline, under its private module.
_RELEASED_MODULES = (
    *("_ops.arithmetic", "_ops.axes", "_ops.batches", "_ops.dense", "_ops.distributions"),
    *("_ops.embedding", "_ops.ids", "_ops.indexing", "_ops.join", "_ops.matmul", "_ops.ragged"),
    *("_ops.reduce", "_ops.rows", "_ops.scipy_out", "_ops.serialize", "_ops.sort", "_ops.split"),
    *("_ops.segments", "_ops.text", "_tensor.convert", "_tensor.frames"),
)


def pickle_by_public_names(module: ModuleType) -> None:
    """Make the functions and the classes in a module's ``__all__`` pickle as members of it."""

    def _restore(name: str, is_called: bool, *arguments: Any) -> Any:
        cls = getattr(module, name)
        return cls(*arguments) if is_called else cls.__new__(cls, *arguments)

    def reduce(instance: Any) -> tuple[Any, ...]:
        make, arguments, *state = instance.__reduce_ex__(2)
        is_called = make is type(instance)  # Otherwise it is `__new__`, and is given the class.
        own = arguments if is_called else arguments[1:]
        return _restore, (type(instance).__name__, is_called, *own), *state

    _restore.__module__, _restore.__qualname__ = module.__name__, _restore.__name__
    vars(module)[_restore.__name__] = _restore
    for public in map(vars(module).__getitem__, module.__all__):
        if isinstance(public, type):
            copyreg.pickle(public, reduce)
        else:
            public.__module__ = module.__name__


def keep_released_modules(package: ModuleType) -> None:
    """Let the package answer for the private modules that old pickles name."""
    sys.modules.update({f"{package.__name__}.{name}": package for name in _RELEASED_MODULES})
