"""Reductions and distributions over segments of rows."""

from .reductions import (
    segment_max,
    segment_mean,
    segment_min,
    segment_prod,
    segment_reduce,
    segment_sum,
)

# Pickles of release 0.1.0 look for these functions here.
__all__ = [
    "segment_max",
    "segment_mean",
    "segment_min",
    "segment_prod",
    "segment_reduce",
    "segment_sum",
]
