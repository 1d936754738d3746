"""A parsed batch as an Arrow table."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..._formats.inputs import as_array, as_integers, as_offsets, check_computable
from ..._formats.order import in_order
from ..._formats.read import is_sparse, read_coo
from ..._kernels.base.arrays import Array, allocate, frozen
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import check_bounds, mark_firsts
from ..._kernels.base.offsets import number_lists, offsets_of_lengths, row_offsets
from .arrow_arrays import arrow_lists, pyarrow
from .ragged import Ragged


def to_arrow(batch: Any) -> Any:
    """Return a parsed batch as a ``pyarrow.Table``, with a row for each record.

    Uneven features become list columns, and further axes of an array lists of fixed size. Numbers
    share the batch's memory. A sparse tensor whose indices say more than lists can, as those of a
    `SparseFeature` do, becomes lists of ``{"index": ..., "value": ...}``.

    Text is fastest if its spec has the dtype ``pyarrow.large_string()`` or
    ``pyarrow.large_binary()``, since it then never becomes Python objects.

    Parameters
    ----------
    batch : dict or tuple
        What `parse_example` or `parse_sequence_example` returns. The padding of feature lists is
        taken off.

    Examples
    --------
    >>> records = js.io.encode_examples({"label": [0, 1], "words": [["red", "hat"], []]})
    >>> spec = {"label": js.io.FixedLenFeature((), np.int64), "words": js.io.VarLenFeature(str)}
    >>> js.io.to_arrow(js.io.parse_example(records, spec)).to_pylist()
    [{'label': 0, 'words': ['red', 'hat']}, {'label': 1, 'words': []}]
    """
    parts = batch if isinstance(batch, tuple) and len(batch) == 3 else (batch, {}, {})
    if not all(isinstance(part, Mapping) for part in parts):
        raise TypeError(
            "batch must be one batch: a dict of features, or the three dicts of SequenceExamples; "
            f"got {type(batch).__name__}"
        )
    features, sequences, lengths = parts
    columns = {key: _column(x, f"batch[{key!r}]") for key, x in features.items()}
    for key, x in sequences.items():
        if key in columns:
            raise ValueError(f"{key!r} names a context feature and a feature list; rename one")
        columns[key] = _column(x, f"batch[1][{key!r}]", lengths.get(key))
    rows = {key: len(column) for key, column in columns.items()}
    if len(set(rows.values())) > 1:
        raise ValueError(f"the features of batch must have a row for each record, got {rows}")
    return pyarrow().table(columns)


def _column(x: Any, name: str, lengths: Any = None) -> Any:
    if isinstance(x, pyarrow().Array | pyarrow().ChunkedArray):
        return x
    if is_sparse(x):
        return _of_sparse(read_coo(x, name), name)
    if isinstance(x, Ragged):
        return _of_ragged(x, name)
    array = _with_rows(x, name)
    if lengths is None:
        return _of_dense(array, name)
    steps = as_integers(lengths, f"the lengths of {name}")
    if array.ndim < 2 or steps.shape != array.shape[:1]:
        raise ValueError(f"{name} has shape {array.shape}, but its lengths have {steps.shape}")
    is_real = np.arange(array.shape[1]) < steps[:, None]
    return arrow_lists(_of_dense(array[is_real], name), [offsets_of_lengths(is_real.sum(axis=1))])


def _with_rows(x: Any, name: str) -> Array:
    if (array := as_array(x, name)).ndim == 0:
        raise ValueError(f"{name} must have a row for each record, got {x!r:.80}")
    return array


def _of_dense(array: Array, name: str) -> Any:
    pa, flat = pyarrow(), array.reshape(-1)
    if array.dtype == object:
        is_str = len(flat) and isinstance(flat[0], str)
        values = pa.array(flat, pa.large_string() if is_str else pa.large_binary())
    else:
        check_computable(array.dtype, name, "biuf")
        values = pa.array(frozen(flat))
    if 0 in array.shape[1:]:  # Arrow has no lists of the fixed size 0.
        axis = array.shape.index(0, 1)
        empty = np.zeros(np.prod(array.shape[:axis]) + 1, np.int64)
        return arrow_lists(arrow_lists(values, [empty]), [], array.shape[1:axis])
    return arrow_lists(values, [], array.shape[1:])


def _of_ragged(x: Ragged, name: str) -> Any:
    column = _of_dense(_with_rows(x.values, f"{name}.values"), name)
    for axis, splits in reversed(list(enumerate(x.row_splits))):
        # Arrow trusts its offsets, so it gets a copy that nobody else can change.
        own = as_integers(splits, f"{name}.row_splits[{axis}]").astype(np.int64)
        column = arrow_lists(column, [as_offsets(own, f"{name}.row_splits[{axis}]", len(column))])
    return column


def _of_sparse(x: Coo, name: str) -> Any:
    if x.ndim < 2:
        raise ValueError(f"{name} must have a row for each record, got shape {x.shape}")
    x = in_order(x).check()
    check_bounds(x.coords, x.shape)  # Again, since a changed index would be a number of lists.
    values = _of_dense(x.values, name)
    if _is_lists(x):
        return arrow_lists(values, _splits_of(x))
    index = np.stack(x.coords[1:], axis=1, dtype=np.int64)
    fields = _of_dense(index[:, 0] if x.ndim == 2 else index, name), values
    entries = pyarrow().StructArray.from_arrays(fields, ["index", "value"])
    return arrow_lists(entries, [row_offsets(x.coords[0], x.shape[0])])


def _is_lists(x: Coo) -> bool:
    """Whether the last axis fills from the left and is as long as its longest list."""
    counts = np.diff(np.flatnonzero(mark_firsts(x.coords[:-1])))
    is_tight = counts.max(initial=0) == x.shape[-1]
    return bool(is_tight) and np.array_equal(x.coords[-1], number_lists(counts, np.int64)[1])


def _splits_of(x: Coo) -> list[Array]:
    """On each axis, a list ends with its last member that is not empty."""
    splits, owners, count = [], x.coords[0], x.shape[0]
    for places in x.coords[1:]:
        lengths = allocate((count,), np.int64, zeroed=True)
        np.maximum.at(lengths, owners, places.astype(np.int64) + 1)
        splits.append(offsets_of_lengths(lengths))
        owners, count = splits[-1][owners] + places, int(splits[-1][-1])
    return splits
