"""A block of records, the unit of work, and what is wrong with them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._kernels.base.arrays import Array
from ..._kernels.records.frames import HEADER
from ..._kernels.records.values import BYTES, FLOATS, INTEGERS
from ..._kernels.records.wire import MALFORMED, MAX_DEPTH, TOO_DEEP, WRAPPED
from .errors import RecordError, record_error

BLOCK_BYTES = 1 << 19
"""With its values a block about fills the second-level cache, and outweighs Python's share."""

KIND_NAMES = {BYTES: "bytes", FLOATS: "float32", INTEGERS: "int64"}
WIRE_FAULTS = {
    MALFORMED: "is not valid protobuf",
    TOO_DEEP: f"nests groups deeper than the limit of {MAX_DEPTH}",
    WRAPPED: "has messages where the names of features belong, as a list of Examples does; "
    "read_records gives its bytes, for its own protobuf class to parse",
}


class Origins(NamedTuple):
    """Where shuffled records came from."""

    paths: Sequence[str]
    places: Array  # For each record: which of the paths, its number there, and its offset.


class Block(NamedTuple):
    """Records, as ranges of padded `data`, and where they came from."""

    data: Array
    starts: Array
    stops: Array
    first: int  # The number of the first record.
    path: str | None = None
    offset: int = 0  # Of `data` in the file.
    names: Sequence[Any] | None = None  # By record number.
    step: int = 1  # From one record's number to the next.
    origins: Origins | None = None  # If given, it replaces the numbers, the path and the offset.

    def only(self, records: slice | Array) -> "Block":
        """Some of the records. They lose their numbers, so they must be known to be good."""
        starts, stops = (np.ascontiguousarray(a[records]) for a in (self.starts, self.stops))
        return self._replace(starts=starts, stops=stops)

    def error(self, record: int, reason: str, feature: str | None = None) -> RecordError:
        if self.origins is not None:
            file, number, at = self.origins.places[record].tolist()
            return record_error(reason, number, self.origins.paths[file], at, feature)
        number = self.first + record * self.step
        offset = None if self.path is None else self.offset + int(self.starts[record]) - HEADER
        name = None if self.names is None else self.names[number]
        if name is not None:
            name = name.decode(errors="replace") if isinstance(name, bytes) else str(name)
        return record_error(reason, number, self.path, offset, feature, name)


class Faults:
    """The bad records of a block, and the error of the first."""

    def __init__(self, block: Block) -> None:
        self.block, self.bad = block, np.zeros(len(block.starts), bool)
        self.first = len(self.bad)
        self.error: RecordError | None = None

    def report(self, record: int, reason: str, feature: str | None = None) -> None:
        self.bad[record] = True
        if record < self.first:
            self.first, self.error = int(record), self.block.error(int(record), reason, feature)

    def report_all(self, records: Array, reason: str, feature: str | None = None) -> None:
        """Mark rising record numbers, at least one. `reason` is that of the first."""
        self.bad[records] = True
        self.report(records[0], reason, feature)

    def check_messages(self, faults: Array, message: str) -> None:
        if len(records := faults.nonzero()[0]):
            self.report_all(records, f"it is no {message}: it {WIRE_FAULTS[faults[records[0]]]}")
