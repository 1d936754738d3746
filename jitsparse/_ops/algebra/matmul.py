"""Products of a sparse tensor and a dense array: for each row, a weighted sum of dense rows."""

from typing import Any

import numpy as np
import scipy.sparse

from ..._formats.inputs import as_numbers, check_computable
from ..._formats.read import is_sparse, read
from ..._formats.scipy_read import borrow_compressed
from ..._kernels.base.arrays import Array, Shape, allocate
from ..._kernels.base.coo import Coo
from ..._kernels.coo import coo_times_dense
from ..._kernels.csr import times_dense, times_vector
from ..structure.axes import transpose


def matmul(a: Any, b: Any) -> Array:
    """``a @ b``"""
    if is_sparse(a) == (on_right := is_sparse(b)):
        raise TypeError(
            "a and b are both sparse; make one dense, or multiply their to_scipy('csr')"
            if on_right
            else f"a or b must be sparse, got {type(a).__name__} and {type(b).__name__}"
        )
    given, name = (b, "b") if on_right else (a, "a")
    x = (scipy.sparse.issparse(given) and borrow_compressed(given)) or read(given, name)
    check_computable(x.dtype, name)
    if on_right:
        dense = as_numbers(a, "a")
        shape, dense = _result_shape(dense.shape, x.shape)[::-1], dense.T
    else:
        dense = as_numbers(b, "b")
        shape = _result_shape(x.shape, dense.shape)
    dtype = np.promote_types(x.dtype, dense.dtype)
    out = allocate(shape, dtype)  # Even where it is not used, this refuses a result too large.
    if (table := dense if dense.ndim == 2 else dense[:, None]).shape[1] == 0:
        pass
    elif isinstance(x, Coo):
        out = coo_times_dense(x, table, on_right, dtype).reshape(shape)
    elif not times_vector(x, table, on_right, out):
        out = _times_dense(read(given, name), table, on_right, dtype).reshape(shape)
    return (out.T if on_right else out)[()]


def _times_dense(m: Any, table: Array, transposed: bool, dtype: np.dtype[Any]) -> Array:
    try:
        return times_dense(m.T if transposed else m, table, dtype)
    except ValueError:
        m.check()  # This gives the error the axes as the user has them.
        raise


def adjoint_matmul(x: Coo, dense: Any) -> Array:
    """``x.T.conj() @ dense``"""
    return matmul(transpose(x.with_values(x.values.conj()) if x.dtype.kind == "c" else x), dense)


def _result_shape(a: Shape, b: Shape) -> Shape:
    if not a or len(b) not in (1, 2):
        raise ValueError(f"a must have an axis, and b one or two, got shapes {a} and {b}")
    if a[-1] != b[0]:
        raise ValueError(f"the last axis of a must match the first of b, got shapes {a} and {b}")
    return a[:-1] + b[1:]
