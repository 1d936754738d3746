"""scikit-fem in 2-D: assemble, `cg`, `gmres`, `eigsh`, pyamg"""

import common
import numpy as np
import pyamg
import skfem
from scipy.sparse.linalg import cg, eigsh, gmres
from skfem.models.poisson import laplace, mass, unit_load

points = np.linspace(0, 1, round(270 * common.SCALE**0.5))
mesh = skfem.MeshTri.init_tensor(points, points)


def work():
    np.random.seed(0)  # noqa: NPY002 (pyamg estimates spectral radii from random vectors.)
    basis = skfem.Basis(mesh, skfem.ElementTriP1())
    stiffness = laplace.assemble(basis) + mass.assemble(basis)
    A, b, _, _ = skfem.condense(stiffness, unit_load.assemble(basis), D=basis.get_dofs())
    plain, _ = cg(A, b, rtol=1e-8)
    restarted, _ = gmres(A, b, restart=20, maxiter=20)
    largest = eigsh(A, 3, v0=np.random.default_rng(0).random(len(b)), tol=1e-3)[0]
    solved = pyamg.smoothed_aggregation_solver(A).solve(b, tol=1e-8, accel="cg")
    return plain.sum(), restarted.sum(), largest, solved.sum()


common.run(work)
