"""Fill the table of docs/accelerate.md: ``python -m benchmarks.programs [NAME ...]``.

Each script runs in two fresh processes that take turns, one of them under ``python -m jitsparse``.
Run `jitsparse.precompile` first, or the first pass includes compiling. With ``BENCHMARK_SCALE``
the table is only printed.
"""

import ast
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from ..pages import read_table, write_table

PAGE, SCRIPTS = "docs/accelerate.md", Path(__file__).with_name("scripts")
HEADER = "Program", "Alone, s", "Gain", "On the first pass"
NEED_DATA = "graph_ranks", "neighbours", "graph_algebra", "similarity"
NAMES = (
    *("single_cell", "multigrid", "finite_elements", "text", "grid_search"),
    *("truncated_svd", "nmf", "classifiers", "ridge", "pca", "scalers", *NEED_DATA),
)
_BUDGET, _MOST_PASSES = 8, 6  # Seconds for a program's later passes, of which it gets at least one.
_SPIN = 0.15  # Seconds in which the other process's BLAS threads go to sleep.


def one_pass(process):
    time.sleep(_SPIN)
    print(file=process.stdin, flush=True)
    if not (line := process.stdout.readline()):
        raise subprocess.CalledProcessError(process.wait(), process.args)
    return json.loads(line)


def measure(name):
    """The seconds of each pass, alone and accelerated. The answers must agree."""

    def start(*runner):
        command = [sys.executable, *runner, SCRIPTS / f"{name}.py", "--repeat"]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    passes = []
    with start() as alone, start("-m", "jitsparse") as accelerated:
        for process in alone, accelerated:
            process.stdout.readline()  # It has made its data.
        while len(passes) < 2 or (len(passes) < _MOST_PASSES and np.sum(passes[1:]) < _BUDGET):
            (theirs, expected), (ours, found) = one_pass(alone), one_pass(accelerated)
            # Iterations amplify rounding, so programs return figures that it leaves nearly alone.
            np.testing.assert_allclose(found, expected, rtol=5e-3, atol=1e-9, err_msg=name)
            passes.append((theirs, ours))
    return passes


def title(name):
    return ast.get_docstring(ast.parse((SCRIPTS / f"{name}.py").read_text("utf-8")))


def main(names):
    rows = {cells[0]: cells for cells in read_table(PAGE, "programs")}
    for name in names:
        if name in NEED_DATA and "JITSPARSE_DATA" not in os.environ:
            continue
        first, *later = measure(name)
        theirs, ours = map(statistics.median, zip(*later, strict=True))
        cells = f"{theirs:.2f}", f"**{theirs / ours:.2f}x**", f"{first[0] / first[1]:.2f}x"
        rows[title(name)] = title(name), *cells
        print(name, *cells, flush=True)
    if "BENCHMARK_SCALE" not in os.environ:
        write_table(PAGE, "programs", HEADER, [rows[t] for t in map(title, NAMES) if t in rows])


main(sys.argv[1:] or NAMES)
