"""Each segment as a distribution: its softmax and its quantiles."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._formats.inputs import as_int, as_integers, as_numbers, as_vector, as_weights
from ..._kernels.base.arrays import Array
from ..._kernels.reduce import inexact, quantiles, softmax_within, without_overflow
from ..gradients.graph import wants_gradient
from ..gradients.segments import softmax_with_gradient
from .dense_rows import as_table


def segment_softmax(data: ArrayLike, segment_ids: ArrayLike) -> Any:
    """Return ``exp(data)`` over its total in each segment, in the shape of `data`.

    Ids may come in any order and be of any size. Rows with a negative id come out as 0.

    Examples
    --------
    >>> js.segment_softmax([1.0, 9.0, 1.0], [0, 2**60, 0]).tolist()
    [0.5, 1.0, 0.5]
    """
    if wants_gradient(data):
        return softmax_with_gradient(segment_softmax, data, segment_ids)
    array, ids = as_numbers(data, "data", "biuf"), as_integers(segment_ids, "segment_ids")
    table, _ = as_table(array, ids)
    return softmax_within(table, ids.ravel()).reshape(array.shape)


def segment_quantile(
    data: ArrayLike,
    segment_ids: ArrayLike,
    q: ArrayLike,
    num_segments: int | None = None,
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """Return quantiles of each segment, as `numpy.quantile` would. An empty segment holds NaN.

    Parameters
    ----------
    data, segment_ids, num_segments
        As in `segment_reduce`.
    q : number or array of numbers from 0 to 1
        The axes of an array come first in the result.
    weights : (n,) numbers, not negative, optional
        Without weights, the result is interpolated linearly. With them, it is the least value at
        which the weight so far reaches the share `q`: NumPy's method "inverted_cdf".

    Examples
    --------
    >>> js.segment_quantile([4, 1, 7, 2], [0, 0, 2, 0], 0.75).tolist()
    [3.0, nan, 7.0]
    """
    array, ids = as_numbers(data, "data", "biuf"), as_integers(segment_ids, "segment_ids")
    table, trailing = as_table(array, ids)
    size = None if num_segments is None else as_int(num_segments, "num_segments")
    shares = as_numbers(q, "q", "biuf").astype(np.float64)
    if (wrong := ~((shares >= 0) & (shares <= 1))).any():
        raise ValueError(f"q must be from 0 to 1, got {shares[wrong][0]}")
    masses = None
    if weights is not None:
        masses = as_vector(as_weights(weights, "weights"), "weights", ids.size, "row")
        masses = without_overflow(masses, ids.ravel())
    out = quantiles(table, ids.ravel(), size, shares.ravel(), masses, inexact(table.dtype))
    return out.reshape(*shares.shape, out.shape[1], *trailing)
