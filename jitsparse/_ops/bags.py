"""Bags of ids, in any form that `embedding_lookup` takes, and their weights."""

from typing import Any

import numpy as np

from .._formats.inputs import as_array, as_numbers
from .._formats.read import is_sparse, read_coo
from .._kernels.base.arrays import Array, index_dtype
from .._kernels.base.coo import Coo
from .arguments import paired_values
from .tensors.ragged import holds_lists, read_ragged


def as_bags(x: Any, name: str) -> Coo:
    if is_sparse(x):
        return read_coo(x, name)
    if holds_lists(x):
        return read_ragged(x, name)
    array = np.atleast_1d(as_array(x, name))
    coords = np.indices(array.shape, index_dtype(max(array.shape))).reshape(array.ndim, array.size)
    return Coo(coords, array.ravel(), array.shape)


def weights_of(bags: Coo, weights: Any) -> Array:
    if not is_sparse(weights):
        weights = as_bags(weights, "weights")
        weights = weights.values if weights.ndim == 1 else weights
    return as_numbers(paired_values(bags, weights, "weights"), "weights", "biuf")
