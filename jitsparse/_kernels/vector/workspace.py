"""Vectors whose operations wait in a queue, and run as one pass when a number is asked for."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._runtime import count_tasks, threads_for
from ..base.arrays import Array, aligned_empty
from .passes import (
    ALIGNMENT,
    ASSIGN,
    DOT,
    LARGEST,
    NO_PRODUCT,
    SCALE,
    STEP_SIZE,
    UPDATE,
    RowMatrix,
    pass_kernel,
)

_MOST_STEPS = 32


class _Workspace:
    """Vectors of one length, as the rows of one array, and the pass that they are waiting for."""

    def __init__(self, count: int, length: int, dtype: np.dtype[Any], like: RowMatrix) -> None:
        # An odd number of lines keeps the vectors from competing for the same sets of the cache.
        width = (length // ALIGNMENT + 1 | 1) * ALIGNMENT
        self.rows = aligned_empty(count * width, dtype).reshape(count, width)
        self.steps: list[Any] = []
        self.matrix, self.source, self.target = like, self.rows[0], NO_PRODUCT
        self._length, self._kernel = length, pass_kernel(dtype.kind == "c")
        self._table = np.empty(_MOST_STEPS * STEP_SIZE, dtype)
        # Every pass is cut alike, so that a thread's rows stay in its cache.
        self._tasks = count_tasks(length + len(like.data) // 4)
        sums = aligned_empty(self._tasks * _MOST_STEPS, np.promote_types(dtype, float))
        self._sums = sums.reshape(self._tasks, _MOST_STEPS)

    def queue(self, *step: Any) -> None:
        if len(self.steps) > (_MOST_STEPS - 4) * STEP_SIZE:  # That leaves room to measure.
            self.run()
        self.steps += step

    def run(self) -> Any:
        """Do all that is waiting, and return the result of the last step."""
        used, target = len(self.steps), self.target
        if not used and target == NO_PRODUCT:
            return None
        self._table[:used], self.steps, self.target = self.steps, [], NO_PRODUCT
        indptr, indices, data = self.matrix
        rows, x, sums, threads = self.rows, self.source, self._sums, threads_for(self._tasks)
        if not self._kernel(
            rows, self._length, indptr, indices, data, x, target, self._table, used, sums, threads
        ):
            raise ValueError("the matrix has an index out of bounds, or an indptr that falls")
        return sums[0, used // STEP_SIZE - 1]

    def measure(self, steps: list[tuple[int, int, int]]) -> Array:
        """The results of up to three steps, until the next pass."""
        first = len(self.steps) // STEP_SIZE
        for step in steps:
            self.steps += *step, 0, 0
        self.run()
        return self._sums[0, first : first + len(steps)]


class Vector:
    """A dense vector. Where a method takes a second one, they come from one `new_vectors`."""

    __slots__ = "_array", "_number", "_space"

    def __init__(self, space: _Workspace, number: int, length: int) -> None:
        self._space, self._number, self._array = space, number, space.rows[number, :length]

    def values(self) -> Array:
        """The vector itself, up to date. Later operations overwrite it."""
        self._space.run()
        return self._array

    def load(self, values: ArrayLike) -> None:
        np.copyto(self.values(), values)

    def scale(self, a: Any) -> None:
        """``self *= a``"""
        self._space.queue(SCALE, self._number, self._number, a, 0)

    def set(self, a: Any, x: "Vector") -> None:
        """``self = a * x``"""
        self._space.queue(SCALE if x is self else ASSIGN, self._number, x._number, a, 0)

    def add(self, a: Any, x: "Vector", keep: Any = 1) -> None:
        """``self = keep * self + a * x``"""
        self._space.queue(UPDATE, self._number, x._number, a, keep)

    def set_product(self, matrix: RowMatrix, x: "Vector") -> None:
        """``self = matrix @ x``, for any other vector of this dtype.

        The product begins the next pass, which must run before `x` is changed.
        """
        space = self._space
        source = x.values()
        if x._space is not space:
            space.run()
        space.matrix, space.source, space.target = matrix, source, self._number

    def dot(self, x: "Vector") -> Any:
        """``numpy.vdot(self, x)``, in double precision."""
        self._space.steps += DOT, self._number, x._number, 0, 0
        return self._space.run()

    def norm(self) -> Any:
        return self.dot(self).real ** 0.5


def new_vectors(
    count: int, length: int, dtype: np.dtype[Any], like: RowMatrix | None = None
) -> list[Vector]:
    """Vectors with no values yet. `like` is the matrix whose products they will mostly hold."""
    no_indices = np.empty(0, np.int32)
    like = like or RowMatrix(no_indices, no_indices, np.empty(0, dtype))
    space = _Workspace(count, length, dtype, like)
    return [Vector(space, number, length) for number in range(count)]


def dots(x: Vector, *others: Vector) -> Array:
    """``x.dot(other)`` for up to three others, in one pass."""
    return x._space.measure([(DOT, x._number, other._number) for other in others])


def largest(*vectors: Vector) -> Array:
    """For up to three vectors, the largest magnitude of any real or imaginary part."""
    return vectors[0]._space.measure([(LARGEST, x._number, x._number) for x in vectors]).real
