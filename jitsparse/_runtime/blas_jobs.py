"""Running OpenBLAS's jobs on our helpers.

After a call, OpenBLAS's own threads spin for a tenth of a second, and so hold the cores that our
next product needs. It lets a program run its jobs instead, through a callback. Other BLAS libraries
are left alone.
"""

import ctypes
import functools
import importlib
import itertools
import os
import re
import threading
from typing import Any, NamedTuple

import threadpoolctl
from numba import int32, types

from .board import AWAY, BLAS_LOCK, BLAS_SLOTS, HELPERS, board, mailbox, word
from .helpers import helpers
from .jit import kernel, routine
from .loop import JOB_SIZE, count_untaken, offer, run_next_task, set_up, withdraw
from .native import (
    acquire,
    c_address,
    call_address,
    load,
    lock,
    new_lock,
    on_stack,
    release,
    stack_space,
    unlock,
    yield_core,
)
from .threads import get_num_threads

_CALLBACK = "openblas_threads_callback_"
_OLDEST = 0, 3, 29  # The release before has the callback too, but crashes under ours.
_word = types.int64
_start_thread = types.ExternalFunction("pthread_create", types.intc(_word, _word, _word, _word))
_join_thread = types.ExternalFunction("pthread_join", types.intc(_word, _word))


@routine
def _run_blas_job(arguments: int, task: int, count: int) -> int:
    """A job runs in a numbered slot, which has its buffer.

    LU still uses OpenBLAS's own threads, perhaps at this moment. They have the first slots, so we
    take the last.
    """
    function, first, size = load(arguments), load(arguments + 8), load(arguments + 16)
    slot = load(board() + BLAS_SLOTS) - 1 - task
    call_address(function, (int32(slot), first + task * size, int32(load(arguments + 24))))
    return 1


@routine
def _work_with_extra_threads(request: int) -> int:
    """Take a job's tasks on this thread and on some new ones. `request` holds both numbers."""
    job, extra, start = load(request), load(request + 8), load(request + 16)
    thread, rest = on_stack((0,)), on_stack((job, extra - 1, start))
    while extra and _start_thread(thread, 0, start, rest):
        yield_core()
        if count_untaken(job) <= 1:  # No thread can be had, but helpers have come back meanwhile.
            extra = 0
    while run_next_task(job, 0):
        pass
    if extra:
        _join_thread(load(thread), 0)
    return 0


@routine
def _callback(waits: int, function: int, count: int, size: int, first: int, data: int) -> int:
    """The jobs of one call wait for each other, so each must be sure of a thread.

    A helper that is busy or away is not, and a new thread stands in for it. Calls take turns,
    as they do on OpenBLAS's own threads, since they share the slots.
    """
    arguments = on_stack((function, first, size, data))
    job = stack_space(JOB_SIZE)
    set_up(job, c_address(_run_blas_job, (0, 0, 0)), arguments, count, 1)
    acquire(load(board() + BLAS_LOCK), 1)
    missing, asked = count - 1, 0
    while missing and asked < load(board() + HELPERS):
        if offer(job, mailbox(asked)) and not load(mailbox(asked) + AWAY):
            missing -= 1
        asked += 1
    _work_with_extra_threads(on_stack((job, missing, c_address(_work_with_extra_threads, (0,)))))
    withdraw(job, asked)
    release(load(board() + BLAS_LOCK))
    return 0


@kernel
def _callback_address() -> int:
    return c_address(_callback, (int32(0), 0, int32(0), 0, 0, int32(0)))


class _OpenBlas(NamedTuple):
    controller: Any
    callback: ctypes.c_void_p
    slots: int


@functools.cache
def _libraries() -> list[_OpenBlas]:
    """The copies of OpenBLAS that have threads of their own and take a callback."""
    importlib.import_module("scipy.linalg")  # NumPy and SciPy each bring one.
    copies = threadpoolctl.ThreadpoolController().select(internal_api="openblas").lib_controllers
    return [
        _OpenBlas(blas, ctypes.c_void_p.in_dll(blas.dynlib, _CALLBACK), _count_slots(blas.dynlib))
        for blas in copies
        if blas.threading_layer == "pthreads"
        and hasattr(blas.dynlib, _CALLBACK)
        and tuple(map(int, re.findall(r"\d+", blas.version or ""))) >= _OLDEST
    ]


def _count_slots(library: ctypes.CDLL) -> int:
    """The most threads that it was built for, or 0 if it does not say."""
    for prefix, suffix in itertools.product(("", "scipy_"), ("", "64_", "_64")):
        if hasattr(library, name := f"{prefix}openblas_get_config{suffix}"):
            config = ctypes.CFUNCTYPE(ctypes.c_char_p)((name, library))()
            if found := re.search(rb"MAX_THREADS=(\d+)", config):
                return int(found[1])
    return 0


class _Sharing:
    """Whether OpenBLAS runs on our helpers.

    The first time, that waits until they have work of our own: until then nothing competes with
    BLAS, and nothing need be compiled.
    """

    def __init__(self) -> None:
        self._is_wanted, self._address = False, 0
        self._taken: list[_OpenBlas] = []
        self._lock = threading.RLock()
        word(BLAS_LOCK).value = new_lock()

    def start(self) -> None:
        self._is_wanted = os.name == "posix"  # On Windows, OpenBLAS's threads do not spin.
        if self._address and get_num_threads() > 1:
            self._take_over()
        else:
            helpers.call_on_next_use(self._take_over)

    def stop(self) -> None:
        with self._lock:
            self._is_wanted = False
            self._give_back()

    def _take_over(self) -> None:
        if not self._is_wanted or not _libraries():
            return
        slots = min(blas.slots for blas in _libraries())
        fitting = [blas for blas in _libraries() if 2 * blas.controller.num_threads <= slots]
        self._address = _callback_address()
        threads = max((blas.controller.num_threads for blas in fitting), default=1)
        if helpers.prepare(threads) < threads:  # The process may start no more.
            return
        with self._lock:
            word(BLAS_SLOTS).value = slots
            for blas in fitting:
                if self._is_wanted and not blas.callback.value:  # It may be someone else's.
                    self._taken.append(blas)
                    blas.callback.value = self._address

    def _give_back(self) -> None:
        for blas in self._taken:
            if blas.callback.value == self._address:
                blas.callback.value = None
        self._taken.clear()

    def before_fork(self) -> None:
        """OpenBLAS frees the slots' buffers at a fork, so no job may be running."""
        lock(word(BLAS_LOCK).value, 1)

    def after_fork_in_parent(self) -> None:
        unlock(word(BLAS_LOCK).value)

    def after_fork_in_child(self) -> None:
        word(BLAS_LOCK).value, self._lock = new_lock(), threading.RLock()
        self._give_back()
        helpers.call_on_next_use(self._take_over)


blas_sharing = _Sharing()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=blas_sharing.before_fork,
        after_in_parent=blas_sharing.after_fork_in_parent,
        after_in_child=blas_sharing.after_fork_in_child,
    )
