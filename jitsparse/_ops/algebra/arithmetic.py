"""Sums of tensors, and products with dense factors, entry by entry."""

from typing import Any, overload

import numpy as np

from ..._formats.inputs import as_numbers, check_computable
from ..._formats.order import canonical
from ..._formats.read import is_sparse, tensor_of
from ..._formats.scipy_write import AnySciPy, Same, like
from ..._kernels.base.arrays import Array, frozen
from ..._kernels.base.coords import Order, check_bounds
from ..._kernels.base.move import compress, take
from ..._kernels.coo.union import Entries, add_canonical
from ..._tensor.tensor import SparseTensor, also_method
from ..arguments import as_real
from ..tensors.dense import to_dense

_Operand = SparseTensor | Array


@overload
def add(x: SparseTensor, y: SparseTensor, *, threshold: float = 0) -> SparseTensor: ...
@overload
def add(x: Same, y: AnySciPy | SparseTensor, *, threshold: float = 0) -> Same: ...
@overload
def add(x: object, y: object, *, threshold: float = 0) -> Any: ...
@also_method
def add(x: Any, y: Any, *, threshold: float = 0) -> Any:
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
    return _add(x, *_operands(x, y), least)


@also_method
def subtract(x: Any, y: Any) -> Any:
    """``x - y``"""
    a, b = _operands(x, y)
    if (dtype := np.result_type(a.dtype, b.dtype)) == np.bool_:
        raise TypeError("bools cannot be subtracted; convert them with astype first")
    # Repeats add up in their own dtype, where bools are or-ed and integers wrap.
    b = canonical(b) if isinstance(b, SparseTensor) else b
    return _add(x, a, -b.astype(dtype), 0)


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


def _as_numeric(x: Any, name: str) -> SparseTensor:
    """A checked tensor that kernels can compute on."""
    tensor = tensor_of(x, name)
    check_computable(tensor.dtype, name)
    return tensor._check()


def _add(template: Any, a: _Operand, b: _Operand, least: float) -> Any:
    dtype = np.result_type(a.dtype, b.dtype)
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        sparse, dense = (b, a) if isinstance(a, np.ndarray) else (a, b)
        out = to_dense(sparse).astype(dtype, copy=False)
        return np.add(out, dense, out=out)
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
    return like(template, SparseTensor._of(axes, sums, a.shape, Order.CANONICAL), [])


@also_method
def negative(x: SparseTensor) -> SparseTensor:
    """``-x``"""
    check_computable(x.dtype, "x", "iufc")
    return x.with_values(-x.values)


@also_method
def multiply(x: SparseTensor, factor: Any) -> SparseTensor:
    """``x * factor``"""
    return _scale(np.multiply, x, factor, "the factor")


@also_method
def divide(x: SparseTensor, divisor: Any) -> SparseTensor:
    """``x / divisor``"""
    return _scale(np.divide, x, divisor, "the divisor")


def _scale(ufunc: np.ufunc, x: SparseTensor, other: Any, name: str) -> SparseTensor:
    check_computable(x.dtype, "x")
    dense = as_numbers(other, name)
    # As in NumPy, Python's own numbers do not widen the dtype.
    factors = other if type(other) in (int, float, complex) else _at_entries(dense, x, name)
    try:
        return x.with_values(ufunc(x.values, factors))
    except OverflowError:
        raise ValueError(f"{name} is {other}, which dtype {x.dtype} cannot hold") from None


def _at_entries(dense: Array, x: SparseTensor, name: str) -> Array:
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
