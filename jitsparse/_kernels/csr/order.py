"""The order of the indices within each row: finding it, sorting them, and adding up repeats."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
from numba import int64, uint64

from ..._runtime import CHUNK, kernel
from ..base.arrays import Array, as_unsigned, frozen, index_dtype, writable, zero_total
from ..base.compressed import Borrowed, Compressed
from ..base.coords import Order
from ..base.intrinsics import add, maximum, minimum
from ..base.move import copy
from ..base.offsets import over_runs
from ..sort.entries import IN_CACHE, sort_flat
from ..sort.radix import sort_in_cache
from ..sort.short import POSITION_BITS, SHORT, rank_keys
from .builder import build_bounded, build_counted


@kernel
def scan_order(indptr: Array, indices: Array, n_minor: int) -> tuple[bool, bool, bool]:
    """Whether an index is out of bounds, and whether within a row one falls, or repeats."""
    start, stop = max(indptr[0], 0), min(indptr[-1], len(indices))
    if start >= stop:
        return False, False, False
    low = high = indices[start]
    falls = repeats = indices.dtype.type(0)  # As narrow as the indices, for more lanes.
    for i in range(uint64(start + 1), uint64(stop)):
        index, previous = indices[i], indices[i - uint64(1)]
        low, high = minimum(low, index), maximum(high, index)
        falls, repeats = add(falls, index < previous), add(repeats, index == previous)
    for row in range(1, len(indptr)):  # What happens between rows does not count.
        first = indptr[row]
        if max(indptr[row - 1], start) < first < stop:
            index, previous = indices[uint64(first)], indices[uint64(first - 1)]
            falls = add(falls, -int(index < previous))
            repeats = add(repeats, -int(index == previous))
    return low < 0 or high >= n_minor, falls != 0, repeats != 0


def order_within(indptr: Array, indices: Array, n_minor: int) -> Order | None:
    """How some rows stand, found on this thread; None if an index is out of bounds."""
    outside, falls, repeats = scan_order(indptr, indices, n_minor)
    if outside:
        return None
    return Order.UNSORTED if falls else Order.SORTED if repeats else Order.CANONICAL


def order_or_raise(m: Compressed, orders: Sequence[Order | None]) -> Order:
    """The order of `m`, from that of each of its parts."""
    if None in orders:
        m.raise_outside()
    return min(cast("Sequence[Order]", orders))


def with_order(m: Compressed) -> Compressed:
    """`m` with its order known, and so its bounds checked."""
    if m.order is not None:
        return m
    if m.nnz <= 2 * CHUNK:
        return m._replace(order=order_or_raise(m, [order_within(m.indptr, m.indices, m.n_minor)]))
    orders = over_runs(
        lambda lo, hi: order_within(m.indptr[lo : hi + 1], m.indices, m.n_minor),
        m.indptr,
        2 * CHUNK,
    )
    return m._replace(order=order_or_raise(m, orders))


@kernel
def sort_short_rows(
    indptr: Array, indices: Array, data: Array, keys: Array, ranks: Array, spare: Array
) -> int:
    """Sort in place each row that `spare` can hold. Return the length of the longest row."""
    longest = 0
    for row in range(len(indptr) - 1):
        start, n = uint64(indptr[row]), indptr[row + 1] - indptr[row]
        longest = max(longest, n)
        if 1 < n <= len(spare):
            for i in range(uint64(n)):
                # The position makes the keys distinct, whatever the indices, and the sort stable.
                keys[i] = int64(indices[start + i]) << POSITION_BITS | int64(i)
                spare[i] = data[start + i]
            rank_keys(keys, n, ranks)
            for i in range(uint64(n)):
                at = start + uint64(ranks[i])
                indices[at], data[at] = keys[i] >> POSITION_BITS, spare[i]
    return longest


@kernel
def _copy_row(indices: Array, data: Array, to_indices: Array, to: Array) -> None:
    """One call, so that Ctrl-C cannot come between the indices and their values."""
    for i in range(len(to)):
        to_indices[i], to[i] = indices[i], data[i]


def sort_in_place(indptr: Array, indices: Array, data: Array, n_minor: int) -> Order | None:
    """Sort some rows in place, stably. Return what `order_within` then would."""
    if (order := order_within(indptr, frozen(indices), n_minor)) is not Order.UNSORTED:
        return order
    data, keys = as_unsigned(data), np.empty((2, SHORT), index_dtype(n_minor << POSITION_BITS))
    spare = np.empty(SHORT if n_minor >> 63 - POSITION_BITS == 0 else 0, data.dtype)
    longest = sort_short_rows(indptr, indices, data, keys[0], keys[1], spare)
    if longest > len(spare):
        sort_in_cache(as_unsigned(indices), data, indptr.copy(), min(longest, IN_CACHE))
    if longest > IN_CACHE:
        for row in np.flatnonzero(np.diff(indptr) > IN_CACHE):
            own = slice(indptr[row], indptr[row + 1])
            row_keys, values = sort_flat((frozen(indices[own]),), (n_minor,), data[own])
            _copy_row(row_keys, values, indices[own], data[own])
    return order_within(indptr, frozen(indices), n_minor)


def sort_indices(m: Compressed) -> Compressed:
    """Sort each row, stably. A matrix that is sorted already is not copied."""
    if is_sorted(m := _unless_unsorted(m)):
        return m
    orders = []

    def fill(lo: int, hi: int, indices: Array, data: Array) -> None:
        own = m.block(lo, hi)
        indices[:], data[:] = own.indices, own.data
        orders.append(sort_in_place(own.indptr, indices, data, m.n_minor))

    arrays = build_counted(fill, m.indptr, m.indices.dtype, m.dtype)
    return m.with_arrays(*arrays, order_or_raise(m, orders))


def is_sorted(m: Compressed) -> bool:
    return m.order in (Order.SORTED, Order.CANONICAL)


def _unless_unsorted(m: Compressed) -> Compressed:
    """`with_order`, but a matrix that is plainly unsorted is spared the pass."""
    return m if m.order is not None or looks_unsorted(m) else with_order(m)


def looks_unsorted(m: Borrowed) -> bool:
    """Whether the first rows already show it."""
    return order_within(np.minimum(m.indptr[:33], 4096), m.indices, m.n_minor) is Order.UNSORTED


@kernel
def add_sorted_repeats(
    indptr: Array, indices: Array, data: Array, zero: Any, ends: Array, to_indices: Array, to: Array
) -> None:
    at = 0
    for row in range(len(ends)):
        i, stop = indptr[row], indptr[row + 1]
        while i < stop:
            index, total = indices[uint64(i)], type(zero)(data[uint64(i)])
            i += 1
            while i < stop and indices[uint64(i)] == index:
                total, i = add(total, data[uint64(i)]), i + 1
            to_indices[uint64(at)], to[uint64(at)] = index, total
            at += 1
        ends[row] = at


def sum_duplicates(m: Compressed, *, overwrite: bool = False) -> Compressed:
    """Sort each row and add up its repeats. The values must have a `total_type`.

    With `overwrite` the arrays of `m` are ours to reuse, which saves touching fresh pages.
    """
    if (m := _unless_unsorted(m)).order is Order.CANONICAL:
        return m
    zero = zero_total(m.dtype)

    def fill(lo: int, hi: int, *outs: Array) -> None:
        indptr, indices, data = m.rows(lo, hi) if is_sorted(m) else m.block(lo, hi)[:3]
        if not is_sorted(m):
            indices, data = indices.copy(), data.copy()
            order_or_raise(m, [sort_in_place(indptr, indices, data, m.n_minor)])
        add_sorted_repeats(indptr, frozen(indices), frozen(data), zero, *outs)

    over = (writable(m.indices), writable(m.data)) if overwrite and m.nnz > CHUNK else None
    indptr, indices, data = build_bounded(fill, m.indptr, m.indices.dtype, m.dtype, over=over)
    if over and 2 * len(data) < m.nnz:  # A view would keep all the memory.
        indices, data = copy(indices), copy(data)
    return m.with_arrays(indptr, indices, data, Order.CANONICAL)


@kernel
def _is_distinct(indptr: Array, indices: Array, last_row: Array) -> bool:
    """Whether all indices are in bounds, and none repeats within one of fewer than 2^16 rows."""
    for row in range(1, len(indptr)):
        for i in range(uint64(indptr[row - 1]), uint64(indptr[row])):
            column = uint64(indices[i])
            if column >= uint64(len(last_row)) or last_row[column] == row:
                return False
            last_row[column] = row
    return True


def without_repeats(m: Compressed) -> Compressed:
    """As `sum_duplicates`, but a matrix that has no repeats may stay unsorted."""
    m = _unless_unsorted(m)

    def is_distinct(lo: int, hi: int) -> bool:
        return all(
            _is_distinct(m.indptr[at : hi + 1][: 2**16], m.indices, np.zeros(m.n_minor, np.uint16))
            for at in range(lo, hi, 2**16 - 1)
        )

    # Marking columns costs a fraction of a sort, as long as there are not too many to clear.
    can_mark = not is_sorted(m) and m.n_minor <= min(4 * m.nnz, 16 * CHUNK)
    if can_mark and all(over_runs(is_distinct, m.indptr, 4 * CHUNK)):
        return m._replace(order=Order.UNSORTED)
    return sum_duplicates(m)
