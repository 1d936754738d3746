"""The result of an evaluation."""

import numbers
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
import scipy

from ..._formats.extras import import_extra
from ..._kernels.base.arrays import Array, frozen
from ..._kernels.reduce import without_overflow
from ..._pickles import upgraded
from ..inputs.conventions import Convention
from ..passes.formulas import MAY_BE_UNDEFINED, quotient
from ..passes.measure import Plan, Results, in_full, ratio
from ..passes.notes import notes
from .tables import PrintsAsTable, Table


class Report(PrintsAsTable, Mapping[str, float]):
    """What `evaluate` returns: a mapping from names such as ``"recall@10"`` to values.

    Examples
    --------
    >>> labels, scores = js.Ids([[0], [1], [0], []]), [[2, 1]] * 4
    >>> js.evaluate(labels, scores, k=[1, 2], metrics=["recall", "coverage"])
    4 rows, 1 skipped; convention default; value ± half its 95% interval
    metric     @1                @2
    recall     0.6667 ± 1.4342   1.0000 ± 0.0000
    coverage   0.5000            1.0000
    """

    def __init__(self) -> None:
        raise TypeError("a Report comes from evaluate or Evaluator.result")

    @classmethod
    def _of(cls, results: Results, plan: Plan) -> Self:
        report = cls.__new__(cls)
        report._set(results, plan)
        return report

    def _set(self, results: Results, plan: Plan) -> None:
        self._results, self._plan = results, plan
        self._metrics, self._cutoffs, self._convention, self._full = plan
        metrics, cutoffs = plan.metrics, plan.cutoffs
        self._places = {f"{name}@{k}": (name, c) for name in metrics for c, k in enumerate(cutoffs)}
        self._places |= {name: (in_full(name), 0) for name in plan.full}
        shares = results.coverage.shares(cutoffs) if results.coverage else [np.nan] * len(cutoffs)
        self._values = {
            key: shares[c] if name == "coverage" else results.value(name, c)
            for key, (name, c) in self._places.items()
        }
        self._per_row: dict[str, Array] | None = None

    def __getitem__(self, key: str) -> float:
        if key not in self._values:
            raise KeyError(f"{key!r} is not in this report, which has {', '.join(self)}")
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    @property
    def convention(self) -> Convention:
        """The rules by which the values were computed."""
        return self._convention

    @property
    def n_rows(self) -> int:
        """The number of rows given, skipped ones included."""
        return len(self._results.counted)

    @property
    def n_skipped(self) -> int:
        """The number of rows that the convention leaves out."""
        return self.n_rows - int(self._results.counted.sum())

    @property
    def per_row(self) -> Mapping[str, Array]:
        """Each row's own value, flat, and NaN where the row is skipped. Coverage has none."""
        if self._per_row is None:
            self._per_row = {key: self._by_row(key) for key in self._keys_with_rows()}
        return dict(self._per_row)

    @property
    def notes(self) -> tuple[str, ...]:
        """A count and the remedy for what is right but may surprise, like scores that all tie."""
        return notes(self._results.traps)

    def by(self, groups: Any) -> dict[Any, "Report"]:
        """A report for each group of rows, by sorted group. These have no coverage and no notes.

        `groups` has a number or a name for each row.

        Examples
        --------
        >>> report = js.evaluate(js.Ids([0, 1, 1]), [2, 1] * np.ones((3, 1)), 1)
        >>> {name: part["recall@1"] for name, part in report.by(["old", "old", "new"]).items()}
        {'new': 0.0, 'old': 0.5}
        """
        if isinstance(groups, list | tuple) and not any(isinstance(x, list) for x in groups):
            groups = np.fromiter(groups, object)  # Each stays what it is, even a tuple.
        if (given := np.asarray(groups)).size != self.n_rows:
            raise ValueError(
                f"groups must have one for each of the {self.n_rows} rows, skipped ones included, "
                f"got shape {given.shape}"
            )
        members: dict[Any, list[int]] = {}
        for row, name in enumerate(
            given.flat if given.dtype.kind in "Mm" else given.ravel().tolist()
        ):
            members.setdefault(name, []).append(row)
        for name, rows in members.items():
            if name is None or str(name == name) != "True":  # NaN, NaT and pandas' NA.
                raise ValueError(f"groups is missing for row {rows[0]}; give such rows a name")
        try:
            names = sorted(members)
        except TypeError:
            raise TypeError(
                "groups mixes types that cannot be sorted; convert them to one"
            ) from None
        plan = self._plan._replace(metrics=[name for name in self._metrics if name != "coverage"])
        return {
            name: self._of(self._results.of_rows(np.array(members[name])), plan) for name in names
        }

    def _keys_with_rows(self) -> list[str]:
        return [key for key, (name, _) in self._places.items() if name != "coverage"]

    def _by_row(self, key: str) -> Array:
        top, bottom = self._results.column(*self._places[key])
        values = top if bottom is None else quotient(top, bottom)
        return frozen(np.where(self._has_value(key), values, np.nan))

    def _has_value(self, key: str) -> Array:
        _, bottom = self._results.column(*self._places[key])
        return self._results.counted & (bottom != 0 if key in MAY_BE_UNDEFINED else True)

    def interval(self, key: str, confidence: float = 0.95) -> tuple[float, float]:
        """Student's t interval for a value, with the rows as the sample.

        For weighted and pooled metrics the variance is that of the ratio's linear approximation.
        Coverage, and a sample of one, give NaN.
        """
        value, is_sampled = self[key], self._places[key][0] != "coverage"
        sample = self._sample(key, self._has_value(key)) if is_sampled else np.empty(0)
        half = margin(sample, confidence)
        return value - half, value + half

    def _sample(self, key: str, rows: Array) -> Array:
        """A number for each row with weight. Their mean varies as the value over `rows` does."""
        top, bottom = self._results.column(*self._places[key])
        rows = rows & (self._results.weights > 0)
        weights, top = without_overflow(self._results.weights[rows]), top[rows]
        bottom = np.ones(len(top)) if bottom is None else bottom[rows]
        if not np.isfinite(value := ratio(top, bottom, weights)):
            return np.full(len(top), np.nan)
        return value + weights * (top - value * bottom) / np.mean(weights * bottom)

    def to_frame(self, confidence: float = 0.95) -> Any:
        """A pandas table with a row for each key: metric, k, value, and its low and high bound."""
        rows = [
            (name, int(k) if k else None, self[key], *self.interval(key, confidence))
            for key in self
            for name, _, k in [key.partition("@")]
        ]
        columns = ["metric", "k", "value", "low", "high"]
        return import_extra("pandas", "pandas").DataFrame(rows, list(self), columns)

    def _table(self) -> Table:
        def cell(key: str) -> str:
            if key not in self:
                return ""
            half = self.interval(key)[1] - self[key]
            return f"{self[key]:.4f}" + ("" if np.isnan(half) else f" ± {half:.4f}")

        ends = [f"@{k}" for k in self._cutoffs if self._metrics] + [""] * bool(self._full)
        names = dict.fromkeys([*self._metrics, *self._full])
        return Table(
            f"{self.n_rows:,} rows, {self.n_skipped:,} skipped; convention {self._convention}; "
            "value ± half its 95% interval",
            ["metric", *(end or "full depth" for end in ends)],
            [[name, *(cell(name + end) for end in ends)] for name in names],
            self.notes,
        )

    def __getstate__(self) -> dict[str, Any]:
        settings = {"metrics": self._metrics, "k": self._cutoffs, "convention": self._convention}
        return settings | {"full": self._full, "results": self._results.to_plain()}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = upgraded("Report", state)
        plan = Plan(state["metrics"], state["k"], state["convention"], state["full"])
        self._set(Results.from_plain(state["results"]), plan)


def margin(sample: Array, confidence: float) -> float:
    """Half the width of the t interval for the sample's mean."""
    if not isinstance(confidence, numbers.Real):
        raise TypeError(f"confidence must be a number, got {confidence!r}")
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must be between 0 and 1, such as 0.95, got {confidence}")
    if len(sample) < 2:
        return float("nan")
    # SciPy imports `stats` here, on first use; at our import it would double the start-up time.
    quantile = scipy.stats.t.ppf((1 + confidence) / 2, len(sample) - 1)
    return float(quantile * sample.std(ddof=1) / np.sqrt(len(sample)))
