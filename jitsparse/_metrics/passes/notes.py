"""Input whose number is right but may surprise, noticed while the rows are ranked."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from ..._kernels.base.arrays import Array, frozen
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.offsets import offsets_of_lengths
from ..._kernels.topk import (
    Ranking,
    Standings,
    count_marked,
    is_listed,
    item_lists,
    only_marked,
    overlaps,
)
from ..scores.sources import Among, LookUp, Scored
from ..scores.ties import spans
from .problem import Problem

_NOTES = {
    "unmatched": "In {} of the rows, no label is among the items that were scored or ranked. "
    "If some should be, check that labels and scores spell their ids alike.",
    "flat": "In {} of the rows, all scores tie, so the model says nothing about them. "
    "To leave out such rows, as of users never trained, give them weight 0.",
    "excluded": "exclude removed {} of the labels, which now count as misses. "
    "To keep each row's own labels, pass filtered=True.",
    "tied": "In {} of the rows, the order of the ids broke a tie that holds a label. "
    'For the mean over all orders, pass ties="average".',
    "repeated": "{} of the scores repeated an item, and were added to its first. "
    'To keep the highest, pass coalesce(scores, duplicates="max").',
    "unjudged": "In {} of the rows, no label is judged and not relevant, so bpref is mere recall. "
    "Give such labels as stored zeros of a sparse matrix.",
}


def notes(counts: Mapping[str, int]) -> tuple[str, ...]:
    found = Counter(counts)
    if not found["listed"]:  # Short lists of ranked ids often miss. It is odd only if all do.
        found["unmatched"] += found["unlisted"]
    return tuple(note.format(f"{found[trap]:,}") for trap, note in _NOTES.items() if found[trap])


class Traps:
    """What was met in each row."""

    def __init__(self, problem: Problem, breaks_ties: bool) -> None:
        self._source, self._breaks_ties, rows = problem.source, breaks_ties, problem.source.n_rows
        self._excluded = np.zeros(rows, bool) if problem.excluded is None else problem.excluded
        self._unmatched, self._flat, self._tied, self.unjudged = np.zeros((4, rows), bool)
        self._is_any_listed = False

    def counts(self, weighs: Array) -> Counter[str]:
        no_match = "unmatched" if isinstance(self._source, Scored) else "unlisted"
        by_row = {
            no_match: self._unmatched & (self._excluded == 0),
            "flat": self._flat,
            "excluded": self._excluded,
            "tied": self._tied,
            "unjudged": self.unjudged,
        }
        counts = {trap: int(x[weighs].sum()) for trap, x in by_row.items()}
        if no_match == "unlisted" and self._is_any_listed:
            counts |= {"unlisted": 0, "listed": 1}
        return Counter(counts | {"repeated": self._source.n_repeats})

    def watch(
        self,
        relevant: Compressed,
        first: int,
        k: int,
        lo: int,
        hi: int,
        exclude: Compressed,
        ranking: Ranking,
        look_up: LookUp | None,
    ) -> None:
        """Look at a block ranked one deeper than `k`. `relevant` starts at row `first`."""
        labels = relevant.block(lo - first, hi - first)
        if self._excluded[lo:hi].any():
            labels = only_marked(labels, ~is_listed(exclude, labels))
        if look_up is None:  # Ranked ids have no ties, and one match among them is enough.
            if not self._is_any_listed:
                self.note_standings(labels, lo, self._source.count(lo, hi, exclude, labels))
            return
        is_matched = self._has_score(labels, look_up)
        self._unmatched[lo:hi] = ~is_matched & (labels.lengths() > 0)
        self._flat[lo:hi] = self._all_tie(lo, exclude, ranking, is_matched)
        if self._breaks_ties:
            self._tied[lo:hi] |= _tie_holds_label(labels, k, ranking, look_up)

    def note_standings(self, relevant: Compressed, lo: int, standings: Standings) -> None:
        """Look at where the labels of the rows from `lo` on stand."""
        rows, tied = slice(lo, lo + relevant.n_major), standings.tied
        self._unmatched[rows] = (count_marked(relevant, tied > 0) == 0) & (relevant.lengths() > 0)
        if tied.any():
            self._is_any_listed = True
        if (is_tied := tied > 1).any():
            is_flat = is_tied & (tied == standings.candidates[relevant.major_indices()])
            self._flat[rows] = count_marked(relevant, is_flat) > 0
            self._tied[rows] |= self._breaks_ties & (count_marked(relevant, is_tied) > 0)

    def _has_score(self, labels: Compressed, look_up: LookUp) -> Array:
        """Whether any label of each row has one."""
        if self._source.scores_all:
            return count_marked(labels, labels.indices < self._source.longest) > 0
        if isinstance(look_up, Among):
            return overlaps(labels, look_up.block)
        return count_marked(labels, look_up(labels).is_candidate) > 0

    def _all_tie(self, lo: int, exclude: Compressed, ranking: Ranking, rows: Array) -> Array:
        """For the marked `rows`. Only one whose whole ranking ties is counted to its end."""
        scores, ids, sizes = ranking
        is_flat = rows & (sizes > 1) & (scores[:, 0] == scores[np.arange(len(sizes)), sizes - 1])
        goes_on = is_flat & (sizes == ids.shape[1]) & (sizes < self._source.longest)
        for start, stop in spans(goes_on):
            marks = goes_on[start:stop]
            best = item_lists(frozen(offsets_of_lengths(marks)), frozen(ids[start:stop, 0][marks]))
            found = self._source.count(lo + start, lo + stop, exclude.block(start, stop), best)
            is_flat[start:stop][marks] = found.tied == found.candidates[marks]
        return is_flat


def _tie_holds_label(labels: Compressed, k: int, ranking: Ranking, look_up: LookUp) -> Array:
    scores, ids, _ = ranking
    ties_next = (scores[:, 1:] == scores[:, :-1]) & (ids[:, 1:] >= 0)
    if not ties_next.any():
        return np.zeros(len(ids), bool)
    is_tied = np.zeros(ids.shape, bool)
    is_tied[:, 1:] = ties_next
    is_tied[:, :-1] |= ties_next
    tied = item_lists(frozen(offsets_of_lengths(is_tied.sum(axis=1))), frozen(ids[is_tied]))
    holds = count_marked(tied, is_listed(labels, tied)) > 0
    if ids.shape[1] > k and (crosses := ties_next[:, -1] & ~holds).any():
        labels = only_marked(labels, crosses[labels.major_indices()])
        own, is_candidate = look_up(labels)
        holds |= (
            count_marked(labels, is_candidate & (own == scores[labels.major_indices(), -1])) > 0
        )
    return holds
