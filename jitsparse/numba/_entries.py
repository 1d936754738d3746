"""Sorting entries, merging their repeats, and dense results."""

from typing import Any

import numpy as np
from numba import types

from .._formats.narrow import is_narrow
from .._kernels.base.arrays import Array, Coords, total_type, zero_total
from .._kernels.base.coords import flatten_part, mark_changes
from .._kernels.base.intrinsics import bit_length
from .._kernels.coo.dense import write_runs
from .._kernels.coo.scatter import BLOCK_ROOM, add_to_cells
from .._kernels.csr.dense import add_rows
from .._kernels.reduce import inexact
from .._kernels.sort.radix import sort_in_cache
from .._ops.tensors.dense import to_dense
from .._tensor.functions import coalesce, reorder
from ._arrays import BadValue, as_type, filled, is_none, take, take_each
from ._checks import check_matrix, check_sparse, checked, own_indptr, raise_damage
from ._formats import as_csc, as_csr, canonical, entries, merged_if_narrow, sorted_rows
from ._internals import by_type, driver, method, public, refuse
from ._segments import SEGMENT_REDUCTIONS
from ._types import CompressedType, CooType, SparseType, like

_RULES = (*SEGMENT_REDUCTIONS, "first", "last")


@driver
def _row_major_order(m: Any) -> Array:
    """Sort by the last axes that fit one key, then stably by those before them, and so on."""
    n, axis = len(m.data), len(m.shape)
    order, keys, bounds = np.arange(n), np.empty(n, np.uint64), np.arange(2) * n
    while axis:
        strides, bits, is_first = filled((len(m.shape),), 0, np.uint64), 0, axis == len(m.shape)
        while axis and bits + bit_length(m.shape[axis - 1]) <= 63:
            axis -= 1
            strides[axis], bits = 1 << bits, bits + bit_length(m.shape[axis])
        if flatten_part(m.coords, m.shape, strides, 0, keys):
            raise_damage(m)
        sort_in_cache(keys if is_first else take(keys, order), order, bounds, n)
    return order


@driver
def _in_order(m: Any) -> Any:
    """Of `checked` COO."""
    order = _row_major_order(m)
    return like(m, (take(m.data, order), take_each(m.coords, order), m.shape))


@public(reorder)
def _reorder(x: Any) -> Any:
    check_sparse(x, "x")
    if isinstance(x, CooType):
        return lambda x: _in_order(checked(x))
    return lambda x: sorted_rows(checked(x))


@driver
def _number_cells(coords: Coords) -> tuple[Array, Array]:
    """Of sorted entries: the number of each one's cell, and the offsets of the cells."""
    n, cells = len(coords[0]), 0
    marks, ids, offsets = np.empty(n, np.bool_), np.empty(n, np.int64), np.empty(n + 1, np.int64)
    mark_changes(coords, 1, marks[1:])
    for entry in range(n):
        if entry == 0 or marks[entry]:
            offsets[cells], cells = entry, cells + 1
        ids[entry] = cells - 1
    offsets[cells] = n
    return ids, offsets[: cells + 1]


@driver
def _check_sums(sums: Array, narrowed: Array) -> None:
    for cell in range(len(sums)):
        if narrowed[cell] != sums[cell]:
            raise BadValue("repeats add up to {}, too much for their dtype; widen it", sums[cell])


@public(coalesce, prefer_literal=True)
def _coalesce(x: Any, duplicates: Any = "sum") -> Any:
    check_sparse(x, "x")
    rule = getattr(duplicates, "literal_value", getattr(duplicates, "value", duplicates))
    if rule not in _RULES:
        refuse(f"duplicates={rule}", f"write out one of {', '.join(_RULES)}")
    must_fit, dtype = rule == "sum" and is_narrow(x.dtype), x.dtype
    dtype, reduce = inexact(dtype) if rule == "mean" else dtype, SEGMENT_REDUCTIONS.get(rule)
    is_first, is_last = rule == "first", rule == "last"
    is_csr, is_csc = x.format == "csr", x.format == "csc"
    if isinstance(x, CompressedType) and rule == "sum" and not must_fit:
        return lambda x, duplicates="sum": canonical(checked(x))

    def merge(x: Any, duplicates: str = "sum") -> Any:
        m = _in_order(entries(x))
        ids, offsets = _number_cells(m.coords)
        if is_first:
            merged = take(m.data, offsets[:-1])
        elif is_last:
            merged = take(m.data, offsets[1:] - 1)
        else:
            merged = reduce(m.data, ids, len(offsets) - 1)  # type: ignore[misc]
        values = as_type(merged, dtype)
        if must_fit:
            _check_sums(merged, values)
        cells = like(m, (values, take_each(m.coords, offsets[:-1]), m.shape))
        if is_csr:
            return as_csr(cells)
        if is_csc:
            return as_csc(cells)
        return cells

    return merge


@driver
def _add_cells(m: Any, out: Array, repeated: Array | None, totals: Array | None) -> bool:
    block = np.empty(BLOCK_ROOM, np.uint64)
    return add_to_cells(m.coords, m.shape, m.data, 0, block, out.reshape(-1), repeated, totals)


@by_type
def _add_to_zeros(m: Any) -> Any:
    """As SciPy's ``toarray``, which adds up repeats in their own dtype."""

    def of_rows(m: Any) -> Array:
        own = checked(m)
        out, indptr = filled(own.shape, 0, own.data.dtype), own_indptr(own.indptr, len(own.data))
        if not add_rows(indptr, own.indices, own.data, out):
            raise_damage(own)
        return out

    def of_entries(m: Any) -> Array:
        own = entries(m)
        out = filled(own.shape, 0, own.data.dtype)
        if not _add_cells(own, out, None, None):
            raise_damage(own)
        return out

    return of_rows if m.format == "csr" else of_entries


@driver
def _write_cells(m: Any, fill: Any, zero: Any) -> Array:
    """Of sorted COO. Its repeats add up from `zero`."""
    out = filled(m.shape, fill, m.data.dtype)
    if not write_runs(m.coords, m.shape, m.data, 0, len(m.data), zero, out.reshape(-1)):
        raise_damage(m)
    return out


@driver
def _as_fill(value: Any, values: Array, must_be_exact: bool) -> Any:
    fill = values.dtype.type(value)
    if must_be_exact and fill != value:
        raise BadValue("default_value is {}, which the dtype of the values cannot hold", value)
    return fill


@public(to_dense)
def _to_dense(x: Any, default_value: Any = None) -> Any:
    check_sparse(x, "x")
    has_fill, is_exact = not is_none(default_value), x.dtype.kind in "biu"
    numbers = types.Number if x.dtype.kind == "c" else types.Integer | types.Float
    if has_fill and not isinstance(default_value, numbers | types.Boolean):
        refuse(f"default_value of type {default_value} for values of dtype {x.dtype}")
    must_fit, zero, wide = is_narrow(x.dtype), zero_total(x.dtype), np.dtype(total_type(x.dtype))
    is_single = x.dtype.char in "fF"
    if not (has_fill or must_fit or is_single):
        return lambda x, default_value=None: _add_to_zeros(x)

    def densify(x: Any, default_value: Any = None) -> Array:
        m = entries(x)
        fill = m.data.dtype.type(0)
        if has_fill:
            fill = _as_fill(default_value, m.data, is_exact)
        elif is_single:  # Repeats add up in a hash table of wide totals, unless that jams.
            out, slots = filled(m.shape, 0, m.data.dtype), 1 << bit_length(len(m.data) // 2)
            if _add_cells(m, out, filled((slots,), 0, np.uint64), np.empty(slots, wide)):
                return out
        if must_fit:
            return _write_cells(coalesce(m), fill, zero)
        return _write_cells(_in_order(m), fill, zero)

    return densify


@method(SparseType, "toarray")
def _toarray(m: Any) -> Any:
    return (lambda m: to_dense(m)) if m.is_tensor else (lambda m: _add_to_zeros(m))


@method(CooType, "to_dense")
def _to_dense_method(m: Any, default_value: Any = None) -> Any:
    if not m.is_tensor:
        refuse(f"{m.cls.__name__}.to_dense", "use toarray")
    return lambda m, default_value=None: to_dense(m, default_value)


def _converter(m: SparseType, format: str) -> Any:
    """SciPy's ``tocsr`` or ``tocsc``, which adds up the repeats of COO alone."""
    check_matrix(m, f"to{format}")
    convert = as_csr if format == "csr" else as_csc
    if m.format == format:
        return lambda m: m
    if isinstance(m, CompressedType):
        return lambda m: convert(m)
    return lambda m: canonical(convert(merged_if_narrow(m)))


method(SparseType, "tocsr")(lambda m: _converter(m, "csr"))
method(SparseType, "tocsc")(lambda m: _converter(m, "csc"))
