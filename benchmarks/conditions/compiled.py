"""Sparse matrices in a user's `@njit` function, beside what the user would do otherwise."""

import numba
import numpy as np
import scipy.sparse

import jitsparse.numba

from ..race import hot_seconds, race
from .measure import LOOP_ROUNDS, assert_close, ratio

HEADER = "In a function under `@njit`", "Beside", "Microseconds", "Theirs", "Ratio"


def _powers(m, x):
    for _ in range(2000):
        x = m @ x
    return x


def _sweep(m, x):
    out = np.zeros(len(x))
    for i in range(len(x)):
        columns, values = jitsparse.numba.row(m, i)
        for at in range(len(columns)):
            out[i] += values[at] * x[columns[at]]
    return out


def _sweep_arrays(data, indices, indptr, x):
    out = np.zeros(len(x))
    for i in range(len(x)):
        for at in range(indptr[i], indptr[i + 1]):
            out[i] += data[at] * x[indices[at]]
    return out


def _averages(side):
    """Five entries a row, which add up to 1."""
    random = np.random.default_rng(0)
    rows = np.arange(5 * side, dtype=np.int32) // 5
    columns = random.integers(side, size=5 * side, dtype=np.int32)
    return scipy.sparse.csr_array((np.full(5 * side, 0.2), (rows, columns))), random.random(side)


def contests():
    powers, sweep, sweep_arrays = map(numba.njit, (_powers, _sweep, _sweep_arrays))
    first = numba.njit(lambda m: m.data[0])
    of_three = numba.njit(lambda data, indices, indptr: data[0])
    (m, x), (large, y) = _averages(800), _averages(20_000)
    plain, by_hand = "the same, undecorated", "its three arrays"
    yield "2,000 products, 4,000 entries", plain, lambda: powers(m, x), lambda: _powers(m, x)
    yield (
        "2,000 products, 100,000 entries",
        plain,
        lambda: powers(large, y),
        lambda: _powers(large, y),
    )
    yield (
        "Passing a CSR array",
        by_hand,
        lambda: np.float64(first(m)),
        lambda: np.float64(of_three(m.data, m.indices, m.indptr)),
    )
    yield (
        "`row` in a loop, 100,000 entries",
        by_hand,
        lambda: sweep(large, y),
        lambda: sweep_arrays(large.data, large.indices, large.indptr, y),
    )


def rows():
    for name, peer, *calls in contests():
        assert_close(*(call() for call in calls))
        ours, theirs = race(dict(enumerate(calls)), LOOP_ROUNDS, hot_seconds).values()
        yield name, peer, f"{ours * 1e6:,.1f}", f"{theirs * 1e6:,.1f}", ratio(ours, theirs)
