"""Indexing CSR and CSC by rows, columns, slices, masks and pairs."""

from typing import Any

import numpy as np

from ..._kernels.base.arrays import Array, frozen
from ..._kernels.base.coords import Order, min_max
from ..._kernels.csr import look_up, take_block, with_order
from ..._ops.numbering import is_affordable
from ..operands import (
    Arguments,
    Declined,
    borrowed,
    compressed,
    dense_answer,
    is_banded,
    new_answer,
    require,
    require_gain,
    unmapped,
)

_ALL, _INTEGERS = slice(None), (int, np.integer)
_COLUMN_SETUP = 100  # How many times more entries it takes to repay the choosing of columns.


def work(m: Any, arguments: Arguments) -> int:
    """About how many entries are read."""
    key, is_csc, minor = arguments[0] if arguments else None, m.format == "csc", _ALL
    if type(key) is int:
        return 0
    if type(key) is tuple:
        if len(key) != 2 or type(key[1 - is_csc]) is int:
            return 0
        key, minor = _without_dots(key[is_csc]), _without_dots(key[1 - is_csc])
    elif is_csc:
        key, minor = _ALL, key
    rows = len(m.indptr) - 1
    if type(key) is slice:
        count = len(range(rows)[key]) if _is_plain(key) else 0
    elif type(key) is np.ndarray:
        count = int(np.count_nonzero(key)) if key.dtype == bool else key.size
    else:
        count = len(key) if type(key) is list else 0
    if minor is _ALL or (type(minor) is slice and _is_plain(minor) and minor == _ALL):
        per_row = -2 if type(key) is slice else 8  # SciPy is slow to start a row given by its id.
        return count * (len(m.data) + per_row * rows) // (rows or 1)
    return count * (len(m.data) - rows) // (rows or 1) // _COLUMN_SETUP


def _without_dots(key: Any) -> Any:
    """scikit-learn takes rows as ``m[rows, ...]``."""
    return _ALL if key is ... else key


def _is_plain(key: slice) -> bool:
    """Whether it is one that `range` takes."""
    parts = key.start, key.stop, key.step
    return all(part is None or isinstance(part, _INTEGERS) for part in parts) and key.step != 0


def getitem(m: Any, key: Any, /) -> Any:
    keys = tuple(map(_without_dots, key)) if type(key) is tuple else (key, _ALL)
    require(any(key is not _ALL for key in keys), "the kind of index")
    require(len(keys) == 2, "the kind of index")
    require(all(type(key) is not slice or _is_plain(key) for key in keys), "the kind of index")
    record = borrowed(m := unmapped(m))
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
    return new_answer(type(m), take_block(record, major, minor), record.indices)


def _as_ids(key: Any, size: int) -> Array | None:
    """None for the whole axis."""
    if type(key) is slice:
        wanted = range(size)[key]
        require(wanted, "an empty result")
        require(abs(wanted.step) <= size, "the kind of index")
        return None if wanted == range(size) else np.arange(wanted.start, wanted.stop, wanted.step)
    require(type(key) in (list, np.ndarray), "the kind of index")
    try:
        ids = np.asarray(key)
    except (ValueError, TypeError, MemoryError):
        raise Declined("the kind of index") from None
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
