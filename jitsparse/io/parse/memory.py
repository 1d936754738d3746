"""Records that are in memory, in whatever container, as blocks."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..._kernels.base.arrays import Array
from ..._kernels.records.objects import Strings
from ..._kernels.records.spans import MAX_RECORD, PADDING, view
from ..._kernels.records.wire import restore_zeros
from ..files.block import BLOCK_BYTES, Block
from ..files.errors import record_error

Batch = list[Any] | Array
"""A list whose items are yet to be checked, or a vector of dtype object or S."""

_SAMPLE = 64
# Each task hands the GIL over some twenty times, so a large input gets larger blocks.
_TASKS, _TASK_BYTES = 8, 4 * BLOCK_BYTES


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


def as_batch(serialized: Any) -> Batch:
    if hasattr(serialized, "__array__"):
        array = np.asarray(serialized)
        if array.ndim > 1:
            raise ValueError(f"serialized must be one-dimensional, got shape {array.shape}")
        if array.ndim == 1 and array.dtype.kind in "OS":
            return array
        serialized = array.tolist()
    if isinstance(serialized, bytes | bytearray | memoryview):
        raise TypeError("serialized must be a list of records; the parse_single functions take one")
    if isinstance(serialized, str) or not isinstance(serialized, Iterable):
        raise TypeError(f"serialized must be a list of bytes, got {serialized!r:.80}")
    return serialized if type(serialized) is list else list(serialized)


def records_per_task(records: Batch) -> int:
    """An estimate from a sample, so that the threads are the first to touch most records."""
    sample = range(0, len(records), len(records) // _SAMPLE + 1)
    size = sum(len(as_record(records[i], f"serialized[{i}]")) for i in sample) + 1
    mean = size / max(len(sample), 1)
    return int(min(max(mean * len(records) / _TASKS, BLOCK_BYTES), _TASK_BYTES) / mean) + 1


def blocks_of(records: Batch, lo: int, hi: int) -> Iterator[Block]:
    """Records ``lo:hi``, as one block unless they are far larger than the estimate."""
    some = records[lo:hi]
    if isinstance(some, np.ndarray) and some.dtype.kind == "S" and some.itemsize <= MAX_RECORD:
        step = max(2 * _TASK_BYTES // some.itemsize, 1)
        for start in range(0, max(len(some), 1), step):
            yield _of_fixed_width(some[start : start + step], lo + start)
        return
    strings = Strings(some.tolist() if isinstance(some, np.ndarray) else some)
    if not strings.are_bytes:
        strings = Strings([as_record(r, f"serialized[{i}]") for i, r in enumerate(some, lo)])
    bounds, start = strings.bounds, 0
    while True:
        stop = int(bounds.searchsorted(bounds[start] + 2 * _TASK_BYTES, "right")) - 1
        if stop == start < len(some):
            stop += 1
            if (size := bounds[stop] - bounds[start]) > MAX_RECORD:
                raise record_error(f"it has {size} bytes, over the limit of 1 GiB", lo + start)
        yield Block(*strings.joined(start, stop), lo + start)
        if (start := stop) == len(some):
            return


def _of_fixed_width(cells: Array, first: int) -> Block:
    """NumPy's dtype S cannot tell a record's trailing zero bytes from its own filling."""
    data, starts = view(cells.tobytes() + PADDING), np.arange(len(cells)) * cells.itemsize
    stops = starts + np.strings.str_len(np.frombuffer(data, cells.dtype, len(cells)))
    restore_zeros(data, starts, stops, cells.itemsize)
    return Block(data, starts, stops, first)
