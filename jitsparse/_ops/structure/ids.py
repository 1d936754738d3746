"""From ids held as values to ids held as the last index."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._formats.inputs import as_int, as_integers, as_shape
from ..._formats.read import read_coo
from ..._kernels.base.arrays import Array, index_dtype
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import min_max
from ..arguments import check_rank, paired_values
from ..tensors.dense import to_dense


def merge(given: Sequence[Any], values: Any, vocab_size: Any) -> Coo:
    """Put each of `values` at its id, which replaces the last index."""
    sizes = as_shape(vocab_size, "vocab_size")
    if len(sizes) != len(given):
        raise ValueError(f"vocab_size must have one size for each of {len(given)} ids, got {sizes}")
    x = read_coo(given[0], "ids").check()
    check_rank(x.ndim - 1 + len(sizes))
    columns = [_within(x.values, sizes[0], "ids")] + [
        _within(paired_values(x, given[i], f"ids[{i}]"), sizes[i], f"ids[{i}]")
        for i in range(1, len(given))
    ]
    paired = paired_values(x, values, "values")
    return Coo((*x.coords[:-1], *columns), paired, x.shape[:-1] + sizes)


def to_indicator(ids: Any, vocab_size: int) -> Array:
    """Return dense bools that mark, along the last axis, the ids that `ids` holds as values.

    Examples
    --------
    >>> js.to_indicator(js.from_ragged([[2, 0, 2], []]), 3).tolist()
    [[True, False, True], [False, False, False]]
    """
    x, size = read_coo(ids, "ids").check(), as_int(vocab_size, "vocab_size")
    coords = *x.coords[:-1], _within(x.values, size, "ids")
    return to_dense(Coo(coords, np.ones(x.nnz, bool), (*x.shape[:-1], size)))


def _within(values: Array, size: int, name: str) -> Array:
    ids = as_integers(values, name)
    low, high = min_max(ids)
    if low < 0 or high >= size:
        entry = np.argmax((ids < 0) | (ids >= size))
        raise ValueError(f"{name}: entry {entry} is {ids[entry]}, but vocab_size is {size}")
    return ids.astype(index_dtype(size), copy=False)
