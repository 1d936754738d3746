"""The CSR kernels on input large enough for each of their loops, and for threads."""

import numpy as np
import pytest
import scipy.sparse

import jitsparse as js
from benchmarks.matrices import mesh

from ..support.matrices import assert_sound, random_matrix, random_values

pytestmark = [pytest.mark.kernels, pytest.mark.slow]

SHAPES = {
    "short rows": ((90_000, 20_000), 700_000),
    "long rows": ((300, 9000), 900_000),
    "one long row": ((1, 2_000_000), 1_200_000),
    "mostly empty": ((700_000, 300_000), 5000),
}


@pytest.fixture(scope="module", params=SHAPES)
def shape(request):
    return SHAPES[request.param]


@pytest.fixture(scope="module", params=["shuffled", "canonical"])
def m(request, shape):
    return random_matrix(*shape, order=request.param, skew=2)


def assert_same(ours, theirs):
    assert_sound(ours)
    theirs = theirs.copy()
    theirs.sum_duplicates()
    for name in "indptr", "indices", "data":
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name), strict=True)


@pytest.mark.parametrize("width", [(), (3,), (10,), (70,)])
def test_products(m, width):
    if max(m.shape) * np.prod(width) > 10**7:
        width = (2,)
    for x in m, m.T:
        dense = random_values(np.random.default_rng(0), (x.shape[1], *width), np.float32)
        np.testing.assert_array_equal(js.matmul(x, dense), x @ dense, strict=True)


def test_rows_that_are_sorted_only_at_first():
    m = random_matrix(*SHAPES["long rows"], order="canonical")
    m.indices[m.indptr[-2] :] = m.indices[m.indptr[-2] :][::-1]
    for x in m, m.T:
        dense = random_values(np.random.default_rng(0), (x.shape[1], 70), np.float32)
        np.testing.assert_array_equal(js.matmul(x, dense), x @ dense)


def test_sums(m):
    for axis in 0, 1:
        np.testing.assert_array_equal(js.reduce(m, "sum", axis), m.sum(axis), strict=True)


def test_sorting_and_transposing(m):
    assert_same(js.coalesce(m), m)
    assert_same(js.to_scipy(m, "csc"), m.tocsc())


def test_add_stack_and_retain(m):
    other = random_matrix(m.shape, m.nnz // 2, order="canonical", seed=1)
    total = js.add(m, other)
    total.eliminate_zeros()
    assert_same(total, js.coalesce(m).copy() + other)
    for axis, stack in enumerate([scipy.sparse.vstack, scipy.sparse.hstack]):
        assert_same(js.coalesce(js.concat([m, other], axis)), stack([m, other], format="csr"))
    kept = m.copy()
    kept.eliminate_zeros()
    assert_same(js.coalesce(js.retain(m, m.data != 0)), kept)


def test_entries_in_mesh_order():
    coo = mesh(0.3)
    coo.data = coo.data.round(0)
    assert_same(js.to_scipy(coo, "csr"), coo.tocsr())
