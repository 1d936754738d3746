"""Indexing CSR and CSC by rows, columns, slices, masks and pairs."""

from typing import Any

import numpy as np

from .._kernels.base.arrays import Array, frozen
from .._kernels.base.coords import Order, min_max
from .._kernels.csr import look_up, take_block, with_order
from .._ops.numbering import is_affordable
from .operands import answer, borrowed, compressed, dense_answer, is_banded, require, require_gain

_ALL = slice(None)


def work(m: Any, key: Any = None, /, *_: Any) -> int:
    """About how many entries are read, counted several times if each one's column is tested."""
    is_csc, minor = m.format == "csc", _ALL
    if type(key) is tuple:
        if len(key) != 2 or type(key[1 - is_csc]) is int:
            return 0
        key, minor = _without_dots(key[is_csc]), _without_dots(key[1 - is_csc])
    elif is_csc:
        key, minor = _ALL if type(key) is not int else key, key
    rows = len(m.indptr) - 1
    if type(key) is slice:
        count = rows if key == _ALL else _length(key, rows)
    elif type(key) is np.ndarray:
        count = int(np.count_nonzero(key)) if key.dtype == bool else key.size
    else:
        count = len(key) if type(key) is list else 0
    count *= 1 if type(minor) is slice and minor == _ALL else 8
    return count * (len(m.data) - rows) // (rows or 1)


def _without_dots(key: Any) -> Any:
    """scikit-learn takes rows as ``m[rows, ...]``."""
    return _ALL if key is ... else key


def _length(key: slice, size: int) -> int:
    try:
        return len(range(size)[key])
    except (TypeError, ValueError):
        return 0


def getitem(m: Any, key: Any) -> Any:
    keys = tuple(map(_without_dots, key)) if type(key) is tuple else (key, _ALL)
    require(any(key is not _ALL for key in keys), "the kind of index")
    require(len(keys) == 2, "the kind of index")
    record = borrowed(m)
    minor_key = keys[1 - record.major_axis]
    if type(minor_key) is slice and minor_key != _ALL:  # Its ids would cost the whole axis.
        require(is_affordable(record.n_minor, record.nnz), "mostly empty columns")
    ids = [_as_ids(key, size) for key, size in zip(keys, m.shape, strict=True)]
    major, minor = ids[::-1] if record.major_axis else ids
    slices = [key for key in keys if type(key) is slice]
    if not slices and major is not None and minor is not None:
        return _pairs(m, major, minor)
    require(len(slices) == 2 or slices[0].step in (None, 1), "the kind of index")
    require(major is not None or minor is not None, "no faster here")
    if minor is not None:
        require_gain(not is_banded(m))
        require(is_affordable(record.n_minor, record.nnz), "mostly empty columns")
        require(np.bincount(minor).max() == 1, "a column taken twice")
    major = np.arange(record.n_major) if major is None else major
    return answer(type(m), take_block(record, major, minor), m)


def _as_ids(key: Any, size: int) -> Array | None:
    """None for the whole axis."""
    if type(key) is slice:
        wanted = range(size)[key]
        require(wanted, "an empty result")
        require(abs(wanted.step) <= size, "the kind of index")
        return None if wanted == range(size) else np.arange(wanted.start, wanted.stop, wanted.step)
    require(type(key) in (list, np.ndarray), "the kind of index")
    ids = np.asarray(key)
    require(ids.ndim == 1 and ids.dtype.kind in "bi", "the kind of index")
    if ids.dtype == bool:
        require(len(ids) == size, "shapes")
        ids = np.flatnonzero(ids)
    require(len(ids), "an empty result")
    low, high = min_max(ids := ids.astype(np.int64))
    require(-size <= low and high < size, "an index out of bounds")
    return ids % size if low < 0 else ids


def _pairs(m: Any, major: Array, minor: Array) -> Array:
    require(len(major) == len(minor), "shapes")
    # A binary search needs sorted rows, and finding that out costs a pass over all of them.
    require_gain(len(major) >= len(m.indptr) - 1)
    record = with_order(compressed(m))
    require(record.order is Order.CANONICAL, "unsorted rows")
    values = look_up(record.indptr, frozen(major), (record.indices,), (frozen(minor),), record.data)
    return dense_answer(m, values, 0)
