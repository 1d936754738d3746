"""``A @ x = b`` for a square `A`, as its solvers need it."""

from typing import Any

import numpy as np

from .._kernels.base.arrays import Array
from .._kernels.vector import Vector, new_vectors
from ._operators import as_operator

Solution = tuple[Array, int]


class System:
    """The operators, and `count` vectors, of which the first is `x` and holds its start.

    With `double`, the vectors have double precision even if the system has single.
    """

    def __init__(self, A: Any, b: Any, x0: Any, M: Any, count: int, double: bool = False) -> None:
        b = np.asarray(b)
        self.dtype = np.result_type(*(x.dtype if x.dtype.kind in "fc" else float for x in (A, b)))
        self.b = b.astype(self.dtype, copy=False).ravel()
        self.size, self.eps = len(self.b), float(np.finfo(self.dtype).eps)
        held = np.promote_types(self.dtype, float) if double else self.dtype
        self.A = as_operator(A, held, self.dtype)
        self.M = None if M is None else as_operator(M, held, self.dtype)
        self.vectors = x, spare, *_ = new_vectors(count, self.size, held, self.A.rows)
        spare.load(self.b)
        self.b_norm = spare.norm()
        if isinstance(x0, str):
            x.set(1, self.precondition(spare, x))
        else:
            x.load(0 if x0 is None else np.asarray(x0, self.dtype).ravel())
        self._starts_at_zero = x0 is None or not x.values().any()

    def precondition(self, x: Vector, out: Vector) -> Vector:
        """``M @ x``, which is `out`, or `x` itself if there is no `M`."""
        if self.M is None:
            return x
        self.M.multiply(x, out)
        return out

    def first_residual(self, out: Vector, spare: Vector) -> None:
        if self._starts_at_zero:
            out.load(self.b)
        else:
            self.residual(out, spare)

    def residual(self, out: Vector, spare: Vector) -> None:
        """``out = b - A @ x``"""
        out.load(self.b)
        self.A.multiply(self.vectors[0], spare)
        out.add(-1, spare)

    def tolerance(self, rtol: float, atol: float) -> float:
        return max(float(atol), float(rtol) * float(self.b_norm))

    def solution(self, info: int) -> Solution:
        return self.vectors[0].values().copy(), info
