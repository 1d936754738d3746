"""LSMR (Fong and Saunders, 2011): MINRES on the normal equations, made stable."""

import math
from typing import Any

from .._kernels.base.arrays import Array
from ._arguments import is_least_squares, solver
from ._bidiagonal import OUT_OF_ITERATIONS, Bidiagonalisation, reason_to_stop
from ._rotation import rotation


@solver(is_least_squares)
def lsmr(
    A: Any,
    b: Any,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    maxiter: int | None = None,
    show: bool = False,
    x0: Any = None,
) -> tuple[Array, int, int, float, float, float, float, float]:
    """Minimise ``|A @ x - b|² + damp² |x - x0|²``, as `scipy.sparse.linalg.lsmr` does.

    Returns SciPy's ``x, istop, itn, normr, normar, norma, conda, normx``. An `istop` of 7 means
    that the iterations ran out, and 3 or 6 that `A` is too ill-conditioned.

    Examples
    --------
    >>> A = scipy.sparse.csr_array([[1.0, 0.0], [0.0, 1.0], [0.0, 1.0]])
    >>> js.linalg.lsmr(A, [1.0, 1.0, 3.0])[:2]
    (array([1., 2.]), 2)
    """
    basis = Bidiagonalisation(A, b, x0, 2)
    x, (h, h_bar) = basis.x, basis.spare
    alpha_bar, zeta_bar = basis.alpha, basis.alpha * basis.beta
    if zeta_bar == 0 or basis.b_norm == 0:
        if zeta_bar != 0:
            x.load(0)
        return x.values().copy(), 0, 0, basis.beta, zeta_bar, alpha_bar, 1, 0

    h.set(1, basis.v)
    h_bar.load(0)
    limit, iteration, stop = maxiter or min(A.shape), 0, 0
    rho = rho_bar = cosine_bar = 1.0
    sine_bar = a_square = most_rho = 0.0
    least_rho, residual = 1e100, _ResidualNorm(basis.beta)
    while not stop:
        iteration, last_alpha, last_rho, last_rho_bar = iteration + 1, basis.alpha, rho, rho_bar
        basis.step()
        alpha, beta = basis.alpha, basis.beta
        a_square += last_alpha * last_alpha + beta * beta

        # Rotations remove the damping, the subdiagonal, and that of the transposed factor.
        damp_cosine, damp_sine, alpha_hat = rotation(alpha_bar, damp)
        cosine, sine, rho = rotation(alpha_hat, beta)
        theta, alpha_bar = sine * alpha, cosine * alpha
        theta_bar, diagonal = sine_bar * rho, cosine_bar * rho
        cosine_bar, sine_bar, rho_bar = rotation(diagonal, theta)
        zeta, zeta_bar = cosine_bar * zeta_bar, -sine_bar * zeta_bar

        h_bar.add(1, h, keep=-theta_bar * rho / (last_rho * last_rho_bar))
        x.add(zeta / (rho * rho_bar), h_bar)
        h.add(1, basis.v, keep=-theta / rho)

        residual.rotate(damp_cosine, damp_sine, cosine, sine)
        r_norm, a_norm, x_norm = residual.after(theta_bar, rho_bar, zeta), a_square**0.5, x.norm()
        most_rho = max(most_rho, last_rho_bar)
        least_rho = min(least_rho, last_rho_bar) if iteration > 1 else least_rho
        condition = max(most_rho, diagonal) / min(least_rho, diagonal)
        gradient = abs(zeta_bar) / (a_norm * r_norm) if a_norm * r_norm else math.inf
        errors = r_norm / basis.b_norm, gradient, 1 / condition
        stop = reason_to_stop(errors, a_norm * x_norm / basis.b_norm, atol, btol, conlim)
        stop = stop or (OUT_OF_ITERATIONS if iteration == limit else 0)
    return x.values().copy(), stop, iteration, r_norm, abs(zeta_bar), a_norm, condition, x_norm


class _ResidualNorm:
    """The norm of the damped residual, by a recurrence of scalars from the same paper."""

    def __init__(self, beta: Any) -> None:
        self._last, self._rho = beta, 1.0
        self._new = self._pending = self._damped = self._theta = self._tau = self._zeta = 0.0

    def rotate(self, damp_cosine: Any, damp_sine: Any, cosine: Any, sine: Any) -> None:
        """Apply the solver's first two rotations to the right-hand side."""
        self._damped += (damp_sine * self._last) ** 2
        kept = damp_cosine * self._last
        self._new, self._last = cosine * kept, -sine * kept

    def after(self, theta_bar: Any, rho_bar: Any, zeta: Any) -> Any:
        """The norm, once the second factor has this column and the solution this coefficient."""
        cosine, sine, rho = rotation(self._rho, theta_bar)
        self._tau = (self._zeta - self._theta * self._tau) / rho
        self._theta, self._rho, self._zeta = sine * rho_bar, cosine * rho_bar, zeta
        self._pending = cosine * self._new - sine * self._pending
        gap = self._pending - (zeta - self._theta * self._tau) / self._rho
        return (self._damped + gap * gap + self._last * self._last) ** 0.5
