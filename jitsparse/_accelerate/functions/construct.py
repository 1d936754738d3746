"""`vstack`, `hstack`, `block_array`, `bmat` and `kron`, where the result is CSR or CSC."""

import itertools
from typing import Any

import numpy as np
import scipy.sparse

from ..._formats.scipy_write import new_compressed
from ..._kernels.base.arrays import INT32_MAX, writable
from ..._kernels.base.compressed import Borrowed
from ..._kernels.base.concatenate import concatenate
from ..._kernels.base.coords import Order
from ..._kernels.csr import kronecker, stack_minor, with_order
from ..operands import (
    ARITHMETIC,
    SPARSE,
    borrowed,
    compressed,
    is_matrix,
    require,
    require_arithmetic,
    require_finite,
    require_quiet_underflow,
    require_size,
)

# The entries in an average block from which we are the faster. Where blocks are only laid end to
# end, the gain is that of copying on several threads.
_LEAST_BLOCK, _LEAST_COPIED = 30_000, 600_000
_LEAST_KRON = 20_000
_LISTS = list, tuple


def vstack(blocks: Any, format: Any = None, dtype: Any = None) -> Any:
    require(type(blocks) in _LISTS, "arguments")
    return bmat([[m] for m in blocks], format, dtype)


def hstack(blocks: Any, format: Any = None, dtype: Any = None) -> Any:
    return bmat([blocks], format, dtype)


def block_array(blocks: Any, *, format: Any = None, dtype: Any = None) -> Any:
    return _join(blocks, format, dtype, "array")


def bmat(blocks: Any, format: Any = None, dtype: Any = None) -> Any:
    return _join(blocks, format, dtype, None)


def _class_for(format: str, operands: list[Any], kind: str | None = None) -> Any:
    kind = kind or ("matrix" if all(map(is_matrix, operands)) else "array")
    return getattr(scipy.sparse, f"{format}_{kind}")


def _require_narrow(m: Any) -> None:
    """SciPy's versions differ in which of their arrays makes the result's indices wide."""
    require(m.ndim == 2, "not two axes")
    arrays = m.coords if m.format == "coo" else [m.offsets if m.format == "dia" else m.indptr]
    require(all(array.dtype == np.int32 for array in arrays), "index dtype")


def _join(grid: Any, format: Any, dtype: Any, kind: str | None) -> Any:
    require(type(grid) in _LISTS and all(type(row) in _LISTS for row in grid), "arguments")
    given = [m for row in grid for m in row if m is not None]
    require(given and all(type(m) in SPARSE for m in given), "the blocks' types")
    require_size((entries := sum(m.data.size for m in given)) // len(given), _LEAST_BLOCK)
    require(isinstance(format, str | None) and dtype is None, "arguments")
    require(len(set(map(len, grid))) == 1, "shapes")
    for m in given:
        _require_narrow(m)
    # Unless all blocks have the result's format, SciPy goes by way of COO and adds up repeats.
    formats, dtypes = {m.format for m in given}, {m.dtype for m in given}
    is_direct = len(given) == len(grid) * len(grid[0]) and formats == {format or given[0].format}
    format = given[0].format if is_direct else format
    require(format in ("csr", "csc"), "a result that is not CSR or CSC")
    require(len(dtypes) == 1 or (is_direct and dtypes <= ARITHMETIC), "dtype")
    require(is_direct or dtypes <= ARITHMETIC, "dtype")
    if is_direct and (len(grid[0]) if format == "csr" else len(grid)) == 1:
        require_size(entries // len(given), _LEAST_COPIED)
    heights, widths = _sides(grid, 0), _sides(list(zip(*grid, strict=True)), 1)
    shape, dtype = (sum(heights), sum(widths)), np.result_type(*dtypes)
    require(max(entries, *shape) <= INT32_MAX, "index dtype")

    cls = _class_for(format, given, kind)
    parts = [
        [
            borrowed(cls((height, width), dtype=dtype) if m is None else m.asformat(format))
            for m, width in zip(row, widths, strict=True)
        ]
        for row, height in zip(grid, heights, strict=True)
    ]
    result = new_compressed(cls, shape, *_stacked(parts, format, dtype))
    if not is_direct:
        result.sum_duplicates()
    return result


def _sides(lines: Any, axis: int) -> list[int]:
    """The height of each row of blocks, or the width of each column."""
    sides = [{m.shape[axis] for m in line if m is not None} for line in lines]
    require(all(len(side) == 1 for side in sides), "shapes")
    return [side.pop() for side in sides]


def _stacked(grid: list[list[Borrowed]], format: str, dtype: np.dtype[Any]) -> list[Any]:
    """The `indptr`, `indices` and `data` of the whole, in new arrays."""
    lines: Any = grid if format == "csr" else list(zip(*grid, strict=True))
    is_wide = len(lines[0]) > 1
    parts = [stack_minor([m.owned() for m in own], dtype) if is_wide else own[0] for own in lines]
    starts = list(itertools.accumulate((m.nnz for m in parts[:-1]), initial=0))
    pointers = [np.zeros(1, np.int32), *(m.indptr[1:] for m in parts)]
    indptr = concatenate(pointers, np.int32, [0, *starts])
    if is_wide and len(parts) == 1 and parts[0].nnz:
        return [indptr, writable(parts[0].indices), writable(parts[0].data)]
    indices, data = [m.indices for m in parts], [m.data for m in parts]
    return [indptr, concatenate(indices), concatenate(data, dtype)]


def kron(A: Any, B: Any, format: Any = None) -> Any:
    require(type(A) in SPARSE and type(B) in SPARSE, "the operands' types")
    require_size(A.data.size * B.data.size, _LEAST_KRON)
    require(isinstance(format, str) and format in ("csr", "csc"), "a result that is not CSR or CSC")
    _require_narrow(A)
    _require_narrow(B)
    require_quiet_underflow()
    dtype = require_arithmetic(A, B)
    a, b = (with_order(compressed(m.asformat(format))) for m in (A, B))
    require(a.order is b.order is Order.CANONICAL, "unsorted rows")
    require(all(m.format != "coo" or m.nnz == x.nnz for m, x in ((A, a), (B, b))), "repeats")
    sizes = a.nnz * b.nnz, a.shape[0] * b.shape[0], a.shape[1] * b.shape[1]
    require(sizes[0], "an empty result")
    require(max(sizes) <= INT32_MAX, "index dtype")
    indptr, indices, data, shape, _, _ = kronecker(a.astype(dtype), b.astype(dtype))
    require_finite(data)
    result = new_compressed(_class_for(format, [A, B]), shape, indptr.astype("i"), indices, data)
    result.has_canonical_format = True
    return result
