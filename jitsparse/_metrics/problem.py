"""The arguments of a metric, read and checked against each other."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from .._kernels.arrays import Array
from .._kernels.lists import ItemLists
from .._tensor.convert import is_sparse
from .conventions import Convention
from .factors import Factors, Product
from .items import Ids, read_exclude, read_matrix
from .labels import Labels, read_labels, read_weights
from .sources import Candidates, Dense, Ranked, Source

# What a batch holds at most, and so the bound on memory.
_ROWS, _RANKED, _LABELS = 1 << 15, 1 << 20, 1 << 18


class Problem(NamedTuple):
    labels: Labels
    source: Source
    exclude: ItemLists
    weights: Array
    items: int | None
    """The number of items, if any argument tells it."""


def read_problem(labels: Any, scores: Any, exclude: Any, weights: Any, rule: Convention) -> Problem:
    source = read_source(scores)
    judged = read_labels(labels, source.rows, source.items, rule)
    skipped, items = read_exclude(exclude, source.rows, judged.items)
    return Problem(judged, source, skipped, read_weights(weights, source.rows), items)


def read_source(scores: Any) -> Source:
    if isinstance(scores, Ids):
        return Ranked(scores)
    if isinstance(scores, Factors):
        return Product(scores)
    return Candidates(*read_matrix(scores, "scores", "sum")) if is_sparse(scores) else Dense(scores)


def batch_ranges(
    source: Source, k: int, labels: ItemLists | None = None
) -> Iterator[tuple[int, int]]:
    """Cut the rows into batches whose rankings and labels are small."""
    longest = max(source.longest, 1 if labels is None else labels.lengths().max(initial=1), 1)
    lo, step = 0, min(_ROWS, _RANKED // min(k, longest))
    while lo < source.n_rows:
        hi = min(lo + step, source.n_rows)
        if labels is not None:
            hi = min(hi, labels.offsets.searchsorted(labels.offsets[lo] + _LABELS))
        yield lo, (lo := int(max(hi, lo + 1)))
