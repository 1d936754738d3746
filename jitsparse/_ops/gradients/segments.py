"""The gradients of segment reductions and of the segment softmax."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..._formats.inputs import as_integers, as_numbers
from ..._kernels.base.arrays import Array, frozen
from ..._kernels.base.coords import min_max
from ..._kernels.base.move import copy
from ..._kernels.base.offsets import expand_runs
from ..._kernels.csr import dot_pairs
from ..segmented.dense_rows import reduce_dense_rows
from .graph import Tensor, as_torch, attach, tensor_of, wants_gradient, without_graph

_SUMS, _EXTREMES = ("sum", "mean", "sqrt_n"), ("max", "min")
DIFFERENTIABLE = _SUMS + _EXTREMES


class Terms(NamedTuple):
    """Term i adds row ``rows[i]`` of the data to segment ``ids[i]``, unless that is negative."""

    ids: Array
    rows: Array | None
    """None if term i is row i."""
    n_segments: int
    n_rows: int


def reduce_with_gradient(
    data: Any,
    segment_ids: Any,
    num_segments: Any,
    op: str,
    offsets: Any,
    indices: Any,
    weights: Any,
    *rest: Any,
) -> Tensor:
    """`reduce_dense_rows`, for an op that is `DIFFERENTIABLE`."""
    layout = segment_ids, num_segments, op, offsets, indices
    result = reduce_dense_rows(without_graph(data), *layout, without_graph(weights), *rest)
    if offsets is None:
        ids = copy(as_integers(segment_ids, "segment_ids").ravel())
    else:
        ids = expand_runs(frozen(as_integers(offsets, "offsets"), np.int64), np.int64)[0]
    rows = None if indices is None else copy(as_integers(indices, "indices").ravel())
    terms = Terms(ids, rows, len(result), len(ids) if rows is None else np.shape(data)[0])
    if op in _EXTREMES:
        return _attach_extremes(result, data, terms, op)
    return attach_sums(result, data, weights, terms, op)


def attach_sums(
    result: Array, data: Any, weights: Any, terms: Terms, op: str, fill: Tensor | None = None
) -> Tensor:
    """Join a weighted sum, mean or sqrt_n to the graph. Its empty segments hold the row `fill`."""
    shape, width = np.shape(data), math.prod(result.shape[1:])
    weights = None if weights is None else as_torch(weights)
    to_data, to_weights, to_fill = map(wants_gradient, (data, weights, fill))

    def backward(gradient: Tensor, weights: Any, data: Any, *result: Tensor) -> list[Any]:
        found: list[Any] = [None] * 3
        ids = tensor_of(np.maximum(terms.ids, 0, dtype=np.int64))
        own = gradient.reshape(terms.n_segments, width)
        if op != "sum" or to_fill:
            divisors = _divisors(weights, terms, op).to(own.real.dtype)
            found[2] = gradient[divisors == 0].sum(0) if to_fill else None
        if op != "sum":
            own = _divided(own, divisors[:, None])
        if to_data:
            found[0] = _spread(own, None if weights is None else weights.conj(), terms)
            found[0] = found[0].reshape(shape)
        if to_weights:
            found[1] = _dots(own, data.reshape(terms.n_rows, width), terms)
        if to_weights and op != "sum" and terms.n_segments:  # A weight is in the divisor too.
            lost = (own * result[0].reshape(own.shape).conj()).where(divisors[:, None] != 0, 0)
            lost = lost.sum(1)[ids] * tensor_of(terms.ids >= 0)
            found[1] = found[1] - lost * (1 if op == "mean" else _divided(weights, divisors[ids]))
        return found

    saved = weights, as_torch(data) if to_weights else None
    return attach(result, (data, weights, fill), backward, saved, to_weights and op != "sum")


def _divisors(weights: Tensor | None, terms: Terms, op: str) -> Tensor:
    """What each segment's sum is divided by; for the op sum, its count. It is 0 if empty."""
    if weights is None or op == "sum":
        totals = tensor_of(np.bincount(terms.ids[terms.ids >= 0], minlength=terms.n_segments))
        return totals.double().sqrt() if op == "sqrt_n" else totals
    masses = weights.double()[:, None] ** (1 if op == "mean" else 2)
    totals = _sums(masses, None, terms._replace(rows=None, n_rows=len(masses)))[:, 0]
    return totals if op == "mean" else totals.where(totals != 0, 1).sqrt() * (totals != 0)


def _divided(x: Tensor, divisors: Tensor) -> Tensor:
    """0 where the divisor is 0, with no NaN in any derivative."""
    return (x / divisors.where(divisors != 0, 1)).where(divisors != 0, 0)


def _sums(table: Tensor, weights: Tensor | None, terms: Terms) -> Tensor:
    """The weighted sum of each segment."""
    layout = terms.ids, terms.n_segments, "sum", None, terms.rows
    result = reduce_dense_rows(without_graph(table), *layout, without_graph(weights), None)
    return attach_sums(result, table, weights, terms, "sum")


def _spread(table: Tensor, weights: Tensor | None, terms: Terms) -> Tensor:
    """The adjoint of `_sums`: each row of the data gets the weighted rows of its segments."""
    ids, rows = terms.ids, np.arange(len(terms.ids)) if terms.rows is None else terms.rows
    if min_max(ids)[0] < 0:
        kept = np.flatnonzero(ids >= 0)
        ids, rows, weights = ids[kept], rows[kept], None if weights is None else weights[kept]
    return _sums(table, weights, Terms(rows, ids, terms.n_rows, terms.n_segments))


def _dots(by_segment: Tensor, by_row: Tensor, terms: Terms) -> Tensor:
    """For each term, the dot product of its segment's vector and its row's conjugate."""
    a, b = (as_numbers(x.detach(), "data") for x in (by_segment, by_row))
    dtype, kept = np.result_type(a, b, np.float32), np.flatnonzero(terms.ids >= 0)
    ids, rows = (frozen(x, np.int64) for x in (terms.ids[kept], _rows_at(terms, kept)))
    result = np.zeros(len(terms.ids), dtype)
    result[kept] = dot_pairs(frozen(a, dtype), frozen(b, dtype).conj(), ids, rows, dtype)

    def backward(gradient: Tensor, by_segment: Tensor, by_row: Tensor) -> list[Tensor]:
        return [_sums(by_row, gradient, terms), _spread(by_segment, gradient.conj(), terms)]

    return attach(result, (by_segment, by_row), backward, (by_segment, by_row))


def _rows_at(terms: Terms, at: Array) -> Array:
    return at if terms.rows is None else terms.rows[at]


def _attach_extremes(result: Array, data: Tensor, terms: Terms, op: str) -> Tensor:
    """A segment's gradient goes to the first term that holds its extreme."""
    shape, width = data.shape, math.prod(result.shape[1:])
    table, layout = data.detach().reshape(terms.n_rows, width), (terms.ids, terms.n_segments)
    winners = reduce_dense_rows(table, *layout, f"arg{op}", None, terms.rows, None, None)
    rows = np.full(winners.shape, terms.n_rows)  # One row more takes that of the empty segments.
    rows[winners >= 0] = _rows_at(terms, winners[winners >= 0])

    def backward(gradient: Tensor) -> list[Tensor]:
        found = gradient.new_zeros(terms.n_rows + 1, width)
        found.scatter_add_(0, tensor_of(rows), gradient.reshape(rows.shape))
        return [found[:-1].reshape(shape)]

    return attach(result, [data], backward)


def softmax_with_gradient(softmax: Callable[..., Array], data: Tensor, segment_ids: Any) -> Tensor:
    result = softmax(data.detach(), segment_ids)
    ids = copy(as_integers(segment_ids, "segment_ids").ravel())
    if min_max(ids)[1] >= len(ids):  # Ids may be of any size.
        ids = np.where(ids < 0, -1, np.unique(ids, return_inverse=True)[1])
    terms = Terms(ids, None, max(min_max(ids)[1] + 1, 0), len(ids))
    flat = len(ids), result.size // max(len(ids), 1)

    def backward(gradient: Tensor, shares: Tensor) -> list[Tensor]:
        means = _spread(_sums((gradient * shares).reshape(flat), None, terms), None, terms)
        return [shares * (gradient - means.reshape(shares.shape))]

    return attach(result, [data], backward, saves_result=True)
