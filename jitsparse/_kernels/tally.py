"""One walk down each row's ranking, noting at every cutoff the sums that metrics are made of."""

from typing import NamedTuple

import numpy as np
from numba import uint64

from .._runtime import CHUNK, kernel, over_chunks
from .arrays import Array
from .lists import ItemLists, find
from .select import Ranking


class Tally(NamedTuple):
    """Sums over the top k, each of shape (cutoffs, rows)."""

    hits: Array
    precisions: Array
    """The precision at each hit."""


@kernel
def _tally(
    ids: Array,
    sizes: Array,
    offsets: Array,
    labels: Array,
    unseen: Array,
    cutoffs: Array,
    out: Array,
) -> None:
    for r in range(len(sizes)):
        own, rank, hits, precisions = labels[offsets[r] : offsets[r + 1]], 0, 0.0, 0.0
        for c in range(len(cutoffs)):
            while rank < min(cutoffs[c], sizes[r]):
                label = find(own, ids[r, uint64(rank)])
                rank += 1
                if label >= 0 and unseen[offsets[r] + label]:
                    unseen[offsets[r] + label] = False
                    hits += 1
                    precisions += hits / rank
            out[r, c, 0], out[r, c, 1] = hits, precisions


def tally(ranking: Ranking, labels: ItemLists, relevant: Array, cutoffs: Array) -> Tally:
    """Walk to each of the rising `cutoffs`. A `relevant` label is credited once."""
    out, unseen = np.empty((len(ranking.ids), len(cutoffs), len(Tally._fields))), relevant.copy()

    def task(lo: int, hi: int) -> None:
        _, ids, sizes = ranking.block(lo, hi)
        _tally(ids, sizes, labels.offsets[lo : hi + 1], labels.ids, unseen, cutoffs, out[lo:hi])

    over_chunks(task, len(out), CHUNK // 8 // ranking.ids.shape[1] + 1)
    return Tally(*out.T)
