"""`vstack`, `hstack`, `block_array` and `bmat`."""

from typing import Any

import numpy as np

from ..._formats.scipy_write import OWN_CLASSES, new_compressed
from ..._kernels.base.arrays import INT32_MAX
from ..._kernels.base.concatenate import concatenate
from ..operands import borrowed, require, require_size

_LEAST = 200_000


def vstack(blocks: Any, format: Any = None, dtype: Any = None) -> Any:
    require(type(blocks) in (list, tuple) and blocks, "arguments")
    cls = type(first := blocks[0])
    require(cls in OWN_CLASSES and all(type(m) is cls for m in blocks), "the blocks' types")
    require(first.format == "csr" and format in (None, "csr") and dtype is None, "arguments")
    require_size(entries := sum(m.data.size for m in blocks), _LEAST * len(blocks))
    parts = [borrowed(m) for m in blocks]
    require(len({(m.shape[1], m.data.dtype, m.indices.dtype) for m in parts}) == 1, "mixed blocks")
    shape = sum(m.shape[0] for m in parts), first.shape[1]
    require(max(entries, *shape) <= INT32_MAX, "index dtype")
    starts = np.cumsum([0, 0, *(m.data.size for m in blocks[:-1])]).tolist()
    indptr = concatenate([first.indptr[:1], *(m.indptr[1:] for m in parts)], None, starts)
    indices, data = concatenate([m.indices for m in parts]), concatenate([m.data for m in parts])
    return new_compressed(cls, shape, indptr, indices, data)
