"""Reductions over segments of the rows of a sparse array, in which absent cells count as 0."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._formats.convert import Sparse, to_coo, values_of
from ..._formats.inputs import (
    NUMBERS,
    as_fill,
    as_int,
    as_integers,
    as_offsets,
    as_vector,
    check_choice,
    check_computable,
)
from ..._formats.order import canonical, in_order
from ..._formats.read import read
from ..._kernels.base.arrays import Array
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import Order, min_max
from ..._kernels.base.move import compress, take
from ..._kernels.base.offsets import expand_runs
from ..._kernels.reduce import (
    REDUCTIONS,
    group,
    raise_past_end,
    reduce_with_zeros,
    with_ddof,
    without_overflow,
)
from ..._kernels.sort import positions
from ..algebra.sparse_product import sparse_product
from ..arguments import as_ddof
from ..numbering import Numbering
from ..structure.indexing import retain, select
from .dense_rows import as_row_indices, result_dtype

_OPS = ("sum", "mean", "var", "std", "max", "min")


def reduce_sparse_rows(
    data: Any,
    segment_ids: ArrayLike | None,
    num_segments: int | None,
    op: str,
    offsets: ArrayLike | None,
    indices: ArrayLike | None,
    weights: ArrayLike | None,
    fill_value: Any,
    ddof: float = 0,
) -> Sparse:
    """`jitsparse.segment_reduce` of sparse data."""
    check_choice(op, "op, for sparse data,", _OPS)
    x, ddof = read(data, "data"), as_ddof(ddof, op, weights)
    check_computable(x.dtype, f"data, for op={op!r},", REDUCTIONS[op].kinds or NUMBERS)
    if weights is not None and op not in ("sum", "mean"):
        raise ValueError(f"weights apply to the sum and the mean of sparse data, got op={op!r}")
    rows = None if indices is None else as_row_indices(indices, x.shape[0])
    ids, size = _as_ids(
        segment_ids, num_segments, offsets, x.shape[0] if rows is None else len(rows)
    )
    dtype, factors = result_dtype(op, x.dtype, weights, len(ids))
    if as_fill(fill_value, "fill_value", dtype, values_of(x)) != 0:
        raise ValueError(f"fill_value must be 0 for sparse data, got {fill_value!r}")
    rows = positions(len(ids)) if rows is None else rows
    factors = (
        np.ones(len(ids), np.float32 if dtype.kind in "fc" else dtype)
        if factors is None
        else factors
    )
    factors = without_overflow(factors, ids) if op == "mean" else factors
    ids, rows, factors = compress(ids >= 0, ids, rows, factors)
    members = Coo((ids, rows), factors, (size, x.shape[0]))

    # Only a sum of floats is the same whether or not repeats are added up first.
    x = x if op in ("sum", "mean") and x.dtype.kind in "fc" else canonical(x)
    if not (op in ("sum", "mean") and isinstance(x, Compressed) and x.major_axis == 0):
        x.check()  # A product checks the rows of CSR as it reads them.
    if op in ("sum", "mean") and x.ndim == 2:
        result = _sum(members, x, op, dtype)
    else:
        tensor = to_coo(x)
        columns = Numbering((tensor, range(1, x.ndim)))
        matrix = Coo((tensor.coords[0], columns.ids[0]), tensor.values, (x.shape[0], columns.size))
        if ddof:
            flat = _spread(members, matrix, op, dtype, ddof)
        else:
            flat = to_coo((_sum if op in ("sum", "mean") else _by_cell)(members, matrix, op, dtype))
        coords = flat.coords[0], *columns.restore(flat.coords[1])
        result = Coo(coords, flat.values, (size, *x.shape[1:]), flat.order)
    return retain(result, values_of(result) != 0)


def _as_ids(segment_ids: Any, num_segments: Any, offsets: Any, rows: int) -> tuple[Array, int]:
    if (segment_ids is None) == (offsets is None):
        raise TypeError("give either segment_ids or offsets")
    size = None if num_segments is None else as_int(num_segments, "num_segments")
    if segment_ids is None:
        bounds = as_offsets(offsets, "offsets", rows)
        if size not in (None, runs := len(bounds) - 1):
            raise ValueError(f"num_segments is {size}, but offsets describe {runs} segments")
        return expand_runs(bounds, np.int64)[0], len(bounds) - 1
    ids = as_vector(as_integers(segment_ids, "segment_ids"), "segment_ids", rows, "row of data")
    needed = as_int(max(min_max(ids)[1] + 1, 0), "the number of segments")
    if size is not None and needed > size:
        raise_past_end(ids, size)
    return ids, needed if size is None else size


def _sum(members: Coo, x: Sparse, op: str, dtype: np.dtype[Any]) -> Sparse:
    """The product with a matrix that has a row for each segment, and its weight for each member."""
    if op == "sum":
        return in_order(sparse_product(members, x, None, dtype))
    sums = to_coo(in_order(sparse_product(members, x, None, np.promote_types(dtype, np.float64))))
    masses = _mass_at(members, sums.coords[0])
    with np.errstate(all="ignore"):
        return sums.with_values(np.where(masses == 0, 0, sums.values / masses).astype(dtype))


def _mass_at(members: Coo, segments: Array) -> Array:
    """The total weight of the members of each of `segments`."""
    asked = Coo([segments], segments, members.shape[:1])
    numbers = Numbering((members, [0]), (asked, [0]))
    return np.bincount(numbers.ids[0], members.values, numbers.size)[numbers.ids[1]]


def _spread(members: Coo, x: Sparse, op: str, dtype: np.dtype[Any], ddof: float) -> Coo:
    """The var or std with a `ddof`."""
    segments, counts = np.unique(members.coords[0], return_counts=True)
    check_ddof(ddof, segments, counts)
    plain = to_coo(_by_cell(members, x, "var", np.dtype(np.float64)))
    plain = to_coo(retain(plain, plain.values != 0))  # Empty segments have no count.
    sizes = counts[segments.searchsorted(plain.coords[0])]
    return plain.with_values(with_ddof(op, plain.values, sizes, ddof, dtype))


def check_ddof(ddof: float, segments: Array, counts: Array) -> None:
    if (is_short := counts <= ddof).any():
        raise ValueError(
            f"ddof is {ddof:g}, but segment {segments[is_short][0]} has a row count of "
            f"{counts[is_short][0]}: none of its cells would be finite, so the result is not sparse"
        )


def _by_cell(members: Coo, x: Sparse, op: str, dtype: np.dtype[Any]) -> Sparse:
    """Give each entry its row's segment, and reduce those that then share a cell."""
    rows = select(to_coo(x), 0, members.coords[1])
    coords = take(members.coords[0], rows.coords[0]), rows.coords[1]
    cells = Numbering((Coo(coords, rows.values, (members.shape[0], x.shape[1])), [0, 1]))
    segments, columns = cells.restore(np.arange(cells.size))
    sizes = np.maximum(_mass_at(members, segments), 1)
    values = reduce_with_zeros(op, rows.values, group(cells.ids[0], cells.size, 1), sizes, dtype)
    return Coo((segments, columns), values, cells.shape, Order.CANONICAL)
