"""What a replacement takes from SciPy's objects, and how it answers as SciPy would."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any

import numpy as np
import scipy.sparse

from .._formats.convert import has_row_kernels
from .._formats.inputs import as_offsets
from .._formats.read import read_coo
from .._formats.scipy_read import borrow_compressed
from .._formats.scipy_write import OWN_CLASSES, new_compressed
from .._kernels.base.arrays import Array, index_dtype, writable
from .._kernels.base.compressed import Compressed
from .._kernels.base.concatenate import concatenate
from .._kernels.base.coo import Coo
from .._kernels.csr import are_local
from .._runtime import over_chunks

ARITHMETIC = frozenset(map(np.dtype, (np.float32, np.float64, np.int32, np.int64)))
"""The dtypes that replacements compute on. They move values of any dtype that kernels know."""
SPARSE = OWN_CLASSES | {
    getattr(scipy.sparse, name)
    for name in ("dia_array", "dia_matrix")
    if hasattr(scipy.sparse, name)
}
"""The classes that an operand may have."""


class Declined(Exception):
    """The call is left to SciPy, for the reason that this holds."""


def require(condition: object, reason: str) -> None:
    if not condition:
        raise Declined(reason)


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


def entries(m: Any, /, *_: Any) -> int:
    """The work in a pass over a matrix. Empty rows cost us more than they cost SciPy."""
    return m.data.size - len(m.indptr) if "indptr" in m.__dict__ else m.data.size


def require_arithmetic(*operands: Any) -> np.dtype[Any]:
    """The dtype of a sum or a product of these."""
    require(all(x.dtype in ARITHMETIC for x in operands), "dtype")
    return np.result_type(*(x.dtype for x in operands))


def require_finite(values: Array) -> None:
    """Where SciPy computes with NumPy, that may warn of NaN and infinity, or raise."""
    if values.dtype.kind in "fc":
        parts = over_chunks(lambda lo, hi: np.isfinite(values[lo:hi]).all(), len(values))
        require(all(parts), "NaN or infinity")


def is_matrix(m: Any) -> bool:
    return isinstance(m, getattr(scipy.sparse, "spmatrix", ()))


def sibling(m: Any, format: str) -> Any:
    """The class of that format which is an array or a matrix, as `m` is."""
    return getattr(scipy.sparse, f"{format}_{'matrix' if is_matrix(m) else 'array'}")


def _require_plain(m: Any, *index_arrays: Array) -> None:
    """In other cases each of SciPy's methods converts or trims the arrays in its own way."""
    dtypes = {array.dtype for array in index_arrays}
    is_usual = dtypes == {np.dtype(np.int32)} or (
        dtypes == {np.dtype(np.int64)} and not is_matrix(m)
    )
    require(is_usual, "index dtype")
    require(m.data.dtype.isnative and has_row_kernels(m.data.dtype), "dtype")
    require(len(m.data) == len(index_arrays[-1]), "spare room")
    require(0 not in m.shape, "an empty axis")


def _index_dtype_of(m: Any) -> np.dtype[Any]:
    """The widest, if its index arrays differ."""
    return np.result_type(*(m.coords if m.format == "coo" else (m.indices, m.indptr)))


def require_narrow_if_matrix(*operands: Any) -> None:
    """SciPy narrows a matrix's indices on some ways to a result, and not on others."""
    widths = [_index_dtype_of(m) for m in operands if m.format != "dia"]
    require(np.int64 not in widths or not any(map(is_matrix, operands)), "index dtype")


def require_narrow_if_integers(m: Any) -> None:
    """SciPy's tests hold these methods to its own check that 64-bit indices fit the platform."""
    require(m.dtype.kind != "i" or _index_dtype_of(m) == np.int32, "index dtype")


def borrowed(m: Any) -> Compressed:
    """CSR or CSC as `borrow_compressed` gives it."""
    require(m.ndim == 2, "not two axes")
    _require_plain(m, m.indptr, m.indices)
    if (record := borrow_compressed(m)) is None or record.nnz != len(m.data):
        raise Declined("spare room")
    return record


def compressed(m: Any) -> Compressed:
    record = borrowed(m)
    return record._replace(indptr=as_offsets(record.indptr.astype(np.int64), "indptr", record.nnz))


def coordinates(m: Any) -> Coo:
    require(m.ndim == 2, "not two axes")
    _require_plain(m, *m.coords)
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


def dense_answer(m: Any, vector: Array, axis: int) -> Array:
    """What is left once `axis` is reduced: for a matrix class a `numpy.matrix`."""
    return np.expand_dims(vector, axis).view(np.matrix) if is_matrix(m) else vector
