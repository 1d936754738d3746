"""The decorators that every compiled function goes through."""

import os
from collections.abc import Callable
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock

from .cache import KernelCache

_OPTIONS = {
    "nogil": True,
    "error_model": "numpy",  # Division by zero gives inf or NaN, with no test in the loop.
    "_nrt": False,  # Kernels never allocate, so slices need no atomic reference counts.
    "no_cfunc_wrapper": True,
}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a loop that Python calls: on first use, without the GIL, cached on disk.

    A kernel may close over helpers and integers. Each variant has its own name and cache entry.
    """
    # Two variants of one name, loaded from disk, would share a symbol and so run the same code.
    for cell in function.__closure__ or ():
        function.__qualname__ += f"_{getattr(cell.cell_contents, '__name__', cell.cell_contents)}"
    dispatcher = numba.njit(**_OPTIONS)(function)
    dispatcher._cache = KernelCache(function)
    return dispatcher


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call, inlined into each of them."""
    return numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True)(function)


if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would inherit a lock that nobody releases.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
