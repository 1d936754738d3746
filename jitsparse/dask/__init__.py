"""Reductions, top k, evaluation and record parsing, spread over the workers of Dask."""

from .. import _signatures
from ._evaluate import evaluate
from ._records import read_batches
from ._reduce import reduce
from ._segments import segment_reduce
from ._top import keep_top_k

__all__ = ["evaluate", "keep_top_k", "read_batches", "reduce", "segment_reduce"]

_signatures.shorten(globals())
