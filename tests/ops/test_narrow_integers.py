"""A sum of many integers of 8 or 16 bits is right, or raises. It never wraps."""

import numpy as np
import pytest
import scipy.sparse

import jitsparse as js

NARROW = [
    np.uint8,
    *(pytest.param(t, marks=pytest.mark.slow) for t in (np.int8, np.uint16, np.int16)),
]


def repeated(format, values):
    """The values all at (1, 2)."""
    n = len(values)
    if format == "coo":
        return js.SparseTensor([[1, 2]] * n, values, (2, 3))
    arrays = ([2] * n, [0, 0, n]) if format == "csr" else ([1] * n, [0, 0, 0, n])
    return getattr(scipy.sparse, f"{format}_array")((values, *arrays), (2, 3))


def in_scipy(x):
    """Repeated scores mean their sum only in SciPy's classes."""
    return x if scipy.sparse.issparse(x) else scipy.sparse.coo_array((x.values, x.coords), x.shape)


def empty_like(x):
    return js.from_dense(np.zeros(x.shape, x.dtype))


# Each gives the value of cell (1, 2).
MERGING = {
    "coalesce": lambda x: js.as_sparse(js.coalesce(x)).values[0],
    "to_dense": lambda x: js.to_dense(x)[1, 2],
    "to_dense with a default": lambda x: js.to_dense(x, 1)[1, 2],
    **{f: lambda x, f=f: js.to_scipy(x, f).toarray()[1, 2] for f in ("csr", "csc", "lil", "dok")},
    "one cell": lambda x: js.as_sparse(x)[1, 2],
    "cells": lambda x: js.as_sparse(x)[[1], [2]][0],
    "add": lambda x: js.to_dense(js.add(x, empty_like(x)))[1, 2],
    "add dense": lambda x: js.add(x, np.zeros(x.shape, x.dtype))[1, 2],
    "subtract": lambda x: (js.as_sparse(x) - empty_like(x))[1, 2],
    "multiply": lambda x: js.to_dense(js.multiply(x, js.from_dense(np.ones((2, 3), x.dtype))))[
        1, 2
    ],
    "max": lambda x: js.reduce(x, "max", 1, zeros=True)[1],
    "top_k": lambda x: js.top_k(in_scipy(x), 1).values[1, 0],
    "Pattern": lambda x: js.Pattern((1, [2] * x.nnz), (2, 3)).assemble(js.as_sparse(x).values)[
        1, 2
    ],
}


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("format", ["coo", "csr", "csc"])
@pytest.mark.parametrize("name", MERGING)
def test_repeats(name, format, dtype):
    top = np.iinfo(dtype).max
    found = MERGING[name](repeated(format, dtype([top - 9, 9])))
    assert (found, found.dtype) == (top, dtype)
    with pytest.raises(ValueError, match=rf"index \(1, 2\) is {top + 1}, .*astype"):
        MERGING[name](repeated(format, dtype([top - 9, 10])))


def test_only_the_whole_sum_must_fit():
    assert js.to_dense(repeated("coo", np.int8([-100, -100, 72])))[1, 2] == -128
    with pytest.raises(ValueError, match="-129, which int8 cannot hold"):
        js.to_dense(repeated("coo", np.int8([-100, -100, 71])))


def test_out_is_untouched_by_a_refusal():
    out = np.full((2, 3), 7, np.uint8)
    with pytest.raises(ValueError, match="astype"):
        js.to_dense(repeated("coo", np.uint8([200, 100])), out=out)
    assert (out == 7).all()


def test_a_sum_in_a_given_dtype():
    x = js.from_dense([[200, 100], [55, 156]])
    assert x[:, :1].sum(dtype=np.uint8) == 255
    with pytest.raises(ValueError, match=r"index \(1,\) is 256"):
        x.sum(0, dtype=np.uint8)


def everywhere(a, b):
    return js.from_dense(np.ones((len(a), b.shape[1])))


PRODUCTS = {
    "sparse": lambda cls, a, b: js.to_dense(js.matmul(cls(a), cls(b))),
    "dense right": lambda cls, a, b: js.matmul(cls(a), b),
    "dense left": lambda cls, a, b: js.matmul(a, cls(b)),
    "vector": lambda cls, a, b: np.transpose([js.matmul(cls(a), column) for column in b.T]),
    "two vectors": lambda cls, a, b: np.array(
        [[js.from_dense(row) @ js.from_dense(column) for column in b.T] for row in a]
    ),
    "masked": lambda cls, a, b: js.to_dense(js.matmul(cls(a), cls(b), mask=everywhere(a, b))),
    "masked mixed": lambda cls, a, b: js.to_dense(js.matmul(cls(a), b, mask=everywhere(a, b))),
    "masked dense": lambda cls, a, b: js.to_dense(js.matmul(a, b, mask=everywhere(a, b))),
}


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("cls", [js.from_dense, scipy.sparse.csr_array, scipy.sparse.csc_array])
@pytest.mark.parametrize("name", PRODUCTS)
def test_products(name, cls, dtype):
    limits = np.iinfo(dtype)
    a = np.random.default_rng(0).integers(max(limits.min, -4), 5, (3, 6)).astype(dtype)
    expected = (a.astype(int) @ a.T.astype(int)).astype(dtype)
    np.testing.assert_array_equal(PRODUCTS[name](cls, a, a.T), expected, strict=True)
    # Each term fits, and the sum would wrap to 0, which a sparse product drops.
    quarters, ones = np.full((2, 4), 2 ** (limits.bits - 2), dtype), np.ones((4, 2), dtype)
    with pytest.raises(ValueError, match=f"is {2**limits.bits}, .*astype"):
        PRODUCTS[name](cls, quarters, ones)
    with pytest.raises(ValueError, match=f"is {limits.max**2}, .*astype"):
        PRODUCTS[name](cls, *[np.full((1, 1), limits.max, dtype)] * 2)


def test_arithmetic_cell_by_cell_is_numpys():
    a = np.uint8([[200, 0, 100]])
    for x in js.from_dense(a), scipy.sparse.csr_array(a):
        for ours, theirs in (js.add(x, x), a + a), (js.multiply(x, x), a * a):
            np.testing.assert_array_equal(js.to_dense(ours), theirs, strict=True)


@pytest.mark.parametrize("method", ["tocsr", "tocsc", "sum_duplicates"])
def test_accelerate_wraps_as_scipy_does(method):
    def merged():
        m = scipy.sparse.coo_array((np.uint8([200, 5, 100]), np.int32([[1, 0, 1], [2, 1, 2]])))
        return (m if (other := getattr(m, method)()) is None else other).data

    expected = merged()
    with js.accelerate(min_entries=0) as usage:
        np.testing.assert_array_equal(merged(), expected, strict=True)
    assert (usage.calls[method], expected.tolist()) == (1, [5, 44])


def test_repeats_are_not_handed_to_a_library_that_would_wrap_them():
    x = js.SparseTensor([[0, 0], [1, 1], [0, 0]], np.uint8([200, 3, 100]), [2, 2])
    assert js.to_scipy(x.with_values(x.values // 2)).data.tolist() == [100, 1, 50]
    with pytest.raises(ValueError, match=r"\(0, 0\) is 300.*astype"):
        js.to_scipy(x)
    pytest.importorskip("torch")
    with pytest.raises(ValueError, match=r"\(0, 0\) is 300.*astype"):
        js.to_torch(x)
