"""``@``, and a matrix's ``*``."""

import itertools
from typing import Any

import numpy as np

from ..._kernels.base.arrays import Array, Shape
from ..._kernels.base.compressed import Borrowed, Compressed
from ..._kernels.base.coords import Order
from ..._kernels.coo import coo_times_dense
from ..._kernels.csr import (
    SparseProduct,
    has_zeros,
    keep_entries,
    looks_unsorted,
    scale_lines,
    times_dense,
    with_order,
)
from ..._ops.algebra.vector_product import times_vector
from ..._ops.numbering import is_affordable
from ..operands import (
    SPARSE,
    Arguments,
    answer,
    borrowed,
    coordinates,
    is_banded,
    require,
    require_arithmetic,
    require_finite,
    require_gain,
    require_narrow_if_matrix,
    unless_coo,
    unmapped,
)

LEAST = 20_000
"""The work from which a product is served."""
_FLOAT_PAIRS = frozenset(itertools.product(map(np.dtype, "fdFD"), repeat=2))
_SETUP = 3  # How many times more work it takes to repay the planning, if no operand is a vector.
_REUSE = 11  # Entries for each row of the result, below which scattering gains nothing.
_FEW_LINES = 100
# Multiplications, in all and for each line of the result, from which banded products gain too.
_LEAST_BANDED, _LONG_LINE = 20_000_000, 100
_LEAST_COO = 250_000  # Entries from which COO's longer way to the kernels is repaid.


def work(m: Any, arguments: Arguments, axis: int = 0) -> int:
    """In entries of a product with a vector. `axis` is the one of `m` that the result keeps."""
    other = arguments[0] if arguments else None
    if type(other) is not np.ndarray:
        return work_with_sparse(m, other) if type(other) in SPARSE else 0
    data, shape = m.data, m.shape
    if len(shape) != 2:
        return 0
    size = data.size - len(m.indptr) - shape[axis]  # Empty lines cost us more than they do SciPy.
    if other.ndim == 2 and (width := other.shape[1]) != 1:
        if m.format != ("csr", "csc")[axis] and size < _REUSE * shape[axis] + LEAST:
            return 0  # The terms are scattered, and each thread needs its own totals.
        return size * (width if width < 8 else 8) // _SETUP
    if -_FEW_LINES < size < LEAST and data.size and (data.dtype, other.dtype) in _FLOAT_PAIRS:
        return LEAST  # The shortest path wins at any size.
    return size


def work_without_rows(m: Any, arguments: Arguments) -> int:
    """COO and DIA have no loop of ours for a vector, nor DIA for a dense matrix."""
    other = arguments[0] if arguments else None
    if type(other) is not np.ndarray:
        return work_with_sparse(m, other) if type(other) in SPARSE else 0
    return m.data.size if other.ndim == 2 and m.data.size > _LEAST_COO else 0


def work_with_sparse(m: Any, other: Any) -> int:
    """From an estimate of the multiplications, which leaves out the rows that are never read."""
    return m.data.size * other.data.size // (m.shape[-1] or 1) // _SETUP


def work_from_right(m: Any, arguments: Arguments) -> int:
    other = arguments[0] if arguments else None
    if type(other) is not np.ndarray:
        return 0
    return work_without_rows(m, (other.T,)) if m.format == "coo" else work(m, (other.T,), 1)


def matmul(m: Any, other: Any, /) -> Any:
    if type(other) is np.ndarray:
        out = times_vector(m, other, True)
        return _times_dense(m, other, False) if out is None else out
    require(type(other) in SPARSE, "the other operand's type")
    return _times_sparse(m, other)


def rmatmul(m: Any, other: Any, /) -> Any:
    require(type(other) is np.ndarray, "the other operand's type")
    return _times_dense(m, other.T, True).T


def _times_dense(m: Any, dense: Array, transposed: bool) -> Array:
    is_float = (m.dtype, dense.dtype) in _FLOAT_PAIRS
    dtype = np.result_type(m.dtype, dense.dtype) if is_float else require_arithmetic(m.data, dense)
    if m.format in ("coo", "dia"):
        return _coo_times_dense(m, dense, transposed, dtype)
    record = borrowed(unmapped(m))
    record = record.T if transposed else record
    if dense.shape != record.shape[1:]:
        _require_matrix_for(record.shape, dense, dtype)
    return times_dense(record, dense, dtype, True)


def _require_matrix_for(shape: Shape, dense: Array, dtype: np.dtype[Any]) -> None:
    require(dense.ndim == 2 and len(dense) == shape[1] and dense.size, "shapes")
    require(dtype.kind == "f" or dense.shape[1] == 1, "dtype")


def _coo_times_dense(m: Any, dense: Array, transposed: bool, dtype: np.dtype[Any]) -> Array:
    require(dense.ndim == 2 and dense.shape[1] > 1 and m.format == "coo", "no faster here")
    require_gain(dense.shape[1] >= 8 and m.data.size >= 16 * max(m.shape))
    x = coordinates(m)
    _require_matrix_for(x.shape[::-1] if transposed else x.shape, dense, dtype)
    if has_zeros(x.values):  # SciPy's loop for COO skips them, even beside a NaN.
        require_finite(dense)
    return coo_times_dense(x, dense, transposed, dtype)


def _times_sparse(m: Any, other: Any) -> Any:
    require(m.ndim == other.ndim == 2 and m.shape[1] == other.shape[0], "shapes")
    require(not (m.format == other.format == "dia"), "no faster here")
    require_narrow_if_matrix(m, other)
    if not any(x.shape == (x.nnz, x.nnz) for x in (m, other)):  # Neither is a diagonal.
        gathered, lines = (m, other.shape[1]) if m.format == "csc" else (other, m.shape[0])
        require_gain(gathered.nnz >= 2 * m.shape[1])
        is_heavy = m.nnz * other.nnz >= max(_LEAST_BANDED, _LONG_LINE * lines) * m.shape[1]
        require_gain(is_heavy or not is_banded(gathered))
    dtype, m = require_arithmetic(m, other), unless_coo(m)
    other = other.asformat(m.format)
    a, b = borrowed(m), borrowed(other)
    result = _scaled(a, b, 0) or _scaled(b, a, 1)
    if result is None:
        left, right = (b.T, a.T) if a.major_axis else (a, b)
        require(is_affordable(right.n_minor, a.nnz + b.nnz), "mostly empty columns")
        product = SparseProduct(left.owned(), right, dtype, as_scipy=True)
        require(product.longest, "an empty result")
        result = product.whole().T if a.major_axis else product.whole()
    return answer(type(m), result, m, other)


def _scaled(diagonal: Borrowed, m: Borrowed, axis: int) -> Compressed | None:
    """The product if one operand is a full diagonal, and the other is canonical."""
    n = diagonal.nnz
    if diagonal.shape != (n, n) or m.nnz == 0 or diagonal.indices[-1] != n - 1:
        return None
    if not np.array_equal(diagonal.indices, diagonal.indptr[:-1]) or diagonal.lengths().max() > 1:
        return None
    if looks_unsorted(m) or (m := with_order(m.owned())).order is not Order.CANONICAL:
        return None
    m = m.with_values(scale_lines(m, diagonal.data, axis))
    return keep_entries(m, m.data != 0) if has_zeros(m.data) else m
