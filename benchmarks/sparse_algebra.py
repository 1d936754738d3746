"""Sparse products, nearest neighbours, statistics and assembly."""

import numpy as np
import scipy.sparse

import jitsparse as js

from . import matrices
from .csr import MeshToCsr, OnBooks, OnCsr, OnTwo
from .matrices import as_scipy, in_graphblas
from .workload import in_parts


class Product(OnCsr):
    """Rows may come unsorted from every contender."""

    def ours(self):
        return lambda: js.matmul(self.left, self.a)

    def scipy(self, _):
        """@"""
        return lambda: self.left @ self.a

    def sparse_dot_mkl(self, mkl):
        """dot_product_mkl"""
        return lambda: mkl.dot_product_mkl(self.left, self.a)

    def graphblas(self, graphblas):
        """mxm"""
        left, right = in_graphblas(graphblas, self.left), in_graphblas(graphblas, self.a)
        return lambda: left.mxm(right).new()


class Gram(OnBooks, Product):
    def __init__(self, scale, **options):
        super().__init__(scale, **options)
        self.left = self.a.T.tocsr()


class Square(Product):
    def __init__(self, scale, **options):
        super().__init__(scale, lambda scale, _: matrices.laplacian(scale), **options)
        self.left = self.a


class Triangles(OnCsr):
    def __init__(self, scale, **options):
        super().__init__(scale, lambda scale, _: matrices.lower_triangle(scale), **options)

    def ours(self):
        return lambda: js.matmul(self.a, self.a, mask=self.a)

    def scipy(self, _):
        """@ and multiply"""
        return lambda: (self.a @ self.a).multiply(self.a)

    def graphblas(self, graphblas):
        """mxm"""
        a = in_graphblas(graphblas, self.a)
        return lambda: a.mxm(a).new(mask=a.S)


class Neighbours(OnBooks):
    """The values are random, so that no scores tie."""

    K = 20

    def __init__(self, scale, **options):
        super().__init__(scale, **options)
        self.a.data = self.numbers(self.a.nnz)
        self.left = self.a.T.tocsr()

    def answer(self, result):
        """Rounding decides between nearly equal scores, so the ids are not compared."""
        result = as_scipy(result)
        return [np.diff(result.indptr), result.sum(axis=1)]

    def ours(self):
        factors = js.Factors(self.left, self.a.T)
        return lambda: js.keep_top_k(factors, self.K)

    def sparse_dot_topn(self, topn):
        """sp_matmul_topn"""
        left, right = map(scipy.sparse.csr_matrix, (self.left, self.a))
        return lambda: topn.sp_matmul_topn(left, right, self.K, n_threads=js.get_num_threads())

    def similaripy(self, similaripy):
        """dot_product"""
        options = {"verbose": False, "format_output": "csr", "num_threads": js.get_num_threads()}
        return lambda: similaripy.dot_product(self.left, self.a, k=self.K, **options)


class ItemKnn(OnBooks):
    """A whole recommender: weight, find neighbours, score, and evaluate recall at 20."""

    NEIGHBOURS, K = 50, 20

    def __init__(self, scale, **options):
        super().__init__(1, **options)
        # A smaller job has the most read books. With fewer users, books with one reader would tie.
        most_read = np.argsort(-self.a.count_nonzero(axis=0))[: round(scale * self.a.shape[1])]
        self.a = self.a[:, np.sort(most_read)]
        self.a.data = 1 + self.numbers(self.a.nnz)
        held = self.random.random(self.a.nnz) < 0.2
        self.train, self.test = js.retain(self.a, ~held), js.retain(self.a, held)

    def assert_same(self, ours, theirs):
        """Rounding decides between nearly equal neighbours."""
        np.testing.assert_allclose(ours, theirs, rtol=2e-3)

    def ours(self):
        def call():
            items = js.normalize(self.train.T)
            nearest = js.keep_top_k(js.Factors(items, items), self.NEIGHBOURS)
            scores = js.Factors(self.train, nearest.T)
            report = js.evaluate(self.test, scores, self.K, metrics="recall", exclude=self.train)
            return report[f"recall@{self.K}"]

        return call

    def sparse_dot_topn(self, topn):
        """sp_matmul_topn"""
        train, test = map(scipy.sparse.csr_matrix, (self.train, self.test))
        labels, threads = np.diff(test.indptr), js.get_num_threads()
        # With this on the diagonal, the books that a user has read score below the threshold.
        penalty = -1e6 * scipy.sparse.identity(train.shape[1], train.dtype, "csr")

        def call():
            unit = train.copy()
            unit.data /= np.sqrt(np.bincount(train.indices, train.data**2))[train.indices]
            nearest = topn.sp_matmul_topn(unit.T.tocsr(), unit, self.NEIGHBOURS, n_threads=threads)
            weights = nearest + penalty
            top = topn.sp_matmul_topn(train, weights, self.K, threshold=0.0, n_threads=threads)
            hits = np.diff(test.multiply(top).indptr)
            return np.mean(hits[labels > 0] / labels[labels > 0])

        return call


class Multiply(OnTwo):
    floor_name = "read"

    def floor(self):
        return in_parts(np.max, self.a.indices, self.a.data, self.b.indices, self.b.data)

    def ours(self):
        return lambda: js.multiply(self.a, self.b)

    def scipy(self, _):
        """multiply"""
        return lambda: self.a.multiply(self.b)

    def graphblas(self, graphblas):
        """ewise_mult"""
        a, b = in_graphblas(graphblas, self.a), in_graphblas(graphblas, self.b)
        return lambda: a.ewise_mult(b).new()


class ColumnVariance(OnCsr):
    def ours(self):
        return lambda: js.reduce(self.a, "var", 0, zeros=True)

    def sklearn(self, _):
        """mean_variance_axis"""
        from sklearn.utils.sparsefuncs import mean_variance_axis

        return lambda: mean_variance_axis(self.a, 0)[1]

    def fast_array_utils(self, _):
        """mean_var"""
        from fast_array_utils.stats import mean_var

        return lambda: mean_var(self.a, axis=0)[1]


class ColumnMaximum(OnCsr):
    def ours(self):
        return lambda: js.reduce(self.a, "max", 0, zeros=True)

    def scipy(self, _):
        """max"""
        return lambda: self.a.max(0).toarray()


class Normalize(OnCsr):
    floor_name = "copy"

    def ours(self):
        return lambda: js.normalize(self.a)

    def sklearn(self, _):
        """normalize"""
        from sklearn.preprocessing import normalize

        return lambda: normalize(self.a)


class GroupSums(OnCsr):
    def __init__(self, scale, **options):
        super().__init__(scale, matrices.counts, **options)
        self.ids = self.random.integers(50, size=self.a.shape[0], dtype=np.int32)

    def ours(self):
        return lambda: js.segment_sum(self.a, self.ids)

    def scipy(self, _):
        """@ with an indicator"""
        rows = np.arange(len(self.ids), dtype=np.int32)
        ones = np.ones(len(rows), self.dtype)
        return lambda: scipy.sparse.csr_array((ones, (self.ids, rows))) @ self.a


class Assemble(MeshToCsr):
    """We and NumPy find each entry's place once, outside the timing. SciPy cannot."""

    def ours(self):
        pattern = js.Pattern(self.a.coords, self.a.shape)
        return lambda: pattern.assemble(self.a.data)

    def numpy(self, np):
        """bincount"""
        csr, cells = self.a.tocsr(), np.ravel_multi_index(self.a.coords, self.a.shape)
        places = np.unique(cells, return_inverse=True)[1]
        return lambda: scipy.sparse.csr_array(
            (np.bincount(places, self.a.data), csr.indices, csr.indptr), csr.shape
        )
