"""What a solver multiplies by: a sparse matrix in compiled code, or anything else from Python."""

import copy
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse
from scipy.sparse.linalg import aslinearoperator

from .._formats.scipy_read import borrow_compressed
from .._kernels.base.arrays import Array
from .._kernels.csr import matvec
from .._kernels.vector import RowMatrix, Vector, as_diagonals

# A copy in a faster form is made once the products so far have cost about as much as it will.
# CSC is not copied to CSR: that costs up to 25 products, and saves a quarter of one at best.
_PREPARE_AFTER = 8


class MixedProduct(Exception):
    """An operator maps real vectors to complex ones, or back. Only SciPy's solvers follow that."""


class Called:
    """A function of a vector. It gets a copy, which it may keep, change or return."""

    rows = None

    def __init__(self, function: Callable[[Array], Array], dtype: np.dtype[Any]) -> None:
        self._function, self._dtype = function, dtype
        self._kinds = "c" if dtype.kind == "c" else "fiub"

    def multiply(self, x: Vector, out: Vector) -> None:
        product = np.asarray(self._function(x.values().astype(self._dtype)))
        if product.dtype.kind not in self._kinds:
            raise MixedProduct
        out.load(product)


class Sparse:
    """One of SciPy's sparse matrices, which is copied to a faster form if the solve goes on."""

    def __init__(self, m: Any, dtype: np.dtype[Any]) -> None:
        self._dtype, self._shape, self._products = dtype, m.shape, 0
        self._take(m.tocsr() if m.format in ("lil", "dok") else m)

    def _take(self, m: Any) -> None:
        self._given, self._compressed, self.rows = m, borrow_compressed(m), None
        dtype = np.dtype(m.dtype.char) if m.dtype.char in "fdFD" else np.finfo(self._dtype).dtype
        if self._compressed:
            self._compressed = self._compressed.astype(dtype)
            self.rows = RowMatrix(*self._compressed[:3]) if m.format == "csr" else None
        elif m.format == "dia" and m.data.ndim == 2 and m.offsets.shape == m.data.shape[:1]:
            offsets = m.offsets.copy()
            self.rows = RowMatrix(offsets[:0], offsets, m.data.astype(dtype, copy=False).ravel())

    def _prepare(self) -> None:
        m = copy.copy(self._given)
        if m.format == "dia" or m.shape != self._shape:  # A callback may have resized it.
            return
        # A copy adds up repeated entries, which must not round or overflow more than a product.
        wide = np.promote_types(m.dtype, np.finfo(self._dtype).dtype)
        if m.dtype != wide and not m.has_canonical_format:
            m.data = m.data.astype(wide)
            self._take(m)
        if m.format in ("coo", "bsr"):
            self._take(m.tocsr())
        if self._compressed:
            self.rows = as_diagonals(self._compressed) or self.rows

    def multiply(self, x: Vector, out: Vector) -> None:
        """``out = self @ x``. Something must be asked of `out` before `x` is changed."""
        self._products += 1
        if self._products == _PREPARE_AFTER:
            self._prepare()
        if self.rows:
            out.set_product(self.rows, x)
        elif not self._compressed:
            out.load(self._given @ x.values())
        elif not matvec(self._compressed, 1, x.values(), out.values(), True):
            self._compressed.raise_outside()


Operator = Sparse | Called


def is_plain_sparse(m: Any) -> bool:
    """A subclass may multiply in its own way."""
    return scipy.sparse.issparse(m) and type(m) is getattr(scipy.sparse, type(m).__name__, None)


def as_operator(m: Any, dtype: np.dtype[Any], given: np.dtype[Any] | None = None) -> Operator:
    """For vectors of `dtype`. A function is called with them as `given`, if that differs."""
    if is_plain_sparse(m):
        return Sparse(m, dtype)
    return Called(aslinearoperator(m).matvec, dtype if given is None else given)


def as_adjoint(m: Any, dtype: np.dtype[Any], given: np.dtype[Any]) -> Operator:
    if is_plain_sparse(m):
        return Sparse(m.T.conj() if m.dtype.kind == "c" else m.T, dtype)
    return Called(aslinearoperator(m).rmatvec, given)
