"""``+``, ``-``, `multiply`, `maximum` and `minimum`."""

from typing import Any

import numpy as np

from .._formats.scipy_write import OWN_CLASSES
from .._kernels.base.arrays import Array, frozen
from .._kernels.base.compressed import Compressed
from .._kernels.base.coords import Order
from .._kernels.csr import (
    are_local,
    has_zeros,
    keep_entries,
    looks_unsorted,
    merge_rows,
    scale_lines,
    with_order,
)
from .._runtime import CHUNK, over_chunks
from .operands import (
    SPARSE,
    answer,
    compressed,
    entries,
    require,
    require_arithmetic,
    require_narrow_if_matrix,
    unless_coo,
)

_UNEVEN = 4  # With so many times more entries in one operand, SciPy's branches are predictable.


def work(m: Any, other: Any = None, /, *_: Any) -> int:
    return entries(m) if type(other) in SPARSE or type(other) is np.ndarray else 0


def cellwise(ufunc: np.ufunc, m: Any, other: Any) -> Any:
    require(type(other) in OWN_CLASSES, "the other operand's type")
    require(m.shape == other.shape != (1, 1), "shapes")  # SciPy takes one cell for a scalar.
    require(max(m.nnz, other.nnz) <= _UNEVEN * min(m.nnz, other.nnz), "no faster here")
    require_narrow_if_matrix(m, other)
    dtype, m = require_arithmetic(m, other), unless_coo(m)
    other = other.asformat(m.format)
    a, b = compressed(m), compressed(other)
    require(not (looks_unsorted(a) or looks_unsorted(b)), "unsorted rows")
    is_alike = a.nnz == b.nnz and _equal(a.indptr, b.indptr) and _equal(a.indices, b.indices)
    require(is_alike or a.nnz < CHUNK // 8 or not are_local(a.indices), "no faster here")
    a = with_order(a)
    b = b._replace(order=a.order) if is_alike else with_order(b)
    require(a.order is b.order is Order.CANONICAL, "unsorted rows")
    if is_alike:
        result = _of_values(ufunc, a, b, dtype)
    else:
        result = merge_rows(ufunc, a.astype(dtype), b.astype(dtype), keeps_zeros=False)
    if ufunc in (np.maximum, np.minimum):  # SciPy's result has some of the NaNs, and ours all.
        require(not np.isnan(result.data.max(initial=0)), "NaN")
    return answer(type(m), result, m, other)


def _equal(a: Array, b: Array) -> bool:
    def task(lo: int, hi: int) -> bool:
        return np.array_equal(a[lo:hi], b[lo:hi])

    return task(0, 256) and all(over_chunks(task, len(a)))


def _of_values(ufunc: np.ufunc, a: Compressed, b: Compressed, dtype: np.dtype[Any]) -> Compressed:
    """Matrices with the same positions need no merge."""
    out = np.empty(a.nnz, dtype)
    with np.errstate(all="ignore"):
        over_chunks(
            lambda lo, hi: ufunc(a.data[lo:hi], b.data[lo:hi], out=out[lo:hi]), a.nnz, 4 * CHUNK
        )
    result = a.with_values(out)
    return keep_entries(result, out != 0) if has_zeros(result.data) else result


def multiply(m: Any, other: Any) -> Any:
    if type(other) is not np.ndarray:
        return cellwise(np.multiply, m, other)
    require(m.ndim == 2 and min(m.shape) > 1, "shapes")
    rows, columns = m.shape
    require(other.shape in ((rows, 1), (1, columns), (columns,)), "shapes")
    require_arithmetic(m, other)
    m = unless_coo(m)
    values = scale_lines(compressed(m), frozen(other.ravel()), int(other.shape != (rows, 1)))
    # NumPy would warn of these, or raise.
    require(values.dtype.kind != "f" or _are_finite(values), "NaN or infinity")
    result = m.tocoo()
    result.data = values
    return result


def _are_finite(values: Array) -> bool:
    return all(over_chunks(lambda lo, hi: np.isfinite(values[lo:hi]).all(), len(values)))
