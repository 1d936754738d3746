"""Each metric as a numerator and a denominator for every row."""

import functools
from collections.abc import Callable

import numpy as np

from .._kernels.arrays import Array
from .._kernels.select import Ranking
from .._kernels.tally import Tally, tally
from .conventions import Convention
from .labels import Labels


class Batch:
    """Some rows, ranked, with their labels. Counts are (rows,) or (cutoffs, rows)."""

    def __init__(
        self, ranking: Ranking, labels: Labels, lo: int, cutoffs: Array, convention: Convention
    ) -> None:
        self.ranking, self.cutoffs, self.convention = ranking, cutoffs, convention
        self.rows, self._labels = slice(lo, lo + len(ranking.ids)), labels
        self.lists = labels.lists.block(self.rows.start, self.rows.stop)
        self.k = cutoffs[:, None]
        self.is_relevant = np.asarray(self.lists.values) > 0

    @functools.cached_property
    def found(self) -> Tally:
        return tally(self.ranking, self.lists, self.is_relevant, self.cutoffs)

    @functools.cached_property
    def relevant(self) -> Array:
        missed = self._labels.missed
        return self.lists.marked(self.is_relevant) + (0 if missed is None else missed[self.rows])

    @property
    def averaged(self) -> Array:
        return self.relevant if self._labels.averaged is None else self._labels.averaged[self.rows]

    @property
    def predicted(self) -> Array:
        """The number of distinct ids in the top k."""
        _, ids, sizes = self.ranking
        # Past a row's end, repeat its first id, which adds nothing to the count.
        padded = np.where(np.arange(ids.shape[1]) < sizes[:, None], ids, ids[:, :1])
        tops = (np.sort(padded[:, :k], axis=1) for k in self.cutoffs)
        return np.array([(top[:, 1:] != top[:, :-1]).sum(axis=1) + (sizes > 0) for top in tops])

    @property
    def counted(self) -> Array:
        """Which rows enter the result."""
        return (self.relevant > 0) | (self.convention.empty_rows == "keep")


def _precision(batch: Batch) -> tuple[Array, Array]:
    return batch.found.hits, batch.k if batch.convention.precision_over == "k" else batch.predicted


def _recall(batch: Batch) -> tuple[Array, Array]:
    return batch.found.hits, batch.relevant


def _map(batch: Batch) -> tuple[Array, Array]:
    undefined = (batch.averaged == 0) & (batch.convention.empty_rows == "keep")
    return np.where(undefined, np.nan, batch.found.precisions), np.minimum(batch.k, batch.averaged)


FORMULAS: dict[str, Callable[[Batch], tuple[Array, Array]]] = {
    "precision": _precision,
    "recall": _recall,
    "map": _map,
}
