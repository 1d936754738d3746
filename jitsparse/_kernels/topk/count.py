"""Where each label stands among its row's candidates, found by counting and with no sort of them.

A few labels are each compared with 64 scores at a time. Among many, or where only some items have
scores, each candidate finds its place by a binary search.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint64

from ..._runtime import helper, kernel
from ..base.arrays import Array, frozen
from ..base.compressed import Compressed
from ..base.intrinsics import LANES, count_bits, lanes_above, lanes_from, lowest_bit
from ..base.offsets import offsets_of_lengths
from .lists import count_below, count_marked, find, is_listed
from .rescore import Operands, error_bounds, true_score

_FEW = 96  # Labels in a row, up to which comparing each beats the search.
_PIECE = 64 * LANES  # Scores that stay in the first-level cache while the labels take their turns.


class Standings(NamedTuple):
    """Counts of candidates for each label, all 0 if it is no candidate itself."""

    above: Array
    tied_before: Array
    """With the same score and a lower id."""
    tied: Array
    """With the same score, the label included."""
    candidates: Array
    """For each row."""
    gaps: Array
    """For each label, the places `above` it that padding or a repeat takes up."""


class Counting:
    """Counts the scores offered, passing over `excluded`. The labels' values are their scores.

    Each offer returns the first row in which it met a NaN, or -1.
    """

    def __init__(self, labels: Compressed, has_score: Array, excluded: Compressed) -> None:
        is_candidate = has_score & ~is_listed(excluded, labels)
        kept, self._size = np.flatnonzero(is_candidate), labels.nnz
        keys = -labels.indices[kept], labels.data[kept], labels.major_indices()[kept]
        self._order = kept[np.lexsort(keys)]  # Each row's worst label comes first.
        offsets = offsets_of_lengths(count_marked(labels, is_candidate))
        arrays = offsets, -labels.indices[self._order], labels.data[self._order]
        self._labels = tuple(map(frozen, arrays))
        self._excluded = frozen(excluded.indptr, np.int64), frozen(excluded.indices)
        # The candidates above a label, before it, and not below it. `steps` has a place for each
        # gap between a row's labels, and counts the candidates that fall there.
        counts, steps = (np.zeros((len(kept) + more, 3), np.int64) for more in (0, labels.n_major))
        self._totals = counts, steps, np.zeros(labels.n_major, np.int64)

    def offer_tile(self, tile: Array, first_id: int, operands: Operands | None = None) -> int:
        """Every row's scores for the items from `first_id` on; with `operands`, nearly right."""
        highest = tile.dtype.type(np.inf if tile.dtype.kind == "f" else np.iinfo(tile.dtype).max)
        scratch = np.zeros(_PIECE, tile.dtype), np.empty(_PIECE // LANES, np.uint64)
        state = self._labels, self._excluded, self._totals
        return _count_tile(frozen(tile), first_id, operands, highest, *scratch, *state)

    def offer_lists(self, lists: Compressed) -> int:
        return _count_lists(*lists[:3], self._labels, self._excluded, self._totals)

    def finish(self) -> Standings:
        counts, steps, candidates = self._totals
        _add_steps(self._labels[0], steps, counts)
        above, before, reaching = out = np.zeros((3, self._size), np.int64)
        out[:, self._order] = counts.T
        return Standings(above, before - above, reaching - above, candidates, 0 * above)


@helper
def _place(score: Any, item: int, negated_ids: Array, scores: Array, steps: Array) -> None:
    """Count one candidate in the gaps between a row's labels."""
    beats = precedes = reaches = count_below(scores, score, False)
    if beats < len(scores) and scores[beats] == score:
        reaches += count_below(scores[beats:], score, True)
        precedes += count_below(negated_ids[beats:reaches], -item, False)
    steps[uint64(beats), 0] += 1
    steps[uint64(precedes), 1] += 1
    steps[uint64(reaches), 2] += 1


@kernel
def _add_steps(offsets: Array, steps: Array, counts: Array) -> None:
    for r in range(len(offsets) - 1):
        for kind in range(3):
            total = 0
            for label in range(offsets[r + 1] - 1, offsets[r] - 1, -1):
                total += steps[label + r + 1, kind]
                counts[label, kind] += total


@kernel
def _count_lists(
    indptr: Array, items: Array, item_scores: Array, labels: Any, excluded: Any, totals: Any
) -> int:
    (offsets, negated_ids, scores), (_, steps, candidates) = labels, totals
    for r in range(len(candidates)):
        lo, hi = offsets[r], offsets[r + 1]
        skipped = excluded[1][excluded[0][r] : excluded[0][r + 1]]
        own = negated_ids[lo:hi], scores[lo:hi], steps[lo + r : hi + r + 1]
        for i in range(uint64(indptr[r]), uint64(indptr[r + 1])):
            score, item = item_scores[i], int64(items[i])
            if find(skipped, item) < 0:
                if score != score:
                    return r
                _place(score, item, *own)
                candidates[r] += 1
    return -1


@helper
def _mark_candidates(first: int, n: int, skipped: Array, masks: Array) -> int:
    """Set a bit for each of `n` items from `first` on that is not skipped. Return how many."""
    for word in range(len(masks)):
        masks[word] = ~uint64(0) >> uint64(max((word + 1) * LANES - n, 0))
    lo, hi = count_below(skipped, first, False), count_below(skipped, first + n, False)
    for i in range(lo, hi):
        column = min(uint64(skipped[i] - first), uint64(n - 1))
        masks[column // uint64(LANES)] &= ~(uint64(1) << column % uint64(LANES))
    return n - (hi - lo)


@helper
def _compare(
    row: Array, masks: Array, start: int, operands: Operands | None, r: int, score: Any, at: int
) -> tuple[int, int, int]:
    """The three counts for one label, which is item `at` of a piece that starts at `start`."""
    low, high = error_bounds(score, operands, r)
    above = before = tied = 0
    for word in range(len(masks)):
        block = word * LANES
        higher = lanes_above(row, block, high) & masks[word]
        near = lanes_from(row, block, low) & masks[word] & ~higher
        above += count_bits(higher)
        if near and low == high:
            earlier = near << uint64(max(block + LANES - at, 0)) if at > block else uint64(0)
            before, tied = before + count_bits(earlier), tied + count_bits(near)
            continue
        while near:
            column = block + int64(lowest_bit(near))
            near &= near - uint64(1)
            other = true_score(row[column], operands, r, start + column)
            above += other > score
            before += (other == score) & (column < at)
            tied += other == score
    return above, above + before, above + tied


@helper
def _search(
    row: Array, masks: Array, start: int, operands: Operands | None, r: int, first: int, own: Any
) -> bool:
    """Place each candidate of a piece whose first item is `first`. Return False for a NaN."""
    for word in range(len(masks)):
        left = masks[word]
        while left:
            column = word * LANES + int64(lowest_bit(left))
            left &= left - uint64(1)
            score = row[column]
            if operands is not None:
                low, high = error_bounds(score, operands, r)
                next_label = count_below(own[1], low, False)
                is_near = next_label < len(own[1]) and not own[1][next_label] > high
                if is_near or not high - low < np.inf:
                    score = true_score(score, operands, r, start + column)
            if score != score:
                return False
            _place(score, first + column, *own)
    return True


@helper
def _are_bounded(scores: Array, operands: Operands | None, r: int) -> bool:
    """Whether a tile's scores say anything about these, which they do not after an overflow."""
    if operands is None:
        return True
    is_bounded = operands[3][r] < np.inf
    for score in scores:
        low, high = error_bounds(score, operands, r)
        is_bounded &= high - low < np.inf
    return is_bounded


@kernel
def _count_tile(
    tile: Array,
    first_id: int,
    operands: Operands | None,
    highest: Any,
    padded: Array,
    all_masks: Array,
    labels: Any,
    excluded: Any,
    totals: Any,
) -> int:
    (offsets, negated_ids, scores), (counts, steps, candidates) = labels, totals
    for r in range(len(tile)):
        lo, hi = offsets[r], offsets[r + 1]
        skipped = excluded[1][excluded[0][r] : excluded[0][r + 1]]
        is_compared = hi - lo <= _FEW and _are_bounded(scores[lo:hi], operands, r)
        for start in range(0, tile.shape[1], _PIECE):
            row, first = tile[r, start : start + _PIECE], first_id + start
            masks = all_masks[: -(-len(row) // LANES)]
            candidates[r] += _mark_candidates(first, len(row), skipped, masks)
            if len(row) % LANES:  # The comparisons read whole blocks.
                for i in range(len(row)):
                    padded[i] = row[i]
                row = padded
            if not is_compared:
                own = negated_ids[lo:hi], scores[lo:hi], steps[lo + r : hi + r + 1]
                if not _search(row, masks, start, operands, r, first, own):
                    return r
                continue
            for word in range(len(masks)):
                if lanes_above(row, word * LANES, highest) & masks[word]:  # Only NaN is.
                    return r
            for label in range(lo, hi):
                at = -negated_ids[label] - first
                found = _compare(row, masks, start, operands, r, scores[label], at)
                for kind in range(3):
                    counts[label, kind] += found[kind]
    return -1
