"""The CSR matrices that the workloads share, and each peer's container for them."""

import functools
import os
from pathlib import Path

import numpy as np
import scipy.sparse

import jitsparse as js


def _from_cells(random, rows, columns, shape, dtype):
    cells = js.coalesce(
        js.SparseTensor.from_coords((rows, columns), np.ones(len(rows), bool), shape)
    )
    return cells.with_values(1 - random.random(cells.nnz, dtype)).to_scipy("csr")


@functools.lru_cache(2)
def tall(scale, dtype=np.float32, seed=0):
    """200k x 100k, with 5M entries at random."""
    random, shape = np.random.default_rng(seed), (round(200_000 * scale), round(100_000 * scale))
    coords = (random.integers(side, size=round(5e6 * scale)) for side in shape)
    return _from_cells(random, *coords, shape, dtype)


@functools.lru_cache(2)
def counts(scale, dtype=np.float32, seed=0):
    """20k x 20k, with 20M entries. Some columns are far fuller than others, as words are."""
    random, side = np.random.default_rng(seed), round(20_000 * scale**0.5)
    shares, n = random.lognormal(0, 1, side), round(21.35e6 * scale)
    columns = np.repeat(np.arange(side), random.multinomial(n, shares / shares.sum()))
    return _from_cells(random, random.integers(side, size=n), columns, (side, side), dtype)


def amazon_book(scale):
    """Users by the books that they read, from the folder `JITSPARSE_DATA`; None without it."""
    if not (folder := os.environ.get("JITSPARSE_DATA")):
        return None
    m = scipy.sparse.load_npz(Path(folder, "interactions", "amazon-book.npz"))
    return scipy.sparse.csr_array(m, dtype=np.float32)[: round(m.shape[0] * scale)]


def mesh(scale):
    """The 16 entries of each element of a grid of 700 x 700 quadrilaterals, element by element."""
    side = round(700 * scale**0.5)
    first = (np.arange(side)[:, None] * (side + 1) + np.arange(side)).reshape(-1, 1)
    nodes = np.int32(first + np.array([0, 1, side + 2, side + 1]))
    coords = np.repeat(nodes, 4, axis=1).ravel(), np.tile(nodes, 4).ravel()
    values = np.random.default_rng(0).random(16 * side**2)
    return scipy.sparse.coo_array((values, coords), ((side + 1) ** 2,) * 2)


def shuffled_rows(m):
    """The same matrix with the entries of each row in random order."""
    random, rows = np.random.default_rng(1), js.as_sparse(m).coords[0]
    places = rows, random.integers(2**20, size=m.nnz, dtype=rows.dtype)
    order = js.reorder(
        js.SparseTensor.from_coords(places, np.arange(m.nnz), (m.shape[0], 2**20))
    ).values
    return scipy.sparse.csr_array((m.data[order], m.indices[order], m.indptr), m.shape)


def in_torch(torch, m):
    arrays = map(torch.from_numpy, (m.indptr, m.indices, m.data))
    make = torch.sparse_csr_tensor if m.format == "csr" else torch.sparse_csc_tensor
    return make(*arrays, m.shape, check_invariants=False)


def on_our_threads(graphblas):
    graphblas.ss.config["nthreads"] = js.get_num_threads()
    return graphblas


def in_graphblas(graphblas, m):
    return on_our_threads(graphblas).io.from_scipy_sparse(m)


def as_scipy(result):
    """Any peer's sparse result as CSR, and its dense result as an array."""
    if type(result).__module__.startswith("graphblas"):
        if result.ndim == 1:
            return result.to_dense(0)
        return scipy.sparse.csr_array(result.to_csr()[::-1], result.shape)
    if hasattr(result, "crow_indices") and "sparse" in str(result.layout):
        result = result.to_sparse_csr()
        arrays = result.values(), result.col_indices(), result.crow_indices()
        return scipy.sparse.csr_array(tuple(array.numpy() for array in arrays), result.shape)
    return scipy.sparse.csr_array(result) if scipy.sparse.issparse(result) else np.asarray(result)


def laplacian(scale):
    """The 7-point stencil on a grid of 100^3, in float64."""
    side = round(100 * scale ** (1 / 3))
    line = scipy.sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(side, side))
    return scipy.sparse.kronsum(scipy.sparse.kronsum(line, line), line, "csr")


def stencil(entries, dimensions, seed=0):
    """A grid with 5 points a row in 2 dimensions, or 27 in 3. With no seed, it is the Laplacian."""
    side = max(round((entries / (5 if dimensions == 2 else 27)) ** (1 / dimensions) + 0.5), 2)
    line = scipy.sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(side, side))
    if dimensions == 2:
        m = scipy.sparse.kronsum(line, line, "csr")
    else:
        m = scipy.sparse.kron(scipy.sparse.kron(line, line, "csr"), line, "csr")
    if seed is not None:
        m.data = np.random.default_rng(seed).random(m.nnz)
    return scipy.sparse.csr_array(m)


def words(entries, seed=0):
    """Counts in float64. Documents have about 60 distinct words, whose frequencies are Zipf's."""
    random, documents = np.random.default_rng(seed), entries // 60
    vocabulary = round(30 * entries**0.5)
    lengths = random.lognormal(0, 0.7, documents)
    rows = np.repeat(
        np.arange(documents), random.multinomial(entries * 4 // 3, lengths / lengths.sum())
    )
    ranks = (vocabulary ** random.random(len(rows))).astype(int) - 1
    columns = np.random.default_rng(0).permutation(vocabulary)[ranks]
    cells = np.int32(rows), np.int32(columns)
    return scipy.sparse.csr_array((np.ones(len(rows)), cells), (documents, vocabulary))


def lower_triangle(scale):
    """Of a graph with 2M edges among 200k shuffled nodes, whose degrees follow a power law."""
    random, nodes = np.random.default_rng(0), round(200_000 * scale)
    ranks = (nodes * random.random((2, round(2e6 * scale))) ** 3).astype(int)
    low, high = np.sort(random.permutation(nodes)[ranks], axis=0)
    m = _from_cells(random, high[low < high], low[low < high], (nodes, nodes), np.float32)
    m.data[:] = 1
    return m
