"""Several metrics at several cutoffs, at once or batch by batch."""

import threading
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._formats.inputs import as_int, check_choice
from .._kernels.base.arrays import Array, frozen
from .._ops.arguments import one_or_several
from .._runtime import progress_bar
from .inputs.conventions import Convention, as_convention, count_alike
from .inputs.labels import read_propensity
from .passes.formulas import FORMULAS, FULL_FORMULAS, NEED_PROPENSITY
from .passes.measure import Plan, Results, blank, concatenated, in_full, measure
from .passes.problem import read_problem
from .results.report import Report

_METRICS = (
    *(name for name in FORMULAS if name not in NEED_PROPENSITY),
    "coverage",
    *NEED_PROPENSITY,
)
_NO_CUTOFF = tuple(name for name in FULL_FORMULAS if name not in FORMULAS)
_IN_FULL = "map", "ndcg", "mrr"


def evaluate(
    labels: Any,
    scores: Any,
    k: int | Iterable[int | None] | None = 10,
    *,
    metrics: str | Iterable[str] | None = None,
    exclude: Any = None,
    weights: ArrayLike | None = None,
    convention: str | Convention = "default",
    ties: str | None = None,
    propensity: ArrayLike | None = None,
    progress: bool = False,
    candidates: Any = None,
    filtered: bool | None = None,
) -> Report:
    """Rank each row once, and report every metric at every cutoff.

    Parameters
    ----------
    labels, scores, exclude, filtered, weights
        As in `precision_at_k`.
    k : int, None or several
        None is the full depth, whose keys have no "@".
    metrics : names, optional
        Of precision, recall, f1, map, ndcg, mrr, hit_rate, coverage, psp and psndcg. By default,
        all that the arguments allow: coverage needs a matrix among them, for the number of items,
        and the last two need `propensity`. The full depth has map, ndcg and mrr by default, and
        recall if it is named. r_precision, bpref, auc and mean_rank take no cutoff.
    convention : str or Convention
        "default", "tensorflow", "trec_eval", "implicit" or "sklearn", or a variation.
    ties : {"average", "first", "last"}, optional
        In place of the convention's rule for equal scores. By default, a metric is its mean over
        all their orders.
    propensity : (n_items,) array, optional
        A weight for each item, from `inverse_propensity`.
    progress : bool
        Show a progress bar.
    candidates
        As in `ranks`.

    Examples
    --------
    >>> report = js.evaluate(js.Ids([[0, 2], [1]]), [[3, 2, 1], [3, 2, 1]], k=[1, 2])
    >>> report["recall@2"], report["mrr@2"], report.per_row["hit_rate@1"].tolist()
    (0.75, 0.75, [1.0, 0.0])
    """
    evaluator = Evaluator(
        k,
        metrics=metrics,
        convention=convention,
        ties=ties,
        propensity=propensity,
        progress=progress,
    )
    return evaluator.update(
        labels, scores, exclude, weights, candidates=candidates, filtered=filtered
    ).result()


class Evaluator:
    """Evaluates rows that come in batches, to the result that `evaluate` gives for all at once.

    The arguments are those of `evaluate`. An evaluator can be pickled, and shared by threads.

    Examples
    --------
    >>> here = js.Evaluator(k=1).update(js.Ids([0]), [[9, 1]])
    >>> there = js.Evaluator(k=1).update(js.Ids([0]), [[1, 9]])
    >>> here.merge(there).result()["recall@1"]
    0.5
    """

    def __init__(
        self,
        k: int | Iterable[int | None] | None = 10,
        *,
        metrics: str | Iterable[str] | None = None,
        convention: str | Convention = "default",
        ties: str | None = None,
        propensity: ArrayLike | None = None,
        progress: bool = False,
    ) -> None:
        self._cutoffs, self._has_full_depth = _as_cutoffs(k)
        self._convention = as_convention(convention, ties)
        self._propensity = None if propensity is None else read_propensity(propensity)
        self._metrics, self._is_chosen = _as_metrics(metrics, propensity), metrics is not None
        self._plan = self._make_plan()
        self._progress, self._lock = progress, threading.Lock()
        self._parts: list[Results] = []

    def _make_plan(self) -> Plan:
        at_k = [name for name in self._metrics if name in _METRICS and len(self._cutoffs)]
        served = FULL_FORMULAS if self._is_chosen else _IN_FULL
        full = [
            name
            for name in self._metrics
            if name in (served if self._has_full_depth else _NO_CUTOFF)
        ]
        for name in self._metrics if self._is_chosen else ():
            if name not in at_k + full:
                raise ValueError(f"{name} needs a cutoff; give one beside None, as in k=[10, None]")
        return Plan(at_k, self._cutoffs, self._convention, full)

    def update(
        self,
        labels: Any,
        scores: Any,
        exclude: Any = None,
        weights: ArrayLike | None = None,
        *,
        candidates: Any = None,
        filtered: bool | None = None,
    ) -> Self:
        """Add a batch of rows. If that fails, the evaluator stays as it was."""
        problem = read_problem(
            labels, scores, exclude, weights, self._convention, candidates, filtered
        )
        if problem.items is None and self._is_chosen and "coverage" in self._metrics:
            raise ValueError("coverage needs the number of items: give labels as a matrix, not Ids")
        if self._propensity is not None and problem.items not in (None, len(self._propensity)):
            raise ValueError(
                f"propensity must have a weight for each of the {problem.items} items, "
                f"got {len(self._propensity)}"
            )
        source, passes = problem.source, bool(self._plan.metrics) + bool(self._plan.full)
        with progress_bar(
            self._progress, "evaluate", passes * source.n_rows, unit="row"
        ) as advance:
            source.on_progress = advance
            rarity = self._propensity if set(self._metrics) & set(NEED_PROPENSITY) else None
            part = measure(problem, self._plan, rarity, notes=True)
        return self._add([part] if len(part.weights) else [])

    def merge(self, other: "Evaluator") -> Self:
        """Add the rows of `other`, which has the same settings and is left unchanged."""
        if not isinstance(other, Evaluator):
            raise TypeError(f"other must be an Evaluator, got {type(other).__name__}")
        ours, theirs = (
            x._settings() | {"metrics": sorted({*x._plan.metrics, *map(in_full, x._plan.full)})}
            for x in (self, other)
        )
        for name in ours:
            are_alike: Any = count_alike if name == "convention" else np.array_equal
            if not are_alike(ours[name], theirs[name]):
                raise ValueError(
                    f"cannot merge: {name} is {ours[name]} here and {theirs[name]} there"
                )
        return self._add(other._parts)

    def result(self) -> Report:
        """The report on all rows so far, in the order in which they were added."""
        parts = self._parts or [blank(np.empty(0), self._plan)]
        results = concatenated(parts)
        if "bpref" in self._plan.full and self._convention.nothing_judged == "raise":
            _check_judged(results)
        has_coverage = self._is_chosen or results.coverage is not None
        metrics = [name for name in self._plan.metrics if name != "coverage" or has_coverage]
        return Report._of(results, self._plan._replace(metrics=metrics))

    def _add(self, new: list[Results]) -> Self:
        with self._lock:
            parts = [*self._parts, *new]
            if "coverage" in self._plan.metrics and len({part.items for part in parts}) > 1:
                raise ValueError(
                    f"this batch has {parts[-1].items} items, and earlier ones {parts[0].items}; "
                    "if that is meant, leave coverage out of metrics"
                )
            # Joining parts of like size keeps them few, and copies each row only log(n) times.
            while len(parts) > 1 and len(parts[-2].weights) < 2 * len(parts[-1].weights):
                parts[-2:] = [concatenated(parts[-2:])]
            self._parts = parts
        return self

    def _settings(self) -> dict[str, Any]:
        return {
            "k": self._cutoffs.tolist() + [None] * self._has_full_depth,
            "metrics": self._metrics,
            "convention": self._convention,
            "propensity": self._propensity,
        }

    def _arguments(self) -> dict[str, Any]:
        """Those that make an empty evaluator like this one."""
        chosen = self._metrics if self._is_chosen else None
        return self._settings() | {"metrics": chosen, "progress": self._progress}

    def __getstate__(self) -> dict[str, Any]:
        return {"arguments": self._arguments(), "parts": [part.to_plain() for part in self._parts]}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Evaluator.__init__(self, **state["arguments"])
        self._parts = list(map(Results.from_plain, state["parts"]))

    def __repr__(self) -> str:
        rows = sum(len(part.weights) for part in self._parts)
        return f"<Evaluator at k={self._settings()['k']}, {self._convention}: {rows:,} rows>"


def _check_judged(results: Results) -> None:
    """This waits for all rows, since one batch may well have no such label."""
    if 0 < np.count_nonzero(results.weights * results.counted) == results.traps.get("unjudged"):
        raise ValueError(
            "bpref needs labels that are judged irrelevant, and no row that counts has one; "
            "give them as stored zeros of a sparse matrix, or ask for recall or map"
        )


def _as_cutoffs(k: Any) -> tuple[Array, bool]:
    """The cutoffs, and whether None is among them."""
    if not (given := one_or_several(k)):
        raise ValueError("k must hold at least one cutoff")
    cutoffs = sorted({as_int(cutoff, "k", 1) for cutoff in given if cutoff is not None})
    return frozen(np.array(cutoffs, np.int64)), any(cutoff is None for cutoff in given)


def _as_metrics(metrics: str | Iterable[str] | None, propensity: Any) -> list[str]:
    allowed = [name for name in _METRICS if propensity is not None or name not in NEED_PROPENSITY]
    if metrics is None:
        return allowed
    if not (names := one_or_several(metrics)):
        raise ValueError("metrics must name at least one metric")
    for name in names:
        if isinstance(name, str) and "@" in name:
            raise ValueError(f"metrics has {name!r}; name the metric alone, and give cutoffs as k")
        check_choice(name, "each of metrics", _METRICS + _NO_CUTOFF)
        if name in NEED_PROPENSITY and name not in allowed:
            raise ValueError(f"{name} needs propensity=inverse_propensity(train_labels)")
    return list(dict.fromkeys(names))
