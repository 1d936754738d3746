"""The arguments of a metric, read and checked against each other."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._formats.read import is_sparse
from .._kernels.base.arrays import Array
from .conventions import Convention
from .factors import Factors, Product
from .items import Ids, RowLists, read_candidates, read_exclude
from .labels import Labels, read_labels, read_weights
from .sources import Candidates, Dense, Ranked, Source
from .sparse_factors import read_sparse_factors

# What a batch holds at most, and so the bound on memory.
_ROWS, _RANKED = 1 << 15, 1 << 20


class Problem(NamedTuple):
    labels: Labels
    source: Source
    exclude: RowLists
    weights: Array
    items: int | None
    """The number of items, if any argument tells it."""


def read_problem(labels: Any, scores: Any, exclude: Any, weights: Any, rule: Convention) -> Problem:
    source = read_source(scores)
    judged, items = read_labels(labels, source.extent, rule)
    skipped, items = read_exclude(exclude, source.extent._replace(items=items))
    return Problem(judged, source, skipped, read_weights(weights, source.rows), items)


def read_source(scores: Any) -> Source:
    if isinstance(scores, Ids):
        return Ranked(scores)
    if isinstance(scores, Factors):
        is_any_sparse = is_sparse(scores.rows) or is_sparse(scores.items)
        return read_sparse_factors(scores) if is_any_sparse else Product(scores)
    return Candidates(*read_candidates(scores)) if is_sparse(scores) else Dense(scores)


def batch_ranges(source: Source, k: int, labels: Labels | None = None) -> Iterator[tuple[int, int]]:
    """Cut the rows into batches whose rankings and labels are small."""
    most_labels = np.diff(labels.lists.indptr).max(initial=1) if labels else 1
    lo, step = 0, min(_ROWS, _RANKED // int(min(k, max(source.longest, most_labels))) + 1)
    while lo < source.n_rows:
        yield lo, (lo := min(lo + step, labels.block_end(lo) if labels else source.n_rows))
