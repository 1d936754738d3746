"""One line, one cell, the diagonal, and slices of rows."""

import operator
from typing import Any

import numpy as np
from numba import types, uint64

from .._formats.narrow import is_narrow
from .._kernels.base.arrays import Array, zero_total
from .._kernels.base.offsets import ROW_COST
from .._kernels.csr.builder import count_filling_tasks
from .._kernels.csr.select import copy_rows, find_rows, map_columns
from .._runtime import threads_for
from ._arrays import BadIndex, BadValue, as_type, check_integer, filled, take, take_each
from ._checks import (
    check_coords,
    check_matrix,
    checked,
    finished,
    major_axis,
    own_indptr,
    raise_damage,
)
from ._formats import entries, merged_if_narrow
from ._internals import compiled_as, method, refuse
from ._types import CompressedType, SparseType, like

_DAMAGED = "indptr must rise from 0 to the number of entries"


def _wrapped(index: int, size: int) -> int:
    if not -size <= index < size:
        raise BadIndex("index {} is out of bounds for an axis of length {}", index, size)
    return index + size if index < 0 else index


def _extent(m: Any, index: int, size: int) -> tuple[int, int]:
    """The entries of one of `size` rows of CSR, or columns of CSC. Only its pointers are read."""
    line = _wrapped(int(index), size)
    if line + 1 >= len(m.indptr):
        raise ValueError(_DAMAGED)
    start, stop = int(m.indptr[line]), int(m.indptr[line + 1])
    if start < 0 or start > stop or stop > len(m.indices) or stop > len(m.data):
        raise ValueError(_DAMAGED)
    return start, stop


def _line(m: Any, index: int, size: int) -> tuple[Array, Array]:
    start, stop = _extent(m, index, size)
    return m.indices[start:stop], m.data[start:stop]


# Users call these in their innermost loops.
for _function in _wrapped, _extent, _line:
    compiled_as(_function, inline=True)(lambda *args, _function=_function: _function)


def _check_format(m: Any, name: str, format: str) -> None:
    if getattr(m, "format", None) != format or getattr(m, "ndim", None) != 2:
        given = getattr(m, "cls", type(m)).__name__
        raise TypeError(f"{name} needs a {format.upper()} matrix, got {given}; use to{format}()")


def row(m: Any, i: int) -> tuple[Array, Array]:
    """Return the column indices and the values of row `i` of a CSR matrix, as views.

    It works in compiled code and in Python. The indices are as they are stored, and not checked.

    Examples
    --------
    >>> from jitsparse.numba import row
    >>> columns, values = row(scipy.sparse.csr_array([[0, 0, 0], [5, 0, 7]]), 1)
    >>> columns.tolist(), values.tolist()
    ([0, 2], [5, 7])
    """
    _check_format(m, "row", "csr")
    return _line(m, operator.index(i), m.shape[0])


def column(m: Any, j: int) -> tuple[Array, Array]:
    """Return the row indices and the values of column `j` of a CSC matrix. See `row`.

    Examples
    --------
    >>> from jitsparse.numba import column
    >>> rows, values = column(scipy.sparse.csc_array([[0, 0, 0], [5, 0, 7]]), 2)
    >>> rows.tolist(), values.tolist()
    ([1], [7])
    """
    _check_format(m, "column", "csc")
    return _line(m, operator.index(j), m.shape[1])


@compiled_as(row, inline=True)
def _row(m: Any, i: Any) -> Any:
    _check_format(m, "row", "csr")
    check_integer(i, "i")
    return lambda m, i: _line(m, np.int64(i), m.shape[0])


@compiled_as(column, inline=True)
def _column(m: Any, j: Any) -> Any:
    _check_format(m, "column", "csc")
    check_integer(j, "j")
    return lambda m, j: _line(m, np.int64(j), m.shape[1])


def _cell(m: SparseType, key: Any) -> Any:
    """The sum of the entries at one position. They may stand in any order."""
    major, minor, number, zero = major_axis(m), 1 - major_axis(m), m.dtype.type, zero_total(m.dtype)
    must_fit = m.is_tensor and is_narrow(m.dtype)

    def in_line(m: Any, key: Any) -> Any:
        index = np.int64(key[0]), np.int64(key[1])
        start, stop = _extent(m, index[major], m.shape[major])
        wanted, total = _wrapped(index[minor], m.shape[minor]), zero
        for entry in range(uint64(start), uint64(stop)):
            if m.indices[entry] == wanted:
                total += type(zero)(m.data[entry])
        return number(total)

    def in_entries(m: Any, key: Any) -> Any:
        own, wanted, total = checked(m), np.array(key, np.int64), zero
        for axis in range(len(wanted)):
            wanted[axis] = _wrapped(wanted[axis], own.shape[axis])
        for entry in range(len(own.data)):
            is_wanted = True
            for axis in range(len(own.coords)):
                is_wanted &= own.coords[axis][entry] == wanted[axis]
            if is_wanted:
                total += type(zero)(own.data[entry])
        if must_fit and number(total) != np.int64(total):
            raise BadValue(
                "repeats add up to {}, too much for their dtype; widen it", np.int64(total)
            )
        return number(total)

    return in_line if isinstance(m, CompressedType) else in_entries


def _slice_csr(m: Any, key: slice) -> Any:
    own, rows = checked(m), np.arange(*key.indices(m.shape[0]))
    starts, room = np.empty(len(rows), np.int64), np.empty(len(rows) + 1, np.int64)
    if not find_rows(own.indptr, len(own.data), rows, starts, room):
        raise ValueError(_DAMAGED)
    indices, data = np.empty(room[-1], own.indices.dtype), np.empty(room[-1], own.data.dtype)
    tasks = count_filling_tasks(room[-1] // 2 + 4 * ROW_COST * len(rows), room[-1])
    copy_rows(starts, room, own.indices, own.data, indices, data, tasks, threads_for(tasks))
    return finished(own, room, indices, data, (len(rows), m.shape[1]))


def _slice_csc(m: Any, key: slice) -> Any:
    own, rows = checked(m), range(*key.indices(m.shape[0]))
    source, places = (
        own_indptr(own.indptr, len(own.data)),
        filled(m.shape[:1], -1, own.indices.dtype),
    )
    for place, index in enumerate(rows):
        places[index] = place
    indptr, room = filled(source.shape, 0, np.int64), len(own.data) + 1
    indices, data = np.empty(room, places.dtype), np.empty(room, own.data.dtype)
    arrays = source[:-1], source[1:], own.indices, own.data
    if not map_columns(*arrays, places, indptr[1:], indices, data):
        raise_damage(own)
    kept = indices[: indptr[-1]].copy(), data[: indptr[-1]].copy()
    return finished(own, indptr, *kept, (len(rows), m.shape[1]))


def _slice_coo(m: Any, key: slice) -> Any:
    own, (start, stop, step) = checked(m), key.indices(m.shape[0])
    check_coords(own.coords, own.shape)
    size, n = len(range(start, stop, step)), 0
    kept, places = np.empty(len(own.data), np.int64), np.empty(len(own.data), own.coords[0].dtype)
    for entry in range(len(kept)):
        place, rest = divmod(own.coords[0][entry] - start, step)
        if rest == 0 and 0 <= place < size:
            kept[n], places[n], n = entry, place, n + 1
    coords = places[:n].copy(), *take_each(own.coords[1:], kept[:n])
    return like(own, (take(own.data, kept[:n]), coords, (size, *own.shape[1:])))


@compiled_as(operator.getitem)
def _getitem(m: Any, key: Any) -> Any:
    if not isinstance(m, SparseType):
        return None
    if m.format == "coo" and m.is_matrix:
        refuse("indexing a coo_matrix", "use tocsr")
    if isinstance(m, CompressedType):
        check_matrix(m, "indexing")
    if isinstance(key, types.SliceType):
        return {"csr": _slice_csr, "csc": _slice_csc, "coo": _slice_coo}[m.format]
    is_tuple = isinstance(key, types.BaseTuple)
    if not (is_tuple and len(key) == m.ndim and all(isinstance(x, types.Integer) for x in key)):
        refuse(f"indexing by {key}", "there are A[i, j], A[i:j], row(A, i) and column(A, j)")
    return _cell(m, key)


@compiled_as(operator.setitem)
def _setitem(m: Any, key: Any, value: Any) -> None:
    if isinstance(m, SparseType):
        refuse(f"assigning to cells of a {m.cls.__name__}", "write to its data")


@method(SparseType, "diagonal")
def _diagonal(m: Any, k: Any = 0) -> Any:
    check_matrix(m, "diagonal")
    check_integer(k, "k")
    dtype, zero = m.dtype, zero_total(m.dtype)

    def diagonal(m: Any, k: int = 0) -> Array:
        x, shift = entries(merged_if_narrow(m)), np.int64(k)
        check_coords(x.coords, x.shape)
        (rows, columns), above = x.coords, max(-shift, 0)
        size = max(min(x.shape[0] - above, x.shape[1] - max(shift, 0)), 0)
        totals = filled((size,), zero, type(zero))
        for entry in range(len(rows)):
            place = rows[entry] - above
            if columns[entry] - rows[entry] == shift and 0 <= place < size:
                totals[place] += type(zero)(x.data[entry])
        return as_type(totals, dtype)

    return diagonal
