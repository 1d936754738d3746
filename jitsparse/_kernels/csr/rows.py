"""Statistics of the rows of a canonical CSR matrix, absent cells counted as 0."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import uint64

from ..._runtime import CHUNK, kernel
from ..base.arrays import Array
from ..base.compressed import Compressed
from ..base.intrinsics import add, maximum, minimum
from ..base.offsets import over_runs

NORMS = ("l1", "l2", "max")
_SAFE = 1e140  # Magnitudes within this factor of 1 have squares that neither overflow nor vanish.


@functools.cache
def _position_loop(extreme: Callable[[Any, Any], Any]) -> Callable[..., bool]:
    @kernel
    def loop(indptr: Array, indices: Array, data: Array, n_minor: int, out: Array) -> bool:
        has_nan = False
        for row in range(len(out)):
            own, columns = data[indptr[row] : indptr[row + 1]], indices[indptr[row] :]
            out[row] = at = gap = 0
            if len(own) == 0:
                continue
            best = own[0]
            for i in range(len(own)):
                best = extreme(best, own[i])
            while (
                at < len(own) - 1 and own[uint64(at)] != best and own[uint64(at)] == own[uint64(at)]
            ):
                at += 1
            out[row] = columns[at]
            has_nan |= best != best
            if len(own) < n_minor and extreme(best, 0) == 0:
                while gap < len(own) and columns[gap] == gap:
                    gap += 1
                out[row] = min(gap, columns[at]) if best == 0 else gap
        return has_nan

    return loop


def positions_of_extremes(m: Compressed, ufunc: np.ufunc) -> tuple[Array, bool]:
    """Each row's argmax or argmin as NumPy finds it, and whether a NaN was met."""
    loop = _position_loop(maximum if ufunc is np.maximum else minimum)
    m, out = m.astype(np.uint8) if m.dtype == bool else m, np.empty(m.n_major, np.int64)
    found = over_runs(lambda lo, hi: loop(*m.rows(lo, hi), m.n_minor, out[lo:hi]), m.indptr)
    return out, any(found)


@kernel
def _normalize(indptr: Array, data: Array, norm: int, out: Array) -> bool:
    for row in range(len(indptr) - 1):
        own, to = data[indptr[row] : indptr[row + 1]], out[indptr[row] : indptr[row + 1]]
        size = 0.0
        if norm == 0:
            for i in range(len(own)):
                size = add(size, abs(own[i]))
        elif norm == 1:
            for i in range(len(own)):
                size = add(size, np.float64(own[i]) ** 2)
            size = math.sqrt(size)
        else:
            for i in range(len(own)):
                size = maximum(size, abs(own[i]))
        if not 1 / _SAFE < size < _SAFE:
            for i in range(len(own)):
                if own[i] != 0:
                    return False
            size = 1.0
        inverse = 1 / size  # In float64, its error does not show in a float32.
        for i in range(len(own)):
            to[i] = own[i] * inverse if own.itemsize == 4 else own[i] / size
    return True


def normalize_rows(m: Compressed, norm: str) -> Array | None:
    """The floats of each row over its norm. None if one is too large or too small to square."""
    out, number = np.empty_like(m.data), NORMS.index(norm)

    def task(lo: int, hi: int) -> bool:
        return _normalize(m.indptr[lo : hi + 1], m.data, number, out)

    return out if all(over_runs(task, m.indptr, max(m.nnz // 16, CHUNK))) else None
