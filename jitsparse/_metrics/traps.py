"""Input that gives a plausible wrong number, noticed while the rows are ranked."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from .._kernels.base.arrays import Array, frozen
from .._kernels.base.compressed import Compressed
from .._kernels.base.offsets import offsets_of_lengths, over_runs
from .._kernels.topk import Ranking, count_marked, is_listed, item_lists, only_marked
from .items import RowLists, block_of
from .sources import LookUp

_NOTES = {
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
    return tuple(
        note.format(f"{counts[trap]:,}") for trap, note in _NOTES.items() if counts.get(trap)
    )


class Traps:
    """What was met in each row."""

    def __init__(self, rows: int, breaks_ties: bool) -> None:
        self._excluded, self._tied = np.zeros(rows, np.int64), np.zeros(rows, bool)
        self.unjudged, self._breaks_ties = np.zeros(rows, bool), breaks_ties

    def counts(self, weighs: Array, n_repeats: int) -> Counter[str]:
        by_row = {"excluded": self._excluded, "tied": self._tied, "unjudged": self.unjudged}
        counts = {trap: int(x[weighs].sum()) for trap, x in by_row.items()}
        return Counter(counts | {"repeated": n_repeats})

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
        if exclude.nnz:
            self._excluded[lo:hi] = count_marked(labels, is_gone := is_listed(exclude, labels))
            labels = only_marked(labels, ~is_gone)
        if look_up and self._breaks_ties:
            self._tied[lo:hi] |= _tie_holds_label(labels, k, ranking, look_up)

    def note_at_full_depth(self, relevant: Compressed, first: int, exclude: RowLists) -> None:
        """The values of `relevant` are the sizes of the labels' ties."""

        def task(lo: int, hi: int) -> None:
            labels, rows = relevant.block(lo, hi), slice(first + lo, first + hi)
            skipped = block_of(exclude, rows.start, rows.stop)
            self._excluded[rows] = count_marked(labels, is_listed(skipped, labels))
            self._tied[rows] |= self._breaks_ties & (count_marked(labels, labels.data > 1) > 0)

        offsets = exclude.indptr[first : first + relevant.n_major + 1]
        over_runs(task, offsets - offsets[0])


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
