"""Arithmetic on tensors, cell by cell."""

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
from ..._formats.inputs import as_fill, as_numbers, check_computable
from ..._formats.narrow import is_narrow
from ..._formats.order import canonical
from ..._formats.read import is_sparse, read
from ..._kernels.base.arrays import Array, frozen
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import Order, check_bounds
from ..._kernels.base.move import compress, take
from ..._kernels.coo import Entries, add_canonical
from ..._kernels.csr import merge_if_canonical, merge_rows
from ..arguments import Operand, as_operand, as_real
from ..numbering import Numbering, are_plain_matrices, as_matrix, major_axis_of, restored
from ..structure.indexing import retain
from ..tensors.dense import to_dense


def add(x: Any, y: Any, *, threshold: float = 0) -> Operand:
    """Return ``x + y``, for operands of one shape. It is dense if either of them is.

    A sparse sum is sorted and has no repeats. Where both operands have an entry, a sum whose
    magnitude is below `threshold` is dropped; by default even a sum of 0 stays stored.

    Examples
    --------
    >>> x, y = js.from_dense([1, 0, 2]), js.from_dense([-1, 5, 2])
    >>> js.add(x, y).values.tolist(), js.add(x, y, threshold=1).values.tolist()
    ([0, 5, 4], [5, 4])
    """
    least = 0 if type(threshold) is int and threshold == 0 else as_real(threshold, "threshold")
    return _add(*_operands(x, y), least)


def subtract(x: Any, y: Any) -> Any:
    """``x - y``"""
    a, b = _operands(x, y)
    if (dtype := np.result_type(a.dtype, b.dtype)) == np.bool_:
        raise TypeError("bools cannot be subtracted; convert them with astype first")
    # Repeats add up in their own dtype, where bools are or-ed.
    negated = (
        -b.astype(dtype)
        if isinstance(b, np.ndarray)
        else negative(to_coo(canonical(b)).astype(dtype))
    )
    return _add(a, negated, 0)


def _operands(x: Any, y: Any) -> tuple[Operand, Operand]:
    if not (is_sparse(x) or is_sparse(y)):
        raise TypeError(f"x or y must be sparse, got {type(x).__name__} and {type(y).__name__}")
    a, b = as_operand(x, "x"), as_operand(y, "y")
    if a.shape != b.shape:
        hint = "" if a.shape and b.shape else "; with_values changes the stored values"
        raise ValueError(f"x and y must have one shape, got {a.shape} and {b.shape}{hint}")
    return a, b


def _add(a: Operand, b: Operand, least: float) -> Any:
    dtype = np.result_type(a.dtype, b.dtype)
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        sparse, dense = (b, a) if isinstance(a, np.ndarray) else (a, b)
        out = to_dense(sparse).astype(dtype, copy=False)
        return np.add(out, cast("Array", dense), out=out)
    if isinstance(a, Compressed) and not least and has_row_kernels(b.dtype):
        if merged := _merge_as_they_are(np.add, a, b, keeps_zeros=True):
            return merged
        # Repeats add up in their own dtype first.
        a, b = (to_canonical(x, a.major_axis).astype(dtype) for x in (a, b))
        return merge_rows(np.add, a, b, keeps_zeros=True)
    a, b = to_coo(a).check(), to_coo(b).check()
    indices = np.promote_types(a.coords[0].dtype, b.coords[0].dtype)
    numbers = np.float32 if dtype == np.float16 else dtype  # Kernels do not read float16.
    (coords, sums), in_both = add_canonical(
        *(
            Entries(tuple(frozen(axis, indices) for axis in x.coords), frozen(x.values, numbers))
            for x in (canonical(a), canonical(b))
        )
    )
    axes, sums = list(coords), sums.astype(dtype, copy=False)
    if least:
        magnitudes = np.abs(sums.astype(np.result_type(dtype, np.float32), copy=False))
        *axes, sums = compress(~(in_both & (magnitudes < least)), *axes, sums)
    return Coo(axes, sums, a.shape, Order.CANONICAL)


def negative(x: Coo) -> Coo:
    """``-x``"""
    check_computable(x.dtype, "x", "iufc")
    return x.with_values(-x.values)


def multiply(x: Any, y: Any) -> Sparse:
    """Return ``x * y``, cell by cell, as a sparse array.

    Of two sparse operands, which must have one shape, repeats add up first and absent cells are 0.
    The result is sorted and stores no zeros. A dense operand, or a scalar, must broadcast to the
    shape of the sparse one, whose entries it scales.

    Examples
    --------
    >>> x, y = js.from_dense([[1, 0], [2, 3]]), js.from_dense([[0, 5], [4, 0]])
    >>> js.multiply(x, y).values.tolist(), js.multiply(x, [10, 100]).values.tolist()
    ([8], [10, 20, 300])
    """
    if is_sparse(x) == is_sparse(y):
        return _merge(np.multiply, *cast("tuple[Sparse, Sparse]", _operands(x, y)))
    sparse, factor = (read(x), y) if is_sparse(x) else (read(y, "y"), x)
    return _scale(np.multiply, sparse, factor, "the factor")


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
    """Return the lesser of `x` and `y` in each cell. See `maximum`."""
    return _extreme(np.minimum, x, y)


def _extreme(ufunc: np.ufunc, x: Any, y: Any) -> Operand:
    """``np.maximum`` or ``np.minimum``. It is dense unless absent cells stay 0."""
    sparse, other = (x, y) if is_sparse(x) else (y, x)
    if is_sparse(sparse) and not is_sparse(other) and as_numbers(other, "y").ndim == 0:
        storage = cast("Sparse", as_operand(sparse, "x"))
        if ufunc(0, other) != 0:
            if type(other) is int and storage.dtype.kind in "iu":
                as_fill(
                    other, "the bound", storage.dtype, values_of(storage)
                )  # This checks its range.
            return ufunc(to_dense(storage), other)
        result = _scale(ufunc, canonical(storage), other, "the bound")
        return retain(result, values_of(result) != 0)
    a, b = _operands(x, y)
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return ufunc(*(z if isinstance(z, np.ndarray) else to_dense(z) for z in (a, b)))
    return _merge(ufunc, a, b)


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


def divide(x: Coo, divisor: Any) -> Sparse:
    """``x / divisor``"""
    return _scale(np.divide, x, divisor, "the divisor")


def _scale(ufunc: np.ufunc, x: Sparse, other: Any, name: str) -> Sparse:
    check_computable(x.dtype, "x")
    dense = as_numbers(other, name)
    # As in NumPy, Python's own numbers do not widen the dtype.
    is_weak = type(other) in (int, float, complex)
    factors = other if is_weak else _at_entries(dense, to_coo(x), name)
    try:
        return x.with_values(ufunc(values_of(x), factors))
    except OverflowError:
        raise ValueError(f"{name} is {other}, which dtype {x.dtype} cannot hold") from None


def _at_entries(dense: Array, x: Coo, name: str) -> Array:
    """The element of `dense`, broadcast to the shape of `x`, at each entry."""
    sides = list(zip(dense.shape[::-1], x.shape[::-1], x.coords[::-1], strict=False))[::-1]
    if dense.ndim > x.ndim or any(ours not in (1, theirs) for ours, theirs, _ in sides):
        raise ValueError(f"{name} of shape {dense.shape} does not broadcast to shape {x.shape}")
    coords, dense = tuple(axis for size, _, axis in sides if size != 1), dense.squeeze()
    if not coords:
        return dense
    check_bounds(x.coords, x.shape)
    if len(coords) == 1 and dense.flags.c_contiguous and dense.dtype.isnative:
        return take(dense, coords[0])
    return dense[coords]
