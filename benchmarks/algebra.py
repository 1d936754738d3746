"""Sums, reductions and products of sparse matrices."""

import numpy as np
import scipy.sparse

import jitsparse as js

from .patterns import uniform
from .structure import Matrices, Matrix
from .workload import Workload, in_parts


class Add(Matrices):
    count = 2

    def ours(self):
        return lambda: js.add(*(x.tensor() for x in self.matrices))

    def scipy(self, _):
        """CSR +"""
        x, y = (x.coo().tocsr() for x in self.matrices)
        return lambda: x + y

    def tensorflow(self, tf):
        """sparse.add"""
        x, y = (x.in_tensorflow(tf) for x in self.matrices)
        return lambda: tf.sparse.add(x, y)


class Reduce(Matrices):
    floor_name = "read"
    answer = Workload.answer

    def ours(self):
        return lambda: js.reduce(self.x.tensor(), "sum", self.axis)

    def floor(self):
        return in_parts(np.max, *self.x.coords, self.x.values)

    def scipy(self, _):
        """CSR sum"""
        x = self.x.coo().tocsr()
        return lambda: x.sum(self.axis)

    def tensorflow(self, tf):
        """sparse.reduce_sum"""
        x = self.x.in_tensorflow(tf)
        return lambda: tf.sparse.reduce_sum(x, self.axis)


class Softmax(Matrices):
    def ours(self):
        return lambda: js.softmax(self.x.tensor())

    def tensorflow(self, tf):
        """sparse.softmax"""
        x = self.x.in_tensorflow(tf)
        return lambda: tf.sparse.softmax(x)


class Bags(Workload):
    """Rows of 30 ids each, and a table with a row for every id."""

    LENGTH = 30

    def __init__(self, scale, width=(), **options):
        super().__init__(scale, **options)
        self.rows, self.size = self.scaled(100_000), self.scaled(200_000)
        self.table = self.numbers((self.size, *width))
        self.ids = np.sort(self.random.integers(self.size, size=(self.rows, self.LENGTH))).ravel()
        self.owners, self.places = np.divmod(np.arange(len(self.ids)), self.LENGTH)

    def floor(self):
        return in_parts(np.max, self.table, self.ids)

    def matrix(self, values):
        return Matrix((self.owners, self.ids), values, (self.rows, self.size), self.index)


class Embedding(Bags):
    def __init__(self, scale, **options):
        super().__init__(scale, (64,), **options)
        self.x = Matrix((self.owners, self.places), self.ids, (self.rows, self.LENGTH), self.index)

    def ours(self):
        return lambda: js.embedding_lookup(self.table, self.x.tensor())

    def scipy(self, _):
        """CSR @"""
        x = self.matrix(np.full(len(self.ids), 1 / self.LENGTH, self.dtype)).coo().tocsr()
        return lambda: x @ self.table

    def tensorflow(self, tf):
        """embedding_lookup_sparse"""
        table, ids = tf.constant(self.table), self.x.in_tensorflow(tf)
        return lambda: tf.nn.embedding_lookup_sparse(table, ids, None, allow_fast_lookup=True)

    def torch(self, torch):
        """embedding_bag"""
        ids, table = torch.from_numpy(self.ids), torch.from_numpy(self.table)
        offsets = torch.arange(0, len(ids), self.LENGTH)
        return lambda: torch.nn.functional.embedding_bag(ids, table, offsets, mode="mean")


class Matmul(Bags):
    def __init__(self, scale, width=(), **options):
        super().__init__(scale, width, **options)
        if self.pattern is not uniform:
            cells = self.pattern(self.random, (self.rows, self.size), len(self.ids))
            self.owners, self.ids = np.divmod(np.sort(cells), self.size)
        self.x = self.matrix(self.numbers(len(self.ids)))

    def ours(self):
        return lambda: self.x.tensor() @ self.table

    def csr(self):
        """With its repeats."""
        (rows, columns), shape = self.x.coords, self.x.shape
        offsets = rows.searchsorted(np.arange(shape[0] + 1)).astype(self.index)
        return scipy.sparse.csr_array((self.x.values, columns, offsets), shape)

    def scipy(self, _):
        """CSR @"""
        x = self.csr()
        return lambda: x @ self.table

    def sparse_dot_mkl(self, mkl):
        """dot_product_mkl"""
        x = self.csr()
        return lambda: mkl.dot_product_mkl(x, self.table)

    def torch(self, torch):
        """embedding_bag"""
        x, shape = self.csr(), (self.rows, *self.table.shape[1:])
        arrays = x.indices, self.table.reshape(self.size, -1), x.indptr[:-1], x.data
        *inputs, weights = map(torch.from_numpy, arrays)
        bag = torch.nn.functional.embedding_bag
        return lambda: bag(*inputs, mode="sum", per_sample_weights=weights).reshape(shape)

    def tensorflow(self, tf):
        """sparse_dense_matmul"""
        x, table = self.x.in_tensorflow(tf), tf.constant(self.table.reshape(self.size, -1))
        shape = self.rows, *self.table.shape[1:]
        return lambda: tf.reshape(tf.sparse.sparse_dense_matmul(x, table), shape)
