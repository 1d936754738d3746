"""The bytes of a file, unpacked if they are compressed."""

import contextlib
import os
import stat
import zlib
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from ..._kernels.records.frames import HEADER, is_header
from ..._kernels.records.spans import PADDING
from .block import BLOCK_BYTES

WINDOW_BITS = {"GZIP": zlib.MAX_WBITS + 16, "ZLIB": zlib.MAX_WBITS}

_PACKED_BYTES = 1 << 16


def compression_of(head: bytes) -> str | None:
    """Tell the format by the first `HEADER` bytes of a file."""
    # A record's length can look like either signature, so a good header goes first.
    if is_header(head):
        return None
    if head.startswith(b"\x1f\x8b\x08"):
        return "GZIP"
    # Four zeros are the top of a length whose checksum is damaged. No ZLIB stream has them there.
    is_zlib = any(head[4:8]) and head[0] & 0x8F == 8 and int.from_bytes(head[:2]) % 31 == 0
    return "ZLIB" if is_zlib else None


class Window:
    """The part of a file that is in memory. `at` is the reader's position in the padded `data`."""

    def __init__(self, file: BinaryIO, advance: Callable[[int], Any]) -> None:
        self._file, self._advance = file, advance
        self.data, self.at, self.offset = PADDING, 0, 0
        self.failure: str | None = None  # Why unpacking ended early.
        head = self._read(HEADER)
        self.compression = compression_of(head)
        self._chunks = (
            self._unpacked(head, self.compression) if self.compression else self._plain(head)
        )

    @property
    def left(self) -> int:
        return len(self.data) - len(PADDING) - self.at

    def read_ahead(self, size: int) -> bool:
        """Read on until `size` bytes are left, if the file has them. Memory follows what it has."""
        if self.left >= size:
            return True
        if size > BLOCK_BYTES and not self._may_reach(self.offset + self.at + size):
            return False
        parts, total = [memoryview(self.data)[self.at : -len(PADDING)]], self.left
        for chunk in filter(None, self._chunks):
            parts.append(memoryview(chunk))
            total += len(chunk)
            if total >= max(size, BLOCK_BYTES):
                break
        if len(parts) > 1:
            self.data, self.offset, self.at = b"".join([*parts, PADDING]), self.offset + self.at, 0
        return total >= size

    def _may_reach(self, offset: int) -> bool:
        if self.compression or not self._file.seekable():
            return True
        status = os.fstat(self._file.fileno())
        return not stat.S_ISREG(status.st_mode) or offset <= status.st_size

    def _read(self, size: int) -> bytes:
        chunk = self._file.read(size)
        self._advance(len(chunk))
        return chunk

    def _plain(self, head: bytes) -> Iterator[bytes]:
        yield head
        while chunk := self._read(BLOCK_BYTES):
            yield chunk

    def _unpacked(self, packed: bytes, compression: str) -> Iterator[bytes]:
        """Unpack one stream after another, a bounded amount at a time."""
        stream = zlib.decompressobj(WINDOW_BITS[compression])
        while True:
            packed = packed or self._read(_PACKED_BYTES)
            if stream.eof:
                if not packed:
                    return
                if not (packed := packed.lstrip(b"\0")):  # GZIP allows zeros after a stream.
                    continue
                stream = zlib.decompressobj(WINDOW_BITS[compression])
            before = stream.copy()
            try:
                chunk = stream.decompress(packed, BLOCK_BYTES // 4)
            except zlib.error as error:
                # The call that fails returns nothing, not even the good records before the fault.
                with contextlib.suppress(zlib.error):
                    for i in range(len(packed)):
                        yield before.decompress(packed[i : i + 1])
                self.failure = f"the {compression} stream is damaged ({error})"
                return
            if not (packed or chunk or stream.eof):
                self.failure = f"the {compression} stream is cut short"
                return
            yield chunk
            packed = stream.unused_data if stream.eof else stream.unconsumed_tail
