"""Labels, exclusions and candidates, from any form they come in to a list of items for each row."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from .._formats.inputs import (
    INT64_MAX,
    as_array,
    as_integers,
    as_numbers,
    as_offsets,
    check_computable,
)
from .._formats.order import canonical, in_order
from .._formats.read import from_dense, is_sparse, tensor_of
from .._kernels.base.arrays import Array, Shape, allocate, frozen, index_dtype
from .._kernels.base.coords import Order, check_bounds, find_order, flatten, min_max, raise_changed
from .._kernels.base.move import compress
from .._kernels.reduce.segments import ids_of_offsets, offsets_of_sorted
from .._kernels.topk.lists import ItemLists
from .._ops.tensors.ragged import ragged_tensor
from .._runtime import CHUNK, over_chunks
from .._tensor.tensor import SparseTensor


@dataclass(frozen=True, eq=False)
class Ids:
    """Marks `x` as holding item ids, where a matrix would have a column for each item.

    `x` is a list of lists, an array padded with -1, one id for each row, or a sparse tensor whose
    values are ids. As scores, the ids of a row are ranked already, best first.

    Examples
    --------
    >>> js.recall_at_k(js.Ids([[2, 7], [1]]), js.Ids([[2, 0, 5], [4, 1, 3]]), 2)
    0.75
    """

    x: Any


class IdRows(NamedTuple):
    """The ids of an `Ids` as they came: in their order, with repeats and padding."""

    lists: ItemLists
    rows: Shape
    is_dense: bool


class Deferred(NamedTuple):
    """Sorted lists that are made a block of rows at a time, so that memory stays small."""

    offsets: Array
    """No row has more items than these say."""
    block: Callable[[int, int], ItemLists]


RowLists = ItemLists | Deferred


def held(ids: Ids, name: str) -> SparseTensor | Array:
    """The ids as a sorted tensor or as an array."""
    x = ids.x
    if is_sparse(x):
        return in_order(tensor_of(x, name))
    if isinstance(x, list | tuple | set | range) or getattr(x, "dtype", None) == np.dtype(object):
        x = ragged_tensor(x, name)
        return x.values.reshape(x.shape) if x.nnz == x.size else x
    return as_array(x, name)


def read_ids(ids: Ids, name: str, rows: Shape | None = None) -> IdRows:
    """Split ids along their last axis, unless their shape is `rows`: then each row has one."""
    if isinstance(x := held(ids, name), SparseTensor):
        values = as_integers(x.values, name)
        if x.shape == rows:
            x = SparseTensor._of((*x.coords, np.zeros(x.nnz, np.int32)), values, (*rows, 1))
        return IdRows(ItemLists.of(_row_offsets(x), values), x.shape[:-1], False)
    array = as_integers(x.ravel() if rows == () and x.shape == (0, 0) else x, name)
    array = array[..., None] if array.shape == rows or array.ndim == 0 else array
    offsets = np.arange(math.prod(array.shape[:-1]) + 1) * array.shape[-1]
    return IdRows(ItemLists.of(offsets, array.ravel()), array.shape[:-1], True)


def read_id_rows(ids: Ids, name: str, rows: Shape) -> IdRows:
    found = read_ids(ids, name, rows)
    if found.rows != rows:
        raise ValueError(f"{name} has ids for rows of shape {found.rows}, but scores has {rows}")
    return found


def distinct(lists: ItemLists, ids: Array) -> ItemLists:
    """Put `ids` in place of the lists' own, then sort each row and drop repeats and negatives."""
    owners, ids = compress(ids >= 0, lists.owners(), ids)
    if (largest := min_max(ids)[1]) == INT64_MAX:
        raise ValueError(f"item id {largest} is past the limit 2^63 - 2")
    shape = len(lists.offsets) - 1, largest + 1
    x = canonical(SparseTensor._of((owners, ids), np.ones(len(ids), bool), shape), "first")
    return ItemLists(_row_offsets(x), x.coords[1], x.values)


def distinct_later(lists: ItemLists) -> Deferred:
    return Deferred(lists.offsets, lambda lo, hi: distinct(own := lists.block(lo, hi), own.ids))


def read_sparse(x: Any, name: str, duplicates: str) -> tuple[ItemLists, Shape]:
    """The stored entries of a sparse matrix, by rising id."""
    if scipy.sparse.issparse(x) and x.format == "csr" and (lists := _canonical_csr(x, name)):
        return lists, x.shape
    tensor = tensor_of(x, name)
    check_computable(tensor.dtype, name, "biuf")
    tensor = canonical(tensor, duplicates)
    check_bounds(tensor.coords, tensor.shape)  # Again, since ids index the propensities.
    return ItemLists(_row_offsets(tensor), tensor.coords[-1], tensor.values), tensor.shape


def read_matrix(x: Any, name: str) -> tuple[RowLists, Shape]:
    """The entries of a sparse matrix, repeats at their greatest, or a dense one's non-zeros."""
    if is_sparse(x):
        return read_sparse(x, name, "max")
    array = _dense_matrix(x, name)
    table = array.reshape(math.prod(array.shape[:-1]), array.shape[-1])

    def count(lo: int, hi: int) -> Array:
        return (table[lo:hi] != 0).sum(axis=1, dtype=index_dtype(table.shape[1]))

    counts = over_chunks(count, len(table), 4 * CHUNK // max(table.shape[1], 1) + 1)
    offsets = np.concatenate([[0], *counts]).cumsum()

    def block(lo: int, hi: int) -> ItemLists:
        return read_sparse(from_dense(table[lo:hi]), name, "max")[0].block(0, hi - lo)

    return Deferred(offsets, block), array.shape


class Extent(NamedTuple):
    """What the arguments read so far say of the shape."""

    rows: Shape
    items: int | None
    greatest_id: int


def read_like_scores(x: Any, name: str, scores: Extent) -> tuple[RowLists, int]:
    """A matrix that must be shaped like the scores, and its width."""
    (lists, shape), (rows, items, greatest_id) = read_matrix(x, name), scores
    if shape[:-1] != rows or items not in (None, shape[-1]):
        found = f"rows of shape {rows}" if items is None else f"shape {(*rows, items)}"
    elif greatest_id >= shape[-1]:
        found = f"item {greatest_id}"
    else:
        return lists, shape[-1]
    raise ValueError(
        f"{name} has shape {shape}, but scores has {found}. "
        "Wrap an argument that holds item ids in Ids(...)"
    )


def read_exclude(exclude: Any, scores: Extent) -> tuple[RowLists, int | None]:
    """The items to leave out, and the number of all items if that is known by now."""
    if exclude is None:
        return ItemLists.empty(math.prod(scores.rows)), scores.items
    if isinstance(exclude, Ids):
        return distinct_later(read_id_rows(exclude, "exclude", scores.rows).lists), scores.items
    return read_like_scores(exclude, "exclude", scores)


def _dense_matrix(x: Any, name: str) -> Array:
    try:
        return np.atleast_1d(as_numbers(x, name, "biuf"))
    except ValueError as error:
        raise ValueError(f"{error}. Wrap lists of item ids in Ids(...)") from None


def _row_offsets(x: SparseTensor) -> Array:
    """Where each row of a sorted tensor starts. All leading axes are rows."""
    rows, leading = x.shape[:-1], x.coords[:-1]
    if len(rows) == 0:
        return np.array([0, x.nnz])
    if len(rows) > 1:
        allocate((math.prod(rows),), np.int64)  # Refuse a number of rows that would overflow.
        leading = (frozen(flatten(leading, rows, rows, np.empty(x.nnz, np.int64))),)
    offsets = offsets_of_sorted(leading[0], math.prod(rows))
    return raise_changed() if offsets is None else offsets


def _canonical_csr(m: Any, name: str) -> ItemLists | None:
    """Use a CSR matrix's own arrays if they will do, so that its size costs no memory."""
    if m.ndim != 2 or m.dtype.kind not in "biuf" or m.nnz != len(m.data) or m.nnz != len(m.indices):
        return None
    check_computable(m.dtype, name)
    offsets = frozen(as_offsets(m.indptr, f"{name}.indptr", m.nnz).astype(np.int64))
    lists = ItemLists(offsets, frozen(m.indices), frozen(m.data))

    def is_canonical(lo: int, hi: int) -> bool:
        own, ids, _ = lists.block(lo, hi)
        low, high = min_max(ids)
        coords = frozen(ids_of_offsets(own, np.int64)), ids
        return low >= 0 and high < m.shape[1] and find_order(coords, m.shape) is Order.CANONICAL

    step = lists.rows_holding(CHUNK)
    fits = len(offsets) == m.shape[0] + 1 and all(over_chunks(is_canonical, m.shape[0], step))
    return lists if fits else None
