"""One metric at one cutoff."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._formats.inputs import as_int
from .._kernels.base.arrays import Array, frozen
from .._kernels.topk import item_lists
from .inputs.conventions import Convention, as_convention
from .inputs.items import RowLists
from .inputs.labels import Labels, is_relevant
from .passes.measure import Plan, measure, ratio
from .passes.problem import Problem, read_problem
from .scores.sources import Source


def precision_at_k(
    labels: Any,
    scores: Any,
    k: int,
    *,
    exclude: Any = None,
    filtered: bool | None = None,
    weights: ArrayLike | None = None,
    class_id: int | None = None,
    convention: str | Convention = "default",
) -> float:
    """The share of the top `k` that is relevant: the mean over rows of ``hits / k``.

    Parameters
    ----------
    labels : matrix or Ids
        Sparse or dense, shaped like the scores. An item with a grade above 0 is relevant.
    scores : array, sparse matrix, Factors, Ids or TopK
        The last axis is the items, and all others are rows; one axis alone serves every row. Of a
        sparse matrix, only the stored entries are ranked. NaN raises, and so does an item that is
        stored twice in a row, except in a SciPy matrix, which means the sum.
    k : int
    exclude : matrix or Ids, optional
        Items to leave out of each row's ranking, such as those seen in training.
    filtered : bool, optional
        Must be given if `exclude` holds a label. True keeps a row's own labels in its ranking, and
        False counts an excluded one as a miss.
    weights : array, optional
        One for each row.
    class_id : int, optional
        Look at this item alone, and pool all rows: of those that rank it, the share it is
        relevant to.
    convention : str or Convention
        Whose definitions to follow. By default, rows with nothing relevant are skipped, and the
        result is the mean over all orders of equal scores.

    Examples
    --------
    >>> js.precision_at_k([[1, 0, 1, 0]], [[0.9, 0.8, 0.1, 0.2]], 2)
    0.5
    """
    return _at_k("precision", labels, scores, k, exclude, filtered, weights, class_id, convention)


def recall_at_k(
    labels: Any,
    scores: Any,
    k: int,
    *,
    exclude: Any = None,
    filtered: bool | None = None,
    weights: ArrayLike | None = None,
    class_id: int | None = None,
    convention: str | Convention = "default",
) -> float:
    """The share of relevant items that is in the top `k`: the mean over rows of ``hits / R``.

    The arguments are those of `precision_at_k`.

    Examples
    --------
    >>> js.recall_at_k(js.Ids([[0, 2, 3, 1]]), [[0.9, 0.8, 0.1, 0.2]], 3)
    0.75
    """
    return _at_k("recall", labels, scores, k, exclude, filtered, weights, class_id, convention)


def average_precision_at_k(
    labels: Any,
    scores: Any,
    k: int,
    *,
    exclude: Any = None,
    filtered: bool | None = None,
    weights: ArrayLike | None = None,
    class_id: None = None,
    convention: str | Convention = "default",
) -> float:
    """The mean over rows of ``S / min(k, R)``, where S adds up the precision at each hit.

    The arguments are those of `precision_at_k`, but `class_id` has no meaning here.

    Examples
    --------
    >>> js.average_precision_at_k(js.Ids([[1]]), [[0.9, 0.8, 0.1]], 3)
    0.5
    """
    return _at_k("map", labels, scores, k, exclude, filtered, weights, class_id, convention)


def ndcg_at_k(
    labels: Any,
    scores: Any,
    k: int,
    *,
    exclude: Any = None,
    filtered: bool | None = None,
    weights: ArrayLike | None = None,
    class_id: None = None,
    convention: str | Convention = "default",
) -> float:
    """The mean over rows of ``sum(grade / log2(rank + 1))`` in the top `k`, over its best possible.

    The arguments are those of `precision_at_k`, but `class_id` has no meaning here.

    Examples
    --------
    >>> js.ndcg_at_k([[0, 0, 3]], [[0.9, 0.8, 0.1]], 3)
    0.5
    """
    return _at_k("ndcg", labels, scores, k, exclude, filtered, weights, class_id, convention)


def _at_k(
    metric: str,
    labels: Any,
    scores: Any,
    k: int,
    exclude: Any,
    filtered: bool | None,
    weights: Any,
    item: Any,
    rule: Any,
) -> float:
    k, convention = as_int(k, "k", 1), as_convention(rule)
    if item is not None and metric not in ("precision", "recall"):
        raise ValueError("class_id applies only to precision and recall")
    problem = read_problem(labels, scores, exclude, weights, convention, None, filtered)
    if item is None:
        return measure(problem, Plan([metric], frozen(np.array([k])), convention)).value(metric)
    item = as_int(item, "class_id", None)
    everywhere = np.full(problem.source.n_rows, item)
    ranked = chance_of_ranking(everywhere, problem.source, problem.exclude, k, convention.ties)
    wanted = problem.labels.marked(lambda x: (x.indices == item) & is_relevant(x.data, convention))
    return ratio(ranked * wanted, ranked if metric == "precision" else wanted, problem.weights)


def chance_of_ranking(items: Array, source: Source, exclude: RowLists, k: int, ties: str) -> Array:
    """Whether each row has its one item in the top `k`: the recall, were that its only label."""
    labels = Labels("labels", item_lists(np.arange(len(items) + 1), items, items >= 0))
    problem = Problem(labels, source, exclude, np.ones(len(items)), None)
    results = measure(
        problem, Plan(["recall"], frozen(np.array([k])), as_convention("default", ties))
    )
    return results.numerators["recall"][0]
