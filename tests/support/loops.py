"""Kernels that do nothing but exercise the task loop."""

import numpy as np

from jitsparse._runtime import kernel, routine, run_tasks, threads_for
from jitsparse._runtime.native import increase, load, microseconds, yield_core

_DECLINES, _RAISES = 1, 2


@routine
def _count_run(task, count, fates, runs):
    increase(runs.ctypes.data + 8 * task, 1)
    if fates[task] == _RAISES:
        raise ValueError("planted")
    return fates[task] != _DECLINES


@kernel
def _count_runs(fates, runs, threads):
    return run_tasks(_count_run, len(runs), threads, (fates, runs))


def count_runs(count, declines=(), raises=()):
    """How often each task ran, or None if one declined."""
    fates, runs = np.zeros(count, np.int64), np.zeros(count, np.int64)
    fates[list(declines)], fates[list(raises)] = _DECLINES, _RAISES
    return runs if _count_runs(fates, runs, threads_for(count)) else None


@routine
def _start_inner(task, count, fates, runs, threads):
    return run_tasks(_count_run, len(fates), threads, (fates, runs[task]))


@kernel
def _nest(fates, runs, threads):
    return run_tasks(_start_inner, len(runs), threads, (fates, runs, threads))


def nest(outer, inner):
    """How often each task ran, where each outer task starts a job."""
    runs = np.zeros((outer, inner), np.int64)
    _nest(np.zeros(inner, np.int64), runs, threads_for(outer))
    return runs


@routine
def _wait_for_all(task, count, arrived, deadline):
    increase(arrived.ctypes.data, 1)
    while load(arrived.ctypes.data) < count and microseconds() < deadline:
        yield_core()
    return microseconds() < deadline


@kernel
def _meet(count, arrived, threads):
    return run_tasks(_wait_for_all, count, threads, (arrived, microseconds() + 30_000_000))


def meet(count):
    """Whether so many tasks were all under way at one moment."""
    return _meet(count, np.zeros(1, np.int64), threads_for(count))


@routine
def _take_a_while(task, count, duration):
    start = microseconds()
    while microseconds() - start < duration:
        pass
    return True


@kernel
def _dawdle(count, threads):
    return run_tasks(_take_a_while, count, threads, (1000,))


def dawdle(milliseconds):
    _dawdle(milliseconds, threads_for(milliseconds))
