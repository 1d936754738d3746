"""Turning columns into serialized Examples."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ..._formats.inputs import as_array, as_integers, as_offsets
from ..._formats.order import in_order
from ..._formats.read import is_sparse, read_coo
from ..._kernels.base.arrays import Array
from ..._kernels.base.offsets import row_offsets
from ..._kernels.records.encode import Feature, encode
from ..._kernels.records.spans import view
from ..._kernels.records.values import BYTES, FLOATS, INTEGERS, UNSET
from ..._ops.tensors.ragged import read_ragged
from ..._runtime import CHUNK, each
from ..parse.plan import key_bytes
from ..parse.ragged import Ragged
from ..parse.specs import as_key

_NO_WORDS, _NO_CONTENT = np.empty(0, np.int64), view(b"")
_LISTS, _BUFFERS = {list, tuple}, {bytearray, memoryview}
_WHOLE_FLOATS = 2**24  # Up to here, float32 holds every whole number.


def encode_examples(columns: Mapping[Any, Any]) -> list[bytes]:
    """Serialize one Example for each row of some columns.

    Integers and bools are stored as int64, floats are rounded to float32, and str becomes UTF-8.
    A float that would lose digits before its point, as a timestamp does, raises a ``ValueError``.

    Parameters
    ----------
    columns : dict, or a table of pandas, Polars or Arrow
        By name, one of these, all with the same number of rows:

        - An array. Each row is stored flat, for a `FixedLenFeature`.
        - Lists of uneven length, a `Ragged` with one ragged axis, or a sparse matrix whose rows
          fill from the left, for a `VarLenFeature` or a `RaggedFeature`.
        - Under a tuple of names ``(*index_keys, value_key)``, any sparse array, for a
          `SparseFeature`.

    Examples
    --------
    >>> matrix = scipy.sparse.csr_array([[0, 7], [5, 0]])
    >>> records = js.io.encode_examples({"label": [0, 1], ("item", "count"): matrix})
    >>> spec = {"x": js.io.SparseFeature("item", "count", np.int64, 2)}
    >>> js.io.parse_example(records, spec)["x"].to_dense().tolist()
    [[0, 7], [5, 0]]
    """
    if not hasattr(columns, "items") and (names := _column_names(columns)) is not None:
        if len(set(names)) < len(names):
            raise ValueError(f"columns has a name twice, among {names!r:.80}")
        columns = {name: columns[name] for name in names}
    if not hasattr(columns, "items"):
        raise TypeError(
            f"columns must be a dict from names to columns, got {type(columns).__name__}"
        )
    features: dict[str, Feature] = {}
    for names, column in columns.items():
        for key, feature in _features(names, column):
            if features.setdefault(key, feature) is not feature:
                raise ValueError(f"columns has the name {key!r} twice")
    if not features:
        raise ValueError("columns is empty: it must hold at least one column")
    rows = {key: len(feature.offsets) - 1 for key, feature in features.items()}
    (first, n), *others = rows.items()
    for key, count in others:
        if count != n:
            raise ValueError(f"columns[{key!r}] has {count} rows, but columns[{first!r}] has {n}")
    stored = list(features.values())
    work = sum(map(_work_before, stored), np.zeros(n, np.int64))
    cuts = [*np.flatnonzero(np.diff(work // CHUNK, prepend=-1)).tolist(), n]
    parts = each(lambda bounds: encode(stored, *bounds), list(itertools.pairwise(cuts)))
    return list(itertools.chain.from_iterable(parts))


def _column_names(table: Any) -> Any:
    """Those of an Arrow or a Polars table, or else None."""
    return getattr(table, "column_names", None) or getattr(table, "columns", None)


def _work_before(feature: Feature) -> Array:
    """About how many values' worth of writing comes before each row."""
    firsts = feature.offsets[:-1]
    text = feature.words[firsts] // 8 if feature.kind == BYTES else 0
    return firsts + text + 4 * np.arange(len(firsts))


def _features(names: Any, column: Any) -> Iterator[tuple[str, Feature]]:
    name = f"columns[{names!r}]"
    lists: Iterator[tuple[Any, Array | None]]
    if isinstance(names, tuple):
        tensor = in_order(read_coo(column, name)).check()
        if len(names) != tensor.ndim or tensor.ndim < 2:
            raise ValueError(
                f"{name} has shape {tensor.shape}: it needs a name for each axis after the first, "
                "of which there must be one, and then a name for the values"
            )
        offsets = row_offsets(tensor.coords[0], tensor.shape[0])
        lists = zip(names, (*tensor.coords[1:], tensor.values), strict=True)
    else:
        offsets, values = _as_lists(column, name)
        lists = zip([names], [values], strict=True)
    for key, values in lists:
        kind, words, content = _as_stored(values, name)
        yield key, Feature(key_bytes(as_key(key, "each name")), kind, offsets, words, content)


def _as_lists(column: Any, name: str) -> tuple[Array, Array | None]:
    """The offsets of the rows, and their values; None if there are none and they have no type."""
    if is_sparse(column):
        tensor = in_order(read_coo(column, name)).check()
        offsets = row_offsets(tensor.coords[0], tensor.shape[0])
        if (
            tensor.ndim != 2
            or (tensor.coords[1] != np.arange(tensor.nnz) - offsets[tensor.coords[0]]).any()
        ):
            raise ValueError(
                f"{name} is not a matrix whose rows fill from the left, so lists of its values "
                "would lose its indices; to store them, name it with a tuple such as "
                "('index', 'value')"
            )
        return offsets, tensor.values
    if isinstance(column, Ragged):
        return _of_ragged(column, name)
    rows = column
    if hasattr(column, "__array__"):
        may_hold_lists = re.match(r"(?i)object$|\w*list", _declared_type(column))
        rows = array = np.asarray(column) if may_hold_lists else None
        if array is None or array.ndim != 1:
            array = as_array(column, name)
            if array.ndim == 0:
                raise ValueError(f"{name} must have a row for each record, got {column!r:.80}")
            _check_no_gaps(column, array, name)
            return np.arange(len(array) + 1) * math.prod(array.shape[1:]), array.reshape(-1)
    tensor = read_ragged(_buffers_as_bytes(rows), name)
    _check_no_gaps(column, tensor.values, name)
    if tensor.ndim > 2 and tensor.nnz != math.prod(tensor.shape):
        raise ValueError(f"{name} has uneven lists inside its rows, which an Example cannot hold")
    return row_offsets(tensor.coords[0], tensor.shape[0]), tensor.values if tensor.nnz else None


def _of_ragged(x: Ragged, name: str) -> tuple[Array, Array]:
    values = as_array(x.values, f"{name}.values")
    if len(x.row_splits) != 1 or values.ndim == 0:
        raise ValueError(
            f"{name} must have one ragged axis, since an Example holds flat lists; "
            "store the lengths of inner rows as a column of their own"
        )
    splits = as_integers(x.row_splits[0], f"{name}.row_splits[0]").astype(np.int64)
    offsets = as_offsets(splits, f"{name}.row_splits[0]", len(values))
    return offsets * math.prod(values.shape[1:]), values.reshape(-1)


def _declared_type(column: Any) -> str:
    return str(getattr(column, "dtype", getattr(column, "type", "")))


def _check_no_gaps(column: Any, array: Array, name: str) -> None:
    """Tables hand NumPy integers with missing values as floats, which would change their kind."""
    declared = _declared_type(column)
    is_converted = array.dtype.kind == "f" and re.search("(?i)int|category", declared)
    if is_converted and (gaps := np.isnan(array)).any():
        raise ValueError(
            f"{name}: entry {gaps.argmax()} is missing; fill the gaps, "
            "or give a list for each row and leave theirs empty"
        )


def _buffers_as_bytes(rows: Any) -> Any:
    """Databases give binary cells as bytearrays or views, which would pass for lists of numbers."""
    if not isinstance(rows, Iterable) or isinstance(rows, str | bytes | Mapping):
        return rows
    rows = list(rows)
    kinds = set(map(type, rows))
    if kinds & _LISTS:
        lists = (row for row in rows if type(row) in _LISTS)
        kinds |= set(map(type, itertools.chain.from_iterable(lists)))
    if not kinds & _BUFFERS:
        return rows

    def cell(item: Any) -> Any:
        return bytes(item) if type(item) in _BUFFERS else item

    return [list(map(cell, row)) if type(row) in _LISTS else cell(row) for row in rows]


def _as_stored(values: Array | None, name: str) -> tuple[int, Array, Array]:
    """The kind, words and content of a `Feature`, as copies."""
    if values is None:
        return UNSET, _NO_WORDS, _NO_CONTENT
    if values.dtype.kind == "O":
        try:
            strings = [text.encode() if isinstance(text, str) else bytes(text) for text in values]
        except UnicodeEncodeError as error:
            raise ValueError(f"{name} holds {error.object!r:.80}, which has no UTF-8") from None
        bounds = np.fromiter(itertools.accumulate(map(len, strings), initial=0), np.int64)
        return BYTES, bounds, view(b"".join(strings))
    if values.dtype.kind == "f":
        return FLOATS, _NO_WORDS, _as_floats(values, name).view(np.uint8)
    if values.dtype.kind == "c":
        raise TypeError(f"{name} is complex, which an Example cannot hold")
    integers = values if values.dtype == bool else as_integers(values, name)
    return INTEGERS, integers.astype(np.int64), _NO_CONTENT


def _as_floats(values: Array, name: str) -> Array:
    """A copy in float32, which may round fractions and nothing else."""
    with np.errstate(all="ignore"):
        floats = values.astype(np.float32, order="C")
    if values.itemsize > 4:
        large = np.flatnonzero(np.abs(floats) >= _WHOLE_FLOATS)
        if len(lost := large[floats[large] != values[large]]):
            entry = lost[0]
            fate = "too large for" if np.isinf(floats[entry]) else f"but {floats[entry]:.0f} in"
            raise ValueError(
                f"{name}: entry {entry} is {values[entry]}, {fate} float32, the only float that "
                "an Example holds; store it as int64, or cast to float32 to accept the loss"
            )
    return floats
