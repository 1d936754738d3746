"""Contracting a tensor of three axes."""

import gzip
import os
from pathlib import Path

import numpy as np
import scipy.sparse

import jitsparse as js

from .workload import Workload, in_parts


def wn18rr():
    """Head, relation and tail of each triple, from `JITSPARSE_DATA`; or as many at random."""
    if not (folder := os.environ.get("JITSPARSE_DATA")):
        return np.random.default_rng(0).integers((40_559, 11, 40_559), size=(86_835, 3)).T
    with gzip.open(Path(folder, "tensor", "wn18rr-train.tsv.gz"), "rt") as lines:
        heads, relations, tails = np.array([line.split() for line in lines]).T
    heads, tails = np.unique([heads, tails], return_inverse=True)[1].reshape(2, -1)
    return np.stack([heads, np.unique(relations, return_inverse=True)[1], tails])


class Mttkrp(Workload):
    """The step of a CP factorisation that takes its time. All sides start from sorted entries."""

    SUBSCRIPTS, RANK = "ijk,jr,kr->ir", 32

    def __init__(self, scale, **options):
        super().__init__(scale, **options)
        triples = wn18rr().astype(self.index)
        shape, triples = triples.max(axis=1) + 1, triples[:, : self.scaled(triples.shape[1])]
        values = self.numbers(triples.shape[1])
        self.x = js.coalesce(js.SparseTensor.from_coords(triples, values, shape))
        self.factors = [self.numbers((side, self.RANK)) for side in shape[1:]]

    def ours(self):
        return lambda: js.einsum(self.SUBSCRIPTS, self.x, *self.factors)

    def floor(self):
        return in_parts(np.max, *self.x.coords, self.x.values, self.factors[1])

    def scipy(self, _):
        """take and @"""
        (i, j, k), (b, c), n = self.x.coords, self.factors, self.x.nnz
        owners = scipy.sparse.csr_array((self.x.values, (i, np.arange(n))), (self.x.shape[0], n))

        def call():
            products = b.take(j, axis=0)
            products *= c.take(k, axis=0)
            return owners @ products

        return call

    def sparse(self, sparse):
        """einsum"""
        x = sparse.COO(np.stack(self.x.coords), self.x.values, self.x.shape)
        return lambda: sparse.einsum(self.SUBSCRIPTS, x, *self.factors).todense()
