"""A pytest plugin that runs any tests with `accelerate` on at every size.

The run fails if a name in the table whose owner is ``--served`` was never served. The methods'
owner is ``scipy.sparse``.
"""

import pytest

import jitsparse as js
from jitsparse._accelerate.table import FUNCTIONS, METHODS

_usage, _served = js.accelerate(min_entries=0), set()
_ROWS = [(row.owner, row.name) for row in FUNCTIONS] + [("scipy.sparse", m.name) for m in METHODS]


def pytest_addoption(parser):
    parser.addoption("--served", action="append", default=[], choices={at for at, _ in _ROWS})


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    _served.update(node.workeroutput["served"])


def pytest_sessionfinish(session):
    _served.update(_usage.calls)
    owners = session.config.getoption("served") or ["scipy.sparse"]
    if hasattr(session.config, "workeroutput"):
        session.config.workeroutput["served"] = list(_served)
    elif never := {name for owner, name in _ROWS if owner in owners} - _served:
        print(f"\nnever served: {', '.join(sorted(never))}")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
