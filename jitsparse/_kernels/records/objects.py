"""Copying Python's bytes objects into one padded buffer, without the GIL.

``b"".join`` and ``len`` hold it for a third of the time that parsing takes. A list of
our own keeps each object alive, and bytes never change, so they can be read where they lie.
"""

import ctypes
import functools
import sys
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


@functools.cache
def _has_known_layout() -> bool:
    """Tried on samples. No pointer is followed before the fields around it are found in place."""
    samples = [b"first", b"and the second"]

    def word(x: object, offset: int) -> int:
        return ctypes.c_ssize_t.from_address(id(x) + offset).value

    return (
        sys.implementation.name == "cpython"
        and (list.__basicsize__, sys.maxsize) == (_ITEMS + 16, 2**63 - 1)
        and (word(samples, _TYPE), word(samples, _SIZE)) == (id(list), len(samples))
        and word(samples, _ITEMS + 8) * 8 + list.__basicsize__ == samples.__sizeof__()
        and list((ctypes.c_ssize_t * 2).from_address(word(samples, _ITEMS))) == [*map(id, samples)]
        and all((word(x, _TYPE), word(x, _SIZE)) == (id(bytes), len(x)) for x in samples)
        and all(ctypes.string_at(id(x) + _CONTENT, len(x)) == x for x in samples)
    )


class Strings:
    """Some objects, and where each would lie if they were joined."""

    def __init__(self, objects: list[Any]) -> None:
        """Nobody else may change the list."""
        self._owner, self._addresses = objects, np.empty(len(objects), np.int64)
        self.bounds = np.zeros(len(self._owner) + 1, np.int64)
        if _has_known_layout():
            self.are_bytes = _measure(id(objects), id(bytes), self._addresses, self.bounds)
            return
        self.are_bytes = all(type(x) is bytes for x in objects)
        if self.are_bytes:
            np.fromiter(map(len, objects), np.int64).cumsum(out=self.bounds[1:])

    def joined(self, lo: int, hi: int) -> tuple[Array, Array, Array]:
        """Objects ``lo:hi``, which must be bytes, as padded data and their starts and stops."""
        bounds = self.bounds[lo : hi + 1] - self.bounds[lo]
        if not _has_known_layout():
            text = b"".join([*self._owner[lo:hi], PADDING])
            return np.frombuffer(text, np.uint8), bounds[:-1], bounds[1:]
        data = np.empty(bounds[-1] + len(PADDING), np.uint8)
        data[bounds[-1] :] = 0
        _copy(self._addresses[lo:hi], bounds, data)
        return frozen(data), bounds[:-1], bounds[1:]
