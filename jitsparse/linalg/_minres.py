"""The minimum residual method (Paige and Saunders, 1975)."""

import math
from collections.abc import Callable
from typing import Any

from .._kernels.base.arrays import Array
from ._arguments import is_square_system, solver
from ._system import Solution, System


@solver(is_square_system)
def minres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    shift: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Array], object] | None = None,
    show: bool = False,
    check: bool = False,
) -> Solution:
    """Solve ``(A - shift * I) @ x = b`` for a Hermitian `A`, as `scipy.sparse.linalg.minres` does.

    `A` may be indefinite. If it is singular, `x` may only minimise the residual. Returns `x` and
    `info`, which is the number of iterations if they ran out, and otherwise 0.

    Examples
    --------
    >>> A = scipy.sparse.csr_array([[0.0, 1.0], [1.0, 0.0]])
    >>> js.linalg.minres(A, [2.0, 1.0])
    (array([1., 2.]), 0)
    """
    system = System(A, b, x0, M, 7, double=True)  # As SciPy's iterates are.
    x, r, last_r, next_r, v, w, last_w = system.vectors
    eps, maxiter = system.eps, maxiter or 5 * system.size
    if x0 is None:
        r.load(system.b)
    else:
        system.residual(r, v)
    z = system.precondition(r, v)
    if (square := r.dot(z).real) < 0:
        raise ValueError("indefinite preconditioner")
    if square == 0:
        return x.values().astype(system.dtype), 0
    if system.b_norm == 0:
        return system.b.copy(), 0
    w.load(0)
    last_w.load(0)
    beta = first_beta = residual = square**0.5
    last_beta = delta_bar = epsilon = sine = a_square = most_gamma = 0.0
    cosine, least_gamma = -1.0, math.inf
    for iteration in range(1, maxiter + 1):
        # A step of Lanczos gives the tridiagonal matrix a column: last_beta, alpha, beta.
        v.set(1 / beta, z)
        system.A.multiply(v, next_r)
        if shift:
            next_r.add(-shift, v)
        if iteration > 1:
            next_r.add(-beta / last_beta, last_r)
        alpha = v.dot(next_r).real
        next_r.add(-alpha / beta, r)
        last_r, r, next_r = r, next_r, last_r
        z = system.precondition(r, next_r)
        if (square := r.dot(z).real) < 0:
            raise ValueError("non-symmetric matrix")
        last_beta, beta = beta, square**0.5
        a_square += alpha * alpha + last_beta * last_beta + square

        # The last rotation is applied to that column, and the next one is chosen.
        delta, gamma_bar = cosine * delta_bar + sine * alpha, sine * delta_bar - cosine * alpha
        last_epsilon, epsilon, delta_bar = epsilon, sine * beta, -cosine * beta
        gamma = max(math.hypot(gamma_bar, beta), eps)
        cosine, sine = gamma_bar / gamma, beta / gamma

        w, last_w = last_w, w
        w.add(1 / gamma, v, keep=-last_epsilon / gamma)
        w.add(-delta / gamma, last_w)
        x.add(cosine * residual, w)
        residual *= sine

        a_norm, x_norm = a_square**0.5, x.norm()
        most_gamma, least_gamma = max(most_gamma, gamma), min(least_gamma, gamma)
        errors = (
            residual / (a_norm * x_norm) if a_norm and x_norm else math.inf,
            math.hypot(gamma_bar, delta_bar) / a_norm if a_norm else math.inf,
        )
        is_done = (
            (errors[0] <= rtol or errors[1] <= rtol)
            or (iteration == 1 and beta / first_beta <= 10 * eps)  # `b` is an eigenvector.
            or a_norm * x_norm * eps >= first_beta
            or most_gamma / least_gamma >= 0.1 / eps
        )
        if callback is not None:  # SciPy gives this one a new array each time.
            callback(iterate := x.values().copy())
            x.load(iterate)
        if is_done or (iteration < maxiter and (1 + errors[0] <= 1 or 1 + errors[1] <= 1)):
            return system.solution(0)
    return system.solution(maxiter)
