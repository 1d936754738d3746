"""Reductions within segments. `group` finds the segments, and `reduce` picks the loop."""

from .dense_rows import layout_of
from .fold import Rows
from .norms import normalize_within
from .quantile import quantiles
from .reductions import REDUCTIONS, as_factors, inexact, reduce, with_ddof, without_overflow
from .segments import Runs, Segments, group, raise_past_end
from .softmax import softmax_of_runs, softmax_within
from .zeros import EXTREMES, reduce_with_zeros

__all__ = [
    "EXTREMES",
    "REDUCTIONS",
    "Rows",
    "Runs",
    "Segments",
    "as_factors",
    "group",
    "inexact",
    "layout_of",
    "normalize_within",
    "quantiles",
    "raise_past_end",
    "reduce",
    "reduce_with_zeros",
    "softmax_of_runs",
    "softmax_within",
    "with_ddof",
    "without_overflow",
]
