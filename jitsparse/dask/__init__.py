"""Evaluation, segment reductions and record parsing, spread over the workers of Dask."""

from ._evaluate import evaluate
from ._records import read_batches
from ._segments import segment_reduce

__all__ = ["evaluate", "read_batches", "segment_reduce"]
