"""What a user sees of the compiler, and how much it is given to do."""

import gc
import io
import sys
import time

import numpy as np
import pytest
from numba.core import event

from jitsparse._runtime import compile_seconds, compiling, helper, kernel


class Terminal(io.StringIO):
    def isatty(self):
        return True


Notebook = type("OutStream", (io.StringIO,), {"__module__": "ipykernel.iostream"})


@pytest.mark.parametrize(
    ("stream", "durations", "pause", "lines"),
    [
        (Terminal, [0.6, 0.6, 5], 0, 1),
        (Notebook, [2], 0, 1),
        (io.StringIO, [9], 0, 0),
        (Terminal, [0.6, 0.6, 0.6], 1, 0),
    ],
)
def test_a_person_is_told_once_of_a_long_wait(stream, durations, pause, lines, monkeypatch):
    clock, now = compiling._Clock(), 100
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", output := stream())
        patch.setattr(time, "perf_counter", lambda: now)
        patch.setattr(compiling, "is_worker", lambda: False)
        patch.delenv("JITSPARSE_CACHE", raising=False)
        for duration in durations:
            with clock.compiling(), clock.compiling():
                now += duration
            now += pause
    assert output.getvalue() == "jitsparse is compiling its kernels. This happens once.\n" * lines
    assert clock.seconds == pytest.approx(sum(durations))


def test_a_helper_compiles_once_for_constants_and_read_only_arrays(monkeypatch):
    monkeypatch.setenv("JITSPARSE_CACHE", "0")

    @helper
    def element(array, i):
        return array[i]

    @kernel
    def ends(array, n):
        return element(array, 0) + element(array, 1) + element(array, n)

    before = compile_seconds()
    with event.install_recorder("numba:compile") as recorded:
        assert ends(np.arange(9), 8) == ends(np.broadcast_to(np.arange(9), 9), 8) == 9
    assert sum(happened.is_start for _, happened in recorded.buffer) == 2
    assert compile_seconds() > before
    assert gc.isenabled()
