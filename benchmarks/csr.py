"""CSR in, CSR out: every side starts from SciPy's matrix, or from its own copy of it."""

import numpy as np
import scipy.sparse

import jitsparse as js

from . import matrices
from .matrices import as_scipy, in_graphblas, in_torch
from .workload import Workload, in_parts


class OnCsr(Workload):
    def __init__(self, scale, matrix, **options):
        super().__init__(scale, **options)
        self.make, self.a = matrix, matrix(scale, self.dtype)

    def floor(self):
        return in_parts(
            np.copy if self.floor_name == "copy" else np.max, self.a.indices, self.a.data
        )

    def answer(self, result):
        if isinstance(result := as_scipy(result), np.ndarray):
            return [result]
        result = result.sorted_indices()
        return [result.indptr, result.indices, result.data]


class TimesDense(OnCsr):
    def __init__(self, scale, matrix, width=(), transposed=False, **options):
        super().__init__(scale, matrix, **options)
        self.transposed, self.left = transposed, self.a.T if transposed else self.a
        self.dense = self.numbers((self.left.shape[1], *width))

    def ours(self):
        return lambda: js.matmul(self.left, self.dense)

    def scipy(self, _):
        """@"""
        return lambda: self.left @ self.dense

    def sparse_dot_mkl(self, mkl):
        """dot_product_mkl"""
        return lambda: mkl.dot_product_mkl(self.left, self.dense)

    def torch(self, torch):
        """@"""
        a, dense = in_torch(torch, self.left), torch.from_numpy(self.dense)
        return lambda: a @ dense


class TimesVector(TimesDense):
    def graphblas(self, graphblas):
        """mxv"""
        a, vector = in_graphblas(graphblas, self.a), graphblas.Vector.from_dense(self.dense)
        return lambda: (a.T if self.transposed else a).mxv(vector).new()


class ToCsc(OnCsr):
    floor_name = "copy"

    def ours(self):
        return lambda: js.to_scipy(self.a, "csc")

    def scipy(self, _):
        """tocsc"""
        return self.a.tocsc

    def graphblas(self, graphblas):
        """transpose"""
        a = in_graphblas(graphblas, self.a)
        # The transpose stored by rows is the matrix stored by columns. `.T` itself is a view.
        return lambda: a.T.new().wait().T


class SortIndices(OnCsr):
    floor_name = "copy"

    def __init__(self, scale, matrix, **options):
        super().__init__(scale, matrix, **options)
        self.a = matrices.shuffled_rows(self.a)

    def answer(self, result):
        return [result.indptr, result.indices, result.data]

    def ours(self):
        return lambda: js.reorder(self.a)

    def scipy(self, _):
        """sorted_indices"""
        return self.a.sorted_indices


class Sums(OnCsr):
    def __init__(self, scale, matrix, axis, **options):
        super().__init__(scale, matrix, **options)
        self.axis = axis

    def ours(self):
        return lambda: js.reduce(self.a, "sum", self.axis)

    def scipy(self, _):
        """sum"""
        return lambda: self.a.sum(self.axis)

    def graphblas(self, graphblas):
        """reduce"""
        a = in_graphblas(graphblas, self.a)
        reduce = a.reduce_rowwise if self.axis else a.reduce_columnwise
        return lambda: reduce(graphblas.monoid.plus).new()


class OnTwo(OnCsr):
    floor_name = "copy"

    def __init__(self, scale, matrix, **options):
        super().__init__(scale, matrix, **options)
        self.b = matrix(scale, self.dtype, 1)

    def floor(self):
        return in_parts(np.copy, self.a.indices, self.a.data, self.b.indices, self.b.data)


class AddCsr(OnTwo):
    def ours(self):
        return lambda: js.add(self.a, self.b)

    def scipy(self, _):
        """+"""
        return lambda: self.a + self.b

    def graphblas(self, graphblas):
        """ewise_add"""
        a, b = in_graphblas(graphblas, self.a), in_graphblas(graphblas, self.b)
        return lambda: a.ewise_add(b, graphblas.monoid.plus).new()


class Stack(OnTwo):
    def __init__(self, scale, matrix, axis, **options):
        super().__init__(scale, matrix, **options)
        self.axis = axis

    def ours(self):
        return lambda: js.concat([self.a, self.b], self.axis)

    def scipy(self, _):
        """vstack or hstack"""
        stack = scipy.sparse.hstack if self.axis else scipy.sparse.vstack
        return lambda: stack([self.a, self.b], format="csr")


class MeshToCsr(Workload):
    floor_name = "copy"
    answer = OnCsr.answer

    def __init__(self, scale, **options):
        super().__init__(scale, **options)
        self.a = matrices.mesh(scale)

    def ours(self):
        return lambda: js.to_scipy(self.a, "csr")

    def floor(self):
        return in_parts(np.copy, *self.a.coords, self.a.data)

    def scipy(self, _):
        """tocsr"""
        return self.a.tocsr


class OnBooks(OnCsr):
    """Amazon-book, or without the real data a random matrix of about its size."""

    def __init__(self, scale, **options):
        Workload.__init__(self, scale, **options)
        books = matrices.amazon_book(scale)
        self.a = matrices.tall(scale / 5) if books is None else books


class TopOfRows(OnBooks):
    """The product's rows come unsorted from SciPy, and its scores are counts that often tie."""

    K = 20

    def __init__(self, scale, **options):
        super().__init__(scale, **options)
        self.a = self.a.T.tocsr() @ self.a

    def answer(self, result):
        """Each row's best scores. Which of the tied items a peer picks is its own affair."""
        if isinstance(result, js.TopK):
            return [np.where(result.indices >= 0, result.values, 0)]
        best = np.zeros((result.shape[0], self.K))
        rows = np.repeat(np.arange(result.shape[0]), np.diff(result.indptr))
        best[rows, np.arange(result.nnz) - result.indptr[rows]] = result.data
        return [-np.sort(-best)]

    def ours(self):
        return lambda: js.top_k(self.a, self.K)

    def sparse_dot_topn(self, topn):
        """zip_sp_matmul_topn"""
        a = scipy.sparse.csr_matrix(self.a)
        return lambda: topn.zip_sp_matmul_topn(self.K, [a])
