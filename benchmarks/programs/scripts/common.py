"""The programs' data, and their clock. Nothing in this folder imports jitsparse."""

import json
import os
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import scipy.sparse

SCALE = float(os.environ.get("BENCHMARK_SCALE", "1"))


def run(work):
    """Print the seconds that `work` takes and the figures that it returns.

    With ``--repeat`` that is done for each line of input, so two processes can take turns.
    """
    warnings.simplefilter("ignore")  # Some programs stop after a fixed number of iterations.
    print("ready", flush=True)
    for _ in sys.stdin if "--repeat" in sys.argv else [None]:
        start = time.perf_counter()
        figures = work()
        seconds = time.perf_counter() - start
        print(json.dumps([seconds, np.hstack(figures).astype(float).tolist()]), flush=True)


def counts(rows, columns, per_row, groups=10, dtype=np.float64):
    """Counts as of words or genes, and each row's group. Each group favours some columns."""
    random = np.random.default_rng(0)
    labels = random.integers(groups, size=rows)
    lengths = np.maximum(random.lognormal(-0.125, 0.5, rows) * per_row, 1).astype(int)
    row = np.repeat(np.arange(rows, dtype=np.int32), lengths)
    ranks = ((columns / 20 + 1) ** random.random(len(row)) * 20).astype(np.int32) - 20
    is_own = random.random(len(row)) < 0.1 + 0.02 * labels[row]
    ranks = (ranks + is_own * (labels[row] + 1) * (columns // (groups + 1))) % columns
    column = random.permutation(columns).astype(np.int32)[ranks]
    return scipy.sparse.csr_matrix(
        (np.ones(len(row), dtype), (row, column)), (rows, columns)
    ), labels


def documents():
    """3M counts of words, as `CountVectorizer` gives them, and 20 topics."""
    return counts(round(30_000 * SCALE), round(50_000 * SCALE**0.5), 110, 20, np.int64)


def large_counts():
    """10M entries in float32, and 10 groups."""
    return counts(
        round(12_000 * SCALE**0.5), round(20_000 * SCALE**0.5), 1200 * SCALE**0.5, 10, "f"
    )


def books():
    """Users by the books that they read: Amazon-book, from the folder `JITSPARSE_DATA`."""
    path = Path(os.environ["JITSPARSE_DATA"], "interactions", "amazon-book.npz")
    m = scipy.sparse.csr_matrix(scipy.sparse.load_npz(path), dtype=float)
    return m[: round(m.shape[0] * SCALE)]
