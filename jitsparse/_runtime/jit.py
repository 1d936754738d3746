"""The decorators that every compiled function goes through."""

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any

import numba
from numba import types
from numba.extending import intrinsic as _intrinsic

from .cache import use_cache
from .compiling import compiling
from .internals import private
from .interrupts import keeping_interrupts
from .pipeline import CALLED, LINKED

_PUBLIC = {
    "nogil": True,
    "error_model": "numpy",  # Division by zero gives inf or NaN, with no test in the loop.
}
_COMPILER_LOCK = private("compiler_lock", "global_compiler_lock")


def _known(**options: bool) -> dict[str, bool]:
    """Those of some undocumented options that this Numba has."""
    return {name: x for name, x in options.items() if private("cpu", f"CPUTargetOptions.{name}")}


# Kernels never allocate, so slices need no atomic reference counts.
_BARE = _PUBLIC | _known(_nrt=False, no_cfunc_wrapper=True)
_KERNEL = _BARE | CALLED
_ROUTINE = _BARE | _known(no_cpython_wrapper=True) | LINKED
_HELPER = _ROUTINE | _known(forceinline=True)

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = _intrinsic


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a loop that Python calls: on first use, without the GIL, cached on disk.

    A kernel may close over helpers and integers. Each variant has its own name and cache entry.
    """
    dispatcher = _dispatcher(named_for_closure(function), _KERNEL)
    use_cache(dispatcher)
    if hasattr(dispatcher, "_insert") and _COMPILER_LOCK:
        _serve_read_only_alike(dispatcher)
    dispatcher.compile = keeping_interrupts()(dispatcher.compile)
    return dispatcher


def routine(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that is called through its address, as the body of `run_tasks` is."""
    return _dispatcher(named_for_closure(function), _ROUTINE)


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only kernels call, inlined into each of them.

    Its arguments are never constants to Numba, so a number of lanes must be global or closed over.
    """
    return _dispatcher(named_for_closure(function), _HELPER)


def named_for_closure(function: Callable[..., Any]) -> Callable[..., Any]:
    """Two variants of one name, loaded from disk, would share a symbol and so run the same code."""
    for cell in function.__closure__ or ():
        variant = f"_{getattr(cell.cell_contents, '__name__', cell.cell_contents)}"
        function.__name__ += variant
        function.__qualname__ += variant
    return function


def _serve_read_only_alike(dispatcher: Any) -> None:
    """Let the code for writable arrays take read-only ones too. Numba would compile it again."""
    compile_exactly, aliases = dispatcher.compile, set()

    def compile(signature: tuple[Any, ...]) -> Any:
        writable = tuple(map(_plain, signature))
        with _COMPILER_LOCK:
            code = compile_exactly(writable)
            if signature != writable and signature not in aliases:
                aliases.add(signature)
                dispatcher._insert([argument._code for argument in signature], code, False)
        return code

    dispatcher.compile = compile


def _plain(argument: Any) -> Any:
    """The type of an argument, neither read-only nor a constant."""
    if isinstance(argument, types.Array):
        return argument.copy(readonly=False)
    if isinstance(argument, types.BaseTuple):
        members = [_plain(member) for member in argument]
        return types.BaseTuple.from_types(members, getattr(argument, "instance_class", None))
    return types.unliteral(argument)


def _dispatcher(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    if numba.config.DISABLE_JIT:
        with _jit_enabled():
            dispatcher = numba.njit(**options)(function)
        dispatcher.compile = _jit_enabled()(dispatcher.compile)
    else:
        dispatcher = numba.njit(**options)(function)
    if compiler := getattr(dispatcher, "_compiler", None):
        compiler.compile = compiling()(compiler.compile)
    if resolve := getattr(dispatcher, "get_call_template", None):
        # Numba would compile a callee again for each constant, and for each read-only array.
        dispatcher.get_call_template = lambda args, kws: resolve(tuple(map(_plain, args)), kws)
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
