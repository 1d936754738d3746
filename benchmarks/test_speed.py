"""Time each workload, interleaved with its peers and its floor, once the answers agree."""

import statistics
import time

import pytest

import jitsparse as js

from .table import WORKLOADS
from .workload import PEERS

ROUNDS = 15
FAR_BEHIND = 3  # A peer this many times slower than the best sits out after the third round.
PAUSE = 0.03  # Seconds in which one library's threads stop spinning before the next is timed.


def seconds(call):
    time.sleep(PAUSE)
    start = time.perf_counter()
    result = call()  # Held, so that freeing it is outside the timing.
    elapsed = time.perf_counter() - start
    del result
    return elapsed


@pytest.mark.parametrize("title", WORKLOADS)
def test_workload(benchmark, title):
    workload = WORKLOADS[title](scale=1)
    ours, floor = workload.ours(), workload.floor()
    prepared = {module: workload.peer(module) for module in workload.peer_modules()}
    peers = {workload.peer_name(module): call for module, call in prepared.items() if call}
    for call in peers.values():
        workload.assert_same(ours(), call())

    times, floors, results = {name: [] for name in peers}, [], []

    def others():
        results.clear()
        for name, call in peers.items():
            own = times[name]
            if len(own) < 3 or min(own) < FAR_BEHIND * min(map(min, times.values())):
                own.append(seconds(call))
        floors.append(seconds(floor))
        time.sleep(PAUSE)

    ours()
    benchmark.pedantic(lambda: results.append(ours()), setup=others, rounds=ROUNDS)
    benchmark.extra_info.update(
        title=title,
        threads=js.get_num_threads(),
        peers={name: statistics.median(own) for name, own in times.items()},
        absent=[PEERS[module] for module, call in prepared.items() if not call],
        floor=[workload.floor_name, statistics.median(floors)],
    )
