"""From ids held as values to ids held as the last index."""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from ..._formats.inputs import as_int, as_integers, as_shape
from ..._formats.order import in_order
from ..._formats.read import is_sparse, tensor_of
from ..._formats.scipy_write import like
from ..._kernels.base.arrays import Array, index_dtype
from ..._kernels.base.coords import min_max
from ..._tensor.tensor import SparseTensor
from ..arguments import check_rank, paired_values
from ..tensors.dense import to_dense


@overload
def merge(
    ids: SparseTensor | Sequence[SparseTensor], values: object, vocab_size: int | Sequence[int]
) -> SparseTensor: ...
@overload
def merge(ids: object, values: object, vocab_size: int | Sequence[int]) -> Any: ...
def merge(ids: Any, values: Any, vocab_size: Any) -> Any:
    """Put each of `values` at its id, which replaces the last index. The result is sorted.

    Parameters
    ----------
    ids : sparse, or a list of them
        Holds ids as values. An id repeated in a row stays repeated. A list gives several axes.
    values : sparse or (nnz,) array
        With the indices of `ids`, in any order; or one value for each entry of `ids`.
    vocab_size : int, or one for each of `ids`

    Examples
    --------
    >>> ids, counts = js.from_ragged([[2, 0], [1]]), js.from_ragged([[5, 7], [9]])
    >>> js.merge(ids, counts, 3).to_dense().tolist()
    [[7, 0, 5], [0, 9, 0]]
    """
    is_list = isinstance(ids, list | tuple) and not is_sparse(ids) and any(map(is_sparse, ids))
    given, sizes = ids if is_list else [ids], as_shape(vocab_size, "vocab_size")
    if len(sizes) != len(given):
        raise ValueError(f"vocab_size must have one size for each of {len(given)} ids, got {sizes}")
    x = tensor_of(given[0], "ids")._check()
    check_rank(x.ndim - 1 + len(sizes))
    columns = [_within(x.values, sizes[0], "ids")] + [
        _within(paired_values(x, given[i], f"ids[{i}]"), sizes[i], f"ids[{i}]")
        for i in range(1, len(given))
    ]
    paired = paired_values(x, values, "values")
    merged = SparseTensor._of((*x.coords[:-1], *columns), paired, x.shape[:-1] + sizes)
    return like(given[0], in_order(merged), [merged])


def to_indicator(ids: Any, vocab_size: int) -> Array:
    """Return dense bools that mark, along the last axis, the ids that `ids` holds as values.

    Examples
    --------
    >>> js.to_indicator(js.from_ragged([[2, 0, 2], []]), 3).tolist()
    [[True, False, True], [False, False, False]]
    """
    x, size = tensor_of(ids, "ids")._check(), as_int(vocab_size, "vocab_size")
    coords = *x.coords[:-1], _within(x.values, size, "ids")
    return to_dense(SparseTensor._of(coords, np.ones(x.nnz, bool), (*x.shape[:-1], size)))


def _within(values: Array, size: int, name: str) -> Array:
    ids = as_integers(values, name)
    low, high = min_max(ids)
    if low < 0 or high >= size:
        entry = np.argmax((ids < 0) | (ids >= size))
        raise ValueError(f"{name}: entry {entry} is {ids[entry]}, but vocab_size is {size}")
    return ids.astype(index_dtype(size), copy=False)
