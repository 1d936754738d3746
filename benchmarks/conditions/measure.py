"""What the tables share."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor
from unittest import mock

from ..race import race

ROUNDS = 7


def beside_peers(workload):
    """Our seconds, and the fastest peer's."""
    times = race({"jitsparse": workload.ours(), **workload.peers()}, ROUNDS)
    return times.pop("jitsparse"), min(times.values())


def ratio(ours, theirs):
    """A loss is in bold."""
    return f"{theirs / ours:.1f}x" if ours <= theirs else f"**{theirs / ours:.2f}x**"


def in_new_process(function, *arguments, **variables):
    spawn = multiprocessing.get_context("spawn")
    with mock.patch.dict(os.environ, variables), ProcessPoolExecutor(1, spawn) as process:
        return process.submit(function, *arguments).result()
