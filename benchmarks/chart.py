"""A bar for each workload's ratio."""

import matplotlib.pyplot as plt
from matplotlib.ticker import LogLocator


def draw(ratios, label="the fastest peer's time over jitsparse's"):
    """Bars that start at 1 on a logarithmic axis, so that a loss points left."""
    values = list(ratios.values())
    figure, ax = plt.subplots(figsize=(8.5, 0.9 + 0.27 * len(values)), layout="constrained")
    bars = ax.barh(
        [title.replace("`", "") for title in ratios],
        [value - 1 for value in values],
        left=1,
        color=["#2a7ab0" if value >= 1 else "#c8553d" for value in values],
    )
    ax.bar_label(bars, [f"{value:.{1 if value >= 1 else 2}f}x" for value in values], padding=3)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.set(xscale="log", xlabel=label)
    ax.set_xlim(min(*values, 1) / (1.8 if min(values) < 1 else 1), max(*values, 1) * 1.8)
    ax.set_ylim(len(values) - 0.4, -0.6)
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.xaxis.set_major_formatter("{x:g}x")
    ax.xaxis.set_minor_formatter("")
    ax.tick_params(axis="y", length=0)
    ax.spines[["left", "top", "right"]].set_visible(False)
    return figure
