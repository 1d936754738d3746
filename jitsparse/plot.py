"""Pictures of tensors and reports, on matplotlib."""

import itertools
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _signatures
from ._formats.extras import import_extra
from ._formats.inputs import check_choice
from ._formats.order import canonical
from ._kernels.base.arrays import Array, Coords, Shape
from ._kernels.base.coo import Coo
from ._metrics.results.report import Report
from ._runtime import CHUNK, over_chunks
from ._tensor.functions import segment_reduce
from ._tensor.summary import as_plane
from ._tensor.tensor import as_sparse

if TYPE_CHECKING:
    from matplotlib.axes import Axes

__all__ = ["metrics_at_k", "row_lengths", "spy"]

_pyplot, _colors, _ticker = (
    import_extra(f"matplotlib.{name}", "plot") for name in ("pyplot", "colors", "ticker")
)

_PIXELS = 2  # On a bin's side, at least, or shrinking the picture would lose lone entries.
_MOST_BINS = 512
_MOST_BARS = 24
_MOST_PANELS = 3  # Side by side.
_HEADLINE = "precision", "recall", "ndcg"
_STYLES = "o-", "s--", "^:", "D-.", "v-", "P--", "X:", "*-.", "<-", ">--"


def spy(x: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Show where the stored entries of `x` are, counted in bins of a few pixels.

    Of a tensor with more than two axes, the first and the last are shown.

    Examples
    --------
    >>> js.plot.spy(scipy.sparse.eye_array(1000)).get_title()
    '1,000 × 1,000, 1,000 entries'
    """
    x, ax = as_sparse(x), _axes(ax)
    coords, shape = as_plane(x.coords, x.shape)
    room = (min(max(int(0.7 * side / _PIXELS), 1), _MOST_BINS) for side in ax.bbox.size[::-1])
    steps = tuple(-(-size // bins) for size, bins in zip(shape, room, strict=True))
    if is_squarish := max(shape) <= 2 * min(shape):
        steps = (max(steps),) * 2
    counts = _count_in_bins(coords, shape, steps)
    height, width = (float(bins * step) for bins, step in zip(counts.shape, steps, strict=True))
    image = ax.imshow(
        np.ma.masked_equal(counts, 0),
        cmap="viridis_r" if counts.max() > 1 else "viridis",
        norm=_colors.LogNorm(1, max(counts.max(), 2)),
        extent=(-0.5, width - 0.5, height - 0.5, -0.5),
        aspect="equal" if is_squarish else "auto",
        interpolation="nearest",
    )
    if counts.max() > 1:
        image.set_cmap(_colors.ListedColormap(image.cmap(np.linspace(0.15, 1))))  # No pale end.
        ax.figure.colorbar(image, ax=ax, label=f"entries in a bin of {steps[0]:,} × {steps[1]:,}")
    ax.set(xlim=(-0.5, shape[1] - 0.5), ylim=(shape[0] - 0.5, -0.5))
    ax.set(xlabel=f"axis {x.ndim - 1}", ylabel="axis 0" if x.ndim > 1 else "")
    ax.set_title(f"{' × '.join(f'{size:,}' for size in x.shape)}, {x.nnz:,} entries")
    for axis in ax.xaxis, ax.yaxis:
        axis.set_major_locator(_whole_ticks())
    return ax


def _count_in_bins(coords: Coords, shape: Shape, steps: Shape) -> Array:
    height, width = (-(-size // step) for size, step in zip(shape, steps, strict=True))

    def task(lo: int, hi: int) -> Array:
        bins = coords[0][lo:hi] // steps[0] * width + coords[1][lo:hi] // steps[1]
        return segment_reduce(bins, bins, height * width, op="count")

    return np.sum(over_chunks(task, len(coords[0]), 16 * CHUNK), axis=0).reshape(height, width)


def row_lengths(x: Any, *, ax: "Axes | None" = None) -> "Axes":
    """Show how many rows of `x`, along its first axis, have each number of stored entries.

    Examples
    --------
    >>> ax = js.plot.row_lengths(js.from_ragged([[3, 1], [], [7, 7]]))
    >>> [float(bar.get_height()) for bar in ax.patches]
    [1.0, 0.0, 2.0]
    """
    x, ax = as_sparse(x), _axes(ax)
    rows, size = x.coords[0], x.shape[0]
    if size <= x.nnz:
        lengths = segment_reduce(rows, rows, size, op="count")
    else:  # Only the rows that have entries may cost anything.
        lengths = canonical(Coo([rows], np.ones(x.nnz, np.int64), (size,))).values
    longest = int(lengths.max(initial=0))
    doubling = [0, *(2**power for power in range(longest.bit_length() + 1))]
    edges = list(range(longest + 2)) if longest < _MOST_BARS else doubling
    counts = np.histogram(lengths, edges)[0].astype(np.float64)
    counts[0] += size - len(lengths)
    spans = itertools.pairwise(edges)
    names = [f"{lo:,} to {hi - 1:,}" if hi > lo + 1 else f"{lo:,}" for lo, hi in spans]
    fewest = counts[counts > 0].min(initial=np.inf)
    ax.bar(range(len(counts)), counts, log=counts.max() > 100 * fewest)
    is_crowded = longest >= _MOST_BARS // 2
    ax.set_xticks(range(len(names)), names, rotation=90 if is_crowded else 0)
    ax.set(xlabel="entries in a row", ylabel="rows")
    return ax


def metrics_at_k(
    reports: Report | Mapping[Any, Report] | Iterable[Report],
    *,
    metrics: str | Iterable[str] | None = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw each metric over the cutoffs, with its 95% interval.

    Parameters
    ----------
    reports : Report, dict from names to them, or list of them
    metrics : names, optional
        By default those of precision, recall and ndcg that the reports have, or else all.
    ax : Axes, optional
        Holds all the metrics. Without it each gets a panel of a new figure, and the first panel is
        returned.

    Examples
    --------
    >>> report = js.evaluate(js.Ids([0, 1]), [[2, 1], [2, 1]], k=[1, 2])
    >>> js.plot.metrics_at_k({"mine": report}, metrics="recall").lines[0].get_ydata().tolist()
    [0.5, 1.0]
    """
    named = _by_name(reports)
    present = list(dict.fromkeys(name for report in named.values() for name in report._metrics))
    if not present:
        raise ValueError(
            "the reports have no cutoff to draw; evaluate with k=[1, 5, 10] or the like"
        )
    if metrics is None:
        metrics = [name for name in present if name in _HEADLINE] or present
    if not (chosen := [metrics] if isinstance(metrics, str) else list(metrics)):
        raise ValueError("metrics must name at least one metric")
    for metric in chosen:
        check_choice(metric, "each of metrics", present)

    if ax is not None or len(chosen) == 1:
        return _draw_metrics(named, chosen, _axes(ax))
    rows = -(-len(chosen) // _MOST_PANELS)
    columns = -(-len(chosen) // rows)
    figure = _pyplot.figure(figsize=(3.6 * columns, 3.2 * rows), layout="constrained")
    for place, metric in enumerate(chosen, 1):
        _draw_metrics(named, [metric], figure.add_subplot(rows, columns, place))
    return figure.axes[0]


def _draw_metrics(named: dict[str, Report], chosen: list[str], ax: "Axes") -> "Axes":
    lines, labels = [], []
    for model, (name, report) in enumerate(named.items()):
        for place, metric in enumerate(chosen):
            if metric not in report._metrics:
                continue
            keys, cutoffs = [f"{metric}@{k}" for k in report._cutoffs], report._cutoffs
            color, style = f"C{model if len(named) > 1 else place}", _STYLES[place % len(_STYLES)]
            lines += ax.plot(cutoffs, [report[key] for key in keys], style, color=color, ms=4)
            low, high = np.transpose([report.interval(key) for key in keys])
            if len(cutoffs) > 1:
                ax.fill_between(cutoffs, low, high, color=color, alpha=0.2, linewidth=0)
            else:
                ax.vlines(cutoffs, low, high, color=color)
            labels.append(f"{name} {metric}".strip() if len(chosen) > 1 or not name else name)
            lines[-1].set_label(labels[-1])
    # Set afterwards, a label may start with an underscore. Unparsed, it may hold dollar signs.
    for text, label in zip(ax.legend(lines, [""] * len(lines)).get_texts(), labels, strict=True):
        text.set(text=label, parse_math=False, usetex=False)
    ax.set(xlabel="k", ylabel=chosen[0] if len(chosen) == 1 else "value")
    ax.xaxis.set_major_locator(_whole_ticks())
    return ax


def _by_name(reports: Any) -> dict[str, Report]:
    if isinstance(reports, Report):
        return {"": reports}
    if isinstance(reports, Mapping):
        named = {str(name): report for name, report in reports.items()}
    else:
        given = reports if isinstance(reports, Iterable) else [reports]
        named = {f"model {number}": report for number, report in enumerate(given, 1)}
    if not named or not all(isinstance(report, Report) for report in named.values()):
        raise TypeError("reports must be a Report from evaluate, or a dict or a list of them")
    return named


def _whole_ticks() -> Any:
    return _ticker.MaxNLocator("auto", steps=[1, 2, 5], integer=True, min_n_ticks=1)


def _axes(ax: "Axes | None") -> "Axes":
    return _pyplot.subplots(layout="constrained")[1] if ax is None else ax


_signatures.shorten(globals())
