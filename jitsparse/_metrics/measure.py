"""The ranking pass: rank a batch of rows once, and read every metric at every cutoff off it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._formats.read import read_coo
from .._kernels.base.arrays import Array
from .._tensor.tensor import as_tensor
from .batch import Batch
from .conventions import Convention
from .coverage import Coverage, coverage_of, joined
from .formulas import FORMULAS, is_pooled, quotient
from .problem import Problem, batch_ranges


class Results(NamedTuple):
    """All that is kept of some rows. The last axis of each array is the rows."""

    weights: Array
    counted: Array
    numerators: dict[str, Array]
    """For each metric, of shape (cutoffs, rows)."""
    denominators: dict[str, Array]
    """Of the pooled metrics. The others are a mean over rows."""
    items: int | None
    coverage: Coverage | None

    def column(self, metric: str, c: int) -> tuple[Array, Array | None]:
        pooled = self.denominators.get(metric)
        return self.numerators[metric][c], None if pooled is None else pooled[c]

    def value(self, metric: str, c: int = 0) -> float:
        return ratio(*self.column(metric, c), self.weights * self.counted)

    def to_plain(self) -> dict[str, Any]:
        """For a pickle, which should name no private class."""
        coverage = self.coverage and {k: as_tensor(x) for k, x in self.coverage._asdict().items()}
        return self._asdict() | {"coverage": coverage}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Results":
        stored = plain["coverage"]
        coverage = stored and Coverage(read_coo(stored["ranks"]), read_coo(stored["misses"]))
        return cls(**plain)._replace(coverage=coverage)


def ratio(numerators: Array, denominators: Array | None, weights: Array) -> float:
    """The weighted total of one over that of the other; NaN if there is nothing to divide by."""
    total = (weights if denominators is None else weights * denominators).sum()
    return float((weights * numerators).sum() / total) if total else float("nan")


def blank(
    weights: Array, metrics: Sequence[str], cutoffs: Array, convention: Convention
) -> Results:
    shape, by_row = (len(cutoffs), len(weights)), [name for name in metrics if name in FORMULAS]
    numerators = {name: np.empty(shape) for name in by_row}
    denominators = {name: np.empty(shape) for name in by_row if is_pooled(name, convention)}
    return Results(weights, np.empty(len(weights), bool), numerators, denominators, None, None)


def measure(
    problem: Problem,
    metrics: Sequence[str],
    cutoffs: Array,
    convention: Convention,
    propensity: Array | None = None,
) -> Results:
    results = blank(problem.weights, metrics, cutoffs, convention)._replace(items=problem.items)
    for lo, hi in batch_ranges(problem.source, int(cutoffs[-1]), problem.labels):
        batch = Batch(problem, lo, hi, cutoffs, convention, propensity)
        results.counted[lo:hi] = batch.counted
        for metric, numerators in results.numerators.items():
            top, bottom = FORMULAS[metric](batch)
            if metric in results.denominators:
                numerators[:, lo:hi], results.denominators[metric][:, lo:hi] = top, bottom
            else:
                numerators[:, lo:hi] = np.where(batch.counted, quotient(top, bottom), 0)
        if "coverage" in metrics and problem.items is not None:
            parts = results.coverage, coverage_of(batch, problem.items)
            results = results._replace(coverage=joined(list(filter(None, parts))))
    return results


def concatenated(parts: Sequence[Results]) -> Results:
    """The results of all the parts' rows, in order."""
    if len(parts) == 1:
        return parts[0]

    def side_by_side(tables: Sequence[dict[str, Array]]) -> dict[str, Array]:
        return {name: np.hstack([table[name] for table in tables]) for name in tables[0]}

    weights, counted, numerators, denominators, items, coverage = zip(*parts, strict=True)
    return Results(
        np.hstack(weights),
        np.hstack(counted),
        side_by_side(numerators),
        side_by_side(denominators),
        items[0],
        joined(coverage) if all(coverage) else None,
    )
