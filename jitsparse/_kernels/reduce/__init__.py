"""Reductions within segments. `group` finds the segments, and `reduce` picks the loop."""

from .fold import Rows
from .quantile import quantiles
from .reductions import REDUCTIONS, as_factors, inexact, reduce
from .segments import Runs, Segments, group
from .softmax import softmax_of_runs, softmax_within

__all__ = [
    "REDUCTIONS",
    "Rows",
    "Runs",
    "Segments",
    "as_factors",
    "group",
    "inexact",
    "quantiles",
    "reduce",
    "softmax_of_runs",
    "softmax_within",
]
