"""One line, one cell, the diagonal, and slices of rows."""

import operator
from typing import Any

import numpy as np
from numba import types, uint64
from numba.extending import lower_builtin, type_callable

from .._formats.narrow import is_narrow
from .._kernels.base.arrays import Array, zero_total
from .._kernels.base.offsets import ROW_COST
from .._kernels.csr.builder import count_filling_tasks
from .._kernels.csr.select import copy_rows, find_rows, map_columns
from .._runtime import helper, threads_for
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
from ._internals import compiled_as, emit_call, method, refuse
from ._types import CompressedType, SparseType, like

_DAMAGED = "indptr must rise from 0 to the number of entries"


def _wrapped(index: Any, size: int) -> int:
    if not -size <= index < size:
        raise BadIndex("index {} is out of bounds for an axis of length {}", index, size)
    return index + size if index < 0 else index


_Line = tuple[int, int, int, int]
"""Where a row's entries start and stop, or -1 for both; its index; and the number of rows."""


def _find_line(m: Any, index: int) -> _Line:
    """Of a row of CSR, or a column of CSC. Only its own pointers are read."""
    size, start, stop = _count_lines(m), -1, -1
    line = index + size if index < 0 else index
    if 0 <= line < size and line + 1 < len(m.indptr):
        start, stop = int(m.indptr[line]), int(m.indptr[line + 1])
    if not 0 <= start <= stop or stop > len(m.indices) or stop > len(m.data):
        start = stop = -1
    return start, stop, index, size


def _check_line(line: _Line) -> None:
    if line[0] < 0:
        _wrapped(line[2], line[3])
        raise ValueError(_DAMAGED)


def _views(m: Any, line: _Line) -> tuple[Array, Array]:
    return m.indices[line[0] : line[1]], m.data[line[0] : line[1]]


def _count_lines(m: Any) -> int:
    return m.shape[major_axis(m)]


@compiled_as(_count_lines, inline=True)
def _count_lines_of(m: Any) -> Any:
    axis = major_axis(m)
    return lambda m: m.shape[axis]


for _function in _wrapped, _check_line, _views:
    compiled_as(_function, inline=True)(lambda *args, _function=_function: _function)
_find_bare = helper(_find_line)  # A helper counts no references.


def _line(m: Any, index: int) -> tuple[Array, Array]:
    _check_line(line := _find_line(m, operator.index(index)))
    return _views(m, line)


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
    return _line(m, i)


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
    return _line(m, j)


def _type_of_line(m: Any, index: Any, name: str, format: str) -> Any:
    _check_format(m, name, format)
    check_integer(index, f"the index of a {name}")
    return types.BaseTuple.from_types([m.members["indices"], m.members["data"]])


type_callable(row)(lambda _: lambda m, i: _type_of_line(m, i, "row", "csr"))
type_callable(column)(lambda _: lambda m, j: _type_of_line(m, j, "column", "csc"))


@lower_builtin(row, CompressedType, types.Integer)  # type: ignore[untyped-decorator]
@lower_builtin(column, CompressedType, types.Integer)  # type: ignore[untyped-decorator]
def _emit_line(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """`_line`, in the user's own frame.

    A function that holds arrays and may raise counts references to them, which is slow.
    """
    m, index = (signature.args[0], args[0]), args[1]
    index = types.int64, context.cast(builder, index, signature.args[1], types.int64)
    line = emit_call(context, builder, _find_bare, m, index)
    emit_call(context, builder, _check_line, line)
    return emit_call(context, builder, _views, m, line)[1]


def _cell(m: SparseType, key: Any) -> Any:
    """The sum of the entries at one position. They may stand in any order."""
    major, minor, number, zero = major_axis(m), 1 - major_axis(m), m.dtype.type, zero_total(m.dtype)
    must_fit = m.is_tensor and is_narrow(m.dtype)

    def in_line(m: Any, key: Any) -> Any:
        index = np.int64(key[0]), np.int64(key[1])
        line = _find_bare(m, index[major])
        _check_line(line)
        wanted, total = _wrapped(index[minor], m.shape[minor]), zero
        for entry in range(uint64(line[0]), uint64(line[1])):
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
