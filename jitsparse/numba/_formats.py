"""From one format to another. Sorts and transpositions take their general path, on one thread."""

from typing import Any

import numpy as np

from .._formats.narrow import is_narrow
from .._kernels.base.arrays import Array, zero_total
from .._kernels.base.offsets import fill_run_ids
from .._kernels.csr.order import add_sorted_repeats, scan_order, sort_short_rows
from .._kernels.csr.transpose import find_starts, place_entries, place_rows
from .._kernels.sort.radix import sort_in_cache
from .._kernels.sort.short import POSITION_BITS, SHORT
from .._tensor.functions import coalesce
from ._arrays import allocate, copies, filled
from ._checks import check_coords, checked, finished, major_axis, own_indptr, raise_damage, sides
from ._internals import by_type, driver
from ._types import CompressedType, CooType, like, maker

driver(sort_in_cache)


@by_type
def transposed(m: Any) -> Any:
    """The same arrays."""
    if isinstance(m, CooType):
        return lambda m: like(m, (m.data, m.coords[::-1], m.shape[::-1]))
    if m.ndim == 1:
        return lambda m: m
    make = maker(m.class_for("csr" if major_axis(m) else "csc"))
    return lambda m: make((m.data, m.indices, m.indptr, m.shape[::-1]))


@by_type
def with_data(m: Any, data: Any) -> Any:
    """Other values at the same positions. Only a tensor shares those, as it cannot change."""
    if isinstance(m, CompressedType):
        return lambda m, data: like(m, (data, m.indices.copy(), m.indptr.copy(), m.shape))
    if m.is_tensor:
        return lambda m, data: like(m, (data, m.coords, m.shape))
    return lambda m, data: like(m, (data, copies(m.coords), m.shape))


@by_type
def entries(m: Any) -> Any:
    """Any matrix as `checked` COO, which shares what it can."""
    if isinstance(m, CooType):
        return lambda m: checked(m)
    make, is_csc = maker(m.class_for("coo")), m.format == "csc"

    def expand(m: Any) -> Any:
        own = checked(m)
        rows = np.empty(len(own.data), own.indices.dtype)
        fill_run_ids(own_indptr(own.indptr, len(rows)), 0, None, rows, rows[:0])
        return make((own.data, (own.indices, rows) if is_csc else (rows, own.indices), own.shape))

    return expand


@by_type
def merged_if_bools(m: Any) -> Any:
    """Repeats of a tensor's bools add up to True, whereas SciPy takes each on its own."""

    def merge(m: Any) -> Any:
        cells = coalesce(m)
        return m if len(cells.data) == len(m.data) else cells

    return merge if m.is_tensor and m.dtype.kind == "b" else lambda m: m


@by_type
def merged_if_narrow(m: Any) -> Any:
    """A tensor raises where its repeats outgrow 8 or 16 bits, whereas SciPy's wrap."""
    return (lambda m: coalesce(m)) if m.is_tensor and is_narrow(m.dtype) else lambda m: m


@driver
def _room_to_group(m: Any, keys: Array, size: int) -> tuple[Array, Any]:
    """For a counting sort: the `indptr` of the result, and the targets of the placing kernels."""
    indptr, cursors = allocate((size + 1,), np.int64), filled((size,), 0, np.int64)
    if not find_starts(keys, cursors, indptr):
        raise_damage(m)
    return indptr, (0, cursors, np.empty(len(keys), keys.dtype), np.empty(len(keys), m.data.dtype))


def _in_format(m: Any, format: str) -> Any:
    """The function that makes `m` `checked` CSR or CSC. Rows may be unsorted and have repeats."""
    if m.format == format:
        return lambda m: checked(m)
    make, axis = maker(m.class_for(format)), int(format == "csc")

    def regroup(m: Any) -> Any:
        own = checked(m)
        source, nnz = own_indptr(own.indptr, len(own.data)), len(own.data)
        indptr, to = _room_to_group(own, own.indices, own.shape[axis])
        place_rows(source, 0, own.indices, own.data, 0, nnz, to, None)
        return _finished(make((to[3], to[2], indptr, own.shape)))

    def group(m: Any) -> Any:
        own = checked(m)
        check_coords(own.coords, own.shape)
        indptr, to = _room_to_group(own, own.coords[axis], own.shape[axis])
        place_entries(own.coords[1 - axis], own.coords[axis], own.data, 0, len(own.data), to, None)
        return _finished(make((to[3], to[2], indptr, own.shape)))

    return regroup if isinstance(m, CompressedType) else group


@driver
def _finished(m: Any) -> Any:
    return finished(m, m.indptr, m.indices, m.data, m.shape)


@by_type
def as_csr(m: Any) -> Any:
    return _in_format(m, "csr")


@by_type
def as_csc(m: Any) -> Any:
    return _in_format(m, "csc")


@by_type
def _as_unsigned(indices: Any) -> Any:
    unsigned = np.dtype(f"u{indices.dtype.bitwidth // 8}")
    return lambda indices: indices.view(unsigned)


@driver
def sorted_rows(m: Any) -> Any:
    """A copy of `checked` CSR or CSC, with each row sorted stably, and its indices in bounds."""
    indptr, indices, data = own_indptr(m.indptr, len(m.data)), m.indices.copy(), m.data.copy()
    n_minor = sides(m)[1]
    is_outside, falls, _ = scan_order(indptr, indices, n_minor)
    if is_outside:
        raise_damage(m)
    if falls:
        keys = np.empty((2, SHORT), np.int64)
        spare = np.empty(SHORT if n_minor >> 63 - POSITION_BITS == 0 else 0, data.dtype)
        longest = sort_short_rows(indptr, indices, data, keys[0], keys[1], spare)
        if longest > len(spare):
            sort_in_cache(_as_unsigned(indices), data, indptr, longest)
    return finished(m, indptr, indices, data, m.shape)


@by_type
def canonical(m: Any) -> Any:
    """As `sorted_rows`, with repeats added up."""
    zero = zero_total(m.dtype)

    def add_up(m: Any) -> Any:
        own = sorted_rows(m)
        indptr, indices, data = own.indptr.astype(np.int64), own.indices, own.data
        ends = np.empty(len(indptr), np.int64)
        ends[0] = 0
        add_sorted_repeats(indptr, indices, data, zero, ends[1:], indices, data)
        return finished(own, ends, indices[: ends[-1]], data[: ends[-1]], own.shape)

    return add_up
