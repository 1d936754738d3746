"""Other libraries' arrays as tensors."""

from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from .._kernels.base.arrays import Array, Coords, Shape
from .._kernels.base.coords import Order
from .._kernels.base.move import copy
from .._kernels.coo.dense import stored_entries
from .._kernels.reduce.segments import ids_of_offsets
from .._tensor.tensor import SparseTensor
from .inputs import NUMBERS, as_array, as_integers, as_offsets

_COMPRESSED = ("csr", "csc", "bsr")


def as_sparse(x: Any) -> SparseTensor:
    """Return `x` as a `SparseTensor`, sharing the arrays of COO input.

    `x` is a `SparseTensor`, a SciPy array or matrix of any format, a sparse PyTorch tensor, a
    pydata/sparse array, or anything with ``indices``, ``values`` and ``dense_shape``, such as
    TensorFlow's. Every operation takes all of these as they are.

    Examples
    --------
    >>> js.as_sparse(scipy.sparse.eye_array(3, format="csr"))
    SparseTensor(shape=(3, 3), nnz=3, dtype=float64)
    """
    if isinstance(x, SparseTensor):
        return x
    # Even SciPy's `max` may sort a compressed matrix in place, and would so scramble the tensor.
    is_compressed = scipy.sparse.issparse(x) and x.format in _COMPRESSED
    tensor = tensor_of(x)._check()
    if is_compressed:
        axes = (copy(a) if np.may_share_memory(a, x.indices) else a for a in tensor.coords)
        return SparseTensor._of(axes, copy(tensor.values), tensor.shape)
    return tensor


def from_scipy(m: Any) -> SparseTensor:
    """Return a SciPy array or matrix as a `SparseTensor`. COO is shared, not copied."""
    if not scipy.sparse.issparse(m):
        raise TypeError(f"m must be a SciPy sparse array or matrix, got {type(m).__name__}")
    return as_sparse(m)


def from_dense(a: ArrayLike) -> SparseTensor:
    """Return the entries of `a` that are not 0, False or an empty string, in row-major order.

    Examples
    --------
    >>> js.from_dense([[0, 7], [5, 0]]).indices.tolist()
    [[0, 1], [1, 0]]
    """
    array = as_array(a, "a")
    if array.ndim == 0:
        raise ValueError(f"a must have at least one axis, got the scalar {a!r:.80}")
    return SparseTensor._of(*stored_entries(array), array.shape, Order.CANONICAL)


def is_sparse(x: Any) -> bool:
    return isinstance(x, SparseTensor) or (type(x) is not np.ndarray and _converter(x) is not None)


def tensor_of(x: Any, name: str = "x") -> SparseTensor:
    """As `as_sparse`, but the bounds are left to the operation, which checks them on its way."""
    if isinstance(x, SparseTensor):
        return x
    if (convert := _converter(x)) is None:
        raise TypeError(
            f"{name} must be a sparse array, got {type(x).__name__}; "
            "from_dense and from_ragged convert arrays and lists"
        )
    return convert(x, name)


def _converter(x: Any) -> Any:
    if scipy.sparse.issparse(x):
        return _of_scipy
    if hasattr(x, "dense_shape") and hasattr(x, "indices") and hasattr(x, "values"):
        return _of_tensorflow
    if str(getattr(x, "layout", "")).startswith("torch.sparse"):
        return _of_torch
    if hasattr(x, "fill_value") and hasattr(x, "asformat"):
        return _of_pydata
    return None


def _of_scipy(m: Any, name: str) -> SparseTensor:
    # SciPy's flags for order go stale when its arrays are edited, so they are not taken over.
    if m.format in _COMPRESSED:
        offsets = _offsets_of(m, f"{name}.indptr")
        if m.format != "bsr" and m.ndim == 2:
            nnz, inner = offsets[-1], as_integers(m.indices, f"{name}.indices")
            coords = ids_of_offsets(offsets, np.result_type(offsets, inner)), inner[:nnz]
            return _of_arrays(coords if m.format == "csr" else coords[::-1], m.data[:nnz], m.shape)
    m = m.tocoo(copy=False)
    return _of_arrays(m.coords, m.data, m.shape)


def _offsets_of(m: Any, name: str) -> Array:
    lines = 1 if m.ndim == 1 else m.shape[1 if m.format == "csc" else 0]
    lines //= m.blocksize[0] if m.format == "bsr" else 1
    if len(m.indptr) != lines + 1:
        raise ValueError(f"{name} must have length {lines + 1}, got {len(m.indptr)}")
    return as_offsets(m.indptr, name, min(m.indptr[-1], len(m.indices), len(m.data)))


def _of_arrays(coords: Coords, values: Array, shape: Shape) -> SparseTensor:
    """As `from_coords`, whose checks would be half the time of an operation on a small matrix."""
    is_sound = len(coords) == len(shape) and _is_vector(values, NUMBERS)
    for axis in coords:
        is_sound = is_sound and _is_vector(axis, "i") and len(axis) == len(values)
    if is_sound:
        return SparseTensor._of(coords, values, shape, in_bounds=False)
    return SparseTensor.from_coords(coords, values, shape, validate=False)


def _is_vector(x: Any, kinds: str) -> bool:
    return type(x) is np.ndarray and x.ndim == 1 and x.dtype.kind in kinds


def _of_tensorflow(x: Any, name: str) -> SparseTensor:
    return SparseTensor(x.indices, x.values, x.dense_shape, validate=False)


def _of_torch(x: Any, name: str) -> SparseTensor:
    x = x.detach().to_sparse_coo()
    if x.dense_dim():
        raise ValueError(f"{name} has dense axes, which a SparseTensor cannot hold")
    # The accessors without an underscore refuse a tensor that is not coalesced.
    return SparseTensor.from_coords(x._indices().numpy(), x._values(), x.shape, validate=False)


def _of_pydata(x: Any, name: str) -> SparseTensor:
    if x.fill_value:
        raise ValueError(f"{name} has fill_value {x.fill_value}, and a SparseTensor's is zero")
    x = x.asformat("coo")
    return SparseTensor.from_coords(x.coords, x.data, x.shape, validate=False)
