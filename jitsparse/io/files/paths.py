"""Which files a caller means, on this machine or behind URLs."""

import collections
import errno
import glob
import io
import os
from collections.abc import Hashable, Iterable
from contextlib import AbstractContextManager
from typing import Any, BinaryIO

from . import remote

Path = str | bytes | os.PathLike[Any]
Paths = Path | Iterable[Path]


def as_path(path: Path, name: str = "path") -> str:
    if not isinstance(path, str | bytes | os.PathLike):
        raise TypeError(f"{name} must be a str or a pathlib.Path, got {path!r:.80}")
    text = os.fsdecode(path)
    return text if os.path.lexists(text) or is_url(text) else os.path.expanduser(text)


def is_url(path: str) -> bool:
    return "://" in path and not os.path.lexists(path)


def absolute(path: str) -> str:
    """The name of a file for another process, which has its own working directory."""
    return path if is_url(path) else os.path.abspath(path)


def size_of(path: str) -> int:
    return remote.size(path) if is_url(path) else os.path.getsize(path)


def open_to_read(path: str) -> AbstractContextManager[BinaryIO]:
    return remote.download(path) if is_url(path) else open(path, "rb")


def expand(paths: Paths) -> list[str]:
    """The files named by a path, a URL, a glob or a list of them. A glob's matches are sorted.

    A file comes as often as it is named in full, or once if only globs match it.
    """
    is_list = isinstance(paths, Iterable) and not isinstance(paths, str | bytes | io.IOBase)
    given: list[Any] = list(paths) if is_list else [paths]  # type: ignore[arg-type]
    if not given:
        raise ValueError("paths is empty: it must name at least one file")
    files: list[str] = []
    seen: set[Hashable] = set()
    named: collections.Counter[Hashable] = collections.Counter()
    for path in (as_path(path, "each of paths") for path in given):
        matches = _matches(path)
        in_full = matches == [path]
        for file in matches:
            identity = remote.identity(file) if is_url(file) else os.path.realpath(file)
            named[identity] += in_full
            if identity not in seen or (in_full and named[identity] > 1):
                files.append(file)
            seen.add(identity)
    return files


def _matches(path: str) -> list[str]:
    if files := remote.matches(path) if is_url(path) else _local_matches(path):
        return files
    if remote.is_folder(path) if is_url(path) else os.path.isdir(path):
        pattern = os.path.join(glob.escape(path), "*")  # Its own name may hold a glob's signs.
        hint = f"this is a folder; name its files with a glob, such as {pattern!r}"
        raise IsADirectoryError(errno.EISDIR, hint, path)
    raise FileNotFoundError(errno.ENOENT, "no file matches", path)


def _local_matches(path: str) -> list[str]:
    found = [path] if os.path.exists(path) else glob.glob(path, recursive=True)
    return sorted(file for file in found if not os.path.isdir(file))
