"""The gradient of a sparse-dense product, to its dense operand: a product with the adjoint."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._formats.convert import Sparse, values_of
from ..._formats.read import is_sparse, read
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.coo import Coo
from ..._kernels.base.move import copy
from ..structure.axes import expand_dims, reshape, transpose
from .graph import Tensor, attach, tensor_of, without_graph


def matmul_with_gradient(matmul: Callable[[Any, Any], Any], a: Any, b: Any) -> Tensor:
    result, on_left = matmul(without_graph(a), without_graph(b)), is_sparse(a)
    x, dense = (a, b) if on_left else (b, a)
    x, shape = _snapshot(x), dense.shape

    def backward(gradient: Tensor) -> tuple[Tensor]:
        m, dense_shape = x, shape
        if m.ndim == 1:  # As in NumPy, a vector on the left is a row, and on the right a column.
            m = expand_dims(m, 0 if on_left else 1)
        if len(shape) == 1:
            dense_shape = (*shape, 1) if on_left else (1, *shape)
        if on_left and m.ndim > 2 and len(dense_shape) == 2:  # The whole batch in one product.
            m = reshape(m, (math.prod(m.shape[:-1]), m.shape[-1]))
        left, right = (m.shape, dense_shape) if on_left else (dense_shape, m.shape)
        batch = np.broadcast_shapes(left[:-2], right[:-2])
        gradient, m = gradient.reshape(*batch, left[-2], right[-1]), _adjoint(m)
        product = tensor_of(matmul(m, gradient) if on_left else matmul(gradient, m))
        return (product.sum_to_size(dense_shape).reshape(shape),)

    return attach(result, [dense], backward)


def _snapshot(given: Any) -> Sparse:
    """A matrix may be changed in place before the backward pass, as by dropout. Tensors cannot."""
    x = read(given)
    if isinstance(given, Sparse) or hasattr(given, "__coo__"):
        return x
    if isinstance(x, Compressed):
        return x._replace(indices=copy(x.indices), data=copy(x.data))
    return Coo(map(copy, x.coords), copy(x.values), x.shape)


def _adjoint(x: Sparse) -> Sparse:
    swapped = transpose(x, (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2))
    return swapped.with_values(values_of(swapped).conj()) if x.dtype.kind == "c" else swapped
