"""The gradient of an embedding lookup, which is a segment reduction of the table's rows."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._formats.inputs import as_integers
from ..._formats.read import is_sparse
from ..._kernels.base.arrays import Array
from ..._kernels.base.coords import flat_ids
from ..bags import as_bags, weights_of
from .graph import Tensor, as_torch, is_tensor, tensor_of, without_graph
from .segments import Terms, attach_sums


def lookup_with_gradient(
    lookup: Callable[..., Array],
    table: Any,
    ids: Any,
    weights: Any,
    op: str,
    max_norm: float | None,
    default_id: int | None,
) -> Tensor:
    options = {"combiner": op, "max_norm": max_norm, "default_id": default_id}
    result = lookup(without_graph(table), ids, without_graph(weights), **options)
    bags, table = as_bags(ids, "ids"), as_torch(table)
    if weights is not None and (is_sparse(weights) or not is_tensor(weights)):
        weights = weights_of(bags, weights)
    elif weights is not None and weights.ndim > 1:
        weights = weights[tuple(tensor_of(axis.astype(np.int64)) for axis in bags.coords)]
    rows, n_bags = as_integers(bags.values, "ids"), math.prod(bags.shape[:-1])
    owners = np.where(rows < 0, -1, flat_ids(bags.coords[:-1], bags.shape[:-1], bags.nnz))
    fill = None if default_id is None else _clipped(table[int(default_id)][None], max_norm)[0]
    rows = np.maximum(rows, 0)
    if max_norm is not None and len(table):  # Only the vectors in use are scaled.
        used, rows = np.unique(rows, return_inverse=True)
        table = _clipped(table[tensor_of(used.astype(np.int64))], max_norm)
    flat, terms = result.reshape(n_bags, *table.shape[1:]), Terms(owners, rows, n_bags, len(table))
    return attach_sums(flat, table, weights, terms, op, fill).reshape(result.shape)


def _clipped(vectors: Tensor, limit: float | None) -> Tensor:
    """Each vector scaled down to length `limit`, if it is longer."""
    if limit is None or limit == math.inf:
        return vectors
    flat = vectors.reshape(len(vectors), math.prod(vectors.shape[1:]))
    squares = (flat * flat.conj()).real.sum(1, keepdim=True)
    is_long = squares > float(limit) ** 2
    scales = (float(limit) / squares.where(is_long, 1).sqrt()).where(is_long, 1)
    return (flat * scales).reshape(vectors.shape)
