"""The top k itself."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from .._formats.convert import to_coo
from .._formats.gradients import needs_no_gradient
from .._formats.inputs import as_int, as_integers
from .._formats.order import canonical
from .._kernels.base.arrays import Array, allocate
from .._kernels.base.coo import Coo
from .._kernels.topk import DEEPEST, item_lists, lowest, top_of_small
from .._ops.arguments import as_real
from .._ops.structure.axes import reshape
from .._tensor.adapter import in_class_of
from .at_k import chance_of_ranking
from .inputs.items import Ids, block_of, read_exclude
from .inputs.labels import read_labels_alone
from .passes.problem import batch_ranges, read_source
from .passes.sparse_top_k import Keeper
from .scores.factors import Factors
from .scores.ranked import Ranked
from .scores.sources import Listed, Scored, comparable
from .scores.top_k_result import TopK
from .scores.used_rows import used_rows


@needs_no_gradient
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
    k = as_int(k, "k")
    if type(scores) is np.ndarray and exclude is None and (top := top_of_small(scores, k)):
        return TopK(*top)
    source = read_source(scores, exclude=exclude)
    skipped, _ = read_exclude(exclude, source.extent)
    has_scores = isinstance(source, Scored)
    values = allocate((source.n_rows, k), source.dtype if has_scores else np.float64)
    ids, padding = allocate(values.shape, np.int64), lowest(comparable(source.dtype))
    for lo, hi in batch_ranges(source, k) if k else ():
        depth = 0
        if source.longest:
            ranking = source.rank(lo, hi, k, skipped)
            depth = ranking.ids.shape[1]
            values[lo:hi, :depth], ids[lo:hi, :depth] = ranking.scores, np.maximum(ranking.ids, -1)
        values[lo:hi, depth:], ids[lo:hi, depth:] = padding, -1
    if not has_scores:
        values[:] = np.nan
    return TopK(values.reshape(*source.rows, k), ids.reshape(*source.rows, k))


def keep_top_k(scores: Any, k: int, *, exclude: Any = None, threshold: float | None = None) -> Any:
    """Return each row's `k` highest scores as a sparse array, sorted and without repeats.

    It has the class of the first SciPy matrix among the arguments, and is otherwise a
    `SparseTensor`. `scores` and `exclude` are as in `top_k`, and scores below `threshold` are left
    out. Ranked `Ids` have no scores, and get 1 over their rank.

    Examples
    --------
    The nearest other row, by the dot product:

    >>> x = scipy.sparse.csr_array([[1.0, 1.0, 0.0], [2.0, 1.0, 0.0], [0.0, 0.0, 1.0]])
    >>> js.keep_top_k(js.Factors(x, x), 1, exclude=scipy.sparse.eye_array(3)).toarray().tolist()
    [[0.0, 3.0, 0.0], [3.0, 0.0, 0.0], [0.0, 0.0, 0.0]]
    """
    k, used = as_int(k, "k"), used_rows(scores, exclude)
    source = read_source(used.scores, exclude=used.exclude)
    source.row_coords = used.coords
    least = None if threshold is None else as_real(threshold, "threshold", -np.inf)
    skipped, items = read_exclude(used.exclude, source.extent)
    width = source.greatest_id + 1 if items is None else items
    keeper = Keeper(source, k, skipped, least, width)
    result, dtype = canonical(keeper.matrix(), "max"), keeper.dtype
    result = result.astype(dtype) if dtype.char != "e" else to_coo(result).astype(dtype)
    if used.coords is not None:
        x = to_coo(result)
        coords = *(axis[x.coords[0]] for axis in used.coords), x.coords[1]
        result = Coo(coords, x.values, (*used.rows, width), x.order)
    elif len(source.rows) != 1:
        result = reshape(result, (*source.rows, width))
    given = (scores.rows, scores.items) if isinstance(scores, Factors) else (scores,)
    return in_class_of(next(filter(scipy.sparse.issparse, (*given, exclude)), None), result)


@needs_no_gradient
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
    if k > DEEPEST and isinstance(source, Listed | Ranked):
        # Counting the higher scores needs no ranking, whose short rows would be padded to k.
        lists = item_lists(np.arange(wanted.size + 1), wanted.ravel())
        standings = source.stand(0, block_of(lists, 0, wanted.size), nothing)
        is_in = ((standings.tied > 0) & (standings.above < k)).reshape(source.rows)
        return is_in & (wanted >= 0)
    chances = chance_of_ranking(wanted.ravel(), source, nothing, k, "average")
    return chances.reshape(source.rows) > 0


@needs_no_gradient
def num_relevant(labels: Any, k: int) -> Array:
    """The number of relevant items of each row, capped at `k`.

    Examples
    --------
    >>> js.num_relevant(js.Ids([[4, 4, -1], [0, 1, 2]]), 2).tolist()
    [1, 2]
    """
    k, (judged, shape) = as_int(k, "k", 1), read_labels_alone(labels, "labels")
    return np.minimum(judged.marked(lambda lists: lists.data > 0), k).reshape(shape[:-1])
