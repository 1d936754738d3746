"""Building matrices with the same positions and new values, as finite-element codes do."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._formats.convert import Sparse, to_compressed
from .._formats.coo import coo_from_coords
from .._formats.inputs import as_integers, as_numbers, as_vector, check_choice
from .._formats.scipy_write import FORMATS, write_as
from .._kernels.base.arrays import Array, Coords, Shape, frozen
from .._kernels.base.compressed import Compressed
from .._kernels.base.coo import Coo
from .._kernels.base.coords import Order
from .._kernels.base.move import take
from .._kernels.coo import Assembly
from .._kernels.sort import positions
from .._ops.arguments import as_iterable


class Pattern:
    """Positions that are sorted once, so that each later set of values costs one pass.

    Parameters
    ----------
    coords : one array of indices for each axis
        In any order, and with repeats. They are copied.
    shape : integers

    Examples
    --------
    >>> pattern = js.Pattern(([1, 0, 1], [0, 1, 0]), (2, 2))
    >>> pattern.assemble([5, 7, 1]).toarray().tolist()
    [[0, 7], [6, 0]]
    """

    def __init__(self, coords: Iterable[ArrayLike], shape: ArrayLike) -> None:
        axes = [
            as_vector(as_integers(axis, f"coords[{i}]"), f"coords[{i}]")
            for i, axis in enumerate(as_iterable(coords, "coords", "index arrays"))
        ]
        if len(lengths := {len(axis) for axis in axes}) > 1:
            raise ValueError(f"coords must be equally long, got lengths {list(map(len, axes))}")
        x = coo_from_coords(axes, np.empty(max(lengths, default=0), bool), shape)
        self._assembly, self._shape = Assembly(x.coords, x.shape), x.shape
        self._matrices: dict[int, Compressed] = {}

    def assemble(self, values: ArrayLike, format: str = "csr") -> Any:
        """Return a new SciPy array with one value for each position, and repeats added up.

        It is sorted, and stores every position of the pattern even where the sum is 0.
        `format` is as in `to_scipy`.
        """
        check_choice(format, "format", FORMATS)
        vector = as_vector(as_numbers(values, "values"), "values", len(self._assembly), "position")
        sums = self._assembly.add_up(frozen(vector, np.float32) if vector.dtype == "e" else vector)
        if format in ("csr", "csc") and len(self._shape) == 2:
            cells = self._matrix(int(format == "csc"))
            result: Sparse = cells.with_values(take(sums, cells.data) if cells.major_axis else sums)
            return write_as(format, result, cells)
        return write_as(format, self._cells(sums), self._cells(sums[:0]))

    def _cells(self, values: Array) -> Coo:
        return Coo(self._assembly.cells, values, self._shape, Order.CANONICAL)

    def _matrix(self, major_axis: int) -> Compressed:
        """The cells as CSR or CSC, each with its place in row-major order as its value."""
        if major_axis not in self._matrices:
            cells = self._cells(positions(len(self._assembly.cells[0])))
            self._matrices[major_axis] = to_compressed(cells, major_axis)
        return self._matrices[major_axis]

    def __getstate__(self) -> tuple[Coords, Shape]:
        return self._assembly.coords(), self._shape

    def __setstate__(self, state: tuple[Coords, Shape]) -> None:
        Pattern.__init__(self, *state)

    def __repr__(self) -> str:
        return f"Pattern(shape={self._shape}, positions={len(self._assembly)})"
