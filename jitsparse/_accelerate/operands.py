"""What a replacement takes from SciPy's objects, and how it answers as SciPy would."""

import sys
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np
import scipy.sparse

from .._formats.convert import has_row_kernels
from .._formats.read import read_coo
from .._formats.scipy_read import borrow_compressed
from .._formats.scipy_write import OWN_CLASSES, new_compressed
from .._kernels.base.arrays import INT32_MAX, Array, index_dtype, writable
from .._kernels.base.compressed import Borrowed, Compressed
from .._kernels.base.concatenate import concatenate
from .._kernels.base.coo import Coo
from .._kernels.base.finite import are_finite
from .._kernels.csr import are_local

Arguments = tuple[Any, ...]
ARITHMETIC = frozenset(map(np.dtype, (np.float32, np.float64, np.int32, np.int64)))
"""The dtypes that replacements compute on. They move values of any dtype that kernels know."""
SPARSE = OWN_CLASSES | {
    vars(scipy.sparse)[name] for name in ("dia_array", "dia_matrix") if name in vars(scipy.sparse)
}
"""The classes that an operand may have."""
_RESULT_TYPES = {(a, b): np.result_type(a, b) for a in ARITHMETIC for b in ARITHMETIC}
_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)


class Declined(Exception):
    """The call is left to SciPy, for the reason that this holds."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Declined(reason)


MEASURED, OFF = -1, sys.maxsize


class Setting:
    size: Sequence[int] = (OFF,)
    """First in it is the `min_entries` of the latest `accelerate`, or `MEASURED`, or `OFF`. A
    worker has its parent's, in shared memory."""


def require_size(work: int, least: int) -> None:
    """`least` is the measured work from which we are the faster."""
    size = Setting.size[0]
    require(work >= (least if size == MEASURED else size) or is_forced.get(), "small input")


is_forced = ContextVar("is_forced", default=False)
"""Whether to serve input on which SciPy is as fast, as tests and `precompile` need."""


def require_gain(condition: object) -> None:
    """The conditions come from ``benchmarks/conditions/margins.py``, and must cost little."""
    require(condition or is_forced.get(), "no faster here")


def forced(serve: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    token = is_forced.set(True)
    try:
        return serve(*args, **kwargs)
    finally:
        is_forced.reset(token)


def minor_indices(m: Any) -> Array:
    return m.coords[-1] if m.format == "coo" else m.indices


def is_banded(m: Any) -> bool:
    """SciPy's plain loops then run from the cache, with branches that can be predicted."""
    return m.format == "dia" or are_local(minor_indices(m))


def entries(m: Any, arguments: Arguments = ()) -> int:
    """The work in a pass over a matrix. Empty rows cost us more than they cost SciPy."""
    return m.data.size - len(getattr(m, "indptr", ()))


def require_arithmetic(a: Any, b: Any = None) -> np.dtype[Any]:
    """The dtype of a sum or a product of these."""
    if (dtype := _RESULT_TYPES.get((a.dtype, (a if b is None else b).dtype))) is None:
        raise Declined("dtype")
    return dtype


def require_real(m: Any) -> np.dtype[Any]:
    """For the methods that take bool and every integer too."""
    require(m.dtype.char in "?bBhHiIlLqQfd", "dtype")
    return m.dtype


def require_finite(values: Array) -> None:
    """Where SciPy computes with NumPy, that may warn of NaN and infinity, or raise."""
    if values.dtype.kind in "fc":
        require(are_finite(values), "NaN or infinity")


def require_quiet_underflow() -> None:
    """Where SciPy multiplies with NumPy, that may warn of an underflow too, or raise."""
    require(np.geterr()["under"] == "ignore", "np.errstate")


def is_matrix(m: Any) -> bool:
    return not isinstance(m, scipy.sparse.sparray)


def sibling(m: Any, format: str) -> Any:
    """The class of that format which is an array or a matrix, as `m` is."""
    return getattr(scipy.sparse, f"{format}_{'matrix' if is_matrix(m) else 'array'}")


def _require_usual_indices(m: Any, first: Array, second: Array) -> None:
    """In other cases each of SciPy's methods converts the arrays in its own way."""
    dtype = first.dtype
    if dtype != second.dtype or not (dtype == _INT32 or (dtype == _INT64 and not is_matrix(m))):
        raise Declined("index dtype")


def _index_dtype_of(m: Any) -> np.dtype[Any]:
    """The widest, if its index arrays differ."""
    first, second = (m.coords[0], m.coords[-1]) if m.format == "coo" else (m.indices, m.indptr)
    return np.promote_types(first.dtype, second.dtype)


def require_narrow_if_matrix(a: Any, b: Any) -> None:
    """SciPy narrows a matrix's indices on some ways to a result, and not on others."""
    if is_matrix(a) or is_matrix(b):
        widths = [_index_dtype_of(m) for m in (a, b) if m.format != "dia"]
        require(_INT64 not in widths, "index dtype")


def require_narrow_if_integers(m: Any) -> None:
    """SciPy's tests hold these methods to its own check that 64-bit indices fit the platform."""
    require(m.dtype.kind not in "biu" or _index_dtype_of(m) == np.int32, "index dtype")


def borrowed(m: Any) -> Borrowed:
    """CSR or CSC as `borrow_compressed` gives it, if SciPy too takes its arrays as they are."""
    if (record := borrow_compressed(m)) is None:
        raise Declined("not two axes" if m.ndim != 2 else "unusual arrays")
    indptr, indices, data, shape, _, _ = record
    if data is not m.data or indices is not m.indices or indptr is not m.indptr:
        require(m.data.dtype.isnative, "dtype")
        require(len(data) == len(m.data) == len(m.indices), "spare room")
    _require_usual_indices(m, m.indptr, m.indices)
    if 0 in shape:
        raise Declined("an empty axis")
    return record


def unmapped(m: Any) -> Any:
    """CSR or CSC for reading, with plain views of any memory maps, which joblib gives workers."""
    if type(m.data) is not np.memmap and type(m.indices) is not np.memmap:
        return m
    arrays = (np.asarray(a) if type(a) is np.memmap else a for a in (m.indptr, m.indices, m.data))
    return new_compressed(type(m), m.shape, *arrays)


def compressed(m: Any) -> Compressed:
    return borrowed(m).owned()


def coordinates(m: Any) -> Coo:
    require(m.ndim == 2, "not two axes")
    _require_usual_indices(m, *m.coords)
    require(m.data.dtype.isnative and has_row_kernels(m.data.dtype), "dtype")
    require(m.data.shape == m.coords[0].shape == m.coords[1].shape, "unusual arrays")
    require(0 not in m.shape, "an empty axis")
    return read_coo(m)


def unless_coo(m: Any) -> Any:
    """SciPy does most work on COO and DIA by way of CSR."""
    require(m.ndim == 2, "not two axes")
    return m if m.format in ("csr", "csc") else m.tocsr()


def answer(cls: Any, result: Compressed, *sources: Any) -> Any:
    """A matrix that shares no memory with the `sources`, and has the widest of their index dtypes.

    Its flags are left for SciPy to find out, as on its own results.
    """
    widths = map(_index_dtype_of, sources)
    dtype = np.result_type(index_dtype(max(result.nnz, *result.shape)), *widths)
    given = [array for m in sources for array in (m.data, *getattr(m, "coords", ()))]
    given += [m.indices for m in sources if m.format != "coo"]

    def new(array: Array, dtype: np.dtype[Any]) -> Array:
        if array.dtype != dtype or any(np.may_share_memory(array, other) for other in given):
            return concatenate([array], dtype)
        return writable(array) if array.size else array.copy()

    arrays = new(result.indices, dtype), new(result.data, result.dtype)
    return new_compressed(cls, result.shape, result.indptr.astype(dtype), *arrays)


def new_answer(cls: Any, result: Compressed, source: Array) -> Any:
    """As `answer`, where the arrays are new and writable, and `source` are the widest indices."""
    indptr, indices, data, shape, _, _ = result
    dtype = source.dtype if max(len(data), *shape) <= INT32_MAX else _INT64
    return new_compressed(cls, shape, indptr.astype(dtype), indices.astype(dtype, copy=False), data)


def dense_answer(m: Any, vector: Array, axis: int) -> Array:
    """What is left once `axis` is reduced: for a matrix class a `numpy.matrix`."""
    return np.expand_dims(vector, axis).view(np.matrix) if is_matrix(m) else vector
