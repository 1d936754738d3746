"""A forward and a backward pass, as in a graph network on users and books."""

import importlib

import numpy as np

import jitsparse as js

from .matrices import amazon_book, in_torch, tall
from .workload import Workload, in_parts

WIDTH = 64


class _BothWays(Workload):
    """The gradient of the result is given, so that no loss is timed."""

    def __init__(self, scale, **options):
        super().__init__(scale, **options)
        self.m = tall(scale) if (books := amazon_book(scale)) is None else books
        self.data = self.random.random((self.rows_of_data(), WIDTH), np.float32)
        self.gradient = self.random.random((self.m.shape[0], WIDTH), np.float32)

    def both_ways(self, forward):
        torch = importlib.import_module("torch")
        x, gradient = torch.from_numpy(self.data).requires_grad_(), torch.from_numpy(self.gradient)

        def call():
            result = forward(x)
            return result.detach(), *torch.autograd.grad(result, x, gradient)

        return call

    def floor(self):
        return in_parts(np.max, self.data)

    def answer(self, result):
        return [x.numpy() for x in result]


class ProductGradient(_BothWays):
    def rows_of_data(self):
        return self.m.shape[1]

    def ours(self):
        return self.both_ways(lambda x: js.matmul(self.m, x))

    def torch(self, torch):
        """sparse.mm"""
        m = in_torch(torch, self.m)
        return self.both_ways(lambda x: torch.sparse.mm(m, x))


class SegmentGradient(_BothWays):
    """A message for each entry, added up by user."""

    def rows_of_data(self):
        return self.m.nnz

    def ours(self):
        ids = self.m.tocoo().row.astype(np.int64)
        return self.both_ways(lambda x: js.segment_sum(x, ids, self.m.shape[0]))

    def torch(self, torch):
        """index_add_"""
        ids = torch.from_numpy(self.m.tocoo().row.astype(np.int64))
        return self.both_ways(lambda x: x.new_zeros(self.gradient.shape).index_add_(0, ids, x))
