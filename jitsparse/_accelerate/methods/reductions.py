"""Reductions along one axis. Over both axes SciPy's are one NumPy call already."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..._formats.convert import to_canonical
from ..._kernels.base.arrays import Array, index_dtype
from ..._kernels.base.compressed import Borrowed, Compressed
from ..._kernels.base.coords import Order
from ..._kernels.csr import has_zeros, matvec, positions_of_extremes, reduce_lines
from ..._kernels.reduce import EXTREMES
from ..operands import (
    Arguments,
    borrowed,
    compressed,
    dense_answer,
    is_matrix,
    require,
    require_arithmetic,
    require_finite,
    require_gain,
    require_narrow_if_integers,
    require_quiet_underflow,
    require_real,
    sibling,
    unmapped,
)

_AXES = {0: 0, 1: 1, -2: 0, -1: 1}
_LONG = 64  # Entries in an average row, from which NumPy's `reduceat` finds extremes as fast.


def work_of_sum(m: Any, arguments: Arguments) -> int:
    """NumPy's `reduceat` is fast within a row, and slow to start one. It skips the empty ones."""
    size, rows = m.data.size, len(m.indptr)
    return size + 16 * (rows if rows < size else size) - rows


def _one_axis(m: Any, axis: Any, *others: Any) -> int:
    require(type(axis) is int and axis in _AXES and m.ndim == 2, "not along one axis")
    for argument in others:
        require(argument is None, "arguments")
    return _AXES[axis]


def _sums(record: Borrowed, axis: int, dtype: DTypeLike) -> Array:
    out = np.empty(record.shape[1 - axis], dtype)
    if not matvec(record, axis, None, out, as_scipy=True):
        record.raise_outside()
    require_finite(out)
    return out


def sum(m: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Array:
    axis, own = _one_axis(m, axis, dtype, out), require_real(m)
    require_narrow_if_integers(m)
    total = own if own.kind == "f" else np.uint if own.kind == "u" else np.int_
    return dense_answer(m, _sums(borrowed(unmapped(m)), axis, total), axis)


def mean(m: Any, axis: Any = None, dtype: Any = None, out: Any = None) -> Array:
    axis, own = _one_axis(m, axis, dtype, out), require_arithmetic(m)
    require_quiet_underflow()
    record = borrowed(m if own.kind == "f" else m.astype(np.float64))
    means = _sums(record, axis, np.float64) / m.shape[axis]
    return dense_answer(m, means.astype(record.dtype, copy=False), axis)


def count_nonzero(m: Any, axis: Any = None) -> Array:
    axis, _ = _one_axis(m, axis), require_arithmetic(m)
    require_narrow_if_integers(m)
    m.sum_duplicates()
    record = borrowed(m)
    if axis != record.major_axis and not has_zeros(record.data):
        return np.diff(m.indptr)
    return _sums(record.with_values(record.data != 0), axis, np.intp)


def _lines(m: Any, axis: int) -> Compressed:
    """Where the lines are its own rows, SciPy adds up the repeats of `m` itself, and so do we."""
    m = m.asformat("csr" if axis else "csc") if m.format == "coo" else m
    if (record := compressed(m)).major_axis == axis:
        return record
    m.sum_duplicates()
    return compressed(m)._replace(order=Order.CANONICAL)


def extreme(op: str, m: Any, axis: Any = None, out: Any = None, *, explicit: bool = False) -> Any:
    """`max` or `min`, which SciPy returns as COO."""
    axis, dtype = _one_axis(m, axis, out, explicit or None), require_arithmetic(m)
    is_major = m.format == ("csr" if axis else "csc")
    require_gain(not is_major or m.nnz < _LONG * m.shape[1 - axis])
    require_gain(m.nnz >= m.shape[1 - axis])
    values = reduce_lines(_lines(m, axis), op, axis, dtype)
    found = np.flatnonzero(values).astype(index_dtype(len(values)))
    coords, shape = [found], [len(values)]
    if is_matrix(m):
        coords.insert(axis, np.zeros_like(found))
        shape.insert(axis, 1)
    return sibling(m, "coo")((values[found], tuple(coords)), shape=tuple(shape))


def position(op: str, m: Any, axis: Any = None, out: Any = None, *, explicit: bool = False) -> Any:
    """`argmax` or `argmin`."""
    axis, _ = _one_axis(m, axis, out, explicit or None), require_arithmetic(m)
    places, has_nan = positions_of_extremes(to_canonical(_lines(m, axis), 1 - axis), EXTREMES[op])
    require(not has_nan, "NaN")  # SciPy's answer is then not NumPy's.
    return dense_answer(m, places, axis)
