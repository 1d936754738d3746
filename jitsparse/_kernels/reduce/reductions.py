"""Each reduction, as one or two folds."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..base.arrays import Array, frozen
from ..base.move import take
from ..base.offsets import number_lists
from . import fold_loops as terms
from .fold import Fold, Rows, fold
from .segments import Runs, Segments

DType = np.dtype[Any]
_WIDE = {"b": np.int64, "i": np.int64, "u": np.uint64, "f": np.float64, "c": np.complex128}
_MODERATE = 2.0**400  # Weights within this factor of 1 have squares that can be added up.


class _Job:
    """Rows and their segments, with what several reductions need of them."""

    def __init__(self, rows: Rows, segments: Segments, ddof: float = 0) -> None:
        self.order = segments.order if isinstance(segments, Runs) else None
        if self.order is not None:
            indices = self.order if rows.indices is None else take(rows.indices, self.order)
            weights = None if rows.weights is None else frozen(take(rows.weights, self.order))
            rows = Rows(rows.data, frozen(indices), weights)
        self.rows, self.segments, self.ddof = rows, segments, ddof

    def fold(self, how: Fold, dtype: DType | None = None, divisors: Array | None = None) -> Array:
        if dtype is not None and dtype.char in "e?":  # Kernels write neither float16 nor bool.
            return self.fold(how, None, divisors).astype(dtype)
        return fold(how, self.rows._replace(data=self.numbers), self.segments, dtype, divisors)

    def fold_entries(self, how: Fold, column: Array | None = None) -> Array:
        """Fold one number an entry, or with no `column` a term that looks at none."""
        if column is None:
            column = frozen(np.empty(self.rows.entries, np.uint8))  # Never read, so never paged in.
        return fold(how, Rows(column[:, None]), self.segments)[:, 0]

    @functools.cached_property
    def numbers(self) -> Array:
        data = self.rows.data
        if data.dtype == np.float16:
            return frozen(data, np.float32)
        if data.dtype != bool:
            return data
        # True may be any byte but 0. Imaging libraries make it 255.
        return (
            frozen(data.astype(np.uint8))
            if data.view(np.uint8).max(initial=0) > 1
            else data.view(np.uint8)
        )

    @functools.cached_property
    def counts(self) -> Array:
        if isinstance(self.segments, Runs):
            return self.segments.stops - self.segments.starts
        return self.fold_entries(Fold(np.add, np.int64(0), terms.one))

    @functools.cached_property
    def mass(self) -> Array:
        """Each segment's total weight."""
        if (weights := self.rows.weights) is None:
            return self.counts
        return self.fold_entries(Fold(np.add, _wide(weights.dtype)(0)), weights)

    def original(self, entries: Array) -> Array:
        """Entries as the caller numbers them. Those of empty segments may be anything."""
        if self.order is None or len(self.order) == 0:
            return entries
        return self.order.take(entries, mode="clip").astype(np.int64)


# A reduction gives its result, and marks the segments that have none, or None for the empty ones.
_Outcome = tuple[Array, Array | None]


def _wide(dtype: DType) -> type[np.number[Any]]:
    return _WIDE[dtype.kind]


def _sum(job: _Job, dtype: DType) -> _Outcome:
    return job.fold(Fold(np.add, _wide(dtype)(0)), dtype), None


def _prod(job: _Job, dtype: DType) -> _Outcome:
    return job.fold(Fold(np.multiply, _wide(dtype)(1)), dtype), None


def _divided(job: _Job, how: Fold, dtype: DType, divisors: Array) -> _Outcome:
    undefined = divisors == 0
    return job.fold(how, dtype, np.where(undefined, 1.0, divisors)), undefined


def _mean(job: _Job, dtype: DType) -> _Outcome:
    return _divided(job, Fold(np.add, _wide(dtype)(0)), dtype, job.mass)


def _sqrt_n(job: _Job, dtype: DType) -> _Outcome:
    squares = job.counts
    if (weights := job.rows.weights) is not None:
        zeros = np.zeros((job.segments.size, 1))
        squares = job.fold_entries(
            Fold(np.add, np.float64(0), terms.squared_distance, zeros), weights
        )
    return _divided(job, Fold(np.add, _wide(dtype)(0)), dtype, np.sqrt(squares))


def _var(job: _Job, dtype: DType) -> _Outcome:
    means, _ = _mean(job, np.result_type(job.numbers, np.float64))
    squares = Fold(np.add, np.float64(0), terms.squared_distance, means)
    if not job.ddof:
        return _divided(job, squares, dtype, job.mass)
    variances, undefined = _divided(job, squares, np.dtype(np.float64), job.mass)
    return with_ddof("var", variances, job.mass[:, None], job.ddof, dtype), undefined


def with_ddof(op: str, variances: Array, counts: Array | float, ddof: float, dtype: DType) -> Array:
    """The var or std with divisor ``counts - ddof``, from the variances with divisor `counts`.

    As in NumPy, a divisor that is not positive gives NaN or infinity.
    """
    with np.errstate(all="ignore"):
        variances = variances * (counts / np.maximum(counts - ddof, 0))
        return (variances if op == "var" else np.sqrt(variances)).astype(dtype)


def _std(job: _Job, dtype: DType) -> _Outcome:
    variances, undefined = _var(job, np.dtype(np.float64))
    return np.sqrt(variances).astype(dtype), undefined


def _count(job: _Job, dtype: DType) -> _Outcome:
    return np.repeat(job.mass[:, None].astype(dtype), job.rows.width, axis=1), None


def _extreme(combine: np.ufunc, job: _Job, dtype: DType) -> _Outcome:
    kind = job.numbers.dtype
    low, high = (-np.inf, np.inf) if kind.kind == "f" else (np.iinfo(kind).min, np.iinfo(kind).max)
    identity = kind.type(low if combine is np.maximum else high)
    best = job.fold(Fold(combine, identity))
    # Only a segment still at the identity can be empty; without one, nothing needs counting.
    untouched = (best[:, :1] == identity).any(axis=1)
    return best.astype(dtype, copy=False), None if untouched.any() else untouched


def _arg_extreme(combine: np.ufunc, job: _Job, dtype: DType) -> _Outcome:
    best, _ = _extreme(combine, job, job.numbers.dtype)
    entries = job.fold(Fold(np.minimum, np.int64(terms.NOWHERE), terms.position_of_center, best))
    return job.original(entries), (entries[:, :1] == terms.NOWHERE).any(axis=1)


def _end(combine: np.ufunc, job: _Job, dtype: DType) -> _Outcome:
    """The first or the last row of each segment, of any dtype."""
    data, indices, _ = job.rows
    if isinstance(job.segments, Runs):
        entries = job.segments.starts if combine is np.minimum else job.segments.stops - 1
        empty = job.counts == 0
    else:
        nowhere = np.int64(terms.NOWHERE if combine is np.minimum else -1)
        entries = job.fold_entries(Fold(combine, nowhere, terms.position))
        empty = entries == nowhere
    if job.rows.entries == 0:
        return np.empty((len(empty), job.rows.width), dtype), empty
    rows = entries if indices is None else indices.take(entries, mode="clip")
    return data.take(rows, axis=0, mode="clip"), empty


def _truth(combine: np.ufunc, job: _Job, dtype: DType) -> _Outcome:
    return job.fold(Fold(combine, np.uint8(combine is np.minimum), terms.is_nonzero), dtype), None


def _logsumexp(job: _Job, dtype: DType) -> _Outcome:
    peaks, empty = _extreme(np.maximum, job, np.dtype(np.float64))
    peaks[~np.isfinite(peaks)] = 0
    totals = job.fold(Fold(np.add, np.float64(0), terms.shifted_exp, peaks))
    return (np.log(totals) + peaks).astype(dtype), empty


def _summed(dtype: DType) -> DType:
    return np.dtype(_wide(dtype)) if dtype.kind in "biu" else dtype


def inexact(dtype: DType) -> DType:
    return np.dtype(np.float64) if dtype.kind in "biu" else dtype


def _real(dtype: DType) -> DType:
    return np.finfo(inexact(dtype)).dtype


class Reduction(NamedTuple):
    compute: Callable[[_Job, DType], _Outcome]
    dtype: Callable[[DType], DType]
    """The result's dtype, from that of the data times the weights."""
    kinds: str | None = "biufc"
    """The kinds of dtype it takes; None for any."""
    empty: Any = 0
    """What an empty segment holds, unless the caller says otherwise."""
    weighted: bool = False
    natural: bool = False
    """Whether `compute` already leaves `empty` there."""


def _always(dtype: type) -> Callable[[DType], DType]:
    return lambda _: np.dtype(dtype)


_with = functools.partial
REDUCTIONS = {
    "sum": Reduction(_sum, _summed, weighted=True, natural=True),
    "mean": Reduction(_mean, inexact, weighted=True),
    "max": Reduction(_with(_extreme, np.maximum), np.dtype, "biuf"),
    "min": Reduction(_with(_extreme, np.minimum), np.dtype, "biuf"),
    "prod": Reduction(_prod, _summed, empty=1, natural=True),
    "sqrt_n": Reduction(_sqrt_n, inexact, weighted=True),
    "count": Reduction(_count, _summed, None, weighted=True, natural=True),
    "var": Reduction(_var, _real, weighted=True),
    "std": Reduction(_std, _real, weighted=True),
    "argmax": Reduction(_with(_arg_extreme, np.maximum), _always(np.int64), "biuf", -1),
    "argmin": Reduction(_with(_arg_extreme, np.minimum), _always(np.int64), "biuf", -1),
    "first": Reduction(_with(_end, np.minimum), np.dtype, None),
    "last": Reduction(_with(_end, np.maximum), np.dtype, None),
    "any": Reduction(_with(_truth, np.maximum), _always(bool), empty=False, natural=True),
    "all": Reduction(_with(_truth, np.minimum), _always(bool), empty=True, natural=True),
    "logsumexp": Reduction(_logsumexp, inexact, "biuf", -np.inf),
}


def reduce(
    op: str,
    rows: Rows,
    segments: Segments,
    dtype: DType,
    fill: Array | None = None,
    ddof: float = 0,
) -> Array:
    """Reduce the rows of each segment to one of `dtype`. Segments with no result hold `fill`."""
    if rows.weights is not None and op not in ("sum", "count") and _are_extreme(rows.weights):
        rows = rows._replace(
            weights=without_overflow(rows.weights, _owners(segments, rows.entries))
        )
    reduction, job = REDUCTIONS[op], _Job(rows, segments, ddof)
    with np.errstate(all="ignore"):
        out, missing = reduction.compute(job, dtype)
    if fill is not None or not reduction.natural:
        out[job.counts == 0 if missing is None else missing] = (
            reduction.empty if fill is None else fill
        )
    return out


def _are_extreme(weights: Array) -> bool:
    if weights.dtype != np.float64:
        return False
    peak = max(weights.max(initial=0), -weights.min(initial=0))
    return not (peak == 0 or 1 / _MODERATE < peak < _MODERATE)


def _owners(segments: Segments, entries: int) -> Array:
    """Each entry's segment, or -1."""
    if not isinstance(segments, Runs):
        return segments.ids
    (ids, steps), owners = (
        number_lists(segments.stops - segments.starts, np.int64),
        np.full(entries, -1),
    )
    places = segments.starts[ids] + steps
    owners[places if segments.order is None else segments.order[places]] = ids
    return owners


def without_overflow(weights: Array, ids: Array | None = None) -> Array:
    """Weights of which only the ratios within a segment matter, scaled exactly if they are extreme.

    The greatest of each segment is then near 1. Without `ids`, all are one segment.
    """
    if not _are_extreme(weights):
        return weights
    owners = np.zeros(len(weights), int) if ids is None else np.unique(ids, return_inverse=True)[1]
    np.fmax.at(peaks := np.zeros(len(weights)), owners, np.abs(weights))
    return frozen(np.ldexp(weights, -np.frexp(peaks)[1][owners]))


def as_factors(weights: Array, dtype: np.dtype[Any]) -> Array:
    """Weights in a dtype that the kernels multiply exactly, for a sum of `dtype`."""
    exact = dtype if dtype.kind in "iu" else np.promote_types(weights.dtype, np.float32)
    return frozen(weights, exact)
