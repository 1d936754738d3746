"""Finding and reading files behind URLs, through fsspec."""

import contextlib
import errno
import fnmatch
import glob
import io
import os
from collections.abc import Hashable, Iterator
from typing import Any, BinaryIO

from ..._formats.extras import import_extra

# A shuffle keeps several files open, and fsspec's own read-ahead is 50 MB for each in a bucket.
_RANGE_BYTES = 2 << 20
_SILENT_SECONDS = 300


def locate(url: str, **options: Any) -> tuple[Any, str]:
    """The file system of a URL, and the path within it."""
    fsspec = import_extra("fsspec", "remote")
    try:
        return fsspec.url_to_fs(url, **options)
    except ValueError as error:
        raise FileNotFoundError(errno.ENOENT, f"fsspec cannot open it ({error})", url) from error


def layers(system: Any, path: str) -> list[tuple[Any, str]]:
    """A file system and a path, and the same for what lies below each cache or ``dir://``."""
    found = [(system, path)]
    while True:
        system, path = found[-1]
        if is_cache(system):
            found.append((system.fs, system.fs._strip_protocol(path)))
        elif is_a(system, "dirfs", "DirFileSystem"):
            found.append((system.fs, system.fs._strip_protocol(system._join(path))))
        else:
            return found


def is_a(system: Any, module: str, name: str) -> bool:
    """Whether a file system is of one of fsspec's own classes."""
    return isinstance(
        system, getattr(import_extra(f"fsspec.implementations.{module}", "remote"), name)
    )


def is_cache(system: Any) -> bool:
    return is_a(system, "cached", "CachingFileSystem")


def is_local(system: Any) -> bool:
    return is_a(system, "local", "LocalFileSystem")


def identity(url: str) -> Hashable:
    """What all names of one file have in common. For a file on this machine, its real path."""
    system, path = layers(*locate(url))[-1]
    return os.path.realpath(path) if is_local(system) else (system, path)


@contextlib.contextmanager
def _as_os_error(url: str) -> Iterator[None]:
    """Each network library has errors of its own, and a caller should need to know only one."""
    try:
        yield
    except (OSError, ImportError, MemoryError):
        raise
    except Exception as error:
        raise OSError(errno.EIO, f"the transfer failed ({error})", url) from error


def is_folder(url: str) -> bool:
    system, path = locate(url)
    with _as_os_error(url):
        return system.isdir(path)


def matches(url: str) -> list[str]:
    """The URL if it names a file, or else the sorted URLs of the files that it matches.

    The rules are those of Python's `glob`. fsspec's own match hidden names and follow no links.
    """
    system, path = locate(url)
    with _as_os_error(url):
        if system.isfile(path):
            return [url]
        parts = path.split("/")
        first = next((i for i, part in enumerate(parts) if glob.has_magic(part)), len(parts))
        if first < len(parts) - 1 or "**" in path:
            root = "/".join(parts[:first])
            found = dict(_walk(system, root, parts[first:])) if system.exists(root) else {}
        else:
            found = system.glob(path, detail=True)
        files = sorted(
            name
            for name, about in found.items()
            if not (_is_hidden(name, parts[-1]) or _leads_to_folder(system, name, about))
        )
    # What stands around the path, such as a host or a cache, belongs to each match too.
    before, pattern, after = url.rpartition(path.lstrip("/") or url)
    return [
        before + name.lstrip("/") + after if pattern else system.unstrip_protocol(name)
        for name in files
    ]


def _walk(system: Any, folder: str, patterns: list[str]) -> Iterator[tuple[str, Any]]:
    """Matches in several folders. fsspec's own glob passes over one that it fails to list."""
    pattern, *rest = patterns
    if pattern == "**":
        yield from _walk(system, folder, rest or ["*"])
    for about in system.ls(folder, detail=True):
        name = about["name"].rstrip("/")
        if len(name) <= len(folder.rstrip("/")):  # Some list the folder itself, or its parent.
            continue
        if _is_hidden(name, pattern) or not fnmatch.fnmatchcase(name.rpartition("/")[2], pattern):
            continue
        if (rest or pattern == "**") and _leads_to_folder(system, name, about):
            yield from _walk(system, about["name"], patterns if pattern == "**" else rest)
        elif not rest:
            yield name, about


def _is_hidden(path: str, pattern: str) -> bool:
    """A dot at the start of a name is matched only by a dot."""
    return path.rpartition("/")[2].startswith(".") and not pattern.startswith(".")


def _leads_to_folder(system: Any, name: str, about: Any) -> bool:
    """Whether an entry of a listing is a folder, or a link to one."""
    if about["type"] in ("file", "directory"):
        return about["type"] == "directory"
    store, path = layers(system, name)[-1]  # A cache would look in the listing again.
    return store.isdir(path)


def size(url: str) -> int:
    """The bytes in a file, or 0 if its server does not say."""
    system, path = locate(url)
    with _as_os_error(url):
        return system.size(path) or 0


class _Download(io.RawIOBase):
    """A remote file that either gives all its bytes or raises an `OSError`."""

    def __init__(self, url: str, file: Any, expected: int) -> None:
        self._url, self._file, self._missing = url, file, expected

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _as_os_error(self._url):
            data = self._file.read(len(buffer))
        if not data and self._missing > 0:
            raise OSError(errno.EIO, f"the transfer ended {self._missing} bytes early", self._url)
        self._missing -= len(data)
        buffer[: len(data)] = data
        return len(data)


@contextlib.contextmanager
def download(url: str) -> Iterator[BinaryIO]:
    (system, path), expected, block_size = locate(url), size(url), _RANGE_BYTES
    if "http" in system.protocol:
        # Not every web server serves ranges, so a file is one request. That lasts as long as
        # training on the file does, and only silence may end it.
        limits = {"sock_connect": _SILENT_SECONDS, "sock_read": _SILENT_SECONDS}
        client = {"timeout": import_extra("aiohttp", "remote").ClientTimeout(**limits)}
        system, block_size = locate(url, client_kwargs=client | system.client_kwargs)[0], 0
    with _as_os_error(url):
        if "memory" in system.protocol:  # It would give all its readers one position.
            file = io.BytesIO(system.cat_file(path))
        else:
            file = system.open(path, "rb", block_size=block_size)
    with file:
        yield io.BufferedReader(_Download(url, file, expected))
