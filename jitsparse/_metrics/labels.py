"""What is relevant in each row, and how much each row counts."""

from typing import Any, NamedTuple

import numpy as np

from .._kernels.arrays import Array, Shape
from .._kernels.lists import ItemLists
from .._tensor.inputs import as_vector, as_weights
from .conventions import Convention
from .items import IdRows, Ids, distinct, read_id_rows, read_ids, read_like_scores, read_matrix


class Labels(NamedTuple):
    """Each row's judged items by rising id, with their grades as values."""

    lists: ItemLists
    items: int | None = None
    """The number of items, if they or the scores tell it."""
    missed: Array | None = None
    """For each row, labels that are not in the lists but that recall divides by."""
    for_map: Array | None = None
    """For each row, the number of labels that average precision goes by, if not the relevant."""


def read_labels(labels: Any, rows: Shape, items: int | None, convention: Convention) -> Labels:
    if not isinstance(labels, Ids):
        lists, width = read_like_scores(labels, "labels", rows, items)
        _check_grades(lists, "labels")
        return Labels(lists, width)
    given = read_id_rows(labels, "labels", rows)
    lists = distinct(given.lists, given.lists.ids)
    if convention.negative_labels == "padding":
        return Labels(lists, items)
    return Labels(lists, items, *_tensorflow_counts(given, lists, items))


def _tensorflow_counts(given: IdRows, lists: ItemLists, items: int | None) -> tuple[Array, Array]:
    """Recall counts each distinct negative id as a miss. Average precision first turns ids past
    the last item into -1, and then counts the negative ones only if the labels are sparse."""
    ids = given.lists.ids
    missed = distinct(given.lists, ~ids).lengths()
    findable = lists.lengths() if items is None else lists.marked(lists.ids < items)
    if given.is_dense:
        return missed, findable
    negatives = ~ids if items is None else np.where(ids >= items, 0, ~ids)
    return missed, findable + distinct(given.lists, negatives).lengths()


def read_labels_alone(labels: Any, name: str) -> tuple[ItemLists, Shape]:
    """Labels with no scores to go by, and their shape as a matrix."""
    if not isinstance(labels, Ids):
        lists, shape = read_matrix(labels, name, "max")
        _check_grades(lists, name)
        return lists, shape
    lists, rows, _ = read_ids(labels, name)
    if not rows:
        lists, rows, _ = read_ids(labels, name, (len(lists.ids),))
    return distinct(lists, lists.ids), (*rows, int(lists.ids.max(initial=-1)) + 1)


def _check_grades(lists: ItemLists, name: str) -> None:
    grades = lists.values
    if not np.isfinite([grades.min(initial=0), grades.max(initial=0)]).all():
        entry = np.argmin(np.isfinite(grades))
        raise ValueError(
            f"{name} has grade {grades[entry]} for item {lists.ids[entry]} in row "
            f"{lists.owners()[entry]}; grades must be finite"
        )


def is_relevant(grades: Array, convention: Convention) -> Array:
    return grades > 0 if convention.min_grade is None else grades >= convention.min_grade


def read_weights(weights: Any, rows: Shape) -> Array:
    """One float64 weight for each row, flat."""
    array = as_weights(1 if weights is None else weights, "weights")
    fits = array.ndim == len(rows) and all(
        n in (1, m) for n, m in zip(array.shape, rows, strict=True)
    )
    if array.ndim and not fits:
        raise ValueError(
            f"weights must be a scalar or one per row, {rows}, got shape {array.shape}"
        )
    return np.broadcast_to(array, rows).flatten()


def read_propensity(propensity: Any) -> Array:
    return as_vector(as_weights(propensity, "propensity"), "propensity")
