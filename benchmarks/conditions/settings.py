"""64-bit values and coordinates, and ten times the size."""

from ..race import race
from ..table import JOBS, WORKLOADS
from .measure import ROUNDS, beside_peers, ratio

HEADER = "Workload", "float64 and int64", "Time at ten times the size"
_ONE_WIDTH = ("Evaluate trained factors", "TFRecord file to batches")


def _growth(make):
    calls = {scale: make(scale).ours() for scale in (1, 10)}
    calls[1]()
    times = race(calls, ROUNDS)
    return times[10] / times[1]


def rows():
    for job, title in JOBS.items():
        make = WORKLOADS[title]
        wide = "" if job in _ONE_WIDTH else ratio(*beside_peers(make(1, wide=True)))
        yield job, wide, f"{_growth(make):.1f}"
