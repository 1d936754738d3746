"""The worst that `accelerate` does to each call at its default sizes, on one thread and on two."""

import math

import numpy as np
import scipy.sparse

import jitsparse as js

from ..race import hot_seconds

HEADER = "Call", "Worst on one thread", "Worst on two threads"
SIZES = 10, 3000, 30_000, 300_000, 1_300_000, 3_000_000
SLACK, MARGIN = 2e-6, 1.1
_LEAST_ROUNDS, _MOST_ROUNDS, _APART = 3, 40, 1.05


def matrices():
    """Pairs of one pattern: short rows at random, long rows at random, and a band."""
    random = np.random.default_rng(0)

    def scattered(n, per_row):
        side = max(n // per_row, 2 * int(n**0.5))
        coords = random.integers(side, size=(2, n), dtype=np.int32)
        return scipy.sparse.coo_array((random.random(n), coords), (side, side)).tocsr()

    def band(n, offsets):
        side = n // 5 + 4
        return scipy.sparse.diags_array(
            random.random((5, side)), offsets=offsets, shape=(side, side)
        ).tocsr()

    for n in SIZES:
        yield f"{n:,} in short rows", scattered(n, 8), scattered(n, 8)
        yield f"{n:,} in long rows", scattered(n, 300), scattered(n, 300)
        yield f"{n:,} in a band", band(n, [-2, -1, 0, 1, 2]), band(n, [-3, -1, 0, 1, 3])


def calls(a, b):
    side, coo = a.shape[0], scipy.sparse.coo_array((a.data, a.tocoo().coords), a.shape)
    vector, narrow, wide = np.ones(side), np.ones((side, 2)), np.ones((side, 16))
    ids = np.random.default_rng(0).permutation(side)[::2]
    transposed = a.T
    few = b[:, : side // 99 + 1]
    yield "`A @ x`", lambda: a @ vector
    yield "`A.T @ y`", lambda: transposed @ vector
    yield "`A @ X`, 2 columns", lambda: a @ narrow
    yield "`A.T @ Y`, 2 columns", lambda: transposed @ narrow
    yield "`A @ X`, 16 columns", lambda: a @ wide
    yield "`A.T @ Y`, 16 columns", lambda: transposed @ wide
    yield "`A @ B`", lambda: a @ few
    yield "`A + B`", lambda: a + b
    yield "`A + A`", lambda: a + a
    yield "`A.multiply(B)`", lambda: a.multiply(b)
    yield "`A.multiply(x)`", lambda: a.multiply(vector)
    for name in "tocsc", "tocoo", "eliminate_zeros", *["toarray"] * (side < 5000):
        yield f"`{name}`", lambda n=name: getattr(a, n)()
    for name in "tocsr", "tocsc", *["toarray"] * (side < 5000):
        yield f"COO's `{name}`", lambda n=name: getattr(coo, n)()
    for name in "sum", "mean", "max", "count_nonzero":
        for axis in 0, 1:
            yield f"`{name}({axis})`", lambda n=name, axis=axis: getattr(a, n)(axis)
    yield "`A[rows]`", lambda: a[ids]
    yield "`A[:, columns]`", lambda: a[:, ids]
    yield "`A[1:]`", lambda: a[1:]


def slowdown(call):
    """The best time with it on, less the slack, over the best time with it off.

    The worst of a thousand medians would show only the machine's noise. Noise never shortens a
    time, so the rounds go on for as long as the best times are still apart.
    """
    on = off = math.inf
    for round in range(_MOST_ROUNDS):
        off = min(off, hot_seconds(call))
        with js.accelerate():
            on = min(on, hot_seconds(call))
        if round >= _LEAST_ROUNDS - 1 and on - SLACK <= _APART * off:
            break
    return (on - SLACK) / off


def rows():
    found = {}
    for where, a, b in matrices():
        for name, call in calls(a, b):
            for threads in 1, 2:
                with js.num_threads(threads):
                    found.setdefault(name, {}).setdefault(threads, []).append(
                        (slowdown(call), where)
                    )
    for name, by_threads in found.items():
        worst = (max(cases) for cases in by_threads.values())
        yield name, *(f"**{r:.2f}**, {at}" if r > MARGIN else f"{r:.2f}" for r, at in worst)
