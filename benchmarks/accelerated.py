"""SciPy's own calls, and programs built on them, with `accelerate` on and off."""

import warnings

import numpy as np
import scipy.sparse
import scipy.sparse.linalg

import jitsparse as js

from . import matrices
from .csr import OnBooks, OnCsr


class Unchanged(OnCsr):
    """`make_call` is given this workload, and returns a call that knows nothing of jitsparse."""

    floor_name = "copy"

    def __init__(self, scale, make_call, matrix, **options):
        super().__init__(scale, matrix, **options)
        self.call = make_call(self)

    def some(self, axis, share):
        side = self.a.shape[axis]
        return self.random.permutation(side)[: round(side * share)]

    def ours(self):
        def call():
            with js.accelerate(min_entries=None if self.scale >= 1 else 0):
                return self.call()

        return call

    def scipy(self, _):
        """alone"""
        return self.call


def rows(w):
    ids = w.some(0, 0.5)
    return lambda: w.a[ids]


def columns(w):
    ids = w.some(1, 0.25)
    return lambda: w.a[:, ids]


def column_slice(w):
    return lambda: w.a[:, : w.a.shape[1] // 4]


def column_mask(w):
    mask = w.random.random(w.a.shape[1]) < 0.25
    return lambda: w.a[:, mask]


def pairs(w):
    r, c = (w.random.integers(side, size=w.scaled(1_000_000)) for side in w.a.shape)
    return lambda: w.a[r, c]


def scaled_rows(w):
    d = scipy.sparse.diags_array(1 + w.numbers(w.a.shape[0]))
    return lambda: d @ w.a


def scaled_columns(w):
    d = scipy.sparse.diags_array(1 + w.numbers(w.a.shape[1]))
    return lambda: w.a @ d


def times_column(w):
    column = 1 + w.numbers((w.a.shape[0], 1))
    return lambda: w.a.multiply(column)


def argmax(w):
    return lambda: w.a.argmax(axis=1)


CALLS = {
    "`A[rows]`, half of them": rows,
    "`A[:, columns]`, a quarter": columns,
    "`A[:, slice]`": column_slice,
    "`A[:, mask]`": column_mask,
    "`A[r, c]`, a million pairs": pairs,
    "`diags(d) @ A`": scaled_rows,
    "`A @ diags(d)`": scaled_columns,
    "`A.multiply(column)`": times_column,
    "`A.argmax(axis=1)`": argmax,
}


class Program(Unchanged):
    """Iterations amplify rounding, so each program returns figures that it leaves nearly alone."""

    def assert_same(self, ours, theirs):
        np.testing.assert_allclose(ours, theirs, rtol=5e-3)

    def __init__(self, scale, make_call, matrix, **options):
        super().__init__(scale, make_call, matrix, **options)
        self.call = _quietly(self.call)


def _quietly(call):
    """The programs stop after a fixed number of iterations, and warn of that."""

    def quiet():
        with warnings.catch_warnings(action="ignore"):
            return call()

    return quiet


def half_of_counts(scale, dtype):
    m = matrices.counts(scale, dtype)
    return m[: m.shape[0] // 2]


def books(scale, _):
    return OnBooks(scale).a


def laplacian(scale, _):
    return matrices.laplacian(scale)


def truncated_svd(w):
    from sklearn.decomposition import TruncatedSVD

    return lambda: TruncatedSVD(50, random_state=0).fit(w.a).singular_values_


def nmf(w):
    from sklearn.decomposition import NMF

    return lambda: NMF(20, random_state=0, max_iter=10, tol=0).fit(w.a).reconstruction_err_


def logistic_regression(w):
    from sklearn.linear_model import LogisticRegression

    labels = (w.a @ w.random.normal(size=(w.a.shape[1], 10))).argmax(axis=1)
    return lambda: LogisticRegression(C=0.01, max_iter=10).fit(w.a, labels).score(w.a, labels)


def ridge(w):
    from sklearn.linear_model import Ridge

    y = (w.a @ w.random.normal(size=w.a.shape[1])).astype(w.dtype)
    return lambda: Ridge(10).fit(w.a, y).score(w.a, y)


def cosine_similarity(w):
    from sklearn.metrics.pairwise import cosine_similarity

    items = w.a.T.tocsr()
    return lambda: np.sum(cosine_similarity(items, dense_output=False).data)


def conjugate_gradients(w):
    b = w.random.random(w.a.shape[0])
    return lambda: np.sum(scipy.sparse.linalg.cg(w.a, b, maxiter=50)[0])


PROGRAMS = {
    "scikit-learn's `TruncatedSVD(50)`": (truncated_svd, half_of_counts),
    "`NMF(20)`, 10 iterations": (nmf, half_of_counts),
    "`LogisticRegression`, 10 classes and 10 iterations": (logistic_regression, half_of_counts),
    "`Ridge`": (ridge, half_of_counts),
    "`cosine_similarity` of Amazon-book's items": (cosine_similarity, books),
    "`cg` on the Laplacian, 50 iterations": (conjugate_gradients, laplacian),
}
