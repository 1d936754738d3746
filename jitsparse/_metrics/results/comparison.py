"""A paired test of two models on the same rows."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, overload

import numpy as np
import scipy

from ..._formats.extras import import_extra
from ..._kernels.base.arrays import Array
from ..._ops.arguments import one_or_several
from ..inputs.conventions import count_alike
from .report import Report, margin
from .tables import PrintsAsTable, Table

Names = str | Iterable[str] | None
_LEAST_P = float(np.finfo(float).tiny)  # It stands for any p-value too small for a float.


class Difference(NamedTuple):
    """The first model's value minus the second's, its interval, and the two-sided p-value.

    A p-value is never 0: one that is too small for a float is given as 2.2e-308.

    Examples
    --------
    >>> a, b = (js.evaluate(js.Ids([0, 0, 0, 1]), [row] * 4, 1) for row in ([2, 1], [1, 2]))
    >>> difference, (low, high), p_value = js.compare(a, b)["recall@1"]
    >>> difference, round(p_value, 2)
    (0.5, 0.39)
    """

    difference: float
    interval: tuple[float, float]
    p_value: float


class Comparison(PrintsAsTable, Mapping[str, Difference]):
    """What `compare` returns: a mapping from names such as ``"recall@10"`` to a `Difference`.

    Examples
    --------
    >>> a, b = (js.evaluate(js.Ids([0, 0, 0, 1]), [row] * 4, 1) for row in ([2, 1], [1, 2]))
    >>> {key: test.difference for key, test in js.compare(a, b, metrics=["map", "mrr"]).items()}
    {'map@1': 0.5, 'mrr@1': 0.5}
    """

    def __init__(self, differences: Mapping[str, Difference], caption: str = "") -> None:
        self._differences, self._caption = dict(differences), caption

    def __getitem__(self, key: str) -> Difference:
        return self._differences[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._differences)

    def __len__(self) -> int:
        return len(self._differences)

    def to_frame(self) -> Any:
        """A pandas table with a row for each key: difference, low, high and p_value."""
        rows = [(difference, *interval, p) for difference, interval, p in self.values()]
        columns = ["difference", "low", "high", "p_value"]
        return import_extra("pandas", "pandas").DataFrame(rows, list(self), columns)

    def _table(self) -> Table:
        rows = [[key, *_cells(test)] for key, test in self.items()]
        return Table(self._caption, ["metric", "a - b", "interval", "p"], rows)


class Comparisons(PrintsAsTable, Mapping[Any, Comparison]):
    """What `compare` returns for a dict: for each later model, its `Comparison` with the first.

    Examples
    --------
    >>> models = {"new": [[2, 1]] * 4, "old": [[1, 2]] * 4}
    >>> reports = {name: js.evaluate(js.Ids([0, 0, 0, 1]), x, 1) for name, x in models.items()}
    >>> js.compare(reports, metrics="recall@1")
    new against each other model; convention default; 95% intervals; p is Holm-corrected
    metric     model   value    first - model   interval             p
    recall@1   new     0.7500
    recall@1   old     0.2500   +0.5000         -1.0912 to +2.0912   0.39
    """

    def __init__(
        self,
        comparisons: Mapping[Any, Comparison],
        values: Mapping[Any, Mapping[str, float]],
        caption: str = "",
    ) -> None:
        self._comparisons, self._values, self._caption = dict(comparisons), dict(values), caption

    def __getitem__(self, name: Any) -> Comparison:
        return self._comparisons[name]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._comparisons)

    def __len__(self) -> int:
        return len(self._comparisons)

    def _rows(self) -> Iterator[tuple[str, Any, float, Difference | None]]:
        for key in next(iter(self.values())):
            for name, values in self._values.items():
                yield key, name, values[key], self[name][key] if name in self else None

    def to_frame(self) -> Any:
        """A pandas table by metric and model: value, difference, low, high and p_value."""
        rows = [
            (key, name, value, *((test[0], *test[1], test[2]) if test else [np.nan] * 4))
            for key, name, value, test in self._rows()
        ]
        columns = ["metric", "model", "value", "difference", "low", "high", "p_value"]
        return (
            import_extra("pandas", "pandas").DataFrame(rows, None, columns).set_index(columns[:2])
        )

    def _table(self) -> Table:
        rows = [
            [key, str(name), f"{value:.4f}", *(_cells(test) if test else [""] * 3)]
            for key, name, value, test in self._rows()
        ]
        header = ["metric", "model", "value", "first - model", "interval", "p"]
        return Table(self._caption, header, rows)


def _cells(test: Difference) -> list[str]:
    difference, (low, high), p = test
    return [
        f"{difference:+.4f}",
        f"{low:+.4f} to {high:+.4f}",
        "<0.0001" if p < 1e-4 else f"{p:.2g}",
    ]


@overload
def compare(
    report_a: Report, report_b: Report, *, metrics: Names = None, confidence: float = 0.95
) -> Comparison: ...
@overload
def compare(
    report_a: Mapping[Any, Report], *, metrics: Names = None, confidence: float = 0.95
) -> Comparisons: ...
def compare(
    report_a: Any, report_b: Any = None, *, metrics: Names = None, confidence: float = 0.95
) -> Comparison | Comparisons:
    """Test, for each metric that both reports have by row, whether model a differs from model b.

    This is a paired t-test over the rows that neither report skips. The reports must be on the
    same rows in the same order, with the same weights and convention. The p-values are not
    corrected for the number of metrics.

    Given one dict from names to reports, it tests the first against each of the others. For each
    metric, the p-values are then corrected for the number of those tests by Holm's method.

    `metrics` chooses what is tested, and its order: keys such as ``"recall@10"``, or names such as
    ``"ndcg"``, which stand for all their cutoffs.

    Examples
    --------
    >>> labels = js.Ids([0, 0, 0, 0, 1])
    >>> a, b = (js.evaluate(labels, [row] * 5, 1) for row in ([2, 1], [1, 2]))
    >>> js.compare(a, b, metrics="recall")
    5 paired rows; convention default; 95% intervals
    metric     a - b     interval             p
    recall@1   +0.6000   -0.5106 to +1.7106   0.21
    """
    if report_b is None and isinstance(report_a, Mapping) and not isinstance(report_a, Report):
        return _compare_all(report_a, metrics, confidence)
    keys = _shared_keys([("report_a", report_a), ("report_b", report_b)], metrics)
    return _compare_two(report_a, report_b, keys, confidence)


def _compare_all(reports: Mapping[Any, Report], metrics: Names, confidence: float) -> Comparisons:
    if len(reports) < 2:
        raise ValueError(f"compare needs at least two reports, got {len(reports)}")
    keys = _shared_keys([(f"model {name!r}", report) for name, report in reports.items()], metrics)
    first, *others = reports
    tests = {name: _compare_two(reports[first], reports[name], keys, confidence) for name in others}
    for key in keys:
        corrected = _holm(np.array([test[key].p_value for test in tests.values()]))
        for test, p in zip(tests.values(), corrected.tolist(), strict=True):
            test._differences[key] = test[key]._replace(p_value=p)
    for test in tests.values():
        test._caption += "; p is Holm-corrected"
    caption = (
        f"{first} against each other model; convention {reports[first].convention}; "
        f"{100 * confidence:g}% intervals; p is Holm-corrected"
    )
    return Comparisons(tests, {name: dict(report) for name, report in reports.items()}, caption)


def _holm(p_values: Array) -> Array:
    order = np.argsort(p_values)  # NaN comes last, and so spoils no other.
    scaled = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(scaled, 1)[np.argsort(order)]


def _shared_keys(named: list[tuple[str, Report]], metrics: Names) -> list[str]:
    for name, report in named:
        if not isinstance(report, Report):
            raise TypeError(f"{name} must be a Report from evaluate, got {type(report).__name__}")
    first, *others = (report for _, report in named)
    for other in others:
        _check_paired(first, other)
    keys = [key for key in first._keys_with_rows() if all(key in other for other in others)]
    if not keys:
        raise ValueError("the reports share no metric and cutoff that has a value for each row")
    return keys if metrics is None else _chosen(keys, metrics)


def _chosen(keys: list[str], metrics: Any) -> list[str]:
    chosen = []
    for name in one_or_several(metrics):
        if not (found := [key for key in keys if name in (key, key.partition("@")[0])]):
            raise ValueError(
                f"metrics has {name!r}, but the reports can be compared only on {', '.join(keys)}"
            )
        chosen += found
    if not chosen:
        raise ValueError("metrics must name at least one metric")
    return list(dict.fromkeys(chosen))


def _compare_two(
    report_a: Report, report_b: Report, keys: list[str], confidence: float
) -> Comparison:
    rows = report_a._results.counted & report_b._results.counted
    differences = {}
    for key in keys:
        paired = report_a._has_value(key) & report_b._has_value(key)
        sample = report_a._sample(key, paired) - report_b._sample(key, paired)
        differences[key] = _test(sample, confidence)
    caption = f"{rows.sum():,} paired rows; convention {report_a.convention}"
    return Comparison(differences, f"{caption}; {100 * confidence:g}% intervals")


def _check_paired(a: Report, b: Report) -> None:
    if a.n_rows != b.n_rows:
        raise ValueError(
            f"the reports must be on the same rows, got {a.n_rows} and {b.n_rows} rows"
        )
    if not count_alike(a.convention, b.convention):
        raise ValueError(
            f"the reports must share a convention, got {a.convention} and {b.convention}"
        )
    if not np.array_equal(a._results.weights, b._results.weights):
        raise ValueError("the reports must have the same row weights")


def _test(sample: Array, confidence: float) -> Difference:
    half, mean = margin(sample, confidence), float(sample.mean()) if len(sample) else np.nan
    if np.isnan(half):
        p = np.nan
    elif np.ptp(sample) < 1e-12:  # Every row differs alike, or not at all: there is no spread.
        p = float(abs(mean) < 1e-12)
    else:
        p = float(scipy.stats.ttest_1samp(sample, 0).pvalue)
    return Difference(mean, (mean - half, mean + half), max(p, _LEAST_P))
