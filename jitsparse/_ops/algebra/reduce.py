"""Reducing and normalising a tensor's stored entries along its axes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._formats.inputs import INT64_MAX, as_fill, check_choice, check_computable
from ..._formats.order import in_order
from ..._formats.read import tensor_of
from ..._formats.scipy_write import like, scipy_in_scipy_out
from ..._kernels.base.arrays import Array, Coords, Shape, allocate, frozen
from ..._kernels.base.coords import Order, mark_firsts
from ..._kernels.base.move import compress
from ..._kernels.coo.sum_scalars import sum_by_ids
from ..._kernels.reduce import reductions as reducer
from ..._kernels.reduce.fold import Rows
from ..._kernels.reduce.segments import Runs, Segments, group
from ..._kernels.reduce.softmax import softmax_within
from ..._kernels.sort.entries import positions, sort_entries
from ..._tensor.tensor import SparseTensor, also_method
from ..arguments import as_axes
from ..structure.groups import flat_ids

_POSITIONS = ("argmax", "argmin")


@also_method
def reduce(
    x: Any,
    op: str,
    axis: int | Sequence[int] | None = None,
    *,
    keepdims: bool = False,
    sparse: bool = False,
) -> Any:
    """Reduce the stored entries of `x` over some axes. Cells with no entry take no part.

    Each repeat of an index counts as an entry of its own; `coalesce` merges them first.

    Parameters
    ----------
    x : sparse
    op : str
        As in `segment_reduce`, which also gives the dtypes and what an empty result holds. first
        and last go by row-major order. argmax and argmin give the index along `axis`, the lowest
        of a tie; over several axes, the flat index in them.
    axis : int or integers, optional
        By default all axes.
    keepdims : bool
        Keep the reduced axes, with size 1.
    sparse : bool
        Return a sorted tensor with an entry wherever `x` has any, in place of a dense array.

    Examples
    --------
    >>> x = js.SparseTensor([[0, 2], [2, 1], [0, 0]], [-2, 7, -3], [3, 3])
    >>> js.reduce(x, "max", axis=1).tolist(), js.reduce(x, "argmax", axis=1).tolist()
    ([-2, 0, 7], [2, -1, 1])
    """
    check_choice(op, "op", reducer.REDUCTIONS)
    tensor = source = tensor_of(x)._check()
    if kinds := reducer.REDUCTIONS[op].kinds:
        check_computable(tensor.dtype, f"x, for op={op!r},", kinds)
    every = range(tensor.ndim)
    gone = every if axis is None else sorted(as_axes(axis, tensor.ndim, "axis"))
    kept = [a for a in every if a not in gone]
    shape = tuple(1 if a in gone else tensor.shape[a] for a in (every if keepdims else kept))
    if op in ("first", "last", *_POSITIONS):
        tensor = in_order(tensor)
    coords, sizes = _along(tensor, kept)
    dtype = reducer.REDUCTIONS[op].dtype(np.dtype(bool) if op == "count" else tensor.dtype)

    if not sparse:
        out, ids = allocate(shape, dtype, zeroed=True), flat_ids(coords, sizes, tensor.nnz)
        if kept and op == "sum" and sum_by_ids(ids, tensor.values, out.ravel()):
            return out
        segments = group(ids, out.size, 1) if kept else Runs.between(np.array([0, tensor.nnz]))
        return _reduce(tensor, op, gone, segments, dtype).reshape(shape)[()]
    if not shape:
        raise ValueError("a sparse result needs an axis: pass keepdims=True, or sparse=False")
    if not kept:
        coords, sizes = (frozen(np.zeros(tensor.nnz, np.int32)),), (1,)
    is_sorted = kept == list(range(len(kept))) and tensor._find_order() is not Order.UNSORTED
    heads, runs = _runs(coords, sizes, is_sorted)
    if keepdims:
        rest = iter(heads)
        heads = [np.zeros_like(heads[0]) if a in gone else next(rest) for a in every]
    values = _reduce(tensor, op, gone, runs, dtype)
    return like(x, SparseTensor._of(heads, values, shape, Order.CANONICAL), [source])


def _along(x: SparseTensor, axes: Sequence[int]) -> tuple[Coords, Shape]:
    return tuple(x.coords[a] for a in axes), tuple(x.shape[a] for a in axes)


def _runs(coords: Coords, shape: Shape, is_sorted: bool = False) -> tuple[list[Array], Runs]:
    """The distinct indices among `coords`, sorted, and the entries that have each."""
    order = None
    if not is_sorted:
        coords, order = sort_entries(coords, shape, positions(len(coords[0])))
        coords, order = tuple(map(frozen, coords)), frozen(order)
    marks = mark_firsts(coords)
    return compress(marks[:-1], *coords), Runs.between(np.flatnonzero(marks), order)


def _reduce(
    x: SparseTensor, op: str, gone: Sequence[int], segments: Segments, dtype: np.dtype[Any]
) -> Array:
    fill = as_fill(None, "fill", dtype, x.values) if dtype.kind == "O" else None
    out = reducer.reduce(op, Rows(x.values[:, None]), segments, dtype, fill)[:, 0]
    if op in _POSITIONS:
        coords, sizes = _along(x, gone)
        if math.prod(sizes) > INT64_MAX:
            raise ValueError(f"{op} over axes of sizes {sizes} has no index that fits in int64")
        found = out >= 0
        entries = out[found]
        out[found] = flat_ids(tuple(frozen(a[entries]) for a in coords), sizes, len(entries))
    return out


@scipy_in_scipy_out
def softmax(x: SparseTensor) -> SparseTensor:
    """Normalise the stored entries along the last axis, leaving each in its place.

    Cells with no entry take no part, and each repeat of an index counts as an entry of its own.

    Examples
    --------
    >>> js.softmax(js.SparseTensor([[1, 0], [0, 0], [0, 2]], [5, 0, 0], [2, 3])).values.tolist()
    [1.0, 0.5, 0.5]
    """
    check_computable(x.dtype, "x", "biuf")
    coords, sizes = x._check().coords[:-1], x.shape[:-1]
    if math.prod(sizes) <= INT64_MAX:
        rows = flat_ids(coords, sizes, x.nnz)
    else:
        _, runs = _runs(coords, sizes)
        rows = np.empty(x.nnz, np.int64)
        rows[runs.order] = np.repeat(np.arange(runs.size), runs.stops - runs.starts)
    return x.with_values(softmax_within(x.values[:, None], frozen(rows))[:, 0])
