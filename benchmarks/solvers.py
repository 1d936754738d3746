"""SciPy's solvers with `accelerate` and without, beside pyamg's and PETSc's where they import.

``python -m benchmarks.solvers [SOLVER ...]``; with no names it rewrites the table in the docs.
"""

import contextlib
import functools
import sys
import time
import warnings

import numpy as np
import scipy.sparse
import scipy.sparse.csgraph
import scipy.sparse.linalg as scipys
import scipy.spatial

import jitsparse as js

from .conditions.blas import SPIN
from .conditions.measure import times
from .matrices import stencil
from .pages import write_table
from .race import hot_seconds, race, seconds

SIZES = 10_000, 260_000
ITERATIONS, ROUNDS = 100, 5


def grid(unknowns):
    return stencil(5 * unknowns, 2, seed=None)


def triangles(unknowns):
    """The Laplacian of an irregular mesh, numbered by reverse Cuthill-McKee."""
    corners = scipy.spatial.Delaunay(np.random.default_rng(0).random((unknowns, 2))).simplices
    edges = corners.ravel(), np.roll(corners, 1, axis=1).ravel()
    links = scipy.sparse.csr_array((np.ones(corners.size), edges))
    order = scipy.sparse.csgraph.reverse_cuthill_mckee(links := links.maximum(links.T), True)
    links = links[order][:, order].sorted_indices()
    return scipy.sparse.csr_array(scipy.sparse.diags_array(links.sum(axis=1) + 1e-3) - links)


def calls(A):
    """SciPy's, for a fixed amount of work. Each returns what is compared."""
    random = np.random.default_rng(0)
    b, block = random.standard_normal(A.shape[0]), random.standard_normal((A.shape[0], 4))
    M, H = scipy.sparse.diags_array(1 / A.diagonal()), -8j * A
    fixed, exact = {"rtol": 0, "maxiter": ITERATIONS}, {"atol": 0, "btol": 0, "conlim": 0}
    return b, {
        "cg": lambda: scipys.cg(A, b, **fixed)[0],
        "cg, diagonal M": lambda: scipys.cg(A, b, M=M, **fixed)[0],
        "bicgstab": lambda: scipys.bicgstab(A, b, rtol=0, maxiter=ITERATIONS // 4)[0],
        "minres": lambda: scipys.minres(A, b, **fixed)[0],
        "gmres": lambda: scipys.gmres(A, b, rtol=0, restart=20, maxiter=ITERATIONS // 20)[0],
        "lsqr": lambda: scipys.lsqr(A, b, iter_lim=ITERATIONS, **exact)[0],
        "lsmr": lambda: scipys.lsmr(A, b, maxiter=ITERATIONS, **exact)[0],
        "expm_multiply": lambda: scipys.expm_multiply(H, b),
        "eigsh": lambda: scipys.eigsh(A, 4, v0=b, tol=0.01)[0],
        "svds": lambda: scipys.svds(A, 4, v0=b, tol=0.1)[1],
        "lobpcg": lambda: scipys.lobpcg(A, block.copy(), tol=1e-30, maxiter=10)[0],
    }


def pyamgs(name, A, b):
    from pyamg import krylov

    M = scipy.sparse.diags_array(1 / A.diagonal(), format="csr")
    solve = {
        "cg": functools.partial(krylov.cg, maxiter=ITERATIONS),
        "cg, diagonal M": functools.partial(krylov.cg, maxiter=ITERATIONS, M=M),
        "bicgstab": functools.partial(krylov.bicgstab, maxiter=ITERATIONS // 4),
        "gmres": functools.partial(krylov.gmres_mgs, restart=20, maxiter=ITERATIONS // 20),
    }.get(name)
    return solve and (lambda: solve(A, b, tol=0)[0])


def petscs(name, A, b):
    """On one process, with its matrix built beforehand."""
    from petsc4py import PETSc

    kinds = {"cg": "cg", "bicgstab": "bcgs", "minres": "minres", "gmres": "gmres", "lsqr": "lsqr"}
    if (kind := kinds.get(name.partition(",")[0])) is None:
        return None
    solver = PETSc.KSP().create()
    solver.setOperators(PETSc.Mat().createAIJ(A.shape, csr=(A.indptr, A.indices, A.data)))
    solver.setType(kind)
    solver.setGMRESRestart(20)
    solver.getPC().setType("jacobi" if "M" in name else "none")
    solver.setTolerances(0, 0, 1e300, ITERATIONS // (4 if name == "bicgstab" else 1))
    solver.setConvergenceTest(lambda solver, iteration, _: iteration >= solver.max_it)

    def solve():
        x = np.zeros_like(b)
        solver.solve(PETSc.Vec().createWithArray(b), PETSc.Vec().createWithArray(x))
        return x

    return solve


def cell(name, A, b, call):
    """SciPy's time over ours, and in brackets that of the fastest other peer."""
    rivals = {"SciPy": (contextlib.nullcontext, call), "jitsparse": (js.accelerate, call)}
    for peer in pyamgs, petscs:
        with contextlib.suppress(ImportError):
            if solve := peer(name, A, b):
                rivals[peer.__name__] = contextlib.nullcontext, solve
    # An unfinished solve amplifies rounding. SciPy's answer for the next floats shows by how much.
    other = call()
    b[:] = np.nextafter(b, np.inf)
    expected = call()
    allowed = max(1e-3 * np.linalg.norm(expected), 10 * np.linalg.norm(other - expected))
    for rival, (setting, solve) in rivals.items():
        with setting():
            assert np.linalg.norm(solve() - expected) < allowed, (name, rival)
    found = race(rivals, ROUNDS, functools.partial(_rested, is_short=len(b) < 50_000))
    ours, alone = found.pop("jitsparse"), found.pop("SciPy")
    return times(alone / ours) + (f" ({min(found.values()) / ours:.1f})" if found else "")


def _rested(rival, is_short):
    setting, call = rival
    time.sleep(SPIN)
    with setting():
        return hot_seconds(call, 0.02) if is_short else seconds(call)


def rows(names):
    problems = [(A := make(size), *calls(A)) for make in (grid, triangles) for size in SIZES]
    for name in names or problems[0][2]:
        row = f"`{name}`".replace(", diagonal M`", "`, diagonal `M`")
        cells = row, *(cell(name, A, b, own[name]) for A, b, own in problems)
        print(*cells, flush=True)
        yield cells


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "Exited")  # `lobpcg` is stopped early on purpose.
    table = list(rows(sys.argv[1:]))
    if not sys.argv[1:]:
        header = "Solver", *(f"{mesh}, {n:,}" for mesh in ("Grid", "Triangles") for n in SIZES)
        write_table("docs/results.md", "solvers", header, table)
