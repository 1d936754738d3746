"""The benchmarks' workloads, small, give the same answers here as in every installed peer."""

import pytest

from benchmarks.table import WORKLOADS


@pytest.mark.parametrize("title", WORKLOADS)
def test_workload_agrees_with_its_peers(title):
    workload = WORKLOADS[title](scale=0.02)
    calls = list(filter(None, map(workload.peer, workload.peer_modules())))
    if not calls:
        pytest.skip("none of this workload's peers is installed")
    ours = workload.ours()()
    for call in calls:
        workload.assert_same(ours, call())
