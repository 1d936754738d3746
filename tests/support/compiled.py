"""Running a function with and without Numba's decorator."""

import functools

import numba
import numpy as np
import scipy.sparse

import jitsparse as js
import jitsparse.numba

compiled = functools.cache(numba.njit)


def matrix(kind, shape=(7, 5), dtype=np.float64, entries=20, seed=0, index=np.int32):
    """Whole numbers, so that sums are exact. It is unsorted, and has repeats and a stored 0."""
    random = np.random.default_rng(seed)
    coords = [random.integers(side, size=entries).astype(index) for side in shape]
    values = random.integers(-1, 5, entries).astype(dtype)
    if kind == "tensor":
        return js.SparseTensor.from_coords(coords, values, shape)
    cls = getattr(scipy.sparse, kind)
    if kind.startswith("coo"):
        return cls((values, tuple(coords)), shape)
    axis = int(kind.startswith("csc"))
    order = np.argsort(coords[axis], kind="stable")
    indptr = np.searchsorted(coords[axis][order], np.arange(shape[axis] + 1)).astype(index)
    return cls((values[order], coords[1 - axis][order], indptr), shape)


def assert_same(found, expected):
    if isinstance(expected, tuple):
        assert len(found) == len(expected)
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif scipy.sparse.issparse(expected) or isinstance(expected, js.SparseTensor):
        assert (type(found), found.nnz) == (type(expected), expected.nnz)
        if getattr(found, "format", None) in ("csr", "csc"):
            assert found.indptr.dtype == found.indices.dtype
            found.copy().check_format()
        assert_same(js.to_dense(found), js.to_dense(expected))
    elif isinstance(expected, np.ndarray):
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        np.testing.assert_allclose(
            found, expected, rtol=1e-6 if found.dtype.char in "fF" else 1e-12
        )
    elif isinstance(expected, np.dtype):
        assert found == expected
    else:
        np.testing.assert_allclose(found, expected, rtol=1e-12)


def both(function, *arguments):
    """The compiled function goes first, since SciPy sorts some operands in place."""
    found = compiled(function)(*arguments)
    assert_same(found, function(*arguments))
    return found
