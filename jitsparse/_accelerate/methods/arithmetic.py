"""``+``, ``-``, `multiply`, `maximum` and `minimum`."""

from typing import Any

import numpy as np

from ..._formats.scipy_write import OWN_CLASSES
from ..._kernels.base.arrays import frozen
from ..._kernels.csr import merge_if_canonical, scale_lines
from ..operands import (
    SPARSE,
    Arguments,
    Declined,
    borrowed,
    compressed,
    entries,
    new_answer,
    require,
    require_arithmetic,
    require_finite,
    require_narrow_if_matrix,
    require_quiet_underflow,
    unless_coo,
)

_DENSE_SETUP = 100  # How many times more entries it takes to repay the planning of a scaling.


def work(m: Any, arguments: Arguments) -> int:
    other: Any = arguments[0] if arguments else None
    if type(other) is np.ndarray:
        return entries(m) // _DENSE_SETUP
    return entries(m) + entries(other) if type(other) in SPARSE else 0


def cellwise(ufunc: np.ufunc, m: Any, other: Any) -> Any:
    require(type(other) in OWN_CLASSES, "the other operand's type")
    require(m.shape == other.shape != (1, 1), "shapes")  # SciPy takes one cell for a scalar.
    require_narrow_if_matrix(m, other)
    dtype, m = require_arithmetic(m.data, other.data), unless_coo(m)
    a, b = borrowed(m), borrowed(other if type(other) is type(m) else other.asformat(m.format))
    result = merge_if_canonical(ufunc, a.astype(dtype), b.astype(dtype), keeps_zeros=False)
    if result is None:
        a.owned(), b.owned()  # SciPy would follow a damaged `indptr` out of bounds.
        raise Declined("unsorted rows")
    if ufunc in (np.maximum, np.minimum):  # SciPy's result has some of the NaNs, and ours all.
        require(not np.isnan(result.data.max(initial=0)), "NaN")
    return new_answer(type(m), result, result.indices)


def multiply(m: Any, other: Any) -> Any:
    if type(other) is not np.ndarray:
        return cellwise(np.multiply, m, other)
    require(m.ndim == 2 and min(m.shape) > 1, "shapes")
    rows, columns = m.shape
    require(other.shape in ((rows, 1), (1, columns), (columns,)), "shapes")
    require_arithmetic(m, other)
    require_quiet_underflow()
    m = unless_coo(m)
    values = scale_lines(compressed(m), frozen(other.ravel()), int(other.shape != (rows, 1)))
    require_finite(values)
    result = m.tocoo()
    result.data = values
    return result
