"""scikit-learn's `utils.sparsefuncs`, and its `normalize`."""

from typing import Any

import numpy as np

from ..._formats.scipy_write import OWN_CLASSES, new_compressed
from ..._kernels.base.arrays import Array, allocate
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.concatenate import concatenate, copy_shifted
from ..._kernels.csr import (
    normalize_rows,
    product_to_dense,
    reduce_lines,
    without_repeats,
)
from ..._runtime import CHUNK, get_num_threads, over_chunks
from ..operands import (
    Declined,
    compressed,
    entries,
    require,
    require_finite,
    require_gain,
    require_quiet_underflow,
    require_size,
)

# The entries, or the cells, from which we are the faster.
_LEAST_MOMENTS, _LEAST_SCALED, _LEAST_NORMALIZED = 400_000, 1_000_000, 20_000
_PIECE = CHUNK // 4
_LEAST_CELLS = 500_000
_FLOATS = np.float32, np.float64
_SAFE = 1e15  # scikit-learn squares in float32, which is right within this factor of 1.


def _require_floats(X: Any, formats: str = "csr csc") -> None:
    require(type(X) in OWN_CLASSES and X.format in formats, "not CSR or CSC")
    require(X.dtype in _FLOATS, "dtype")


def _large_floats(X: Any, formats: str, least: int) -> Compressed:
    _require_floats(X, formats)
    require_size(entries(X), least)
    return compressed(X)


def _require_editable(X: Any) -> None:
    require(X.data.flags.carray, "read-only or strided")


def mean_variance_axis(
    X: Any, axis: Any, weights: Any = None, return_sum_weights: Any = False
) -> tuple[Array, ...]:
    is_plain = type(axis) is int and axis in (0, 1) and type(return_sum_weights) is bool
    require(is_plain and weights is None, "arguments")
    m = without_repeats(given := _large_floats(X, "csr csc", _LEAST_MOMENTS))
    require(m.nnz == given.nnz, "repeats")  # scikit-learn takes each for a cell of its own.
    require_finite(means := reduce_lines(m, "mean", axis, m.dtype))
    require_finite(variances := reduce_lines(m, "var", axis, m.dtype))
    # scikit-learn corrects for the rounding of the mean, which shows only in such a variance.
    is_slight = (variances > 0) & (np.sqrt(variances) < 1e-6 * abs(means))
    require(not is_slight.any(), "nearly constant")
    counts = np.full(len(means), m.shape[axis], m.dtype)
    return (means, variances, counts) if return_sum_weights else (means, variances)


def inplace_csr_column_scale(X: Any, scale: Any) -> None:
    """scikit-learn's own step, on several threads and in pieces that stay in the cache."""
    m = _large_floats(X, "csr", _LEAST_SCALED)
    require(type(scale) is np.ndarray and scale.shape == m.shape[1:], "shapes")
    require(scale.dtype in _FLOATS and not np.may_share_memory(scale, m.data), "arguments")
    _require_editable(X)
    require_gain(get_num_threads() > 1)
    # The values change in place, so it is shown beforehand that NumPy will not warn.
    require_quiet_underflow()
    sizes = over_chunks(lambda lo, hi: _size(m.data[lo:hi]), m.nnz, _PIECE)
    require(float(np.max(sizes)) * _size(scale) < float(np.finfo(m.dtype).max), "NaN or infinity")

    def task(lo: int, hi: int) -> None:
        X.data[lo:hi] *= scale.take(m.indices[lo:hi], mode="clip")

    over_chunks(task, m.nnz, _PIECE)


def _size(values: Array) -> float:
    return float(np.maximum(values.max(initial=0), -values.min(initial=0)))


def normalize(
    X: Any, norm: Any = "l2", *, axis: Any = 1, copy: Any = True, return_norm: Any = False
) -> Any:
    m = _large_floats(X, "csr", _LEAST_NORMALIZED)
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
