"""A row's best items so far, with the worst at the root. Of equal scores the lower id is better."""

from typing import Any

from numba import uint64

from ..._runtime import helper, kernel
from ..base.arrays import Array
from .lists import find


@helper
def consider(
    scores: Array, ids: Array, size: int, score: Any, item: int, sign: int, skipped: Array
) -> int:
    """Put an item in a heap if it belongs there. Return the heap's new size, or -1 for a NaN."""
    is_full = size == len(scores)
    if (is_full and is_worse(score, sign * item, scores[0], ids[0])) or find(skipped, item) >= 0:
        return size
    if score != score:
        return -1
    if is_full:
        _sink(scores, ids, size, score, sign * item)
        return size
    _rise(scores, ids, size, score, sign * item)
    return size + 1


@helper
def is_worse(score: Any, item: int, other_score: Any, other_item: int) -> bool:
    return (score < other_score) | ((score == other_score) & (item > other_item))


@helper
def _rise(scores: Array, ids: Array, size: int, score: Any, item: int) -> None:
    """Put an item after the heap's last, and let it rise above all that are better."""
    at = uint64(size)
    while at:
        parent = (at - uint64(1)) >> uint64(1)
        if not is_worse(score, item, scores[parent], ids[parent]):
            break
        scores[at], ids[at], at = scores[parent], ids[parent], parent
    scores[at], ids[at] = score, item


@helper
def _sink(scores: Array, ids: Array, size: int, score: Any, item: int) -> None:
    """Put an item in place of the root, and let it sink below all that are worse."""
    at, left = uint64(0), uint64(1)
    while left < uint64(size):
        right = min(left + uint64(1), uint64(size - 1))
        child = left + uint64(is_worse(scores[right], ids[right], scores[left], ids[left]))
        if not is_worse(scores[child], ids[child], score, item):
            break
        scores[at], ids[at] = scores[child], ids[child]
        at, left = child, child + child + uint64(1)
    scores[at], ids[at] = score, item


@helper
def sort_heap(scores: Array, ids: Array, top: int, bottom: int, sign: int) -> None:
    """Settle the ranks ``bottom:top``, once those after them are settled."""
    for last in range(top - 1, bottom - 1, -1):
        worst, worst_id = scores[0], ids[0]
        _sink(scores, ids, last, scores[last], ids[last])
        scores[last], ids[last] = worst, worst_id * sign


@kernel
def sort_heaps(top: int, bottom: int, sign: int, scores: Array, ids: Array, sizes: Array) -> None:
    for r in range(len(sizes)):
        sort_heap(scores[r], ids[r], min(sizes[r], top), bottom, sign)
