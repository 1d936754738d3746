"""What the tables share."""

import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

import scipy.sparse

import jitsparse as js

from ..race import BURST, hot_seconds, race

ROUNDS, LOOP_ROUNDS = 7, 15


def beside_peers(workload):
    """Our seconds, and the fastest peer's."""
    times = race({"jitsparse": workload.ours(), **workload.peers()}, ROUNDS)
    return times.pop("jitsparse"), min(times.values())


def ratio(ours, theirs):
    """A loss is in bold."""
    return f"{theirs / ours:.1f}x" if ours <= theirs else f"**{theirs / ours:.2f}x**"


def times(gain):
    return f"{gain:.2f}x" if gain >= 1 else f"**{gain:.2f}x**"


def assert_close(ours, theirs):
    assert ours.shape == theirs.shape
    if scipy.sparse.issparse(ours):
        ours, theirs = ours.tocsr(), theirs.tocsr()
    assert abs(ours - theirs).max() <= 1e-5 * abs(theirs).max()


def on_and_off(call, pause=0, burst=BURST):
    """The median seconds of a call in a loop, with `accelerate` and without, in turns."""
    with js.accelerate():
        ours = call()
    assert_close(ours, call())
    del ours
    on, off = [], []
    for _ in range(LOOP_ROUNDS):
        time.sleep(pause)
        off.append(hot_seconds(call, burst))
        time.sleep(pause)
        with js.accelerate():
            on.append(hot_seconds(call, burst))
    return statistics.median(on), statistics.median(off)


def gain_by_accelerate(call, **options):
    on, off = on_and_off(call, **options)
    return off / on


def in_new_process(function, *arguments, **variables):
    spawn = multiprocessing.get_context("spawn")
    with mock.patch.dict(os.environ, variables), ProcessPoolExecutor(1, spawn) as process:
        return process.submit(function, *arguments).result()
