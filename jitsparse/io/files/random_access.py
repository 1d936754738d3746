"""Random access to the records of one file."""

import operator
import os
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO, SupportsIndex, overload

import numpy as np

from ..._kernels.base.arrays import Array
from ..._kernels.records.frames import ENOUGH, FOOTER, FRAME, HEADER, SHORT, find_frames
from ..._kernels.records.spans import PADDING
from .errors import record_error
from .paths import Path, as_path, is_url
from .records import describe
from .streams import compression_of

_INDEX_BYTES = 1 << 16  # Read at once for the index: many small records, or little of a large one.


class RecordFile:
    """The records of an uncompressed TFRecord file, by number: a map-style data set.

    Creating it walks the headers once and keeps 8 bytes for each record. A record's data is
    verified when it is read. No file stays open, so the object may be pickled, shared between
    threads and used in the workers of a PyTorch ``DataLoader``.

    Parameters
    ----------
    path : str or pathlib.Path

    Examples
    --------
    >>> js.io.write_records("notes.tfrecord", [b"one", b"two", b"three"])
    3
    >>> records = js.io.RecordFile("notes.tfrecord")
    >>> len(records), records[-1], records[:2]
    (3, b'three', [b'one', b'two'])
    """

    def __init__(self, path: Path) -> None:
        if is_url(name := as_path(path)):
            raise ValueError(
                f"{name} is a URL, and random access needs a local file; "
                "write_records(new_path, read_records(url)) makes a copy"
            )
        self._path = os.path.join(os.getcwd(), name)
        with open(self._path, "rb") as file:
            if compression := compression_of(file.read(HEADER)):
                raise ValueError(
                    f"{self._path} is compressed with {compression}, which allows no random "
                    "access; write_records(new_path, read_records(path)) makes a plain copy"
                )
            self._offsets = _index(file, self._path)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    @overload
    def __getitem__(self, index: SupportsIndex) -> bytes: ...
    @overload
    def __getitem__(self, index: slice) -> list[bytes]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> bytes | list[bytes]:
        if isinstance(index, slice):
            return self.__getitems__(range(len(self))[index])
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Iterable[SupportsIndex]) -> list[bytes]:
        """Several records with one opening of the file. A ``DataLoader`` calls this."""
        with open(self._path, "rb", buffering=0) as file:
            return [self._read(file, operator.index(index)) for index in indices]

    def __iter__(self) -> Iterator[bytes]:
        with open(self._path, "rb") as file:
            for index in range(len(self)):
                yield self._read(file, index)

    def _read(self, file: BinaryIO, index: int) -> bytes:
        if not -len(self) <= index < len(self):
            raise IndexError(f"record {index} is out of range: {self._path} has {len(self)}")
        index %= len(self)
        start, stop = self._offsets[index : index + 2].tolist()
        file.seek(start)
        data = file.read(stop - start) + PADDING
        frames = find_frames(data, 0, 1)
        if frames.end == stop - start:
            return data[HEADER : frames.end - FOOTER]
        reason = "the file has changed since it was indexed"
        if frames.state not in (ENOUGH, SHORT):
            reason = describe(frames.state, frames.length, start)
        raise record_error(reason, index, self._path, start)

    def __getstate__(self) -> dict[str, Any]:
        return {"path": self._path, "offsets": self._offsets}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._path, self._offsets = state["path"], state["offsets"]

    def __repr__(self) -> str:
        return f"RecordFile({self._path!r}, {len(self)} records)"


def _index(file: BinaryIO, path: str) -> Array:
    """Where each frame starts, and where the last ends."""
    size = file.seek(0, os.SEEK_END)
    parts, offset, count = [], 0, 0
    while offset < size:
        file.seek(offset)
        data = file.read(_INDEX_BYTES) + PADDING
        starts, stops, end, state, length = find_frames(data, 0, _INDEX_BYTES, with_payloads=False)
        if not len(starts):
            raise record_error(describe(state, length, offset), count, path, offset)
        parts.append(starts + (offset - HEADER))
        offset, count = offset + end, count + len(starts)
        if offset > size:
            length = int(stops[-1] - starts[-1])
            start = offset - FRAME - length
            raise record_error(describe(SHORT, length, start), count - 1, path, start)
    return np.concatenate([*parts, [size]])
