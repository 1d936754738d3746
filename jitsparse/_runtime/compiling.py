"""While Numba compiles: keeping the time, and telling the user why they wait."""

import contextlib
import gc
import os
import sys
import time
from collections.abc import Iterator

from .limits import is_worker

_PATIENCE = 1.0  # Seconds of waiting, after which the user is told.
_PAUSE = 0.5  # Seconds with no compiling, which show that a wait was over.


class _Clock:
    """Only the thread that holds the compiler's lock changes it."""

    def __init__(self) -> None:
        self.seconds, self._waiting_since, self._ended = 0.0, 0.0, -_PAUSE
        self._is_running = self._has_told = False

    @contextlib.contextmanager
    def compiling(self) -> Iterator[None]:
        """Around each compilation. Those of its callees are part of it."""
        with contextlib.nullcontext() if self._is_running else self._running():
            yield
        if not self._has_told and time.perf_counter() - self._waiting_since > _PATIENCE:
            self._has_told = True
            _tell()

    @contextlib.contextmanager
    def _running(self) -> Iterator[None]:
        start = time.perf_counter()
        if start - self._ended >= _PAUSE:
            self._waiting_since = start
        try:
            self._is_running = True
            with without_collecting():
                yield
        finally:
            self._is_running, self._ended = False, time.perf_counter()
            self.seconds += self._ended - start


@contextlib.contextmanager
def without_collecting() -> Iterator[None]:
    """The garbage collector's passes over the compiler's objects would take a tenth of the time."""
    was_collecting = gc.isenabled()
    try:
        gc.disable()
        yield
    finally:
        if was_collecting:
            gc.enable()


def _tell() -> None:
    """Only where a person is watching: in a terminal or a notebook, and never in a pipe."""
    with contextlib.suppress(AttributeError, OSError, ValueError):  # No stream, or a closed one.
        is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
        if (is_notebook or sys.stderr.isatty()) and not is_worker():
            when = "in each process" if os.environ.get("JITSPARSE_CACHE") == "0" else "once"
            print(f"jitsparse is compiling its kernels. This happens {when}.", file=sys.stderr)


_clock = _Clock()
compiling = _clock.compiling


def compile_seconds() -> float:
    """The time that this process has spent compiling kernels. Loading them does not count."""
    return _clock.seconds
