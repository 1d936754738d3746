"""One metric at one cutoff."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._kernels.arrays import frozen
from .._kernels.lists import ItemLists
from .._tensor.inputs import as_int
from .conventions import as_convention
from .items import read_exclude
from .labels import Labels, read_labels, read_weights
from .measure import measure, ratio
from .sources import as_source


def precision_at_k(
    labels: Any,
    scores: Any,
    k: int,
    *,
    exclude: Any = None,
    weights: ArrayLike | None = None,
    class_id: int | None = None,
    convention: str = "default",
) -> float:
    """The share of the top `k` that is relevant: the mean over rows of ``hits / k``.

    Parameters
    ----------
    labels : matrix or Ids
        Sparse or dense, shaped like the scores. An item with a grade above 0 is relevant.
    scores : array or Ids
        The last axis is the items, and all others are rows. NaN raises.
    k : int
    exclude : matrix or Ids, optional
        Items to leave out of each row's ranking, such as those seen in training.
    weights : array, optional
        One for each row.
    class_id : int, optional
        Look at this item alone, and pool all rows: of those that rank it, the share it is
        relevant to.
    convention : str
        Whose definitions to follow. By default, rows with nothing relevant are skipped.

    Examples
    --------
    >>> js.precision_at_k([[1, 0, 1, 0]], [[0.9, 0.8, 0.1, 0.2]], 2)
    0.5
    """
    return _at_k("precision", labels, scores, k, exclude, weights, class_id, convention)


def recall_at_k(
    labels: Any,
    scores: Any,
    k: int,
    *,
    exclude: Any = None,
    weights: ArrayLike | None = None,
    class_id: int | None = None,
    convention: str = "default",
) -> float:
    """The share of relevant items that is in the top `k`: the mean over rows of ``hits / R``.

    The arguments are those of `precision_at_k`.

    Examples
    --------
    >>> js.recall_at_k(js.Ids([[0, 2, 3, 1]]), [[0.9, 0.8, 0.1, 0.2]], 3)
    0.75
    """
    return _at_k("recall", labels, scores, k, exclude, weights, class_id, convention)


def average_precision_at_k(
    labels: Any,
    scores: Any,
    k: int,
    *,
    exclude: Any = None,
    weights: ArrayLike | None = None,
    class_id: None = None,
    convention: str = "default",
) -> float:
    """The mean over rows of ``S / min(k, R)``, where S adds up the precision at each hit.

    The arguments are those of `precision_at_k`, but `class_id` has no meaning here.

    Examples
    --------
    >>> js.average_precision_at_k(js.Ids([[1]]), [[0.9, 0.8, 0.1]], 3)
    0.5
    """
    return _at_k("map", labels, scores, k, exclude, weights, class_id, convention)


def _at_k(
    metric: str, labels: Any, scores: Any, k: int, exclude: Any, weights: Any, item: Any, name: Any
) -> float:
    cutoffs, convention = frozen(np.array([as_int(k, "k", 1)])), as_convention(name)
    if item is not None and metric not in ("precision", "recall"):
        raise ValueError("class_id applies only to precision and recall")
    source = as_source(scores)
    judged = read_labels(labels, source.rows, source.items, convention)
    skipped = read_exclude(exclude, source.rows, source.items or judged.items)
    row_weights = read_weights(weights, source.rows)
    if item is None:
        shares, counted = measure(judged, source, skipped, [metric], cutoffs, convention)
        numerators, denominators = shares[metric]
        return ratio(numerators, denominators, row_weights * counted)

    # With the item as every row's only label, a row's recall says whether it ranks the item.
    item, n, lists = as_int(item, "class_id", None), source.n_rows, judged.lists
    everywhere = ItemLists(np.arange(n + 1), np.full(n, item), np.full(n, item >= 0))
    shares, _ = measure(Labels(everywhere), source, skipped, ["recall"], cutoffs, convention)
    ranked = shares["recall"].numerators
    wanted = lists.marked((lists.ids == item) & (np.asarray(lists.values) > 0))
    return ratio(ranked * wanted, ranked if metric == "precision" else wanted, row_weights)
