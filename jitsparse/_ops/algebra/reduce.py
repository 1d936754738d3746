"""Reducing and normalising a tensor's stored entries along its axes."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.sparse

from ..._formats.convert import Sparse, to_compressed, to_coo
from ..._formats.inputs import INT64_MAX, as_fill, check_choice, check_computable
from ..._formats.order import in_order
from ..._formats.read import read
from ..._formats.scipy_read import borrow_compressed
from ..._kernels import reduce as reducer
from ..._kernels.base.arrays import Array, Coords, Shape, allocate, frozen
from ..._kernels.base.compressed import Borrowed, Compressed
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import Order, check_bounds, flat_ids, mark_firsts
from ..._kernels.base.move import compress
from ..._kernels.coo import filled, sum_into
from ..._kernels.csr import matvec, with_order
from ..._kernels.reduce import Rows, Runs, Segments, group, softmax_of_runs, softmax_within
from ..._kernels.sort import positions, sort_entries
from ..arguments import as_axes, as_ddof
from ..numbering import is_affordable
from .statistics import WITH_ZEROS, reduce_cells, reduce_cells_sparsely

_POSITIONS = ("argmax", "argmin")
_BY_ORDER = ("first", "last", *_POSITIONS)
_LARGE = 1 << 21  # Cells of a result, past which the reducer sorts the entries in any case.


def reduce(
    x: Any,
    op: str,
    axis: int | Sequence[int] | None = None,
    *,
    keepdims: bool = False,
    sparse: bool = False,
    zeros: bool = False,
    ddof: float = 0,
) -> Any:
    """Reduce `x` over some axes: its stored entries, or with `zeros` all its cells.

    By default cells with no entry take no part, and each repeat counts as an entry of its own.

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
    zeros : bool
        Give NumPy's answer on the dense array: repeats add up first, and absent cells count as 0.
        For sum, mean, var, std, max, min, argmax and argmin.
    ddof : number
        For var and std, as in NumPy: the divisor is the count less `ddof`.

    Examples
    --------
    >>> x = js.SparseTensor([[0, 2], [2, 1], [0, 0]], [-2, 7, -3], [3, 3])
    >>> js.reduce(x, "max", axis=1).tolist(), js.reduce(x, "argmax", axis=1).tolist()
    ([-2, 0, 7], [2, -1, 1])
    >>> js.reduce(x, "max", axis=1, zeros=True).tolist()
    [0, 0, 7]
    """
    check_choice(op, "op", reducer.REDUCTIONS)
    try:
        return _reduce_axes(x, op, axis, keepdims, sparse, zeros, as_ddof(ddof, op))
    except MemoryError as error:
        if sparse or axis is None:
            raise
        advice = "reduce(..., sparse=True) gives a sparse result, whose size follows the entries"
        raise MemoryError(f"{error}; {advice}") from None


def _reduce_axes(
    x: Any, op: str, axis: Any, keepdims: bool, sparse: bool, zeros: bool, ddof: float
) -> Any:
    if zeros:
        check_choice(op, "op, with zeros=True,", WITH_ZEROS)
    storage = (scipy.sparse.issparse(x) and borrow_compressed(x)) or read(x)
    if kinds := reducer.REDUCTIONS[op].kinds:
        check_computable(storage.dtype, f"x, for op={op!r},", kinds)
    every = range(storage.ndim)
    gone = every if axis is None else sorted(as_axes(axis, storage.ndim, "axis"))
    kept = [a for a in every if a not in gone]
    shape = tuple(1 if a in gone else storage.shape[a] for a in (every if keepdims else kept))
    dtype = reducer.REDUCTIONS[op].dtype(np.dtype(bool) if op == "count" else storage.dtype)
    if sparse and not shape:
        raise ValueError("a sparse result needs an axis: pass keepdims=True, or sparse=False")
    if isinstance(storage, Coo) and not sparse and _is_mostly_empty(storage, gone, shape, ddof):
        # The reducer's scratch for every cell would be several times the size of the result.
        empty = 0 if zeros else reducer.REDUCTIONS[op].empty
        out = filled(
            shape, as_fill(None if dtype.kind == "O" else empty, "fill", dtype, storage.values)
        )
        cells = _reduce_axes(storage, op, axis, keepdims, True, zeros, ddof)
        check_bounds(cells.coords, shape)  # The caller may have changed them.
        out[cells.coords] = cells.values
        return out
    if zeros and sparse:
        result = reduce_cells_sparsely(read(x), op, gone, dtype, ddof)
        coords = tuple(result.coords[a] for a in (every if keepdims else kept))
        return Coo(coords, result.values, shape, Order.CANONICAL)
    if zeros:
        return reduce_cells(read(x), op, gone, dtype, ddof).reshape(shape)[()]

    if isinstance(storage, Borrowed):
        if op == "sum" and len(gone) == 1 and not sparse:
            out = allocate(shape, dtype)
            if matvec(storage, gone[0], None, out.ravel()):
                return out
        storage = read(x)
    goes_by_lines = len(kept) == 1 or not (kept or op in _BY_ORDER)
    if isinstance(storage, Compressed) and goes_by_lines and not sparse:
        return _reduce_matrix(storage, op, kept, dtype, ddof).reshape(shape)[()]

    tensor = to_coo(storage).check()
    if op in _BY_ORDER:
        tensor = in_order(tensor)
    coords, sizes = _along(tensor, kept)
    if not sparse:
        out, ids = allocate(shape, dtype, zeroed=True), flat_ids(coords, sizes, tensor.nnz)
        if kept and op == "sum":
            return sum_into(ids, tensor.values, out.ravel()).reshape(shape)
        segments = group(ids, out.size, 1) if kept else Runs.between(np.array([0, tensor.nnz]))
        return _reduce(tensor, op, gone, segments, dtype, ddof).reshape(shape)[()]
    if not kept:
        coords, sizes = (frozen(np.zeros(tensor.nnz, np.int32)),), (1,)
    is_sorted = kept == list(range(len(kept))) and tensor.find_order() is not Order.UNSORTED
    heads, runs = _runs(coords, sizes, is_sorted)
    if keepdims:
        rest = iter(heads)
        heads = [np.zeros_like(heads[0]) if a in gone else next(rest) for a in every]
    values = _reduce(tensor, op, gone, runs, dtype, ddof)
    return Coo(heads, values, shape, Order.CANONICAL)


def _is_mostly_empty(x: Coo, gone: Sequence[int], shape: Shape, ddof: float) -> bool:
    """Whether a result of this `shape` is large, and nearly all what an empty line gives."""
    if (size := math.prod(shape)) <= _LARGE or is_affordable(size, x.nnz):
        return False
    return math.prod(x.shape[a] for a in gone) > max(ddof, 0)  # Or else its zeros give NaN.


def _reduce_matrix(
    m: Compressed, op: str, kept: Sequence[int], dtype: np.dtype[Any], ddof: float
) -> Array:
    """Reduce each row, each column, or with no axis `kept` all entries."""
    m = to_compressed(m, kept[0]) if op in _BY_ORDER else m.check()
    segments: Segments
    if not kept:
        segments = Runs.between(np.array([0, m.nnz]))
    elif kept[0] == m.major_axis:
        segments = Runs.between(m.indptr)
    else:
        segments = group(m.indices, m.n_minor, 1)
    out = reducer.reduce(op, Rows(m.data[:, None]), segments, dtype, ddof=ddof)[:, 0]
    if op in _POSITIONS:
        out[out >= 0] = m.indices[out[out >= 0]]
    return out


def _along(x: Coo, axes: Sequence[int]) -> tuple[Coords, Shape]:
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
    x: Coo, op: str, gone: Sequence[int], segments: Segments, dtype: np.dtype[Any], ddof: float
) -> Array:
    fill = as_fill(None, "fill", dtype, x.values) if dtype.kind == "O" else None
    out = reducer.reduce(op, Rows(x.values[:, None]), segments, dtype, fill, ddof)[:, 0]
    if op in _POSITIONS:
        coords, sizes = _along(x, gone)
        if math.prod(sizes) > INT64_MAX:
            raise ValueError(f"{op} over axes of sizes {sizes} has no index that fits in int64")
        found = out >= 0
        entries = out[found]
        out[found] = flat_ids(tuple(frozen(a[entries]) for a in coords), sizes, len(entries))
    return out


def softmax(x: Any) -> Sparse:
    """Normalise the stored entries along the last axis, leaving each in its place.

    Cells with no entry take no part, and each repeat of an index counts as an entry of its own.

    Examples
    --------
    >>> js.softmax(js.SparseTensor([[1, 0], [0, 0], [0, 2]], [5, 0, 0], [2, 3])).values.tolist()
    [1.0, 0.5, 0.5]
    """
    x = read(x)
    check_computable(x.dtype, "x", "biuf")
    if isinstance(x, Compressed):
        x = with_order(x)
        if x.major_axis == 0:
            return x.with_values(softmax_of_runs(x.data, x.indptr))
        return x.with_values(softmax_within(x.data[:, None], x.indices)[:, 0])
    coords, sizes = x.check().coords[:-1], x.shape[:-1]
    if math.prod(sizes) <= INT64_MAX:
        rows = flat_ids(coords, sizes, x.nnz)
    else:
        _, runs = _runs(coords, sizes)
        rows = np.empty(x.nnz, np.int64)
        rows[runs.order] = np.repeat(np.arange(runs.size), runs.stops - runs.starts)
    return x.with_values(softmax_within(x.values[:, None], frozen(rows))[:, 0])
