"""The ranking pass: rank a batch of rows once, and read every metric at every cutoff off it."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._kernels.base.arrays import Array
from ..._kernels.reduce import without_overflow
from ..._pickles import upgraded
from ..inputs.conventions import Convention
from .batch import Batch, Rows
from .coverage import Coverage, coverage_of, joined
from .formulas import FORMULAS, FULL_FORMULAS, is_pooled, quotient
from .full_depth import FullDepth
from .notes import Traps
from .problem import Problem, batch_ranges


class Plan(NamedTuple):
    """What to measure."""

    metrics: Sequence[str]
    """At each of the cutoffs."""
    cutoffs: Array
    convention: Convention
    full: Sequence[str] = ()
    """The metrics at full depth."""


def in_full(metric: str) -> str:
    """The name under which `Results` keeps a metric at full depth, as if at one cutoff."""
    return f"{metric} in full"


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
    traps: Mapping[str, int]
    """How often each was met."""

    def column(self, metric: str, c: int) -> tuple[Array, Array | None]:
        pooled = self.denominators.get(metric)
        return self.numerators[metric][c], None if pooled is None else pooled[c]

    def value(self, metric: str, c: int = 0) -> float:
        return ratio(*self.column(metric, c), self.weights * self.counted)

    def of_rows(self, rows: Array) -> "Results":
        """Without what belongs to no single row."""
        tops = {name: x[:, rows] for name, x in self.numerators.items()}
        bottoms = {name: x[:, rows] for name, x in self.denominators.items()}
        return Results(self.weights[rows], self.counted[rows], tops, bottoms, self.items, None, {})

    def to_plain(self) -> dict[str, Any]:
        """For a pickle, which should name no private class."""
        return self._asdict() | {"coverage": self.coverage and self.coverage.to_plain()}

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Results":
        coverage = plain["coverage"] and Coverage.from_plain(plain["coverage"])
        return cls(**upgraded("Results", plain))._replace(coverage=coverage)


def ratio(numerators: Array, denominators: Array | None, weights: Array) -> float:
    """The weighted total of one over that of the other; NaN if there is nothing to divide by."""
    weights = without_overflow(weights)
    total = (weights if denominators is None else weights * denominators).sum()
    numerators = np.where(weights > 0, numerators, 0)  # There, even NaN counts nowhere.
    return float((weights * numerators).sum() / total) if total else float("nan")


def blank(weights: Array, plan: Plan) -> Results:
    columns = [(name, name, len(plan.cutoffs)) for name in plan.metrics if name in FORMULAS]
    columns += [(in_full(name), name, 1) for name in plan.full]
    numerators = {key: np.empty((n, len(weights))) for key, _, n in columns}
    pooled = [key for key, name, _ in columns if is_pooled(name, plan.convention)]
    denominators = {key: np.empty_like(numerators[key]) for key in pooled}
    return Results(weights, np.empty(len(weights), bool), numerators, denominators, None, None, {})


def measure(
    problem: Problem, plan: Plan, propensity: Array | None = None, notes: bool = False
) -> Results:
    """One pass serves all cutoffs, and another the full depth. `notes` also looks for traps."""
    (metrics, cutoffs, convention, full), source = plan, problem.source
    results = blank(problem.weights, plan)._replace(items=problem.items)
    traps = Traps(problem, convention.ties != "average") if notes else None
    for lo, hi in batch_ranges(source, int(cutoffs[-1]), problem.labels) if metrics else ():
        batch = Batch(problem, lo, hi, cutoffs, convention, propensity, traps)
        _store(results, batch, {name: FORMULAS[name] for name in metrics if name in FORMULAS})
        if "coverage" in metrics and problem.items is not None:
            parts = results.coverage, coverage_of(batch, problem.items)
            results = results._replace(coverage=joined(list(filter(None, parts))))
    for lo, hi in batch_ranges(source, 1, problem.labels) if full else ():
        rows = FullDepth(problem, lo, hi, convention, "bpref" in full, traps)
        _store(results, rows, {in_full(name): FULL_FORMULAS[name] for name in full})
    weighs = results.counted & (problem.weights > 0)
    return results._replace(traps=traps.counts(weighs) if traps else {})


def _store(results: Results, batch: Rows, formulas: Mapping[str, Any]) -> None:
    rows = slice(batch.lo, batch.hi)
    results.counted[rows] = batch.counted
    for key, formula in formulas.items():
        top, bottom = formula(batch)
        if key in results.denominators:
            results.numerators[key][:, rows], results.denominators[key][:, rows] = top, bottom
        else:
            results.numerators[key][:, rows] = np.where(batch.counted, quotient(top, bottom), 0)


def concatenated(parts: Sequence[Results]) -> Results:
    """The results of all the parts' rows, in order."""
    if len(parts) == 1:
        return parts[0]

    def side_by_side(tables: Sequence[dict[str, Array]]) -> dict[str, Array]:
        return {name: np.hstack([table[name] for table in tables]) for name in tables[0]}

    weights, counted, numerators, denominators, items, coverage, traps = zip(*parts, strict=True)
    return Results(
        np.hstack(weights),
        np.hstack(counted),
        side_by_side(numerators),
        side_by_side(denominators),
        items[0],
        joined(coverage) if all(coverage) else None,
        sum(map(Counter, traps), Counter[str]()),
    )
