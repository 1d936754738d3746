"""A pytest plugin that runs any tests with `accelerate` on at every size.

The run fails if a listed method was never served.
"""

import pytest

import jitsparse as js
from jitsparse._accelerate.table import METHODS

_usage, _served = js.accelerate(min_entries=0), set()


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    _served.update(node.workeroutput["served"])


def pytest_sessionfinish(session):
    _served.update(_usage.calls)
    if hasattr(session.config, "workeroutput"):
        session.config.workeroutput["served"] = list(_served)
    elif never := {method.name for method in METHODS} - _served:
        print(f"\nnever served: {', '.join(sorted(never))}")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
