"""Time whole programs for the docs' table and chart: ``python -m benchmarks.programs [NAME ...]``.

Each script runs in two fresh processes that take turns, one of them under ``python -m jitsparse``.
Run `jitsparse.precompile` first, or the first pass includes compiling. With ``BENCHMARK_SCALE``
the figures are only printed.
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

from ..chart import draw
from ..pages import ROOT, read_table, write_table

PAGE, SCRIPTS = "docs/results.md", Path(__file__).with_name("scripts")
HEADER = "Program", "Alone, s", "Gain", "On the first pass"
NEED_DATA = "graph_ranks", "neighbours", "graph_algebra", "similarity"
NAMES = {
    "single_cell": "scanpy: single-cell analysis",
    "multigrid": "pyamg: 3-D Poisson problem",
    "finite_elements": "scikit-fem: finite elements",
    "graph_ranks": "scikit-network: PageRank",
    "graph_algebra": "SciPy: graph algebra",
    "text": "scikit-learn: TF-IDF and classifiers",
    "grid_search": "scikit-learn: grid search in 2 workers",
    "classifiers": "scikit-learn: classifiers on counts",
    "ridge": "scikit-learn: ridge regression",
    "truncated_svd": "scikit-learn: truncated SVD",
    "nmf": "scikit-learn: NMF",
    "pca": "scikit-learn: PCA",
    "scalers": "scikit-learn: scaling and normalising",
    "similarity": "scikit-learn: cosine similarity",
    "neighbours": "scikit-learn: nearest neighbours",
}
"""Each script, and its name in the chart."""
_BUDGET, _MOST_PASSES = 6, 6  # Seconds for a program's later passes, of which it gets at least one.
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


def publish(rows):
    """The programs that were not run keep their rows."""
    rows = {cells[0]: cells for cells in (*read_table(PAGE, "programs"), *rows)}
    found = {label: rows[title(name)] for name, label in NAMES.items() if title(name) in rows}
    write_table(PAGE, "programs", HEADER, found.values())
    gains = [(label, float(cells[2].strip("*x"))) for label, cells in found.items()]
    gains.sort(key=lambda pair: -pair[1])
    figure = draw(dict(gains), "times as fast as with SciPy alone")
    figure.savefig(ROOT / "docs" / "speed.png", dpi=110, metadata={"Software": None})


def gain(theirs, ours):
    return f"{theirs / ours:.2f}x" if round(theirs / ours, 2) >= 1 else f"**{theirs / ours:.2f}x**"


def main(names):
    if unknown := [name for name in names if name not in NAMES]:
        sys.exit(f"There is no program {unknown[0]!r}. Choose from: {', '.join(NAMES)}.")
    rows = []
    for name in names:
        if name in NEED_DATA and "JITSPARSE_DATA" not in os.environ:
            print(name, "is skipped: JITSPARSE_DATA is not set")
            continue
        first, *later = measure(name)
        theirs, ours = map(statistics.median, zip(*later, strict=True))
        cells = f"{theirs:.2f}", gain(theirs, ours), gain(*first)
        rows.append((title(name), *cells))
        print(name, *cells, flush=True)
    if rows and "BENCHMARK_SCALE" not in os.environ:
        publish(rows)


if __name__ == "__main__":
    main(sys.argv[1:] or NAMES)
