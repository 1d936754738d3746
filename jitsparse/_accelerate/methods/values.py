"""Methods that keep the stored cells, and compute a new value for each."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._formats.scipy_write import new_compressed
from ..._kernels.base.arrays import Array
from ..._kernels.base.concatenate import concatenate
from ..._kernels.base.coords import Order
from ..._kernels.csr import with_order
from ..._runtime import CHUNK, over_chunks
from ..operands import Declined, borrowed, compressed, require

_SCALARS = int, float, np.float32, np.float64, np.int32, np.int64
_PIECE = CHUNK // 8  # So many values stay in the cache, on their way from NumPy to the result.


def _mapped(m: Any, function: Callable[[Array], Array]) -> Any:
    """NumPy computes the values as it does for SciPy, but on several threads.

    Where it would warn or raise, SciPy is left to do that.
    """
    record = borrowed(m)
    quiet = {kind: "ignore" if mode == "ignore" else "raise" for kind, mode in np.geterr().items()}

    def task(lo: int, hi: int) -> None:
        for at in range(lo, hi, _PIECE):
            data[at : at + _PIECE] = function(record.data[at : at + _PIECE])

    try:
        with np.errstate(**quiet):  # type: ignore[arg-type]
            dtype = function(record.data[:1]).dtype
            require(dtype.char in "?bBhHiIlLqQfdFD", "dtype")
            data = np.empty(record.nnz, dtype)
            over_chunks(task, record.nnz, CHUNK << min((record.nnz >> 21).bit_length(), 2))
    except FloatingPointError:
        raise Declined("NaN or infinity") from None
    return _with_values(m, data)


def _with_values(m: Any, data: Array) -> Any:
    return new_compressed(type(m), m.shape, m.indptr.copy(), concatenate([m.indices]), data)


def _merged(m: Any) -> Any:
    """SciPy first adds up the repeats of `m` itself."""
    borrowed(m)
    m.sum_duplicates()
    return m


def ufunc(function: np.ufunc, m: Any) -> Any:
    return _mapped(_merged(m), function)


def power(m: Any, n: Any, dtype: Any = None) -> Any:
    require(type(n) in _SCALARS and 0 < n < 128 and dtype is None, "arguments")
    return _mapped(_merged(m), lambda values: values**n)


def compare(function: np.ufunc, m: Any, other: Any, /) -> Any:
    """With a number, where the absent cells give False."""
    require(type(other) in _SCALARS and abs(other) < 2**63, "the other operand's type")
    require(not function(0, other), "a dense result")
    result = _mapped(_merged(m), lambda values: function(values, other))
    result.eliminate_zeros()
    return result


def copy(m: Any) -> Any:
    return _with_values(m, concatenate([borrowed(m).data]))


def astype(m: Any, dtype: Any, casting: Any = "unsafe", copy: Any = True) -> Any:
    """To floats. SciPy's versions differ in whether they add up repeats before or after."""
    is_plain = isinstance(dtype, type | np.dtype) and isinstance(casting, str)
    require(is_plain and dtype in (float, np.float32, np.float64), "arguments")
    require(casting == "unsafe" and m.dtype.kind != "c", "arguments")
    require(m.dtype != dtype, "nothing to do")
    require(with_order(compressed(m)).order is Order.CANONICAL, "unsorted rows")
    return _mapped(m, lambda values: values.astype(dtype))
