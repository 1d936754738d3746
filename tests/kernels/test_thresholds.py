"""The sort, the reducer and the selector, around the sizes at which they change their method."""

import numpy as np
import pytest
import scipy.sparse

import jitsparse as js

pytestmark = [pytest.mark.kernels, pytest.mark.slow]

SIZES = [2**power + step for power in (8, 9, 11, 17, 18, 19, 20) for step in (-1, 0, 1)]
ORDERS = {
    "shuffled": lambda cells, shape: cells,
    "by row": lambda cells, shape: np.sort(cells),
    "by column": lambda cells, shape: (once := np.unique(cells))[
        np.argsort(once % shape[1], kind="stable")
    ],
}


def matrix(n, order, shape=(2500, 2000), dtype=np.float32):
    """About `n` entries by column, where none repeats, and else exactly `n`."""
    random = np.random.default_rng(n)
    cells = random.choice(np.prod(shape), n, replace=order != "by column")
    coords = np.int32(np.unravel_index(ORDERS[order](cells, shape), shape))
    most = 1 if dtype is np.int8 else 9  # A sum that int8 cannot hold would raise.
    return scipy.sparse.coo_array(
        (random.integers(-most, most + 1, n).astype(dtype), coords), shape
    )


def assert_as_in_scipy(m):
    csr, ours = m.tocsr(), js.to_scipy(m, "csr")
    for name in "indptr", "indices", "data":
        np.testing.assert_array_equal(getattr(ours, name), getattr(csr, name), strict=True)
    vector = (np.arange(m.shape[1]) % 3).astype(m.dtype)
    assert np.array_equal(js.to_dense(m), m.toarray())
    for x in m, csr:
        np.testing.assert_array_equal(js.matmul(x, vector), csr @ vector, strict=True)
    np.testing.assert_array_equal(js.reduce(m, "sum", 1), m.astype(complex).sum(axis=1))


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("n", SIZES)
def test_matrices(n, order):
    with js.num_threads(3):
        assert_as_in_scipy(m := matrix(n, order))
        places = np.ravel_multi_index(m.coords, m.shape) * n + np.arange(n)
        np.testing.assert_array_equal(js.reorder(m).data, m.data[np.sort(places) % n])


@pytest.mark.parametrize("dtype", [bool, np.int8, np.float64, np.complex64, np.complex128])
@pytest.mark.parametrize(
    ("n", "order"), [(3000, "shuffled"), (2**19 + 1, "shuffled"), (2**19, "by column")]
)
def test_other_dtypes(n, order, dtype):
    assert_as_in_scipy(matrix(n, order, (int(3 * n**0.5), int(2 * n**0.5)), dtype))


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize("n", SIZES)
def test_segments(n, is_sorted):
    random = np.random.default_rng(n)
    ids, data = random.integers(100, size=n), random.integers(99, size=n).astype(np.float32)
    ids = np.sort(ids) if is_sorted else ids
    np.maximum.at(peaks := np.zeros(100, np.float32), ids, data)
    with js.num_threads(3):
        np.testing.assert_array_equal(js.segment_sum(data, ids, 100), np.bincount(ids, data, 100))
        np.testing.assert_array_equal(js.segment_max(data, ids, 100), peaks)
        assert js.segment_sum(data, 0 * ids)[0] == np.float32(data.sum(dtype=float))


@pytest.mark.parametrize("size", [2**power + step for power in (17, 21) for step in (-1, 0, 1)])
def test_many_segments(size):
    ids = np.random.default_rng(0).integers(size, size=1000)
    sums = js.segment_sum(np.ones(1000, np.float32), ids, size)
    np.testing.assert_array_equal(sums, np.bincount(ids, minlength=size))


@pytest.mark.parametrize("n", [63, 64, 65, *SIZES[9:]])
@pytest.mark.parametrize("rows", [1, 64])
def test_ranking(n, rows):
    scores = np.random.default_rng(n).random((rows, max(n // rows, 63) + n % 2), np.float32)
    with js.num_threads(3):
        np.testing.assert_array_equal(js.top_k(scores, 7).values, np.sort(scores)[:, :-8:-1])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("depth", [1, 7, 256, 257])
@pytest.mark.parametrize(("rows", "items"), [(47, 65), (48, 1), (49, 1024), (61, 1025), (70, 2111)])
def test_factors(rows, items, depth, dtype):
    random = np.random.default_rng(rows)
    a, b, bias = (
        random.integers(-5, 6, n).astype(dtype) for n in ((rows, depth), (items, depth), items)
    )
    expected = np.argsort(-(a @ b.T + bias), kind="stable")[:, :5]
    np.testing.assert_array_equal(js.top_k(js.Factors(a, b, bias), min(items, 5)).indices, expected)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.uint64, np.float32, np.float64])
@pytest.mark.parametrize("items", [63, 64, 65, 77, 127, 128, 129, 1001])
def test_the_first_threshold_of_a_row(items, dtype):
    """Negative numbers wrap to the greatest unsigned ones, which must not compare as signed."""
    scores = np.random.default_rng(items).integers(-100, 100, (20, items)).astype(dtype)
    for k in 1, 10, 30:
        np.testing.assert_array_equal(js.top_k(scores, k).values, np.sort(scores)[:, : -k - 1 : -1])


def test_long_rows_of_coo_that_are_nearly_sorted_or_damaged():
    m, vector = matrix(300_000, "by row"), np.arange(2000.0)

    def product(axis, at, index):
        coords = np.array(m.coords)
        coords[axis, at] = index
        x = js.SparseTensor.from_coords(coords, m.data, m.shape, validate=False)
        return x @ vector, scipy.sparse.coo_array((m.data, coords), m.shape) @ vector

    np.testing.assert_array_equal(*product(0, 290_000, 3))
    for axis, at, index in (0, 0, -1), (0, -1, 2500), (1, 290_000, -1), (1, -1, 2000):
        with pytest.raises(ValueError, match="out of bounds"):
            product(axis, at, index)
