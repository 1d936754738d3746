"""Products of BSR. With blocks of one cell, as pyamg makes them, it is CSR by another name."""

from typing import Any

import numpy as np
import scipy.sparse

from ..._formats.scipy_write import new_compressed
from ..._kernels.base.arrays import Array, allocate
from ..._kernels.csr import bsr_matvec
from ..operands import SPARSE, Arguments, require, sibling
from . import products

_BSR = {cls for name, cls in vars(scipy.sparse).items() if name in ("bsr_array", "bsr_matrix")}
_SETUP = 3  # How many times more work it takes to repay the longer way to the kernels.


def work(m: Any, arguments: Arguments) -> int:
    other: Any = arguments[0] if arguments else None
    if type(other) is np.ndarray:
        return (m.data.size - len(m.indptr)) // _SETUP
    return products.work_with_sparse(m, other) // _SETUP if _has_rows(other) else 0


def _has_rows(m: Any) -> bool:
    return type(m) in _BSR or (type(m) in SPARSE and m.format == "csr")


def _as_csr(m: Any) -> Any:
    if m.format == "csr":
        return m
    require(m.data.shape[1:] == (1, 1), "blocks of several cells")
    return new_compressed(sibling(m, "csr"), m.shape, m.indptr, m.indices, m.data.reshape(-1))


def matmul(m: Any, other: Any, /) -> Any:
    if type(other) is np.ndarray:
        is_csr = m.data.shape[1:] == (1, 1)
        return products.matmul(_as_csr(m), other) if is_csr else _times_vector(m, other)
    require(_has_rows(other), "the other operand's type")
    result = products.matmul(_as_csr(m), _as_csr(other))
    arrays = result.data.reshape(-1, 1, 1), result.indices, result.indptr
    return type(m)(arrays, shape=result.shape, blocksize=(1, 1))


def _times_vector(m: Any, vector: Array) -> Array:
    indptr, indices, blocks, (rows, columns) = m.indptr, m.indices, m.data, m.shape
    require(vector.shape in ((columns,), (columns, 1)) and rows and columns, "shapes")
    require(blocks.dtype == vector.dtype and blocks.dtype.str[1:] in ("f4", "f8"), "dtype")
    require(indptr.dtype == indices.dtype and indices.dtype in (np.int32, np.int64), "index dtype")
    require(
        blocks.dtype.isnative
        and blocks.ndim == 3
        and all(array.flags.c_contiguous for array in (indptr, indices, blocks))
        and indices.shape == (len(blocks),)
        and indptr.ndim == 1
        and (len(indptr) - 1) * blocks.shape[1] == rows
        and columns % (blocks.shape[2] or columns + 1) == 0,
        "unusual arrays",
    )
    out = allocate((rows, *vector.shape[1:]), blocks.dtype)
    if not bsr_matvec(indptr, indices, blocks, vector.ravel(), out):
        raise ValueError("the indices or the indptr of this BSR matrix are out of bounds")
    return out
