"""Label propagation, Laplacian, selection, `vstack`, `hstack`, `kron`, `setdiag`"""

import common
import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg
from scipy.sparse.csgraph import laplacian

read = sp.csr_array(common.books())
side = round(500 * common.SCALE**0.5)
line = sp.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(side, side), format="csr")


def work():
    random = np.random.default_rng(0)
    links = sp.block_array([[None, read], [read.T, None]], format="csr")
    links.setdiag(1)
    walk = sp.diags_array(1 / links.sum(axis=1)) @ links
    labels = seeds = np.eye(10)[random.integers(10, size=links.shape[0])]
    for _ in range(10):
        labels = 0.8 * (walk @ labels) + 0.2 * seeds
    normed = laplacian(links, normed=True).tocsr()
    busy = (links > 0).sum(axis=1) > 5
    core = links[busy][:, busy]
    tall, wide = sp.vstack([links, walk, normed] * 2), sp.hstack([links, walk, normed] * 2)
    grid = sp.kron(line, line, format="csr")
    norms = [scipy.sparse.linalg.norm(m) for m in (tall, wide, grid, core)]
    return labels.max(axis=0), norms, normed.diagonal().sum()


common.run(work)
