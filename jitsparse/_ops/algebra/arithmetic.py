"""Sums of tensors, and products with dense factors, entry by entry."""

from typing import Any, cast

import numpy as np

from ..._formats.convert import Sparse, has_row_kernels, to_compressed, to_coo
from ..._formats.inputs import as_numbers, check_computable
from ..._formats.order import canonical
from ..._formats.read import is_sparse, read
from ..._kernels.base.arrays import Array, frozen
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import Order, check_bounds
from ..._kernels.base.move import compress, take
from ..._kernels.coo import Entries, add_canonical
from ..._kernels.csr import add_rows, sum_duplicates
from ..arguments import as_real
from ..tensors.dense import to_dense

_Operand = Sparse | Array


def add(x: Any, y: Any, threshold: float = 0) -> Sparse | Array:
    """``x + y``, without the sums of two entries whose magnitude is below `threshold`."""
    least = 0 if type(threshold) is int and threshold == 0 else as_real(threshold, "threshold")
    return _add(*_operands(x, y), least)


def subtract(x: Any, y: Any) -> Any:
    """``x - y``"""
    a, b = _operands(x, y)
    if (dtype := np.result_type(a.dtype, b.dtype)) == np.bool_:
        raise TypeError("bools cannot be subtracted; convert them with astype first")
    # Repeats add up in their own dtype, where bools are or-ed and integers wrap.
    negated = (
        -b.astype(dtype)
        if isinstance(b, np.ndarray)
        else negative(to_coo(canonical(b)).astype(dtype))
    )
    return _add(a, negated, 0)


def _operands(x: Any, y: Any) -> tuple[_Operand, _Operand]:
    if not (is_sparse(x) or is_sparse(y)):
        raise TypeError(f"x or y must be sparse, got {type(x).__name__} and {type(y).__name__}")
    a, b = (
        _as_numeric(given, name) if is_sparse(given) else as_numbers(given, name)
        for given, name in ((x, "x"), (y, "y"))
    )
    if a.shape != b.shape:
        hint = "" if a.shape and b.shape else "; with_values changes the stored values"
        raise ValueError(f"x and y must have one shape, got {a.shape} and {b.shape}{hint}")
    return a, b


def _as_numeric(x: Any, name: str) -> Sparse:
    """A record that kernels can compute on."""
    record = read(x, name)
    check_computable(record.dtype, name)
    return record


def _add(a: _Operand, b: _Operand, least: float) -> Any:
    dtype = np.result_type(a.dtype, b.dtype)
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        sparse, dense = (b, a) if isinstance(a, np.ndarray) else (a, b)
        out = to_dense(sparse).astype(dtype, copy=False)
        return np.add(out, cast("Array", dense), out=out)
    if isinstance(a, Compressed) and not least and has_row_kernels(b.dtype):
        # Repeats add up in their own dtype first.
        a, b = (sum_duplicates(to_compressed(x, a.major_axis)).astype(dtype) for x in (a, b))
        return add_rows(a, b)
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


def multiply(x: Coo, factor: Any) -> Coo:
    """``x * factor``"""
    return _scale(np.multiply, x, factor, "the factor")


def divide(x: Coo, divisor: Any) -> Coo:
    """``x / divisor``"""
    return _scale(np.divide, x, divisor, "the divisor")


def _scale(ufunc: np.ufunc, x: Coo, other: Any, name: str) -> Coo:
    check_computable(x.dtype, "x")
    dense = as_numbers(other, name)
    # As in NumPy, Python's own numbers do not widen the dtype.
    factors = other if type(other) in (int, float, complex) else _at_entries(dense, x, name)
    try:
        return x.with_values(ufunc(x.values, factors))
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
