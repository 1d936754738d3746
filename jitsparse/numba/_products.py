"""Products and sums."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
from numba import types

from .._formats.narrow import is_narrow
from .._kernels.base.arrays import Array, total_type
from .._kernels.base.intrinsics import copy_range
from .._kernels.base.offsets import ROW_COST, runs_of_task
from .._kernels.coo.sum_scalars import sum_shuffled
from .._kernels.csr.spgemm import count_row_products, multiply_rows
from .._kernels.csr.spmm import gather_loop
from .._kernels.csr.spmm_scatter import scatter_loop
from .._kernels.csr.spmv import plan_gather, scatter_vector
from .._kernels.reduce import REDUCTIONS
from .._runtime import TASK, count_private_tasks, count_tasks, routine, run_tasks, threads_for
from .._runtime.tuning import SHORT_ROW
from .._tensor.functions import coalesce
from ._arrays import BadValue, allocate, as_type, check_integer, filled, is_none, numbers_of
from ._checks import check_matrix, checked, finished, own_indptr, raise_damage
from ._formats import as_csr, entries, merged_if_bools, transposed
from ._internals import by_type, compiled_as, driver, method, refuse
from ._types import CLASSES, CompressedType, SparseType, maker

_MISMATCH = "the last axis of a must match the first of b, got shapes {} and {}"


@by_type
def _terms(m: Any) -> Any:
    """`m`, `checked` and fit for a sum that takes each entry on its own."""
    return (lambda m: checked(merged_if_bools(m))) if m.dtype.kind == "b" else checked(m)


@by_type
def _along_rows(m: Any, vector: Any, dtype: Any) -> Any:
    """``m @ vector`` of a `checked` matrix, or with None the sums of its rows."""
    result, has_vector = np.dtype(dtype.dtype.name), not is_none(vector)
    factors = numbers_of(vector, "the vector") if has_vector else None
    short, zero = plan_gather(m.dtype, factors, result, True, True)
    long, total = plan_gather(m.dtype, factors, result, True, False)[0], total_type(result)

    def gather(m: Any, vector: Array | None, dtype: Any) -> Array:
        (rows, columns), nnz = m.shape, len(m.data)
        out, tasks = np.empty(rows, dtype), count_tasks(nnz + ROW_COST * rows)
        rest = m.data, vector, columns, nnz, zero, out, tasks, threads_for(tasks)
        if not has_vector:
            is_sound = long(m.indptr, None, *rest)
        elif nnz < SHORT_ROW * rows:
            is_sound = short(m.indptr, m.indices, *rest)
        else:
            is_sound = long(m.indptr, m.indices, *rest)
        if not is_sound:
            raise_damage(m)
        return out

    def scatter(m: Any, vector: Array | None, dtype: Any) -> Array:
        tasks = count_private_tasks(len(m.data), m.shape[0], 1, 2 * TASK)
        out, others = allocate(m.shape[:1], dtype), np.empty((tasks - 1, m.shape[0]), dtype)
        arrays = m.indptr, m.indices, m.data, vector, out, others, out
        if not scatter_vector(*arrays, threads_for(tasks)):
            raise_damage(m)
        return out

    def add_entries(m: Any, vector: Array | None, dtype: Any) -> Array:
        totals = filled(m.shape[:1], 0, total)
        if not sum_shuffled(m.coords[0], m.data, m.coords[1], vector, totals):
            raise_damage(m)
        return as_type(totals, dtype)

    return {"csr": gather, "csc": scatter, "coo": add_entries}[m.format]


@functools.cache
def _panel_product(format: str, lanes: int) -> Callable[..., bool]:
    """``out = m @ dense`` for floats that are at least `lanes` wide, two blocks at a time."""
    gather, scatter = gather_loop(2, lanes), scatter_loop(2, lanes)

    def by_gathering(m: Any, dense: Array, zero: Any, out: Array) -> bool:
        panel = min(out.shape[1], 2 * lanes)
        tasks = count_tasks((len(m.data) + ROW_COST * len(out)) * (out.shape[1] // 8 + 1))
        arrays = m.indptr, m.indices, m.data, dense
        return gather(*arrays, panel, 0, zero, out, tasks, threads_for(tasks))

    def by_scattering(m: Any, dense: Array, zero: Any, out: Array) -> bool:
        width, tasks = out.shape[1], count_private_tasks(len(m.data), len(out), 2, 2 * TASK)
        panel, totals = min(width, 2 * lanes), allocate((tasks, len(out), 2 * lanes), type(zero))
        arrays, is_sound = (m.indptr[:-1], m.indptr[1:], m.indices, m.data, dense), True
        for start in range(0, width, panel):
            rest = panel, 0, 0, totals[0], totals[1:], out, threads_for(tasks)
            is_sound &= scatter(*arrays, min(start, width - panel), *rest)
        return is_sound

    return driver(by_gathering if format == "csr" else by_scattering)


@by_type
def _times_table(m: Any, dense: Any, dtype: Any) -> Any:
    """``m @ dense`` for a matrix of any format, and a dense one."""
    result, is_compressed = np.dtype(dtype.dtype.name), isinstance(m, CompressedType)
    format, are_floats = m.format if is_compressed else "csr", result.kind == "f"
    in_format = checked if is_compressed else as_csr
    narrow, wide = _panel_product(format, 2), _panel_product(format, 8)
    make, zero = maker(m.class_for(format)), np.float64(0) if m.is_tensor else result.type(0)

    def multiply(m: Any, dense: Array, dtype: Any) -> Array:
        out = allocate((m.shape[0], dense.shape[1]), dtype)
        if are_floats:
            if dense.shape[1] > 1:
                rows = in_format(m)
                own = make((as_type(rows.data, dtype), rows.indices, rows.indptr, rows.shape))
                arguments = own, as_type(dense, dtype), zero, out
                if not (wide(*arguments) if dense.shape[1] >= 8 else narrow(*arguments)):
                    raise_damage(own)
                return out
        for column in range(dense.shape[1]):
            sums = _along_rows(m, as_type(dense[:, column], dense.dtype), dtype)
            for row in range(len(out)):
                out[row, column] = sums[row]
        return out

    return multiply


@routine
def _multiply_part(
    task: int,
    count: int,
    a: Any,
    b: Any,
    products: Array,
    room: Array,
    backwards: bool,
    scratch: tuple[Array, Array],
    outs: tuple[Array, Array, Array],
) -> bool:
    """Each task has the room of its rows and one place more, and counts their ends from there."""
    (lo, hi), (ends, indices, data) = runs_of_task(room, task, count), outs
    own, rows = slice(room[lo] + task, room[hi] + task + 1), (a[0][lo : hi + 1], a[1], a[2])
    totals, touched = scratch[0][task], scratch[1][task]
    for column in range(len(totals)):
        totals[column] = 0
    return multiply_rows(
        rows, b, products[lo:hi], backwards, totals, touched, ends[lo:hi], indices[own], data[own]
    )


@driver
def _times_rows(a: Any, b: Any, dtype: Any, total: Any, index: Any, as_scipy: bool) -> Any:
    """``a @ b`` for `checked` CSR."""
    rows, columns, nnz = a.shape[0], b.shape[1], len(a.data)
    left, right = (own_indptr(a.indptr, nnz), a.indices, a.data), (b.indptr, b.indices, b.data)
    products, room, tasks = np.empty(rows, np.int64), np.empty(rows + 1, np.int64), count_tasks(nnz)
    counted = left[0], a.indices, b.indptr, len(b.data), products
    if not count_row_products(*counted, tasks, threads_for(tasks)):
        own_indptr(b.indptr, len(b.data))
        raise_damage(a)
    room[0] = 0
    for row in range(rows):
        room[row + 1] = room[row] + min(products[row], columns)
    tasks = threads_for(count_tasks(room[rows]))  # No bit depends on the tasks here.
    scratch = allocate((tasks, columns), total), allocate((tasks, columns), index)
    indptr, size = np.empty(rows + 1, np.int64), room[rows] + tasks
    outs = indptr[1:], np.empty(size, index), np.empty(size, dtype)
    arguments = left, right, products, room, as_scipy, scratch, outs
    if not run_tasks(_multiply_part, tasks, tasks, arguments):
        raise_damage(b)
    indptr[0] = 0
    for task in range(tasks):
        lo, hi = runs_of_task(room, task, tasks)
        for row in range(lo, hi):
            indptr[row + 1] += indptr[lo]
        copy_range(outs[1], room[lo] + task, indptr[hi] - indptr[lo], outs[1], indptr[lo])
        copy_range(outs[2], room[lo] + task, indptr[hi] - indptr[lo], outs[2], indptr[lo])
    indices, data = outs[1][: indptr[rows]].copy(), outs[2][: indptr[rows]].copy()
    return finished(a, indptr, indices, data, (rows, columns))


def check_operands(a: SparseType, b: SparseType, operation: str) -> None:
    check_matrix(a, operation)
    check_matrix(b, operation)
    if a.is_tensor != b.is_tensor:
        refuse(f"{operation} of a SparseTensor and a SciPy matrix", "convert one, as with tocsr")


@by_type
def in_class_of(m: Any, rows: Any) -> Any:
    """A result that was computed as CSR or CSC. Only a tensor's is converted."""
    make = maker(m.cls)

    def as_tensor(m: Any, rows: Any) -> Any:
        x = entries(rows)
        return make((x.data, x.coords, x.shape))

    return as_tensor if m.is_tensor else lambda m, rows: rows


def _product_dtype(m: SparseType, other: np.dtype[Any]) -> np.dtype[Any]:
    check_matrix(m, "a product")
    if is_narrow(dtype := np.promote_types(m.dtype, other)) and m.is_tensor:
        refuse(f"a product of a SparseTensor in {dtype}", "widen the values first")
    return dtype


def _sparse_product(a: SparseType, b: SparseType) -> Any:
    check_operands(a, b, "a product")
    dtype, index = _product_dtype(a, b.dtype), np.promote_types(a.index_dtype, b.index_dtype)
    as_scipy, is_csc = not a.is_tensor, a.format == "csc"
    total, make = dtype if as_scipy else np.dtype(total_type(dtype)), maker(a.class_for("csc"))

    def multiply(a: Any, b: Any) -> Any:
        if a.shape[1] != b.shape[0]:
            raise BadValue(_MISMATCH, a.shape, b.shape)
        if is_csc:
            left, right = as_csr(transposed(b)), as_csr(transposed(a))
            m = _times_rows(left, right, dtype, total, index, as_scipy)
            return make((m.data, m.indices, m.indptr, m.shape[::-1]))
        first, second = as_csr(merged_if_bools(a)), as_csr(merged_if_bools(b))
        return in_class_of(a, _times_rows(first, second, dtype, total, index, as_scipy))

    return multiply


@compiled_as(operator.matmul)
@compiled_as(operator.imatmul)
def _matmul(a: Any, b: Any) -> Any:
    if isinstance(a, SparseType) and isinstance(b, SparseType):
        return _sparse_product(a, b)
    if not (is_left := isinstance(a, SparseType)) and not isinstance(b, SparseType):
        return None
    m, dense = (a, b) if is_left else (b, a)
    dtype = _product_dtype(m, numbers_of(dense, "a product with an operand"))
    if dense.ndim > 2:
        refuse(f"a product with a {dense.ndim}-D array")
    is_vector = dense.ndim == 1

    def multiply(a: Any, b: Any) -> Array:
        if a.shape[-1] != b.shape[0]:
            raise BadValue(_MISMATCH, a.shape, b.shape)
        if is_left:
            if is_vector:
                return _along_rows(_terms(a), as_type(b, b.dtype), dtype)
            return _times_table(_terms(a), b, dtype)
        if is_vector:
            return _along_rows(_terms(transposed(b)), as_type(a, a.dtype), dtype)
        return _times_table(_terms(transposed(b)), a.T, dtype).T

    return multiply


@method(SparseType, "dot")
def _dot(m: Any, other: Any) -> Any:
    if isinstance(other, types.Number | types.Boolean):
        return lambda m, other: m * other
    return lambda m, other: m @ other


_make_row = maker(CLASSES["csr_array"])
_SUM_MERGES = scipy.sparse.coo_array(([True, True], ([0, 0], [0, 0]))).sum() == 1
"""Whether this SciPy merges repeats before it sums a whole matrix, so that bools count once."""


@method(SparseType, "sum", prefer_literal=True)
def _sum(m: Any, axis: Any = None) -> Any:
    dtype = REDUCTIONS["sum"].dtype(m.dtype)
    terms = coalesce if m.dtype.kind == "b" and (m.is_tensor or _SUM_MERGES) else checked

    def of_all(m: Any, axis: None = None) -> Any:
        data = terms(m).data
        indptr = np.arange(2) * len(data)
        return _along_rows(_make_row((data, indptr[:0], indptr, (1, 0))), None, dtype)[0]

    if is_none(axis):
        return of_all
    check_integer(axis, "axis")
    check_matrix(m, "a sum over one axis")
    if m.is_matrix:
        array = m.cls.__name__.replace("matrix", "array")
        refuse(f"the np.matrix that {m.cls.__name__}.sum(axis) returns", f"use {array}")
    known = getattr(axis, "literal_value", None)
    may_keep_rows, may_keep_columns = known not in (0, -2), known not in (1, -1)

    def over_axis(m: Any, axis: Any = None) -> Array:
        if may_keep_rows:
            if axis in (1, -1):
                return _along_rows(_terms(m), None, dtype)
        if may_keep_columns:
            if axis in (0, -2):
                return _along_rows(_terms(transposed(m)), None, dtype)
        raise BadValue("axis is {}, but a matrix has two", axis)

    return over_axis
