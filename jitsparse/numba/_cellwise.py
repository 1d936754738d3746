"""Arithmetic cell by cell, and with a scalar."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types

from .._kernels.base.arrays import Array
from .._kernels.base.offsets import ROW_COST
from .._kernels.csr.builder import count_filling_tasks
from .._kernels.csr.merge import plan_merge
from .._kernels.csr.merge_plan import COLUMNS, plan_parts
from .._runtime import threads_for
from ._arrays import BadValue, as_type, numbers_of
from ._checks import check_coords, check_matrix, finished, sides
from ._formats import (
    as_csc,
    as_csr,
    canonical,
    entries,
    merged_if_bools,
    merged_if_narrow,
    with_data,
)
from ._internals import compiled_as, driver, dtype_of, method, refuse
from ._products import check_operands, in_class_of
from ._types import SparseType

_PART = len(COLUMNS)
_SCALARS = types.Number | types.Boolean
# Numba types Python's own numbers so. As in NumPy, they do not widen the dtype.
_WEAK = {types.boolean: True, types.int64: 1, types.float64: 1.0, types.complex128: 1j}


@functools.cache
def _merger(ufunc: np.ufunc, dtype: np.dtype[Any], keeps_zeros: bool) -> Callable[..., Any]:
    loop, absent = plan_merge(ufunc, dtype, keeps_zeros)

    @driver
    def merge(a: Any, b: Any, index: Any) -> tuple[bool, Any]:
        """Of `checked` matrices of one format. False if either is not canonical, or damaged."""
        left = as_type(a.indptr, index), as_type(a.indices, index), as_type(a.data, dtype)
        right = as_type(b.indptr, index), as_type(b.indices, index), as_type(b.data, dtype)
        (rows, columns), room = sides(a), len(a.data) + len(b.data)
        tasks = count_filling_tasks(room + ROW_COST * rows, room)
        threads = threads_for(tasks)
        parts = np.empty((tasks if threads > 1 else 1, _PART), np.int64)
        indptr, indices, data = (
            np.empty(rows + 1, np.int64),
            np.empty(room, index),
            np.empty(room, dtype),
        )
        indptr[0] = 0
        is_done = plan_parts(*left[:2], *right[:2], columns, parts, threads)
        if is_done:
            outs = indptr[1:], indices, data
            is_done = loop(*left, *right, columns, absent, *outs, parts, threads)
        nnz = indptr[rows] if is_done else 0
        indices, data = indices[:nnz], data[:nnz]
        if 2 * nnz < room:  # A view would keep all the memory.
            indices, data = indices.copy(), data.copy()
        return is_done, finished(a, indptr, indices, data, a.shape)

    return merge


def _of_two(ufunc: np.ufunc, a: Any, b: Any) -> Any:
    """The function for an operator, if it is ours to give."""
    if not (isinstance(a, SparseType) or isinstance(b, SparseType)):
        return None
    if not (isinstance(a, SparseType) and isinstance(b, SparseType)):
        refuse(f"{ufunc.__name__} of {a} and {b}", "make the sparse one dense with toarray")
    check_operands(a, b, ufunc.__name__)
    dtype, index = (
        np.promote_types(a.dtype, b.dtype),
        np.promote_types(a.index_dtype, b.index_dtype),
    )
    if ufunc is np.subtract and dtype.kind == "b":
        refuse("subtracting bools")
    merge = _merger(ufunc, dtype, a.is_tensor and ufunc is not np.multiply)
    convert = as_csc if a.format == "csc" else as_csr

    def combine(a: Any, b: Any) -> Any:
        if a.shape != b.shape:
            raise BadValue("the shapes must be equal, got {} and {}", a.shape, b.shape)
        left, right = convert(merged_if_narrow(a)), convert(merged_if_narrow(b))
        is_done, merged = merge(left, right, index)
        if not is_done:
            merged = merge(canonical(left), canonical(right), index)[1]
        return in_class_of(a, merged)

    return combine


for _operator, _ufunc in {
    operator.add: np.add,
    operator.iadd: np.add,
    operator.sub: np.subtract,
    operator.isub: np.subtract,
}.items():
    compiled_as(_operator)(functools.partial(_of_two, _ufunc))


@compiled_as(operator.neg)
def _negative(m: Any) -> Any:
    if not isinstance(m, SparseType):
        return None
    if m.dtype.kind == "b":
        refuse("negating bools")
    return lambda m: with_data(m, -m.data)


def _scaled_dtype(operation: Callable[[Any, Any], Any], m: SparseType, scalar: Any) -> Any:
    """SciPy has rules of its own here, so it is asked."""
    ones = np.ones((1, 1), m.dtype)
    number = _WEAK.get(scalar) or dtype_of(scalar).type(1)
    return operation(ones if m.is_tensor else m.cls(ones), number).dtype


@driver
def _scale(data: Array, factor: Any, out: Array, must_fit: bool) -> Array:
    number = out.dtype.type(factor)
    if must_fit and number != factor:
        raise BadValue("the factor is {}, which the dtype of the values cannot hold", factor)
    for i in range(len(out)):
        out[i] = out.dtype.type(data[i]) * number
    return out


@driver
def _reciprocal(divisor: Any) -> Any:
    if divisor == 0:
        raise ZeroDivisionError("division by zero")
    return 1 / divisor


def _times_scalar(m: SparseType, scalar: Any) -> Any:
    dtype = _scaled_dtype(operator.mul, m, scalar)
    must_fit = dtype.kind in "iu"

    def scale(a: Any, b: Any) -> Any:
        x = merged_if_bools(a)
        return with_data(x, _scale(x.data, b, np.empty(len(x.data), dtype), must_fit))

    return scale


def _times_dense(m: SparseType, dense: Any) -> Any:
    dtype = np.promote_types(m.dtype, numbers_of(dense, "multiply with an operand"))
    check_matrix(m, "multiply with an array")
    if dense.ndim > 2:
        refuse(f"multiply with a {dense.ndim}-D array")

    def scale_entries(a: Any, b: Array) -> Any:
        x, table = entries(merged_if_bools(a)), np.atleast_2d(b)
        height, width = table.shape
        if height not in (1, x.shape[0]) or width not in (1, x.shape[1]):
            raise BadValue("shape {} does not broadcast to {}", b.shape, x.shape)
        check_coords(x.coords, x.shape)
        out, (rows, columns) = np.empty(len(x.data), dtype), x.coords
        for i in range(len(out)):
            factor = table[max(min(rows[i], height - 1), 0), max(min(columns[i], width - 1), 0)]
            out[i] = out.dtype.type(x.data[i]) * out.dtype.type(factor)
        return with_data(x, out)

    return scale_entries


def _multiply(a: Any, b: Any) -> Any:
    if isinstance(b, _SCALARS):
        return _times_scalar(a, b)
    return _of_two(np.multiply, a, b) if isinstance(b, SparseType) else _times_dense(a, b)


@method(SparseType, "multiply")
def _multiply_method(a: Any, b: Any) -> Any:
    return _multiply(a, b)


@compiled_as(operator.mul)
def _times(a: Any, b: Any) -> Any:
    """Of a matrix class it is the matrix product, as in SciPy."""
    if not isinstance(m := a if isinstance(a, SparseType) else b, SparseType):
        return None
    if m.is_matrix and not (isinstance(a, _SCALARS) or isinstance(b, _SCALARS)):
        return lambda a, b: a @ b
    return _multiply(a, b) if m is a else lambda a, b: b.multiply(a)


@compiled_as(operator.truediv)
def _divide(a: Any, b: Any) -> Any:
    if not (isinstance(a, SparseType) or isinstance(b, SparseType)):
        return None
    if not isinstance(b, _SCALARS):
        refuse(f"dividing by {b}", "only a scalar may divide")
    dtype = _scaled_dtype(operator.truediv, a, b)
    number = dtype.type

    def by_dividing(a: Any, b: Any) -> Any:
        x = merged_if_bools(a)
        return with_data(x, as_type(as_type(x.data, dtype) / number(b), dtype))

    def as_scipy(a: Any, b: Any) -> Any:
        return with_data(a, _scale(a.data, _reciprocal(b), np.empty(len(a.data), dtype), False))

    return by_dividing if a.is_tensor else as_scipy


def _in_place(is_division: bool, a: Any, b: Any) -> Any:
    """SciPy scales its values where they are, and makes a new matrix for all else."""
    if not isinstance(a, SparseType):
        return None
    if a.is_tensor or not isinstance(b, _SCALARS):
        return (lambda a, b: a / b) if is_division else (lambda a, b: a * b)
    dtype = _scaled_dtype(operator.truediv if is_division else operator.mul, a, b)
    if not (np.can_cast(dtype, a.dtype, "same_kind") and a.members["data"].mutable):
        refuse(f"scaling a {a} in place by {b}", "make a new matrix")
    must_fit = dtype.kind in "iu"

    def scale(a: Any, b: Any) -> Any:
        if is_division:
            _scale(a.data, _reciprocal(b), a.data, False)
        else:
            _scale(a.data, b, a.data, must_fit)
        return a

    return scale


compiled_as(operator.imul)(functools.partial(_in_place, False))
compiled_as(operator.itruediv)(functools.partial(_in_place, True))


def _unsupported(name: str, *operands: Any) -> None:
    if (m := next((x for x in operands if isinstance(x, SparseType)), None)) is not None:
        refuse(f"{name} of a {m.cls.__name__}")


for _name, _other in {
    **{"**": operator.pow, "//": operator.floordiv, "%": operator.mod},
    **{"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le},
    **{">": operator.gt, ">=": operator.ge, "abs": abs, "len": len},
}.items():
    compiled_as(_other)(functools.partial(_unsupported, _name))
