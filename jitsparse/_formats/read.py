"""Any library's sparse array as a `Coo` or `Compressed`. The operation checks the bounds."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from .._kernels.base.coo import Coo
from .._kernels.base.move import copy
from .convert import Sparse, to_coo
from .coo import coo_from_coords, coo_from_indices
from .gradients import detached
from .inputs import as_offsets, refuse_sparse_chunks
from .scipy_read import HAS_INDPTR, read_scipy, without_padding


def is_sparse(x: Any) -> bool:
    return type(x) is not np.ndarray and _reader(x) is not None


def read(x: Any, name: str = "x") -> Sparse:
    """CSR and CSC as `Compressed`, and all else as `Coo`. Those two stay as they are."""
    if (reader := _reader(x)) is None:
        refuse_sparse_chunks(x, name)
        raise TypeError(
            f"{name} must be a sparse array, got {type(x).__name__}; "
            "from_dense and from_ragged convert arrays and lists"
        )
    return reader(x, name)


def read_coo(x: Any, name: str = "x") -> Coo:
    return to_coo(read(x, name))


def read_to_keep(x: Any) -> Coo:
    """Checked entries that stay right while `x` goes on being used."""
    coo = read_coo(x).check()
    # Even SciPy's `max` may sort a compressed matrix in place, and would so scramble the entries.
    if scipy.sparse.issparse(x) and x.format in HAS_INDPTR:
        axes = (copy(a) if np.may_share_memory(a, x.indices) else a for a in coo.coords)
        return Coo(axes, copy(coo.values), coo.shape)
    return coo


def _reader(x: Any) -> Callable[[Any, str], Sparse] | None:
    if isinstance(x, Sparse):
        return _as_it_is
    if hasattr(type(x), "__coo__"):
        return _of_tensor
    if scipy.sparse.issparse(x):
        return read_scipy
    if hasattr(x, "dense_shape") and hasattr(x, "indices") and hasattr(x, "values"):
        return _of_tensorflow
    if str(getattr(x, "layout", "")).startswith("torch.sparse"):
        return _of_torch
    if hasattr(x, "fill_value") and hasattr(x, "asformat"):
        return _of_pydata
    return None


def _as_it_is(x: Sparse, name: str) -> Sparse:
    return x


def _of_tensor(x: Any, name: str) -> Coo:
    return x.__coo__()


def _of_tensorflow(x: Any, name: str) -> Coo:
    return coo_from_indices(x.indices, x.values, x.dense_shape)


def _of_torch(x: Any, name: str) -> Coo:
    layout = str(x.layout).removeprefix("torch.sparse_")
    if layout != "coo":  # PyTorch's conversion trusts the pointers.
        pointers = (x.crow_indices() if layout.endswith("r") else x.ccol_indices()).numpy()
        for own in pointers.reshape(-1, pointers.shape[-1]):
            as_offsets(own, f"the pointers of {name}", x._nnz())
    x = detached(x, name).to_sparse_coo()
    if x.dense_dim():
        raise ValueError(f"{name} has dense axes, which a SparseTensor cannot hold")
    # The accessors without an underscore refuse a tensor that is not coalesced.
    coo = coo_from_coords(x._indices().numpy(), x._values(), x.shape)
    return without_padding(coo) if layout in ("bsr", "bsc") else coo


def _of_pydata(x: Any, name: str) -> Coo:
    if x.fill_value:
        raise ValueError(f"{name} has fill_value {x.fill_value}, and a SparseTensor's is zero")
    x = x.asformat("coo")
    return coo_from_coords(x.coords, x.data, x.shape)
