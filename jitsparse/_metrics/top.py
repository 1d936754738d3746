"""The top k itself."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._formats.inputs import as_int, as_integers
from .._kernels.base.arrays import Array, allocate
from .._kernels.topk import lowest
from .at_k import chance_of_ranking
from .items import Ids, read_exclude
from .labels import read_labels_alone
from .problem import batch_ranges, read_source
from .sources import Scored, comparable


class TopK(NamedTuple):
    """What `top_k` returns."""

    values: Array
    indices: Array


def top_k(scores: Any, k: int, *, exclude: Any = None) -> TopK:
    """Return the `k` highest scores of each row and their item ids, best first.

    Of equal scores the lower id comes first. A row with fewer than `k` candidates ends in id -1
    and the dtype's lowest value. `scores` and `exclude` are as in `precision_at_k`; ranked `Ids`
    have no scores, and get NaN.

    Examples
    --------
    >>> js.top_k([[1, 9, 4, 9]], 3, exclude=js.Ids([[2]])).indices.tolist()
    [[1, 3, 0]]
    """
    k, source = as_int(k, "k"), read_source(scores)
    skipped, _ = read_exclude(exclude, source.extent)
    has_scores = isinstance(source, Scored)
    values = allocate((source.n_rows, k), source.dtype if has_scores else np.float64)
    ids, depth = allocate(values.shape, np.int64), min(k, source.longest)
    for lo, hi in batch_ranges(source, k) if depth else ():
        ranking = source.rank(lo, hi, k, skipped)
        values[lo:hi, :depth] = ranking.scores if has_scores else np.nan
        ids[lo:hi, :depth] = np.maximum(ranking.ids, -1)
    values[:, depth:] = lowest(comparable(source.dtype)) if has_scores else np.nan
    ids[:, depth:] = -1
    return TopK(values.reshape(*source.rows, k), ids.reshape(*source.rows, k))


def in_top_k(targets: ArrayLike, scores: Any, k: int) -> Array:
    """Whether each row's target is among its top `k`. All items tied with the k-th count as in.

    A target that is negative or past the last item is never in.

    Examples
    --------
    >>> js.in_top_k([2, 2], [[5, 1, 5], [5, 1, 4]], 1).tolist()
    [True, False]
    """
    k, source = as_int(k, "k", 1), read_source(scores)
    wanted = as_integers(targets.x if isinstance(targets, Ids) else targets, "targets")
    if wanted.shape != source.rows:
        raise ValueError(f"targets must have one id per row, {source.rows}, got {wanted.shape}")
    nothing, _ = read_exclude(None, source.extent)
    chances = chance_of_ranking(wanted.ravel(), source, nothing, k, "average")
    return chances.reshape(source.rows) > 0


def num_relevant(labels: Any, k: int) -> Array:
    """The number of relevant items of each row, capped at `k`.

    Examples
    --------
    >>> js.num_relevant(js.Ids([[4, 4, -1], [0, 1, 2]]), 2).tolist()
    [1, 2]
    """
    k, (judged, shape) = as_int(k, "k", 1), read_labels_alone(labels, "labels")
    return np.minimum(judged.marked(lambda lists: lists.data > 0), k).reshape(shape[:-1])
