"""Reductions over segments of rows, dense or sparse."""

from typing import Any, TypedDict, Unpack

from numpy.typing import ArrayLike

from ..._formats.read import is_sparse
from ..gradients.graph import wants_gradient
from ..gradients.segments import DIFFERENTIABLE, reduce_with_gradient
from .dense_rows import reduce_dense_rows, sum_if_small
from .sparse_rows import reduce_sparse_rows


def segment_reduce(
    data: Any,
    segment_ids: ArrayLike | None = None,
    num_segments: int | None = None,
    *,
    op: str,
    offsets: ArrayLike | None = None,
    indices: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    fill_value: Any = None,
    ddof: float = 0,
) -> Any:
    """Reduce the rows of `data` that share a segment to one row.

    Result dtypes are NumPy's, floats add up in float64, and NaN propagates.

    Parameters
    ----------
    data : (n, ...) array, or sparse
        Of sparse data the result is sparse, sorted and without zeros. Its absent cells count as 0
        and its repeats add up first. It takes sum, mean, var, std, max and min, and weights for
        the first two.
    segment_ids : (n,) integers
        Each row's segment, in any order; sorted is faster. Rows with a negative id are dropped.
        Ids with several axes cover as many leading axes of `data`.
    num_segments : int, optional
        The number of result rows; by default the greatest id plus one. An id beyond them raises.
    op : str
        One of sum, mean, max, min, prod, sqrt_n (the sum over the root of the count), count,
        var, std, argmax and argmin (the first such position among the n rows), first, last, any,
        all, logsumexp.
    offsets : (num_segments + 1,) integers
        In place of `segment_ids`: segment s is rows ``offsets[s]:offsets[s + 1]``.
    indices : (n,) integers, optional
        Reduce ``data[indices]``, without building it.
    weights : (n,) numbers, optional
        For sum, mean, sqrt_n, count, var and std. The count becomes the sum of the weights, and
        for sqrt_n the sum of their squares. A segment whose divisor is 0 counts as empty.
    fill_value : scalar, optional
        What an empty segment holds. By default 0, but 1 for prod, True for all, -1 for argmax and
        argmin, and -inf for logsumexp.
    ddof : number
        For var and std without weights, as in NumPy: the divisor is the count less `ddof`.

    Examples
    --------
    >>> js.segment_reduce([1, 2, 4, 8], [2, 0, 2, -1], op="sum").tolist()
    [2, 0, 5]
    >>> table = [[1.0, 2.0], [3.0, 4.0]]
    >>> js.segment_reduce(table, op="mean", offsets=[0, 2, 3], indices=[0, 1, 1]).tolist()
    [[2.0, 3.0], [3.0, 4.0]]
    """
    options = op, offsets, indices, weights, fill_value, ddof
    if is_sparse(data):
        return reduce_sparse_rows(data, segment_ids, num_segments, *options)
    if wants_gradient(data, weights) and op in DIFFERENTIABLE:
        return reduce_with_gradient(data, segment_ids, num_segments, *options)
    return reduce_dense_rows(data, segment_ids, num_segments, *options)


class _Options(TypedDict, total=False):
    offsets: ArrayLike | None
    indices: ArrayLike | None
    weights: ArrayLike | None
    fill_value: Any


def segment_sum(
    data: Any,
    segment_ids: ArrayLike | None = None,
    num_segments: int | None = None,
    **options: Unpack[_Options],
) -> Any:
    """The sum of each segment, or 0. The arguments are those of `segment_reduce`.

    Examples
    --------
    >>> js.segment_sum([1, 2, 4], [1, 0, 1]).tolist()
    [2, 5]
    """
    if not options and (sums := sum_if_small(data, segment_ids, num_segments)) is not None:
        return sums
    return segment_reduce(data, segment_ids, num_segments, op="sum", **options)


def segment_mean(
    data: Any,
    segment_ids: ArrayLike | None = None,
    num_segments: int | None = None,
    **options: Unpack[_Options],
) -> Any:
    """The mean of each segment, or 0. The arguments are those of `segment_reduce`.

    Examples
    --------
    >>> js.segment_mean([1, 2, 4], [1, 0, 1]).tolist()
    [2.0, 2.5]
    """
    return segment_reduce(data, segment_ids, num_segments, op="mean", **options)


def segment_max(
    data: Any,
    segment_ids: ArrayLike | None = None,
    num_segments: int | None = None,
    **options: Unpack[_Options],
) -> Any:
    """The greatest value of each segment, or 0. The arguments are those of `segment_reduce`.

    Examples
    --------
    >>> js.segment_max([1, 2, 4], [1, 0, 1]).tolist()
    [2, 4]
    """
    return segment_reduce(data, segment_ids, num_segments, op="max", **options)


def segment_min(
    data: Any,
    segment_ids: ArrayLike | None = None,
    num_segments: int | None = None,
    **options: Unpack[_Options],
) -> Any:
    """The least value of each segment, or 0. The arguments are those of `segment_reduce`.

    Examples
    --------
    >>> js.segment_min([1, 2, 4], [1, 0, 1]).tolist()
    [2, 1]
    """
    return segment_reduce(data, segment_ids, num_segments, op="min", **options)


def segment_prod(
    data: Any,
    segment_ids: ArrayLike | None = None,
    num_segments: int | None = None,
    **options: Unpack[_Options],
) -> Any:
    """The product of each segment, or 1. The arguments are those of `segment_reduce`.

    Examples
    --------
    >>> js.segment_prod([1, 2, 4], [1, 0, 1]).tolist()
    [2, 4]
    """
    return segment_reduce(data, segment_ids, num_segments, op="prod", **options)
