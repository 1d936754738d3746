"""The action of the matrix exponential, by steps of a Taylor series (Al-Mohy and Higham, 2011)."""

import copy
import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import aslinearoperator, onenormest

from .._kernels.base.arrays import Array, allocate
from .._kernels.vector import largest, new_vectors
from ._arguments import is_exponential, solver
from ._operators import Sparse

_TOLERANCE = 2.0**-53
_REACH = {
    **{1: 2.29e-16, 2: 2.58e-8, 3: 1.39e-5, 4: 3.4e-4, 5: 2.4e-3, 10: 0.144, 15: 0.641, 20: 1.44},
    **{25: 2.43, 30: 3.54, 35: 4.7, 40: 6.0, 45: 7.2, 50: 8.5, 55: 9.9},
}
"""For a degree of the series, the paper's largest norm at which it still meets the tolerance."""
_LARGE_NORM = 800  # From here, estimating the norms of powers costs a small part of the series.


@solver(is_exponential)
def expm_multiply(
    A: Any,
    B: Any,
    start: float | None = None,
    stop: float | None = None,
    num: int | None = None,
    endpoint: bool | None = None,
    traceA: complex | None = None,
) -> Array:
    """Return ``expm(A) @ B``, as `scipy.sparse.linalg.expm_multiply` does.

    With `start` and `stop`, the result has ``expm(t * A) @ B`` for each `t` of `numpy.linspace`.

    Examples
    --------
    >>> A = scipy.sparse.csr_array([[0.0, 1.0], [0.0, 0.0]])
    >>> js.linalg.expm_multiply(A, np.array([0.0, 1.0]), start=0, stop=2, num=3)
    array([[0., 1.],
           [1., 1.],
           [2., 1.]])
    """
    A = A if A.format in ("csr", "csc", "dia") else A.tocsr()
    mean = (A.trace() if traceA is None else traceA) / float(len(B))
    columns = B.reshape(len(B), -1)
    if start is None or stop is None:
        dtype, times = np.result_type(A.dtype, B.dtype, np.asarray(mean)), np.ones(1)
    else:
        dtype = np.result_type(A.dtype, B.dtype, float)
        times = np.linspace(start, stop, num or 50, endpoint is None or endpoint, dtype=float)
    out = allocate((len(times), *columns.shape), dtype)
    flow = _Flow(A, mean, dtype, times, columns.shape[1])
    for number, column in enumerate(columns.T):
        for time, state in enumerate(flow.states(column)):
            out[time, :, number] = state
    return out.reshape(B.shape if start is None else (len(times), *B.shape))


class _Flow:
    """The solution of ``y' = A @ y`` at evenly spaced times."""

    def __init__(self, A: Any, mean: Any, dtype: np.dtype[Any], times: Array, width: int) -> None:
        A = A.astype(np.result_type(A.dtype, np.finfo(dtype).dtype), copy=False)
        if mean:  # Without the mean of its diagonal, the matrix has a smaller norm.
            A = A - mean * scipy.sparse.eye_array(A.shape[0], dtype=A.dtype, format=A.format)
        self._shifted, self._mean, self._width = A, mean, width
        magnitudes = copy.copy(A)  # `abs` would sort the caller's matrix.
        magnitudes.data = abs(A.data)
        self._norm = float(magnitudes.sum(axis=0).max())
        self._start, self._gaps = times[0], len(times) - 1
        self._gap = (times[-1] - times[0]) / max(self._gaps, 1)
        # If several times lie within one step, its terms are kept and serve them all.
        self._degree, steps = self._plan(self._gap * self._gaps)
        self._stride = self._gaps // steps
        self._matrix = Sparse(A, dtype)
        # A product needs two terms, since it cannot overwrite its own input.
        count = 2 + max(self._degree + 1 if self._stride > 1 else 0, 2)
        self._y, self._between, *self._terms = new_vectors(
            count, A.shape[0], dtype, self._matrix.rows
        )

    def states(self, initial: Array) -> Iterator[Array]:
        """Each is overwritten by the next."""
        self._y.load(initial)
        yield self._advance(self._start)
        if self._stride <= 1:
            yield from (self._advance(self._gap) for _ in range(self._gaps))
            return
        for done in range(0, self._gaps, self._stride):
            gaps = min(self._stride, self._gaps - done)
            degree = self._step(gaps * self._gap, self._degree)
            for gap in range(1, gaps):
                growth = np.exp(gap * self._gap * self._mean)
                self._between.set(growth, self._terms[0])
                for power in range(1, degree + 1):
                    self._between.add(growth * (gap / gaps) ** power, self._terms[power])
                yield self._between.values()
            yield self._y.values()

    def _advance(self, time: float) -> Array:
        degree, steps = self._plan(time)
        for _ in range(steps):
            self._step(time / steps, degree)
        return self._y.values()

    def _step(self, time: float, degree: int) -> int:
        """Add up the series until two terms in a row are negligible. Return the degree reached."""
        y, terms, power = self._y, self._terms, 0
        terms[0].set(1, y)
        (last_size,) = largest(y)
        for power in range(1, degree + 1):
            term = terms[power % len(terms)]
            self._matrix.multiply(terms[(power - 1) % len(terms)], term)
            term.scale(time / power)
            y.add(1, term)
            size, whole = largest(term, y).tolist()
            if last_size + size <= _TOLERANCE * whole:
                break
            last_size = size
        y.scale(np.exp(time * self._mean))
        return power

    def _plan(self, time: float) -> tuple[int, int]:
        """The degree and the number of steps that need the fewest products."""
        if (norm := abs(time) * self._norm) == 0:
            return 0, 1
        choices = [(degree, norm) for degree in _REACH]
        if _LARGE_NORM < norm * self._width < math.inf:
            choices += [(degree, abs(time) * bound) for degree, bound in self._tighter_bounds]
        plans = [(degree, max(math.ceil(bound / _REACH[degree]), 1)) for degree, bound in choices]
        return min(plans, key=math.prod)

    @functools.cached_property
    def _tighter_bounds(self) -> list[tuple[int, float]]:
        """For each degree, what may stand in for the norm. Powers often grow more slowly."""
        matrix = aslinearoperator(self._shifted)
        roots = {p: float(onenormest(matrix**p)) ** (1 / p) for p in range(2, 10)}
        bounds = {p: max(roots[p], roots[p + 1]) for p in range(2, 9)}
        return [(m, bound) for p, bound in bounds.items() for m in _REACH if m + 1 >= p * (p - 1)]
