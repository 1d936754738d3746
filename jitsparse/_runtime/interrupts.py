"""Ctrl-C while Numba compiles."""

import contextlib
import sys
import threading
from collections.abc import Iterator
from typing import Any


@contextlib.contextmanager
def keeping_interrupts() -> Iterator[None]:
    """LLVM calls back into Python, where an exception is printed and dropped. This raises it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    report, dropped = sys.unraisablehook, []

    def keep(unraisable: Any) -> None:
        if isinstance(unraisable.exc_value, KeyboardInterrupt):
            dropped.append(unraisable.exc_value)
        else:
            report(unraisable)

    sys.unraisablehook = keep
    try:
        yield
    finally:
        sys.unraisablehook = report
        if dropped:
            raise dropped[0] from None
