"""Conversions between formats, and the methods that tidy a matrix in place."""

import functools
import inspect
from typing import Any

import numpy as np

from ..._formats.convert import shares_memory, to_canonical, to_coo
from ..._formats.narrow import wide
from ..._formats.order import canonical
from ..._formats.scipy_write import new_compressed, new_coo
from ..._kernels.base.arrays import INT32_MAX, Array, allocate, as_unsigned, writable
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.concatenate import concatenate
from ..._kernels.base.coords import Order
from ..._kernels.base.move import compress
from ..._kernels.base.offsets import over_runs
from ..._kernels.csr import (
    add_to_dense,
    drop_zeros_in_place,
    find_diagonal,
    has_zeros,
    looks_unsorted,
    sort_in_place,
    tocsc,
    with_diagonal,
    with_order,
)
from ..._ops.tensors.dense import to_dense
from ..._runtime import CHUNK
from ..operands import (
    Arguments,
    answer,
    borrowed,
    compressed,
    coordinates,
    entries,
    is_banded,
    require,
    require_arithmetic,
    require_finite,
    require_gain,
    require_narrow_if_integers,
    require_real,
    sibling,
)


def convert(format: str, m: Any, copy: bool = False) -> Any:
    """`tocsr` or `tocsc` of another format, which always makes new arrays."""
    require_gain(m.data.size >= m.shape[-1 if format == "csc" else 0])  # Or most lines are empty.
    if m.format != "coo":
        require_gain(not is_banded(m))
        result = answer(sibling(m, format), tocsc(compressed(m)), m)
        result.has_sorted_indices = True
        return result
    require(m.nnz, "an empty result")
    require_gain(not (m.has_canonical_format if format == "csr" else is_banded(m)))
    # Narrow integers must wrap as in SciPy, so they are widened here and cast back unchecked.
    record = to_canonical(coordinates(m).astype(wide(m.dtype)), int(format == "csc")).astype(
        m.dtype
    )
    require(record.nnz == m.nnz or not m.has_canonical_format, "a stale flag")
    result = answer(sibling(m, format), record, m)
    result.has_canonical_format = True
    return result


def tocoo(m: Any, copy: Any = ...) -> Any:
    require(copy is ... or isinstance(copy, bool | None), "arguments")
    record = compressed(m).check()
    shares = not (_copies_by_default(m.__class__) if copy is ... else copy)
    indices, data = (a if shares else concatenate([a]) for a in (m.indices, m.data))
    coords = record.major_indices(), indices
    result = new_coo(
        sibling(m, "coo"), m.shape, coords[::-1] if record.major_axis else coords, data
    )
    result.has_canonical_format = m.format == "csr" and m.has_canonical_format
    return result


@functools.cache
def _copies_by_default(cls: Any) -> bool:
    return inspect.signature(cls.tocoo).parameters["copy"].default


def transpose(m: Any, axes: Any = None, copy: Any = False) -> Any:
    """The same arrays in the other class. SciPy's constructor outlasts a product of 20,000."""
    require(axes is None and copy is False, "arguments")
    rows, columns = borrowed(m).shape
    data, indices, indptr = m.data[:], m.indices[:], m.indptr
    # SciPy's constructor copies a small view of a large array.
    require(max(data.base.size, indices.base.size) // 2 <= len(data), "spare room")
    cls = sibling(m, "csc" if m.format == "csr" else "csr")
    return new_compressed(cls, (columns, rows), indptr, indices, data)


def toarray(m: Any, order: str | None = None, out: Array | None = None) -> Array:
    require(out is None and isinstance(order, str | None), "arguments")
    require(order in (None, "F" if m.format == "csc" else "C"), "arguments")
    require_arithmetic(m)
    if m.format == "coo":
        return to_dense(coordinates(m))
    record = compressed(m)
    dense = allocate((record.n_major, record.n_minor), record.dtype, zeroed=True)
    add_to_dense(record, dense)
    return dense.T if record.major_axis else dense


def _editable(m: Any) -> Compressed:
    record = compressed(m)
    flags = [array.flags for array in (m.indptr, m.indices, m.data)]
    require(
        all(f.writeable and f.c_contiguous and f.aligned for f in flags), "read-only or strided"
    )
    return record


def sort_indices(m: Any) -> None:
    """Each kernel call leaves whole rows, so the matrix is the same one whenever Ctrl-C comes."""
    require(not m.has_sorted_indices, "nothing to do")
    record = _editable(m).check()

    def task(lo: int, hi: int) -> None:
        sort_in_place(record.indptr[lo : hi + 1], m.indices, m.data, record.n_minor)

    over_runs(task, record.indptr, CHUNK // 2)
    m.has_sorted_indices = True


def work_unless_known(m: Any, arguments: Arguments) -> int:
    """Once SciPy knows whether a matrix is canonical, `sum_duplicates` need not find out."""
    return 0 if "_has_canonical_format" in m.__dict__ else entries(m)


def sum_duplicates(m: Any) -> None:
    """Most matrices have no repeats, and the time goes into sorting them and finding that out."""
    require("_has_canonical_format" not in vars(m), "nothing to do")
    record = compressed(m)
    if looks_unsorted(record) or (order := with_order(record).order) is Order.UNSORTED:
        m.sort_indices()
        order = with_order(compressed(m)).order
    require(order is Order.CANONICAL, "repeats")
    m.has_canonical_format = True


def sum_duplicates_of_coo(m: Any) -> None:
    require(not m.has_canonical_format, "nothing to do")
    require_narrow_if_integers(m)
    x = coordinates(m)
    result = to_coo(canonical(x.astype(wide(x.dtype)))).astype(x.dtype)  # As in `convert`.
    require_finite(result.values)
    arrays = (
        concatenate([a]) if shares_memory(a, x) or not a.size else writable(a)
        for a in (*result.coords, result.values)
    )
    _replace_entries(m, *arrays)
    m.has_canonical_format = True


def eliminate_zeros(m: Any) -> None:
    require_real(m)
    if m.format == "coo":
        x = coordinates(m)
        _replace_entries(m, *compress(x.values != 0, *x.coords, x.values))
        return
    record = _editable(m)
    try:
        data = m.data if m.dtype.kind == "f" else as_unsigned(m.data)
        if has_zeros(data):
            drop_zeros_in_place(record.indptr, m.indices, data, m.indptr)
    finally:  # Ctrl-C is seen as the kernel returns.
        m.prune()


def setdiag(m: Any, values: Any, k: Any = 0) -> None:
    """Where many cells are new. SciPy then rebuilds the matrix, and otherwise edits it or warns."""
    require(type(k) is int and k == 0, "arguments")
    require(type(values) in (int, float, np.ndarray), "arguments")
    values, dtype = np.asarray(values), require_arithmetic(m)
    record = with_order(compressed(m))
    require(values.shape in ((), (min(m.shape),)), "shapes")
    is_exact = values.ndim == 0 and values.dtype.kind in "i" + dtype.kind and abs(values) < 2**31
    require(is_exact or values.dtype == dtype, "dtype")
    require(record.order is Order.CANONICAL, "unsorted rows")
    require(m.indices.dtype == np.int32 and m.nnz + min(m.shape) <= INT32_MAX, "index dtype")
    before, is_absent = find_diagonal(record)
    new = np.count_nonzero(is_absent)
    require(min(new, m.nnz - (len(before) - new)) > m.nnz // 1000, "no faster here")
    indptr, indices, data = with_diagonal(
        record, before, is_absent, np.broadcast_to(values, before.shape)
    )
    vars(m).update(indptr=indptr.astype(np.int32), indices=indices, data=data)
    m.has_canonical_format = True


def _replace_entries(m: Any, *arrays: Array) -> None:
    """In one step, so that Ctrl-C cannot come between the coordinates and the values."""
    vars(m).update(coords=arrays[:-1], data=arrays[-1])
