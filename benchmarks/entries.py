"""Sorting and scattering the entries of a sparse tensor."""

import numpy as np
import scipy.sparse

import jitsparse as js

from .matrices import as_scipy, on_our_threads
from .workload import Workload, in_parts


class Entries(Workload):
    def __init__(self, scale, shape, presorted=False, **options):
        super().__init__(scale, **options)
        self.shape, n = tuple(self.scaled(side, 1 / len(shape)) for side in shape), self.scaled(5e6)
        cells = self.pattern(self.random, self.shape, n)
        coords = np.unravel_index(np.sort(cells) if presorted else cells, self.shape)
        self.coords = tuple(axis.astype(self.index) for axis in coords)
        self.values = self.numbers(n)

    def tensor(self):
        """A new tensor for every call, so that none profits from what another found out."""
        return js.SparseTensor.from_coords(self.coords, self.values, self.shape, validate=False)

    def coo(self):
        return scipy.sparse.coo_array((self.values, self.coords), self.shape)

    def table(self):
        return np.stack(self.coords, axis=1, dtype=np.int64)

    def torch_coo(self, torch):
        indices, values = torch.from_numpy(self.table().T.copy()), torch.from_numpy(self.values)
        return torch.sparse_coo_tensor(indices, values, self.shape, check_invariants=False)


class Coalesce(Entries):
    floor_name = "copy"

    def __init__(self, scale, shape, **options):
        super().__init__(scale, shape, **options)
        if len(shape) != 2:
            self.scipy = None

    def ours(self):
        return lambda: js.coalesce(self.tensor())

    def floor(self):
        return in_parts(np.copy, *self.coords, self.values)

    def answer(self, result):
        """Sorted cells and their sums: some peers merge repeats, and some leave them unordered."""
        if not isinstance(result, tuple):
            x = js.as_sparse(result)
            result = x.coords, x.values
        cells = np.ravel_multi_index(result[0], self.shape)
        assert (np.diff(cells) >= 0).all()
        starts = np.flatnonzero(np.diff(cells, prepend=-1))
        return [cells[starts], np.add.reduceat(result[1], starts)]

    def scipy(self, _):
        """tocsr"""
        return self.coo().tocsr

    def torch(self, torch):
        """coalesce"""
        return self.torch_coo(torch).coalesce

    def sparse(self, sparse):
        """COO"""
        coords = np.stack(self.coords, dtype=np.int64)
        return lambda: sparse.COO(coords, self.values, self.shape)


class ToCsr(Coalesce):
    def ours(self):
        return lambda: js.to_scipy(self.tensor(), "csr")

    def answer(self, result):
        return super().answer(as_scipy(result) if hasattr(result, "gb_obj") else result)

    def graphblas(self, graphblas):
        """from_coo"""
        build = on_our_threads(graphblas).Matrix.from_coo
        coords = [axis.astype(np.uint64) for axis in self.coords]
        options = {"nrows": self.shape[0], "ncols": self.shape[1], "dup_op": graphblas.binary.plus}
        return lambda: build(*coords, self.values, **options).wait()


class Reorder(Coalesce):
    def ours(self):
        return lambda: js.reorder(self.tensor())

    def numpy(self, np):
        """argsort"""

        def call():
            order = np.argsort(np.ravel_multi_index(self.coords, self.shape))
            return [axis.take(order) for axis in self.coords], self.values.take(order)

        return call

    def tensorflow(self, tf):
        """sparse.reorder"""
        x = tf.SparseTensor(self.table(), self.values, self.shape)
        return lambda: tf.sparse.reorder(x)


class ToDense(Entries):
    floor_name = "page faults"

    def ours(self):
        return lambda: js.to_dense(self.tensor())

    def floor(self):
        def touch():
            dense = np.zeros(self.shape, self.dtype)
            in_parts(lambda part: part[::1024].fill(1), dense.ravel())()
            return dense

        return touch

    def scipy(self, _):
        """toarray"""
        return self.coo().toarray

    def numpy(self, np):
        """add.at"""

        def call():
            dense = np.zeros(self.shape, self.dtype)
            np.add.at(dense.reshape(-1), np.ravel_multi_index(self.coords, self.shape), self.values)
            return dense

        return call

    def tensorflow(self, tf):
        """scatter_nd"""
        indices, values = tf.constant(self.table()), tf.constant(self.values)
        return lambda: tf.scatter_nd(indices, values, self.shape)

    def torch(self, torch):
        """to_dense"""
        return self.torch_coo(torch).to_dense
