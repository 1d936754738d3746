"""The benchmarks' workloads, small, give the same answers here as in every installed peer."""

import pytest

from benchmarks.conditions import small
from benchmarks.table import WORKLOADS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("title", WORKLOADS)
def test_workload_agrees_with_its_peers(title):
    if not WORKLOADS[title](scale=0.02).peers():  # This compares the answers.
        pytest.skip("none of this workload's peers is installed")


def test_small_contests_agree_with_scipy():
    _, coo = next(small.matrices())
    for ours, theirs in small.contests(coo):
        small.assert_same(ours(), theirs())
