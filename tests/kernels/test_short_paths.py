"""The one-guard paths and the tasks within kernels, beside SciPy and NumPy."""

import numpy as np
import pytest
import scipy.sparse

import jitsparse as js
from jitsparse._kernels.base.concatenate import concatenate

pytestmark = pytest.mark.kernels


def whole_numbers(m, seed, dtype=np.float64):
    """Their sums are exact, in any order."""
    m = scipy.sparse.csr_array(m, dtype=dtype)
    m.data[:] = np.random.default_rng(seed).choice([-2, -1, 1, 2, 3], m.nnz)
    return m


def band(side, offsets):
    return scipy.sparse.diags_array([1.0] * len(offsets), offsets=offsets, shape=(side, side))


def scattered(shape, entries, seed):
    random = np.random.default_rng(seed)
    coords = [random.integers(side, size=entries, dtype=np.int32) for side in shape]
    return scipy.sparse.coo_array((np.ones(entries), coords), shape)


PAIRS = {
    "one pattern": lambda n: [band(n, [-9, 0, 1])] * 2,
    "two bands": lambda n: (band(n, [-3, 0, 1]), band(n, [-1, 0, 1, 5])),
    "two triangles": lambda n: (band(n, [-2, -1]), band(n, [1, 2])),
    "alike but for one": lambda n: (m := band(n, [0, 1]), m + scattered((n, n), 1, 0)),
    "at random": lambda n: (scattered((n, 50), 9 * n, 0), scattered((n, 50), 9 * n, 1)),
    "one row": lambda n: (scattered((1, 9 * n), 5 * n, 0), scattered((1, 9 * n), 5 * n, 1)),
    "one is empty": lambda n: (scattered((n, n), 0, 0), scattered((n, n), 5 * n, 1)),
}


@pytest.mark.parametrize("pair", PAIRS)
@pytest.mark.parametrize("n", [10, 900, 20_000])
@pytest.mark.parametrize("positive", [False, True], ids=["cancelling", "positive"])
def test_merges(pair, n, positive, threads):
    a, b = (whole_numbers(m, seed) for seed, m in enumerate(PAIRS[pair](n)))
    a, b = (abs(a), abs(b)) if positive else (a, b)
    for name in "__add__", "multiply":
        with js.accelerate(min_entries=0) as usage:
            ours = getattr(a, name)(b)
        assert usage.calls == {name: 1}
        for array in "indptr", "indices", "data":
            expected = getattr(getattr(a, name)(b), array)
            np.testing.assert_array_equal(getattr(ours, array), expected, strict=True)
    assert js.add(a, b).nnz == (abs(a) + abs(b)).nnz


@pytest.mark.parametrize("pair", ["one pattern", "two bands", "at random"])
@pytest.mark.parametrize("fault", ["swapped", "repeated"])
@pytest.mark.parametrize("in_both", [False, True])
def test_one_row_out_of_order_is_noticed(pair, fault, in_both, threads):
    a, b = (whole_numbers(m, seed) for seed, m in enumerate(PAIRS[pair](9000)))
    for m in (a, b)[: 1 + in_both]:
        at = m.indptr[7000]
        m.indices[at : at + 2] = m.indices[[at + 1, at if fault == "swapped" else at + 1]]
    ours = js.add(a, b)
    assert scipy.sparse.csr_array((ours.data, ours.indices, ours.indptr)).has_canonical_format
    assert (ours != a.tocoo().tocsr() + b.tocoo().tocsr()).nnz == 0


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("entries", [0, 5, 3000, 8191, 8192, 70_000])
@pytest.mark.parametrize("per_row", [1, 4, 12, 200])
def test_products_and_sums(dtype, entries, per_row, threads):
    m = whole_numbers(scattered((entries // per_row + 1, 700), entries, 0), 1, dtype)
    for a in m, m.T:
        for width in (), (1,), (10,):
            dense = np.random.default_rng(0).integers(5, size=(a.shape[1], *width)).astype(dtype)
            with js.accelerate(min_entries=0) as usage:
                ours = a @ dense
            assert usage.calls == {"__matmul__": 1}
            for result in ours, js.matmul(a, dense), js.matmul(a, dense[::-1].copy()[::-1]):
                np.testing.assert_array_equal(result, a @ dense, strict=True)
        np.testing.assert_array_equal(js.reduce(a, "sum", 1), a.sum(axis=1), strict=True)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int32, np.int64])
@pytest.mark.parametrize("n", [1, 4096, 4097])
def test_small_segment_sums_and_dense_results(dtype, n):
    random = np.random.default_rng(n)
    data, ids = random.integers(-9, 9, n).astype(dtype), random.integers(50, size=n)
    for size in None, 60:
        expected = np.bincount(ids, data, size or 0).astype(data.sum().dtype)
        np.testing.assert_array_equal(js.segment_sum(data, ids, size), expected, strict=True)
    assert js.segment_sum(data, ids - 50, 3).tolist() == [0, 0, 0]
    with pytest.raises(ValueError, match="num_segments"):
        js.segment_sum(data, ids, int(ids.max()))
    coo = scipy.sparse.coo_array((data, (ids, ids[::-1] // 2)), (50, 25))
    for x in coo, js.as_sparse(coo):
        np.testing.assert_array_equal(js.to_dense(x), coo.toarray(), strict=True)
    coo.col[-1] = 25
    with pytest.raises(ValueError, match=f"entry {n - 1} has index 25"):
        js.to_dense(coo)


@pytest.mark.parametrize(("source", "target"), [("i4", "i4"), ("i4", "i8"), ("i8", "i4")])
def test_joining_long_and_short_vectors(source, target, threads):
    vectors = [np.arange(n, dtype=source)[::2] for n in (0, 9, 2**17, 2**22 + 1)]
    expected = np.concatenate([v + shift for shift, v in enumerate(vectors)]).astype(target)
    np.testing.assert_array_equal(concatenate(vectors, target, range(4)), expected, strict=True)


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_concatenate_with_a_negative_shift(dtype, threads):
    ends = np.arange(7, 500_007, dtype=dtype)
    np.testing.assert_array_equal(concatenate([ends], None, [-7]), ends - 7, strict=True)


@pytest.mark.parametrize("length", [3, 43])
@pytest.mark.parametrize(
    "call",
    [
        lambda m: js.matmul(m, np.ones(50)),
        lambda m: js.matmul(np.ones(2), m),
        lambda m: js.matmul(m, np.ones((50, 2))),
        lambda m: js.reduce(m, "sum", 0),
        lambda m: js.to_scipy(m, "csc"),
    ],
    ids=["gather", "scatter", "table", "column sums", "transpose"],
)
def test_an_index_just_past_the_end_is_met_in_every_lane(call, length):
    indices = np.tile(np.arange(length, dtype=np.int32), 2)
    indptr = np.int32([0, length, 2 * length])
    m = scipy.sparse.csr_array((np.ones(2 * length), indices, indptr), (2, 50))
    for entry in range(m.nnz):
        damaged = m.copy()
        damaged.indices[entry] = 50
        with pytest.raises(ValueError, match="out of bounds"):
            call(damaged)
