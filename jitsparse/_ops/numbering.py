"""Seeing tensors of any rank and size as matrices whose sides follow the number of entries."""

import math
from collections.abc import Iterable

import numpy as np

from .._formats.convert import Sparse, to_coo
from .._kernels.base.arrays import Array, frozen
from .._kernels.base.compressed import Borrowed, Compressed
from .._kernels.base.concatenate import concatenate
from .._kernels.base.coo import Coo
from .._kernels.base.coords import flat_ids, mark_firsts
from .._kernels.base.move import compress, take
from .._kernels.sort import positions, sort_entries

_SPARE = 1 << 16  # Indices that cost too little to be worth renumbering.


def is_affordable(size: int, entries: int) -> bool:
    """Whether an array of this `size` is in proportion to so many entries."""
    return size <= 4 * entries + _SPARE


class Numbering:
    """One number for each index that some tensors have on some of their axes, in row-major order.

    Where those axes are short this is the flat index. Otherwise only indices in use get a number.
    """

    def __init__(self, *parts: tuple[Coo, Iterable[int]]) -> None:
        """A part is a tensor with checked bounds, and its axes. Those are equally long in all."""
        chosen = [(x, list(axes)) for x, axes in parts]
        coords = [tuple(x.coords[a] for a in axes) for x, axes in chosen]
        lengths = [x.nnz for x, _ in chosen]
        self.shape = tuple(chosen[0][0].shape[a] for a in chosen[0][1])
        self.size, self._used = math.prod(self.shape), None
        if is_affordable(self.size, sum(lengths)):
            self.ids = [flat_ids(c, self.shape, n) for c, n in zip(coords, lengths, strict=True)]
            return
        joined = tuple(frozen(concatenate(axes, np.int64)) for axes in zip(*coords, strict=True))
        joined, order = sort_entries(joined, self.shape, positions(sum(lengths)))
        marks, ids = mark_firsts(tuple(map(frozen, joined)))[:-1], np.empty_like(order)
        ids[order] = marks.cumsum() - 1
        self._used = compress(marks, *joined)
        self.size = len(self._used[0])
        self.ids = np.split(frozen(ids), np.cumsum(lengths[:-1], dtype=int))

    def restore(self, ids: Array) -> list[Array]:
        """The indices that have these numbers, one array for each axis."""
        if self._used is not None:
            return [take(axis, ids) for axis in self._used]
        if len(self.shape) > 1 and len(ids):
            return list(np.unravel_index(ids, self.shape))
        return [ids] * len(self.shape)


def as_matrix(x: Coo, rows: Numbering, columns: Numbering, parts: tuple[int, int] = (0, 0)) -> Coo:
    """`x` under two numberings, in which it has these places among the `parts`."""
    coords = rows.ids[parts[0]], columns.ids[parts[1]]
    return Coo(coords, x.values, (rows.size, columns.size), in_bounds=False)


def restored(m: Sparse, rows: Numbering, columns: Numbering) -> Coo:
    """The tensor that a matrix stands for."""
    x = to_coo(m)
    coords = *rows.restore(x.coords[0]), *columns.restore(x.coords[1])
    return Coo(coords, x.values, rows.shape + columns.shape, x.order)


def are_plain_matrices(*operands: Coo | Borrowed) -> bool:
    """Whether all have two axes, none of which needs renumbering."""
    held = sum(x.nnz + (x.n_major if isinstance(x, Borrowed) else 0) for x in operands)
    return all(x.ndim == 2 and is_affordable(max(x.shape), held) for x in operands)


def major_axis_of(x: Sparse) -> int:
    return x.major_axis if isinstance(x, Compressed) else 0
