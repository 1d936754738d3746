"""Small and real matrices, given to both sides as SciPy's: microseconds here, and in SciPy."""

import math
import os
from pathlib import Path

import numpy as np
import scipy.io
import scipy.sparse

import jitsparse as js

from ..race import hot_seconds, race
from .measure import ROUNDS, assert_close

HEADER = (
    "Matrix",
    "COO to CSR",
    "CSR to CSC",
    "To dense",
    "COO @ vector",
    "CSR @ vector",
    "Row sums",
)
SLACK = 20e-6  # A loss of more seconds than this is in bold.
_DENSE_CELLS = 2e8


def matrices():
    random = np.random.default_rng(0)
    for n in (1000, 10_000, 100_000, 1_000_000):
        side = 4 * math.isqrt(n)
        entries = random.random(n, np.float32), random.integers(side, size=(2, n), dtype=np.int32)
        yield f"{n:,} shuffled", scipy.sparse.coo_array(entries, (side, side))
    if folder := os.environ.get("JITSPARSE_DATA"):
        for pattern, load in ("*.mtx", scipy.io.mmread), ("*.npz", scipy.sparse.load_npz):
            for path in sorted(Path(folder).rglob(pattern)):
                coo = scipy.sparse.coo_array(load(path))
                coo.has_canonical_format = False  # Neither side is told.
                yield f"{path.stem}, {coo.nnz:,}", coo


def contests(coo):
    """For each column, our call and SciPy's."""
    csr, vector = coo.tocsr(), np.linspace(0, 1, coo.shape[1]).astype(coo.dtype)
    yield lambda: js.to_scipy(coo, "csr"), coo.tocsr
    yield lambda: js.to_scipy(csr, "csc"), csr.tocsc
    yield (lambda: js.to_dense(coo), coo.toarray) if math.prod(coo.shape) < _DENSE_CELLS else None
    yield lambda: js.matmul(coo, vector), lambda: coo @ vector
    yield lambda: js.matmul(csr, vector), lambda: csr @ vector
    yield lambda: js.reduce(coo, "sum", 1), lambda: coo.sum(1)


def _cell(contest):
    if contest is None:
        return ""
    assert_close(*(call() for call in contest))
    ours, theirs = race(dict(enumerate(contest)), 2 * ROUNDS, hot_seconds).values()
    text = f"{ours * 1e6:.0f} / {theirs * 1e6:.0f}"
    return f"**{text}**" if ours > theirs + SLACK else text


def rows():
    for name, coo in matrices():
        yield name, *map(_cell, contests(coo))
