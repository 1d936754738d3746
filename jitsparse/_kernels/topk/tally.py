"""One walk down each row's ranking, noting at every cutoff the sums that metrics are made of.

The walk goes a group of tied items at a time, and adds each sum's expected value over all orders
of the group (McSherry and Najork, 2008). Where ties are broken by id, every group is one item.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import uint64

from ..._runtime import CHUNK, helper, kernel, over_chunks
from ..base.arrays import Array
from ..base.compressed import Compressed
from .lists import find
from .select import Ranking


class Tally(NamedTuple):
    """Sums over the top k, each of shape (cutoffs, rows)."""

    hits: Array
    any_hit: Array
    reciprocal_rank: Array
    precisions: Array
    """The precision at each hit."""
    mean_precision: Array
    """That sum over the number of hits."""
    discounted_gain: Array
    rarity: Array
    """The inverse propensity of each hit."""
    discounted_rarity: Array


class Overflow(NamedTuple):
    """Where the last group of a ranking goes on past its end."""

    unranked: Array
    """For each row, how many tied items the ranking has no room for."""
    labels: Array
    """For each label, whether it is in that group, ranked or not."""


class Ideal(NamedTuple):
    """Sums over the top k of the best possible ranking, each of shape (cutoffs, rows)."""

    plain: Array
    discounted: Array


RELEVANT, GAIN, RARITY = range(3)
"""The rows of `label_weights`: whether a label is relevant, its gain, its inverse propensity."""


def discounts(depth: int) -> Array:
    return 1 / np.log2(np.arange(depth) + 2)


def tally(
    ranking: Ranking,
    labels: Compressed,
    label_weights: Array,
    cutoffs: Array,
    overflow: Overflow | None,
    at_end: bool,
) -> Tally:
    """Walk to each of the rising `cutoffs`. With `overflow`, equal scores form groups.

    With `at_end`, a row that is ranked in full takes each precision at the end of its group.
    """
    rows, depth = ranking.ids.shape
    out = np.empty((rows, len(cutoffs), len(Tally._fields)))
    unseen = np.ones(len(labels.indices), bool)
    common = labels.indices, label_weights, unseen, discounts(depth), cutoffs, at_end

    def task(lo: int, hi: int) -> None:
        scores, ids, sizes = ranking.block(lo, hi)
        ties = (scores, overflow.unranked[lo:hi], overflow.labels) if overflow else (None,) * 3
        walk_rankings(ids, sizes, labels.indptr[lo : hi + 1], *common, *ties, out[lo:hi])

    over_chunks(task, rows, CHUNK // 8 // depth + 1)
    return Tally(*out.T)


def ideal_sums(best: Array, sizes: Array, cutoffs: Array) -> Ideal:
    """Add up the first `sizes` weights of each row of `best`, or of its one row that all share."""
    sums = Ideal(*np.empty((2, len(cutoffs), len(sizes))))
    _ideal_sums(best, sizes, discounts(best.shape[1]), cutoffs, *sums)
    return sums


@kernel
def _ideal_sums(
    best: Array, sizes: Array, discount: Array, cutoffs: Array, plain: Array, discounted: Array
) -> None:
    # In the order in which a ranking is added up, so that a perfect one scores exactly 1.
    for r in range(len(sizes)):
        row, rank, total, dcg = best[min(r, len(best) - 1)], 0, 0.0, 0.0
        for c in range(len(cutoffs)):
            while rank < min(cutoffs[c], sizes[r]):
                total += row[uint64(rank)]
                dcg += row[uint64(rank)] * discount[uint64(rank)]
                rank += 1
            plain[c, r], discounted[c, r] = total, dcg


@kernel
def walk_rankings(
    ids: Array,
    sizes: Array,
    offsets: Array,
    labels: Array,
    label_weights: Array,
    unseen: Array,
    discount: Array,
    cutoffs: Array,
    at_end: bool,
    scores: Array | None,
    unranked: Array,
    in_last_group: Array,
    out: Array,
) -> None:
    for r in range(len(sizes)):
        first, own = offsets[r], labels[offsets[r] : offsets[r + 1]]
        hits = before = reciprocal = precisions = earlier = dcg = rarity = rare_dcg = 0.0
        relevant = gain = rare = at_ends = 0.0
        no_hit, rank, start, stop, tied = 1.0, 0, 0, 0, 1
        for c in range(len(cutoffs)):
            while rank < min(cutoffs[c], sizes[r]):
                if rank == stop:  # Enter the next group, and add up the weights of its labels.
                    start, stop, before, earlier = rank, rank + 1, hits, precisions
                    relevant = gain = rare = 0.0
                    beyond = 0
                    if scores is not None:
                        while stop < sizes[r] and scores[r, stop] == scores[r, start]:
                            stop += 1
                        beyond = unranked[r] if stop == sizes[r] else 0
                    tied = stop - start + beyond
                    for i in range(len(own) if beyond else tied):
                        label = i if beyond else find(own, ids[r, uint64(start + i)])
                        if scores is not None and beyond and not in_last_group[first + i]:
                            continue
                        if label >= 0 and unseen[first + label]:  # A repeat is credited once.
                            unseen[first + label] = False
                            relevant += label_weights[RELEVANT, first + label]
                            gain += label_weights[GAIN, first + label]
                            rare += label_weights[RARITY, first + label]
                    if scores is not None:
                        at_ends += relevant * (before + relevant) / stop
                if relevant or gain:
                    j = rank - start
                    hits = before + relevant * (j + 1) / tied
                    precisions += _precision_term(before, relevant, tied, j) / (rank + 1)
                    first_hit = no_hit * (relevant / (tied - j))
                    reciprocal += first_hit / (rank + 1)
                    no_hit -= first_hit
                    dcg += gain / tied * discount[rank]
                    rarity += rare / tied
                    rare_dcg += rare / tied * discount[rank]
                rank += 1
            is_whole = scores is not None and at_end and sizes[r] <= cutoffs[c]
            total = at_ends if is_whole else precisions
            mean = total / hits if hits else 0.0
            if scores is not None and relevant and rank - start < tied:
                mean = _mean_precision_in_group(
                    earlier, before, relevant, tied, start, rank - start
                )
            sums = hits, 1 - no_hit, reciprocal, total, mean, dcg, rarity, rare_dcg
            for i in range(len(sums)):
                out[r, c, i] = sums[i]


@kernel
def reciprocal_of_first(starts: Array, sizes: Array, hits: Array, means: Array, out: Array) -> None:
    """The expected 1 / rank of the first of some `hits`, in groups that follow `starts` items.

    `means` has that for one hit. For h hits among n items that follow s others,
    ``(n + s - h + 1) E(h) = 1 + E(h + 1) h (n - h) / (h + 1)``, so the steps follow the hits and
    not the size of the group. Going up multiplies an error by at most e^growth a step, and going
    down divides it by about as much or more.
    """
    for i in range(len(out)):
        s, n = starts[i], sizes[i]
        growth = math.log1p((s + 1) / (n - hits[i] + 1))
        if growth * hits[i] < 2:
            mean = means[i]
            for h in range(1, hits[i]):
                mean = ((n + s - h + 1) * mean - 1) * (h + 1) / h / (n - h)
        else:  # This start is exact for n hits. From fewer, its error shrinks by e^40 on the way.
            mean = 1 / (s + 1)
            for h in range(min(hits[i] + int(40 / growth) + 1, n - 1), hits[i] - 1, -1):
                mean = (1 + mean * h * (n - h) / (h + 1)) / (n + s - h + 1)
        out[i] = mean


@helper
def _precision_term(before: float, relevant: float, tied: int, j: int) -> float:
    """The chance of a hit at place j of a group, times the hits up to there if it is one."""
    return relevant / tied * (before + 1 + j * (relevant - 1) / max(tied - 1, 1))


@helper
def _mean_precision_in_group(
    earlier: float, before: float, relevant: float, tied: int, start: int, shown: int
) -> float:
    """The expected ratio where the cutoff shows part of a group: the hits there are random too."""
    by_rank = by_place = 0.0
    for j in range(shown):
        by_rank += 1 / (start + j + 1)
        by_place += j / (start + j + 1)
    mean = 0.0
    for hits in range(max(shown - tied + int(relevant), 0), min(int(relevant), shown) + 1):
        ways = _log_choose(relevant, hits) + _log_choose(tied - relevant, shown - hits)
        chance = math.exp(ways - _log_choose(float(tied), shown))
        added = hits / shown * ((before + 1) * by_rank + (hits - 1) / max(shown - 1, 1) * by_place)
        mean += chance * (earlier + added) / max(before + hits, 1)
    return mean


@helper
def _log_choose(n: float, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1.0) - math.lgamma(n - k + 1)
