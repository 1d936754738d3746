"""Segment reductions of each chunk, merged pair by pair."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._formats.inputs import as_array, as_int, as_integers
from .._formats.read import is_sparse, read, read_coo
from .._kernels.base.arrays import Array
from .._kernels.base.coo import Coo
from .._kernels.reduce import REDUCTIONS, Rows, group, reduce
from .._ops.numbering import Numbering
from .._ops.segmented.dense_rows import as_table
from .._ops.segmented.reductions import segment_reduce as reduce_here
from .._ops.segmented.sparse_rows import check_ddof
from .._ops.structure.indexing import retain
from .._ops.tensors.dense import from_dense
from .._tensor.adapter import in_class_of
from .._tensor.tensor import as_tensor
from ._partials import Partial, check_op, finish, merge, partial_of, widened
from ._tasks import (
    array_of,
    chunk_class,
    da,
    known_shape,
    located,
    merged,
    row_blocks,
    starts_of,
    task,
)


def segment_reduce(
    data: Any,
    segment_ids: Any,
    num_segments: int,
    *,
    op: str,
    fill_value: Any = None,
    ddof: float = 0,
) -> Any:
    """`jitsparse.segment_reduce` of a Dask array, dense or of sparse matrices, as a lazy one.

    `data` may be chunked in any way, and the result keeps the chunks of all axes but the first.
    `segment_ids` is one-dimensional. Floats add up in float64, chunk by chunk. An op that chunks
    cannot be merged for, such as a median, is refused.

    Examples
    --------
    >>> import dask.array as da
    >>> js.dask.segment_reduce(da.arange(6, chunks=2), [0, 1] * 3, 3, op="max").compute().tolist()
    [4, 5, 0]
    >>> x = da.eye(3, chunks=2).map_blocks(scipy.sparse.csr_array)
    >>> js.dask.segment_reduce(x, [0, 1, 0], 2, op="sum").compute().toarray().tolist()
    [[1.0, 0.0, 1.0], [0.0, 1.0, 0.0]]
    """
    check_op(op)
    size = as_int(num_segments, "num_segments")
    data, ids = _lazy(data, "data", as_array), _lazy(segment_ids, "segment_ids", as_integers)
    if (shape := known_shape(data, "data"))[:1] != known_shape(ids, "segment_ids"):
        raise ValueError(
            f"segment_ids must have one id per row of data, "
            f"got shape {ids.shape} for data of shape {shape}"
        )
    if (has_sparse := is_sparse(data._meta)) and len(shape) != 2:
        raise ValueError(f"data of sparse chunks must be a matrix, got shape {shape}")
    # One made-up row has the other arguments checked now, and tells the result's dtype.
    is_text = data.dtype.kind in "OSUT"
    row: Any = np.full((1,) * len(shape), "" if is_text else 0, data.dtype)
    row = from_dense(row) if has_sparse else row
    options: Any = {"op": op, "fill_value": None if is_text else fill_value, "ddof": ddof}
    none = as_integers(np.zeros(1, ids.dtype), "segment_ids")[:0]
    example = reduce_here(row, none, indices=none, **options)

    steps: Any = _reduce_dense, merge, finish, fill_value
    if has_sparse:
        steps = _reduce_sparse, _merge_sparse, _finish_sparse, chunk_class(data)
    reduce_chunk, merge_two, end, last = steps
    sizes, grid, blocks = data.chunks[0], data.to_delayed(), []
    pieces = list(zip(row_blocks(ids, "segment_ids", sizes), starts_of(sizes), strict=True))
    for place in np.ndindex(*data.numblocks[1:]):
        column = zip(grid[:, *place], pieces, strict=True)
        parts = [task(reduce_chunk, chunk, *piece, op, size) for chunk, piece in column]
        blocks.append(task(end, merged(parts, merge_two, op), op, example.dtype, last, ddof))
    meta = in_class_of(last, example) if has_sparse else example
    return array_of(blocks, ((size,), *data.chunks[1:]), meta)


def _lazy(x: Any, name: str, convert: Callable[[Any, str], Array]) -> Any:
    return x if isinstance(x, da.Array) else da.from_array(convert(x, name), -1, name=False)


def _counts(ids: Array, size: int) -> Array:
    """As a column."""
    return reduce("count", Rows(ids[:, None]), group(ids, size, 1), np.dtype(np.int64))


def _reduce_dense(data: Array, ids: Array, start: int, op: str, size: int) -> Partial:
    def compute(name: str) -> Array:
        dtype = REDUCTIONS[name].dtype(np.dtype(bool) if name == "count" else table.dtype)
        out = reduce(name, Rows(table), segments, widened(op, dtype)).reshape(size, *trailing)
        return out + start if name.startswith("arg") else out

    if is_sparse(data):
        raise TypeError(
            "data has sparse chunks, but its meta says that they are dense; "
            "give meta=scipy.sparse.csr_array((0, 0), dtype=...) where it is made"
        )
    with located(start):
        ids = as_integers(ids, "segment_ids")
        table, trailing = as_table(as_array(data, "data"), ids)
        segments = group(ids, size, table.shape[1])
        return partial_of(op, compute, _counts(ids, size).reshape(size, *[1] * len(trailing)))


def _reduce_sparse(data: Any, ids: Array, start: int, op: str, size: int) -> Partial:
    """Its results are tensors, and its counts those of the segments' rows."""

    def compute(name: str) -> Any:
        return as_tensor(read_coo(reduce_here(x, ids, size, op=name)))

    with located(start):
        ids, x = as_integers(ids, "segment_ids"), read(data, "each chunk of data")
        x = x.astype(widened(op, x.dtype))
        return partial_of(op, compute, _counts(ids, size)[:, 0])


def _merge_sparse(earlier: Partial, later: Partial, op: str) -> Partial:
    """Merge the cells that either side stores as dense results would be."""
    tensors = [read_coo(x) for x in (*earlier.results, *later.results)]
    cells, vectors = Numbering(*((x, [0, 1]) for x in tensors)), []
    for x, ids in zip(tensors, cells.ids, strict=True):
        vectors.append(np.zeros(cells.size, x.dtype))
        vectors[-1][ids] = x.values
    coords, half = cells.restore(np.arange(cells.size)), len(earlier.results)
    a = Partial(tuple(vectors[:half]), earlier.counts[coords[0]])
    b = Partial(tuple(vectors[half:]), later.counts[coords[0]])
    results = (retain(Coo(coords, v, cells.shape), v != 0) for v in merge(a, b, op).results)
    return Partial(tuple(as_tensor(read_coo(x)) for x in results), earlier.counts + later.counts)


def _finish_sparse(total: Partial, op: str, dtype: Any, template: Any, ddof: float) -> Any:
    x, used = read_coo(total.results[-1]), np.flatnonzero(total.counts)
    check_ddof(ddof, used, total.counts[used])
    values = finish(Partial((x.values,), total.counts[x.coords[0]]), op, dtype, None, ddof)
    return in_class_of(template, retain(x.with_values(values), values != 0))
