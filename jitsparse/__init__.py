"""Numba kernels for sparse tensors, segment reductions and ranking metrics."""

import importlib as _importlib
import sys as _sys
import typing as _typing

# ``python -m jitsparse`` runs this file before the user's program, whose first lines may set what
# NumPy reads as it loads. So nothing is loaded then, and `__main__` imports the package anew later.
_IS_COMMAND = _sys.argv[:1] == ["-m"] and _sys.orig_argv[-len(_sys.argv)] == __name__

if not _IS_COMMAND:
    from . import _pickles, _signatures
    from ._accelerate.ipython import load_ipython_extension as load_ipython_extension
    from ._accelerate.ipython import unload_ipython_extension as unload_ipython_extension
    from ._accelerate.precompile import precompile
    from ._accelerate.switch import accelerate
    from ._accelerate.usage import Usage
    from ._formats.scipy_write import to_scipy
    from ._ops.algebra.embedding import embedding_lookup
    from ._ops.algebra.pattern import Pattern
    from ._ops.segmented.distributions import segment_quantile, segment_softmax
    from ._ops.serialization.serialize import serialize, serialize_many
    from ._ops.structure.ids import to_indicator
    from ._ops.tensors.dense import sparse_to_dense, to_dense
    from ._ops.tensors.ragged import to_ragged
    from ._ops.tensors.to_torch import to_torch
    from ._runtime import get_num_threads, num_threads, set_num_threads
    from ._tensor.batches import batch, get_single_element
    from ._tensor.functions import (
        add,
        coalesce,
        concat,
        deserialize,
        deserialize_many,
        einsum,
        expand_dims,
        fill_empty_rows,
        from_dense,
        from_dicts,
        from_frames,
        from_ragged,
        hash_bucket,
        matmul,
        maximum,
        merge,
        minimum,
        multiply,
        normalize,
        reduce,
        reorder,
        reshape,
        resize,
        retain,
        segment_max,
        segment_mean,
        segment_min,
        segment_prod,
        segment_reduce,
        segment_sum,
        softmax,
        split,
        stack,
        string_split,
        transpose,
        unstack,
    )
    from ._tensor.tensor import SparseTensor, SparseTensorValue, as_sparse, from_scipy
    from ._tensor.tensor_map import TensorMap

__version__ = "0.2.0"

__all__ = [
    "Comparison",
    "Comparisons",
    "Convention",
    "Difference",
    "Evaluator",
    "Factors",
    "Ids",
    "Pattern",
    "Report",
    "SparseTensor",
    "SparseTensorValue",
    "TensorMap",
    "TopK",
    "Usage",
    "accelerate",
    "add",
    "as_sparse",
    "average_precision_at_k",
    "batch",
    "coalesce",
    "compare",
    "concat",
    "deserialize",
    "deserialize_many",
    "einsum",
    "embedding_lookup",
    "evaluate",
    "expand_dims",
    "fill_empty_rows",
    "from_dense",
    "from_dicts",
    "from_frames",
    "from_ragged",
    "from_scipy",
    "get_num_threads",
    "get_single_element",
    "hash_bucket",
    "in_top_k",
    "inverse_propensity",
    "keep_top_k",
    "load",
    "matmul",
    "maximum",
    "merge",
    "minimum",
    "multiply",
    "ndcg_at_k",
    "normalize",
    "num_relevant",
    "num_threads",
    "precision_at_k",
    "precompile",
    "ranks",
    "recall_at_k",
    "reduce",
    "reorder",
    "reshape",
    "resize",
    "retain",
    "sample_negatives",
    "save",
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
    "to_torch",
    "top_k",
    "transpose",
    "unstack",
]

if not _IS_COMMAND:
    _pickles.publish(globals(), __name__)
    _signatures.shorten(globals())

# These are imported on first use: most programs need few of them, and some need an extra.
_SUBMODULES = ("dask", "io", "linalg", "plot", "torch")

if _typing.TYPE_CHECKING:
    from . import dask as dask
    from . import io as io
    from . import linalg as linalg
    from . import plot as plot
    from . import torch as torch
    from ._metrics import (
        Comparison,
        Comparisons,
        Convention,
        Difference,
        Evaluator,
        Factors,
        Ids,
        Report,
        TopK,
        average_precision_at_k,
        compare,
        evaluate,
        in_top_k,
        inverse_propensity,
        keep_top_k,
        ndcg_at_k,
        num_relevant,
        precision_at_k,
        ranks,
        recall_at_k,
        sample_negatives,
        top_k,
    )
    from ._npz import load, save
else:

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return _importlib.import_module(f"{__name__}.{name}")
        if name in __all__:
            home = "_npz" if name in ("load", "save") else "_metrics"
            globals()[name] = getattr(_importlib.import_module(f"{__name__}.{home}"), name)
            return globals()[name]
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *_SUBMODULES})
