"""Labels, exclusions and candidates, from any form they come in to a list of items for each row."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from ..._formats.convert import to_compressed, to_coo
from ..._formats.inputs import INT64_MAX, as_array, as_integers, as_numbers, check_computable
from ..._formats.narrow import is_narrow
from ..._formats.order import canonical, in_order
from ..._formats.read import is_sparse, read, read_coo
from ..._kernels.base.arrays import Array, Shape, allocate, frozen, index_dtype
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import Order, check_bounds, flatten, min_max
from ..._kernels.base.offsets import offsets_of_lengths, row_offsets
from ..._kernels.csr import sum_duplicates
from ..._kernels.topk import is_listed, item_lists, no_items, only_marked
from ..._ops.tensors.dense import from_dense
from ..._ops.tensors.ragged import holds_lists, read_ragged
from ..._runtime import CHUNK, over_chunks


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

    lists: Compressed
    rows: Shape
    is_dense: bool


class Deferred(NamedTuple):
    """Sorted lists that are made a block of rows at a time, so that memory stays small."""

    indptr: Array
    """No row has more items than these say."""
    block: Callable[[int, int], Compressed]


RowLists = Compressed | Deferred


def block_of(lists: RowLists, lo: int, hi: int) -> Compressed:
    """Rows ``lo:hi``, with int64 ids so that the kernels compile once."""
    block = lists.block(lo, hi)
    return block._replace(indices=frozen(block.indices, np.int64))


def held(ids: Ids, name: str) -> Coo | Array:
    """The ids as a sorted tensor or as an array."""
    x = ids.x
    if is_sparse(x):
        return in_order(read_coo(x, name))
    if holds_lists(x):
        x = read_ragged(x, name)
        return x.values.reshape(x.shape) if x.nnz == math.prod(x.shape) else x
    return as_array(x, name)


def read_ids(ids: Ids, name: str, rows: Shape | None = None) -> IdRows:
    """Split ids along their last axis, unless their shape is `rows`: then each row has one."""
    if isinstance(x := held(ids, name), Coo):
        values = as_integers(x.values, name)
        if x.shape == rows:
            x = Coo((*x.coords, np.zeros(x.nnz, np.int32)), values, (*rows, 1))
        return IdRows(item_lists(_row_offsets(x), values), x.shape[:-1], False)
    array = as_integers(x.ravel() if rows == () and x.shape == (0, 0) else x, name)
    array = array[..., None] if array.shape == rows or array.ndim == 0 else array
    offsets = np.arange(math.prod(array.shape[:-1]) + 1) * array.shape[-1]
    return IdRows(item_lists(offsets, array.ravel()), array.shape[:-1], True)


def read_id_rows(ids: Ids, name: str, rows: Shape) -> IdRows:
    found = read_ids(ids, name, rows)
    if found.rows != rows:
        raise ValueError(f"{name} has ids for rows of shape {found.rows}, but scores has {rows}")
    return found


def distinct(lists: Compressed, ids: Array) -> Compressed:
    """Put `ids` in place of the lists' own, then sort each row and drop repeats and negatives."""
    offsets, ids = offsets_of_lengths(is_id := ids >= 0)[lists.indptr], ids[is_id]
    shape, marks = (len(offsets) - 1, _width_for(ids)), np.ones(len(ids), bool)
    merged = sum_duplicates(Compressed(frozen(offsets), frozen(ids), frozen(marks), shape))
    return item_lists(*merged[:3])


def _width_for(ids: Array) -> int:
    if (largest := int(ids.max(initial=0))) == INT64_MAX:
        raise ValueError(f"item id {largest} is past the limit 2^63 - 2")
    return largest + 1


def distinct_later(lists: Compressed) -> Deferred:
    return Deferred(
        lists.indptr, lambda lo, hi: distinct(own := block_of(lists, lo, hi), own.indices)
    )


def union(a: RowLists, b: RowLists) -> Deferred:
    def block(lo: int, hi: int) -> Compressed:
        pairs = zip(*(block_of(lists, lo, hi).coords() for lists in (a, b)), strict=True)
        owners, ids = map(np.concatenate, pairs)
        x = Coo((owners, ids), np.ones(len(ids), bool), (hi - lo, _width_for(ids)))
        x = canonical(x, "first")
        return item_lists(_row_offsets(x), x.coords[1], x.values)

    return Deferred(a.indptr + b.indptr, block)


def difference(a: RowLists, b: RowLists) -> Deferred:
    def block(lo: int, hi: int) -> Compressed:
        own = block_of(a, lo, hi)
        return only_marked(own, ~is_listed(block_of(b, lo, hi), own))

    return Deferred(a.indptr, block)


def refuse_dicts(x: Any, name: str) -> None:
    if isinstance(x, Mapping) and not is_sparse(x):
        raise TypeError(
            f"{name} is a dict; first make tensors: (labels, scores), _ = from_dicts([qrels, run])"
        )


def rows_of(x: Any, name: str) -> Shape:
    """All axes but the last, of a matrix or of `Ids`."""
    if isinstance(x, Ids):
        shape = held(x, name).shape
        return () if shape == (0, 0) else shape[:-1]  # An empty list is one row with no ids.
    return (read(x, name) if is_sparse(x) else _dense_matrix(x, name)).shape[:-1]


def read_sparse(x: Any, name: str, duplicates: str) -> tuple[Compressed, Shape]:
    """The stored entries of a sparse array, by rising id. Canonical CSR is used as it is."""
    storage = read(x, name)
    check_computable(storage.dtype, name, "biuf")
    if isinstance(storage, Compressed):
        storage = canonical(to_compressed(storage, 0), duplicates)
    if isinstance(storage, Compressed):
        return storage, storage.shape
    tensor = canonical(storage, duplicates)
    check_bounds(tensor.coords, tensor.shape)  # Again, since ids index the propensities.
    rows = _row_offsets(tensor)
    shape = len(rows) - 1, tensor.shape[-1]
    return Compressed(
        rows, tensor.coords[-1], tensor.values, shape, 0, Order.CANONICAL
    ), tensor.shape


def read_candidates(scores: Any, repeats: str) -> tuple[Compressed, Shape, int]:
    """Sparse scores, and how many repeats were added up. CSR stays as it is, even unchecked."""
    storage, adds_up = read(scores, "scores"), repeats == "add" or scipy.sparse.issparse(scores)
    may_stay = adds_up and not is_narrow(storage.dtype)
    if may_stay and isinstance(storage, Compressed) and storage.major_axis == 0:
        check_computable(storage.dtype, "scores", "biuf")
        return storage, storage.shape, 0
    lists, shape = read_sparse(storage, "scores", "sum" if adds_up else "first")
    if lists.nnz < storage.nnz and not adds_up:
        *row, item = _first_repeat(in_order(to_coo(storage)))
        raise ValueError(
            f"scores has item {item} more than once in row {_row_name(row)}, and "
            f"{storage.nnz - lists.nnz:,} such repeats in all; keep one score of each with "
            'coalesce(scores, duplicates="max"), or add them up with coalesce(scores)'
        )
    return lists, shape, storage.nnz - lists.nnz


def _first_repeat(x: Coo) -> list[int]:
    entry = np.all([axis[1:] == axis[:-1] for axis in x.coords], axis=0).argmax()
    return [int(axis[entry]) for axis in x.coords]


def _row_name(index: Sequence[Any]) -> int | tuple[int, ...]:
    return tuple(map(int, index)) if len(index) > 1 else int(sum(index))


def check_known(lists: Compressed, name: str, scores: "Extent", remedy: str = "") -> None:
    """Refuse ids past the last item, which is what counting from 1 gives."""
    if scores.items is not None and (greatest := min_max(lists.indices)[1]) >= scores.items:
        row = lists.indptr.searchsorted(lists.indices.argmax(), "right") - 1
        raise ValueError(
            f"{name} has item {greatest}, but there are {scores.items} items, numbered from 0; "
            f"it is in row {_row_name(np.unravel_index(row, scores.rows or 1))}{remedy}"
        )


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

    def block(lo: int, hi: int) -> Compressed:
        return read_sparse(from_dense(table[lo:hi]), name, "max")[0]

    return Deferred(offsets, block), array.shape


class Extent(NamedTuple):
    """What the arguments read so far say of the shape."""

    rows: Shape
    items: int | None
    greatest_id: int


def read_like_scores(x: Any, name: str, scores: Extent) -> tuple[RowLists, int]:
    """A matrix that must be shaped like the scores, and its width."""
    lists, shape = read_matrix(x, name)
    check_like_scores(shape, name, scores)
    return lists, shape[-1]


def check_like_scores(shape: Shape, name: str, scores: Extent) -> None:
    rows, items, greatest_id = scores
    if shape[:-1] != rows or items not in (None, shape[-1]):
        found = f"rows of shape {rows}" if items is None else f"shape {(*rows, items)}"
    elif greatest_id >= shape[-1]:
        found = f"item {greatest_id}"
    else:
        return
    raise ValueError(
        f"{name} has shape {shape}, but scores has {found}. "
        "Wrap an argument that holds item ids in Ids(...)"
    )


def read_exclude(
    exclude: Any, scores: Extent, unknown: str = "raise"
) -> tuple[RowLists, int | None]:
    """The items to leave out, and the number of all items if that is known by now."""
    if exclude is None:
        return no_items(math.prod(scores.rows)), scores.items
    if isinstance(exclude, Ids):
        lists = read_id_rows(exclude, "exclude", scores.rows).lists
        if unknown == "raise":
            check_known(lists, "exclude", scores, ". Leave out items that the model does not know")
        return distinct_later(lists), scores.items
    return read_like_scores(exclude, "exclude", scores)


def read_allowed(candidates: Any, scores: Extent) -> tuple[RowLists, int | None]:
    """The argument `candidates`, as `read_exclude` reads its own."""
    if not isinstance(candidates, Ids):
        return read_like_scores(candidates, "candidates", scores)
    lists = read_id_rows(candidates, "candidates", scores.rows).lists
    check_known(lists, "candidates", scores)
    return distinct_later(lists), scores.items


def _dense_matrix(x: Any, name: str) -> Array:
    refuse_dicts(x, name)
    try:
        return np.atleast_1d(as_numbers(x, name, "biuf"))
    except ValueError as error:
        raise ValueError(f"{error}. Wrap lists of item ids in Ids(...)") from None


def _row_offsets(x: Coo) -> Array:
    """Where each row of a sorted tensor starts. All leading axes are rows."""
    rows, leading = x.shape[:-1], x.coords[:-1]
    if len(rows) == 0:
        return np.array([0, x.nnz])
    if len(rows) > 1:
        allocate((math.prod(rows),), np.int64)  # Refuse a number of rows that would overflow.
        leading = (frozen(flatten(leading, rows, rows, np.empty(x.nnz, np.int64))),)
    return row_offsets(leading[0], math.prod(rows))
