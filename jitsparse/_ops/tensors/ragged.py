"""Nested lists of uneven length, to a tensor and back."""

import functools
import itertools
import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from ..._formats.inputs import (
    MOST_AXES,
    as_array,
    as_offsets,
    as_vector,
    is_foreign_array,
    numbers_if_empty,
)
from ..._formats.list_columns import is_list_column, unnest
from ..._formats.order import in_order
from ..._formats.read import is_sparse, read_coo
from ..._kernels.base.arrays import Array, index_dtype
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import Order, check_bounds, mark_firsts
from ..._kernels.base.offsets import number_lists
from ..arguments import check_rank, check_room, is_table

_LIST_BYTES = 64  # An empty list, and the pointer to it.


def from_ragged(rows: Iterable[Any]) -> Coo:
    """Return nested lists of uneven length as a tensor, each axis as long as its longest list.

    Every element is stored, zeros too. With no element at all the dtype is float64, as in NumPy.
    It takes an `io.Ragged`, a ``tf.RaggedTensor``, and pandas, Polars or Arrow columns of lists.

    Examples
    --------
    >>> x = js.from_ragged([[3, 1], [], [7]])
    >>> x.shape, x.indices.tolist()
    ((3, 2), [[0, 0], [0, 1], [2, 0]])
    """
    return read_ragged(rows, "rows")


def holds_lists(x: Any) -> bool:
    """Whether `x` is of a kind whose rows may differ in length, and so is for `read_ragged`."""
    if isinstance(x, np.ndarray):
        return x.dtype.kind == "O"
    is_python = isinstance(x, list | tuple | set | range) or _holds_objects(x)
    return is_python or is_list_column(x) or _is_ragged_tensor(x)


def _holds_objects(x: Any) -> bool:
    return isinstance(dtype := getattr(x, "dtype", None), np.dtype) and dtype.kind == "O"


def _is_ragged_tensor(x: Any) -> bool:
    return hasattr(x, "nested_row_splits") and hasattr(x, "to_sparse")


def read_ragged(rows: Any, name: str) -> Coo:
    if _is_ragged_tensor(rows):
        return read_coo(rows.to_sparse(), name).check()
    if is_list_column(rows):
        levels, values = unnest(rows, name)
        return _of_lengths(levels, numbers_if_empty(as_array(values, name)))
    if isinstance(rows, tuple) and hasattr(rows, "row_splits"):
        return _of_splits(rows, name)
    if not isinstance(rows, Iterable) or isinstance(rows, str | bytes | Mapping) or is_sparse(rows):
        raise TypeError(f"{name} must be a list of lists, got {type(rows).__name__}")
    level: Any = _joined([rows if isinstance(rows, Collection) else list(rows)], name)
    coords, shape = [np.arange(len(level))], [len(level)]
    while _are_lists(level, name, coords) or shape == [0]:
        lengths = np.fromiter(map(len, level), np.int64, len(level))
        coords = _one_deeper(coords, lengths)
        shape.append(int(lengths.max(initial=0)))
        if len(shape) > MOST_AXES:
            raise ValueError(f"{name} nests deeper than the limit of {MOST_AXES} axes")
        level = _joined(level, name)
    return _tensor(coords, as_array(level, name), shape)


def _of_splits(ragged: Any, name: str) -> Coo:
    """Of an `io.Ragged`. Further axes of its values are lists of one length."""
    values = np.atleast_1d(as_array(ragged.values, f"{name}.values"))
    levels = [np.full(math.prod(values.shape[:a]), values.shape[a]) for a in range(1, values.ndim)]
    for splits in reversed(ragged.row_splits):
        members = len(levels[0]) if levels else len(values)
        levels.insert(0, np.diff(as_offsets(splits, f"{name}.row_splits", members)))
    return _of_lengths([lengths.astype(np.int64) for lengths in levels], values.ravel())


def _of_lengths(levels: list[Array], values: Array) -> Coo:
    """`levels` has the lengths of the lists at each depth."""
    check_rank(len(levels) + 1)
    n_rows = len(levels[0]) if levels else len(values)
    coords = functools.reduce(_one_deeper, levels, [np.arange(n_rows)])
    return _tensor(coords, values, [n_rows, *(int(lengths.max(initial=0)) for lengths in levels)])


def _one_deeper(coords: list[Array], lengths: Array) -> list[Array]:
    """From the indices of some lists to those of their members."""
    owners, places = number_lists(lengths, np.int64)
    return [*(axis[owners] for axis in coords), places]


def _tensor(coords: list[Array], values: Array, shape: list[int]) -> Coo:
    axes = (axis.astype(index_dtype(max(shape))) for axis in coords)
    return Coo(axes, as_vector(values, "values", len(coords[0])), tuple(shape), Order.CANONICAL)


def _is_list(item: Any) -> bool:
    is_sized = isinstance(item, Collection) or hasattr(item, "__len__")
    return is_sized and not isinstance(item, str | bytes | Mapping) and getattr(item, "ndim", 1) > 0


def _are_lists(level: Any, name: str, coords: list[Array]) -> bool:
    if isinstance(level, np.ndarray) or len(level) == 0:
        return False
    answer = _is_list(level[0])
    if len(set(map(type, level))) > 1:
        for i, item in enumerate(level):
            if _is_list(item) != answer:
                where = "".join(f"[{axis[i]}]" for axis in coords)
                raise ValueError(f"{name}{where} is {item!r:.80}: all lists must nest equally deep")
    return answer


def _joined(lists: list[Any], name: str) -> Any:
    if odd := set(filter(is_foreign_array, set(map(type, lists)))):
        lists = [_members(a, name) if type(a) in odd else a for a in lists]
    if lists and all(isinstance(a, np.ndarray) and a.ndim == 1 for a in lists):
        # An empty array is float64 unless told otherwise, and should not decide the dtype.
        filled = [a for a in lists if len(a)] or lists[:1]
        if len({a.dtype for a in filled}) == 1 and filled[0].dtype != object:
            return np.concatenate(filled)
    return list(itertools.chain.from_iterable(lists))


def _members(array: Any, name: str) -> Any:
    """Another library's array, checked, in a form that iterates over its rows."""
    if is_list_column(array):
        return array.to_pylist() if hasattr(array, "to_pylist") else list(array)
    if _holds_objects(array) and array.ndim == 1 and not np.ma.is_masked(array):
        return list(array)  # They may be lists of uneven length.
    if is_table(array) and (cells := np.asarray(array)).dtype == object:
        return cells
    if (plain := as_array(array, name)).ndim == 0:
        raise TypeError(f"{name} must be a list of lists, got the scalar {plain}")
    return plain


def to_ragged(x: Any) -> list[Any]:
    """Return the values of `x` as nested lists, in row-major order and with gaps closed.

    There is one list for each index of the first axis. On the axes between the first and the
    last, a list ends with its last member that is not empty.

    Examples
    --------
    >>> js.to_ragged(js.SparseTensor([[2, 5], [0, 1], [0, 0]], [7, 1, 3], [3, 9]))
    [[3, 1], [], [7]]
    """
    x = in_order(read_coo(x)).check()
    values = x.values.tolist()
    if x.ndim == 1:
        return values
    check_bounds(x.coords, x.shape)  # Again, since a changed index would be a number of lists.
    check_room(_count_lists(x), "lists", _LIST_BYTES)
    nested: list[Any] = [[] for _ in range(x.shape[0])]
    bounds = np.flatnonzero(mark_firsts(x.coords[:-1]))
    paths = zip(*(axis[bounds[:-1]].tolist() for axis in x.coords[:-1]), strict=True)
    for path, (start, stop) in zip(paths, itertools.pairwise(bounds.tolist()), strict=True):
        row = nested
        for index in path:
            row.extend([] for _ in range(index + 1 - len(row)))
            row = row[index]
        row.extend(values[start:stop])
    return nested


def _count_lists(x: Coo) -> int:
    """How many lists `to_ragged` makes of a sorted tensor."""
    count = x.shape[0]
    for axis in range(1, x.ndim - 1):
        lasts = x.coords[axis][mark_firsts(x.coords[:axis])[1:]]
        count += len(lasts) + int(lasts.sum(dtype=np.float64))
    return count
