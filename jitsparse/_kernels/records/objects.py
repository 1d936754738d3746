"""Copying Python's bytes objects into one padded buffer, without the GIL.

``b"".join`` and ``len`` hold it for a third of the time that parsing takes. A list of
our own keeps each object alive, and bytes never change, so they can be read where they lie.
"""

from typing import Any

import numpy as np

from ..._runtime import kernel
from ..base.arrays import Array, frozen
from .intrinsics import copy_from, load_from
from .spans import PADDING

# CPython ends every object's head with its type. A bytes object goes on with its size, and ends
# with its content, of which the basic size counts one byte.
_TYPE, _SIZE, _CONTENT = object.__basicsize__ - 8, object.__basicsize__, bytes.__basicsize__ - 1
_ITEMS = _SIZE + 8  # After its size, a list points to the addresses of its items.


@kernel
def _measure(owner: int, wanted_type: int, addresses: Array, bounds: Array) -> bool:
    items = load_from(owner + _ITEMS)
    for i in range(len(addresses)):
        addresses[i] = load_from(items + 8 * i)
        if load_from(addresses[i] + _TYPE) != wanted_type:
            return False
        bounds[i + 1] = bounds[i] + load_from(addresses[i] + _SIZE)
    return True


@kernel
def _copy(addresses: Array, bounds: Array, out: Array) -> None:
    for i in range(len(addresses)):
        copy_from(out, bounds[i], addresses[i] + _CONTENT, bounds[i + 1] - bounds[i])


class Strings:
    """Some objects, and where each would lie if they were joined."""

    def __init__(self, objects: list[Any]) -> None:
        """Nobody else may change the list."""
        self._owner, self._addresses = objects, np.empty(len(objects), np.int64)
        self.bounds = np.zeros(len(self._owner) + 1, np.int64)
        self.are_bytes = _measure(id(objects), id(bytes), self._addresses, self.bounds)

    def joined(self, lo: int, hi: int) -> tuple[Array, Array, Array]:
        """Objects ``lo:hi``, which must be bytes, as padded data and their starts and stops."""
        bounds = self.bounds[lo : hi + 1] - self.bounds[lo]
        data = np.empty(bounds[-1] + len(PADDING), np.uint8)
        data[bounds[-1] :] = 0
        _copy(self._addresses[lo:hi], bounds, data)
        return frozen(data), bounds[:-1], bounds[1:]
