"""The planning of tasks and threads, for callers that run no Python."""

import _thread
import ctypes
from typing import Any

from numba import types

from .._kernels.base.intrinsics import bit_length
from .._kernels.csr.builder import count_filling_tasks
from .._runtime import count_private_tasks, count_tasks, threads_for
from .._runtime.board import (
    AWAY,
    BLOCK_THREADS,
    CORE_COUNT,
    HELPERS,
    IN_PYTHON,
    SHARE,
    THREADS,
    board,
    mailbox,
)
from .._runtime.native import (
    c_function,
    drop_gil,
    enter_python,
    get_for_thread,
    leave_python,
    load,
    may_hold_gil,
    python_thread,
    take_gil,
)
from ._internals import compiled_as, driver, method

for _plan in count_tasks, count_private_tasks, count_filling_tasks:
    driver(_plan)


@method(types.Integer, "bit_length")
def _bit_length(number: Any) -> Any:
    """Those plans need it, and Numba lacks it."""
    return lambda number: bit_length(abs(number))


def _start_helpers(tasks: int) -> int:
    try:
        return threads_for(tasks)
    except KeyboardInterrupt:  # It cannot pass through compiled code from here.
        _thread.interrupt_main()
        return 1


_callback: Any = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_int64)(_start_helpers)
_callback.__name__ = _start_helpers.__name__
_ask_python = c_function(_callback, types.int64(types.int64))


@compiled_as(threads_for)
def _threads_for(tasks: Any) -> Any:
    def count(tasks: int) -> int:
        if tasks < 2 or not python_thread():  # Those of a `prange` have the cores already.
            return 1
        wanted = get_for_thread(load(board() + BLOCK_THREADS)) or load(board() + THREADS)
        threads = min(wanted, tasks, load(board() + CORE_COUNT))
        if not (0 < threads <= load(board() + HELPERS) + 1 and load(board() + SHARE)):
            threads = _ask_python(tasks)
        # A helper needs the GIL to get back to its loop, and the caller may hold that for long.
        for number in range(threads - 1):
            if load(mailbox(number) + AWAY) == IN_PYTHON and may_hold_gil():
                state = take_gil()
                enter_python(leave_python())
                drop_gil(state)
        return threads

    return count
