"""The worst that `accelerate` does to each call at its default sizes, on one thread and on two."""

import math

import numpy as np
import scipy.sparse

import jitsparse as js

from ..race import hot_seconds

HEADER = "Call", "Slowdown", "Entries"
SIZES = 10, 3000, 10_000, 30_000, 100_000, 300_000, 1_300_000, 3_000_000
SLACK, MARGIN = 0.7e-6, 1 / 0.9
_LEAST_ROUNDS, _MOST_ROUNDS, _APART = 2, 25, 1.05


def matrices():
    """Pairs of one shape: rows at random, a band, and lopsided ones."""
    random = np.random.default_rng(0)

    def scattered(n, shape):
        coords = [random.integers(side, size=n, dtype=np.int32) for side in shape]
        return scipy.sparse.coo_array((random.random(n), coords), shape).tocsr()

    def square(n, per_row):
        return (max(n // per_row, 2 * int(n**0.5)),) * 2

    def band(n, offsets):
        side = n // 5 + 4
        return scipy.sparse.diags_array(
            random.random((5, side)), offsets=offsets, shape=(side, side)
        ).tocsr()

    for n in SIZES:
        shapes = {"short rows": square(n, 8), "long rows": square(n, 300)}
        if n in SIZES[1::2]:
            shapes |= {"one row": (1, 2 * n), "one column": (2 * n, 1)}
        for name, shape in shapes.items():
            yield f"{n:,} in {name}", scattered(n, shape), scattered(n, shape)
        yield f"{n:,} in a band", band(n, [-2, -1, 0, 1, 2]), band(n, [-3, -1, 0, 1, 3])
        if n in SIZES[1::2]:
            shape = square(n, 8)
            yield f"none beside {n:,}", scattered(0, shape), scattered(n, shape)
            yield f"10 beside {n:,}", scattered(10, shape), scattered(n, shape)
            yield f"{n:,} beside 10", scattered(n, shape), scattered(10, shape)


def calls(a, b):
    (rows, columns), coo = a.shape, scipy.sparse.coo_array((a.data, a.tocoo().coords), a.shape)
    x, narrow, wide = (np.ones((columns, *width)) for width in ((), (2,), (16,)))
    y, left_narrow, left_wide = (np.ones((rows, *width)) for width in ((), (2,), (16,)))
    row_ids, column_ids = (np.random.default_rng(0).permutation(side)[::2] for side in a.shape)
    transposed, right = a.T, b.T.tocsr()
    few, query, fits = right[:, : rows // 99 + 1], a[:1], rows * columns < 25e6
    yield "`A @ x`", lambda: a @ x
    yield "`A.T @ y`", lambda: transposed @ y
    yield "`A @ X`, 2 columns", lambda: a @ narrow
    yield "`A.T @ Y`, 2 columns", lambda: transposed @ left_narrow
    yield "`A @ X`, 16 columns", lambda: a @ wide
    yield "`A.T @ Y`, 16 columns", lambda: transposed @ left_wide
    if columns > 1 or rows < 10_000:  # The product of a column and a row is nearly dense.
        yield "`A @ B`", lambda: a @ few
    yield "`A[:1] @ B`", lambda: query @ right
    yield "`A + B`", lambda: a + b
    yield "`A + A`", lambda: a + a
    yield "`A.multiply(B)`", lambda: a.multiply(b)
    yield "`A.multiply(x)`", lambda: a.multiply(x)
    for name in "transpose", "tocsc", "tocoo", "eliminate_zeros", *["toarray"] * fits:
        yield f"`{name}`", lambda n=name: getattr(a, n)()
    for name in "tocsr", "tocsc", *["toarray"] * fits:
        yield f"COO's `{name}`", lambda n=name: getattr(coo, n)()
    for name in "sum", "mean", "max", "count_nonzero":
        for axis in 0, 1:
            yield f"`{name}({axis})`", lambda n=name, axis=axis: getattr(a, n)(axis)
    yield "`A[rows]`", lambda: a[row_ids]
    yield "`A[:, columns]`", lambda: a[:, column_ids]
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
                    found.setdefault(name, []).append((slowdown(call), where))
    for name, cases in found.items():
        worst, where = max(cases)
        if worst > MARGIN:
            yield name, f"{worst:.2f}", where
