"""Matrix products. With one dense operand, each row of the result is a sum of dense rows."""

import math
from typing import Any

import numpy as np
import scipy.sparse

from ..._formats.convert import to_rows
from ..._formats.inputs import as_numbers, check_computable
from ..._formats.narrow import narrowed, wide
from ..._formats.order import merged_if_bools
from ..._formats.read import is_sparse, read
from ..._formats.scipy_read import borrow_compressed
from ..._formats.scipy_write import OWN_CLASSES
from ..._kernels.base.arrays import Array, Shape, allocate
from ..._kernels.base.compressed import Borrowed, Compressed
from ..._kernels.base.coo import Coo
from ..._kernels.coo import coo_times_dense
from ..._kernels.csr import SparseProduct, times_dense
from ..arguments import Operand, as_operand
from ..gradients.graph import wants_gradient
from ..gradients.product import matmul_with_gradient
from ..numbering import are_plain_matrices
from ..structure.axes import joint_shape, transpose
from .contraction import contract
from .sparse_product import dense_product_at, merged, sparse_product
from .vector_product import times_vector


def matmul(a: Any, b: Any, *, mask: Any = None) -> Any:
    """Return ``a @ b``: dense if one operand is dense, and sparse if both are sparse.

    Shapes follow NumPy: axes before the last two are a batch, and broadcast. Floats add up in
    float64. Cells with no entry are skipped, so they do not make NaN of an infinity. As in SciPy,
    a product of two sparse operands drops sums of 0, and its rows may be unsorted. A sum that a
    result of 8-bit or 16-bit integers cannot hold raises.

    Parameters
    ----------
    a, b : sparse or dense
    mask : sparse, optional
        Compute only its stored positions, whatever their values; the result is sparse and sorted.
        Both operands may then be dense. If either is, a sum of 0 stays stored. `b` must be a
        vector or a matrix.

    Examples
    --------
    >>> x = js.SparseTensor([[1, 0], [0, 1]], [5, 7], [2, 2])
    >>> js.matmul(x, [1, 10]).tolist(), js.matmul(x, x).to_dense().tolist()
    ([70, 5], [[35, 0], [0, 35]])
    >>> js.matmul([[1], [2]], [[3, 4]], mask=x).values.tolist()
    [4, 6]
    """
    if type(b) is np.ndarray and mask is None and (out := times_vector(a, b, False)) is not None:
        return out
    if mask is None and wants_gradient(a, b):
        return matmul_with_gradient(matmul, a, b)
    if mask is None and is_sparse(a) != (on_right := is_sparse(b)):
        return _dense_result(a, b, on_right)
    if mask is None and not on_right:
        raise TypeError(
            f"a or b must be sparse, or mask given, got {type(a).__name__} and {type(b).__name__}"
        )
    left = as_operand(a, "a")
    if mask is None and isinstance(left, Compressed) and (rows := _borrowed_rows(left, b)):
        _result_shape(left.shape, rows.shape)
        dtype = np.promote_types(left.dtype, rows.dtype)
        return SparseProduct(to_rows(merged(left, dtype)), rows, dtype).whole()
    if (right := as_operand(b, "b")).ndim > 2 and mask is None:
        return _batched(left, right)
    shape, dtype = _result_shape(left.shape, right.shape), np.promote_types(left.dtype, right.dtype)
    if mask is not None and (mask := read(mask, "mask")).shape != shape:
        raise ValueError(f"mask must have the shape of the product, {shape}, got {mask.shape}")
    if isinstance(left, np.ndarray) or isinstance(right, np.ndarray):
        return narrowed(dense_product_at(left, right, mask, wide(dtype)), dtype)
    return narrowed(sparse_product(left, right, mask, wide(dtype)), dtype)


def _borrowed_rows(left: Compressed, b: Any) -> Borrowed | None:
    """`b`, if the product reads only the rows of it that `left` names."""
    if type(b) in OWN_CLASSES and (m := borrow_compressed(b)):
        is_plain = m.dtype.kind == "f" and are_plain_matrices(left, m)
        return m if is_plain and left.major_axis == m.major_axis == 0 else None
    return None


def _dense_result(a: Any, b: Any, on_right: bool) -> Array:
    """The sparse operand is `b` if `on_right`, and else `a`."""
    given, name = (b, "b") if on_right else (a, "a")
    x = (scipy.sparse.issparse(given) and borrow_compressed(given)) or read(given, name)
    check_computable(x.dtype, name)
    if x.dtype.kind == "b":
        x = merged_if_bools(read(given, name))
    dense = as_numbers(a, "a") if on_right else as_numbers(b, "b")
    if (x if on_right else dense).ndim > 2:
        return _batched(*((dense, read(b, name)) if on_right else (read(a, name), dense)))
    if on_right:
        shape, dense = _result_shape(dense.shape, x.shape)[::-1], dense.T
    else:
        shape = _result_shape(x.shape, dense.shape)
    dtype = wide(promoted := np.promote_types(x.dtype, dense.dtype))
    table = dense if dense.ndim == 2 else dense.reshape(len(dense), math.prod(dense.shape[1:]))
    if isinstance(x, Coo) or table.shape[1] == 0:
        out = allocate(shape, dtype)  # Even where it is not used, this refuses a result too large.
        if isinstance(x, Coo) and table.shape[1]:
            out = coo_times_dense(x, table, on_right, dtype).reshape(shape)
    else:
        try:
            out = times_dense(x.T if on_right else x, table, dtype).reshape(shape)
        except ValueError:
            read(given, name).check()  # This words the error for the matrix as the user gave it.
            raise
    return narrowed(out.T if on_right else out, promoted)[()]


def _batched(a: Operand, b: Operand) -> Any:
    """``a @ b``, where `b` is a stack of matrices."""
    if a.shape[-1:] != b.shape[-2:-1]:
        raise ValueError(
            f"the last axis of a must match the last but one of b, got {a.shape} and {b.shape}"
        )
    batch, rows = range(-len(joint_shape(a.shape[:-2], b.shape[:-2])), 0), ["i"][: a.ndim - 1]
    inputs = [*range(2 - a.ndim, 0), *rows, "j"], [*range(2 - b.ndim, 0), "j", "k"]
    both_sparse = not (isinstance(a, np.ndarray) or isinstance(b, np.ndarray))
    return contract([a, b], inputs, [*batch, *rows, "k"], both_sparse)


def adjoint_matmul(x: Coo, dense: Any) -> Array:
    """``x.T.conj() @ dense``"""
    return matmul(transpose(x.with_values(x.values.conj()) if x.dtype.kind == "c" else x), dense)


def _result_shape(a: Shape, b: Shape) -> Shape:
    if not a or len(b) not in (1, 2):
        raise ValueError(f"a must have an axis, and b one or two, got shapes {a} and {b}")
    if a[-1] != b[0]:
        raise ValueError(f"the last axis of a must match the first of b, got shapes {a} and {b}")
    return a[:-1] + b[1:]
