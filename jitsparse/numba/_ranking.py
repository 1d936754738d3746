"""The top k of each row, and precision and recall there."""

import functools
from typing import Any

import numpy as np
from numba import types

from .._kernels.base.arrays import Array
from .._kernels.topk.heap import sort_heaps
from .._kernels.topk.lists import find
from .._kernels.topk.select import lowest, offer_lists, offer_tile
from .._kernels.topk.tally import Tally, walk_rankings
from .._metrics.at_k import precision_at_k, recall_at_k
from .._metrics.scores.top_k_result import TopK
from .._metrics.top import top_k
from .._runtime import count_tasks, helper, routine, run_tasks, threads_for
from ._arrays import BadValue, as_type, check_integer, filled, is_none, numbers_of
from ._checks import check_matrix
from ._formats import as_csr, canonical
from ._internals import by_type, driver, public, refuse
from ._types import CLASSES, SparseType, maker

Lists = tuple[Array, Array]
"""The offsets of each row's ids, and the ids, sorted."""

_HITS, _SUMS = Tally._fields.index("hits"), len(Tally._fields)
_make_coo = maker(CLASSES["coo_array"])


def _check_table(kind: Any, name: str) -> None:
    if isinstance(kind, SparseType):
        check_matrix(kind, name)
    elif not (isinstance(kind, types.Array) and kind.ndim == 2):
        refuse(f"{name} of type {kind}", "it must be a sparse or dense matrix")
    if (kind.dtype if isinstance(kind, SparseType) else numbers_of(kind, name)).kind == "c":
        refuse(f"complex {name}")


@by_type
def _cells(m: Any) -> Any:
    """A sparse or dense matrix as canonical CSR."""

    def of_dense(m: Array) -> Any:
        rows, columns = np.nonzero(m)
        values = np.empty(len(rows), m.dtype)
        for i in range(len(rows)):
            values[i] = m[rows[i], columns[i]]
        return as_csr(_make_coo((values, (rows, columns), m.shape)))

    return (lambda m: canonical(as_csr(m))) if isinstance(m, SparseType) else of_dense


@driver
def _marked(m: Any, shape: tuple[int, int], only_positive: bool) -> Lists:
    if m.shape != shape:
        raise BadValue("labels and exclude must have shape {}, got {}", shape, m.shape)
    own, n = _cells(m), 0
    offsets, ids = filled((shape[0] + 1,), 0, np.int64), np.empty(len(own.data), np.int64)
    for row in range(shape[0]):
        for entry in range(own.indptr[row], own.indptr[row + 1]):
            grade = own.data[entry]
            if grade != grade or (only_positive and abs(grade) == np.inf):
                raise BadValue("labels or exclude hold {} in row {}", grade, row)
            if grade > 0 or (grade < 0 and not only_positive):
                ids[n], n = own.indices[entry], n + 1
        offsets[row + 1] = n
    return offsets, ids[:n]


@driver
def _excluded(exclude: Any, shape: tuple[int, int]) -> Lists:
    if exclude is None:
        return filled((shape[0] + 1,), 0, np.int64), np.empty(0, np.int64)
    return _marked(exclude, shape, False)


@by_type
def _source(scores: Any) -> Any:
    """The `indptr`, ids and values of sparse scores. Dense ones have None for the first two."""
    is_tensor = getattr(scores, "is_tensor", False)

    def of_sparse(scores: Any) -> Any:
        own = _cells(scores)
        if is_tensor and len(own.data) != len(scores.data):
            raise ValueError("scores hold an item twice in one row")
        return own.indptr.astype(np.int64), own.indices, own.data

    if isinstance(scores, SparseType):
        return of_sparse
    return lambda scores: (None, None, as_type(scores, scores.dtype))


@helper
def _offer(
    indptr: Any, items: Any, values: Array, lo: int, hi: int, scratch: Any, state: Any
) -> int:
    if values.ndim == 2:
        return offer_tile(values[lo:hi], 0, *scratch, *state)
    return offer_lists(indptr[lo : hi + 1], items, values, *state)


@routine
def _rank_part(
    task: int, count: int, source: Any, skipped: Lists, least: Any, peaks: Array, ranking: Any
) -> bool:
    """A row with a NaN gets a size below 0."""
    lo, hi = len(ranking[2]) * task // count, len(ranking[2]) * (task + 1) // count
    scores, ids, sizes = ranking[0][lo:hi], ranking[1][lo:hi], ranking[2][lo:hi]
    state = skipped[0][lo : hi + 1], skipped[1], 1, scores, ids, sizes
    nan_row = _offer(*source, lo, hi, (peaks[task], least), state)
    if nan_row >= 0:
        sizes[nan_row] = -1
    else:
        sort_heaps(ids.shape[1], 0, 1, scores, ids, sizes)
    return True


@driver
def _rank(source: Any, shape: tuple[int, int], k: Any, skipped: Lists, least: Any) -> Any:
    """The three arrays of a `Ranking`."""
    rows, values = shape[0], source[2]
    tables = filled((rows, k), least, values.dtype), filled((rows, k), -1, np.int64)
    ranking = *tables, filled((rows,), 0, np.int64)
    tasks = min(count_tasks(values.size // 4 + 32 * rows), rows) if k else 0
    peaks = np.empty((tasks, shape[1] // 2 if values.ndim == 2 else 0), values.dtype)
    run_tasks(_rank_part, tasks, threads_for(tasks), (source, skipped, least, peaks, ranking))
    for row in range(rows):
        if ranking[2][row] < 0:
            raise BadValue("scores hold NaN in row {}", row)
    return ranking


def _lowest_score(scores: Any, k: Any, exclude: Any) -> Any:
    dtype = scores.dtype if isinstance(scores, SparseType) else numbers_of(scores, "scores")
    if dtype.kind not in "iuf":
        refuse(f"scores of dtype {dtype}")
    check_integer(k, "k")
    if not is_none(exclude):
        _check_table(exclude, "exclude")
    return lowest(dtype)


@public(top_k)
def _top_k(scores: Any, k: Any, exclude: Any = None) -> Any:
    least = _lowest_score(scores, k, exclude)
    if isinstance(scores, SparseType) or not is_none(exclude):
        _check_table(scores, "scores")

    def of_matrix(scores: Any, k: int, exclude: Any = None) -> TopK:
        if k < 0:
            raise BadValue("k must be at least 0, got {}", k)
        skipped = _excluded(exclude, scores.shape)
        values, ids, _ = _rank(_source(scores), scores.shape, np.int64(k), skipped, least)
        return TopK(values, ids)

    def of_any_rank(scores: Array, k: int, exclude: None = None) -> TopK:
        rows, shape = 1, (*scores.shape[:-1], np.int64(k))
        for side in (1, *scores.shape[:-1]):
            rows *= side
        top = top_k(as_type(scores, scores.dtype).reshape(rows, scores.shape[-1]), k)
        return TopK(top.values.reshape(shape), top.indices.reshape(shape))

    return of_matrix if scores.ndim == 2 else of_any_rank


@helper
def _candidates(indptr: Any, values: Array, row: int) -> tuple[Array, int]:
    """A row's scores, and where its ids start."""
    if values.ndim == 2:
        return values[row], 0
    return values[indptr[row] : indptr[row + 1]], indptr[row]


@helper
def _item(items: Array | None, at: int) -> int:
    if items is None:
        return at
    return items[at]


@routine
def _find_overflow(
    task: int, count: int, source: Any, skipped: Lists, labels: Lists, ranking: Any, outs: Any
) -> bool:
    """Fill the two arrays of an `Overflow`."""
    (indptr, items, values), (best, _, sizes), (unranked, is_tied) = source, ranking, outs
    for row in range(len(sizes) * task // count, len(sizes) * (task + 1) // count):
        if sizes[row] == 0:
            continue
        (scores, first), last, tied = _candidates(indptr, values, row), best[row, sizes[row] - 1], 0
        gone = skipped[1][skipped[0][row] : skipped[0][row + 1]]
        own = labels[1][labels[0][row] : labels[0][row + 1]]
        for at in range(len(scores)):
            if scores[at] == last and find(gone, _item(items, first + at)) < 0:
                tied, label = tied + 1, find(own, _item(items, first + at))
                if label >= 0:
                    is_tied[labels[0][row] + label] = True
        for rank in range(sizes[row]):
            tied -= best[row, rank] == last
        unranked[row] = max(tied, 0)
    return True


@driver
def _check_apart(labels: Lists, skipped: Lists) -> None:
    for row in range(len(labels[0]) - 1):
        gone = skipped[1][skipped[0][row] : skipped[0][row + 1]]
        for item in labels[1][labels[0][row] : labels[0][row + 1]]:
            if find(gone, item) >= 0:
                raise BadValue("exclude holds item {} of row {}, which is a label", item, row)


@driver
def _count_hits(labels: Any, scores: Any, k: Any, exclude: Any, least: Any) -> tuple[Array, Array]:
    """Each row's expected hits over all orders of equal scores, and the offsets of its labels."""
    if k < 1:
        raise BadValue("k must be at least 1, got {}", k)
    shape, source = scores.shape, _source(scores)
    relevant, skipped = _marked(labels, shape, True), _excluded(exclude, shape)
    _check_apart(relevant, skipped)
    rows, depth, n = shape[0], min(k, shape[1], source[2].size), len(relevant[1])
    ranking, tasks = _rank(source, shape, depth, skipped, least), count_tasks(source[2].size)
    overflow = filled((rows,), 0, np.int64), filled((n,), False, np.bool_)
    arguments = source, skipped, relevant, ranking, overflow
    run_tasks(_find_overflow, tasks, threads_for(tasks), arguments)
    weights, unseen = filled((3, n), 1.0, np.float64), filled((n,), True, np.bool_)
    discounts, cutoffs = filled((depth,), 0.0, np.float64), filled((1,), k, np.int64)
    sums = np.empty((rows, 1, _SUMS), np.float64)
    common = *relevant, weights, unseen, discounts, cutoffs, False
    walk_rankings(ranking[1], ranking[2], *common, ranking[0], *overflow, sums)
    return sums[:, 0, _HITS], relevant[0]


def _at_k(is_recall: bool, labels: Any, scores: Any, k: Any, exclude: Any = None) -> Any:
    _check_table(labels, "labels")
    _check_table(scores, "scores")
    least = _lowest_score(scores, k, exclude)

    def mean(labels: Any, scores: Any, k: int, exclude: Any = None) -> float:
        hits, offsets = _count_hits(labels, scores, np.int64(k), exclude, least)
        total, rows = 0.0, 0
        for row in range(len(hits)):
            relevant = offsets[row + 1] - offsets[row]
            if relevant:
                total, rows = total + hits[row] / (relevant if is_recall else k), rows + 1
        return total / rows

    return mean


public(precision_at_k)(functools.partial(_at_k, False))
public(recall_at_k)(functools.partial(_at_k, True))
