"""PageRank on the graph of users and books, in plain SciPy. Run it with and without jitsparse:

python benchmarks/pagerank.py FILE.npz
python -m jitsparse benchmarks/pagerank.py FILE.npz
"""

import sys
import time

import numpy as np
import scipy.sparse

read = scipy.sparse.csr_array(scipy.sparse.load_npz(sys.argv[1]), dtype=float)
links = scipy.sparse.block_array([[None, read], [read.T, None]], format="csr")
degrees = np.maximum(links.sum(axis=1), 1)
rank = np.full(len(degrees), 1 / len(degrees))
seconds = []
for _ in range(500):
    start = time.perf_counter()
    rank = 0.85 * (links.T @ (rank / degrees))
    rank += (1 - rank.sum()) / len(rank)
    seconds.append(time.perf_counter() - start)
print(f"{sum(seconds):.3f} s in all, {np.median(seconds) * 1000:.2f} ms an iteration")
print(f"top nodes {np.argsort(-rank)[:5]}, greatest rank {rank.max():.12e}")
