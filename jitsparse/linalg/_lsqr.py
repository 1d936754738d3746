"""LSQR (Paige and Saunders, 1982): conjugate gradients on the normal equations, made stable."""

import sys
from typing import Any

import numpy as np

from .._kernels.base.arrays import Array
from ._arguments import is_least_squares, solver
from ._bidiagonal import OUT_OF_ITERATIONS, Bidiagonalisation, reason_to_stop
from ._rotation import rotation

_EPS = sys.float_info.epsilon


@solver(is_least_squares)
def lsqr(
    A: Any,
    b: Any,
    damp: float = 0.0,
    atol: float = 1e-6,
    btol: float = 1e-6,
    conlim: float = 1e8,
    iter_lim: int | None = None,
    show: bool = False,
    calc_var: bool = False,
    x0: Any = None,
) -> tuple[Array, int, int, float, float, float, float, float, float, Array]:
    """Minimise ``|A @ x - b|² + damp² |x - x0|²``, as `scipy.sparse.linalg.lsqr` does.

    Returns SciPy's ``x, istop, itn, r1norm, r2norm, anorm, acond, arnorm, xnorm, var``. An `istop`
    of 7 means that the iterations ran out, and 3 or 6 that `A` is too ill-conditioned.

    Examples
    --------
    >>> A = scipy.sparse.csr_array([[1.0, 0.0], [0.0, 1.0], [0.0, 1.0]])
    >>> js.linalg.lsqr(A, [1.0, 1.0, 3.0])[:2]
    (array([1., 2.]), 2)
    """
    basis = Bidiagonalisation(A, b, x0, 1)
    x, (w,), variance = basis.x, basis.spare, np.zeros(A.shape[1])
    w.set(1, basis.v)
    rho_bar, phi_bar = basis.alpha, basis.beta
    r_norm, gradient = phi_bar, rho_bar * phi_bar
    if gradient == 0:
        return x.values().copy(), 0, 0, r_norm, r_norm, 0, 0, gradient, 0, variance

    limit, iteration, stop = iter_lim or 2 * A.shape[1], 0, 0
    a_square = inverse_square = damped_square = x_square = z = right_sine = 0.0
    right_cosine, w_square = -1.0, w.dot(w).real
    while not stop:
        iteration, last_alpha = iteration + 1, basis.alpha
        basis.step()
        alpha, beta = basis.alpha, basis.beta
        if beta > 0:
            a_square += last_alpha * last_alpha + beta * beta + damp * damp

        # One rotation removes the damping, and one the subdiagonal.
        if damp:
            cosine, sine, rho_bar = rotation(rho_bar, damp)
            damped_square, phi_bar = damped_square + (sine * phi_bar) ** 2, cosine * phi_bar
        cosine, sine, rho = rotation(rho_bar, beta)
        theta, rho_bar = sine * alpha, -cosine * alpha
        phi, phi_bar = cosine * phi_bar, sine * phi_bar

        inverse_square += w_square / (rho * rho)
        if calc_var:
            variance = variance + (w.values() / rho) ** 2
        x.add(phi / rho, w)
        w.add(1, basis.v, keep=-theta / rho)
        w_square = w.dot(w).real

        # A rotation from the right gives the norm of x without a pass over it.
        gamma_bar, rest = -right_cosine * rho, phi - right_sine * rho * z
        x_norm = (x_square + (rest / gamma_bar) ** 2) ** 0.5
        right_cosine, right_sine, gamma = rotation(gamma_bar, theta)
        z = rest / gamma
        x_square += z * z

        a_norm, r_norm = a_square**0.5, (phi_bar * phi_bar + damped_square) ** 0.5
        condition, gradient = a_norm * inverse_square**0.5, alpha * abs(sine * phi)
        errors = r_norm / basis.b_norm, gradient / (a_norm * r_norm + _EPS), 1 / (condition + _EPS)
        stop = reason_to_stop(errors, a_norm * x_norm / basis.b_norm, atol, btol, conlim)
        stop = stop or (OUT_OF_ITERATIONS if iteration == limit else 0)

    undamped = r_norm * r_norm - damp * damp * x_square
    plain_norm = np.copysign(abs(undamped) ** 0.5, undamped) if damp else r_norm
    estimates = plain_norm, r_norm, a_norm, condition, gradient, x_norm
    return x.values().copy(), stop, iteration, *estimates, variance
