"""The one sort: stable, row-major, of entries of any rank and shape.

Coordinates are packed into one key. Keys are dealt into buckets until each bucket fits the cache,
and finished there. Coordinates too wide for one key are sorted a group of axes at a time.
"""

import itertools
import math

import numpy as np
from numba import uint64

from ..._runtime import CHUNK, each, kernel, over_chunks
from ..base.arrays import Array, Coords, Shape, as_unsigned, fits_unsigned, frozen, index_dtype
from ..base.coords import check_bounds, flatten, key_dtype, min_max, raise_changed
from ..base.move import compress, copy, take
from ..base.offsets import offsets_of_sorted
from .partition import digit_width, partition
from .radix import sort_in_cache

IN_CACHE = 1 << 17  # Entries that fit the second-level cache together with their spare copy.


def sort_entries(coords: Coords, shape: Shape, values: Array) -> tuple[Coords, Array]:
    """Return new coordinates and values in row-major order. Bounds are checked."""
    frame = _frame(shape)
    if math.prod(frame) > 2**64:
        check_bounds(coords, shape)
        shape = tuple(int(axis.max(initial=0)) + 1 for axis in coords)
        frame = _frame(shape)
    if math.prod(frame) > 2**64:
        order = _wide_order(coords, shape)
        return tuple(take(axis, order) for axis in coords), take(values, order)
    n, bits = len(values), math.prod(frame).bit_length() - 1
    outs = tuple(np.empty(n, coords[0].dtype) for _ in coords)
    # What the buckets leave of a key often fits the last axis, and then needs no memory of its own.
    kept = bits - digit_width(n, bits) if n > IN_CACHE else bits
    keys = as_unsigned(outs[-1]) if kept <= 8 * outs[-1].itemsize else np.empty(n, np.uint64)
    values, bounds = _sort_into(keys, coords, shape, frame, values)
    _unpack(keys, bounds, kept, frame, outs)
    return outs, values


def sort_flat(coords: Coords, shape: Shape, values: Array) -> tuple[Array, Array]:
    """Return the entries' flat indices, sorted, and their values. For at most 2^64 cells."""
    keys = np.empty(len(values), key_dtype(math.prod(shape)))
    return keys, _sort_into(keys, coords, shape, shape, values)[0]


def positions(n: int) -> Array:
    """The values that make a sort return its permutation."""
    return np.arange(n, dtype=index_dtype(n))


def _frame(shape: Shape) -> Shape:
    """Round sides up to powers of two, so that keys unpack by shifts."""
    return tuple(1 << max(size - 1, 0).bit_length() for size in shape)


def _sort_into(
    keys: Array, coords: Coords, shape: Shape, frame: Shape, values: Array
) -> tuple[Array, Array]:
    """Fill `keys` with sorted flat indices in `frame`. Return the values and bucket bounds."""
    n = len(values)
    if not fits_unsigned(values.dtype):
        order, bounds = _sort_into(keys, coords, shape, frame, positions(n))
        return take(values, order), bounds
    if n <= IN_CACHE:
        flatten(coords, shape, frame, keys)
        moved, bounds = values.copy(), np.array([0, n])
        sort_in_cache(keys, as_unsigned(moved), bounds, n)
    else:
        moved, bits = np.empty(n, values.dtype), (math.prod(frame) - 1).bit_length()
        bounds = partition(
            coords, shape, frame, as_unsigned(frozen(values)), bits, keys, as_unsigned(moved)
        )
        _sort_buckets(keys, as_unsigned(moved), bounds)
    return moved, bounds


def _sort_buckets(keys: Array, values: Array, bounds: Array) -> None:
    sizes = np.diff(bounds)
    longest = min(int(sizes.max()), IN_CACHE)
    cuts = [*np.unique(bounds.searchsorted(np.arange(0, len(keys), CHUNK // 8))), len(sizes)]
    tasks = [bounds[first : last + 1] for first, last in itertools.pairwise(cuts)]
    each(lambda some: sort_in_cache(keys, values, some, longest), tasks)
    for bucket in np.flatnonzero(sizes > IN_CACHE):
        part = slice(bounds[bucket], bounds[bucket + 1])
        if (finer := _split_bucket(keys[part], values[part])) is not None:
            _sort_buckets(keys[part], values[part], finer)


def _split_bucket(keys: Array, values: Array) -> Array | None:
    """Partition in place on the highest bits in which keys differ; None if they are all equal."""
    low, high = min_max(keys)
    bits = (low ^ high).bit_length()
    if bits == 0:
        return None
    source, payload = frozen(copy(keys)), frozen(copy(values))
    return partition((source,), None, (256**keys.itemsize,), payload, bits, keys, values)


def _wide_order(coords: Coords, shape: Shape) -> Array:
    """Sort by the last axes that fit one key, then stably by those before them, and so on."""
    order, stop = positions(len(coords[0])), len(shape)
    while stop:
        start = next(axis for axis in range(stop) if math.prod(shape[axis:stop]) <= 2**64)
        group = coords[start:stop]
        if stop < len(shape):
            group = tuple(frozen(take(axis, order)) for axis in group)
        order = sort_flat(group, shape[start:stop], order)[1]
        stop = start
    return order


@kernel
def _extract(
    keys: Array, bounds: Array, kept: int, start: int, stop: int, shift: int, mask: int, out: Array
) -> None:
    for bucket in range(len(bounds) - 1):
        lo, hi = max(bounds[bucket], start), min(bounds[bucket + 1], stop)
        digit = uint64(bucket) << uint64(kept)
        for i in range(lo, hi):
            out[uint64(i)] = (digit | keys[uint64(i)]) >> uint64(shift) & uint64(mask)


def _unpack(keys: Array, bounds: Array, kept: int, frame: Shape, outs: Coords) -> None:
    """Split keys into coordinates. The last axis may be the keys' own memory, so it goes last."""

    def task(lo: int, hi: int) -> None:
        shift = math.prod(frame).bit_length() - 1
        for out, size in zip(outs, frame, strict=True):
            shift -= size.bit_length() - 1
            # A shift by 64 is undefined. It is asked only of bucket 0, or under a mask of 0.
            _extract(keys, bounds, min(kept, 63), lo, hi, min(shift, 63), size - 1, out)

    over_chunks(task, len(keys), CHUNK // 2)


def group_by_id(ids: Array, size: int) -> tuple[Array, Array | None]:
    """Offsets of the groups of equal ids, and the stable order that forms them unless they rise.

    Ids must be below `size`. Negative ones join no group.
    """
    if (offsets := offsets_of_sorted(ids, size)) is not None:
        return offsets, None
    order = positions(len(ids))
    if min_max(ids)[0] < 0:
        ids, order = compress(ids >= 0, ids, order)
    keys, order = sort_flat((frozen(ids),), (size,), order)
    if (offsets := offsets_of_sorted(frozen(keys), size)) is None:
        raise_changed()
    return offsets, frozen(order)
