"""Matrices of one format, one below the other or side by side. The indices' order is kept."""

import bisect
import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._runtime import kernel
from ..base.arrays import Array, as_unsigned, frozen, index_dtype
from ..base.compressed import Compressed
from ..base.concatenate import concatenate
from ..base.coords import Order
from ..base.intrinsics import copy_range
from .builder import build_counted
from .order import order_or_raise, order_within


def stack_major(parts: Sequence[Compressed], n_minor: int, dtype: np.dtype[Any]) -> Compressed:
    """For CSR, `vstack`. The order is found while the copy of the indices is in the cache."""
    *entries, _ = itertools.accumulate((m.nnz for m in parts), initial=0)
    rows = list(itertools.accumulate((m.n_major for m in parts), initial=0))
    indptr = frozen(
        concatenate(
            [np.zeros(1, np.int64), *(m.indptr[1:] for m in parts)], np.int64, [0, *entries]
        )
    )
    orders = [Order.CANONICAL]

    def fill(lo: int, hi: int, indices: Array, data: Array) -> None:
        at = 0
        for p in range(bisect.bisect_right(rows, lo) - 1, bisect.bisect_left(rows, hi)):
            m = parts[p]
            own = m.indptr[max(lo - rows[p], 0) : hi - rows[p] + 1]
            source, to = slice(own[0], own[-1]), slice(at, at := at + own[-1] - own[0])
            indices[to], data[to] = m.indices[source], m.data[source]
            orders.append(order_or_raise(m, [order_within(own, m.indices, m.n_minor)]))

    arrays = build_counted(fill, indptr, _index_type(parts, n_minor), dtype)
    shape = parts[0].shape_for(rows[-1], n_minor)
    return parts[0]._replace(shape=shape).with_arrays(*arrays, min(orders))


def _index_type(parts: Sequence[Compressed], n_minor: int) -> np.dtype[Any]:
    return np.result_type(index_dtype(n_minor), *{m.indices.dtype for m in parts})


@kernel
def _append_to_rows(
    indptr: Array, indices: Array, data: Array, cursors: Array, to_indices: Array, to: Array
) -> None:
    for row in range(len(cursors)):
        start, count = indptr[row] - indptr[0], indptr[row + 1] - indptr[row]
        copy_range(indices, start, count, to_indices, cursors[row])
        copy_range(data, start, count, to, cursors[row])
        cursors[row] += count


def stack_minor(parts: Sequence[Compressed], dtype: np.dtype[Any]) -> Compressed:
    """For CSR, `hstack`, of matrices with equally many rows."""
    *shifts, n_minor = itertools.accumulate((m.n_minor for m in parts), initial=0)
    indptr, orders = functools.reduce(np.add, (m.indptr for m in parts)), []

    def fill(lo: int, hi: int, indices: Array, data: Array) -> None:
        cursors = indptr[lo:hi] - indptr[lo]
        for m, shift in zip(parts, shifts, strict=True):
            own = m.indptr[lo : hi + 1]
            orders.append(order_or_raise(m, [order_within(own, m.indices, m.n_minor)]))
            columns, values = m.indices[own[0] : own[-1]], m.data[own[0] : own[-1]]
            columns = np.add(columns, shift, dtype=indices.dtype) if shift else columns
            sources = frozen(columns, indices.dtype), as_unsigned(frozen(values, dtype))
            _append_to_rows(own, *sources, cursors, indices, as_unsigned(data))

    arrays = build_counted(fill, indptr, _index_type(parts, n_minor), dtype)
    shape = parts[0].shape_for(parts[0].n_major, n_minor)
    return parts[0]._replace(shape=shape).with_arrays(*arrays, min(orders))
