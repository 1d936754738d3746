"""Choosing entries: by mask, by slices, and by ids along one axis."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._formats.convert import Sparse, to_coo
from ..._formats.inputs import as_array, as_fill, as_int, as_integers, as_vector
from ..._formats.narrow import is_narrow
from ..._formats.order import canonical, in_order
from ..._formats.read import is_sparse, read, read_coo
from ..._kernels.base.arrays import Array, frozen, index_dtype
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import Order, min_max
from ..._kernels.base.move import compress, take
from ..._kernels.base.offsets import expand_runs, offsets_of_lengths, offsets_of_sorted, row_offsets
from ..._kernels.csr import keep_entries, look_up
from ..._kernels.sort import positions, sort_entries
from ..arguments import check_rank
from ..tensors.dense import from_dense, to_dense

_SEARCH = 128  # Entries that one pass reads in the time of the two binary searches for an id.

_Part = int | range | Array | None


class _BadIndexError(IndexError, ValueError):
    """Python raises the first for a bad index, and every operation here the second."""


def retain(x: Any, mask: ArrayLike) -> Sparse:
    """Keep the entries of `x` for which `mask`, one bool an entry, is true.

    Examples
    --------
    >>> x = js.SparseTensor([0, 2, 3], [5, -1, 7], [4])
    >>> js.retain(x, x.values > 0).to_dense().tolist()
    [5, 0, 0, 7]
    """
    x, keep = read(x), as_array(mask, "mask")
    if keep.dtype != bool and keep.size:
        raise TypeError(f"mask must hold bools, got dtype {keep.dtype}")
    keep = as_vector(keep.astype(bool, copy=False), "mask", x.nnz)
    if isinstance(x, Compressed):
        return keep_entries(x, keep)
    *coords, values = compress(keep, *x.check().coords, x.values)
    return Coo(coords, values, x.shape, subset_order(x))


def within(x: Coo, ranges: Sequence[range]) -> tuple[list[Array], Array]:
    """The entries whose index is in a range on every axis, with their places in those ranges."""
    *coords, values = *x.coords, x.values
    if not all(ranges):
        return [axis[:0] for axis in coords], values[:0]
    # A range of one may have any step, even one that the coordinates' dtype cannot hold.
    ranges = [r if len(r) > 1 else range(r[0], r[0] + 1) for r in ranges]
    tests = []
    for axis, (wanted, size) in enumerate(zip(ranges, x.shape, strict=True)):
        low, high = sorted((wanted[0], wanted[-1]))
        if high - low + 1 < size and axis == 0 and x.find_order() is not Order.UNSORTED:
            # Bounds of another dtype would have NumPy convert the whole axis.
            start, stop = coords[0].searchsorted(np.array([low, high + 1], coords[0].dtype))
            coords, values = [a[start:stop] for a in coords], values[start:stop]
        elif high - low + 1 < size:
            tests += [coords[axis] >= low, coords[axis] <= high]
        if abs(wanted.step) > 1:
            tests.append(coords[axis] % abs(wanted.step) == low % abs(wanted.step))
    if tests:
        for test in tests[1:]:
            tests[0] &= test
        *coords, values = compress(tests[0], *coords, values)
    coords = [a - r.start if r.start else a for a, r in zip(coords, ranges, strict=True)]
    return [a // r.step if r.step != 1 else a for a, r in zip(coords, ranges, strict=True)], values


def index(x: Coo, key: Any) -> Any:
    """``x[key]``"""
    if isinstance(key, np.ndarray) and key.dtype == bool and key.ndim > 1:
        key = from_dense(key)
    if is_sparse(key) and (mask := read_coo(key, "the mask")).ndim >= min(x.ndim, 2):
        return _where(x, mask)
    keys = key if isinstance(key, tuple) else (key,)
    # A comparison may give a sparse mask for one axis, as in ``x[x.max(axis=1) > 0]``.
    keys = tuple(to_dense(k) if _is_sparse_mask(k) else k for k in keys)
    if len(keys) == x.ndim > 1 and not any(map(_is_not_ids, keys)):
        arrays = [as_array(k, f"the index on axis {axis}") for axis, k in enumerate(keys)]
        if sum(array.ndim > 0 for array in arrays) > 1:
            return _at_cells(x, arrays)
    parts = _as_parts(keys, whole := x.check().shape)
    on_axes = [part for part in parts if part is not None]
    ranges = list(map(_as_range, on_axes, x.shape))
    if ranges != list(map(range, x.shape)):
        order = subset_order(x) if all(wanted.step > 0 for wanted in ranges) else None
        x = Coo(*within(x, ranges), tuple(map(len, ranges)), order)
    for axis, ids in enumerate(on_axes):
        if isinstance(ids, np.ndarray):
            x = select(x, axis, ids)

    old, order = zip(x.coords, x.shape, strict=True), x.order
    axes: list[tuple[Array, int]] = []
    for part in parts:
        axis_and_size = (np.zeros_like(x.coords[0]), 1) if part is None else next(old)
        if isinstance(part, np.ndarray) and axes and _are_apart(keys):
            axes, order = [axis_and_size, *axes], None
        elif not isinstance(part, int):
            axes.append(axis_and_size)
    if not axes:
        if is_narrow(x.dtype):  # A sum that does not fit is refused under the caller's index.
            canonical(Coo((np.full(x.nnz, wanted.start) for wanted in ranges), x.values, whole))
        return to_dense(x).flat[0]
    check_rank(len(axes))
    coords, shape = zip(*axes, strict=True)
    return Coo(coords, x.values, shape, order)


def _is_sparse_mask(key: Any) -> bool:
    return is_sparse(key) and (mask := read(key)).dtype == bool and mask.ndim == 1


def _where(x: Coo, mask: Coo) -> Array:
    """``x[x > 0]``: a value for each cell of the mask that is True."""
    if mask.dtype != bool or mask.shape != x.shape:
        raise _BadIndexError(
            f"a mask must hold bools in shape {x.shape}, got {mask.dtype} in shape {mask.shape}"
        )
    cells = nonzero_cells(mask).coords
    return _at_cells(x, cells) if x.ndim > 1 else to_dense(index(x, cells))


def nonzero_cells(x: Coo) -> Coo:
    """True in each cell that is not 0 once its repeats have added up. The result is sorted."""
    cells = canonical(x)
    is_set = cells.values.astype(bool)
    return to_coo(retain(cells.with_values(is_set), is_set))


def _is_not_ids(key: Any) -> bool:
    return key is None or key is ... or isinstance(key, slice)


def _at_cells(x: Coo, keys: Sequence[Array]) -> Array:
    """One value for each cell that the arrays name together. Repeats add up."""
    shapes = [(np.count_nonzero(k),) if k.dtype == bool else k.shape for k in keys]
    try:
        shape = np.broadcast_shapes(*shapes)
    except ValueError:
        raise _BadIndexError(
            f"index arrays name one cell for each pair, so their shapes {shapes} must broadcast; "
            "for a block, use x[rows][:, columns]"
        ) from None
    x, wanted = canonical(x.check()), []
    for axis, key in enumerate(keys):
        ids = np.reshape(_as_part(key.ravel(), axis, x.shape[axis]), shapes[axis])  # type: ignore[arg-type]
        wanted.append(frozen(np.broadcast_to(ids, shape).ravel(), x.coords[0].dtype))
    if (n := len(wanted[0])) * _SEARCH > x.nnz + x.shape[0]:
        indptr = row_offsets(x.coords[0], x.shape[0])
        values = look_up(indptr, wanted[0], x.coords[1:], tuple(wanted[1:]), x.values)
    else:  # All entries count as one row.
        indptr, rows = frozen(np.array([0, x.nnz])), frozen(np.zeros(n, wanted[0].dtype))
        values = look_up(indptr, rows, x.coords, tuple(wanted), x.values)
    if x.dtype == object:
        values[values == 0] = as_fill(None, "fill", x.dtype, x.values)[()]
    return values.reshape(shape)


def _as_range(part: int | range | Array, size: int) -> range:
    if isinstance(part, int):
        return range(part, part + 1)
    return part if isinstance(part, range) else range(size)


def _are_apart(keys: tuple[Any, ...]) -> bool:
    """Whether a slice stands between an array and an integer. NumPy then puts the array first."""
    at = [i for i, k in enumerate(keys) if not _is_not_ids(k)]
    return at[-1] - at[0] >= len(at)


def _as_parts(keys: tuple[Any, ...], shape: tuple[int, ...]) -> list[_Part]:
    """One checked part for each axis, and None for each new one."""
    gaps = [i for i, key in enumerate(keys) if key is ...]
    missing = len(shape) - sum(key is not None for key in keys) + len(gaps)
    if len(gaps) > 1:
        raise _BadIndexError("an index may hold ... only once")
    if missing < 0:
        raise _BadIndexError(f"the index has {len(shape) - missing} parts, for shape {shape}")
    gap = gaps[0] if gaps else len(keys)
    axes = enumerate(shape)
    parts = [
        None if key is None else _as_part(key, *next(axes))
        for key in (*keys[:gap], *[slice(None)] * missing, *keys[gap + 1 :])
    ]
    if sum(isinstance(part, np.ndarray) for part in parts) > 1:
        raise _BadIndexError(
            "an index may hold only one array, unless every axis has ids; "
            "for a block, use x[rows][:, columns]"
        )
    return parts


def _as_part(key: Any, axis: int, size: int) -> _Part:
    if isinstance(key, slice):
        return range(size)[key]
    name = f"the index on axis {axis}"
    array = as_array(key, name)
    if array.ndim == 0:
        number = as_int(array.item(), name, None)
        if not -size <= number < size:
            raise _BadIndexError(f"index {number} is out of bounds for axis {axis} of size {size}")
        return number % size
    if array.dtype == bool:
        if array.shape != (size,):
            raise _BadIndexError(f"the mask on axis {axis} has shape {array.shape}, not ({size},)")
        return np.flatnonzero(array)
    ids = as_vector(as_integers(array, name), name)
    low, high = min_max(ids)
    if len(ids) and (low < -size or high >= size):
        entry = np.argmax((ids < -size) | (ids >= size))
        raise _BadIndexError(
            f"{name}: entry {entry} is {ids[entry]}, out of bounds for size {size}"
        )
    return ids.astype(np.int64) % size if low < 0 else ids


def select(x: Coo, axis: int, ids: Array) -> Coo:
    """Put the slices `ids` of an axis side by side. Sorted entries stay sorted."""
    along, size = x.coords[axis], x.shape[axis]
    ids, is_sorted = frozen(ids, along.dtype), x.find_order() is not Order.UNSORTED
    shape = (*x.shape[:axis], len(ids), *x.shape[axis + 1 :])
    if axis == 0 and is_sorted:
        places, entries = _matches(ids, along, size)
    else:
        (ordered,), order = sort_entries((ids,), (size,), positions(len(ids)))
        entries, found = _matches(along, frozen(ordered), size)
        places = take(order, found)
    *coords, values = taken((*x.coords[:axis], *x.coords[axis + 1 :], x.values), entries)
    coords.insert(axis, places)
    if is_sorted and (axis == 0 or (ids[1:] > ids[:-1]).all()):
        return Coo(coords, values, shape, subset_order(x))
    return in_order(Coo(coords, values, shape)) if is_sorted else Coo(coords, values, shape)


def _matches(keys: Array, ordered: Array, size: int) -> tuple[Array, Array]:
    """Each pair of positions at which a key equals one of the `ordered`, key by key."""
    offsets = None
    if len(keys) * _SEARCH > len(ordered) + size:
        offsets = offsets_of_sorted(ordered, size)
    if offsets is None:
        starts, stops = ordered.searchsorted(keys), ordered.searchsorted(keys, "right")
    else:
        starts, stops = take(offsets[:-1], keys), take(offsets[1:], keys)
    dtype = index_dtype(max(len(keys), len(ordered)))
    return expand_runs(offsets_of_lengths(np.maximum(stops - starts, 0)), dtype, starts)


def subset_order(x: Coo) -> Order | None:
    """What is known of some of the entries of `x`, in its order. Repeats may not be among them."""
    return Order.CANONICAL if x.order is Order.CANONICAL else None


def taken(arrays: Iterable[Array], order: Array | None) -> list[Array]:
    return [array if order is None else take(array, order) for array in arrays]
