"""Methods that keep the stored cells, and compute a new value for each."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ..._formats.scipy_write import new_compressed
from ..._kernels.base.arrays import Array
from ..._kernels.base.concatenate import concatenate
from ..._kernels.base.coords import Order
from ..._kernels.csr import with_order
from ..._runtime import CHUNK, over_chunks
from ..operands import Declined, borrowed, compressed, require, require_real

_SCALARS = int, float, np.float32, np.float64, np.int32, np.int64


def _mapped(m: Any, function: Callable[..., Array]) -> Any:
    """NumPy computes the values as it does for SciPy, but on several threads.

    `function` takes `out` as a ufunc does. Where it would warn or raise, SciPy is left to do that.
    """
    values = borrowed(m).data
    require((dtype := function(values[:0]).dtype).char in "?fdFD", "dtype")
    data, size = np.empty(len(values), dtype), max(len(values) // 16, CHUNK)
    modes: Any = {kind: mode if mode == "ignore" else "raise" for kind, mode in np.geterr().items()}
    try:
        with np.errstate(**modes):
            over_chunks(lambda lo, hi: function(values[lo:hi], out=data[lo:hi]), len(data), size)
    except FloatingPointError:
        raise Declined("NaN or infinity") from None
    return new_compressed(type(m), m.shape, m.indptr.copy(), concatenate([m.indices]), data)


def _merged(m: Any) -> Any:
    """SciPy first adds up the repeats of `m` itself."""
    borrowed(m)
    m.sum_duplicates()
    return m


def ufunc(function: np.ufunc, m: Any) -> Any:
    return _mapped(_merged(m), function)


def compare(function: np.ufunc, m: Any, other: Any, /) -> Any:
    """With a number, where the absent cells give False."""
    require(type(other) in _SCALARS and -(2**15) < other < 2**15, "the other operand")
    require_real(m)
    require(not function(0, other), "a dense result")
    result = _mapped(_merged(m), lambda values, **out: function(values, other, **out))
    result.eliminate_zeros()
    return result


def astype(m: Any, dtype: Any, casting: Any = "unsafe", copy: Any = True) -> Any:
    """To floats. SciPy's versions differ in whether they add up repeats before or after."""
    is_plain = isinstance(dtype, type | np.dtype) and isinstance(casting, str)
    require(is_plain and dtype in (float, np.float32, np.float64), "arguments")
    require(casting == "unsafe", "arguments")
    require(require_real(m) != dtype, "nothing to do")
    require(with_order(compressed(m)).order is Order.CANONICAL, "unsorted rows")
    return _mapped(m, partial(np.positive, dtype=dtype))
