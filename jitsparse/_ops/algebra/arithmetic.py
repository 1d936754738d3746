"""Arithmetic on tensors, cell by cell."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np

from ..._formats.convert import (
    Sparse,
    computable,
    has_row_kernels,
    to_canonical,
    to_coo,
    values_of,
)
from ..._formats.inputs import as_numbers, check_computable
from ..._formats.narrow import is_narrow, wide
from ..._formats.order import canonical, merged_if_bools
from ..._formats.read import is_sparse, read, read_coo
from ..._kernels.base.arrays import Array
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import Order, check_bounds
from ..._kernels.base.move import take
from ..._kernels.csr import merge_if_canonical, merge_rows
from ..arguments import Operand, as_operand, as_real
from ..numbering import Numbering, are_plain_matrices, as_matrix, major_axis_of, restored
from ..structure.axes import broadcast_to, joint_shape
from ..structure.indexing import retain
from .contraction import contract
from .ufuncs import add_entries, apply_ufunc


def add(x: Any, y: Any, *, threshold: float = 0) -> Operand:
    """Return ``x + y``, for shapes that broadcast. It is dense if either operand is.

    A sparse sum is sorted and has no repeats. Where both operands have an entry, a sum whose
    magnitude is below `threshold` is dropped; by default even a sum of 0 stays stored.

    Examples
    --------
    >>> x, y = js.from_dense([1, 0, 2]), js.from_dense([-1, 5, 2])
    >>> js.add(x, y).values.tolist(), js.add(x, y, threshold=1).values.tolist()
    ([0, 5, 4], [5, 4])
    """
    least = 0 if type(threshold) is int and threshold == 0 else as_real(threshold, "threshold")
    a, b = _operands(x, y)
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return apply_ufunc(np.add, x, y)
    return _add(a, b, least)


def subtract(x: Any, y: Any) -> Operand:
    """``x - y``"""
    a, b = _operands(x, y)
    if (dtype := np.result_type(a.dtype, b.dtype)) == np.bool_:
        raise TypeError("bools cannot be subtracted; convert them with astype first")
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return apply_ufunc(np.subtract, x, y)
    # Repeats add up in their own dtype, where bools are or-ed.
    return _add(a, negative(to_coo(canonical(b)).astype(dtype)), 0)


def _operands(x: Any, y: Any) -> tuple[Operand, Operand]:
    if not (is_sparse(x) or is_sparse(y)):
        raise TypeError(f"x or y must be sparse, got {type(x).__name__} and {type(y).__name__}")
    return as_operand(x, "x"), as_operand(y, "y")


def _broadcast(a: Sparse, b: Sparse) -> tuple[Sparse, Sparse]:
    if a.shape == b.shape:
        return a, b
    shape = joint_shape(a.shape, b.shape)
    return broadcast_to(to_coo(canonical(a)), shape), broadcast_to(to_coo(canonical(b)), shape)


def _add(a: Sparse, b: Sparse, least: float) -> Sparse:
    (a, b), dtype = _broadcast(a, b), np.result_type(a.dtype, b.dtype)
    if isinstance(a, Compressed) and not least and has_row_kernels(b.dtype):
        if merged := _merge_as_they_are(np.add, a, b, keeps_zeros=True):
            return merged
        # Repeats add up in their own dtype first.
        a, b = (to_canonical(x, a.major_axis).astype(dtype) for x in (a, b))
        return merge_rows(np.add, a, b, keeps_zeros=True)
    sums, in_both = add_entries(canonical(to_coo(a).check()), canonical(to_coo(b).check()), dtype)
    if not least:
        return sums
    magnitudes = np.abs(sums.values.astype(np.result_type(dtype, np.float32), copy=False))
    return retain(sums, ~(in_both & (magnitudes < least)))


def negative(x: Any) -> Coo:
    """``-x``"""
    x = read_coo(x)
    check_computable(x.dtype, "x", "iufc")
    return x.with_values(-x.values)


def multiply(x: Any, y: Any) -> Sparse:
    """Return ``x * y``, cell by cell, as a sparse array.

    The shapes broadcast. Of two sparse operands, repeats add up first and absent cells are 0, and
    the result is sorted and stores no zeros. A dense operand, or a scalar, scales each entry.

    Examples
    --------
    >>> x, y = js.from_dense([[1, 0], [2, 3]]), js.from_dense([[0, 5], [4, 0]])
    >>> js.multiply(x, y).values.tolist(), js.multiply(x, [10, 100]).values.tolist()
    ([8], [10, 20, 300])
    """
    if is_sparse(x) != is_sparse(y):
        sparse, factor = (read(x), y) if is_sparse(x) else (read(y, "y"), x)
        return _scale(np.multiply, sparse, factor, "the factor")
    a, b = cast("tuple[Sparse, Sparse]", _operands(x, y))
    if a.shape == b.shape:
        return _merge(np.multiply, a, b)
    shape, (a, b) = joint_shape(a.shape, b.shape), (canonical(a), canonical(b))
    if not all(np.isfinite(values_of(z)).all() for z in (a, b)):
        return _merge(np.multiply, *_broadcast(a, b))  # Times an absent cell, these give NaN.
    # Only pairs of entries count, so none is repeated along an axis. Narrow integers wrap.
    dtype, labels = np.result_type(a.dtype, b.dtype), [range(-z.ndim, 0) for z in (a, b)]
    pair = [z.astype(wide(dtype)) for z in (a, b)]
    product = contract(pair, labels, range(-len(shape), 0), sparse=True).astype(dtype)
    return retain(product, product.values != 0)


def maximum(x: Any, y: Any) -> Operand:
    """Return the greater of `x` and `y` in each cell, as NumPy would on the dense arrays.

    Of two sparse operands, or of one and a scalar of at most 0, the result is sparse, sorted and
    without zeros. Otherwise it is dense.

    Examples
    --------
    >>> js.maximum(js.from_dense([-1, 0, 2]), js.from_dense([0, 5, 1])).to_dense().tolist()
    [0, 5, 2]
    """
    return _extreme(np.maximum, x, y)


def minimum(x: Any, y: Any) -> Operand:
    """Return the lesser of `x` and `y` in each cell. See `maximum`.

    Examples
    --------
    >>> js.minimum(js.from_dense([-1, 0, 7]), 5).to_dense().tolist()
    [-1, 0, 5]
    """
    return _extreme(np.minimum, x, y)


def _extreme(ufunc: np.ufunc, x: Any, y: Any) -> Operand:
    """``np.maximum`` or ``np.minimum``. It is dense unless absent cells stay 0."""
    a, b = _operands(x, y)
    if isinstance(a, Sparse) and isinstance(b, Sparse):
        return _merge(ufunc, *_broadcast(a, b))
    result = apply_ufunc(ufunc, x, y)
    return retain(result, values_of(result) != 0) if isinstance(result, Sparse) else result


def _merge_as_they_are(
    ufunc: np.ufunc, a: Sparse, b: Sparse, keeps_zeros: bool
) -> Compressed | None:
    """Of two canonical matrices of one format and dtype, with no pass to find that out first."""
    if not (isinstance(a, Compressed) and isinstance(b, Compressed)):
        return None
    if a.major_axis != b.major_axis or a.dtype != b.dtype:
        return None
    merged = merge_if_canonical(ufunc, a, b, keeps_zeros)
    return merged and a.with_arrays(*merged[:3], Order.CANONICAL)


def _merge(ufunc: np.ufunc, a: Sparse, b: Sparse) -> Sparse:
    """``ufunc(a, b)`` without its zeros."""
    if merged := _merge_as_they_are(ufunc, a, b, keeps_zeros=False):
        return merged
    dtype = np.result_type(a.dtype, b.dtype)
    if isinstance(a, Compressed) or are_plain_matrices(a, b):
        # Repeats add up in their own dtype first.
        left, right = (canonical(x) if x.dtype == np.float16 else x for x in (a, b))
        rows = [to_canonical(computable(x), major_axis_of(a)) for x in (left, right)]
        numbers = np.float32 if dtype == np.float16 else dtype
        merged = merge_rows(ufunc, rows[0].astype(numbers), rows[1].astype(numbers), False)
        return merged.astype(dtype)
    # A sum of repeats that does not fit is refused before its index is renumbered.
    pair = [to_coo(canonical(x) if is_narrow(x.dtype) else x).check() for x in (a, b)]
    leading = Numbering(*((x, range(x.ndim - 1)) for x in pair))
    last = Numbering(*((x, [x.ndim - 1]) for x in pair))
    matrices = [as_matrix(x, leading, last, (i, i)) for i, x in enumerate(pair)]
    return restored(_merge(ufunc, *matrices), leading, last)


def divide(x: Any, y: Any) -> Operand:
    """``x / y``. A dense divisor scales the entries, as in SciPy, even where it is 0."""
    if is_sparse(y):
        return apply_ufunc(np.divide, x, y)
    return _scale(np.divide, read(x), y, "the divisor")


def power(x: Any, y: Any) -> Operand:
    """``x ** y``. A negative scalar power leaves absent cells 0, as in SciPy."""
    if is_sparse(y) or (exponent := as_numbers(y, "y")).ndim or not exponent.real < 0:
        return apply_ufunc(np.power, x, y)
    return _scale(np.power, canonical(read(x)), y, "the exponent")


def _scale(ufunc: np.ufunc, x: Sparse, other: Any, name: str) -> Sparse:
    check_computable(x.dtype, "x")
    x, dense = merged_if_bools(x), as_numbers(other, name)
    if dense.ndim and (shape := joint_shape(x.shape, dense.shape)) != x.shape:
        x = broadcast_to(to_coo(x).check(), shape)
    # As in NumPy, Python's own numbers do not widen the dtype.
    factors = other if type(other) in (int, float, complex) else _at_entries(dense, to_coo(x))
    try:
        return x.with_values(ufunc(values_of(x), factors))
    except OverflowError:
        raise ValueError(f"{name} is {other}, which dtype {x.dtype} cannot hold") from None


def _at_entries(dense: Array, x: Coo) -> Array:
    """The element of `dense`, broadcast to the shape of `x`, at each entry."""
    axes = zip(dense.shape, x.coords[x.ndim - dense.ndim :], strict=True)
    coords, dense = tuple(axis for size, axis in axes if size != 1), dense.squeeze()
    if not coords:
        return dense
    check_bounds(x.coords, x.shape)
    if len(coords) == 1 and dense.flags.c_contiguous and dense.dtype.isnative:
        return take(dense, coords[0])
    return dense[coords]


_OPERATIONS: dict[np.ufunc, Callable[..., Operand]] = {
    np.add: add,
    np.subtract: subtract,
    np.multiply: multiply,
    np.divide: divide,
    np.power: power,
    np.maximum: maximum,
    np.minimum: minimum,
    np.negative: negative,
}


def elementwise(ufunc: np.ufunc, *operands: Any) -> Operand:
    """``ufunc(*operands)``, by the operation that is made for it if there is one."""
    operation = _OPERATIONS.get(ufunc)
    return operation(*operands) if operation else apply_ufunc(ufunc, *operands)
