"""Cell-by-cell operations on two canonical matrices, by one merge of each pair of rows."""

import numpy as np
from numba import uint64

from ..._runtime import kernel
from ..base.arrays import Array
from ..base.compressed import Compressed
from ..base.coords import Order
from ..base.intrinsics import choose
from .builder import build_bounded


@kernel
def _add_rows(
    a: tuple[Array, Array, Array],
    b: tuple[Array, Array, Array],
    ends: Array,
    to_indices: Array,
    to: Array,
) -> None:
    """Whatever the indices hold, a step moves past one entry at least, so the room is enough."""
    (a_indptr, a_indices, a_data), (b_indptr, b_indices, b_data), at = a, b, uint64(0)
    for row in range(len(ends)):
        i, a_stop = uint64(a_indptr[row]), uint64(a_indptr[row + 1])
        j, b_stop = uint64(b_indptr[row]), uint64(b_indptr[row + 1])
        while i < a_stop and j < b_stop:
            ours, theirs, x, y = a_indices[i], b_indices[j], a_data[i], b_data[j]
            to_indices[at] = min(ours, theirs)
            to[at] = choose(ours == theirs, to.dtype.type(x + y), choose(ours < theirs, x, y))
            i, j, at = i + uint64(ours <= theirs), j + uint64(theirs <= ours), at + uint64(1)
        while i < a_stop:
            to_indices[at], to[at], i, at = a_indices[i], a_data[i], i + uint64(1), at + uint64(1)
        while j < b_stop:
            to_indices[at], to[at], j, at = b_indices[j], b_data[j], j + uint64(1), at + uint64(1)
        ends[row] = at


def add_rows(a: Compressed, b: Compressed) -> Compressed:
    """``a + b``, for one shape, format and dtype. A sum of 0 stays stored."""
    index_type = np.promote_types(a.indices.dtype, b.indices.dtype)

    def fill(lo: int, hi: int, *outs: Array) -> None:
        _add_rows(*((m.indptr[lo : hi + 1], m.indices, m.data) for m in (a, b)), *outs)

    arrays = build_bounded(fill, a.indptr + b.indptr, index_type, a.dtype)
    return a.with_arrays(*arrays, Order.CANONICAL)
