"""One thread, 64-bit values and coordinates, and ten times the size."""

import os

from ..race import race
from ..table import JOBS, WORKLOADS
from .measure import ROUNDS, beside_peers, in_new_process, ratio

HEADER = "Workload", "One thread", "float64 and int64", "Time at ten times the size"
_ONE_WIDTH = ("Evaluate trained factors", "TFRecord file to batches")


def _on_one_core():
    """No peer is loaded yet, and each will size its pool by the cores that it may use."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    return {job: beside_peers(WORKLOADS[title](1)) for job, title in JOBS.items()}


def _growth(make):
    calls = {scale: make(scale).ours() for scale in (1, 10)}
    calls[1]()
    times = race(calls, ROUNDS)
    return times[10] / times[1]


def rows():
    alone = in_new_process(_on_one_core, OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="1")
    for job, title in JOBS.items():
        make = WORKLOADS[title]
        wide = "" if job in _ONE_WIDTH else ratio(*beside_peers(make(1, wide=True)))
        yield job, ratio(*alone[job]), wide, f"{_growth(make):.1f}"
