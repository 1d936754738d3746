"""Some rows, ranked once, and the counts that metrics need of them, each made when first asked."""

import abc
import functools
from collections.abc import Iterator
from typing import cast

import numpy as np

from ..._kernels.base.arrays import Array
from ..._kernels.base.compressed import Compressed
from ..._kernels.topk import (
    GAIN,
    RARITY,
    RELEVANT,
    Ideal,
    Overflow,
    Tally,
    count_marked,
    ideal_sums,
    no_items,
    only_marked,
    tally,
)
from ..inputs.conventions import Convention
from ..inputs.items import block_of
from ..inputs.labels import is_relevant
from ..scores.sources import Candidates, Scored
from ..scores.ties import Tied, spans
from .notes import Traps
from .problem import Problem


class Rows(abc.ABC):
    """Rows ``lo:hi`` of a problem. Counts have shape (rows,) or (cutoffs, rows)."""

    k: Array

    def __init__(
        self, problem: Problem, lo: int, hi: int, convention: Convention, propensity: Array | None
    ) -> None:
        self.problem, self.lo, self.hi, self.convention = problem, lo, hi, convention
        self.labels, self._missed, self._for_map = problem.labels.block(lo, hi, problem.items)
        self.label_weights = _label_weights(self.labels, convention, propensity)

    @functools.cached_property
    def relevant(self) -> Array:
        count = count_marked(self.labels, self.label_weights[RELEVANT] > 0)
        return count if self._missed is None else count + self._missed

    @property
    def relevant_for_map(self) -> Array:
        return self.relevant if self._for_map is None else self._for_map

    @functools.cached_property
    def counted(self) -> Array:
        """Which rows enter the result."""
        rule = self.convention.empty_rows
        counted = (self.labels.lengths() if rule == "judged" else self.relevant) > 0
        counted |= rule in ("zero", "keep")
        return (
            counted & self.has_candidates() if self.convention.no_candidates == "skip" else counted
        )

    @functools.cached_property
    def weighs(self) -> Array:
        return self.counted & (self.problem.weights[self.lo : self.hi] > 0)

    @functools.cached_property
    @abc.abstractmethod
    def found(self) -> Tally: ...

    @abc.abstractmethod
    def ideal(self, kind: int) -> Ideal:
        """What the best possible ranking collects of one row of `label_weights`."""

    @abc.abstractmethod
    def has_candidates(self) -> Array: ...


class Batch(Rows):
    """Rows ranked to their last cutoff."""

    def __init__(
        self,
        problem: Problem,
        lo: int,
        hi: int,
        cutoffs: Array,
        convention: Convention,
        propensity: Array | None,
        traps: Traps | None,
    ) -> None:
        super().__init__(problem, lo, hi, convention, propensity)
        self.cutoffs, self.k, has_ties = (
            cutoffs,
            cutoffs[:, None],
            isinstance(problem.source, Scored),
        )
        self.is_averaged, last = convention.ties == "average" and has_ties, int(cutoffs[-1])
        # One item more shows whether a tie crosses the last cutoff.
        depth = last + (self.is_averaged or (has_ties and traps is not None))
        watch = None
        if traps is not None:
            relevant = only_marked(self.labels, self.label_weights[RELEVANT] > 0)
            watch = functools.partial(traps.watch, relevant, lo, last)
        self.ranking = problem.source.rank(lo, hi, depth, problem.exclude, convention.ties, watch)

    @functools.cached_property
    def found(self) -> Tally:
        labels, at_end = (self.labels, self.label_weights), self.convention.tied_precision == "end"
        return tally(self.ranking, *labels, self.cutoffs, self.overflow, at_end)

    @functools.cached_property
    def predicted(self) -> Array:
        """The number of distinct ids in the top k."""
        _, ids, sizes = self.ranking
        if isinstance(self.problem.source, Scored):
            return np.minimum(self.k, sizes)
        # Past a row's end, repeat its first id, which adds nothing to the count.
        padded = np.where(np.arange(ids.shape[1]) < sizes[:, None], ids, ids[:, :1])
        tops = (np.sort(padded[:, :k], axis=1) for k in self.cutoffs)
        return np.array([(top[:, 1:] != top[:, :-1]).sum(axis=1) + (sizes > 0) for top in tops])

    def has_candidates(self) -> Array:
        source, exclude = self.problem.source, self.problem.exclude
        return source.has_candidates(self.lo, self.hi, exclude, self.ranking)

    @functools.cached_property
    def rarest(self) -> Ideal:
        return self.ideal(RARITY)

    def ideal(self, kind: int) -> Ideal:
        rows, values = self.hi - self.lo, self.label_weights[kind]
        greatest, k = values.max(initial=0), int(self.cutoffs[-1])
        if ((is_positive := values > 0) == (values == greatest)).all():
            # As for labels that are only yes or no: their number is all that matters.
            sizes = np.minimum(count_marked(self.labels, is_positive), k)
            return ideal_sums(np.full((1, sizes.max()), greatest), sizes, self.cutoffs)
        source = Candidates(self.labels._replace(data=values), (rows, 0))
        best, _, sizes = source.rank(0, rows, k, no_items(rows))
        return ideal_sums(best, sizes, self.cutoffs)

    def tied(self, lo: int, hi: int) -> Iterator[tuple[slice, Tied]]:
        """For those of rows ``lo:hi`` in which a tie crosses k, what ties with the last ranked.

        Each part comes with its rows, counted from the start of the batch.
        """
        source = cast("Scored", self.problem.source)
        for start, stop in spans(self._crosses[lo - self.lo : hi - self.lo]):
            first, last = lo + start, lo + stop
            rows = slice(first - self.lo, last - self.lo)
            exclude = block_of(self.problem.exclude, first, last)
            for part in source.tied(first, last, exclude, self.ranking.scores[rows, -1]):
                yield rows, part

    @functools.cached_property
    def _crosses(self) -> Array:
        scores, _, sizes = self.ranking
        return (sizes > self.cutoffs[-1]) & (scores[:, -2:] == scores[:, -1:]).all(axis=1)

    @functools.cached_property
    def overflow(self) -> Overflow | None:
        """None if there is no tie to average over, and every group is one item."""
        scores, ids, _ = self.ranking
        if not (self.is_averaged and ((scores[:, 1:] == scores[:, :-1]) & (ids[:, 1:] >= 0)).any()):
            return None
        counts = np.zeros(self.hi - self.lo, np.int64)
        members = np.zeros(len(self.labels.indices), bool)

        def task(lo: int, hi: int) -> None:
            for rows, part in self.tied(lo, hi):
                entries = slice(*self.labels.indptr[[rows.start, rows.stop]])
                counts[rows] += part.counts()
                members[entries] |= part.holds(block_of(self.labels, rows.start, rows.stop))

        if self._crosses.any():
            self.problem.source.over_blocks(task, self.lo, self.hi, ids.shape[1])
        ranked = (scores == scores[:, -1:]).sum(axis=1)
        return Overflow(np.maximum(counts - ranked, 0) * self._crosses, members)


def _label_weights(labels: Compressed, convention: Convention, propensity: Array | None) -> Array:
    label_weights, grades = np.zeros((3, len(labels.indices))), labels.data.astype(np.float64)
    label_weights[RELEVANT] = relevant = is_relevant(labels.data, convention)
    label_weights[GAIN] = relevant if convention.gain == "binary" else np.maximum(grades, 0)
    if convention.gain == "exponential":
        if (highest := grades.max(initial=0)) > 1000:
            raise ValueError(f"labels has grade {highest}, too high for the gain 2^grade - 1")
        label_weights[GAIN] = 2 ** label_weights[GAIN] - 1
    if propensity is not None:
        if (last := labels.indices.max(initial=-1)) >= len(propensity):
            raise ValueError(
                f"labels has item {last}, but propensity has {len(propensity)} weights"
            )
        label_weights[RARITY] = propensity[labels.indices] * relevant
    return label_weights
