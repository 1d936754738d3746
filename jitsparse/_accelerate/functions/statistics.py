"""scikit-learn's `utils.sparsefuncs`, and its `normalize`."""

from typing import Any

import numpy as np

from ..._formats.scipy_write import OWN_CLASSES, new_compressed
from ..._kernels.base.arrays import Array, allocate, frozen
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.concatenate import concatenate, copy_shifted
from ..._kernels.csr import (
    normalize_rows,
    product_to_dense,
    reduce_lines,
    scale_lines,
    without_repeats,
)
from ..operands import (
    Declined,
    compressed,
    entries,
    require,
    require_finite,
    require_quiet_underflow,
    require_size,
)

_LEAST = 100_000
_LEAST_CELLS = 500_000
_FLOATS = np.float32, np.float64
_SAFE = 1e15  # scikit-learn squares in float32, which is right within this factor of 1.


def _require_floats(X: Any, formats: str = "csr csc") -> None:
    require(type(X) in OWN_CLASSES and X.format in formats, "not CSR or CSC")
    require(X.dtype in _FLOATS, "dtype")


def _large_floats(X: Any, formats: str = "csr csc") -> Compressed:
    _require_floats(X, formats)
    require_size(entries(X), _LEAST)
    return compressed(X)


def _require_editable(X: Any) -> None:
    require(X.data.flags.carray, "read-only or strided")


def mean_variance_axis(
    X: Any, axis: Any, weights: Any = None, return_sum_weights: Any = False
) -> tuple[Array, ...]:
    is_plain = type(axis) is int and axis in (0, 1) and type(return_sum_weights) is bool
    require(is_plain and weights is None, "arguments")
    m = without_repeats(given := _large_floats(X))
    require(m.nnz == given.nnz, "repeats")  # scikit-learn takes each for a cell of its own.
    require_finite(means := reduce_lines(m, "mean", axis, m.dtype))
    require_finite(variances := reduce_lines(m, "var", axis, m.dtype))
    # scikit-learn corrects for the rounding of the mean, which shows only in such a variance.
    is_slight = (variances > 0) & (np.sqrt(variances) < 1e-6 * abs(means))
    require(not is_slight.any(), "nearly constant")
    counts = np.full(len(means), m.shape[axis], m.dtype)
    return (means, variances, counts) if return_sum_weights else (means, variances)


def _scale(X: Any, scale: Any, axis: int) -> None:
    m = _large_floats(X, "csr")
    require(type(scale) is np.ndarray and scale.shape == (m.shape[axis],), "shapes")
    require(scale.dtype in _FLOATS, "dtype")
    _require_editable(X)
    require_quiet_underflow()
    # Nothing is changed before the result is known to be one that NumPy would not warn of.
    with np.errstate(over="ignore"):
        values = scale_lines(m.check(), frozen(scale), axis).astype(m.dtype, copy=False)
    require_finite(values)
    copy_shifted(values, 0, X.data)


def inplace_csr_row_scale(X: Any, scale: Any) -> None:
    _scale(X, scale, 0)


def inplace_csr_column_scale(X: Any, scale: Any) -> None:
    _scale(X, scale, 1)


def normalize(
    X: Any, norm: Any = "l2", *, axis: Any = 1, copy: Any = True, return_norm: Any = False
) -> Any:
    m = _large_floats(X, "csr")
    require(isinstance(norm, str) and norm in ("l1", "l2"), "arguments")
    require(type(axis) is int and axis == 1 and return_norm is False, "arguments")
    _require_editable(X)
    if (values := normalize_rows(m, norm)) is None:
        raise Declined("NaN, or extreme values")
    firsts = m.indptr[:-1][m.lengths() > 0]
    with np.errstate(all="ignore"):
        norms = m.data[firsts] / values[firsts]
    require(((norms > 1 / _SAFE) & (norms < _SAFE)).all(), "NaN, or extreme values")
    if copy:
        return new_compressed(type(X), X.shape, X.indptr.copy(), concatenate([X.indices]), values)
    copy_shifted(values, 0, X.data)
    return X


def sparse_matmul_to_dense(A: Any, B: Any, out: Any = None) -> Array:
    for m in A, B:
        _require_floats(m)
    require(A.ndim == B.ndim == 2 and A.shape[1] == B.shape[0], "shapes")
    require(A.dtype == B.dtype and out is None, "arguments")
    shape = A.shape[0], B.shape[1]
    require_size(shape[0] * shape[1] + A.nnz * B.nnz // (A.shape[1] or 1), _LEAST_CELLS)
    require(shape[0] > 1 and "csr" in (A.format, B.format), "no faster here")
    a, b = compressed(A.tocsr()), compressed(B.tocsr())
    product_to_dense(a, b, out := allocate(shape, A.dtype))
    return out
