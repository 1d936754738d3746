"""Writing a TFRecord file, whole or not at all."""

import zlib
from collections.abc import Iterable, Iterator, Mapping

from ..._formats.inputs import check_choice
from ..._kernels.records.frames import FRAME, framed
from ..._kernels.records.spans import MAX_RECORD
from ..files.block import BLOCK_BYTES
from ..files.paths import Path, as_path
from ..files.streams import WINDOW_BITS
from ..parse.memory import as_record
from .drafts import draft_of


def write_records(path: Path, records: Iterable[bytes], *, compression: str | None = None) -> int:
    """Write records to a TFRecord file, and return how many there were.

    The file takes its name only once it is complete, so a failure leaves any earlier one whole.

    Parameters
    ----------
    path : str or pathlib.Path
        Or a URL.
    records : iterable of bytes
        It is consumed as the file is written, and may be larger than memory.
    compression : {None, "GZIP", "ZLIB"}
        In either case of letters. The file's name has no say.

    Examples
    --------
    >>> records = js.io.encode_examples({"label": [0, 1]})
    >>> js.io.write_records("labels.tfrecord.gz", records, compression="GZIP")
    2
    """
    packer = None
    if compression not in (None, ""):
        method = compression.upper() if isinstance(compression, str) else compression
        check_choice(method, "compression, unless it is None,", WINDOW_BITS)
        packer = zlib.compressobj(wbits=WINDOW_BITS[str(method)])
    _check_records(records)
    count = 0
    with draft_of(as_path(path)) as file:
        for group in _groups(records):
            file.write(packer.compress(framed(group)) if packer else framed(group))
            count += len(group)
        if packer:
            file.write(packer.flush())
    return count


def _check_records(records: object) -> None:
    if isinstance(records, Mapping) or hasattr(records, "columns"):
        raise TypeError("records must be a list of bytes; encode_examples makes one from columns")
    if isinstance(records, bytes | bytearray | str) or not isinstance(records, Iterable):
        raise TypeError(f"records must be a list of bytes, got {type(records).__name__}")
    if getattr(getattr(records, "dtype", None), "kind", None) == "S":
        raise TypeError(
            "records has NumPy's dtype S, which drops trailing zero bytes; "
            "pass a list or an array of dtype object"
        )


def _groups(records: Iterable[bytes]) -> Iterator[list[bytes]]:
    group, size = [], 0
    for i, given in enumerate(records):
        record = given if type(given) is bytes else as_record(given, f"records[{i}]")
        if len(record) > MAX_RECORD:
            raise ValueError(f"records[{i}] has {len(record)} bytes, over the limit of 1 GiB")
        group.append(record)
        size += FRAME + len(record)
        if size >= BLOCK_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group
