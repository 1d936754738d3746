"""A ranking that is given as ids, with no scores."""

import numpy as np

from ..._kernels.base.arrays import Array
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.coords import min_max
from ..._kernels.topk import (
    Ranking,
    Standings,
    count_marked,
    is_listed,
    keep_order,
    locate,
    only_marked,
    rows_holding,
)
from ..inputs.items import Ids, RowLists, block_of, distinct, read_ids
from .sources import Source


class Ranked(Source):
    """Ids that are in order already."""

    allowed: RowLists | None = None
    """The only items that stay in the ranking."""

    def __init__(self, ids: Ids) -> None:
        self._lists, self.rows, _ = read_ids(ids, "scores")
        if not self.rows:
            raise ValueError(
                "scores must have a list of ranked ids for each row, got a single list"
            )
        self.items, self.dtype = None, np.dtype(np.uint8)
        self.greatest_id = min_max(self._lists.indices)[1]
        self.lengths = self._lists.lengths()
        self.longest = int(self.lengths.max(initial=0))
        self.rows_per_task = rows_holding(self._lists, 1 << 20)

    def fill(self, lo: int, hi: int, exclude: Compressed, ranking: Ranking, ties: str) -> None:
        keep_order(self._block(lo, hi), exclude, ranking)

    def _block(self, lo: int, hi: int) -> Compressed:
        lists = block_of(self._lists, lo, hi)
        if self.allowed is None:
            return lists
        return only_marked(lists, is_listed(block_of(self.allowed, lo, hi), lists))

    def count(self, lo: int, hi: int, exclude: Compressed, labels: Compressed) -> Standings:
        lists = self._block(lo, hi)
        lists = only_marked(lists, ~is_listed(exclude, lists))
        is_item = np.zeros(lists.nnz, bool)
        is_item[locate(distinct(lists, lists.indices), lists)] = True
        entries, starts = locate(labels, lists), lists.indptr[labels.major_indices()]
        stops, gaps = np.maximum(entries, starts), np.append(0, np.cumsum(~is_item))
        counts = stops - starts, 0 * starts, 1 * (entries >= 0)
        return Standings(*counts, count_marked(lists, is_item), gaps[stops] - gaps[starts])

    def has_candidates(self, lo: int, hi: int, exclude: RowLists, ranking: Ranking) -> Array:
        lists = self._block(lo, hi)  # Padding takes up ranks, and may hide what follows.
        return (
            count_marked(lists, (lists.indices >= 0) & ~is_listed(block_of(exclude, lo, hi), lists))
            > 0
        )
