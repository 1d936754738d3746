"""Segment reductions of each chunk, merged pair by pair."""

from typing import Any, NamedTuple

import numpy as np

from .._formats.inputs import as_array, as_fill, as_int, as_integers
from .._kernels.base.arrays import Array
from .._kernels.reduce import REDUCTIONS, Rows, group, reduce
from .._ops.segmented.dense_rows import as_table
from .._tensor.functions import segment_reduce as reduce_here
from ._tasks import da, known_shape, row_blocks, task

# How two chunks' results combine, for the ops that need nothing else.
_COMBINE: dict[str, np.ufunc] = {
    "sum": np.add,
    "count": np.add,
    "prod": np.multiply,
    "any": np.logical_or,
    "all": np.logical_and,
    "logsumexp": np.logaddexp,
}
# What a chunk computes for the others, beside its counts.
_NEEDS = {
    "mean": ("mean",),
    "sqrt_n": ("mean",),
    "var": ("mean", "var"),
    "std": ("mean", "var"),
    "argmax": ("max", "argmax"),
    "argmin": ("min", "argmin"),
}


class _Partial(NamedTuple):
    """Of some neighbouring chunks, with a row for each segment."""

    results: tuple[Array, ...]
    counts: Array


def segment_reduce(
    data: Any, segment_ids: Any, num_segments: int, *, op: str, fill_value: Any = None
) -> Any:
    """`jitsparse.segment_reduce` of Dask arrays, as a lazy Dask array of one chunk.

    `data` may be chunked in any way, and `segment_ids` is one-dimensional. Floats add up in
    float64, chunk by chunk. An op that chunks cannot be merged for, such as a median, is refused.

    Examples
    --------
    >>> import dask.array as da
    >>> js.dask.segment_reduce(da.arange(6, chunks=2), [0, 1] * 3, 3, op="max").compute().tolist()
    [4, 5, 0]
    """
    if isinstance(op, str) and op not in REDUCTIONS:
        raise ValueError(
            f"op {op!r} cannot be merged across chunks; these can: {', '.join(REDUCTIONS)}"
        )
    size = as_int(num_segments, "num_segments")
    data, ids = _lazy(data, "data"), _lazy(segment_ids, "segment_ids")
    if (shape := known_shape(data, "data"))[:1] != known_shape(ids, "segment_ids"):
        raise ValueError(
            f"segment_ids must have one id per row of data, "
            f"got shape {ids.shape} for data of shape {shape}"
        )
    # One made-up row has the other arguments checked now, and tells the result's dtype.
    row = np.full(1, "" if data.dtype.kind in "OSUT" else 0, data.dtype)
    fill = None if data.dtype.kind in "OSUT" else fill_value
    dtype = reduce_here(row, np.zeros(1, ids.dtype), op=op, fill_value=fill).dtype

    sizes = data.chunks[0]
    starts = np.cumsum([0, *sizes[:-1]])
    blocks = zip(row_blocks(data, sizes), row_blocks(ids, sizes), starts, strict=True)
    parts = [task(_reduce_chunk, op, size, *block) for block in blocks]
    while len(parts) > 1:
        pairs = [parts[i : i + 2] for i in range(0, len(parts), 2)]
        parts = [task(_merge, op, *pair) if len(pair) == 2 else pair[0] for pair in pairs]
    result = task(_finish, op, parts[0], dtype, fill_value, (size, *shape[1:]))
    return da.from_delayed(result, (size, *shape[1:]), dtype)


def _lazy(x: Any, name: str) -> Any:
    return x if isinstance(x, da.Array) else da.from_array(as_array(x, name), -1, name=False)


def _reduce_chunk(op: str, size: int, data: Array, ids: Array, start: int) -> _Partial:
    ids = as_integers(ids, "segment_ids")
    rows = Rows(as_table(as_array(data, "data"), ids)[0])

    def result(name: str) -> Array:
        dtype = REDUCTIONS[name].dtype(np.dtype(bool) if name == "count" else rows.data.dtype)
        if dtype.kind in "fc" and name not in ("max", "min", "first", "last"):
            dtype = np.promote_types(dtype, np.float64)  # To be rounded once, at the end.
        out = reduce(name, rows, segments, dtype)
        return out + start if name.startswith("arg") else out

    try:
        segments = group(ids, size, rows.width)
        counts = reduce("count", Rows(ids[:, None]), segments, np.dtype(np.int64))
        return _Partial(tuple(map(result, _NEEDS.get(op, [op]))), counts)
    except ValueError as error:
        raise ValueError(f"in the chunk whose row 0 is row {start} of all: {error}") from None


@np.errstate(all="ignore")
def _merge(op: str, earlier: _Partial, later: _Partial) -> _Partial:
    # A chunk without rows in a segment has no say there: even a weight of 0 turns inf into NaN.
    results = (
        np.where(earlier.counts == 0, b, np.where(later.counts == 0, a, both))
        for a, b, both in zip(
            earlier.results, later.results, _combine(op, earlier, later), strict=True
        )
    )
    return _Partial(tuple(results), earlier.counts + later.counts)


def _combine(op: str, earlier: _Partial, later: _Partial) -> list[Array]:
    """The results of the segments that have rows on both sides."""
    a, b = earlier.results[0], later.results[0]
    if op in _COMBINE:
        return [_COMBINE[op](a, b)]
    if op in ("mean", "sqrt_n", "var", "std"):
        counts = earlier.counts + later.counts
        p, q = earlier.counts / counts, later.counts / counts
        # Equal means must stay equal: near 1e200, the square of one rounding error overflows.
        mean = np.where(a == b, a, p * a + q * b)
        if op in ("mean", "sqrt_n"):
            return [mean]
        between = (p * abs(a - b)) * (q * abs(a - b))
        return [mean, p * earlier.results[1] + q * later.results[1] + between]
    wins = op == "last"
    if op not in ("first", "last"):  # A NaN beats every number, and the first NaN stays.
        wins = ~(b <= a if op.endswith("max") else b >= a) & (a == a)
    return list(map(np.where, [wins] * 2, later.results, earlier.results))


@np.errstate(all="ignore")
def _finish(op: str, total: _Partial, dtype: Any, fill_value: Any, shape: tuple[int, ...]) -> Array:
    out, is_empty = total.results[-1], total.counts[:, 0] == 0
    out = np.sqrt(out) if op == "std" else out * np.sqrt(total.counts) if op == "sqrt_n" else out
    out = out.astype(dtype)
    if fill_value is not None or out.dtype.kind == "O":
        out[is_empty] = as_fill(fill_value, "fill_value", out.dtype, out[~is_empty])
    else:
        out[is_empty] = REDUCTIONS[op].empty
    return out.reshape(shape)
