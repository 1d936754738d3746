"""Time each workload, interleaved with its peers and its floor, once the answers agree."""

import os
import time

import pytest

from .race import PAUSE, Race, seconds
from .table import WORKLOADS

ROUNDS, FEWER_ROUNDS = 15, 5
LONG = 0.15  # Seconds, from which a call gets the fewer rounds.


@pytest.mark.parametrize("title", WORKLOADS)
def test_workload(benchmark, title):
    if ("Amazon-book" in title or "WN18RR" in title) and not os.environ.get("JITSPARSE_DATA"):
        pytest.skip("JITSPARSE_DATA does not name the folder of real data files")
    workload = WORKLOADS[title](scale=1)
    ours, results = workload.ours(), []
    peers, floor = Race(workload.peers(), leaders=1), Race({workload.floor_name: workload.floor()})

    def others():
        results.clear()
        peers.round()
        floor.round()
        time.sleep(PAUSE)

    ours()
    rounds = ROUNDS if seconds(ours) < LONG else FEWER_ROUNDS
    benchmark.pedantic(lambda: results.append(ours()), setup=others, rounds=rounds)
    benchmark.extra_info.update(
        title=title,
        peers=peers.medians(),
        absent=workload.absent(),
        floor=floor.medians().popitem(),
    )
