"""Each row's top k as a list of its own length. No short row is padded to a long one's."""

import threading
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ..._kernels.base.arrays import MEMORY, Array, allocate, frozen, index_dtype
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.concatenate import concatenate
from ..._kernels.base.move import compress
from ..._kernels.base.offsets import number_lists, offsets_of_lengths
from ..._kernels.topk import (
    DEEPEST,
    Ranking,
    count_marked,
    is_listed,
    no_items,
    only_marked,
    rank_lists,
)
from ..inputs.items import RowLists, block_of
from ..scores.ranked import Ranked
from ..scores.sources import Listed, Scored, Source, comparable
from ..scores.ties import spans

_DEEPER = 8  # Each ranking of a row is so many times as deep as the one before.
_SAMPLE = 16  # Rows that are ranked to estimate the size of a result that may not fit.


class _Kept(NamedTuple):
    """The entries of some rows, one row after the other."""

    lengths: Array
    ids: Array
    scores: Array


class Keeper:
    """Finds the `k` best items of each row that are not excluded and score `least` or more."""

    def __init__(
        self, source: Source, k: int, exclude: RowLists, least: float | None, width: int
    ) -> None:
        self._source, self._exclude, self._least, self._width = source, exclude, least, width
        self._k = min(k, source.longest)
        self.dtype: np.dtype[Any] = source.dtype if isinstance(source, Scored) else np.dtype(float)
        self._index_type, self._computed = index_dtype(width), comparable(self.dtype)
        # Each entry is held twice while the blocks are joined, and again while rows are sorted.
        self._entry_size = 2 * (np.dtype(self._index_type).itemsize + self._computed.itemsize)

    def matrix(self) -> Compressed:
        """All rows, unsorted, and with `comparable` values. Ranked ids may repeat."""
        source, lock, entries = self._source, threading.Lock(), 0
        lengths = allocate((source.n_rows,), np.int64, zeroed=True)

        def task(lo: int, hi: int) -> tuple[Array, Array]:
            nonlocal entries
            lengths[lo:hi], ids, scores = self._block(lo, hi)
            with lock:
                entries += len(ids)
            if entries * self._entry_size > MEMORY:
                self._refuse("over", MEMORY // self._entry_size)
            return ids.astype(self._index_type, copy=False), scores

        parts = [(np.empty(0, self._index_type), np.empty(0, self._computed))]
        if self._k and source.n_rows:
            self._check_size()
            parts += source.over_blocks(task, 0, source.n_rows, self._padding())
        ids, scores = (frozen(concatenate(arrays)) for arrays in zip(*parts, strict=True))
        indptr = frozen(offsets_of_lengths(lengths))
        return Compressed(indptr, ids, scores, (source.n_rows, self._width))

    def _padding(self) -> int:
        """The length to which a short row may be padded."""
        if isinstance(self._source, Listed):
            return min(self._k, DEEPEST)
        if isinstance(self._source, Ranked):
            return 1
        return self._k if self._least is None else min(self._k, DEEPEST)

    def _check_size(self) -> None:
        """Refuse at once a result that is far too large. Any other is refused as it grows."""
        source, most = self._source, MEMORY // self._entry_size
        if source.n_rows * self._k <= most:
            return
        if self._least is None and not isinstance(source, Listed | Ranked):  # Every row is full.
            if (entries := source.n_rows * self._k - int(self._exclude.indptr[-1])) > most:
                self._refuse("about", entries)
            return
        bounds = source.longest if source.lengths is None else source.lengths
        room = np.broadcast_to(np.minimum(bounds, self._k), source.n_rows)
        ends = room.cumsum(dtype=float)
        if ends[-1] <= most:
            return
        # Even steps might fall in with a pattern in the rows.
        rows = ends.searchsorted((1 - np.random.default_rng(0).random(_SAMPLE)) * ends[-1])
        used = [len(self._block(row, row + 1).ids) / room[row] for row in rows.tolist()]
        # The median keeps a few full rows from standing for very many.
        if (entries := int(ends[-1] * min(np.mean(used), np.median(used)))) > most:
            self._refuse("about", entries)

    def _refuse(self, how: str, entries: int) -> NoReturn:
        raise MemoryError(
            f"the result has {how} {entries:,} entries, which need "
            f"{entries * self._entry_size / 2**30:,.1f} GiB to be put together, and this machine "
            f"has {MEMORY / 2**30:,.1f} GiB; ask for a smaller k or a higher threshold"
        )

    def _block(self, lo: int, hi: int) -> _Kept:
        source = self._source
        if not isinstance(source, Listed | Ranked):
            return self._deepening(lo, hi, self._padding())
        lists, skipped = source._block(lo, hi), block_of(self._exclude, lo, hi)
        if isinstance(source, Ranked):
            return self._first_ids(lists, skipped)
        # A ranking would be mostly padding, or a deep heap of scores that are then dropped.
        if (hi - lo) * self._k >= lists.nnz or (self._k > DEEPEST and self._least is not None):
            return _cut_long_rows(self._eligible(lists, skipped, lo), self._k)
        ranking = Ranking.empty(hi - lo, self._k, self._computed)
        source.check(lo, rank_lists(lists, skipped, False, ranking))
        return self._kept_of(ranking)

    def _deepening(self, lo: int, hi: int, depth: int) -> _Kept:
        """Rank to `depth`, and then deeper only where the last score reaches the threshold."""
        ranking = Ranking.empty(hi - lo, depth, self._computed)
        self._source.fill(lo, hi, block_of(self._exclude, lo, hi), ranking, "first")
        kept, deeper = self._kept_of(ranking), min(_DEEPER * depth, self._k)
        if depth == self._k or kept.lengths.max() < depth:
            return kept
        parts, done, step = [], 0, self._source.block_size(deeper)
        for start, stop in spans(kept.lengths == depth):
            parts.append(self._kept_of(ranking.block(done, start)))
            for at in range(lo + start, lo + stop, step):
                parts.append(self._deepening(at, min(at + step, lo + stop), deeper))
            done = stop
        parts.append(self._kept_of(ranking.block(done, hi - lo)))
        return _Kept(*map(np.concatenate, zip(*parts, strict=True)))

    def _kept_of(self, ranking: Ranking) -> _Kept:
        is_kept = self._reaching(ranking.ids >= 0, ranking.scores)
        entries = compress(is_kept.ravel(), ranking.ids.ravel(), ranking.scores.ravel())
        return _Kept(is_kept.sum(axis=1), *entries)

    def _reaching(self, marks: Array, scores: Array) -> Array:
        return marks if self._least is None else marks & (scores >= self._least)

    def _eligible(self, lists: Compressed, skipped: Compressed, lo: int) -> _Kept:
        """The entries that would be kept if k had no limit."""
        is_candidate = np.ones(lists.nnz, bool)
        if skipped.nnz:
            is_candidate = ~is_listed(skipped, block_of(lists, 0, lists.n_major))
        if (is_nan := is_candidate & np.isnan(lists.data)).any():
            self._source.check(lo, int(lists.major_indices()[is_nan.argmax()]))
        is_kept = self._reaching(is_candidate, lists.data)
        return _Kept(count_marked(lists, is_kept), *compress(is_kept, lists.indices, lists.data))

    def _first_ids(self, lists: Compressed, skipped: Compressed) -> _Kept:
        """Of lists that are ranked already. Padding takes up its rank."""
        if skipped.nnz:
            lists = only_marked(lists, ~is_listed(skipped, lists))
        rows, places = number_lists(np.minimum(lists.lengths(), self._k), np.int64)
        ids, scores = lists.indices[lists.indptr[rows] + places], 1 / (places + 1)
        rows, ids, scores = compress(self._reaching(ids >= 0, scores), rows, ids, scores)
        return _Kept(np.bincount(rows, minlength=lists.n_major), ids, scores)


def _cut_long_rows(kept: _Kept, k: int) -> _Kept:
    """Only a row of more than `k` entries is ranked. The others stay whole."""
    is_long = kept.lengths > k
    if not (n_long := int(np.count_nonzero(is_long))):
        return kept
    in_long = np.repeat(is_long, kept.lengths)
    arrays = offsets_of_lengths(kept.lengths[is_long]), *compress(in_long, kept.ids, kept.scores)
    indptr, long_ids, long_scores = map(frozen, arrays)
    long_rows = Compressed(indptr, long_ids, long_scores, (n_long, int(long_ids.max()) + 1))
    ranking = Ranking.empty(n_long, k, kept.scores.dtype)
    rank_lists(long_rows, block_of(no_items(n_long), 0, n_long), False, ranking)
    lengths = np.minimum(kept.lengths, k)
    is_ranked = np.repeat(is_long, lengths)
    ids, scores = (np.empty(len(is_ranked), array.dtype) for array in (kept.ids, kept.scores))
    ids[is_ranked], scores[is_ranked] = ranking.ids.ravel(), ranking.scores.ravel()
    ids[~is_ranked], scores[~is_ranked] = compress(~in_long, kept.ids, kept.scores)
    return _Kept(lengths, ids, scores)
