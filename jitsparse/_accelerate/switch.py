"""Turning the replacements on and off, and counting what they do."""

import functools
import inspect
import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, Self

import scipy.sparse

from .._formats.inputs import as_int
from .._runtime import get_num_threads
from .operands import Declined, forced, require
from .table import METHODS, Method

_SCIPY = os.path.dirname(scipy.sparse.__file__)


class Usage:
    """What `accelerate` returns: its switch, and a count of the calls made while it was on.

    Printing it also shows the calls that were left to SciPy, and why.
    """

    def __init__(self, min_entries: int | None) -> None:
        self._min_entries = min_entries
        self._outcomes = Counter[tuple[str, str | None]]()

    @property
    def calls(self) -> Mapping[str, int]:
        """For each method's name, the calls that our kernels served."""
        return Counter({name: n for (name, why), n in self._outcomes.copy().items() if not why})

    def stop(self) -> None:
        """End this acceleration. Once the last has ended, SciPy's classes are as they were."""
        _switch.remove(self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        outcomes, served = self._outcomes.copy(), self.calls
        lines = [f"{'method':<16}{'served':>9}  left to SciPy"]
        for name in sorted({name for name, _ in outcomes}):
            left = [
                f"{why}: {n:,}" for (at, why), n in outcomes.most_common() if at == name and why
            ]
            lines.append(f"{name:<16}{served.get(name, 0):>9,}  {'; '.join(left)}".rstrip())
        return "\n".join(lines)


def accelerate(*, min_entries: int | None = None) -> Usage:
    """Make SciPy's own CSR, CSC and COO classes use our kernels, in this whole process.

    Libraries built on them, such as scikit-learn, get faster with no other change. A call is served
    only where that is faster and gives SciPy's answer, up to the rounding of floats. It lasts until
    `Usage.stop`, or the end of a ``with`` block. Calls nest.

    Parameters
    ----------
    min_entries : int, optional
        The size from which calls are served, in place of the measured ones. 0 is for tests.

    Examples
    --------
    >>> with js.accelerate(min_entries=0) as usage:
    ...     scipy.sparse.csr_array([[1.0, 2.0]]) @ np.ones(2)
    array([3.])
    >>> usage.calls["__matmul__"]
    1
    """
    usage = Usage(None if min_entries is None else as_int(min_entries, "min_entries"))
    _switch.add(usage)
    return usage


class _Switch:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._usages: list[Usage] = []
        self._replaced: list[tuple[Any, str, Any, Any]] = []
        self.counters: tuple[Counter[tuple[str, str | None]], ...] = ()
        self.min_entries: int | None = None

    def add(self, usage: Usage) -> None:
        with self.lock:
            if not self._usages:
                self._replace()
            self._set([*self._usages, usage])

    def remove(self, usage: Usage) -> None:
        with self.lock:
            self._set([other for other in self._usages if other is not usage])
            while self._replaced and not self._usages:
                cls, name, ours, own = self._replaced.pop()
                if vars(cls).get(name) is not ours:  # Someone has since put theirs over it.
                    continue
                if own is None:
                    delattr(cls, name)
                else:
                    setattr(cls, name, own)

    def _set(self, usages: list[Usage]) -> None:
        """The latest call's size holds."""
        self._usages, self.counters = usages, tuple(usage._outcomes for usage in usages)
        self.min_entries = usages[-1]._min_entries if usages else sys.maxsize

    def _replace(self) -> None:
        for method in METHODS:
            for cls in method.classes():
                original = getattr(cls, method.name, None)
                if inspect.isfunction(original) and original.__code__.co_filename.startswith(
                    _SCIPY
                ):
                    ours = _replacement(cls, method, original)
                    self._replaced.append((cls, method.name, ours, vars(cls).get(method.name)))
                    setattr(cls, method.name, ours)


def _replacement(cls: Any, method: Method, original: Callable[..., Any]) -> Callable[..., Any]:
    name, serve, least, work = method.name, method.serve, method.least, method.work
    is_inherited, small = name not in vars(cls), (name, "small input")

    @functools.wraps(original)
    def replacement(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        if type(self) is not cls:
            _count((name, "a subclass"))
            if is_inherited and isinstance(self, cls):  # Another of its bases may come first.
                return getattr(super(cls, self), name)(*args, **kwargs)
            return original(self, *args, **kwargs)
        size = _switch.min_entries
        try:
            if size == 0:
                return _served(name, forced(serve, self, *args, **kwargs))
            if work(self, *args) >= (size or least):
                require(not method.needs_threads or get_num_threads() > 1, "one thread")
                return _served(name, serve(self, *args, **kwargs))
            outcome = small
        except Declined as reason:
            outcome = name, reason.args[0]
        except (ValueError, TypeError, AttributeError, MemoryError) as error:
            outcome = name, type(error).__name__  # Every error is SciPy's to raise.
        for counter in _switch.counters:
            counter[outcome] += 1
        return original(self, *args, **kwargs)

    # A pickle of the function then names the method, and opens in any process.
    replacement.__module__, replacement.__qualname__ = "scipy.sparse", f"{cls.__name__}.{name}"
    return replacement


def _served(name: str, result: Any) -> Any:
    _count((name, None))
    return result


def _count(outcome: tuple[str, str | None]) -> None:
    for counter in _switch.counters:
        counter[outcome] += 1


_switch = _Switch()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_switch, "lock", threading.RLock()))
