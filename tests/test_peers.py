"""The benchmarks' workloads, small, give the same answers here as in every installed peer."""

import pytest

import jitsparse as js
from benchmarks.conditions import middling, overhead, small
from benchmarks.conditions.measure import assert_close
from benchmarks.table import WORKLOADS

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("title", WORKLOADS)
def test_workload_agrees_with_its_peers(title):
    if not WORKLOADS[title](scale=0.02).peers():  # This compares the answers.
        pytest.skip("none of this workload's peers is installed")


def test_small_contests_agree_with_scipy():
    _, coo = next(small.matrices())
    for ours, theirs in small.contests(coo):
        assert_close(ours(), theirs())
    for ours, theirs, _ in overhead.own_functions().values():
        assert_close(ours(), theirs())


@pytest.mark.parametrize("kind", middling.MATRICES)
def test_middling_calls_are_served_and_agree_with_scipy(kind):
    pair = (middling.MATRICES[kind](middling.SIZES[0], seed) for seed in (0, 1))
    for name, call in middling.calls(*pair).items():
        with js.accelerate() as usage:
            ours = call()
        is_left = name == "`A.T @ Y`, 10 columns"  # So few entries do not repay private totals.
        assert len(set(usage.calls) - {"transpose"}) == (0 if is_left else 1), name
        assert_close(ours, call())
