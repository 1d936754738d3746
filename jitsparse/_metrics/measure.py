"""The ranking pass: rank a batch of rows once, and read every metric at every cutoff off it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .._kernels.arrays import Array
from .._kernels.lists import ItemLists
from .conventions import Convention
from .formulas import FORMULAS, Batch
from .labels import Labels
from .sources import Source

# What a batch holds at most, and so the bound on memory.
_ROWS, _RANKED, _LABELS = 1 << 15, 1 << 20, 1 << 19


class Shares(NamedTuple):
    """What each row adds to a metric's numerator and denominator, as (cutoffs, rows)."""

    numerators: Array
    denominators: Array | None = None
    """None where the metric is a mean over rows."""


def batch_ranges(source: Source, k: int, offsets: Array | None = None) -> Iterator[tuple[int, int]]:
    """Cut the rows into batches. `offsets` are those of the labels."""
    lo, step = 0, min(_ROWS, _RANKED // max(min(k, source.longest), 1))
    while lo < source.n_rows:
        hi = min(lo + step, source.n_rows)
        if offsets is not None:
            hi = min(hi, int(offsets.searchsorted(offsets[lo] + _LABELS)))
        yield lo, max(hi, lo + 1)
        lo = max(hi, lo + 1)


def measure(
    labels: Labels,
    source: Source,
    exclude: ItemLists,
    metrics: Sequence[str],
    cutoffs: Array,
    convention: Convention,
) -> tuple[dict[str, Shares], Array]:
    """Return each metric's shares, and which rows count."""
    shape, counted = (len(cutoffs), source.n_rows), np.empty(source.n_rows, bool)
    shares = {
        metric: Shares(np.empty(shape), np.empty(shape) if metric in convention.pooled else None)
        for metric in metrics
    }
    for lo, hi in batch_ranges(source, cutoffs[-1], labels.lists.offsets):
        batch = Batch(source.rank(lo, hi, cutoffs[-1], exclude), labels, lo, cutoffs, convention)
        counted[lo:hi] = batch.counted
        for metric, (numerators, denominators) in shares.items():
            top, bottom = FORMULAS[metric](batch)
            if denominators is None:
                numerators[:, lo:hi] = top / np.where(bottom == 0, 1, bottom)
            else:
                numerators[:, lo:hi], denominators[:, lo:hi] = top, bottom
    return shares, counted


def ratio(numerators: Array, denominators: Array | None, weights: Array) -> float:
    """The weighted total of one over that of the other; NaN if there is nothing to divide by."""
    total = (weights if denominators is None else weights * denominators).sum()
    return float((weights * numerators).sum() / total) if total else float("nan")
