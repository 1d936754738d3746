"""pyamg on a 3-D Poisson problem: `cg`, `gmres`, set-up, solve"""

import common
import numpy as np
import pyamg
from scipy.sparse.linalg import cg, gmres

A = pyamg.gallery.poisson((round(100 * common.SCALE ** (1 / 3)),) * 3, format="csr")
b = np.random.default_rng(0).random(A.shape[0])


def work():
    np.random.seed(0)  # noqa: NPY002 (pyamg estimates spectral radii from random vectors.)
    plain, _ = cg(A, b, rtol=1e-6)
    restarted, _ = gmres(A, b, restart=20, maxiter=3)
    solved = pyamg.smoothed_aggregation_solver(A).solve(b, tol=1e-6, accel="cg")
    return plain.sum(), restarted.sum(), solved.sum()


common.run(work)
