"""Tensors kept under integer handles, for queues that carry only numbers."""

import os
import threading
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from .._formats.inputs import as_integers, as_vector
from .._formats.read import read_coo
from .._kernels.base.arrays import Array
from .._kernels.base.coo import Coo
from .._ops.structure.join import stacked
from .._ops.structure.split import unstack
from .tensor import SparseTensor, as_tensor

# One lock for all maps, so that a fork can wait for it. Nothing slow happens while it is held.
_lock = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
    )


class TensorMap:
    """Keeps sparse tensors until their handles are taken. Threads may share one.

    ``len`` gives the number of tensors that it holds.

    Examples
    --------
    >>> store = js.TensorMap()
    >>> handles = store.add_many(js.from_ragged([[3, 1], [], [7]]))
    >>> js.to_ragged(store.take_many(handles[[2, 0]])), len(store)
    ([[7], [3, 1]], 1)
    """

    def __init__(self) -> None:
        self._tensors: dict[int, Coo] = {}
        self._issued = 0

    def __len__(self) -> int:
        return len(self._tensors)

    def add(self, x: Any) -> int:
        """Keep `x`, and return its handle."""
        return self._keep([_snapshot(x)])

    def add_many(self, x: Any) -> Array:
        """Keep ``x[0]``, ``x[1]`` and so on, and return their handles as int64."""
        rows = unstack(_snapshot(x))
        return self._keep(rows) + np.arange(len(rows), dtype=np.int64)

    def take_many(self, handles: ArrayLike) -> SparseTensor:
        """Remove tensors and `stack` them in the order asked. If that fails, none is removed."""
        keys = as_vector(as_integers(handles, "handles"), "handles").tolist()
        if not keys:
            raise ValueError("handles must hold at least one handle")
        with _lock:
            tensors = self._find(keys)
        result = stacked(tensors, "the tensors of handles")
        with _lock:
            self._find(keys)  # Another thread may have taken one in the meantime.
            for key in keys:
                del self._tensors[key]
        return as_tensor(result)

    def _keep(self, tensors: list[Coo]) -> int:
        with _lock:
            first = self._issued
            self._issued += len(tensors)
            self._tensors.update(enumerate(tensors, first))
        return first

    def _find(self, keys: list[int]) -> list[Coo]:
        found: dict[int, Coo] = {}
        for i, key in enumerate(keys):
            if key in found:
                raise ValueError(f"handles[{i}] is {key}, which is repeated")
            if key not in self._tensors:
                fate = "was already taken" if 0 <= key < self._issued else "this map never gave out"
                raise ValueError(f"handles[{i}] is {key}, which {fate}")
            found[key] = self._tensors[key]
        return list(found.values())

    def __reduce__(self) -> NoReturn:
        raise TypeError("a TensorMap cannot be pickled; serialize passes tensors between processes")


def _snapshot(x: Any) -> Coo:
    """Other libraries' arrays are mutable, and may be reused before their handle is taken."""
    coo = read_coo(x).check()
    if isinstance(x, SparseTensor):
        return coo
    return Coo([axis.copy() for axis in coo.coords], coo.values.copy(), coo.shape)
