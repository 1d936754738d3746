"""The top few of each row of sparse scores, without a heap.

On rows of a few hundred candidates a heap spends its time on mispredicted branches, above all where
scores tie. Here a score and its id are packed into one key, so that nothing ties. The maxima of a
few groups of keys give a threshold, and the shortlist that reaches it is sorted by counting.
"""

from typing import Any

import numpy as np
from numba import int64, uint64

from ..._runtime import helper, kernel
from ..base.arrays import Array
from ..base.compressed import Compressed
from ..base.intrinsics import LANES, lanes_from, lowest_bit
from ..base.simd import lane_maximum, load, store
from ..sort.short import rank_keys
from .heap import consider, is_worse, sort_heap
from .lists import find
from .select import Ranking, Selection

DEEPEST = 128
"""Items that a row may need, excluded ones included."""
LONGEST = 1 << 20
"""Candidates in a row, whose keys are all held."""
_ROOM = 4 * DEEPEST  # For a shortlist, and for the groups' maxima.
_GROUP_STEP = 32
_ID_BITS = 2**32 - 1
_LOWEST = -(2**63)


@helper
def _pack(scores: Array, ids: Array, sign: int, keys: Array) -> tuple[bool, bool]:
    """Return whether there is a NaN, and whether any score had to be rounded."""
    has_nan = is_rounded = False
    flip = _ID_BITS if sign > 0 else 0  # Of equal scores, the lower id has the greater key.
    for i in range(len(scores)):
        rounded = np.float32(scores[i]) + np.float32(0)  # -0.0 ties with 0.0.
        has_nan |= rounded != rounded
        is_rounded |= scores.dtype.type(rounded) != scores[i]
        bits = int64(np.float32(rounded).view(np.int32))
        # Negative floats sort backwards as integers.
        keys[i] = (bits ^ (bits >> 31 & 2**31 - 1)) << 32 | (ids[i] ^ flip) & _ID_BITS
    for i in range(LANES):
        keys[uint64(len(scores) + i)] = _LOWEST
    return has_nan, is_rounded


@helper
def _threshold(keys: Array, n: int, count: int, peaks: Array, ranks: Array) -> int:
    """A key that at least `count` of the first `n` reach, and not many more."""
    groups = (2 * count + _GROUP_STEP - 1) // _GROUP_STEP * _GROUP_STEP
    if n <= groups:
        return _LOWEST + 1
    for group in range(0, groups, _GROUP_STEP):
        best = load(keys, group, _GROUP_STEP)
        for at in range(group + groups, n, groups):
            best = lane_maximum(best, load(keys, at, _GROUP_STEP))
        store(peaks, group, best)
    rank_keys(peaks, groups, ranks)
    threshold = _LOWEST + 1
    for group in range(uint64(groups)):
        threshold = max(threshold, peaks[group] if ranks[group] <= groups - count else _LOWEST)
    return threshold


@helper
def _shortlist(keys: Array, n: int, threshold: int, kept: Array, places: Array) -> int:
    """Note the keys that reach the threshold, and return how many; -1 if there is no room."""
    size = 0
    for block in range(0, n, LANES):
        if size + LANES > _ROOM:
            return -1
        reaching = lanes_from(keys, block, threshold)
        while reaching:
            place = uint64(block) + lowest_bit(reaching)
            reaching &= reaching - uint64(1)
            kept[uint64(size)], places[uint64(size)] = keys[place], place
            size += 1
    return size


@kernel
def _rank_rows(
    indptr: Array,
    items: Array,
    item_scores: Array,
    excluded_indptr: Array,
    excluded: Array,
    sign: int,
    scores: Array,
    ids: Array,
    sizes: Array,
    keys: Array,
    scratch: Array,
) -> int:
    kept, ranks, places, order, k = scratch[0], scratch[1], scratch[2], scratch[3], ids.shape[1]
    for r in range(len(sizes)):
        own, own_scores = items[indptr[r] : indptr[r + 1]], item_scores[indptr[r] : indptr[r + 1]]
        skipped = excluded[excluded_indptr[r] : excluded_indptr[r + 1]]
        best, best_ids = scores[r], ids[r]
        has_nan, is_rounded = _pack(own_scores, own, sign, keys)
        listed, size, count = -1, 0, min(k + len(skipped), len(own))
        if count <= DEEPEST and not has_nan:
            threshold = _threshold(keys, len(own), count, kept, ranks)
            if is_rounded:  # Scores that round alike may differ, so their ids must not decide.
                threshold = max(threshold & ~_ID_BITS, _LOWEST + 1)
            listed = _shortlist(keys, len(own), threshold, kept, places)
        if listed < 0:
            for i in range(len(own)):
                size = consider(best, best_ids, size, own_scores[i], own[i], sign, skipped)
                if size < 0:
                    return r
            sort_heap(best, best_ids, size, 0, sign)
        else:
            rank_keys(kept, listed, ranks)
            for i in range(uint64(listed)):
                order[uint64(listed - 1 - ranks[i])] = places[i]
            for i in range(uint64(listed)):
                if size == k and not is_rounded:
                    break
                place = min(uint64(order[i]), uint64(len(own) - 1))
                if len(skipped) == 0 or find(skipped, own[place]) < 0:
                    size = _insert(
                        best, best_ids, size, own_scores[place], own[place], sign, is_rounded
                    )
        sizes[r] = size
    return -1


@helper
def _insert(
    scores: Array, ids: Array, size: int, score: Any, item: int, sign: int, is_rounded: bool
) -> int:
    """Append an item, before those that only rounding put ahead of it. Return the new size."""
    at = size
    while is_rounded and at and is_worse(scores[at - 1], sign * ids[at - 1], score, sign * item):
        if at < len(ids):
            scores[at], ids[at] = scores[at - 1], ids[at - 1]
        at -= 1
    if at < len(ids):
        scores[uint64(at)], ids[uint64(at)] = score, item
    return min(size + 1, len(ids))


def rank_lists(lists: Compressed, excluded: Compressed, last_wins: bool, ranking: Ranking) -> int:
    """Fill an empty ranking from sparse scores. Return the first row with a NaN, or -1."""
    longest = int(lists.lengths().max(initial=0))
    if (
        ranking.ids.shape[1] > DEEPEST
        or longest > LONGEST
        or min(lists.n_minor, 2 ** (8 * lists.indices.itemsize)) > 2**32
    ):
        selection = Selection(ranking, excluded, last_wins)
        if (nan_row := selection.offer_lists(lists)) < 0:
            selection.finish()
        return nan_row
    scratch = np.empty(longest + LANES, np.int64), np.zeros((4, _ROOM), np.int64)
    sign = -1 if last_wins else 1
    return _rank_rows(*lists[:3], excluded.indptr, excluded.indices, sign, *ranking, *scratch)
