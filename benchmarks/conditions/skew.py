"""Skewed and structured input: the ratio to the fastest peer, and our time over that on uniform."""

import numpy as np

from ..patterns import SKEWED
from ..race import race
from ..ranking import TopScores
from ..table import JOBS, WORKLOADS
from .measure import ROUNDS, ratio

HEADER = "Workload", *SKEWED
_JOBS = (
    "Sort",
    "COO to CSR",
    "To dense, shuffled",
    "Segment sum, sorted",
    "Segment sum, shuffled",
    "Segment sum of rows, shuffled",
    "Sparse times dense matrix",
)
_SCORES = {"reversed": np.sort, "all equal": np.ones_like}  # Rising is the reverse of a ranking.


def _cell(uniform, skewed):
    times = race({"uniform": uniform.ours(), "skewed": skewed.ours(), **skewed.peers()}, ROUNDS)
    usual, ours = times.pop("uniform"), times.pop("skewed")
    return f"{ratio(ours, min(times.values()))} ({ours / usual:.1f})"


def rows():
    for job in _JOBS:
        make = WORKLOADS[JOBS[job]]
        uniform = make(1)
        yield job, *(_cell(uniform, make(1, pattern=pattern)) for pattern in SKEWED.values())
    for k in (10, 100):
        uniform = TopScores(1, k)
        cells = {name: _cell(uniform, TopScores(1, k, how)) for name, how in _SCORES.items()}
        yield f"Top {k}", *(cells.get(name, "") for name in SKEWED)
