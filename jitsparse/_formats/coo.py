"""Checking the arrays that a `Coo` is made from."""

from collections.abc import Iterable

from numpy.typing import ArrayLike

from .._kernels.base.arrays import frozen, index_dtype
from .._kernels.base.coo import Coo
from .._kernels.base.coords import min_max
from .inputs import as_array, as_integers, as_shape, as_vector


def coo_from_indices(indices: ArrayLike, values: ArrayLike, dense_shape: ArrayLike) -> Coo:
    """From TensorFlow's three arrays. Everything is checked but the bounds."""
    shape, table = as_shape(dense_shape, "dense_shape"), as_integers(indices, "indices")
    if table.ndim == 1 and (len(shape) == 1 or table.size == 0):
        table = table.reshape(len(table), len(shape))
    if table.shape[1:] != (len(shape),):
        raise ValueError(
            f"indices must have shape (nnz, {len(shape)}) for dense_shape {shape}, "
            f"got {table.shape}"
        )
    low, high = min_max(table.ravel())
    dtype = index_dtype(max(-low, high, *shape))
    vector = as_vector(as_array(values, "values"), "values", len(table), "index")
    return Coo((frozen(column, dtype) for column in table.T), vector, shape, in_bounds=False)


def coo_from_coords(coords: Iterable[ArrayLike], values: ArrayLike, shape: ArrayLike) -> Coo:
    """From one array of indices for each axis. Everything is checked but the bounds."""
    sizes, vector = as_shape(shape, "shape"), as_vector(as_array(values, "values"), "values")
    axes = [
        as_vector(as_integers(axis, f"coords[{i}]"), f"coords[{i}]", len(vector), "value")
        for i, axis in enumerate(coords)
    ]
    if len(axes) != len(sizes):
        raise ValueError(f"coords must have {len(sizes)} arrays for shape {sizes}, got {len(axes)}")
    return Coo(axes, vector, sizes, in_bounds=False)
