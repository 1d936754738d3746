"""The memory in which threads find each other's jobs: a few common words, then the mailboxes.

Each constant is a word's place in bytes, on the board or within a mailbox.
"""

import ctypes
from typing import Any

from llvmlite import binding, ir
from numba import types

from .jit import intrinsic
from .native import WORD

MOST_HELPERS = 1023
MAILBOX_SIZE = 128  # So that no two helpers watch one cache line.

SHARE = 0
"""The address of `loop.share`, or 0 until it is loaded."""
HELPERS = 8
"""How many helpers have started."""
MAIN_THREAD = 16
"""The one thread in which Python handles signals."""
BLAS_LOCK = 24
BLAS_SLOTS = 32
"""See `blas_jobs`."""
THREADS = 40
"""For compiled callers: the process's number of threads, or 0 until Python has found it."""
BLOCK_THREADS = 48
"""And the key to each thread's own number, which is 0 outside a `num_threads` block."""
CORE_COUNT = 56

JOB = 0
"""0, or the address of a job that is offered to this helper, or that plus 1 once it has begun."""
BELL = 8
"""Set when a job of Python tasks is waiting."""
AWAY = 16
"""0, `IN_PYTHON` or `NAPPING`. A job does not wake a helper that is away."""
IN_PYTHON, NAPPING = 1, 2
ASLEEP = 24
WAKE_LOCK = 32
"""Held, but for the moment when it wakes the helper."""

_SYMBOL = "jitsparse_board"
_calloc = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_size_t, ctypes.c_size_t)(
    ("PyMem_RawCalloc", ctypes.pythonapi)
)
# It is never freed, since helpers still read it while Python exits.
_memory = _calloc(MOST_HELPERS + 2, MAILBOX_SIZE)
_ADDRESS = _memory + -_memory % MAILBOX_SIZE
binding.add_symbol(_SYMBOL, _ADDRESS)


def word(place: int, helper: int = -1) -> ctypes.c_int64:
    """For Python, a common word or one of a helper's mailbox."""
    return ctypes.c_int64.from_address(_ADDRESS + (helper + 1) * MAILBOX_SIZE + place)


def emit_board(builder: Any) -> Any:
    symbol = builder.module.globals.get(_SYMBOL) or ir.GlobalVariable(builder.module, WORD, _SYMBOL)
    return builder.ptrtoint(symbol, WORD)


@intrinsic
def board(typing: Any) -> Any:
    """Its address, which is linked by name and so does not enter the compile cache."""
    return types.int64(), lambda _, builder, *__: emit_board(builder)


@intrinsic
def mailbox(typing: Any, helper: Any) -> Any:
    """The address of a helper's mailbox. They count from 0."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.add(emit_board(builder), WORD(MAILBOX_SIZE))
        return builder.add(first, builder.mul(args[0], WORD(MAILBOX_SIZE)))

    return types.int64(types.int64), build
