"""Rearranging the entries of a matrix. They come sorted, as most of TensorFlow's ops need them."""

import numpy as np
import scipy.sparse

import jitsparse as js

from .workload import Workload, in_parts


class Matrix:
    """The same arrays in each library's container."""

    def __init__(self, coords, values, shape, index=np.int32):
        self.coords, self.values, self.shape = [a.astype(index) for a in coords], values, shape

    def tensor(self):
        """A new tensor for every call, so that none profits from what another found out."""
        return js.SparseTensor.from_coords(self.coords, self.values, self.shape, validate=False)

    def coo(self):
        return scipy.sparse.coo_array((self.values, self.coords), self.shape)

    def in_tensorflow(self, tf):
        return tf.SparseTensor(*self.tensor().to_value())


class Matrices(Workload):
    """A million entries in all, in `count` matrices with no index repeated."""

    floor_name = "copy"
    count = 1

    def __init__(self, scale, axis=None):
        super().__init__(scale)
        self.axis, shape = axis, (self.scaled(200_000), 100_000)
        self.matrices = []
        for _ in range(self.count):
            cells = np.unique(
                self.random.integers(np.prod(shape), size=self.scaled(1e6 / self.count))
            )
            values = self.random.random(len(cells), np.float32)
            self.matrices.append(Matrix(np.unravel_index(cells, shape), values, shape))
        self.x = self.matrices[0]

    def floor(self):
        return in_parts(np.copy, *(a for x in self.matrices for a in (*x.coords, x.values)))

    def answer(self, result):
        """Entries in row-major order, which some peers return and some do not."""
        x = js.as_sparse(result)
        order = np.lexsort(x.coords[::-1])
        return [x.dense_shape, x.indices[order], x.values[order]]


class Transpose(Matrices):
    def ours(self):
        return lambda: js.transpose(self.x.tensor())

    def scipy(self, _):
        """CSR transpose"""
        return self.x.coo().tocsr().transpose

    def tensorflow(self, tf):
        """sparse.transpose"""
        x = self.x.in_tensorflow(tf)
        return lambda: tf.sparse.transpose(x)


class Concat(Matrices):
    count = 2

    def ours(self):
        return lambda: js.concat([x.tensor() for x in self.matrices], self.axis)

    def scipy(self, _):
        """CSR vstack or CSC hstack"""
        xs = [x.coo().asformat("csc" if self.axis else "csr") for x in self.matrices]
        return lambda: (scipy.sparse.hstack if self.axis else scipy.sparse.vstack)(xs)

    def tensorflow(self, tf):
        """sparse.concat"""
        xs = [x.in_tensorflow(tf) for x in self.matrices]
        return lambda: tf.sparse.concat(self.axis, xs)


class FillEmptyRows(Matrices):
    def ours(self):
        return lambda: js.fill_empty_rows(self.x.tensor(), -1)

    def answer(self, result):
        return [*super().answer(result[0]), np.asarray(result[1])]

    def tensorflow(self, tf):
        """sparse.fill_empty_rows"""
        x = self.x.in_tensorflow(tf)
        return lambda: tf.sparse.fill_empty_rows(x, -1)
