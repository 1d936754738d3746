"""More threads than cores: the products that some processes finish together, beside SciPy's."""

import multiprocessing
import os
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import jitsparse as js

from ..matrices import stencil
from .measure import times

HEADER = "Processes for each core", "Threads in each", "20,000 entries", "500,000 entries"
_TURNS, _TURN = 6, 0.25  # The processes switch between the two sides by the clock.


def _count_products(entries, threads, start):
    """How many this process makes by SciPy alone, and with `accelerate`."""
    js.set_num_threads(threads)
    x, counts = np.ones((m := stencil(entries, 2)).shape[1]), [0, 0]
    with js.accelerate():
        m @ x
    time.sleep(start - time.time())
    for turn in range(_TURNS):
        with js.accelerate(min_entries=None if turn % 2 else 2**62):
            while time.time() < start + (turn + 1) * _TURN:
                m @ x
                counts[turn % 2] += 1
    return counts


def _gain(processes, threads, entries):
    with ProcessPoolExecutor(processes, multiprocessing.get_context("spawn")) as pool:
        arguments = entries, threads, time.time() + 3 + processes
        futures = [pool.submit(_count_products, *arguments) for _ in range(processes)]
        alone, ours = np.sum([future.result() for future in futures], axis=0)
    return times(ours / alone)


def rows():
    cores = os.cpu_count()
    for processes, threads in (1, 64), (cores, 1), (cores, cores), (2 * cores, cores):
        gains = (_gain(processes, threads, n) for n in (20_000, 500_000))
        yield f"{processes / cores:g}", str(threads), *gains
