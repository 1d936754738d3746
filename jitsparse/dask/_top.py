"""The top k of each chunk of scores, merged pair by pair along the items."""

from typing import Any

import numpy as np

from .._formats.inputs import as_int, check_computable
from .._formats.read import read_coo
from .._kernels.base.coo import Coo
from .._metrics.inputs.items import Extent, Ids, block_of, check_like_scores, read_exclude
from .._metrics.scores.factors import Factors, check_shapes, score_dtype
from .._metrics.top import keep_top_k as keep_here
from .._ops.arguments import as_real
from .._ops.structure.join import concat
from .._tensor.adapter import in_class_of
from .._tensor.tensor import SparseTensor, as_tensor
from ._tasks import (
    Sizes,
    array_of,
    chunk_class,
    da,
    known_shape,
    located,
    merged,
    row_blocks,
    sliceable,
    starts_of,
    task,
)


def keep_top_k(scores: Any, k: int, *, exclude: Any = None, threshold: float | None = None) -> Any:
    """`jitsparse.keep_top_k` of a Dask matrix or of `Factors`, as a lazy array of sparse chunks.

    Either side of `Factors` may be a Dask array, dense or sparse, and a task scores one chunk of
    rows against one of items. The result has the chunks of the rows, and is whole along the items.
    They are of the first SciPy class among the arguments, or else ``csr_array``.

    Examples
    --------
    The nearest other row, by the dot product:

    >>> import dask.array as da
    >>> x = da.from_array(np.array([[1, 1], [2, 0], [0, 3]]), 2).map_blocks(scipy.sparse.csr_array)
    >>> nearest = js.dask.keep_top_k(js.Factors(x, x), 1, exclude=js.Ids([0, 1, 2]))
    >>> nearest.compute().indices.tolist()
    [2, 0, 0]
    """
    k = as_int(k, "k")
    least = None if threshold is None else as_real(threshold, "threshold", -np.inf)
    if isinstance(scores, Factors):
        (sizes, widths), grid, dtype = _products(scores)
        template = chunk_class(scores.rows, scores.items, exclude)
    elif isinstance(scores, da.Array):
        _check_matrix(scores, "scores")
        (sizes, widths), grid, dtype = scores.chunks, scores.to_delayed(), scores.dtype
        template = chunk_class(scores, exclude)
    else:
        raise TypeError(f"scores must be a Dask array or Factors, got {type(scores).__name__}")
    items, blocks = sum(widths), []
    if exclude is not None and not isinstance(exclude, Ids):
        shape = known_shape(exclude := sliceable(exclude, "exclude"), "exclude")
        check_like_scores(shape, "exclude", Extent((sum(sizes),), items, -1))
    stripes = zip(grid, row_blocks(exclude, "exclude", sizes), starts_of(sizes), sizes, strict=True)
    for chunks, given, start, size in stripes:
        skipped = None if given is None else task(_excluded, given, start, size, items)
        parts = [
            task(_keep_of_chunk, chunk, skipped, start, first, width, k, least)
            for chunk, first, width in zip(chunks, starts_of(widths), widths, strict=True)
        ]
        blocks.append(task(_finish, merged(parts, _keep_of_both, k), template))
    meta = in_class_of(template, Coo(np.empty((2, 0), np.int64), np.empty(0, dtype), (1, 1)))
    return array_of(blocks, (sizes, (items,)), meta)


def _products(factors: Factors) -> tuple[tuple[Sizes, Sizes], list[list[Any]], np.dtype[Any]]:
    """The chunks of the scores, delayed `Factors` for each, and their dtype."""
    names = "Factors.rows", "Factors.items", "Factors.bias"
    rows, items, bias = map(sliceable, (factors.rows, factors.items, factors.bias), names)
    check_shapes(_check_matrix(rows, names[0]), _check_matrix(items, names[1]))
    if bias is not None and bias.shape != items.shape[:1]:
        raise ValueError(f"Factors.bias has shape {bias.shape}, for {items.shape[0]} items")
    sizes, widths = (x.chunks[0] if isinstance(x, da.Array) else x.shape[:1] for x in (rows, items))
    columns = list(zip(*map(row_blocks, (items, bias), names[1:], [widths] * 2), strict=True))
    grid = [
        [task(Factors, own, *column) for column in columns]
        for own in row_blocks(rows, names[0], sizes)
    ]
    dtypes = (x.dtype for x in (rows, items, bias) if x is not None)
    return (sizes, widths), grid, score_dtype(*dtypes)


def _check_matrix(x: Any, name: str) -> Sizes:
    if x is None:
        raise TypeError(f"{name} must be a matrix, got None")
    if len(shape := known_shape(x, name)) != 2:
        raise ValueError(f"{name} must be a matrix, got shape {shape}")
    check_computable(x.dtype, name, "biuf")
    return shape


def _excluded(exclude: Any, start: int, rows: int, items: int) -> SparseTensor:
    with located(start):
        lists = block_of(read_exclude(exclude, Extent((rows,), items, -1))[0], 0, rows)
    return as_tensor(Coo(lists.coords(), np.ones(lists.nnz, bool), (rows, items)))


def _keep_of_chunk(
    scores: Any, exclude: Any, start: int, first: int, width: int, k: int, least: float | None
) -> SparseTensor:
    own = None if exclude is None else exclude[:, first : first + width]
    with located(start):
        return as_tensor(read_coo(keep_here(scores, k, exclude=own, threshold=least)))


def _keep_of_both(left: SparseTensor, right: SparseTensor, k: int) -> SparseTensor:
    """Side by side the items keep their order, so the lower id still wins a tie."""
    return keep_here(concat([left, right], 1), k)


def _finish(kept: SparseTensor, template: Any) -> Any:
    return in_class_of(template, read_coo(kept))
