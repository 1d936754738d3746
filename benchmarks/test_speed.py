"""Time each workload, interleaved with its peers and its floor, once the answers agree."""

import time

import pytest

import jitsparse as js

from .race import PAUSE, Race
from .table import WORKLOADS

ROUNDS = 15


@pytest.mark.parametrize("title", WORKLOADS)
def test_workload(benchmark, title):
    workload = WORKLOADS[title](scale=1)
    ours, results = workload.ours(), []
    peers, floor = Race(workload.peers(), leaders=1), Race({workload.floor_name: workload.floor()})

    def others():
        results.clear()
        peers.round()
        floor.round()
        time.sleep(PAUSE)

    ours()
    benchmark.pedantic(lambda: results.append(ours()), setup=others, rounds=ROUNDS)
    benchmark.extra_info.update(
        title=title,
        threads=js.get_num_threads(),
        peers=peers.medians(),
        absent=workload.absent(),
        floor=floor.medians().popitem(),
    )
