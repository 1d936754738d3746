"""Conjugate gradients (Hestenes and Stiefel, 1952)."""

from collections.abc import Callable
from typing import Any

from .._kernels.base.arrays import Array
from ._arguments import is_square_system, solver
from ._system import Solution, System


@solver(is_square_system)
def cg(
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
    """Solve ``A @ x = b`` for a Hermitian, positive definite `A`, as `scipy.sparse.linalg.cg` does.

    Returns `x` and `info`, which is 0 once ``norm(b - A @ x) < max(rtol * norm(b), atol)``, and
    otherwise the number of iterations.

    Examples
    --------
    >>> A = scipy.sparse.csr_array([[2.0, -1.0], [-1.0, 2.0]])
    >>> js.linalg.cg(A, [0.0, 3.0])
    (array([1., 2.]), 0)
    """
    system = System(A, b, x0, M, 4)
    if system.b_norm == 0:
        return system.b.copy(), 0
    tolerance, maxiter = system.tolerance(rtol, atol), maxiter or 10 * system.size
    x, r, p, q = system.vectors
    system.first_residual(r, q)
    last_rho = None
    for _ in range(maxiter):
        square = r.dot(r)
        if square.real**0.5 < tolerance:
            return system.solution(0)
        z = system.precondition(r, q)
        rho = square if z is r else r.dot(z)
        if last_rho is None:
            p.set(1, z)
        else:
            p.add(1, z, keep=rho / last_rho)
        system.A.multiply(p, q)
        alpha, last_rho = rho / p.dot(q), rho
        x.add(alpha, p)
        r.add(-alpha, q)
        if callback:
            callback(x.values())
    return system.solution(maxiter)
