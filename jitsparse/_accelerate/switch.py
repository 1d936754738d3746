"""Turning the replacements on and off."""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing.process import BaseProcess

import scipy.sparse

from .._formats.inputs import as_int
from .._runtime import blas_sharing
from .imports import ImportWatcher
from .ledger import not_replaced
from .operands import MEASURED, OFF, Declined, Setting
from .patches import Undo, patch_function, patch_method, set_on_class
from .table import FUNCTIONS, METHODS
from .usage import Usage
from .workers import workers

_KNOWN_MAJOR_VERSIONS = (1,)


def accelerate(*, min_entries: int | None = None) -> Usage:
    """Make SciPy's sparse classes and solvers use our kernels, in this process and its workers.

    Libraries built on them, such as scikit-learn, get faster with no other change. A call is served
    only where that is faster and gives the library's answer, up to the rounding of floats. It lasts
    until `Usage.stop`, or the end of a ``with`` block. Calls nest.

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
    size = MEASURED if min_entries is None else as_int(min_entries, "min_entries")
    if int(scipy.__version__.partition(".")[0]) not in _KNOWN_MAJOR_VERSIONS:
        remark = f"nothing is accelerated: this jitsparse does not know SciPy {scipy.__version__}"
        warnings.warn(remark, stacklevel=2)
        return Usage(_switch.remove, remark)
    _switch.add(usage := Usage(_switch.remove), (size,))
    return usage


class _Switch:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._sizes: dict[Usage | None, Sequence[int]] = {}
        self._undo: list[Undo] = []

    def add(self, usage: Usage | None, size: Sequence[int]) -> None:
        with self.lock:
            is_first, self._sizes[usage] = not self._sizes, size
            self._take_latest_size()
            if is_first:
                self._replace()
                blas_sharing.start()

    def remove(self, usage: Usage) -> None:
        with self.lock:
            self._sizes.pop(usage, None)
            self._take_latest_size()
            if not self._sizes:
                blas_sharing.stop()
                self._restore()

    def follow(self, size: Sequence[int]) -> None:
        """In a worker, go by the parent's setting, in place of any that a fork has copied."""
        for usage in list(self._sizes) or [None]:
            self.add(usage, size)

    def _take_latest_size(self) -> None:
        Setting.size = next(reversed(self._sizes.values()), (OFF,))
        workers.set_size(Setting.size[0])

    def _replace(self) -> None:
        for method in METHODS:
            for cls in method.classes():
                self._apply(method.name, partial(patch_method, cls, method))
        self._undo.append(
            set_on_class(BaseProcess, "start", workers.wrap(BaseProcess.start, _follow))
        )
        owners = {row.owner for row in FUNCTIONS}
        sys.meta_path.insert(0, watcher := ImportWatcher(owners, self._replace_functions))
        self._undo.append(watcher.remove)
        for owner in owners & sys.modules.keys():
            self._replace_functions(owner)

    def _replace_functions(self, owner: str) -> None:
        with self.lock:
            for row in FUNCTIONS:
                if row.owner == owner and self._sizes:
                    self._apply(row.name, partial(patch_function, row))

    def _apply(self, name: str, patch: Callable[[], Undo]) -> None:
        try:
            self._undo.append(patch())
        except Declined as reason:
            not_replaced[name] = reason.args[0]

    def _restore(self) -> None:
        not_replaced.clear()
        while self._undo:
            self._undo.pop()()


def _follow(size: Sequence[int]) -> None:
    _switch.follow(size)


_switch = _Switch()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_switch, "lock", threading.RLock()))
