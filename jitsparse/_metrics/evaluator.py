"""Several metrics at several cutoffs, at once or batch by batch."""

import threading
from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._formats.inputs import as_int, check_choice
from .._kernels.base.arrays import Array, frozen
from .._runtime import progress_bar
from .conventions import Convention, as_convention
from .formulas import FORMULAS, NEED_PROPENSITY
from .labels import read_propensity
from .measure import Results, blank, concatenated, measure
from .problem import read_problem
from .report import Report

_METRICS = (
    *(name for name in FORMULAS if name not in NEED_PROPENSITY),
    "coverage",
    *NEED_PROPENSITY,
)


def evaluate(
    labels: Any,
    scores: Any,
    k: int | Iterable[int] = 10,
    *,
    metrics: str | Iterable[str] | None = None,
    exclude: Any = None,
    weights: ArrayLike | None = None,
    convention: str | Convention = "default",
    ties: str | None = None,
    propensity: ArrayLike | None = None,
    progress: bool = False,
) -> Report:
    """Rank each row once, and report every metric at every cutoff.

    Parameters
    ----------
    labels, scores, exclude, weights
        As in `precision_at_k`.
    k : int or several
    metrics : names, optional
        Of precision, recall, f1, map, ndcg, mrr, hit_rate, coverage, psp and psndcg. By default,
        all that the arguments allow: coverage needs a matrix among them, for the number of items,
        and the last two need `propensity`.
    convention : str or Convention
        "default", "tensorflow", "trec_eval", "implicit" or "sklearn", or a variation.
    ties : {"first", "last", "average"}, optional
        In place of the convention's rule for equal scores.
    propensity : (n_items,) array, optional
        A weight for each item, from `inverse_propensity`.
    progress : bool
        Show a progress bar.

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
    return evaluator.update(labels, scores, exclude, weights).result()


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
        k: int | Iterable[int] = 10,
        *,
        metrics: str | Iterable[str] | None = None,
        convention: str | Convention = "default",
        ties: str | None = None,
        propensity: ArrayLike | None = None,
        progress: bool = False,
    ) -> None:
        self._cutoffs, self._convention = _as_cutoffs(k), as_convention(convention, ties)
        self._propensity = None if propensity is None else read_propensity(propensity)
        self._metrics, self._is_chosen = _as_metrics(metrics, propensity), metrics is not None
        self._progress, self._lock = progress, threading.Lock()
        self._parts: list[Results] = []

    def update(
        self, labels: Any, scores: Any, exclude: Any = None, weights: ArrayLike | None = None
    ) -> Self:
        """Add a batch of rows. If that fails, the evaluator stays as it was."""
        problem = read_problem(labels, scores, exclude, weights, self._convention)
        if problem.items is None and self._is_chosen and "coverage" in self._metrics:
            raise ValueError("coverage needs the number of items: give labels as a matrix, not Ids")
        if self._propensity is not None and problem.items not in (None, len(self._propensity)):
            raise ValueError(
                f"propensity must have a weight for each of the {problem.items} items, "
                f"got {len(self._propensity)}"
            )
        source = problem.source
        with progress_bar(self._progress, "evaluate", source.n_rows, unit="row") as advance:
            source.on_progress = advance
            rarity = self._propensity if set(self._metrics) & set(NEED_PROPENSITY) else None
            part = measure(problem, self._metrics, self._cutoffs, self._convention, rarity)
        return self._add([part] if len(part.weights) else [])

    def merge(self, other: "Evaluator") -> Self:
        """Add the rows of `other`, which has the same settings and is left unchanged."""
        if not isinstance(other, Evaluator):
            raise TypeError(f"other must be an Evaluator, got {type(other).__name__}")
        ours, theirs = (x._settings() | {"metrics": sorted(x._metrics)} for x in (self, other))
        for name in ours:
            if not np.array_equal(ours[name], theirs[name]):
                raise ValueError(
                    f"cannot merge: {name} is {ours[name]} here and {theirs[name]} there"
                )
        return self._add(other._parts)

    def result(self) -> Report:
        """The report on all rows so far, in the order in which they were added."""
        parts = self._parts or [blank(np.empty(0), self._metrics, self._cutoffs, self._convention)]
        results = concatenated(parts)
        has_coverage = self._is_chosen or results.coverage is not None
        metrics = [name for name in self._metrics if name != "coverage" or has_coverage]
        return Report._of(results, metrics, self._cutoffs, self._convention)

    def _add(self, new: list[Results]) -> Self:
        with self._lock:
            parts = [*self._parts, *new]
            if "coverage" in self._metrics and len({part.items for part in parts}) > 1:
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
            "k": self._cutoffs,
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
        return f"<Evaluator at k={self._cutoffs.tolist()}, {self._convention}: {rows:,} rows>"


def _one_or_several(x: Any) -> list[Any]:
    return list(x) if np.iterable(x) and not isinstance(x, str) else [x]


def _as_cutoffs(k: Any) -> Array:
    cutoffs = sorted({as_int(cutoff, "k", 1) for cutoff in _one_or_several(k)})
    if not cutoffs:
        raise ValueError("k must hold at least one cutoff")
    return frozen(np.array(cutoffs, np.int64))


def _as_metrics(metrics: str | Iterable[str] | None, propensity: Any) -> list[str]:
    allowed = [name for name in _METRICS if propensity is not None or name not in NEED_PROPENSITY]
    if metrics is None:
        return allowed
    if not (names := _one_or_several(metrics)):
        raise ValueError("metrics must name at least one metric")
    for name in names:
        if isinstance(name, str) and "@" in name:
            raise ValueError(f"metrics has {name!r}; name the metric alone, and give cutoffs as k")
        check_choice(name, "each of metrics", _METRICS)
        if name not in allowed:
            raise ValueError(f"{name} needs propensity=inverse_propensity(train_labels)")
    return list(dict.fromkeys(names))
