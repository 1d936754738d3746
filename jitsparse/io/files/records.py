"""Framing files into blocks of records, and finding the way back after damage."""

from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any

from ..._kernels.records.frames import (
    BAD_HEADER,
    BAD_PAYLOAD,
    ENOUGH,
    FRAME,
    HEADER,
    SHORT,
    TOO_LONG,
    find_frames,
    find_header,
    is_header,
)
from ..._kernels.records.spans import view
from ..._kernels.records.strings import cut
from .block import Block
from .errors import Skips, record_error
from .paths import Paths, expand, open_to_read
from .streams import Window

_RECORDS_AT_ONCE = 1 << 13
_REREADS = 16  # How often a file may be read over, in search of records inside damaged ones.


def read_records(paths: Paths, *, on_error: str = "raise") -> Iterator[bytes]:
    """Iterate over the records of TFRecord files, verifying both checksums of each.

    Parameters
    ----------
    paths : path, URL, glob or list of them
        GZIP and ZLIB files are recognised by their first bytes.
    on_error : {"raise", "skip"}
        Whether damage raises a `RecordError`, after the records before it, or is stepped over
        and counted in a warning.

    Examples
    --------
    >>> js.io.write_records("notes.tfrecord", [b"one", b"two"])
    2
    >>> list(js.io.read_records("*.tfrecord"))
    [b'one', b'two']
    """
    return _records(expand(paths), Skips(on_error))


def _records(files: Sequence[str], skips: Skips) -> Iterator[bytes]:
    with skips:
        for block in read_blocks(files, _RECORDS_AT_ONCE, skips):
            yield from cut(block.data, block.starts << 32 | block.stops)


def read_blocks(
    files: Sequence[str], most: int, skips: Skips, advance: Callable[[int], Any] = int
) -> Generator[Block, None, None]:
    """Blocks of 1 to `most` records with good checksums. `advance` is told of each read's size."""
    for path in files:
        with open_to_read(path) as file:
            yield from _blocks(Window(file, advance), path, most, skips)


def describe(state: int, length: int, offset: int) -> str:
    """Why there is no record at `offset`."""
    if state == BAD_HEADER:
        doubt = ": this is no TFRecord file, or its start is damaged" if offset == 0 else ""
        return f"the length does not match its checksum{doubt}"
    if state == TOO_LONG:
        return f"it claims {length} bytes, over the limit of 1 GiB"
    if state == BAD_PAYLOAD:
        return "the data does not match its checksum"
    doubt = ": it is cut short, or is no TFRecord file" if offset == length == 0 else ""
    return f"the file ends inside this record{f' of {length} bytes' if length else ''}{doubt}"


def _blocks(window: Window, path: str, most: int, skips: Skips) -> Iterator[Block]:
    record = reread = 0
    while True:
        starts, stops, window.at, state, length = find_frames(window.data, window.at, most)
        if len(starts):
            yield Block(view(window.data), starts, stops, record, path, window.offset)
            record += len(starts)
        if state == ENOUGH or (state == SHORT and window.read_ahead(FRAME + length)):
            continue
        if state == SHORT and not length and window.left >= HEADER:
            # The last bytes of the file have only now been read, and may be no header at all.
            *_, state, length = find_frames(window.data, window.at, 1)
        offset = window.offset + window.at
        if state == SHORT and window.failure:
            reason, window.failure = window.failure, None
        elif window.left:
            reason = describe(state, length, offset)
        else:
            return
        skips.add(record_error(reason, record, path, offset))
        record += 1
        if state == BAD_PAYLOAD and (
            reread > _REREADS * (offset + length) or _has_its_length(window, FRAME + length)
        ):
            window.at += FRAME + length
        else:
            reread += length if state == BAD_PAYLOAD else 0
            _seek_header(window)


def _has_its_length(window: Window, size: int) -> bool:
    """Whether a damaged frame is as long as it claims, or lost bytes and overlaps good ones.

    Searching every damaged payload would bring up the records of a file stored inside it.
    """
    is_followed = window.read_ahead(size + HEADER)
    end = window.at + size
    if is_followed and not is_header(window.data[end : end + HEADER]):
        return False
    if not is_followed and window.left > size:
        return False
    return find_header(window.data, window.at + 1, ending=end) < 0


def _seek_header(window: Window) -> None:
    """Move on to the next good header, or to the end of the file."""
    window.at += min(window.left, 1)
    while window.read_ahead(HEADER):
        if (found := find_header(window.data, window.at)) >= 0:
            window.at = found
            return
        window.at += window.left - (HEADER - 1)
    window.at += window.left
