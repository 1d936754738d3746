"""The arguments of a metric, read and checked against each other."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from .._formats.gradients import needs_no_gradient
from .._formats.read import is_sparse
from .._kernels.base.arrays import Array, allocate
from .._kernels.topk import item_lists
from .conventions import Convention
from .derived import DenseForAll, ListedForAll, Restricted
from .factors import Factors, Product
from .items import (
    Ids,
    RowLists,
    difference,
    read_allowed,
    read_candidates,
    read_exclude,
    refuse_dicts,
    rows_of,
    union,
)
from .labels import Labels, read_labels, read_weights
from .ranked import Ranked
from .sources import Candidates, Dense, Listed, Scored, Source
from .sparse_factors import read_sparse_factors
from .top_result import TopK

# What a batch holds at most, and so the bound on memory.
_ROWS, _RANKED = 1 << 15, 1 << 20


class Problem(NamedTuple):
    labels: Labels
    source: Source
    exclude: RowLists
    weights: Array
    items: int | None
    """The number of items, if any argument tells it."""


@needs_no_gradient
def read_problem(
    labels: Any,
    scores: Any,
    exclude: Any,
    weights: Any,
    rule: Convention,
    candidates: Any = None,
    filtered: bool = False,
) -> Problem:
    if not isinstance(filtered, bool | np.bool_):
        raise TypeError(f"filtered must be True or False, got {filtered!r:.80}")
    source = read_source(scores, labels=labels, exclude=exclude, candidates=candidates)
    judged, items = read_labels(labels, source.extent, rule)
    skipped, items = read_exclude(exclude, source.extent._replace(items=items))
    if filtered and exclude is not None:
        skipped = difference(skipped, judged.lists)
    if candidates is not None:
        allowed, items = read_allowed(candidates, source.extent._replace(items=items))
        if isinstance(source, Scored):
            source = Restricted(source, union(allowed, judged.lists))
        elif isinstance(source, Ranked):
            source.allowed = union(allowed, judged.lists)
    return Problem(judged, source, skipped, read_weights(weights, source.rows), items)


def read_source(scores: Any, **others: Any) -> Source:
    """Scores with one axis serve every row of the first of the `others` that has rows."""
    source = _read_source(scores)
    shapes = (rows_of(x, name) for name, x in others.items() if x is not None)
    if source.rows or not (rows := next(filter(None, shapes), ())):
        return source
    allocate((math.prod(rows),), np.int64)  # This refuses too many rows.
    if isinstance(source, Listed):
        return ListedForAll(source, rows)
    everything = item_lists(np.array([0, source.longest]), np.arange(source.longest))
    vector = cast("Scored", source).look_up(0, 1, everything).scores  # `Ranked` always has rows.
    return DenseForAll(vector.astype(source.dtype), rows)


def _read_source(scores: Any) -> Source:
    refuse_dicts(scores, "scores")
    if isinstance(scores, Ids | TopK):
        return Ranked(scores if isinstance(scores, Ids) else Ids(scores.indices))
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
