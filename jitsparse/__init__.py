"""Numba kernels for sparse tensors, segment reductions and ranking metrics."""

import importlib as _importlib
import typing as _typing

from . import io as io
from ._api.batches import batch, get_single_element
from ._api.tensor_map import TensorMap
from ._formats.read import as_sparse, from_dense, from_scipy
from ._formats.scipy_write import to_scipy
from ._metrics.at_k import average_precision_at_k, ndcg_at_k, precision_at_k, recall_at_k
from ._metrics.comparison import Comparison, Difference, compare
from ._metrics.conventions import Convention
from ._metrics.evaluator import Evaluator, evaluate
from ._metrics.factors import Factors
from ._metrics.items import Ids
from ._metrics.propensity import inverse_propensity
from ._metrics.report import Report
from ._metrics.top import TopK, in_top_k, num_relevant, top_k
from ._ops.algebra.arithmetic import add
from ._ops.algebra.embedding import embedding_lookup
from ._ops.algebra.matmul import matmul
from ._ops.algebra.reduce import reduce, softmax
from ._ops.segments.distributions import segment_quantile, segment_softmax
from ._ops.segments.reductions import (
    segment_max,
    segment_mean,
    segment_min,
    segment_prod,
    segment_reduce,
    segment_sum,
)
from ._ops.serialization.serialize import deserialize, deserialize_many, serialize, serialize_many
from ._ops.strings import hash_bucket, string_split
from ._ops.structure.axes import expand_dims, reshape, resize, transpose
from ._ops.structure.empty_rows import fill_empty_rows
from ._ops.structure.ids import merge, to_indicator
from ._ops.structure.indexing import retain
from ._ops.structure.join import concat, stack
from ._ops.structure.split import split, unstack
from ._ops.tensors.dense import sparse_to_dense, to_dense
from ._ops.tensors.frames import from_frames
from ._ops.tensors.ragged import from_ragged, to_ragged
from ._ops.tensors.sort import coalesce, reorder
from ._runtime import get_num_threads, num_threads, set_num_threads
from ._tensor.tensor import SparseTensor, SparseTensorValue

__version__ = "0.1.0"

__all__ = [
    "Comparison",
    "Convention",
    "Difference",
    "Evaluator",
    "Factors",
    "Ids",
    "Report",
    "SparseTensor",
    "SparseTensorValue",
    "TensorMap",
    "TopK",
    "add",
    "as_sparse",
    "average_precision_at_k",
    "batch",
    "coalesce",
    "compare",
    "concat",
    "deserialize",
    "deserialize_many",
    "embedding_lookup",
    "evaluate",
    "expand_dims",
    "fill_empty_rows",
    "from_dense",
    "from_frames",
    "from_ragged",
    "from_scipy",
    "get_num_threads",
    "get_single_element",
    "hash_bucket",
    "in_top_k",
    "inverse_propensity",
    "matmul",
    "merge",
    "ndcg_at_k",
    "num_relevant",
    "num_threads",
    "precision_at_k",
    "recall_at_k",
    "reduce",
    "reorder",
    "reshape",
    "resize",
    "retain",
    "segment_max",
    "segment_mean",
    "segment_min",
    "segment_prod",
    "segment_quantile",
    "segment_reduce",
    "segment_softmax",
    "segment_sum",
    "serialize",
    "serialize_many",
    "set_num_threads",
    "softmax",
    "sparse_to_dense",
    "split",
    "stack",
    "string_split",
    "to_dense",
    "to_indicator",
    "to_ragged",
    "to_scipy",
    "top_k",
    "transpose",
    "unstack",
]

# A pickle records where a class lives. Naming a public module leaves the files free to move.
for _module in _importlib.import_module(__name__), io:
    for _public in map(vars(_module).get, _module.__all__):
        if isinstance(_public, type):
            _public.__module__ = _module.__name__

if _typing.TYPE_CHECKING:
    from . import dask as dask
    from . import plot as plot
else:

    def __getattr__(name: str) -> object:
        """Import the modules that need an extra when they are first used."""
        if name in ("dask", "plot"):
            return _importlib.import_module(f"{__name__}.{name}")
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
