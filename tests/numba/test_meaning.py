"""Each operation, with and without the decorator."""

import numba
import numpy as np
import pytest
import scipy.sparse
from scipy.sparse import coo_array, csc_matrix, csr_array

import jitsparse as js
from jitsparse.numba import column, row

from ..support.compiled import both, compiled, matrix

slow = pytest.mark.slow
ARRAYS = ["csr_array", "csc_array", "coo_array", "tensor"]
each_array = pytest.mark.parametrize("kind", ARRAYS)


def pagerank(links, steps):
    out_degree = links.sum(axis=1)
    rank = np.full(links.shape[0], 1 / links.shape[0])
    for _ in range(steps):
        rank = 0.15 / len(rank) + 0.85 * (links.T @ (rank / out_degree))
    return rank


def test_pagerank(threads):
    both(pagerank, abs(matrix("csr_array", (900, 900), entries=50_000)), 5)


def attributes(m):
    return m, m.shape, m.ndim, m.nnz, m.dtype, m.data, m.T, m.copy()


@pytest.mark.parametrize("kind", [*ARRAYS, "csc_matrix"])
def test_attributes(kind):
    same, *_, transposed, copy = both(attributes, m := matrix(kind))
    assert np.shares_memory(same.data, m.data)
    assert np.shares_memory(transposed.data, m.data)
    assert not np.shares_memory(copy.data, m.data)


@slow
def test_index_arrays():
    both(lambda m: (m.indices, m.indptr, np.shape(m)), matrix("csc_matrix"))
    both(lambda m: (m.row, m.col, m.coords), matrix("coo_array"))
    both(lambda x: (x.coords, x.values, x.indices, x.T, x.row, x.col), matrix("tensor", (3, 4, 5)))


@slow
def test_tuples_and_typed_lists():
    def swap(pair, matrices):
        matrices.append(pair[0].copy())
        return pair[1], matrices[0], matrices[-1]

    pair = matrix("csr_array"), matrix("tensor")
    both(swap, pair, numba.typed.List([matrix("csr_array", seed=1)]))


def test_lines_are_views():
    def double(m, i):
        columns, values = row(m, i)
        for at in range(len(values)):
            values[at] *= 2
        return columns, column(m.T, i)[1]

    m = matrix("csr_array")
    expected = m.toarray() * np.where(np.arange(7) == 5, 4, 1)[:, None]
    both(double, m, -2)
    np.testing.assert_array_equal(m.toarray(), expected)


@slow
def test_building():
    def build(data, indices, indptr, rows, shape):
        entries = data, (rows, indices)
        return (
            csr_array((data, indices, indptr), shape=shape),
            csc_matrix((data, indices, indptr), shape[::-1]),
            scipy.sparse.csr_array(entries, shape=shape),
            csc_matrix(entries, shape=shape),
            coo_array(entries),
            js.SparseTensor.from_coords((rows, indices, rows), data, (7, 5, 9)),
        )

    m = matrix("csr_array")
    rows = np.repeat(np.arange(7), np.diff(m.indptr))
    built = both(build, m.data, m.indices, m.indptr, rows, m.shape)
    assert np.shares_memory(built[0].data, m.data)


def conversions(m):
    return m.toarray(), m.diagonal(), m.diagonal(-2), m.tocsr(), m.tocsc(), m.tocoo()


@slow
@pytest.mark.parametrize("kind", ["csr_array", "csc_matrix", "coo_array", "tensor"])
def test_conversions(kind):
    for shape, entries in ((7, 5), 20), ((2, 3000), 4000), ((3, 9), 0):
        both(conversions, matrix(kind, shape, entries=entries))


def times_vectors(m, x, y):
    """The whole sum is last, since SciPy may merge the repeats of `m` for it."""
    return m @ x, y @ m, m.dot(x), m.sum(axis=0), m.sum(1), m.sum()


@slow
@pytest.mark.parametrize(
    ("kind", "values", "factors"),
    [
        ("csr_array", "f8", "f8"),
        ("coo_array", "f8", "f8"),
        ("csr_array", "i1", "f4"),
        ("csr_array", "?", "?"),
        ("csc_array", "c16", "i4"),
        ("tensor", "i4", "i8"),
    ],
)
def test_products_with_vectors_and_sums(kind, values, factors, threads):
    for shape, entries in ((7, 5), 20), ((300, 200), 40_000), ((30_000, 9), 40_000), ((3, 9), 0):
        x, y = ((np.arange(side) % 3).astype(factors) for side in shape[::-1])
        both(times_vectors, matrix(kind, shape, values, entries), x, y)


def times_tables(m, x, y):
    return m @ x, y @ m


@slow
@pytest.mark.parametrize(("kind", "dtype"), [("csr_matrix", "f4"), ("coo_array", "i8")])
def test_products_with_tables(kind, dtype, threads):
    m, random = matrix(kind, (300, 200), dtype, 20_000), np.random.default_rng(0)
    for width in 0, 1, 2, 3, 5, 7, 8, 9, 16, 17, 40:
        x, y = (random.integers(4, size=n).astype(dtype) for n in ((200, width), (width, 300)))
        both(times_tables, m, x, y)


def algebra(a, b):
    return a + b, a - b, a.multiply(b), a @ b.T


@slow
@pytest.mark.parametrize(
    ("left", "right", "dtype"),
    [
        ("csr_array", "csr_array", "f8"),
        ("csc_matrix", "coo_array", "f8"),
        ("tensor", "tensor", "f8"),
    ],
)
def test_two_sparse_operands(left, right, dtype, threads):
    for shape, entries in ((7, 5), 20), ((900, 700), 30_000), ((3, 9), 0):
        a, b = matrix(left, shape, "f8", entries), matrix(right, shape, dtype, entries, seed=1)
        both(algebra, a, b)
        both(algebra, js.coalesce(a), js.coalesce(b))


@slow
def test_the_star_follows_the_class():
    for kind in "csr_array", "csr_matrix":
        both(lambda a, x: (a * a, x * a), matrix(kind, (5, 5)), np.arange(5.0))


def scaled(m, x):
    return -m, m * 2, 0.5 * m, m / 4, m.multiply(3), m.multiply(x), m.multiply(x[:, :1])


@slow
@pytest.mark.parametrize(("kind", "dtype"), [("csr_array", "f4"), ("coo_matrix", "i2")])
def test_scalars_and_dense_factors(kind, dtype):
    both(scaled, js.coalesce(matrix(kind, dtype=dtype)), np.arange(35.0).reshape(7, 5))


@slow
def test_a_tensors_repeats_of_bools_count_once():
    x = matrix("tensor", dtype=bool, entries=90)
    both(lambda x, v: (x.sum(), x.sum(1), x @ v, x * 2, x / 2), x, np.arange(5.0))


@slow
def test_operators_in_place():
    def update(m):
        a = same = m.copy()
        a *= 3
        a /= 2
        a += m
        return a, same

    both(update, js.coalesce(matrix("csr_array")))


@slow
def test_read_only_and_strided_arrays():
    def square(m, x):
        for _ in range(2):
            m = m + m
        return m @ x[::2]

    m = matrix("csr_array")
    m.data, m.indptr = np.repeat(m.data, 2)[::2], m.indptr.astype(np.int32)
    m.indices.setflags(write=False)
    expected = 4 * m.toarray() @ np.arange(10.0)[::2]
    np.testing.assert_array_equal(numba.njit(square)(m, np.arange(10.0)), expected)


def select(m, i, j, start, stop, step):
    return m[i, j], m[start:stop], m[start:stop:step]


@slow
@each_array
def test_indexing(kind):
    if kind == "coo_array" and not hasattr(coo_array, "__getitem__"):
        pytest.skip("this SciPy cannot index COO")
    m = js.coalesce(matrix(kind))
    for arguments in (0, 0, 1, 5, 2), (-1, -2, -3, 99, 1), (3, 4, 6, 0, -2), (2, 1, 4, 4, 1):
        both(select, m, *arguments)
    repeats = matrix(kind, (2, 2))
    assert numba.njit(lambda m: m[1, 0])(repeats) == js.to_dense(repeats)[1, 0]


def tidy(x):
    ordered = js.reorder(x)
    return ordered, ordered.data, js.coalesce(x), js.to_dense(x), js.to_dense(x, -1)


@slow
@pytest.mark.parametrize(
    ("kind", "dtype", "shape"),
    [
        ("tensor", "f4", (30, 4, 50)),
        ("tensor", "i2", (900,)),
        ("coo_matrix", "f8", (70, 50)),
        ("csc_array", "f8", (700, 5)),
    ],
)
def test_sorting_and_dense_results(kind, dtype, shape):
    for entries in 0, 1, 3000:
        both(tidy, matrix(kind, shape, dtype, entries))


@slow
def test_coordinates_wider_than_one_key():
    x = matrix("tensor", (3, 3, 3), entries=200, index=np.int64)
    x = js.SparseTensor.from_coords([axis << 61 for axis in x.coords], x.values, [2**63 - 1] * 3)
    both(lambda x: (js.reorder(x).coords, js.reorder(x).values), x)


@slow
def test_rules_for_repeats():
    def merge(x):
        return js.coalesce(x, "max"), js.coalesce(x, duplicates="mean"), js.coalesce(x, "last")

    both(merge, matrix("csc_array", dtype=np.int64, entries=60))


def segments(data, ids, size):
    return (
        js.segment_sum(data, ids),
        js.segment_mean(data, ids, size),
        js.segment_max(data, ids, num_segments=size),
        js.segment_min(data, ids, size),
    )


@slow
@pytest.mark.parametrize(("dtype", "trailing"), [("f4", ()), ("i4", (2, 3))])
def test_segments(dtype, trailing, threads):
    random = np.random.default_rng(0)
    for n in 0, 30, 600_000:
        data, ids = random.integers(-9, 9, (n, *trailing)).astype(dtype), random.integers(-1, 40, n)
        both(segments, data, ids, 45)


def best(scores, k, seen):
    return js.top_k(scores, k), js.top_k(scores, k, exclude=seen)


def quality(labels, scores, k, seen):
    return js.precision_at_k(labels, scores, k), js.recall_at_k(labels, scores, k, exclude=seen)


@slow
@pytest.mark.parametrize("is_sparse", [False, True])
def test_ranking(is_sparse, threads):
    random = np.random.default_rng(0)
    for shape in (1, 3), (200, 300):
        scores, draws = random.integers(9, size=shape).astype("f4"), random.random(shape)
        draws[0, 0], draws[2:3] = 0, 0.5
        labels, seen = csr_array(1.0 * (draws < 0.1)), csr_array(draws > 0.8)
        scores, labels = (csr_array(scores), labels.toarray()) if is_sparse else (scores, labels)
        for k in 1, 10, 400:
            assert type(both(best, scores, k, seen)[0]) is js.TopK
            both(quality, labels, scores, k, seen)
    if not is_sparse:
        labels.data[0] = np.inf
        with pytest.raises(ValueError, match="hold inf in row 0"):
            compiled(quality)(labels, scores, 1, seen)


@slow
def test_the_top_of_any_rank():
    scores = np.random.default_rng(0).random((2, 3, 9)).astype("f4")
    both(lambda x: (js.top_k(x, 2), js.top_k(x[0, 0], 0)), scores)
