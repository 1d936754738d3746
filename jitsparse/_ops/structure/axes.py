"""Changing the shape of a tensor: its entries stay in their order and get other coordinates."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._formats.convert import Sparse
from ..._formats.inputs import INT64_MAX, as_int, as_shape
from ..._formats.read import read, read_coo
from ..._kernels.base.arrays import Array, Coords, Shape, allocate, index_dtype
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import Order, flat_ids, min_max, raise_outside
from ..._kernels.base.move import compress
from ..arguments import as_axes, as_axis, check_rank
from .indexing import subset_order, within


def reshape(x: Any, shape: ArrayLike) -> Coo:
    """Give `x` another shape with as many cells, read row-major. One side may be -1.

    Examples
    --------
    >>> y = js.reshape(js.SparseTensor([[1, 0], [0, 2]], [5, 7], [2, 3]), [-1, 2])
    >>> y.shape, y.indices.tolist()
    ((3, 2), [[1, 1], [1, 0]])
    """
    x = read_coo(x)
    sizes = _completed(as_shape(shape, "shape", -1), x.shape)
    if x.check().nnz == 0:
        return Coo([np.empty(0, np.int32)] * len(sizes), x.values, sizes, x.order)
    coords: list[Array] = []
    for old, new in _matching_axes(x.shape, sizes):
        coords += _regrouped(x.coords[old], x.shape[old], sizes[new], x.nnz)
    return Coo(coords, x.values, sizes, x.order)


def _completed(sizes: Shape, before: Shape) -> Shape:
    """Replace a side of -1 by the size that is left over."""
    cells, known = math.prod(before), math.prod(size for size in sizes if size != -1)
    if sizes.count(-1) > 1:
        raise ValueError(f"shape may hold -1 only once, got {sizes}")
    if -1 in sizes and known == 0:
        raise ValueError(f"shape is {sizes}: beside a side of 0, the -1 could be any size")
    if cells % known if -1 in sizes else cells != known:
        raise ValueError(f"shape {sizes} cannot hold the {cells} cells of shape {before}")
    if -1 in sizes and cells // known > INT64_MAX:
        raise ValueError(f"shape {sizes} needs a side of {cells // known}, past the limit 2^63 - 1")
    return tuple(cells // known if size == -1 else size for size in sizes)


def _matching_axes(old: Shape, new: Shape) -> Iterator[tuple[slice, slice]]:
    """Cut two shapes wherever they have passed equally many cells. The parts reshape alone."""
    ends = [
        {cells: axis + 1 for axis, cells in enumerate(itertools.accumulate(shape, int.__mul__))}
        for shape in (old, new)
    ]
    cuts = [(0, 0), *((end, ends[1][cells]) for cells, end in ends[0].items() if cells in ends[1])]
    for (i, j), (next_i, next_j) in itertools.pairwise(cuts):
        yield slice(i, next_i), slice(j, next_j)


def _regrouped(coords: Coords, old: Shape, new: Shape, n: int) -> list[Array]:
    if old == new:
        return list(coords)
    if math.prod(old) <= INT64_MAX:
        flat = flat_ids(coords, old, n)
    else:  # Python's integers are slow, but have no limit.
        flat = np.zeros(n, object)
        for axis, size in zip(coords, old, strict=True):
            flat = flat * size + axis.astype(object) % size
    axes = []
    for size in new[:0:-1]:
        above = flat // size
        axes.append(flat - above * size)
        flat = above
    return [axis.astype(index_dtype(max(new)), copy=False) for axis in (flat, *axes[::-1])]


def transpose(x: Any, axes: Sequence[int] | None = None) -> Sparse:
    """Permute the axes of `x`, by default into reverse. Entries are neither moved nor sorted.

    Examples
    --------
    >>> js.transpose(js.SparseTensor([[0, 2], [1, 0]], [5, 7], [2, 3])).to_dense().tolist()
    [[0, 7], [0, 0], [5, 0]]
    """
    x = read(x)
    same = tuple(range(x.ndim))
    order = same[::-1] if axes is None else as_axes(axes, x.ndim, "axes")
    if len(order) != x.ndim:
        raise ValueError(f"axes must name each of the {x.ndim} axes of x, got {order}")
    if order == same:
        return x.check()
    if isinstance(x, Compressed):
        return x.check().T
    x.check()
    return Coo([x.coords[axis] for axis in order], x.values, tuple(x.shape[axis] for axis in order))


def expand_dims(x: Any, axis: int) -> Coo:
    """Insert an axis of size 1, which becomes axis `axis` of the result.

    Examples
    --------
    >>> js.expand_dims(js.SparseTensor([[1, 0]], [5], [2, 3]), -1).shape
    (2, 3, 1)
    """
    x = read_coo(x)
    at, coords = as_axis(axis, x.ndim + 1), list(x.check().coords)
    check_rank(x.ndim + 1)
    coords.insert(at, np.zeros_like(coords[0]))
    return Coo(coords, x.values, (*x.shape[:at], 1, *x.shape[at:]), x.order)


def resize(x: Any, shape: ArrayLike | None = None) -> Coo:
    """Pad or clip the end of each axis. Entries keep their indices, or are dropped.

    With no `shape`, the result has the least one that holds every entry.

    Examples
    --------
    >>> x = js.SparseTensor([[1, 0], [0, 2]], [5, 7], [9, 9])
    >>> js.resize(x).shape, js.resize(x, (3, 2)).to_dense().tolist()
    ((2, 3), [[0, 0], [5, 0], [0, 0]])
    """
    x = read_coo(x).check()
    if shape is None:
        tight = tuple(min_max(axis)[1] + 1 for axis in x.coords)
        if x.nnz and min(tight) < 1:  # Kernels count on an axis with entries not being empty.
            raise_outside(x.coords, x.shape)
        return Coo(x.coords, x.values, tight, x.order)
    sizes = as_shape(shape, "shape")
    if len(sizes) != x.ndim:
        raise ValueError(f"shape must have the {x.ndim} axes of x, got {sizes}")
    coords, values = within(x, [range(min(pair)) for pair in zip(sizes, x.shape, strict=True)])
    return Coo(coords, values, sizes, subset_order(x))


def joint_shape(*shapes: Shape) -> Shape:
    """`numpy.broadcast_shapes`, with no limit on the number of cells."""
    axes = itertools.zip_longest(*map(reversed, shapes), fillvalue=1)
    sides = [set(sizes) - {1} or {1} for sizes in axes]
    if any(len(sizes) > 1 for sizes in sides):
        raise ValueError(f"shapes {' and '.join(map(str, shapes))} do not broadcast together")
    return tuple(sizes.pop() for sizes in reversed(sides))


def broadcast_to(x: Coo, shape: Shape) -> Coo:
    """Repeat each entry along the axes on which `x` has size 1, or that it lacks."""
    if x.shape == shape:
        return x
    while x.ndim < len(shape):
        x = expand_dims(x, 0)
    grown = [size if own != size else 1 for own, size in zip(x.shape, shape, strict=True)]
    copies, dtype = math.prod(grown) if x.nnz else 0, index_dtype(max(shape))
    try:
        allocate((x.nnz * copies, x.ndim + 2), dtype)
    except MemoryError:
        raise MemoryError(
            f"broadcasting shape {x.shape} to {shape} makes {x.nnz * copies:,} entries, "
            "which would not fit"
        ) from None
    if copies == 0:
        return Coo([np.empty(0, dtype)] * x.ndim, x.values[:0], shape, Order.CANONICAL)
    shifts = np.indices(grown, dtype).reshape(x.ndim, copies)
    coords = ((a[:, None] + shift).ravel() for a, shift in zip(x.coords, shifts, strict=True))
    return Coo(coords, x.values.repeat(copies), shape, in_bounds=False)


def diagonal(x: Coo, offset: int, axis1: int, axis2: int) -> Coo:
    """As `numpy.diagonal`: the two axes give way to a last one."""
    if x.check().ndim < 2:
        raise ValueError(f"a diagonal needs two axes, got shape {x.shape}")
    k, (down, across) = as_int(offset, "offset", None), as_axes((axis1, axis2), x.ndim, "axes")
    length = max(min(x.shape[down] + min(k, 0), x.shape[across] - max(k, 0)), 0)
    others = [axis for axis in range(x.ndim) if axis not in (down, across)]
    is_on = x.coords[across].astype(np.int64) - x.coords[down] == k
    coords = (x.coords[axis] for axis in (*others, across if k < 0 else down))
    *coords_on, values = compress(is_on, *coords, x.values)
    return Coo(coords_on, values, (*(x.shape[axis] for axis in others), length), in_bounds=False)
