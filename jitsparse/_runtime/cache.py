"""A disk cache of compiled kernels that may be stale, damaged, unwritable or raced for.

Numba's own cache keeps an index beside the code files, and two writers can pair one's index with
the other's code. Here each signature has one file, renamed into place whole. The file starts with
a seal, a hash of its code and of all that the code was made from, and any other file is a miss.
"""

import contextlib
import hashlib
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
from numba import config

from .fingerprint import fingerprint
from .internals import private

_HOME = Path(__file__).parents[1] / "_kernels"
_SEAL_SIZE = hashlib.sha256().digest_size
_NULL_CACHE = private("caching", "NullCache")


def use_cache(dispatcher: Any) -> None:
    """Put our cache in place of the dispatcher's empty one, if it has the one that we know."""
    if type(getattr(dispatcher, "_cache", None)) is _NULL_CACHE:
        dispatcher._cache = _KernelCache(dispatcher)


def _failure_is_a_miss(method: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's private ways to save and load code may change. The kernel then compiles each time."""

    def guarded(*args: Any, **kwargs: Any) -> Any:
        with contextlib.suppress(Exception):
            return method(*args, **kwargs)
        return None

    return guarded


class _KernelCache(_NULL_CACHE or object):  # type: ignore[misc]
    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher = dispatcher

    @_failure_is_a_miss
    def load_overload(self, signature: Any, context: Any) -> Any:
        for path in self._paths(signature, context):
            with contextlib.suppress(OSError):
                content = path.read_bytes()
                seal, code = content[:_SEAL_SIZE], content[_SEAL_SIZE:]
                if seal == self._seal(signature, path, code):
                    return private("compiler", "CompileResult._rebuild")(
                        context, *pickle.loads(code)
                    )
        return None

    @_failure_is_a_miss
    def save_overload(self, signature: Any, compiled: Any) -> None:
        code = private("serialize", "dumps")(compiled._reduce())
        for path in self._paths(signature, compiled.target_context):
            with contextlib.suppress(OSError):
                _write_whole(path, self._seal(signature, path, code) + code)
                return

    def _seal(self, signature: Any, path: Path, code: bytes) -> bytes:
        return hashlib.sha256(fingerprint(self._dispatcher, signature, path.name) + code).digest()

    def _paths(self, signature: Any, context: Any) -> list[Path]:
        """Where this signature may be kept. New sources overwrite the files of old ones."""
        if os.environ.get("JITSPARSE_CACHE") == "0":
            return []
        kernel = self._dispatcher.__module__, self._dispatcher.__qualname__, str(signature)
        build = (
            (kernel, context.codegen().magic_tuple()),
            (sys.version, numba.__version__, llvmlite.__version__, np.__version__),
            (config.BOUNDSCHECK, config.OPT, config.LOOP_VECTORIZE, config.DEBUGINFO_DEFAULT),
        )
        name = f"{_digest(build)}.kernel"
        shared = Path("jitsparse", _digest(_HOME), name)  # Other installations have their own.
        if config.CACHE_DIR:
            return [config.CACHE_DIR / shared]
        user = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        return [_HOME / "__pycache__" / name, user / shared]


def _digest(thing: object) -> str:
    return hashlib.sha256(repr(thing).encode()).hexdigest()[:32]


def _write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{uuid.uuid4().hex}.draft")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
