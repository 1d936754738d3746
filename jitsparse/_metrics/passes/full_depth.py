"""The sums that metrics are made of, from where the labels stand and with no ranking at all.

A label lies anywhere in its group of tied items with equal chance, and each sum is the expected
one. Where ties are broken by id, every group is one item.
"""

import functools

import numpy as np

from ..._formats.inputs import INT64_MAX
from ..._kernels.base.arrays import Array, frozen
from ..._kernels.topk import (
    GAIN,
    RELEVANT,
    Ideal,
    Standings,
    Tally,
    count_marked,
    discounts,
    only_marked,
    reciprocal_of_first,
)
from ..inputs.conventions import Convention
from .batch import Rows
from .notes import Traps
from .problem import Problem


def groups(standings: Standings, ties: str) -> tuple[Array, Array]:
    """The items before each label's group, and in it: none if the label is no candidate."""
    above, before, tied = standings[:3]
    if ties == "average":
        return above, tied
    return above + (before if ties == "first" else tied - 1 - before), np.minimum(tied, 1)


def mean_ranks(starts: Array, sizes: Array) -> Array:
    return np.where(sizes > 0, starts + (sizes + 1) / 2, np.inf)


class FullDepth(Rows):
    """The private arrays have the labels that are candidates, by row and then best first."""

    k = np.array([[INT64_MAX]])

    def __init__(
        self,
        problem: Problem,
        lo: int,
        hi: int,
        convention: Convention,
        needs_judged: bool,
        traps: Traps | None,
    ) -> None:
        super().__init__(problem, lo, hi, convention, None)
        is_needed = self.labels.data >= 0 if needs_judged else self.labels.data > 0
        labels = only_marked(self.labels, is_needed)
        self._standings = problem.source.stand(lo, labels, problem.exclude)
        is_relevant = self.label_weights[RELEVANT, is_needed] > 0
        if traps is not None:
            standings = self._standings._replace(tied=self._standings.tied[is_relevant])
            traps.note_standings(only_marked(labels, is_relevant), lo, standings)
        self._judged = count_marked(labels, ~is_relevant)
        if traps is not None and needs_judged:
            traps.unjudged[lo:hi] = self._judged == 0

        rows, (starts, sizes) = labels.major_indices(), groups(self._standings, convention.ties)
        order = np.flatnonzero(sizes)
        keys = rows[order] * (starts.max(initial=0) + 1) + starts[order]
        self._order = order = order[np.argsort(keys, stable=True)]
        self._rows, self._starts, self._sizes = rows[order], starts[order], sizes[order]
        self._is_hit, self._gains = is_relevant[order], self.label_weights[GAIN, is_needed][order]

    def has_candidates(self) -> Array:
        return self._standings.candidates > 0

    def _total(self, terms: Array) -> Array:
        return np.bincount(self._rows, terms, self.hi - self.lo).astype(np.float64)

    def _around(self, marks: Array) -> tuple[Array, Array]:
        """For each label, the marked ones in earlier groups of its row, and in its own group."""
        new_row = np.diff(self._rows, prepend=-1) != 0
        new_group = new_row | (np.diff(self._starts, prepend=-1) != 0)
        seen, group = marks.cumsum() - marks, new_group.cumsum() - 1
        before = seen[new_group][group] - seen[new_row][new_row.cumsum() - 1]
        return before, np.bincount(group, marks).astype(np.int64)[group]

    def _mean_over_group(self, at_start: Array, table: Array) -> Array:
        """The mean of a `table` of places over each group; of a single place, `at_start`."""
        sums, is_tied = np.append(0, table.cumsum()), self._sizes > 1
        starts, sizes = self._starts[is_tied], self._sizes[is_tied]
        at_start[is_tied] = (sums[starts + sizes] - sums[starts]) / sizes
        return at_start

    @functools.cached_property
    def found(self) -> Tally:
        starts, sizes, (before, within) = self._starts, self._sizes, self._around(self._is_hit)
        depth = int((starts + sizes)[sizes > 1].max(initial=0))
        discount = self._mean_over_group(1 / np.log2(starts + 2), discounts(depth))
        reciprocal = self._mean_over_group(1 / (starts + 1), 1 / np.arange(1, depth + 1))
        if self.convention.tied_precision == "end":
            precision = (before + within) / (starts + sizes)
        else:  # At place j of its group, a hit follows j * `others` more hits on average.
            others = (within - 1) / np.maximum(sizes - 1, 1)
            precision = (before + 1) * reciprocal + others * (1 - (starts + 1) * reciprocal)

        firsts = np.flatnonzero(self._is_hit)
        firsts = firsts[np.diff(self._rows[firsts], prepend=-1) != 0]
        of_first, reciprocal_rank = np.empty(len(firsts)), np.zeros(self.hi - self.lo)
        of_groups = (frozen(x[firsts]) for x in (starts, sizes, within, reciprocal))
        reciprocal_of_first(*of_groups, of_first)
        reciprocal_rank[self._rows[firsts]] = of_first

        hits, precisions = self._total(self._is_hit), self._total(precision * self._is_hit)
        mean, gain = precisions / np.maximum(hits, 1), self._total(self._gains * discount)
        return Tally(hits, hits > 0, reciprocal_rank, precisions, mean, gain, 0 * hits, 0 * hits)

    def ideal(self, kind: int) -> Ideal:
        rows, values = self.labels.major_indices(), self.label_weights[kind]
        if (values != values[:1]).any():
            values = values[np.lexsort((-values, rows))]
        discounted = values * (1 / np.log2(np.arange(len(rows)) - self.labels.indptr[rows] + 2))
        return Ideal(*(np.bincount(rows, x, self.hi - self.lo) for x in (values, discounted)))

    def r_precision(self) -> tuple[Array, Array]:
        inside = np.clip((self.relevant[self._rows] - self._starts) / self._sizes, 0, 1)
        return self._total(inside * self._is_hit), self.relevant

    def bpref(self) -> tuple[Array, Array]:
        """A hit loses the judged others before it, up to R, as a share of the most there can be."""
        (before, within), cap = self._around(~self._is_hit), self.relevant[self._rows]
        room = np.clip(cap - before, 0, within)  # From 0 to `within` of its own group come first.
        lost = np.minimum(before, cap) + (room * (room + 1) / 2 + (within - room) * room) / (
            within + 1
        )
        most = np.maximum(np.minimum(self._judged[self._rows], cap), 1)
        return self._total((1 - lost / most) * self._is_hit), self.relevant

    def auc(self) -> tuple[Array, Array]:
        """By the Mann-Whitney statistic. A label that is no candidate loses all of its pairs.

        The denominator says whether the row has a value: it has a pair, or no label was scored.
        """
        ranks, hits = mean_ranks(*groups(self._standings, "average")), self._total(self._is_hit)
        ranks -= self._standings.gaps
        others = self._standings.candidates - hits
        wrong = self._total(ranks[self._order] * self._is_hit) - hits * (hits + 1) / 2
        pairs, is_missed = self.relevant * others, (self.relevant > 0) & (hits == 0)
        return (hits * others - wrong) / np.maximum(pairs, 1), (pairs > 0) | is_missed

    def mean_rank(self) -> tuple[Array, Array]:
        """The denominator says whether the row has any label."""
        total = self._total(mean_ranks(self._starts, self._sizes) * self._is_hit)
        total[self._total(self._is_hit) < self.relevant] = np.inf
        return total / np.maximum(self.relevant, 1), self.relevant > 0
