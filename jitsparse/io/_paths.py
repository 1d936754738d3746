"""Which files a caller means."""

import errno
import glob
import io
import os
from collections.abc import Iterable
from typing import Any

Path = str | bytes | os.PathLike[Any]
Paths = Path | Iterable[Path]


def as_path(path: Path, name: str = "path") -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"{name} must be a str or a pathlib.Path, got {path!r:.80}")
    text = os.fsdecode(path)
    if os.path.lexists(text):
        return text
    if "://" in text:
        raise FileNotFoundError(errno.ENOENT, "only local files are supported", text)
    return os.path.expanduser(text)


def expand(paths: Paths) -> list[str]:
    """The files named by a path, a glob or a list of them. The matches of a glob are sorted."""
    is_list = isinstance(paths, Iterable) and not isinstance(paths, str | bytes | io.IOBase)
    given: list[Any] = list(paths) if is_list else [paths]  # type: ignore[arg-type]
    if not given:
        raise ValueError("paths is empty: it must name at least one file")
    return [file for path in given for file in _matches(as_path(path, "each of paths"))]


def _matches(path: str) -> list[str]:
    if os.path.isdir(path):
        hint = f"this is a folder; name its files with a glob, such as {os.path.join(path, '*')!r}"
        raise IsADirectoryError(errno.EISDIR, hint, path)
    if os.path.exists(path):
        return [path]
    if files := sorted(f for f in glob.glob(path, recursive=True) if not os.path.isdir(f)):
        return files
    raise FileNotFoundError(errno.ENOENT, "no file matches", path)
