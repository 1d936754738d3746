"""Turning the replacements on and off."""

import inspect
import os
import sys
import threading
import warnings
from typing import Any

import scipy.sparse

from .._formats.inputs import as_int
from .._runtime import blas_sharing
from .replacement import Sizes, replacement_for
from .table import METHODS
from .usage import Usage

_SCIPY = os.path.dirname(scipy.sparse.__file__)
_KNOWN_MAJOR_VERSIONS = (1,)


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
    size = None if min_entries is None else as_int(min_entries, "min_entries")
    if int(scipy.__version__.partition(".")[0]) not in _KNOWN_MAJOR_VERSIONS:
        remark = f"nothing is accelerated: this jitsparse does not know SciPy {scipy.__version__}"
        warnings.warn(remark, stacklevel=2)
        return Usage(_switch.remove, remark)
    _switch.add(usage := Usage(_switch.remove), size)
    return usage


class _Switch:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        self._sizes: dict[Usage, int | None] = {}
        self._replaced: list[tuple[Any, str, Any, Any]] = []

    def add(self, usage: Usage, min_entries: int | None) -> None:
        with self.lock:
            if not self._sizes:
                self._replace()
                blas_sharing.start()
            self._sizes[usage] = Sizes.min_entries = min_entries

    def remove(self, usage: Usage) -> None:
        with self.lock:
            self._sizes.pop(usage, None)
            Sizes.min_entries = next(reversed(self._sizes.values()), sys.maxsize)
            if not self._sizes:
                blas_sharing.stop()
                self._restore()

    def _replace(self) -> None:
        for method in METHODS:
            for cls in method.classes():
                original = getattr(cls, method.name, None)
                if inspect.isfunction(original) and original.__code__.co_filename.startswith(
                    _SCIPY
                ):
                    ours = replacement_for(cls, method, original)
                    self._replaced.append((cls, method.name, ours, vars(cls).get(method.name)))
                    setattr(cls, method.name, ours)

    def _restore(self) -> None:
        while self._replaced:
            cls, name, ours, own = self._replaced.pop()
            if vars(cls).get(name) is not ours:  # Someone has since put theirs over it.
                continue
            if own is None:
                delattr(cls, name)
            else:
                setattr(cls, name, own)


_switch = _Switch()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: setattr(_switch, "lock", threading.RLock()))
