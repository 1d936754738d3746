"""Reductions over segments of the rows of a dense array."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._formats.inputs import (
    as_array,
    as_fill,
    as_int,
    as_integers,
    as_numbers,
    as_offsets,
    as_times,
    as_vector,
    check_choice,
    check_computable,
    numbers_if_empty,
)
from ..._kernels.base.arrays import Array, frozen
from ..._kernels.base.coords import min_max
from ..._kernels.coo import sum_few
from ..._kernels.reduce import REDUCTIONS, Rows, Runs, Segments, as_factors, group, reduce
from ..arguments import as_ddof

_FEW = 1 << 12  # Numbers, and segments, up to which one plain loop beats any planning.
_PLAIN_TOTALS = {
    (np.dtype(values), np.dtype(ids)): np.dtype(f"{values[0]}8")
    for values in ("f4", "f8", "i4", "i8")
    for ids in ("i4", "i8")
}


def sum_if_small(data: Any, ids: Any, size: Any) -> Array | None:
    """The segment sum of a short plain vector; None for all else."""
    if not type(data) is type(ids) is np.ndarray or data.shape != ids.shape or data.ndim != 1:
        return None
    total = _PLAIN_TOTALS.get((data.dtype, ids.dtype))
    if total is None or not 0 < len(ids) <= _FEW:
        return None
    size = ids.item(ids.argmax()) + 1 if size is None else size
    is_small = type(size) is int and 0 <= size <= 16 * _FEW
    return sum_few(ids.ravel(), data.ravel(), size, total) if is_small else None


def reduce_dense_rows(
    data: ArrayLike,
    segment_ids: ArrayLike | None,
    num_segments: int | None,
    op: str,
    offsets: ArrayLike | None,
    indices: ArrayLike | None,
    weights: ArrayLike | None,
    fill_value: Any,
    ddof: float = 0,
) -> Array:
    """`jitsparse.segment_reduce` of dense data."""
    check_choice(op, "op", REDUCTIONS)
    ddof = as_ddof(ddof, op, weights)
    if (times := as_times(data)) is not None:
        layout = segment_ids, num_segments, op, offsets, indices, weights
        return _reduce_times(
            times, op, fill_value, lambda x, fill: reduce_dense_rows(x, *layout, fill)
        )
    array = as_array(data, "data")
    if kinds := REDUCTIONS[op].kinds:
        array = numbers_if_empty(array)
        check_computable(array.dtype, f"data, for op={op!r},", kinds)
    if (segment_ids is None) == (offsets is None):
        raise TypeError("give either segment_ids or offsets")
    ids = None if segment_ids is None else as_integers(segment_ids, "segment_ids")
    chosen = None if indices is None or array.ndim == 0 else as_row_indices(indices, len(array))
    is_converted = (
        not array.flags.c_contiguous or array.dtype.char in "e?" or not array.dtype.isnative
    )
    if chosen is not None and is_converted and len(chosen) < len(array):
        array, chosen = array[chosen], None  # Rows that are not read are not converted.
    table, trailing = as_table(array, ids if indices is None else None)
    rows = Rows(table, chosen)
    dtype, factors = result_dtype(op, table.dtype, weights, rows.entries)
    fill = None
    if fill_value is not None or dtype.kind == "O":
        fill = as_fill(fill_value, "fill_value", dtype, table)
    segments = _as_segments(ids, offsets, num_segments, rows)
    out = reduce(op, rows._replace(weights=factors), segments, dtype, fill, ddof)
    return out.reshape(segments.size, *trailing)


def _reduce_times(times: Array, op: str, fill_value: Any, reduce: Callable[..., Array]) -> Array:
    """As integers. NaT is the least of them, and so is moved to the top for a maximum."""
    if op not in ("max", "min", "first", "last"):
        raise TypeError(f"data of dtype {times.dtype} serves max, min, first and last, got {op=}")
    try:
        fill = np.array(["NaT" if fill_value is None else fill_value], times.dtype)
    except (TypeError, ValueError):
        raise TypeError(f"fill_value must be a {times.dtype}, got {fill_value!r:.80}") from None
    shift = np.int64(op == "max")
    numbers = times.view(np.int64) - shift if shift else times.view(np.int64)
    return (reduce(numbers, (fill.view(np.int64) - shift)[0]) + shift).view(times.dtype)


def as_table(data: Array, ids: Array | None) -> tuple[Array, tuple[int, ...]]:
    """`data` as one flat row for each id, and the shape of a row."""
    leading = 1 if ids is None else ids.ndim
    if data.ndim == 0:
        raise ValueError(f"data must have at least one axis, got the scalar {data}")
    if ids is not None and data.shape[: max(leading, 1)] != ids.shape:
        raise ValueError(
            f"segment_ids must have one id per row of data, "
            f"got shape {ids.shape} for data of shape {data.shape}"
        )
    trailing = data.shape[leading:]
    return frozen(data).reshape(math.prod(data.shape[:leading]), math.prod(trailing)), trailing


def as_row_indices(indices: ArrayLike, rows: int) -> Array:
    vector = as_vector(as_integers(indices, "indices"), "indices")
    low, high = min_max(vector)
    if low < 0 or high >= rows:
        entry = np.argmax((vector < 0) | (vector >= rows))
        raise ValueError(f"indices[{entry}] is {vector[entry]}, but data has {rows} rows")
    return vector


def result_dtype(
    op: str, dtype: np.dtype[Any], weights: ArrayLike | None, entries: int
) -> tuple[np.dtype[Any], Array | None]:
    """The result's dtype, and the weights as factors."""
    reduction = REDUCTIONS[op]
    dtype = np.dtype(bool) if op == "count" else dtype
    if weights is None:
        return reduction.dtype(dtype), None
    if not reduction.weighted:
        weighted = ", ".join(name for name, other in REDUCTIONS.items() if other.weighted)
        raise ValueError(f"weights have no meaning for op={op!r}; they apply to {weighted}")
    factors = as_numbers(weights, "weights", "biufc" if op == "sum" else "biuf")
    factors = as_vector(factors, "weights", entries, "row")
    if op in ("var", "std") and factors.min(initial=0) < 0:
        entry = np.argmax(factors < 0)
        raise ValueError(f"weights[{entry}] is {factors[entry]}; for op={op!r} it must be >= 0")
    dtype = reduction.dtype(np.result_type(dtype, factors))
    return dtype, as_factors(factors, dtype)


def _as_segments(ids: Array | None, offsets: Any, num_segments: int | None, rows: Rows) -> Segments:
    size = None if num_segments is None else as_int(num_segments, "num_segments")
    if ids is not None:
        return group(as_vector(ids.ravel(), "segment_ids", rows.entries, "index"), size, rows.width)
    runs = Runs.between(as_offsets(offsets, "offsets", rows.entries))
    if size not in (None, runs.size):
        raise ValueError(f"num_segments is {size}, but offsets describe {runs.size} segments")
    return runs
