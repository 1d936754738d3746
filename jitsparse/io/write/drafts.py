"""Replacing a file only once its successor is complete, on this machine or behind a URL."""

import contextlib
import errno
import os
import posixpath
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, BinaryIO

from ..._formats.extras import import_extra
from ..files.paths import is_url
from ..files.remote import is_a, is_cache, is_local, layers, locate

# These hold a file back until a transaction ends, which spares a bucket the copy that renaming is.
# Any other file system may accept a transaction and write straight through.
_WITH_TRANSACTIONS = {"s3", "gcs", "smb", "memory"}


def draft_of(path: str) -> AbstractContextManager[BinaryIO]:
    """A file to write, which takes the place of `path` if the block succeeds."""
    return _remote_draft(path) if is_url(path) else _local_draft(path)


def _hidden_name() -> str:
    return f".{uuid.uuid4().hex}.draft"


@contextlib.contextmanager
def _local_draft(path: str) -> Iterator[BinaryIO]:
    target = os.path.realpath(path)  # A link keeps pointing at the file.
    exists = os.path.exists(target)
    if not os.path.basename(path) or (exists and not os.path.isfile(target)):
        raise ValueError(f"path must name a regular file, and {path!r} is a folder or a device")
    if exists and not os.access(target, os.W_OK):  # Renaming would not ask.
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), path)
    draft = os.path.join(os.path.dirname(target), _hidden_name())
    try:
        with open(draft, "xb") as file:
            if exists:
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        if error.filename == draft:
            error.filename = path
        raise
    finally:
        with contextlib.suppress(OSError):
            os.remove(draft)


@contextlib.contextmanager
def _remote_draft(url: str) -> Iterator[BinaryIO]:
    """Write to the store itself, since the layers above it pass on no transaction."""
    *above, (system, path) = layers(*locate(url))
    if is_local(system):
        if system.auto_mkdir:
            os.makedirs(os.path.dirname(path), exist_ok=True)
        draft = _local_draft(path)
    elif _has_transactions(system):
        draft = _transaction(system, path)
    else:
        draft = _renamed_draft(system, path, url)
    with draft as file:
        yield file
    system.invalidate_cache()
    for layer, name in above:
        if is_cache(layer):
            _forget(layer, name)


def _has_transactions(system: Any) -> bool:
    protocols = {system.protocol} if isinstance(system.protocol, str) else set(system.protocol)
    # Arrow's file systems go by the same names.
    return bool(protocols & _WITH_TRANSACTIONS) and not is_a(system, "arrow", "ArrowFSWrapper")


@contextlib.contextmanager
def _transaction(system: Any, path: str) -> Iterator[BinaryIO]:
    # A transaction takes a whole instance, and other threads may be using this one.
    own = type(system)(*system.storage_args, **system.storage_options, skip_instance_cache=True)
    with own.transaction, own.open(path, "wb") as file:
        yield file


@contextlib.contextmanager
def _renamed_draft(system: Any, path: str, url: str) -> Iterator[BinaryIO]:
    draft = posixpath.join(posixpath.dirname(path), _hidden_name())
    try:
        opened = system.open(draft, "wb")
    except NotImplementedError:
        raise ValueError(f"{url} can only be read; write to a folder or a bucket") from None
    try:
        with opened as file:
            if system.isdir(path):  # The draft would be moved into it.
                raise ValueError(f"path must name a regular file, and {url!r} is a folder")
            yield file
        _move(system, draft, path, url)
    finally:
        with contextlib.suppress(OSError, NotImplementedError):
            system.rm_file(draft)


def _move(system: Any, draft: str, path: str, url: str) -> None:
    if type(system).mv is not import_extra("fsspec", "remote").AbstractFileSystem.mv:
        system.mv(draft, path)
        system.invalidate_cache()
        if system.exists(draft):  # WebHDFS declines without an error.
            raise OSError(errno.EIO, "the file system would not replace the file", url)
        return
    # It has no renaming of its own, and fsspec's stand-in would take the names for globs.
    try:
        system.cp_file(draft, path)
    except NotImplementedError:
        with system.open(draft, "rb") as source, system.open(path, "wb") as target:
            shutil.copyfileobj(source, target)


def _forget(cache: Any, path: str) -> None:
    """Drop a cache's copy of the earlier file."""
    cache.pop_from_cache(path)
    with contextlib.suppress(FileNotFoundError):  # A simplecache keeps no list to pop from.
        os.remove(os.path.join(cache.storage[-1], cache.hash_name(path)))
