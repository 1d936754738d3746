"""Building matrices with the same positions and new values, as finite-element codes do."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._formats.convert import Sparse, to_compressed
from ..._formats.coo import coo_from_coords
from ..._formats.inputs import as_integers, as_numbers, check_choice
from ..._formats.narrow import is_narrow, narrowed, wide
from ..._formats.scipy_write import FORMATS, write_as
from ..._kernels.base.arrays import Array, Coords, Shape, allocate, frozen
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import Order
from ..._kernels.base.move import take
from ..._kernels.coo import Assembly
from ..._kernels.sort import positions
from ..arguments import as_iterable


class Pattern:
    """Positions that are sorted once, so that each later set of values costs one pass.

    Parameters
    ----------
    coords : one array of indices for each axis
        In any order, with repeats, and of any shapes that broadcast together. They are copied.
    shape : integers

    Examples
    --------
    >>> pattern = js.Pattern(([1, 0, 1], [0, 1, 0]), (2, 2))
    >>> pattern.assemble([5, 7, 1]).toarray().tolist()
    [[0, 7], [6, 0]]

    Two elements with two nodes each, and one small matrix for both:

    >>> nodes = np.array([[0, 1], [1, 2]])
    >>> pattern = js.Pattern((nodes[:, :, None], nodes[:, None, :]), (3, 3))
    >>> pattern.assemble([[1, -1], [-1, 1]]).toarray().tolist()
    [[1, -1, 0], [-1, 2, -1], [0, -1, 1]]
    """

    def __init__(self, coords: Iterable[ArrayLike], shape: ArrayLike) -> None:
        axes = [
            as_integers(axis, f"coords[{i}]")
            for i, axis in enumerate(as_iterable(coords, "coords", "index arrays"))
        ]
        shapes = [axis.shape for axis in axes]
        try:
            self._layout = np.broadcast_shapes(*shapes)
        except ValueError:
            raise ValueError(f"coords must broadcast together, got shapes {shapes}") from None
        count = allocate(self._layout, np.int64).size  # This refuses too many positions.
        flat = [np.broadcast_to(axis, self._layout).ravel() for axis in axes]
        x = coo_from_coords(flat, np.empty(count, bool), shape)
        self._assembly, self._shape = Assembly(x.coords, x.shape), x.shape
        self._matrices: dict[int, Compressed] = {}

    def assemble(self, values: ArrayLike, format: str = "csr") -> Any:
        """Return a new SciPy array with one value for each position, and repeats added up.

        `values` broadcasts to the shape of the pattern's `coords`, or is flat. The result is
        sorted, and stores every position of the pattern even where the sum is 0. `format` is as
        in `to_scipy`.
        """
        check_choice(format, "format", FORMATS)
        sums = self._add_up(self._flat(as_numbers(values, "values")))
        if format in ("csr", "csc") and len(self._shape) == 2:
            cells = self._matrix(int(format == "csc"))
            result: Sparse = cells.with_values(take(sums, cells.data) if cells.major_axis else sums)
            return write_as(format, result, cells)
        return write_as(format, self._cells(sums), self._cells(sums[:0]))

    def _flat(self, values: Array) -> Array:
        """Exactly one value for each position, as the kernel needs."""
        if values.shape == (len(self._assembly),):
            return frozen(values)
        try:
            return frozen(np.broadcast_to(values, self._layout).ravel())
        except ValueError:
            raise ValueError(
                f"values must have length {len(self._assembly)}, one per position, or broadcast to "
                f"the shape of coords, {self._layout}; got shape {values.shape}"
            ) from None

    def _add_up(self, values: Array) -> Array:
        if is_narrow(dtype := values.dtype):
            sums = self._assembly.add_up(frozen(values, wide(dtype)))
            return narrowed(self._cells(sums), dtype).values
        return self._assembly.add_up(frozen(values, np.float32) if dtype == "e" else values)

    def _cells(self, values: Array) -> Coo:
        return Coo(self._assembly.cells, values, self._shape, Order.CANONICAL)

    def _matrix(self, major_axis: int) -> Compressed:
        """The cells as CSR or CSC, each with its place in row-major order as its value."""
        if major_axis not in self._matrices:
            cells = self._cells(positions(len(self._assembly.cells[0])))
            self._matrices[major_axis] = to_compressed(cells, major_axis)
        return self._matrices[major_axis]

    def __getstate__(self) -> tuple[Coords, Shape]:
        return tuple(axis.reshape(self._layout) for axis in self._assembly.coords()), self._shape

    def __setstate__(self, state: tuple[Coords, Shape]) -> None:
        Pattern.__init__(self, *state)

    def __repr__(self) -> str:
        return f"Pattern(shape={self._shape}, positions={len(self._assembly)})"
