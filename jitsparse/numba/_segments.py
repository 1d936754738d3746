"""Segment reductions, by the reducer's loop for ids in any order."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._kernels.base.arrays import Array
from .._kernels.reduce import REDUCTIONS
from .._kernels.reduce.fold_loops import COMBINE, loops, one, value
from .._runtime import count_private_tasks, routine, run_tasks, threads_for
from .._tensor.functions import segment_max, segment_mean, segment_min, segment_sum
from ._arrays import BadValue, allocate, as_type, check_integer, is_none, numbers_of
from ._internals import by_type, driver, public, refuse

_WIDE = {"b": np.int64, "i": np.int64, "u": np.uint64, "f": np.float64, "c": np.complex128}


@functools.cache
def _folder(term: Callable[..., Any], ufunc: np.ufunc) -> Callable[..., Array]:
    loop, combine = loops(term, ufunc).scattered, COMBINE[ufunc]

    @routine
    def fold_part(
        task: int,
        count: int,
        data: Array,
        ids: Array,
        width: int | None,
        identity: Any,
        centers: Array,
        private: Array,
    ) -> bool:
        totals, lo, hi = private[task], len(ids) * task // count, len(ids) * (task + 1) // count
        for cell in range(len(totals)):
            totals[cell] = identity
        return not loop(data, None, None, centers, ids, lo, hi, width, None, totals)

    @driver
    def fold(data: Array, ids: Array, size: int, width: int | None, identity: Any) -> Array:
        """The flat totals of `size` segments. `width` is None for one number an entry."""
        columns = 1 if width is None else width
        tasks = count_private_tasks(len(ids), size, max(columns, 1))
        private = allocate((tasks, size, columns), type(identity)).reshape(tasks, size * columns)
        arguments = data, ids, width, identity, np.empty(0, np.float64), private
        if columns and not run_tasks(fold_part, tasks, threads_for(tasks), arguments):
            _raise_past_end(ids, size)
        totals = private[0] if tasks == 1 else private[0].copy()
        for task in range(1, tasks):
            for cell in range(len(totals)):
                totals[cell] = combine(totals[cell], private[task, cell])
        return totals

    return fold


@driver
def _raise_past_end(ids: Array, size: int) -> None:
    for entry in range(len(ids)):
        if ids[entry] >= size:
            raise BadValue("segment_ids[{}] is {}, but num_segments is {}", entry, ids[entry], size)
    raise ValueError("segment_ids were changed while they were in use; pass a copy of them")


@driver
def _count_segments(ids: Array, num_segments: int | None) -> Any:
    if num_segments is None:
        size = 0
        for entry in range(len(ids)):
            size = max(size, ids[entry] + 1)
        return size
    if num_segments < 0:
        raise BadValue("num_segments must be at least 0, got {}", num_segments)
    return np.int64(num_segments)


@by_type
def _width(data: Any) -> Any:
    def of_rows(data: Array) -> int:
        width = 1
        for side in data.shape[1:]:
            width *= side
        return width

    return of_rows if data.ndim > 1 else lambda data: None


def _reduction(op: str, data: Any, segment_ids: Any, num_segments: Any = None) -> Any:
    source = numbers_of(data, f"segment_{op} of data", REDUCTIONS[op].kinds or "")
    index = np.dtype(np.int32 if numbers_of(segment_ids, "segment_ids", "iu") == "i4" else np.int64)
    if segment_ids.ndim != 1:
        refuse("segment_ids with several axes", "flatten them and the data")
    if not is_none(num_segments):
        check_integer(num_segments, "num_segments")
    dtype, numbers = REDUCTIONS[op].dtype(source), np.dtype("u1") if source.kind == "b" else source
    if op in ("sum", "mean"):
        fold, identity = _folder(value, np.add), _WIDE[dtype.kind](0)
    else:
        limits = np.iinfo(numbers) if numbers.kind != "f" else None
        low, high = (limits.min, limits.max) if limits else (-np.inf, np.inf)
        fold = _folder(value, np.maximum if op == "max" else np.minimum)
        identity = numbers.type(low if op == "max" else high)
    count, needs_counts, is_mean = _folder(one, np.add), op != "sum", op == "mean"

    def reduce(data: Array, segment_ids: Array, num_segments: int | None = None) -> Array:
        if len(segment_ids) != len(data):
            raise BadValue(
                "segment_ids must have one id per row of data, got {} for {} rows",
                len(segment_ids),
                len(data),
            )
        ids, flat = as_type(segment_ids, index), as_type(data, numbers).reshape(-1)
        size = _count_segments(ids, num_segments)
        totals = fold(flat, ids, size, _width(data), identity)
        if needs_counts:
            counts, width = count(ids, ids, size, None, np.int64(0)), len(totals) // max(size, 1)
            for segment in range(size):
                for cell in range(segment * width, (segment + 1) * width):
                    if counts[segment] == 0:
                        totals[cell] = 0
                    elif is_mean:
                        totals[cell] /= counts[segment]
        return as_type(totals, dtype).reshape((size, *data.shape[1:]))

    return reduce


SEGMENT_REDUCTIONS = {
    "sum": segment_sum,
    "mean": segment_mean,
    "max": segment_max,
    "min": segment_min,
}
for _op, _function in SEGMENT_REDUCTIONS.items():
    public(_function)(functools.partial(_reduction, _op))
