"""The arguments of a metric, read and checked against each other."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from ..._formats.gradients import needs_no_gradient
from ..._formats.read import is_sparse
from ..._kernels.base.arrays import Array, allocate
from ..._kernels.base.offsets import over_runs
from ..._kernels.topk import count_marked, is_listed
from ..inputs.conventions import Convention
from ..inputs.items import (
    Ids,
    RowLists,
    block_of,
    check_known,
    difference,
    read_allowed,
    read_candidates,
    read_exclude,
    refuse_dicts,
    rows_of,
    union,
)
from ..inputs.labels import Labels, is_relevant, read_labels, read_weights
from ..scores.factors import Factors, Product
from ..scores.for_all import ForAll
from ..scores.ranked import Ranked
from ..scores.restricted import Restricted
from ..scores.sources import Candidates, Dense, Scored, Source
from ..scores.sparse_factors import read_sparse_factors
from ..scores.top_k_result import TopK

# What a batch holds at most, and so the bound on memory.
_ROWS, _RANKED = 1 << 15, 1 << 20
# A batch's rows are padded to its longest: by at most this factor, unless it has few cells anyway.
_PADDED, _FEW = 16, 1 << 16
_IF_UNKNOWN = (
    ". To count items that the model does not know as misses, "
    'pass convention=Convention(unknown_labels="miss") to evaluate'
)


class Problem(NamedTuple):
    labels: Labels
    source: Source
    exclude: RowLists
    weights: Array
    items: int | None
    """The number of items, if any argument tells it."""
    excluded: Array | None = None
    """For each row, how many relevant labels `exclude` removes, if it may remove any."""


@needs_no_gradient
def read_problem(
    labels: Any,
    scores: Any,
    exclude: Any,
    weights: Any,
    rule: Convention,
    candidates: Any = None,
    filtered: bool | None = None,
) -> Problem:
    if not isinstance(filtered, bool | np.bool_ | None):
        raise TypeError(f"filtered must be True, False or None, got {filtered!r:.80}")
    others = {"labels": labels, "exclude": exclude, "candidates": candidates}
    source = read_source(scores, rule.repeated_scores, **others)
    judged, items = read_labels(labels, source.extent, rule)
    skipped, items = read_exclude(exclude, source.extent._replace(items=items), rule.unknown_labels)
    if filtered and exclude is not None:
        skipped = difference(skipped, judged.lists)
    if candidates is not None:
        allowed, items = read_allowed(candidates, source.extent._replace(items=items))
        if isinstance(source, Scored):
            source = Restricted(source, union(allowed, judged.lists))
        elif isinstance(source, Ranked):
            source.allowed = union(allowed, judged.lists)
    weights, excluded = read_weights(weights, source.rows), None
    if judged.ids is not None and rule.unknown_labels == "raise":
        check_known(judged.ids, "labels", source.extent._replace(items=items), _IF_UNKNOWN)
    if exclude is not None and not filtered:
        excluded = _count_excluded(judged.lists, skipped, rule) * (weights > 0)
        if filtered is None and rule.excluded_labels == "raise" and excluded.any():
            raise ValueError(
                f"exclude holds {excluded.sum():,} of the labels, so they could never be found; "
                "pass filtered=True to keep each row's own labels in its ranking, "
                "or filtered=False to count them as misses"
            )
    return Problem(judged, source, skipped, weights, items, excluded)


def _count_excluded(labels: RowLists, exclude: RowLists, rule: Convention) -> Array:
    def task(lo: int, hi: int) -> Array:
        own = block_of(labels, lo, hi)
        is_gone = is_listed(block_of(exclude, lo, hi), own)
        return count_marked(own, is_gone & is_relevant(own.data, rule))

    return np.concatenate(over_runs(task, np.add(labels.indptr, exclude.indptr, dtype=np.int64)))


def read_source(scores: Any, repeats: str = "raise", **others: Any) -> Source:
    """Scores with one axis serve every row of the first of the `others` that has rows."""
    source = _read_source(scores, repeats)
    shapes = (rows_of(x, name) for name, x in others.items() if x is not None)
    if source.rows or not (rows := next(filter(None, shapes), ())):
        return source
    allocate((math.prod(rows),), np.int64)  # This refuses too many rows.
    return ForAll(cast("Scored", source), rows)  # `Ranked` always has rows.


def _read_source(scores: Any, repeats: str) -> Source:
    refuse_dicts(scores, "scores")
    if isinstance(scores, Ids | TopK):
        return Ranked(scores if isinstance(scores, Ids) else Ids(scores.indices))
    if isinstance(scores, Factors):
        is_any_sparse = is_sparse(scores.rows) or is_sparse(scores.items)
        return read_sparse_factors(scores) if is_any_sparse else Product(scores)
    return Candidates(*read_candidates(scores, repeats)) if is_sparse(scores) else Dense(scores)


def batch_ranges(source: Source, k: int, labels: Labels | None = None) -> Iterator[tuple[int, int]]:
    """Cut the rows into batches whose rankings and labels are small, and not mostly padding."""
    lo = 0
    while lo < source.n_rows:
        hi = min(lo + _ROWS, labels.block_end(lo) if labels else source.n_rows)
        if k * (hi - lo) > _FEW:
            lengths = source.longest if source.lengths is None else source.lengths[lo:hi]
            n_labels = np.diff(labels.lists.indptr[lo : hi + 1]) if labels else np.zeros(hi - lo)
            depths = np.minimum(np.maximum(lengths, n_labels, dtype=float), k)
            cells = np.maximum.accumulate(depths) * np.arange(1, len(depths) + 1)
            fits = cells <= np.clip(_PADDED * (depths + _PADDED).cumsum(), _FEW, _RANKED)
            hi = lo + 1 + int(np.flatnonzero(fits).max(initial=0))
        yield lo, hi
        lo = hi
