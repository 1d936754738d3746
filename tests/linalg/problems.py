"""Small systems on which each solver converges."""

import numpy as np
import scipy.sparse

SQUARE = "cg", "bicgstab", "minres", "gmres"
LEAST_SQUARES = "lsqr", "lsmr"


def mesh(side, dtype=float):
    """Hermitian, positive definite, and on five diagonals."""
    hop = -np.exp(0.3j) if np.dtype(dtype).kind == "c" else -1
    line = scipy.sparse.diags_array(
        [hop, 2.05, np.conj(hop)], offsets=[-1, 0, 1], shape=(side,) * 2
    )
    return scipy.sparse.csr_array(scipy.sparse.kronsum(line, line), dtype=dtype)


def vector(size, dtype=float, seed=0):
    parts = np.random.default_rng(seed).standard_normal((2, size))
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def scattered(shape, per_row, dtype=float):
    m = scipy.sparse.random_array(shape, density=per_row / shape[1], format="csr", rng=0)
    m.data = vector(m.nnz, dtype)
    return m


def system(name, kind="mesh", dtype=float, side=17):
    """A matrix that suits the solver, and a right-hand side."""
    A, size = mesh(side, dtype), side**2
    if kind == "long rows":
        half = scattered(A.shape, 8, dtype) / 16
        A = (A + half + half.T.conj() + scipy.sparse.eye_array(size) / 2).astype(dtype).tocsr()
    elif kind == "shuffled":
        order = np.random.default_rng(0).permutation(size)
        A = A[order][:, order]
    if name in ("bicgstab", "gmres"):
        A = (A + scipy.sparse.triu(A, 1) / 4 - scipy.sparse.tril(A, -1) / 4).tocsr()
    elif name in LEAST_SQUARES:
        A = (A + 2 * scipy.sparse.eye_array(size, dtype=dtype)).tocsr()[:, :-side]
    return A.astype(dtype), vector(size, dtype)
