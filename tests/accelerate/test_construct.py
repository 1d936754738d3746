"""Stacking, `kron` and BSR's products give what SciPy's give."""

import copy

import numpy as np
import pytest
import scipy.sparse as sp

import jitsparse as js

from ..support.matrices import random_matrix
from .test_answers import describe, order_of

pytestmark = pytest.mark.kernels


def is_served(name, call, *operands):
    def outcome():
        given = copy.deepcopy(operands)
        try:
            result = call(*given)
        except ValueError as error:
            return str(error), None
        plain = [m for m in given if m.format != "dia"]
        return [describe(x, plain) for x in (result, *plain)], result

    expected, theirs = outcome()
    with js.accelerate(min_entries=0) as usage:
        found, ours = outcome()
    np.testing.assert_equal(found, expected)
    (is_sorted, are_flags_true), (must_be_sorted, _) = order_of(ours), order_of(theirs)
    assert (is_sorted >= must_be_sorted, are_flags_true) == (True, True)
    return name in usage.calls


def matrix(shape, cls=sp.csr_array, order="canonical", dtype=np.float64, entries=30, seed=0):
    m = random_matrix(shape, entries, dtype, sp.csr_array, order, seed)
    return m if cls is sp.csr_array else cls(m)


JOINS = {
    "vstack": lambda a, b, **options: sp.vstack((a, b, a), **options),
    "hstack": lambda a, b, **options: sp.hstack([a, b, a], **options),
    "bmat": lambda a, b, **options: sp.bmat([[a, b], [b, a]], **options),
    "block_array": lambda a, b, **options: sp.block_array([[a, b], [b, a]], **options),
}


@pytest.mark.parametrize("name", JOINS)
@pytest.mark.parametrize("order", ["canonical", "shuffled"])
@pytest.mark.parametrize(
    ("first", "second", "format", "served"),
    [
        (sp.csr_array, sp.csr_matrix, None, True),
        (sp.csr_matrix, sp.csr_matrix, "csr", True),
        (sp.csc_matrix, sp.csc_matrix, None, True),
        (sp.csr_array, sp.csr_array, "csc", True),
        (sp.coo_matrix, sp.csc_array, "csr", True),
        (sp.csr_array, sp.dia_array, "csr", True),
        (sp.csr_array, sp.csc_array, None, False),
        (sp.coo_array, sp.coo_array, None, False),
    ],
)
def test_stacking(name, order, first, second, format, served):
    pair = matrix((9, 7), first, order), matrix((9, 7), second, order, seed=1)
    assert is_served(name, lambda a, b: JOINS[name](a, b, format=format), *pair) == served


@pytest.mark.parametrize("name", JOINS)
def test_stacking_odd_blocks(name):
    a, wide = matrix((9, 7)), matrix((9, 7))
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    assert is_served(name, JOINS[name], a, matrix((9, 7), dtype=np.int32))
    assert is_served(name, JOINS[name], a * 0 - a * 0, a * 0 - a * 0)
    assert not is_served(name, JOINS[name], a, wide)
    assert not is_served(name, JOINS[name], a, matrix((8, 8)))
    assert not is_served(name, lambda a, b: JOINS[name](a, b, dtype="f"), a, a)


def test_absent_blocks_and_a_lone_one():
    a, b = matrix((9, 7), order="shuffled"), matrix((4, 5), sp.csc_matrix)
    assert is_served("bmat", lambda a, b: sp.bmat([[None, a], [b, None]], "csr"), a, b)
    assert not is_served("bmat", lambda a, b: sp.bmat([[None, a], [None, a]], "csr"), a, b)
    assert is_served("hstack", lambda a: sp.hstack([a]), a)


@pytest.mark.parametrize("format", ["csr", "csc"])
@pytest.mark.parametrize("cls", [sp.csr_array, sp.csc_matrix, sp.coo_matrix, sp.dia_matrix])
def test_kron(format, cls):
    a, b = matrix((5, 8), sp.csr_matrix, entries=9), matrix((9, 7), cls, dtype=np.int32)
    is_sorted = b.asformat(format).has_sorted_indices  # SciPy 1.15 leaves DIA's columns unsorted.
    for pair in (a, b), (b, a):
        assert is_served("kron", lambda a, b: sp.kron(a, b, format), *pair) == is_sorted
    assert not is_served(
        "kron", lambda a, b: sp.kron(a, b, format), a, matrix((9, 7), order="shuffled")
    )


def test_large_results_on_several_threads():
    a, b = matrix((3000, 3100), entries=600_000), matrix((300, 200), entries=900)
    with js.num_threads(3):
        assert is_served("kron", lambda b: sp.kron(b, b, "csr"), b)
        assert is_served("setdiag", lambda a: a.setdiag(np.arange(3000.0)), a)
        assert is_served("expm1", lambda a: a.expm1(), a)


@pytest.mark.parametrize("blocksize", [(1, 1), (2, 3), (6, 1)])
@pytest.mark.parametrize("cls", [sp.bsr_array, sp.bsr_matrix])
def test_bsr_times_a_vector(cls, blocksize, threads):
    m = cls(matrix((600, 300), entries=20_000), blocksize=blocksize)
    for vector in np.arange(300.0), np.arange(600.0)[::2, None]:
        with js.accelerate(min_entries=0) as usage:
            found = m @ vector
        np.testing.assert_array_equal(found, m @ vector, strict=True)
        assert usage.calls == {"__matmul__": 1}
    for name, value in ("indices", 300 // blocksize[1]), ("indices", -1), ("indptr", 2**31 - 1):
        getattr(damaged := m.copy(), name)[5] = value
        with js.accelerate(min_entries=0), pytest.raises(ValueError, match=name):
            damaged @ np.ones(300)


@pytest.mark.parametrize("cls", [sp.bsr_array, sp.csr_matrix])
def test_bsr_of_single_cells_times_a_sparse_matrix(cls):
    a = sp.bsr_array(matrix((9, 9), entries=40), blocksize=(1, 1))
    b = cls(sp.bsr_array(matrix((9, 7), entries=40, seed=1), blocksize=(1, 1)))
    with js.accelerate(min_entries=0) as usage:
        ours = a @ b
    theirs = a @ b
    assert (usage.calls, type(ours), ours.blocksize) == ({"__matmul__": 1}, type(theirs), (1, 1))
    for name in "indptr", "indices", "data":
        arrays = (getattr(m.sorted_indices(), name) for m in (ours, theirs))
        np.testing.assert_array_equal(*arrays, strict=True)


@pytest.mark.parametrize(("values", "factors"), ["DD", "dD", "Dd", "FF"])
def test_complex_products(values, factors):
    m = matrix((9, 7)).astype(values) * (1 - 2j if values in "FD" else 1)
    vector = np.arange(7, dtype=factors) * (3 + 1j if factors in "FD" else 1)
    for a in m, m.tocsc():
        assert is_served("__matmul__", lambda a: a @ vector, a)


@pytest.mark.parametrize(("width", "served"), [(1, False), (60, True)])
def test_a_banded_product_is_served_if_it_is_heavy(width, served):
    offsets = range(-width, width + 1)
    m = sp.diags_array(np.arange(1.0, 2 * width + 2), offsets=offsets, shape=(3000,) * 2)
    m = m.tocsr()
    with js.accelerate(min_entries=1) as usage:
        ours = m @ m
    assert (usage.calls["__matmul__"], (ours != m @ m).nnz) == (served, 0)
