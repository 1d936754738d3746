"""The order in which the items of `Factors` are best scored, and which need not be at all."""

import functools
from typing import Any

import numpy as np

from ..._kernels.base.arrays import Array, frozen
from ..._kernels.topk import measure_vectors
from ..._runtime import CHUNK, over_chunks

_UNEVEN = 0.5  # Items are sorted by norm if the median's is at most this share of the greatest.
_MANY = 64  # Equal items, from which it pays to find them.


def norms_and_prints(vectors: Array, dtype: np.dtype[Any], name: str) -> tuple[Array, Array]:
    """The vectors' lengths, never too short, and a number that is the same for equal vectors."""
    squares, prints = np.empty(len(vectors)), np.empty(len(vectors), np.float32)
    probe = frozen(np.sin(1 + np.arange(vectors.shape[1])), dtype)

    def task(lo: int, hi: int) -> None:
        measure_vectors(frozen(vectors[lo:hi], dtype), probe, squares[lo:hi], prints[lo:hi])

    over_chunks(task, len(vectors), 2 * CHUNK // max(vectors.shape[1], 1) + 1)
    if not np.isfinite(squares).all():
        row = np.argmin(np.isfinite(squares))
        raise ValueError(
            f"Factors.{name} has NaN, infinity or an overflow in row {row}; factors must be finite"
        )
    squares += 1e-300  # More than can have underflowed.
    return np.sqrt(squares, out=squares), prints


class Visits:
    """Trained items differ widely in norm, and by falling norm most rows are soon done.

    Of many equal items, such as those that no one has rated, only the first few can be ranked.
    """

    def __init__(self, items: Array, bias: Array, norms: Array, prints: Array) -> None:
        self._items, self._bias, self._norms, self._prints = items, bias, norms, prints
        self._step = len(norms) // CHUNK + 1  # A sample tells what kind of items these are.

    def order(self, needed: int, last_wins: bool) -> Array | None:
        """Items by falling norm, `needed` of each kind at most; None if all by id will do."""
        if self._twins is None:
            return self._by_norm if self._is_uneven else None
        return frozen(self._by_norm[self._twins[last_wins][self._by_norm] < needed])

    @functools.cached_property
    def _is_uneven(self) -> bool:
        return bool(np.median(self._norms[:: self._step]) <= _UNEVEN * self._norms.max())

    @functools.cached_property
    def _by_norm(self) -> Array:
        return frozen(np.argsort(-self._norms), np.int64)

    @functools.cached_property
    def _twins(self) -> tuple[Array, Array] | None:
        """For each item, the equal ones with a lower id and with a higher. Some may be missed."""
        prints = np.sort(self._prints[:: self._step])
        if not (prints[_MANY:] == prints[:-_MANY]).any():
            return None
        order, n = np.lexsort((self._bias, self._prints)), len(self._prints)
        prints = self._prints[order]
        is_same = (prints[1:] == prints[:-1]) & (self._bias[order[1:]] == self._bias[order[:-1]])
        pairs, step = np.flatnonzero(is_same), CHUNK // max(self._items.shape[1], 1) + 1
        for first in range(0, len(pairs), step):
            at = pairs[first : first + step]
            is_same[at] = (self._items[order[at]] == self._items[order[at + 1]]).all(axis=1)
        edges = np.flatnonzero(np.concatenate([[True], ~is_same, [True]]))
        sizes, (lower, higher) = np.diff(edges), np.empty((2, n), np.int64)
        lower[order] = np.arange(n) - np.repeat(edges[:-1], sizes)
        higher[order] = np.repeat(edges[1:], sizes) - 1 - np.arange(n)
        return lower, higher
