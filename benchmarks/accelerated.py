"""SciPy's own calls, with `accelerate` on and off."""

import scipy.sparse

import jitsparse as js

from .csr import OnCsr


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
