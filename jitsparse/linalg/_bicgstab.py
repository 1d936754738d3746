"""Biconjugate gradients, stabilised (van der Vorst, 1992)."""

from collections.abc import Callable
from typing import Any

from .._kernels.base.arrays import Array
from .._kernels.vector import dots
from ._arguments import is_square_system, solver
from ._system import Solution, System

_RHO_BREAKDOWN, _OMEGA_BREAKDOWN = -10, -11


@solver(is_square_system)
def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Array], object] | None = None,
) -> Solution:
    """Solve ``A @ x = b`` for any square `A`, as `scipy.sparse.linalg.bicgstab` does.

    Returns `x` and `info`, which is 0 once ``norm(b - A @ x) < max(rtol * norm(b), atol)``,
    negative after a breakdown, and otherwise the number of iterations.

    Examples
    --------
    >>> A = scipy.sparse.csr_array([[2.0, 1.0], [0.0, 2.0]])
    >>> js.linalg.bicgstab(A, [4.0, 4.0])
    (array([1., 2.]), 0)
    """
    system = System(A, b, x0, M, 6 if M is None else 7)
    if system.b_norm == 0:
        return system.b.copy(), 0
    tolerance, maxiter = system.tolerance(rtol, atol), maxiter or 10 * system.size
    x, r, shadow, p, v, t = system.vectors[:6]
    preconditioned, tiny = system.vectors[-1], system.eps**2
    system.first_residual(r, t)
    shadow.set(1, r)
    p.set(1, r)
    last_rho = alpha = omega = 1
    for iteration in range(maxiter):
        square, rho = dots(r, r, shadow).conj()
        if square.real**0.5 < tolerance:
            return system.solution(0)
        if abs(rho) < tiny:
            return system.solution(_RHO_BREAKDOWN)
        if abs(omega) < tiny:
            return system.solution(_OMEGA_BREAKDOWN)
        if iteration:
            p.add(-omega, v)
            p.add(1, r, keep=rho / last_rho * (alpha / omega))

        # A step of BiCG.
        direction = system.precondition(p, preconditioned)
        system.A.multiply(direction, v)
        if (projection := shadow.dot(v)) == 0:
            return system.solution(_OMEGA_BREAKDOWN)
        alpha, last_rho = rho / projection, rho
        x.add(alpha, direction)
        r.add(-alpha, v)
        if r.norm() < tolerance:
            return system.solution(0)

        # A step that minimises the residual.
        direction = system.precondition(r, preconditioned)
        system.A.multiply(direction, t)
        products = dots(t, r, t)
        omega = products[0] / products[1]
        x.add(omega, direction)
        r.add(-omega, t)
        if callback:
            callback(x.values())
    return system.solution(maxiter)
