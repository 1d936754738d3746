"""Running scripts in real subprocesses."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import jitsparse as js

PACKAGE = Path(js.__file__).parent
_SETTINGS = ("JITSPARSE_NUM_THREADS", "NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "JITSPARSE_CACHE")


def start(script, root=PACKAGE.parent, before="", **variables):
    """Start `script` on the package in `root`. A variable set to None is removed.

    The line `before` runs before the package is imported.
    """
    environment = {**os.environ, **dict.fromkeys(_SETTINGS), "PYTHONPATH": root, **variables}
    return subprocess.Popen(
        [
            sys.executable,
            "-P",
            "-c",
            f"{before}\nimport numpy as np, jitsparse as js\n" + textwrap.dedent(script),
        ],
        env={name: str(value) for name, value in environment.items() if value is not None},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    """What the script printed. It must succeed."""
    try:
        output, errors = process.communicate(timeout=240)
    finally:
        process.kill()
    assert process.returncode == 0, errors
    return output.strip()


def run(script, **options):
    return finish(start(script, **options))
