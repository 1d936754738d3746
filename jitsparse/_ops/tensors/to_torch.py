"""Handing sparse arrays and parsed batches to PyTorch."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._formats.extras import import_extra
from ..._formats.inputs import INT64_MAX, check_choice, check_computable
from ..._formats.order import check_sums_fit
from ..._formats.read import is_sparse, read, read_coo
from ..._formats.scipy_write import to_scipy
from ..._kernels.base.arrays import Array, Shape, native
from ..._kernels.base.coords import Order, check_bounds


def to_torch(x: Any, layout: str = "coo") -> Any:
    """Return a sparse array, a NumPy array or a whole parsed batch as PyTorch tensors.

    A sparse tensor owns its memory. A dense one shares that of its array, unless that is
    read-only. In a dict, a tuple or an `io.Ragged`, each member is converted, and text, which
    PyTorch cannot hold, stays as it is.

    Parameters
    ----------
    x : sparse array, NumPy array, or dict or tuple of them
    layout : {"coo", "csr"}
        Of sparse tensors. ``"coo"`` keeps the entries as they are. ``"csr"`` needs a matrix, and
        sorts it and adds up its repeats.

    Examples
    --------
    >>> js.to_torch(js.SparseTensor([[1, 0], [0, 1]], [5, 7], [2, 2])).to_dense()
    tensor([[0, 7],
            [5, 0]])
    """
    check_choice(layout, "layout", ("coo", "csr"))
    return _convert(x, layout, "x")


def _convert(x: Any, layout: str, name: str) -> Any:
    if is_sparse(x):
        return _coo(x, name) if layout == "coo" else _csr(x, name)
    if isinstance(x, np.ndarray) and not np.ma.is_masked(x):
        check_computable(x.dtype, name)
        return _dense(x)
    if isinstance(x, Mapping):
        return {key: _member(item, layout, f"{name}[{key!r}]") for key, item in x.items()}
    if isinstance(x, tuple):
        members = (_member(item, layout, f"{name}[{i}]") for i, item in enumerate(x))
        return getattr(x, "_make", tuple)(members)
    raise TypeError(
        f"{name} must be a sparse array, a NumPy array without a mask, or a dict or tuple of them, "
        f"got {type(x).__name__}"
    )


def _member(x: Any, layout: str, name: str) -> Any:
    is_text = getattr(getattr(x, "dtype", None), "kind", None) in ("O", "S", "U", "T")
    is_arrow = hasattr(x, "to_pylist") or hasattr(x, "as_py")
    return x if is_text or is_arrow else _convert(x, layout, name)


def _dense(array: Array) -> Any:
    usable = np.require(array, native(array.dtype), ["CONTIGUOUS", "ALIGNED", "WRITEABLE"])
    return import_extra("torch", "torch").from_numpy(usable)


def _check_size(shape: Shape, name: str) -> None:
    if math.prod(shape) > INT64_MAX:
        raise ValueError(f"{name} has shape {shape}, and PyTorch holds at most 2^63 - 1 cells")


def _coo(x: Any, name: str) -> Any:
    coo = check_sums_fit(read_coo(x, name).check())
    check_computable(coo.dtype, name)
    _check_size(coo.shape, name)
    indices = np.stack(coo.coords, dtype=np.int64)
    check_bounds(tuple(indices), coo.shape)  # PyTorch trusts them, and they may have been changed.
    return import_extra("torch", "torch").sparse_coo_tensor(
        _dense(indices),
        _dense(coo.values.copy()),
        coo.shape,
        is_coalesced=coo.order is Order.CANONICAL,
        check_invariants=False,
    )


def _csr(x: Any, name: str) -> Any:
    storage = read(x, name)
    check_computable(storage.dtype, name)
    if storage.ndim != 2:
        raise ValueError(f'{name} has shape {storage.shape}, and "csr" needs a matrix; use "coo"')
    m = to_scipy(storage, "csr")
    _check_size(m.shape, name)
    arrays = m.indptr, m.indices, m.data.astype(storage.dtype, copy=False)
    torch = import_extra("torch", "torch")
    return torch.sparse_csr_tensor(*map(_dense, arrays), m.shape, check_invariants=False)
