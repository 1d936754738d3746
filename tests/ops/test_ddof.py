"""`ddof` is NumPy's, on every way to a variance."""

import warnings

import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose

import jitsparse as js

CELLS = np.array([[1.0, 0, 4, 8], [0, 0, 0, 0], [3, 0, 0, 0], [2, 0, 7, 5]])
pytestmark = [
    pytest.mark.parametrize("op", ["var", "std"]),
    pytest.mark.parametrize("ddof", [1, 2, 0.5]),
]


def numpys(op, a, ddof, axis=None):
    with warnings.catch_warnings(action="ignore"):  # Of too few degrees of freedom.
        return getattr(np, op)(a, axis, ddof=ddof)


@pytest.mark.parametrize("cls", [js.from_dense, scipy.sparse.csr_array, scipy.sparse.csc_array])
@pytest.mark.parametrize("axis", [0, 1, None])
def test_reduce(op, ddof, cls, axis):
    lines = CELLS.reshape(1, -1) if axis is None else CELLS if axis else CELLS.T
    stored = [numpys(op, line[line != 0], ddof) if line.any() else 0 for line in lines]
    for zeros, expected in (False, stored), (True, numpys(op, lines, ddof, 1)):
        options = {"zeros": zeros, "ddof": ddof, "keepdims": True}
        assert_allclose(js.reduce(cls(CELLS), op, axis, **options).ravel(), expected)
        found = js.reduce(cls(CELLS), op, axis, sparse=True, **options)
        assert_allclose(js.to_dense(found).ravel(), expected)


def test_segments(op, ddof):
    data, ids = np.float32(CELLS), np.array([2, 0, 2, 2])
    found = js.segment_reduce(data, ids, op=op, ddof=ddof, fill_value=-1)
    expected = [numpys(op, data[ids == i], ddof, 0) if i != 1 else [-1] * 4 for i in range(3)]
    assert_allclose(found, expected, rtol=1e-6)
    assert found.dtype == np.float32


def test_segments_of_sparse_rows(op, ddof):
    x = scipy.sparse.csr_array(CELLS)
    found = js.segment_reduce(x, [1, -1, 1, 1], op=op, ddof=ddof)
    assert_allclose(found.toarray(), [[0] * 4, numpys(op, CELLS[[0, 2, 3]], ddof, 0)])
    with pytest.raises(ValueError, match=r"segment 0 has .* 1\b"):
        js.segment_reduce(x, [1, 0, 1, 1], op=op, ddof=ddof + 0.5)


def test_where_it_means_nothing(op, ddof):
    with pytest.raises(ValueError, match="no meaning for op='sum'"):
        js.reduce(js.from_dense(CELLS), "sum", ddof=ddof)
    with pytest.raises(ValueError, match="ddof must be 0 with weights"):
        js.segment_reduce([1, 2], [0, 0], op=op, weights=[1, 2], ddof=ddof)


def test_sparse_rows_with_an_empty_segment_at_the_end(op, ddof):
    x = js.from_dense(tall := np.tile(CELLS, (3, 1)))
    found = js.segment_reduce(x, [0] * 12, 2, op=op, ddof=ddof)
    assert_allclose(found.to_dense(), [getattr(np, op)(tall, 0, ddof=ddof), [0] * 4])
