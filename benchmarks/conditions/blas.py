"""Loops in which sparse products and BLAS take turns, and what `accelerate` gains them."""

import numpy as np
import scipy.linalg
import scipy.sparse.linalg

from ..matrices import stencil
from .measure import gain_by_accelerate, times

HEADER = "Loop", "Gain"
SPIN = 0.15  # Seconds after which OpenBLAS's own threads have gone to sleep.


def loops():
    random = np.random.default_rng(0)
    for n in 500, 20_000, 7_000_000:
        b = random.random((a := stencil(n, 2, seed=None)).shape[0])
        yield (
            f"SciPy's `cg`, 30 iterations on {n:,} entries",
            lambda a=a, b=b: scipy.sparse.linalg.cg(a, b, rtol=0, maxiter=30)[0],
        )
    x, dense = np.ones((m := stencil(1_800_000, 2)).shape[0]), random.random((1500, 1500))
    small, v = dense[:300, :300].copy(), np.ones((few := stencil(20_000, 2)).shape[0])
    yield (
        "A 300 x 300 dense product, then three `A @ x` of 1.8M entries",
        lambda: (small @ small, m @ x, m @ x, m @ x)[-1],
    )
    # One small sparse product is enough to move BLAS to our helpers.
    yield (
        "20 dense products of 300 x 300",
        lambda: [few @ v, *(small @ small for _ in range(20))][-1],
    )
    yield "A dense product of 1500 x 1500", lambda: (few @ v, dense @ dense)[-1]
    yield "QR of 1500 x 300", lambda: (few @ v, scipy.linalg.qr(dense[:, :300], mode="r")[0])[-1]
    yield "LU of 1500 x 1500", lambda: (few @ v, scipy.linalg.lu_factor(dense)[0])[-1]


def rows():
    for name, loop in loops():
        yield name, times(gain_by_accelerate(loop, pause=SPIN, burst=0.1))
