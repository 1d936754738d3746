"""Any ufunc, as NumPy computes it on the dense arrays: repeats add up, and absent cells are 0."""

import math
from typing import Any

import numpy as np

from ..._formats.convert import Sparse, to_coo, values_of
from ..._formats.inputs import as_array, as_fill
from ..._formats.order import canonical
from ..._formats.read import is_sparse, read
from ..._kernels.base.arrays import Array, Shape, allocate, frozen, index_dtype
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import Order
from ..._kernels.base.move import take
from ..._kernels.coo import Entries, add_canonical
from ..structure.axes import broadcast_to, joint_shape
from ..structure.indexing import retain
from ..tensors.dense import from_dense, to_dense

_SPARSE_SPELLINGS: dict[np.ufunc, str] = {
    np.equal: "!= gives the opposite, which is sparse",
    np.not_equal: "== gives the opposite, which is sparse",
    np.less: ">= gives the opposite, which is sparse",
    np.less_equal: "> gives the opposite, which is sparse",
    np.greater: "<= gives the opposite, which is sparse",
    np.greater_equal: "< gives the opposite, which is sparse",
    np.exp: "np.expm1(x) is sparse",
    np.log: "np.log1p(x) is sparse",
}


def apply_ufunc(ufunc: np.ufunc, *operands: Any) -> Sparse | Array:
    """``ufunc(*operands)``, of one or two, at least one of them sparse. They broadcast.

    Beside a dense array the result is dense. Otherwise it is sparse if absent cells stay 0, or if
    it holds bools, as SciPy's comparisons are even when they are True nearly everywhere.
    """
    given = [_read(x, name) for x, name in zip(operands, "xy", strict=False)]
    shape = joint_shape(*(getattr(x, "shape", ()) for x in given))
    try:
        with np.errstate(all="ignore"):
            absent = ufunc(*map(_sample, given))
    except OverflowError as error:
        raise ValueError(f"{error}; widen the sparse operand with astype") from None
    except TypeError as error:
        dtypes = " and ".join(str(np.asarray(_sample(x)).dtype) for x in given)
        raise TypeError(f"{ufunc.__name__} does not take {dtypes}: {error}") from None
    if any(isinstance(x, np.ndarray) and x.ndim for x in given):
        return _densely(ufunc, given, shape, absent.dtype)
    if absent[0]:
        return _in_every_cell(ufunc, given, shape, absent[0])
    result = _at_entries(ufunc, given, shape)
    if absent.dtype != bool and sum(isinstance(x, Sparse) for x in given) == 1:
        return result  # A function of one tensor keeps its stored zeros, as in SciPy.
    return retain(result, values_of(result).astype(bool))


def _read(x: Any, name: str) -> Any:
    """Python's own numbers stay as they are, since in NumPy they do not widen the dtype."""
    if is_sparse(x):
        return read(x, name)
    return x if type(x) in (int, float, complex) else as_array(x, name)


def _sample(x: Any) -> Any:
    """What stands for `x` in finding the result's dtype and its value in an absent cell."""
    if isinstance(x, Sparse):
        return as_fill(None, "x", x.dtype, values_of(x))[None]
    return np.empty(0, x.dtype) if isinstance(x, np.ndarray) and x.ndim else x


def _in_every_cell(ufunc: np.ufunc, operands: list[Any], shape: Shape, absent: Any) -> Coo | Array:
    """The result, where it holds `absent` in each cell with no entry."""
    is_bool, size = absent.dtype == bool, absent.itemsize
    if is_bool:  # Each True becomes an entry, and those are gathered in parts and then joined.
        size += 2 * (len(shape) * np.dtype(index_dtype(max(shape))).itemsize + 1)
    try:
        allocate((math.prod(shape), size), np.uint8)
    except MemoryError:
        advice = _SPARSE_SPELLINGS.get(ufunc, "x.with_values changes only the stored values")
        raise MemoryError(
            f"{ufunc.__name__} gives {absent} in every absent cell of shape {shape}, "
            f"which would not fit in memory; {advice}"
        ) from None
    dense = to_dense(_at_entries(ufunc, operands, shape), absent)
    return from_dense(dense) if is_bool else dense


def _densely(ufunc: np.ufunc, operands: list[Any], shape: Shape, dtype: np.dtype[Any]) -> Array:
    out = allocate(shape, dtype)
    arrays = [to_dense(x) if isinstance(x, Sparse) else x for x in operands]
    ours = (a for a, x in zip(arrays, operands, strict=True) if a is not x)
    return ufunc(*arrays, out=next((a for a in ours if (a.shape, a.dtype) == (shape, dtype)), out))


def _at_entries(ufunc: np.ufunc, operands: list[Any], shape: Shape) -> Sparse:
    """The result wherever a sparse operand has an entry."""
    x, *others = (canonical(x).check() for x in operands if isinstance(x, Sparse))
    if not others:
        return x.with_values(
            ufunc(*(values_of(x) if isinstance(a, Sparse) else a for a in operands))
        )
    a, b = (canonical(broadcast_to(to_coo(z), shape)) for z in (x, *others))
    left, right = _spread(a, b), _spread(b, a)
    return left.with_values(ufunc(left.values, right.values))


def _spread(x: Coo, other: Coo) -> Coo:
    """`x`, with a stored zero wherever only `other` has an entry."""
    places = x.with_values(np.arange(1, x.nnz + 1)), other.with_values(np.zeros(other.nnz, int))
    union, _ = add_entries(*places, np.dtype(np.int64))
    return union.with_values(take(np.concatenate([_sample(x), x.values]), union.values))


def add_entries(a: Coo, b: Coo, dtype: np.dtype[Any]) -> tuple[Coo, Array]:
    """The sum of two canonical tensors of one shape, and which of its entries both have."""
    indices = np.promote_types(a.coords[0].dtype, b.coords[0].dtype)
    numbers = np.float32 if dtype == np.float16 else dtype  # Kernels do not read float16.
    (coords, sums), in_both = add_canonical(
        *(
            Entries(tuple(frozen(axis, indices) for axis in x.coords), frozen(x.values, numbers))
            for x in (a, b)
        )
    )
    return Coo(coords, sums.astype(dtype, copy=False), a.shape, Order.CANONICAL), in_both
