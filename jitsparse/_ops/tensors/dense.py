"""Scattering entries into a dense array."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._formats.convert import Sparse, shares_memory, to_coo, values_of
from ..._formats.coo import coo_from_indices
from ..._formats.inputs import as_array, as_fill, as_integers, as_shape
from ..._formats.narrow import is_narrow
from ..._formats.order import canonical, check_rule
from ..._formats.read import read
from ..._formats.scipy_read import borrow_entries
from ..._formats.scipy_write import OWN_CLASSES
from ..._kernels.base.arrays import Array, allocate, total_type
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import Order
from ..._kernels.coo import RepeatedIndex, add_up, densify, filled, merged_dtype, stored_entries
from ..._kernels.csr import without_repeats, write_dense

_FEW = 1 << 12
_SCIPY_COO = frozenset(cls for cls in OWN_CLASSES if cls.__name__.startswith("coo"))


def to_dense(
    x: Any, default_value: Any = None, *, duplicates: str = "sum", out: Array | None = None
) -> Array:
    """Return `x` as a NumPy array.

    Parameters
    ----------
    x : sparse
    default_value : scalar, optional
        What cells with no entry hold: by default 0, False, "" or b"". It is never added to one.
    duplicates : str
        How repeats merge, as in `coalesce`.
    out : ndarray, optional
        An array of the result's shape and dtype, all of which is overwritten.

    Examples
    --------
    >>> js.to_dense(js.SparseTensor([[2], [0], [2]], [5, 1, 7], [4]), -1).tolist()
    [1, -1, 12, -1]
    """
    is_plain = default_value is None and out is None and duplicates == "sum"
    if is_plain and (dense := _dense_if_small(x)) is not None:
        return dense
    original, x = x, read(x)
    given = x
    if x.nnz == 0 and isinstance(default_value, str | bytes):  # No value says that it is text.
        x = to_coo(x).astype(object)
    check_rule(x, duplicates)
    fill = as_fill(default_value, "default_value", merged_dtype(x.dtype, duplicates), values_of(x))
    if duplicates != "sum" or not total_type(x.dtype) or is_narrow(x.dtype):
        x = canonical(x, duplicates)
    elif isinstance(x, Compressed):
        x = without_repeats(x)
    if out is None:
        return _scatter(x, fill, None)
    _check_out(out, x.dtype, given, original)
    if not (out.flags.c_contiguous and out.flags.aligned and out.dtype.isnative):
        out[...] = _scatter(x, fill, None)
    else:
        if isinstance(x, Coo):
            x.check().find_order()  # No error may come once `out` has been touched.
        _scatter(x, fill, np.asarray(out))
    return out


def _dense_if_small(x: Any) -> Array | None:
    """Adding a few entries to zeros takes less time than finding out how they stand."""
    if type(x) in _SCIPY_COO:
        entries = borrow_entries(x)
    elif hasattr(type(x), "__coo__"):
        entries = (storage := x.__coo__()).coords, storage.values, storage.shape
    else:
        return None
    if entries is None or len(entries[1]) > _FEW or entries[1].dtype.char not in "fdil":
        return None
    coords, values, shape = entries
    dense = allocate(shape, values.dtype, zeroed=True)
    return dense if add_up(coords, shape, values, dense) else None


def _scatter(x: Sparse, fill: Array, out: Array | None) -> Array:
    if isinstance(x, Coo):
        return densify(x, fill, out)
    write_dense(x, dense := filled(x.shape, fill, out))
    return dense


def _check_out(out: Any, dtype: np.dtype[Any], x: Sparse, original: Any) -> None:
    if not isinstance(out, np.ndarray):
        raise TypeError(f"out must be a NumPy array, got {type(out).__name__}")
    if out.dtype.newbyteorder("=") != dtype:
        raise TypeError(f"out must have dtype {dtype}, got {out.dtype}")
    if out.shape != x.shape:
        raise ValueError(f"out must have shape {x.shape}, got {out.shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    # The storage may be a converted copy, so the arrays of the caller's own object count too.
    held = original if isinstance(original, tuple) else getattr(original, "__dict__", {}).values()
    arrays = [a for a in held if isinstance(a, np.ndarray)]
    if shares_memory(out, x) or any(np.may_share_memory(out, a) for a in arrays):
        raise ValueError("out shares memory with x")


def sparse_to_dense(
    indices: ArrayLike,
    output_shape: ArrayLike,
    values: ArrayLike,
    default_value: Any = None,
    *,
    validate_indices: bool = True,
) -> Array:
    """TensorFlow's ``sparse_to_dense``, except that `indices` may come in any order.

    Parameters
    ----------
    indices : integers
        Of shape (n, ndim); for a vector, also (n,) or a scalar.
    output_shape : integers
    values : (n,) array or scalar
    default_value : scalar, optional
        As in `to_dense`.
    validate_indices : bool
        If true a repeated index raises; if false its last value wins. Bounds are always checked.

    Examples
    --------
    >>> js.sparse_to_dense(2, [4], 1, -1).tolist()
    [-1, -1, 1, -1]
    """
    table, given = np.atleast_1d(as_integers(indices, "indices")), as_array(values, "values")
    given = np.broadcast_to(given, len(table)) if given.ndim == 0 else given
    x = coo_from_indices(table, given, as_shape(output_shape, "output_shape"))
    try:
        return to_dense(x, default_value, duplicates="error" if validate_indices else "last")
    except RepeatedIndex as error:
        advice = "with validate_indices=False its last value wins"
        raise ValueError(f"indices: index {error.args[0]} is repeated; {advice}") from None


def from_dense(a: ArrayLike) -> Coo:
    """Return the entries of `a` that are not 0, False or an empty string, in row-major order.

    Examples
    --------
    >>> js.from_dense([[0, 7], [5, 0]]).indices.tolist()
    [[0, 1], [1, 0]]
    """
    array = as_array(a, "a")
    if array.ndim == 0:
        raise ValueError(f"a must have at least one axis, got the scalar {a!r:.80}")
    return Coo(*stored_entries(array), array.shape, Order.CANONICAL)
