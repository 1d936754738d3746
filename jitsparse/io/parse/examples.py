"""Parsing records that are in memory."""

import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from ..._kernels.base.arrays import Array
from ..._runtime import over_chunks
from .assemble import Features, assemble, single
from .column import Piece
from .decode import decode
from .memory import as_batch, as_record, blocks_of, records_per_task
from .plan import Plan, example_plan, sequence_plan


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
        A `FixedLenFeature`, `VarLenFeature`, `RaggedFeature`, `FixedLenSequenceFeature` or
        `SparseFeature` by name. Other features of the records are stepped over.
    example_names : list of str, optional
        One for each record, to be shown in an error.
    validate : bool
        If false, the indices of a `SparseFeature` may be out of bounds, as in TensorFlow. Such a
        tensor raises when an operation uses its coordinates.

    Returns
    -------
    dict
        An array, a `SparseTensor` or a `Ragged` by name, whose first axis is the record. Strings
        are held in object arrays.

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
        A `FixedLenSequenceFeature`, `VarLenFeature` or `RaggedFeature` for each feature list.
    example_names : list of str, optional

    Returns
    -------
    context : dict
    sequences : dict
        An array of shape (records, steps, ...) padded with zeros or empty strings, or a
        `SparseTensor` of shape (records, steps, values), or a `Ragged` with those axes.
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


def _one(serialized: Any) -> list[bytes]:
    return [as_record(serialized, "serialized, which is one record here,")]


def _as_names(names: Any, count: int) -> list[Any] | None:
    if names is None:
        return None
    if not isinstance(names, Iterable):
        raise TypeError(f"example_names must be a list of names, got {names!r:.80}")
    names = np.atleast_1d(np.asarray(names if hasattr(names, "__len__") else list(names), object))
    if len(names) != count:
        raise ValueError(f"example_names must have {count} names, one per record, got {len(names)}")
    return names.tolist()


def _parse(serialized: Any, plan: Plan, example_names: Any) -> Any:
    records = as_batch(serialized)
    names = _as_names(example_names, len(records))

    def task(lo: int, hi: int) -> list[Piece]:
        pieces = []
        for block in blocks_of(records, lo, hi):
            piece, faults = decode(block._replace(names=names), plan)
            if faults.error:
                raise faults.error
            pieces.append(piece)
        return pieces

    size = min(records_per_task(records), plan.records_per_block())
    return assemble(list(itertools.chain(*over_chunks(task, len(records), size))), plan)
