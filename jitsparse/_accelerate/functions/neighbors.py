"""scikit-learn's `kneighbors` by the cosine, on sparse data, through our fused top k."""

from typing import Any

import numpy as np
import sklearn
from sklearn.preprocessing import normalize

from ..._formats.scipy_write import OWN_CLASSES
from ..._kernels.base.arrays import Array
from ..._metrics import Factors, top_k
from ..operands import borrowed, require, require_arithmetic, require_finite, require_size

_LEAST = 500_000  # Pairs of a query and an item.
_CELLS = 1 << 23  # Of a dense block of similarities.


def kneighbors(
    self: Any, X: Any = None, n_neighbors: Any = None, return_distance: Any = True
) -> Any:
    items: Any = getattr(self, "_fit_X", None)
    queries = items if X is None else X
    require(type(self).__module__.startswith("sklearn."), "a subclass")
    is_cosine = getattr(self, "effective_metric_", None) == "cosine" == self.metric
    require(is_cosine and not self.effective_metric_params_, "not the cosine")
    for m in items, queries:
        require(type(m) in OWN_CLASSES and m.format == "csr", "not CSR")
    require(queries.shape[1:] == items.shape[1:], "shapes")
    require_size(queries.shape[0] * items.shape[0], _LEAST)
    k = self.n_neighbors if n_neighbors is None else n_neighbors
    require(type(k) is int and 0 < k < items.shape[0], "arguments")
    require(type(return_distance) is bool and not hasattr(self, "feature_names_in_"), "arguments")
    require_arithmetic(queries, items)
    for m in items, queries:
        require_finite(borrowed(m).data)

    dtype = np.float32 if queries.dtype == items.dtype == np.float32 else np.float64
    unit_items = normalize(items.astype(dtype, copy=False))
    unit_queries = unit_items if queries is items else normalize(queries.astype(dtype, copy=False))
    similarities, ids = _most_similar(unit_queries, unit_items, k + (X is None))
    distances = np.clip(1 - similarities, 0, 2)
    if X is None:
        distances, ids = _without_self(distances, ids)
    elif X is items and 8 * len(ids) ** 2 <= sklearn.get_config()["working_memory"] * 2**20:
        distances, ids = _with_self_first(distances, ids)  # As scikit-learn does in one block.
    return (distances, ids) if return_distance else ids


def _most_similar(queries: Any, items: Any, k: int) -> tuple[Array, Array]:
    """`top_k` ranks the stored cells of the product. Here the absent ones count too, as 0."""
    values, ids = top_k(Factors(queries, items), k)
    short = np.flatnonzero(values[:, -1] <= 0)
    if len(short) and min(queries.data.min(initial=0), items.data.min(initial=0)) < 0:
        columns = items.T.tocsr()
        for rows in np.array_split(
            short, min(len(short) * items.shape[0] // _CELLS + 1, len(short))
        ):
            values[rows], ids[rows] = top_k((queries[rows] @ columns).toarray(), k)
    elif len(short):  # Each lists all its stored cells, so among the first k ids enough are absent.
        listed, is_taken = ids[short], np.zeros((len(short), k + 1), bool)
        np.put_along_axis(is_taken, np.minimum(listed, k), True, 1)  # Padding, -1, goes last too.
        free = np.argsort(is_taken[:, :k], axis=1, kind="stable")
        turns = np.maximum(np.cumsum(listed < 0, axis=1) - 1, 0)
        ids[short] = np.where(listed < 0, np.take_along_axis(free, turns, 1), listed)
        values[short] = np.maximum(values[short], 0)
    return values, ids


def _others(ids: Array, spare: int) -> Array:
    """Marks all of each row but its own id, or but the `spare` column if it lacks that."""
    is_other = ids != np.arange(len(ids))[:, None]
    is_other[is_other.all(axis=1), spare] = False
    return is_other


def _without_self(distances: Array, ids: Array) -> tuple[Array, Array]:
    keep, shape = _others(ids, 0), (len(ids), ids.shape[1] - 1)
    return distances[keep].reshape(shape), ids[keep].reshape(shape)


def _with_self_first(distances: Array, ids: Array) -> tuple[Array, Array]:
    """At distance 0, even if the row is empty."""
    keep, shape = _others(ids, -1), (len(ids), ids.shape[1] - 1)
    distances[:, 1:], ids[:, 1:] = distances[keep].reshape(shape), ids[keep].reshape(shape)
    distances[:, 0], ids[:, 0] = 0, np.arange(len(ids))
    return distances, ids
