"""``@``, and a matrix's ``*``."""

from typing import Any

import numpy as np

from .._kernels.base.arrays import Array, frozen
from .._kernels.base.compressed import Compressed
from .._kernels.base.coords import Order
from .._kernels.coo import coo_times_dense
from .._kernels.csr import (
    SparseProduct,
    has_zeros,
    keep_entries,
    looks_unsorted,
    scale_lines,
    sum_along,
    times_dense,
    with_order,
)
from .._ops.numbering import is_affordable
from .operands import (
    SPARSE,
    answer,
    borrowed,
    compressed,
    coordinates,
    entries,
    is_banded,
    require,
    require_arithmetic,
    require_gain,
    require_narrow_if_matrix,
    unless_coo,
)

_REUSE = 16  # Entries for each row and column, below which scattering gains nothing.


def work(m: Any, other: Any = None, /, *_: Any) -> int:
    """In entries of a product with a vector."""
    if type(other) is np.ndarray:
        width = other.size // (len(other) or 1) if other.ndim == 2 else 1
        return entries(m) * min(width, 8)
    return 8 * (entries(m) + entries(other)) if type(other) in SPARSE else 0


def work_from_right(m: Any, other: Any = None, /, *_: Any) -> int:
    return work(m, other.T) if type(other) is np.ndarray else 0


def matmul(m: Any, other: Any, /) -> Any:
    if type(other) is np.ndarray:
        return _times_dense(m, other, transposed=False)
    require(type(other) in SPARSE, "the other operand's type")
    return _times_sparse(m, other)


def rmatmul(m: Any, other: Any, /) -> Any:
    require(type(other) is np.ndarray, "the other operand's type")
    return _times_dense(m, other.T, transposed=True).T


def _times_dense(m: Any, dense: Array, transposed: bool) -> Array:
    require(m.ndim == 2 and dense.ndim in (1, 2) and m.format != "dia", "not two axes")
    rows, depth = m.shape[::-1] if transposed else m.shape
    require(len(dense) == depth and dense.size, "shapes")
    dtype = require_arithmetic(m, dense)
    is_vector = dense.size == len(dense)
    require(dtype.kind == "f" or is_vector, "dtype")
    if m.format == "coo":
        require(not is_vector, "no faster here")
        require_gain(dense.size >= 8 * len(dense) and m.nnz >= _REUSE * max(m.shape))
        return coo_times_dense(coordinates(m), dense, transposed, dtype)
    if (m.format == "csc") != transposed:  # The terms are scattered, into totals for each thread.
        require_gain(m.nnz >= _REUSE * max(m.shape))
    if not is_vector:
        record = compressed(m)
        return times_dense(record.T if transposed else record, dense, dtype, total=dtype)
    out, vector = np.empty((rows, *dense.shape[1:]), dtype), frozen(dense.ravel(), dtype)
    is_done = sum_along(borrowed(m), int(not transposed), vector, out.ravel(), as_scipy=True)
    require(is_done, "a damaged matrix, or one very long row")
    return out


def _times_sparse(m: Any, other: Any) -> Any:
    require(m.ndim == other.ndim == 2 and m.shape[1] == other.shape[0], "shapes")
    require(not (m.format == other.format == "dia"), "no faster here")
    require_narrow_if_matrix(m, other)
    if not any(x.shape == (x.nnz, x.nnz) for x in (m, other)):  # Neither is a diagonal.
        gathered = m if m.format == "csc" else other
        require_gain(gathered.nnz >= 2 * m.shape[1] and not is_banded(gathered))
    dtype, m = require_arithmetic(m, other), unless_coo(m)
    other = other.asformat(m.format)
    a, b = compressed(m), compressed(other)
    result = _scaled(a, b, 0) or _scaled(b, a, 1)
    if result is None:
        left, right = (b.T, a.T) if a.major_axis else (a, b)
        require(is_affordable(right.n_minor, a.nnz + b.nnz), "mostly empty columns")
        product = SparseProduct(left.check(), right.check(), dtype, as_scipy=True)
        require(product.longest, "an empty result")
        result = product.whole().T if a.major_axis else product.whole()
    return answer(type(m), result, m, other)


def _scaled(diagonal: Compressed, m: Compressed, axis: int) -> Compressed | None:
    """The product if one operand is a full diagonal, and the other is canonical."""
    n = diagonal.nnz
    if diagonal.shape != (n, n) or m.nnz == 0 or diagonal.indices[-1] != n - 1:
        return None
    if not np.array_equal(diagonal.indices, diagonal.indptr[:-1]) or diagonal.lengths().max() > 1:
        return None
    if looks_unsorted(m) or (m := with_order(m)).order is not Order.CANONICAL:
        return None
    m = m.with_values(scale_lines(m, diagonal.data, axis))
    return keep_entries(m, m.data != 0) if has_zeros(m.data) else m
