"""The decorators that every compiled function goes through."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

import numba

from .cache import use_cache
from .internals import private

_PUBLIC = {
    "nogil": True,
    "error_model": "numpy",  # Division by zero gives inf or NaN, with no test in the loop.
}
_COMPILER_LOCK = private("compiler_lock", "global_compiler_lock")


def _known(**options: bool) -> dict[str, bool]:
    """Those of some undocumented options that this Numba has."""
    return {name: x for name, x in options.items() if private("cpu", f"CPUTargetOptions.{name}")}


# Kernels never allocate, so slices need no atomic reference counts.
_KERNEL = _PUBLIC | _known(_nrt=False, no_cfunc_wrapper=True)
_HELPER = _KERNEL | _known(forceinline=True, no_cpython_wrapper=True)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a loop that Python calls: on first use, without the GIL, cached on disk.

    A kernel may close over helpers and integers. Each variant has its own name and cache entry.
    """
    # Two variants of one name, loaded from disk, would share a symbol and so run the same code.
    for cell in function.__closure__ or ():
        function.__qualname__ += f"_{getattr(cell.cell_contents, '__name__', cell.cell_contents)}"
    dispatcher = _dispatcher(function, _KERNEL)
    use_cache(dispatcher, function)
    return dispatcher


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call, inlined into each of them."""
    return _dispatcher(function, _HELPER)


def _dispatcher(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    if not numba.config.DISABLE_JIT:
        return numba.njit(**options)(function)
    with _jit_enabled():
        dispatcher = numba.njit(**options)(function)
    dispatcher.compile = _jit_enabled()(dispatcher.compile)
    return dispatcher


@contextlib.contextmanager
def _jit_enabled() -> Iterator[None]:
    """``NUMBA_DISABLE_JIT`` is meant for the user's functions. Ours cannot run as plain Python."""
    with _COMPILER_LOCK or contextlib.nullcontext():
        setting, numba.config.DISABLE_JIT = numba.config.DISABLE_JIT, 0
        try:
            yield
        finally:
            numba.config.DISABLE_JIT = setting


if hasattr(os, "register_at_fork") and _COMPILER_LOCK:
    # A child forked while another thread compiles would inherit a lock that nobody releases.
    os.register_at_fork(
        before=_COMPILER_LOCK.acquire,
        after_in_parent=_COMPILER_LOCK.release,
        after_in_child=_COMPILER_LOCK.release,
    )
