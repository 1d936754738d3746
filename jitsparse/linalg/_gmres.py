"""The generalised minimal residual method (Saad and Schultz, 1986), restarted."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._kernels.vector import Vector, dots
from ._arguments import is_square_system, solver
from ._rotation import rotation
from ._system import Solution, System


@solver(is_square_system)
def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callable[[Any], object] | None = None,
    callback_type: str | None = None,
) -> Solution:
    """Solve ``A @ x = b`` for any square `A`, as `scipy.sparse.linalg.gmres` does.

    `M` is applied on the left, and `maxiter` counts cycles of `restart` iterations. Returns `x` and
    `info`, which is 0 if ``norm(b - A @ x) <= max(rtol * norm(b), atol)``, and otherwise `maxiter`.

    Examples
    --------
    >>> A = scipy.sparse.csr_array([[2.0, 1.0], [0.0, 2.0]])
    >>> js.linalg.gmres(A, [4.0, 4.0])
    (array([1., 2.]), 0)
    """
    if callback is not None and callback_type is None:
        message = "scipy.sparse.linalg.gmres called without specifying `callback_type`"
        warnings.warn(f"{message}, whose default will change", DeprecationWarning, stacklevel=3)
    system = System(A, b, x0, M, min(restart or 20, A.shape[0]) + 3)
    if system.b_norm == 0:
        return system.b.copy(), 0
    tolerance, maxiter = system.tolerance(rtol, atol), maxiter or 10 * system.size
    x, r, *basis = system.vectors
    # The legacy callback makes `maxiter` count single iterations.
    left = maxiter if callback is not None and callback_type in (None, "legacy") else np.inf

    # A cycle sees only the preconditioned residual, and so has a goal of its own.
    r.load(system.b)
    goal = system.precondition(r, basis[0]).norm() * min(1, tolerance / system.b_norm)
    strictness = 1.0
    system.first_residual(r, basis[0])
    if r.norm() < tolerance:
        return system.solution(0)
    for _ in range(maxiter):
        first = system.precondition(r, basis[0])
        fit = _HessenbergFit(first.norm())
        basis[0].set(1 / fit.residual, first)
        for size in range(1, len(basis)):
            column = _arnoldi_step(system, basis[:size], basis[size], r)
            fit.add_column(column)
            left, has_broken_down = left - 1, column[-1] == 0
            if callback is not None and callback_type != "x":
                callback(fit.residual / system.b_norm)
            if not left or fit.residual <= goal or has_broken_down:
                break
        correction, weights = basis[0], fit.weights()
        correction.scale(weights[0])
        for weight, vector in zip(weights[1:], basis[1:], strict=False):
            correction.add(weight, vector)
        x.add(1, correction)

        system.residual(r, basis[0])
        r_norm = r.norm()
        if callback is not None and callback_type == "x":
            callback(x.values())
        if r_norm <= tolerance:
            return system.solution(0)
        if not left or has_broken_down:
            break
        was_lax = fit.residual <= goal
        strictness = max(system.eps, strictness / 4) if was_lax else min(1, 1.5 * strictness)
        goal = fit.residual * min(strictness, tolerance / r_norm)
    return system.solution(maxiter)


def _arnoldi_step(system: System, basis: Sequence[Vector], w: Vector, spare: Vector) -> list[Any]:
    """Make `w` the next basis vector, by modified Gram-Schmidt. Return the Hessenberg column."""
    if system.M is None:
        system.A.multiply(basis[-1], w)
    else:
        system.A.multiply(basis[-1], spare)
        system.M.multiply(spare, w)
    square, *column = dots(w, w, basis[0]).conj()
    w.add(-column[0], basis[0])
    for vector in basis[1:]:
        column.append(vector.dot(w))
        w.add(-column[-1], vector)
    length = w.norm()
    if length <= system.eps * square.real**0.5:  # The basis holds the solution, if there is one.
        return [*column, 0.0]
    w.scale(1 / length)
    return [*column, length]


class _HessenbergFit:
    """Minimises ``norm(H @ y - [beta, 0, ...])`` as `H` grows, by rotating `H` into a triangle."""

    def __init__(self, beta: Any) -> None:
        self.residual = beta
        self._right_side: list[Any] = [beta]
        self._columns: list[list[Any]] = []
        self._rotations: list[tuple[Any, Any, Any]] = []

    def add_column(self, column: list[Any]) -> None:
        top, rotated = column[0], []
        for (cosine, sine, conjugate), below in zip(self._rotations, column[1:], strict=False):
            rotated.append(cosine * top + sine * below)
            top = cosine * below - conjugate * top
        phase = top / abs(top) if top else 1
        cosine, sine, length = rotation(abs(top), column[-1])
        sine, last = phase * sine, self._right_side.pop()
        self._rotations.append((cosine, sine, np.conj(sine)))
        self._columns.append([*rotated, phase * length])
        self._right_side += cosine * last, -self._rotations[-1][2] * last
        self.residual = abs(self._right_side[-1])

    def weights(self) -> list[Any]:
        """`y`, by back substitution. A singular last column gets the weight 0."""
        y = self._right_side[:-1]
        for k, column in reversed(list(enumerate(self._columns))):
            if y[k] != 0:
                y[k] /= column[k]
                y[:k] = [value - y[k] * above for value, above in zip(y, column[:k], strict=False)]
        return y
