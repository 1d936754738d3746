"""Atomic memory and C functions, for compiled code. An address is an int64, and so is a word.

Every atomic operation is sequentially consistent. So on any processor, a thread that sees a word
change also sees all that was written before it.
"""

import ctypes
import os
import platform
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils

from .jit import helper, intrinsic

WORD = ir.IntType(64)
_ORDER = "seq_cst"


def _pointer(builder: Any, address: Any) -> Any:
    return builder.inttoptr(address, WORD.as_pointer())


def emit_load(builder: Any, address: Any) -> Any:
    return builder.load_atomic(_pointer(builder, address), _ORDER, 8)


@intrinsic
def load(typing: Any, address: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, args: emit_load(builder, args[0])


@intrinsic
def store(typing: Any, address: Any, value: Any) -> Any:
    """A plain write, for a word that no other thread can see yet."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[1], _pointer(builder, args[0]))

    return types.none(types.int64, types.int64), build


def _update(name: str, operation: str) -> Callable[..., int]:
    def update(typing: Any, address: Any, value: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.atomic_rmw(operation, _pointer(builder, args[0]), args[1], _ORDER)

        return types.int64(types.int64, types.int64), build

    update.__name__ = name
    return intrinsic(update)


# Each changes the word at an address, and returns what it held before.
swap = _update("swap", "xchg")
increase = _update("increase", "add")
lower_to = _update("lower_to", "min")


@intrinsic
def replace(typing: Any, address: Any, expected: Any, value: Any) -> Any:
    """Compare and swap: write `value` if the word is `expected`, and return whether it was."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        outcome = builder.cmpxchg(_pointer(builder, args[0]), *args[1:], _ORDER, _ORDER)
        return builder.extract_value(outcome, 1)

    return types.boolean(types.int64, types.int64, types.int64), build


@intrinsic
def on_stack(typing: Any, words: Any) -> Any:
    """The address of a copy of a tuple of words. It lasts until the calling function returns."""
    held = types.UniTuple(types.int64, len(words))

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(cgutils.alloca_once_value(builder, args[0]), WORD)

    return types.int64(held), build


@intrinsic
def stack_space(typing: Any, size: Any) -> Any:
    """The address of a constant number of bytes, which last as those of `on_stack` do."""
    if not isinstance(size, types.IntegerLiteral):
        return None

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.ptrtoint(cgutils.alloca_once(builder, WORD, size.literal_value // 8), WORD)

    return types.int64(size), build


@intrinsic
def pause(typing: Any) -> Any:
    """Tell the processor that this loop waits, so that it favours the core's other thread."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        if platform.machine().lower() in ("x86_64", "amd64"):
            kind = ir.FunctionType(ir.VoidType(), [])
            builder.call(
                cgutils.get_or_insert_function(builder.module, kind, "llvm.x86.sse2.pause"), []
            )

    return types.none(), build


def emit_call(builder: Any, address: Any, args: Sequence[Any]) -> Any:
    function = ir.FunctionType(WORD, [arg.type for arg in args])
    return builder.call(builder.inttoptr(address, function.as_pointer()), args)


@intrinsic
def call_address(typing: Any, address: Any, arguments: Any) -> Any:
    """Call a C function with a tuple of integers. The result means nothing unless it is a word."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return emit_call(builder, args[0], cgutils.unpack_tuple(builder, args[1]))

    return types.int64(types.int64, types.unliteral(arguments)), build


def new_c_function(builder: Any, parameters: Sequence[Any]) -> Any:
    """The builder of a new function that returns a word, in the module of `builder`."""
    name = builder.module.get_unique_name("c_function")
    function = ir.Function(builder.module, ir.FunctionType(WORD, parameters), name)
    function.linkage = "internal"
    return ir.IRBuilder(function.append_basic_block())


def emit_jitted_call(
    context: Any, builder: Any, function: Any, signature: Any, args: Sequence[Any]
) -> tuple[Any, Any]:
    """Numba's status, and the result. The function is not inlined, so there is one copy of it."""
    compiled = function.dispatcher.overloads[signature.args]
    context.add_linking_libs([compiled.library])
    declared = context.declare_function(builder.module, compiled.fndesc)
    return context.call_conv.call_function(
        builder, declared, signature.return_type, signature.args, args, attrs=("noinline",)
    )


@intrinsic
def c_address(typing: Any, function: Any, example: Any) -> Any:
    """The address of a C function that calls a `routine` with arguments typed as `example` is.

    The routine returns a word, and must not raise.
    """
    called = typing.resolve_function_type(function, tuple(map(types.unliteral, example)), {})

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        inner = new_c_function(builder, [context.get_value_type(x) for x in called.args])
        _, result = emit_jitted_call(context, inner, function, called, inner.function.args)
        inner.ret(context.cast(inner, result, called.return_type, types.int64))
        return builder.ptrtoint(inner.function, WORD)

    return types.int64(function, example), build


def c_function(function: Any, signature: Any) -> Callable[..., int]:
    """A function of `ctypes`, linked by name so that no address enters the compile cache."""
    name = f"jitsparse_{function.__name__}"
    binding.add_symbol(name, ctypes.cast(function, ctypes.c_void_p).value)
    return types.ExternalFunction(name, signature)


if os.name == "nt":
    _yield = ctypes.CDLL("kernel32").SwitchToThread
    _time = ctypes.CDLL("ucrtbase")._timespec64_get
else:
    _yield, _time = ctypes.CDLL(None).sched_yield, ctypes.CDLL(None).timespec_get

_int, _word, _python = types.intc, types.int64, ctypes.pythonapi
yield_core = c_function(_yield, _int())
_read_clock = c_function(_time, _int(_word, _int))
# CPython's own locks are portable and need no GIL, and any thread may release one.
acquire = c_function(_python.PyThread_acquire_lock, _int(_word, _int))
acquire_within = c_function(_python.PyThread_acquire_lock_timed, _int(_word, _word, _int))
release = c_function(_python.PyThread_release_lock, types.void(_word))
this_thread = c_function(_python.PyThread_get_thread_ident, types.ulong())
take_gil = c_function(_python.PyGILState_Ensure, _int())
drop_gil = c_function(_python.PyGILState_Release, types.void(_int))
may_hold_gil = c_function(_python.PyGILState_Check, _int())
leave_python = c_function(_python.PyEval_SaveThread, _word())
enter_python = c_function(_python.PyEval_RestoreThread, types.void(_word))
python_thread = c_function(_python.PyGILState_GetThisThreadState, _word())
get_for_thread = c_function(_python.PyThread_tss_get, _word(_word))
check_signals = c_function(_python.PyErr_CheckSignals, _int())

new_lock = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_allocate_lock", _python))
lock = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_int)(
    ("PyThread_acquire_lock", _python)
)
unlock = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(("PyThread_release_lock", _python))
set_for_thread = ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(
    ("PyThread_tss_set", _python)
)


def new_thread_key() -> int:
    """The key to a word of which each thread has its own, at first 0."""
    key = ctypes.PYFUNCTYPE(ctypes.c_void_p)(("PyThread_tss_alloc", _python))()
    ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(("PyThread_tss_create", _python))(key)
    return key


@helper
def microseconds() -> int:
    """On the wall clock, which may jump."""
    time = on_stack((0, 0))
    _read_clock(time, 1)
    return load(time) * 1_000_000 + load(time + 8) // 1000
