"""How NumPy's functions, and SciPy's operators, reach a tensor."""

from collections.abc import Callable
from types import FrameType
from typing import Any

import numpy as np

from .._formats.convert import Sparse, values_of
from .._formats.inputs import as_array
from .._formats.read import is_sparse
from .._ops.algebra.arithmetic import elementwise, multiply
from .._ops.algebra.einsum import einsum, tensordot
from .._ops.algebra.matmul import matmul
from .._ops.algebra.ufuncs import apply_ufunc
from .._ops.tensors.dense import to_dense

_OPERATORS = {f"__{name}__" for name in "matmul mul truediv eq ne lt le gt ge".split()}  # noqa: SIM905


def is_scipy_operator(frame: FrameType | None) -> bool:
    """Whether this frame works for an operator of one of SciPy's sparse classes."""
    while frame and frame.f_globals.get("__name__", "").startswith("scipy.sparse._"):
        if frame.f_code.co_name in _OPERATORS:
            return True
        frame = frame.f_back
    return False


def call_ufunc(ufunc: np.ufunc, method: str, *inputs: Any, out: Any = (), **options: Any) -> Any:
    """`out` is how NumPy spells ``dense += x``."""
    if method != "__call__" or options or ufunc.nout > 1 or ufunc.nin > 2:
        return NotImplemented
    if (ufunc.signature and ufunc is not np.matmul) or any(map(is_sparse, out)):
        return NotImplemented
    result = matmul(*inputs) if ufunc is np.matmul else elementwise(ufunc, *inputs)
    if not out:
        return result
    np.copyto(out[0], to_dense(result) if isinstance(result, Sparse) else result)
    return out[0]


def dot(a: Any, b: Any) -> Any:
    """`numpy.dot`, which differs from ``@`` for a scalar, and for a `b` of three axes or more."""
    ranks = len(_shape(a)), len(_shape(b))
    if 0 in ranks:
        return multiply(a, b)
    return matmul(a, b) if ranks[1] <= 2 else tensordot(a, b, (-1, -2))


def _shape(x: Any) -> tuple[int, ...]:
    return tuple(x.shape) if hasattr(x, "shape") else as_array(x, "an operand").shape


def _einsum(*operands: Any, optimize: Any = None, **others: Any) -> Any:
    if given := [name for name, value in others.items() if value is not None]:
        raise TypeError(f"einsum of a sparse operand does not take {', '.join(given)}")
    return einsum(*operands)


def _array_equal(a1: Any, a2: Any) -> bool:
    if _shape(a1) != _shape(a2):
        return False
    differs = apply_ufunc(np.not_equal, a1, a2)
    return not (values_of(differs) if isinstance(differs, Sparse) else differs).any()


FUNCTIONS: dict[Any, Callable[..., Any]] = {
    np.einsum: _einsum,
    np.tensordot: tensordot,
    np.dot: dot,
    np.count_nonzero: lambda a, axis=None, **options: a.count_nonzero(axis, **options),
    np.diagonal: lambda a, offset=0, axis1=0, axis2=1: a.diagonal(offset, axis1, axis2),
    np.trace: lambda a, offset=0, axis1=0, axis2=1: a.trace(offset, axis1, axis2),
    # NumPy's own two would take the refusal to become dense for a difference.
    np.array_equal: _array_equal,
    np.array_equiv: lambda a1, a2: NotImplemented,
}
"""The functions that do not look for a method of their name, as `numpy.sum` does."""
