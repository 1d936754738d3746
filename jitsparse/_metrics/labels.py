"""What is relevant in each row, and how much each row counts."""

from typing import Any, NamedTuple

import numpy as np

from .._kernels.arrays import Array, Shape
from .._kernels.lists import ItemLists
from .._tensor.inputs import as_numbers
from .conventions import Convention
from .items import IdRows, Ids, distinct, read_id_rows, read_like_scores


class Labels(NamedTuple):
    """Each row's judged items by rising id, with their grades as values."""

    lists: ItemLists
    items: int | None = None
    """The number of items, if the labels came as a matrix."""
    missed: Array | None = None
    """For each row, labels that are not in the lists but that recall divides by."""
    averaged: Array | None = None
    """For each row, the number of labels that average precision goes by, if not the relevant."""


def read_labels(labels: Any, rows: Shape, items: int | None, convention: Convention) -> Labels:
    if not isinstance(labels, Ids):
        lists, width = read_like_scores(labels, "labels", rows, items)
        check_grades(lists)
        return Labels(lists, width)
    given = read_id_rows(labels, "labels", rows)
    lists = distinct(given.lists, given.lists.ids)
    if convention.negative_labels == "padding":
        return Labels(lists)
    return Labels(lists, None, *_tensorflow_counts(given, lists, items))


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


def check_grades(lists: ItemLists) -> None:
    grades = lists.values
    assert grades is not None
    if not np.isfinite([grades.min(initial=0), grades.max(initial=0)]).all():
        entry = np.argmin(np.isfinite(grades))
        raise ValueError(
            f"labels has grade {grades[entry]} for item {lists.ids[entry]} in row "
            f"{lists.owners()[entry]}; grades must be finite"
        )


def read_weights(weights: Any, rows: Shape) -> Array:
    """One float64 weight for each row, flat."""
    array = as_numbers(1 if weights is None else weights, "weights", "biuf")
    fits = array.ndim == len(rows) and all(
        n in (1, m) for n, m in zip(array.shape, rows, strict=True)
    )
    if array.ndim and not fits:
        raise ValueError(
            f"weights must be a scalar or one per row, {rows}, got shape {array.shape}"
        )
    if (wrong := ~(np.isfinite(array) & (array >= 0))).any():
        entry = np.argmax(wrong)
        raise ValueError(
            f"weights: entry {entry} is {array.flat[entry]}; it must be finite and >= 0"
        )
    return np.broadcast_to(array, rows).astype(np.float64).ravel()
