"""The fused passes, against the same steps in NumPy."""

import numpy as np
import pytest
import scipy.sparse

from jitsparse._formats.scipy_read import borrow_compressed
from jitsparse._kernels.vector import RowMatrix, as_diagonals, dots, largest, new_vectors

from .problems import mesh, scattered, vector

pytestmark = pytest.mark.kernels


@pytest.mark.parametrize("dtype", [np.float64, np.complex128])
@pytest.mark.parametrize("length", [1, 17, 1025, 20_001])
def test_any_sequence_of_steps(length, dtype, threads):
    random, ours = np.random.default_rng(0), new_vectors(3, length, np.dtype(dtype))
    plain = [vector(length, dtype, seed) for seed in range(3)]
    for x, values in zip(ours, plain, strict=True):
        x.load(values)
    for turn in range(150):  # More steps than one pass holds.
        (i, j), (a, b) = random.permutation(3)[:2], np.exp(vector(2, dtype, turn) / 9)
        if turn % 7 == 0:
            ours[i].set(-a, ours[j]), ours[j].scale(b)
            plain[i], plain[j] = -a * plain[j], b * plain[j]
        else:
            ours[i].add(a / 9, ours[j], keep=b)
            plain[i] = a / 9 * plain[j] + b * plain[i]
        if turn % 50 == 3:
            np.testing.assert_allclose(dots(ours[i], *ours), [np.vdot(plain[i], x) for x in plain])
    np.testing.assert_allclose(largest(*ours), [abs(x.view(float)).max() for x in plain])
    np.testing.assert_allclose([x.values() for x in ours], plain)


def product(form, shape, x):
    (source,), (out,) = (new_vectors(1, side, x.dtype) for side in shape[::-1])
    source.load(x)
    out.set_product(form, source)
    return out.values()


@pytest.mark.parametrize("format", ["csr", "csc"])
@pytest.mark.parametrize("shape", [(9000, 9000), (2500, 2100), (2100, 2500), (9, 9)], ids=str)
def test_diagonals(shape, format, threads):
    offsets = [-2, 0, 1, min(shape) // 8 + 1]
    values = vector(4 * shape[1]).reshape(4, -1)
    m = scipy.sparse.dia_array((values, offsets), shape).asformat(format)
    form, x = as_diagonals(borrow_compressed(m)), vector(shape[1])
    assert sorted(form.indices) == offsets
    np.testing.assert_allclose(product(form, shape, x), m @ x)


def test_repeats_add_up_on_a_diagonal():
    m = scipy.sparse.csr_array(([1.0, 2, 4], [0, 0, 1], [0, 2, 3]))
    assert as_diagonals(borrow_compressed(m)).data.tolist() == [3, 4]


def test_scattered_entries_stay_as_they_are():
    assert as_diagonals(borrow_compressed(scattered((5000, 5000), 5))) is None


@pytest.mark.parametrize("array", ["indices", "indptr"])
@pytest.mark.parametrize("value", [-1, 2**31 - 1])
def test_a_damaged_matrix(array, value, threads):
    getattr(m := mesh(100), array)[7777] = value
    assert as_diagonals(borrow_compressed(m)) is None
    with pytest.raises(ValueError, match="out of bounds"):
        product(RowMatrix(m.indptr, m.indices, m.data), m.shape, np.ones(m.shape[1]))
