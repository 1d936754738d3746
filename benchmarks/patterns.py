"""Where the entries of a workload lie: each pattern gives `n` flat positions in `shape`."""

import math

import numpy as np


def uniform(random, shape, n):
    return random.integers(math.prod(shape), size=n)


def _in_rows(rows, random, shape):
    width = math.prod(shape[1:])
    return rows * width + random.integers(width, size=len(rows))


def zipf_rows(random, shape, n):
    """Row r has a share in proportion to 1 / r."""
    return _in_rows((shape[0] ** random.random(n)).astype(np.int64) - 1, random, shape)


def one_heavy_row(random, shape, n):
    rows = np.where(random.random(n) < 0.5, shape[0] // 3, random.integers(shape[0], size=n))
    return _in_rows(rows, random, shape)


def corner(random, shape, n):
    """In the first hundredth of every axis."""
    return np.ravel_multi_index([random.integers(side // 100 + 1, size=n) for side in shape], shape)


def descending(random, shape, n):
    return np.sort(uniform(random, shape, n))[::-1].copy()


def all_equal(random, shape, n):
    return np.full(n, math.prod(shape) // 3)


SKEWED = {
    "Zipf rows": zipf_rows,
    "half in one row": one_heavy_row,
    "one corner": corner,
    "reversed": descending,
    "all equal": all_equal,
}
