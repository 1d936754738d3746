"""Reducing a Dask array of sparse chunks over some axes."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._formats.inputs import check_computable
from .._formats.read import read
from .._kernels.base.arrays import Array
from .._kernels.base.coo import Coo
from .._ops.algebra.reduce import reduce as reduce_here
from .._ops.arguments import as_axes
from ._partials import Partial, check_op, finish, merge, partial_of, widened
from ._tasks import Sizes, array_of, da, known_shape, located, merged, starts_of, task


def reduce(
    x: Any,
    op: str,
    axis: int | Sequence[int] | None = None,
    *,
    keepdims: bool = False,
    zeros: bool = False,
    ddof: float = 0,
) -> Any:
    """`jitsparse.reduce` of a Dask array of sparse chunks, as a lazy dense Dask array.

    The axes that are left keep their chunks. Floats add up in float64, chunk by chunk.

    Examples
    --------
    >>> import dask.array as da
    >>> x = da.from_array(np.array([[0, 4], [2, 0], [4, 0]]), 2).map_blocks(scipy.sparse.csr_array)
    >>> js.dask.reduce(x, "mean", axis=0, zeros=True).compute().round(2).tolist()
    [2.0, 1.33]
    """
    if not isinstance(x, da.Array):
        raise TypeError(f"x must be a Dask array of sparse chunks, got {type(x).__name__}")
    check_op(op)
    check_computable(x.dtype, "x")
    shape = known_shape(x, "x")
    options: Any = {"keepdims": keepdims, "zeros": zeros, "ddof": ddof}
    # A tensor without entries has the other arguments checked now, and tells the result's dtype.
    nothing = Coo(np.empty((x.ndim, 0), np.int64), np.empty(0, x.dtype), shape)
    if x.size == 0:
        return da.asarray(reduce_here(nothing, op, axis, **options))
    example = reduce_here(Coo(nothing.coords, nothing.values, (1,) * x.ndim), op, axis, **options)
    gone = tuple(range(x.ndim) if axis is None else sorted(as_axes(axis, x.ndim, "axis")))
    if op in ("first", "last") and any(x.numblocks[a] > 1 for a in gone[1:]):
        raise ValueError(f"op {op!r} over axes {gone} needs all but the first in one chunk")

    kept, grid = [a for a in range(x.ndim) if a not in gone], x.to_delayed()
    starts, blocks = list(map(starts_of, x.chunks)), []
    filled = [np.flatnonzero(x.chunks[a]).tolist() for a in gone]
    for outer in np.ndindex(*(x.numblocks[a] for a in kept)):
        parts = []
        for inner in itertools.product(*filled):
            place = tuple(i for _, i in sorted(zip((*kept, *gone), outer + inner, strict=True)))
            corner = tuple(starts[a][i] for a, i in enumerate(place))
            parts.append(task(_reduce_chunk, grid[place], op, gone, zeros, corner, shape))
        total = merged(parts, merge, op)
        blocks.append(task(_finish, total, op, example.dtype, ddof, gone if keepdims else ()))
    chunks = [(1,) if a in gone else x.chunks[a] for a in (range(x.ndim) if keepdims else kept)]
    return array_of(blocks, chunks, np.empty((0,) * len(chunks), example.dtype))


def _reduce_chunk(
    chunk: Any, op: str, gone: Sizes, zeros: bool, corner: Sizes, shape: Sizes
) -> Partial:
    def compute(name: str) -> Array:
        out = reduce_here(x, name, gone, zeros=zeros)
        if not name.startswith("arg") or not gone:
            return out
        inside = np.unravel_index(np.maximum(out, 0), [x.shape[a] for a in gone])
        index = [along + corner[a] for along, a in zip(inside, gone, strict=True)]
        return np.asarray(np.ravel_multi_index(index, [shape[a] for a in gone]))

    with located(corner[0]):
        x = read(chunk, "each chunk of x")
        x = x.astype(widened(op, x.dtype))
        counts = math.prod(x.shape[a] for a in gone) if zeros else reduce_here(x, "count", gone)
        return partial_of(op, compute, np.asarray(counts))


def _finish(total: Partial, op: str, dtype: np.dtype[Any], ddof: float, ones: Sizes) -> Array:
    return np.expand_dims(finish(total, op, dtype, None, ddof), ones)
