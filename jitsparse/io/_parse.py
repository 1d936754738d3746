"""Parsing records that are in memory."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .._kernels.arrays import Array
from .._kernels.records.spans import MAX_RECORD, PADDING
from .._kernels.records.wire import restore_zeros
from .._runtime import each
from ._assemble import Features, assemble, single
from ._block import BLOCK_BYTES, Block
from ._columns import Piece, decode
from ._errors import record_error
from ._plan import Plan, example_plan, sequence_plan


def parse_example(
    serialized: Iterable[bytes],
    features: Mapping[str, Any],
    *,
    example_names: Iterable[str] | None = None,
    validate: bool = True,
) -> Features:
    """Parse a batch of serialized Examples.

    Parameters
    ----------
    serialized : list or array of bytes
    features : dict
        A `FixedLenFeature`, `VarLenFeature`, `FixedLenSequenceFeature` or `SparseFeature` by name.
        Other features of the records are stepped over.
    example_names : list of str, optional
        One for each record, to be shown in an error.
    validate : bool
        If false, the indices of a `SparseFeature` may be out of bounds, as in TensorFlow. Such a
        tensor raises when an operation uses its coordinates.

    Returns
    -------
    dict
        An array or a `SparseTensor` by name, whose first axis is the record. Strings are held in
        object arrays.

    Raises
    ------
    RecordError
        For the first record that is no Example or does not fit `features`.

    Examples
    --------
    >>> records = js.io.encode_examples({"ids": [[4, 5], [6]], "tag": ["a", "b"]})
    >>> spec = {"ids": js.io.VarLenFeature(np.int64), "tag": js.io.FixedLenFeature((), str)}
    >>> batch = js.io.parse_example(records, spec)
    >>> js.to_ragged(batch["ids"]), batch["tag"].tolist()
    ([[4, 5], [6]], ['a', 'b'])
    """
    return _parse(serialized, example_plan(features, validate), example_names)


def parse_single_example(
    serialized: bytes,
    features: Mapping[str, Any],
    *,
    example_names: str | None = None,
    validate: bool = True,
) -> Features:
    """Parse one Example. As `parse_example`, but the results have no axis for the record.

    Examples
    --------
    >>> [record] = js.io.encode_examples({"point": [[1.0, 2.0]]})
    >>> js.io.parse_single_example(record, {"point": js.io.FixedLenFeature(2, np.float32)})
    {'point': array([1., 2.], dtype=float32)}
    """
    return single(_parse(_one(serialized), example_plan(features, validate), example_names))


def parse_sequence_example(
    serialized: Iterable[bytes],
    context_features: Mapping[str, Any] | None = None,
    sequence_features: Mapping[str, Any] | None = None,
    *,
    example_names: Iterable[str] | None = None,
) -> tuple[Features, Features, dict[str, Array]]:
    """Parse a batch of serialized SequenceExamples.

    Parameters
    ----------
    serialized : list or array of bytes
    context_features : dict, optional
        As the `features` of `parse_example`.
    sequence_features : dict, optional
        A `FixedLenSequenceFeature` or a `VarLenFeature` for each feature list to read.
    example_names : list of str, optional

    Returns
    -------
    context : dict
    sequences : dict
        An array of shape (records, steps, ...) padded with zeros or empty strings, or a
        `SparseTensor` of shape (records, steps, values).
    lengths : dict
        For each `FixedLenSequenceFeature`, the number of steps of each record.

    Examples
    --------
    >>> record = bytes.fromhex("12150a130a0178120e0a051a030a01040a051a030a0105")  # x: [4], [5]
    >>> spec = {"x": js.io.FixedLenSequenceFeature((), np.int64, allow_missing=True)}
    >>> _, sequences, lengths = js.io.parse_sequence_example([record, b""], None, spec)
    >>> sequences["x"].tolist(), lengths["x"].tolist()
    ([[4, 5], [0, 0]], [2, 0])
    """
    plan = sequence_plan(context_features, sequence_features, "context_features")
    return _parse(serialized, plan, example_names)


def parse_single_sequence_example(
    serialized: bytes,
    context_features: Mapping[str, Any] | None = None,
    sequence_features: Mapping[str, Any] | None = None,
    *,
    example_name: str | None = None,
) -> tuple[Features, Features]:
    """Parse one SequenceExample into its context and its sequences, with no axis for the record.

    Examples
    --------
    >>> record = bytes.fromhex("12150a130a0178120e0a051a030a01040a051a030a0105")  # x: [4], [5]
    >>> spec = {"x": js.io.FixedLenSequenceFeature((), np.int64)}
    >>> js.io.parse_single_sequence_example(record, sequence_features=spec)
    ({}, {'x': array([4, 5])})
    """
    plan = sequence_plan(context_features, sequence_features, "context_features")
    context, sequences, _ = _parse(_one(serialized), plan, example_name)
    return single(context), single(sequences)


def as_record(record: Any, name: str) -> bytes:
    """One record as bytes, from any object that holds bytes."""
    if hasattr(record, "__array__") and not isinstance(record, bytes | str):
        array = np.asarray(record)
        if array.ndim == 0 and array.dtype == object:
            record = array.item()
    if isinstance(record, bytes | bytearray | memoryview):
        return bytes(record)
    hint = "; call its SerializeToString()" if hasattr(record, "SerializeToString") else ""
    raise TypeError(f"{name} must be bytes, got {type(record).__name__}{hint}")


def _one(serialized: Any) -> list[bytes]:
    return [as_record(serialized, "serialized, which is one record here,")]


def _as_records(serialized: Any) -> tuple[list[bytes], int]:
    """The records, and their width if they come from an array that drops trailing zero bytes."""
    width = 0
    if hasattr(serialized, "__array__"):
        array = np.asarray(serialized)
        if array.ndim > 1:
            raise ValueError(f"serialized must be one-dimensional, got shape {array.shape}")
        serialized, width = array.tolist(), array.itemsize if array.dtype.kind == "S" else 0
    if isinstance(serialized, bytes | bytearray | memoryview):
        raise TypeError("serialized must be a list of records; the parse_single functions take one")
    if isinstance(serialized, str) or not isinstance(serialized, Iterable):
        raise TypeError(f"serialized must be a list of bytes, got {serialized!r:.80}")
    records = list(serialized)
    if set(map(type, records)) - {bytes}:
        records = [as_record(record, f"serialized[{i}]") for i, record in enumerate(records)]
    return records, width


def _as_names(names: Any, count: int) -> list[Any] | None:
    if names is None:
        return None
    names = np.atleast_1d(np.asarray(names if hasattr(names, "__len__") else list(names), object))
    if len(names) != count:
        raise ValueError(f"example_names must have {count} names, one per record, got {len(names)}")
    return names.tolist()


def _parse(serialized: Any, plan: Plan, example_names: Any) -> Any:
    records, width = _as_records(serialized)
    n, names = len(records), _as_names(example_names, len(records))
    lengths = np.fromiter(map(len, records), np.int64, n)
    cells = np.full(n, width) if width else lengths
    if cells.max(initial=0) > MAX_RECORD:
        record = int(np.argmax(cells > MAX_RECORD))
        raise record_error(f"it has {cells[record]} bytes, over the limit of 1 GiB", record)
    ends = cells.cumsum()

    def task(bounds: tuple[int, int]) -> Piece:
        lo, hi = bounds
        parts = [r.ljust(width, b"\0") for r in records[lo:hi]] if width else records[lo:hi]
        parts.append(PADDING)
        data, starts = b"".join(parts), cells[lo:hi].cumsum() - cells[lo:hi]
        stops = starts + lengths[lo:hi]
        if width:
            restore_zeros(data, starts, stops, width)
        piece, faults = decode(Block(data, starts, stops, lo, names=names), plan)
        if faults.error:
            raise faults.error
        return piece

    cuts, most = [0], plan.records_per_block()
    while (lo := cuts[-1]) < n:
        cuts.append(min(int(ends.searchsorted(ends[lo] + BLOCK_BYTES, "right")), lo + most))
    return assemble(each(task, list(itertools.pairwise(cuts)) or [(0, 0)]), plan)
