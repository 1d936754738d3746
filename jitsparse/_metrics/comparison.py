"""A paired test of two models on the same rows."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import scipy

from .._formats.extras import require
from .._kernels.base.arrays import Array
from .report import Report, margin
from .tables import Table


class Difference(NamedTuple):
    """The first model's value minus the second's, its interval, and the two-sided p-value."""

    difference: float
    interval: tuple[float, float]
    p_value: float


class Comparison(Mapping[str, Difference]):
    """What `compare` returns: a mapping from names such as ``"recall@10"`` to a `Difference`."""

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
        return require("pandas", "pandas").DataFrame(rows, list(self), columns)

    def _table(self) -> Table:
        rows = [
            [key, f"{difference:+.4f}", f"{low:+.4f} to {high:+.4f}", f"{p:.2g}"]
            for key, (difference, (low, high), p) in self.items()
        ]
        return Table(self._caption, ["metric", "a - b", "interval", "p"], rows)

    def __repr__(self) -> str:
        return self._table().text()

    def _repr_html_(self) -> str:
        return self._table().html()


def compare(report_a: Report, report_b: Report, *, confidence: float = 0.95) -> Comparison:
    """Test, for each metric that both reports have by row, whether model a differs from model b.

    This is a paired t-test over the rows that neither report skips. The reports must be on the
    same rows in the same order, with the same weights and convention. The p-values are not
    corrected for the number of metrics.

    Examples
    --------
    >>> labels = js.Ids([0, 0, 0, 0, 1])
    >>> a, b = (js.evaluate(labels, [row] * 5, 1, metrics="recall") for row in ([2, 1], [1, 2]))
    >>> js.compare(a, b)
    5 paired rows; convention default; 95% intervals
    metric     a - b     interval             p
    recall@1   +0.6000   -0.5106 to +1.7106   0.21
    """
    _check_paired(report_a, report_b)
    keys = [key for key in report_a._keys_with_rows() if key in report_b]
    if not keys:
        raise ValueError("the reports share no metric and cutoff that has a value for each row")
    rows = report_a._results.counted & report_b._results.counted
    differences = {
        key: _test(report_a._sample(key, rows) - report_b._sample(key, rows), confidence)
        for key in keys
    }
    caption = f"{rows.sum():,} paired rows; convention {report_a.convention}"
    return Comparison(differences, f"{caption}; {100 * confidence:g}% intervals")


def _check_paired(a: Report, b: Report) -> None:
    for name, report in ("report_a", a), ("report_b", b):
        if not isinstance(report, Report):
            raise TypeError(f"{name} must be a Report from evaluate, got {type(report).__name__}")
    if a.n_rows != b.n_rows:
        raise ValueError(
            f"the reports must be on the same rows, got {a.n_rows} and {b.n_rows} rows"
        )
    if a.convention != b.convention:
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
    return Difference(mean, (mean - half, mean + half), p)
