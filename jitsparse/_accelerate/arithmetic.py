"""``+``, ``-``, `multiply`, `maximum` and `minimum`."""

from typing import Any

import numpy as np

from .._formats.scipy_write import OWN_CLASSES
from .._kernels.base.arrays import frozen
from .._kernels.base.coords import Order
from .._kernels.csr import (
    looks_unsorted,
    merge_rows,
    scale_lines,
    with_order,
)
from .operands import (
    SPARSE,
    answer,
    compressed,
    entries,
    is_banded,
    minor_indices,
    require,
    require_arithmetic,
    require_finite,
    require_gain,
    require_narrow_if_matrix,
    unless_coo,
)

_UNEVEN = 4  # So many times more entries in one operand than in the other.
_SAMPLE = 256  # Matrices whose first so many positions agree are taken to share them all.


def work(m: Any, other: Any = None, /, *_: Any) -> int:
    return entries(m) if type(other) in SPARSE or type(other) is np.ndarray else 0


def cellwise(ufunc: np.ufunc, m: Any, other: Any) -> Any:
    require(type(other) in OWN_CLASSES, "the other operand's type")
    require(m.shape == other.shape != (1, 1), "shapes")  # SciPy takes one cell for a scalar.
    require_narrow_if_matrix(m, other)
    require_gain(not _are_predictable(m, other))
    dtype, m = require_arithmetic(m, other), unless_coo(m)
    other = other.asformat(m.format)
    a, b = compressed(m), compressed(other)
    require(not (looks_unsorted(a) or looks_unsorted(b)), "unsorted rows")
    a, b = with_order(a), with_order(b)
    require(a.order is b.order is Order.CANONICAL, "unsorted rows")
    result = merge_rows(ufunc, a.astype(dtype), b.astype(dtype), keeps_zeros=False)
    if ufunc in (np.maximum, np.minimum):  # SciPy's result has some of the NaNs, and ours all.
        require(not np.isnan(result.data.max(initial=0)), "NaN")
    return answer(type(m), result, m, other)


def _are_predictable(m: Any, other: Any) -> bool:
    """Whether the branches of SciPy's merge are predictable. Otherwise ours, with none, wins."""
    if max(m.nnz, other.nnz) > _UNEVEN * min(m.nnz, other.nnz) or is_banded(m):
        return True
    return np.array_equal(minor_indices(m)[:_SAMPLE], minor_indices(other)[:_SAMPLE])


def multiply(m: Any, other: Any) -> Any:
    if type(other) is not np.ndarray:
        return cellwise(np.multiply, m, other)
    require(m.ndim == 2 and min(m.shape) > 1, "shapes")
    rows, columns = m.shape
    require(other.shape in ((rows, 1), (1, columns), (columns,)), "shapes")
    require_arithmetic(m, other)
    m = unless_coo(m)
    values = scale_lines(compressed(m), frozen(other.ravel()), int(other.shape != (rows, 1)))
    require_finite(values)
    result = m.tocoo()
    result.data = values
    return result
