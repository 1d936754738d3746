"""Golub and Kahan's bidiagonalisation, on which LSQR and LSMR stand, and their stopping rule."""

from typing import Any

import numpy as np

from .._kernels.vector import new_vectors
from ._operators import as_adjoint, as_operator


class Bidiagonalisation:
    """Unit vectors with ``beta * u = A @ v - alpha * u`` and ``alpha * v = A.H @ u - beta * v``.

    `x` holds the start of the solution, and `spare` has `count` more vectors of its length.
    """

    def __init__(self, A: Any, b: Any, x0: Any, count: int) -> None:
        b, (rows, columns) = np.asarray(b).ravel(), A.shape
        own = np.result_type(A.dtype, np.result_type(b, 1.0), *(() if x0 is None else (x0,)))
        dtype = np.promote_types(own, float)  # SciPy's `x` has double precision too.
        self._A, self._adjoint = as_operator(A, dtype, own), as_adjoint(A, dtype, own)
        like = self._A.rows or self._adjoint.rows
        self._u, self._Av = new_vectors(2, rows, dtype, like)
        self.x, self.v, self._Au, *self.spare = new_vectors(count + 3, columns, dtype, like)
        self.x.load(0 if x0 is None else x0)
        self.v.load(0)
        self._u.load(b)
        self.b_norm, self.alpha = self._u.norm(), np.float64(0)
        if x0 is not None:
            self._A.multiply(self.x, self._Av)
            self._u.add(-1, self._Av)
        self._normalise()

    def step(self) -> None:
        self._A.multiply(self.v, self._Av)
        self._u.add(1, self._Av, keep=-self.alpha)
        self._normalise()

    def _normalise(self) -> None:
        self.beta = self._u.norm()
        if self.beta > 0:
            self._u.scale(1 / self.beta)
            self._adjoint.multiply(self._u, self._Au)
            self.v.add(1, self._Au, keep=-self.beta)
            self.alpha = self.v.norm()
            if self.alpha > 0:
                self.v.scale(1 / self.alpha)


def reason_to_stop(
    errors: tuple[Any, Any, Any], growth: Any, atol: float, btol: float, conlim: float
) -> int:
    """SciPy's `istop` from 1 to 6, or 0 to go on.

    The `errors` are ``norm(r) / norm(b)``, ``norm(A.H @ r) / (norm(A) * norm(r))`` and
    ``1 / cond(A)``. The `growth` is ``norm(A) * norm(x) / norm(b)``.
    """
    residual, gradient, inverse_condition = errors
    reasons = (
        residual <= btol + atol * growth,
        gradient <= atol,
        inverse_condition <= (1 / conlim if conlim else 0),
        # The same three, with the machine's precision as the tolerance.
        1 + residual / (1 + growth) <= 1,
        1 + gradient <= 1,
        1 + inverse_condition <= 1,
    )
    return next((number for number, holds in enumerate(reasons, 1) if holds), 0)


OUT_OF_ITERATIONS = 7
