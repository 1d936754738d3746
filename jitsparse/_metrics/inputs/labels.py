"""What is relevant in each row, and how much each row counts."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..._formats.gradients import needs_no_gradient
from ..._formats.inputs import as_vector, as_weights
from ..._kernels.base.arrays import Array, Shape
from ..._kernels.base.compressed import Compressed
from ..._kernels.reduce import without_overflow
from ..._kernels.topk import count_marked
from .conventions import Convention
from .items import (
    Extent,
    IdRows,
    Ids,
    RowLists,
    block_of,
    distinct,
    distinct_later,
    read_id_rows,
    read_ids,
    read_like_scores,
    read_matrix,
)

_BLOCK = 1 << 18  # Labels that are worked on at a time.


class Judged(NamedTuple):
    """Some rows' judged items by rising id, with their grades as values."""

    lists: Compressed
    missed: Array | None = None
    """For each row, labels that are not in the lists but that recall divides by."""
    for_map: Array | None = None
    """For each row, the number of labels that average precision goes by, if not the relevant."""


class Labels(NamedTuple):
    name: str
    lists: RowLists
    as_given: IdRows | None = None
    """The ids with their padding, if that counts."""
    ids: Compressed | None = None
    """The ids as they came, if no matrix has bounded them."""

    def block(self, lo: int, hi: int, items: int | None = None) -> Judged:
        lists = block_of(self.lists, lo, hi)
        _check_grades(lists, self.name, lo)
        if (given := self.as_given) is None:
            return Judged(lists)
        given = given._replace(lists=block_of(given.lists, lo, hi))
        return Judged(lists, *_tensorflow_counts(given, lists, items))

    def block_end(self, lo: int) -> int:
        """Where a block of rows from `lo` on has to end, to hold few labels."""
        offsets = self.lists.indptr
        return min(int(offsets.searchsorted(offsets[lo] + _BLOCK)), len(offsets) - 1)

    def blocks(self) -> Iterator[Compressed]:
        lo = 0
        while lo < len(self.lists.indptr) - 1:
            yield self.block(lo, lo := self.block_end(lo)).lists

    def marked(self, marks: Callable[[Compressed], Array]) -> Array:
        """How many labels of each row are marked."""
        counts = (count_marked(lists, marks(lists)) for lists in self.blocks())
        return np.concatenate([np.empty(0, np.int64), *counts])


def read_labels(labels: Any, scores: Extent, convention: Convention) -> tuple[Labels, int | None]:
    """The labels, and the number of items if they or the scores tell it."""
    if not isinstance(labels, Ids):
        lists, items = read_like_scores(labels, "labels", scores)
        return Labels("labels", lists), items
    given = read_id_rows(labels, "labels", scores.rows)
    as_given = given if convention.negative_labels == "miss" else None
    return Labels("labels", distinct_later(given.lists), as_given, given.lists), scores.items


def _tensorflow_counts(given: IdRows, lists: Compressed, items: int | None) -> tuple[Array, Array]:
    """Recall counts each distinct negative id as a miss. Average precision first turns ids past
    the last item into -1, and then counts the negative ones only if the labels are sparse."""
    ids = given.lists.indices
    missed = distinct(given.lists, ~ids).lengths()
    findable = lists.lengths() if items is None else count_marked(lists, lists.indices < items)
    if given.is_dense:
        return missed, findable
    negatives = ~ids if items is None else np.where(ids >= items, 0, ~ids)
    return missed, findable + distinct(given.lists, negatives).lengths()


def read_labels_alone(labels: Any, name: str) -> tuple[Labels, Shape]:
    """Labels with no scores to go by, and their shape as a matrix."""
    if not isinstance(labels, Ids):
        matrix, shape = read_matrix(labels, name)
        return Labels(name, matrix), shape
    lists, rows, _ = read_ids(labels, name)
    if not rows:
        lists, rows, _ = read_ids(labels, name, (len(lists.indices),))
    return Labels(name, distinct_later(lists)), (*rows, int(lists.indices.max(initial=-1)) + 1)


def _check_grades(lists: Compressed, name: str, first_row: int) -> None:
    grades = lists.data
    if not np.isfinite([grades.min(initial=0), grades.max(initial=0)]).all():
        entry = np.argmin(np.isfinite(grades))
        raise ValueError(
            f"{name} has grade {grades[entry]} for item {lists.indices[entry]} in row "
            f"{first_row + lists.major_indices()[entry]}; grades must be finite"
        )


def is_relevant(grades: Array, convention: Convention) -> Array:
    """Compared in the grades' own dtype, so that a float32 0.7 reaches a least grade of 0.7."""
    return grades > 0 if convention.min_grade is None else grades >= float(convention.min_grade)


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


@needs_no_gradient
def read_propensity(propensity: Any) -> Array:
    return without_overflow(as_vector(as_weights(propensity, "propensity"), "propensity"))
