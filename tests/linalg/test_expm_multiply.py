"""`expm_multiply`, against the dense exponential and against SciPy's."""

import numpy as np
import pytest
import scipy.linalg
import scipy.sparse
import scipy.sparse.linalg

import jitsparse as js

from .problems import mesh, scattered, vector

MATRICES = {
    "decay": -mesh(7),
    "Schrödinger": -20j * mesh(7, complex),
    "scattered": scattered((49, 49), 12),
    "columns": scattered((49, 49), 3).tocsc(),
    "coordinates": scattered((49, 49), 3).tocoo(),
    "diagonals": -mesh(7).todia(),
    "integers": (mesh(7) > 0).astype(np.int8),
    "a large mean": 1e9j * scipy.sparse.eye_array(49) + 1j * mesh(7).astype(int),
    "nilpotent": scipy.sparse.csr_array(([1e12], ([0], [1])), (49, 49)),
    "zero": scipy.sparse.csr_array((49, 49)),
}


def exponential(A, time):
    mean = A.trace() / A.shape[0]
    return np.exp(time * mean) * scipy.linalg.expm(time * (A.toarray() - mean * np.eye(A.shape[0])))


@pytest.mark.parametrize("name", MATRICES)
@pytest.mark.parametrize("shape", [(49,), (49, 1), (49, 3)], ids=str)
def test_one_time(name, shape):
    A, B = MATRICES[name], vector(np.prod(shape)).reshape(shape)
    found, expected = js.linalg.expm_multiply(A, B), exponential(A, 1) @ B
    assert (found.shape, found.dtype) == (shape, scipy.sparse.linalg.expm_multiply(A, B).dtype)
    np.testing.assert_allclose(found, expected, atol=1e-11 * abs(expected).max())


@pytest.mark.parametrize("name", ["decay", "Schrödinger", "zero"])
@pytest.mark.parametrize(
    "times",
    [
        (0, 1, 2, True),
        (0.5, 2, 40, False),
        (0, 1, None, None),
        (3, 3.01, 5, True),
        (1, 0, 30, True),
        (1, 1, 4, True),
    ],
    ids=str,
)
def test_many_times(name, times):
    (A, B), (start, stop, num, endpoint) = (MATRICES[name], vector(98).reshape(49, 2)), times
    moments, gap = np.linspace(start, stop, num or 50, endpoint is not False, retstep=True)
    step, expected = exponential(A, gap), [exponential(A, start) @ B]
    for _ in moments[1:]:
        expected.append(step @ expected[-1])
    np.testing.assert_allclose(js.linalg.expm_multiply(A, B, *times), expected, atol=1e-10)


@pytest.mark.parametrize("trace", [None, -200.0, 0])
@pytest.mark.parametrize("times", [(), (0, 1, 3)], ids=str)
def test_the_dtype_of_single_precision(trace, times):
    A, b = -mesh(7, np.float32), vector(49, np.float32)
    ours, theirs = (
        x.expm_multiply(A, b, *times, traceA=trace) for x in (js.linalg, scipy.sparse.linalg)
    )
    assert ours.dtype == theirs.dtype
    np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_an_unsorted_matrix_stays_so():
    A = scipy.sparse.csr_array(([1.0, 2, 3], [1, 1, 0], [0, 2, 3]))
    found = js.linalg.expm_multiply(A, np.ones(2))
    assert (A.indices.tolist(), A.data.tolist()) == ([1, 1, 0], [1, 2, 3])
    np.testing.assert_allclose(found, np.exp(3))


def test_other_input_is_scipys():
    np.testing.assert_allclose(js.linalg.expm_multiply(np.eye(2), np.ones(2)), np.e)
    with pytest.raises(ValueError, match="incompatible"):
        js.linalg.expm_multiply(mesh(2), np.ones(3))
    with pytest.raises(ValueError, match="two time points"):
        js.linalg.expm_multiply(mesh(2), np.ones(4), 0, 1, 1)
