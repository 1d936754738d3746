"""A disk cache of compiled kernels that may be stale, damaged, unwritable or raced for.

Numba's own cache keeps an index beside the code files, and two writers can pair one's index with
the other's code. Here each signature has one file, renamed into place whole. The file starts with
a seal, a hash of its code and of all that the code was made from, and any other file is a miss.
"""

import contextlib
import functools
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
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

_SEAL_SIZE = hashlib.sha256().digest_size


class KernelCache(NullCache):  # type: ignore[misc]
    """Stands in for the cache of one Numba dispatcher."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._home = Path(function.__code__.co_filename).parent
        # Whole folders, since a kernel holds the code of its callees and the values of constants.
        # One in a subpackage also calls into the folder above.
        runtime = Path(__file__).parent
        folders = self._home, runtime, runtime.with_name("_kernels")
        self._sources = b"".join(map(_hash_sources, folders))

    def load_overload(self, signature: Any, context: Any) -> Any:
        for path in self._paths(signature, context):
            with contextlib.suppress(OSError):
                content = path.read_bytes()
                seal, code = content[:_SEAL_SIZE], content[_SEAL_SIZE:]
                if seal == self._seal(path, code):
                    return CompileResult._rebuild(context, *pickle.loads(code))
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        code = serialize.dumps(compiled._reduce())
        for path in self._paths(signature, compiled.target_context):
            with contextlib.suppress(OSError):
                _write_whole(path, self._seal(path, code) + code)
                return

    def _seal(self, path: Path, code: bytes) -> bytes:
        return hashlib.sha256(self._sources + path.name.encode() + code).digest()

    def _paths(self, signature: Any, context: Any) -> list[Path]:
        """Where this signature may be kept. New sources overwrite the files of old ones."""
        if os.environ.get("JITSPARSE_CACHE") == "0":
            return []
        build = (
            (self._home, self._name, str(signature), context.codegen().magic_tuple()),
            (sys.version, numba.__version__, llvmlite.__version__, np.__version__),
            (config.BOUNDSCHECK, config.OPT, config.LOOP_VECTORIZE, config.DEBUGINFO_DEFAULT),
        )
        name = hashlib.sha256(repr(build).encode()).hexdigest()[:32] + ".kernel"
        if config.CACHE_DIR:
            return [Path(config.CACHE_DIR, "jitsparse", name)]
        user = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        return [self._home / "__pycache__" / name, Path(user, "jitsparse", name)]


@functools.cache
def _hash_sources(folder: Path) -> bytes:
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob("[!.]*.py")))
    return hashlib.sha256(sources).digest()


def _write_whole(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{uuid.uuid4().hex}.draft")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
