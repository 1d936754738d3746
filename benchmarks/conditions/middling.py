"""SciPy's calls in a loop on 20,000 to 1.5M entries, and what `accelerate` gains them."""

import numpy as np

from ..matrices import stencil, words
from .measure import gain_by_accelerate, times

SIZES = 20_000, 100_000, 500_000, 1_500_000
HEADER = "Call", "Matrix", *(f"{n:,}" for n in SIZES)
MATRICES = {
    "5-point mesh": lambda n, seed: stencil(n, 2, seed),
    "27-point mesh": lambda n, seed: stencil(n, 3, seed),
    "word counts": words,
}


def calls(a, b):
    """`b` is another matrix of the kind and shape of `a`."""
    random, (rows, columns) = np.random.default_rng(0), a.shape
    x, y, table = random.random(columns), random.random(rows), random.random((columns, 10))
    others, ids = random.random((rows, 10)), random.permutation(rows)[::2]
    return {
        "`A @ x`": lambda: a @ x,
        "`A.T @ y`": lambda: a.T @ y,
        "`A @ X`, 10 columns": lambda: a @ table,
        "`A.T @ Y`, 10 columns": lambda: a.T @ others,
        "`A.sum(axis=1)`": lambda: a.sum(axis=1),
        "`A + B`": lambda: a + b,
        "`A[rows]`, half of them": lambda: a[ids],
    }


def rows():
    found = {}
    for kind, make in MATRICES.items():
        for n in SIZES:
            for name, call in calls(make(n, 0), make(n, 1)).items():
                found.setdefault(name, {}).setdefault(kind, []).append(gain_by_accelerate(call))
    for name, by_kind in found.items():
        for kind, gains in by_kind.items():
            yield name, kind, *map(times, gains)
