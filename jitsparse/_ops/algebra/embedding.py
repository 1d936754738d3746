"""Looking up bags of ids in a table of vectors."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._formats.inputs import as_int, as_integers, as_numbers, check_choice
from ..._formats.read import is_sparse
from ..._kernels.base.arrays import Array, allocate, frozen
from ..._kernels.base.coords import flat_ids, min_max
from ..._kernels.base.move import compress
from ..._kernels.csr import gathered
from ..._kernels.reduce import REDUCTIONS, as_factors, group, inexact, reduce
from ..._runtime import CHUNK, over_chunks
from ..arguments import as_real
from ..bags import as_bags, weights_of
from ..gradients.graph import wants_gradient
from ..gradients.lookup import lookup_with_gradient


def embedding_lookup(
    table: ArrayLike,
    ids: Any,
    weights: Any = None,
    *,
    combiner: str = "mean",
    max_norm: float | None = None,
    default_id: int | None = None,
) -> Any:
    """Combine the vectors of the ids in each row. The last axis of `ids` gives way to the vector.

    Parameters
    ----------
    table : (vocabulary, ...) array
        The result has its dtype, if that is floating.
    ids : sparse, a padded array, or uneven lists in any form that `from_ragged` takes
        Holds ids as values, in any order. Negative ids are padding.
    weights : optional
        In the form of `ids`, with the same indices; or one number for each entry of `ids`.
    combiner : {"mean", "sum", "sqrt_n"}
        The weighted sum is divided by the sum of the weights, by 1, or by the root of the sum of
        their squares. TensorFlow's spelling "sqrtn" works too.
    max_norm : float, optional
        Longer vectors are scaled down to this length before they are weighted.
    default_id : int, optional
        The id whose vector stands for a row with no ids, or with a divisor of 0. By default zeros.

    Examples
    --------
    >>> table = [[1.0, 2.0], [3.0, 4.0]]
    >>> js.embedding_lookup(table, js.from_ragged([[0, 1], [], [1, -1]])).tolist()
    [[2.0, 3.0], [0.0, 0.0], [3.0, 4.0]]
    """
    op = "sqrt_n" if isinstance(combiner, str) and combiner == "sqrtn" else combiner
    check_choice(op, "combiner", ("sum", "mean", "sqrt_n"))
    if wants_gradient(table, weights):
        return lookup_with_gradient(embedding_lookup, table, ids, weights, op, max_norm, default_id)
    vectors = as_numbers(table, "table")
    if vectors.ndim == 0:
        raise ValueError(f"table must have at least one axis, got the scalar {vectors}")
    limit = None if max_norm is None else as_real(max_norm, "max_norm")
    bags = as_bags(ids, "ids").check()
    if bags.ndim == 1 and not is_sparse(ids):
        raise ValueError("ids must be rows of ids, got a flat list; table[ids] gives one per id")
    columns = [as_integers(bags.values, "ids")]
    dtype = vectors.dtype.newbyteorder("=") if limit is None else inexact(vectors.dtype)
    if weights is not None:
        columns.append(weights_of(bags, weights))
        dtype = dtype if dtype.kind in "fc" else np.result_type(dtype, columns[1])
    dtype = REDUCTIONS[op].dtype(dtype).newbyteorder("=")
    shape = bags.shape[:-1] + vectors.shape[1:]
    allocate(shape, dtype)  # So that a result too large is refused under its own shape.

    owners = flat_ids(bags.coords[:-1], bags.shape[:-1], bags.nnz)
    low, high = min_max(columns[0])
    if high >= len(vectors):
        entry = np.argmax(columns[0] >= len(vectors))
        raise ValueError(
            f"ids: entry {entry} is {columns[0][entry]}, but table has {len(vectors)} rows"
        )
    if low < 0:
        owners, *columns = map(frozen, compress(columns[0] >= 0, owners, *columns))
    rows = gathered(vectors, columns[0], only_used=limit is not None)
    rows = rows._replace(
        data=_clipped(rows.data, limit),
        weights=None if weights is None else as_factors(columns[1], dtype),
    )
    fill = None if default_id is None else _clipped(_default(vectors, default_id), limit)
    segments = group(owners, math.prod(bags.shape[:-1]), rows.width)
    return reduce(op, rows, segments, dtype, fill).reshape(shape)


def _default(vectors: Array, default_id: Any) -> Array:
    if (row := as_int(default_id, "default_id")) >= len(vectors):
        raise ValueError(f"default_id is {row}, but table has {len(vectors)} rows")
    return vectors[row].reshape(1, -1)


def _clipped(vectors: Array, limit: float | None) -> Array:
    """The rows, each scaled down to length `limit` if it is longer."""
    if limit is None:
        return vectors
    out = np.empty(vectors.shape, np.promote_types(inexact(vectors.dtype), np.float32))

    def task(lo: int, hi: int) -> None:
        wide = vectors[lo:hi].astype(np.promote_types(out.dtype, np.float64))
        with np.errstate(all="ignore"):
            norms = np.sqrt(np.einsum("ij,ij->i", wide, wide.conj()).real)
            out[lo:hi] = wide * np.where(norms <= limit, 1, limit / norms)[:, None]

    over_chunks(task, len(out), math.ceil(CHUNK / 4 / max(out.shape[1], 1)))
    return frozen(out)
