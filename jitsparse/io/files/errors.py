"""What happens to a bad record: an error that says where it is, or a count for a warning."""

import warnings
from typing import Self

from ..._formats.inputs import check_choice


class RecordError(ValueError):
    """A record is damaged, or does not hold what was asked for.

    Attributes
    ----------
    path : str or None
        The file, if the record came from one.
    record : int or None
        The record's number in its file or batch, from 0.
    offset : int or None
        Where the record's frame starts in the file, counted in unpacked bytes.
    feature : str or None
        The key at fault, if one is.

    Examples
    --------
    >>> js.io.parse_example([b""], {"age": js.io.FixedLenFeature((), np.int64)})
    Traceback (most recent call last):
    jitsparse.io.files.errors.RecordError: record 0: feature 'age' is missing, ...
    """

    def __init__(
        self,
        message: str,
        path: str | None = None,
        record: int | None = None,
        offset: int | None = None,
        feature: str | None = None,
    ) -> None:
        super().__init__(message)
        self.path, self.record, self.offset, self.feature = path, record, offset, feature


def record_error(
    reason: str,
    record: int,
    path: str | None = None,
    offset: int | None = None,
    feature: str | None = None,
    name: str | None = None,
) -> RecordError:
    place = f"record {record}" if path is None else f"{path}, record {record} at byte {offset}"
    if name is not None:
        place += f" (example {name!r})"
    subject = "" if feature is None else f"feature {feature!r} "
    return RecordError(f"{place}: {subject}{reason}", path, record, offset, feature)


class Skips:
    """Raises each error, or counts them and warns at the end of a ``with`` block."""

    def __init__(self, on_error: str) -> None:
        check_choice(on_error, "on_error", ("raise", "skip"))
        self.allowed = on_error == "skip"
        self._count, self._example = 0, ""

    def add(self, error: RecordError, count: int = 1) -> None:
        if not self.allowed:
            raise error
        self._count += count
        self._example = self._example or str(error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._count:
            what = "record:" if self._count == 1 else "records, such as"
            # Two levels up is the generator, and above it the loop that drives it.
            warnings.warn(f"skipped {self._count} bad {what} {self._example}", stacklevel=3)
