"""Keeping some of a matrix's entries."""

import numpy as np
from numba import uint64

from ..._runtime import kernel
from ..base.arrays import Array, as_unsigned, frozen
from ..base.compressed import Compressed
from .builder import build_bounded
from .order import with_order


@kernel
def _keep_marked(
    indptr: Array,
    indices: Array,
    data: Array,
    keep: Array,
    ends: Array,
    to_indices: Array,
    to: Array,
) -> None:
    at = uint64(0)
    for row in range(len(ends)):
        for i in range(uint64(indptr[row]), uint64(indptr[row + 1])):
            to_indices[at], to[at] = indices[i], data[i]  # Overwritten next, unless it is kept.
            at += uint64(keep[i] != 0)
        ends[row] = at


def keep_entries(m: Compressed, keep: Array) -> Compressed:
    """The entries for which `keep`, one bool for each, is true."""
    m, marks = with_order(m), frozen(keep).view(np.uint8)

    def fill(lo: int, hi: int, ends: Array, indices: Array, data: Array) -> None:
        source = m.indptr[lo : hi + 1], m.indices, as_unsigned(m.data)
        _keep_marked(*source, marks, ends, indices, as_unsigned(data))

    return m.with_arrays(*build_bounded(fill, m.indptr, m.indices.dtype, m.dtype), m.order)
