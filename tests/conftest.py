import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import jitsparse as js

# No deadline, because an example's first run may compile a kernel.
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
os.environ["MPLBACKEND"] = "agg"  # No test opens a window.
# A background job starts with Ctrl-C ignored, and the tests that interrupt would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def tf():
    return pytest.importorskip("tensorflow")


@pytest.fixture(scope="session")
def data():
    """The folder of real files, which belong to others and are no part of the project."""
    if not (folder := os.environ.get("JITSPARSE_DATA")):
        pytest.skip("set JITSPARSE_DATA to the folder of real data files")
    return Path(folder)


@pytest.fixture(params=[1, 2, 5], ids="{} threads".format)
def threads(request):
    with js.num_threads(request.param):
        yield request.param
