"""The work and memory of a top k, or of a sample, follow the entries and not the shape."""

import itertools
import tracemalloc
from unittest import mock

import numpy as np
import pytest
import scipy.sparse
import scipy.stats

import jitsparse as js
from jitsparse._kernels.topk import Ranking, sample
from jitsparse._metrics import top
from jitsparse._metrics.passes import sparse_top_k

pytestmark = pytest.mark.kernels


def with_peak(call):
    """The result of a call that has been compiled, and the most bytes that it held."""
    with js.num_threads(1):
        call()
        tracemalloc.start()
        try:
            return call(), tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()


def entries(x):
    x = js.as_sparse(x)
    return list(zip(map(tuple, x.indices.tolist()), x.values.tolist(), strict=True))


def best_entries(x, k, excluded=(), least=-np.inf):
    """By sorting each row in Python."""
    found = []
    for _, row in itertools.groupby(sorted(entries(x)), lambda entry: entry[0][:-1]):
        eligible = [(at, score) for at, score in row if at not in excluded and score >= least]
        found += sorted(sorted(eligible, key=lambda entry: -entry[1])[:k])
    return found


def one_full_row(n):
    scores = np.random.default_rng(0).integers(1, 50, 2 * n - 1).astype(float)
    return scipy.sparse.csr_array((scores, np.r_[:n, 1:n], np.r_[0, n : 2 * n]), (n, n))


@pytest.mark.parametrize("k", [100, 2500, 5000])
@pytest.mark.parametrize("kind", ["matrix", "Factors", "Ids"])
def test_short_rows_are_not_padded_to_the_longest(kind, k):
    x = scores = one_full_row(5000)
    least = 10
    if kind == "Factors":
        scores = js.Factors(x, scipy.sparse.eye_array(5000, format="csr"))
    if kind == "Ids":
        scores, least = js.Ids([row.tolist() for row in np.split(x.indices, x.indptr[1:-1])]), 0
        x.data[:] = np.r_[1 / np.arange(1, 5001), np.ones(4999)]
    found, cells = cells_ranked(lambda: js.keep_top_k(scores, k, threshold=least))
    assert entries(found) == best_entries(x, k, least=least)
    assert cells <= 4 * x.nnz


def cells_ranked(call):
    with mock.patch.object(Ranking, "empty", wraps=Ranking.empty) as empty:
        return call(), sum(each.args[0] * each.args[1] for each in empty.call_args_list)


@pytest.mark.parametrize("kind", ["matrix", "Factors", "Ids", "candidates", "labels"])
def test_metrics_at_a_huge_k_pad_no_row_to_the_longest(kind):
    x = one_full_row(5000)[np.r_[1:2000, 0, 2000:5000]]
    labels, scores, options = js.Ids(np.arange(5000)), x, {"metrics": ["ndcg", "map", "recall"]}
    if kind == "Factors":
        scores = js.Factors(x, scipy.sparse.eye_array(5000, format="csr"))
    if kind == "Ids":
        scores = js.Ids([row.tolist() for row in np.split(x.indices, x.indptr[1:-1])])
    if kind == "candidates":
        scores, options["candidates"] = np.arange(5000.0), x
    if kind == "labels":
        labels, scores = x, scipy.sparse.eye_array(5000, format="csr")
    report, cells = cells_ranked(lambda: js.evaluate(labels, scores, [10**9, None], **options))
    assert cells <= 40 * x.nnz
    for name in options["metrics"]:  # The full depth is counted, and ranks nothing.
        np.testing.assert_allclose(report.per_row[f"{name}@{10**9}"], report.per_row[name])


def test_top_k_of_rows_that_differ_widely_in_length():
    x = one_full_row(600)[np.r_[1:600, 0, 1:600]]
    values, ids = js.top_k(x, 700)
    np.testing.assert_array_equal((ids >= 0).sum(axis=1), np.diff(x.indptr))
    assert values[599, :600].tolist() == sorted(x[[599]].data, reverse=True)
    assert (values[ids < 0] == -np.inf).all()


@pytest.mark.parametrize("kind", ["array", "Factors", "one row for all"])
def test_dense_scores_are_ranked_only_about_as_deep_as_the_threshold(kind):
    random = np.random.default_rng(0)
    rows, items = np.ones((200, 1)), random.permutation(np.arange(4000.0))[:, None]
    if kind != "one row for all":
        rows[[7, 150], 0] = 1.1, 9
    dense, exclude = rows @ items.T, scipy.sparse.csr_array(random.random((200, 4000)) < 0.01)
    scores = {"array": dense, "Factors": js.Factors(rows, items)}.get(kind, items[:, 0])
    found, cells = cells_ranked(
        lambda: js.keep_top_k(scores, 3000, exclude=exclude, threshold=3990)
    )
    reaching = js.from_dense(dense * (dense >= 3990))
    assert entries(found) == best_entries(reaching, 3000, dict(entries(exclude)))
    assert cells < 200 * 3000 / 2


@pytest.mark.parametrize("k", [1, 40, 129, 250, 10**12])
@pytest.mark.parametrize("least", [-np.inf, 0, 3])
def test_rows_of_every_length(k, least):
    random = np.random.default_rng(k)
    lengths = random.permutation([*[0, 1, 2] * 90, 39, 40, 41, 128, 129, 130, 250, 251, 400])
    ids = np.concatenate([random.permutation(400)[:n] for n in lengths])
    scores = random.choice([-np.inf, -1, 0, 2, 3, np.inf], len(ids))
    x = scipy.sparse.csr_array((scores, ids, np.r_[0, lengths.cumsum()]), (len(lengths), 400))
    exclude = scipy.sparse.csr_array(random.random(x.shape) < 0.1)
    found = js.keep_top_k(x, k, exclude=exclude, threshold=least)
    assert entries(found) == best_entries(x, k, dict(entries(exclude)), least)


@pytest.mark.parametrize("k", [129, 1000, 3000])
def test_a_deep_in_top_k_pads_no_row(k):
    x = one_full_row(3000)
    targets = np.r_[0, -1, 3000, 7, 4:3000]
    others = np.r_[False, False, False, np.ones(2996, bool)]
    with mock.patch.object(Ranking, "empty", side_effect=AssertionError):
        for targets[0] in range(0, 3000, 97):
            is_in = np.count_nonzero(x.data[:3000] > x.data[targets[0]]) < k
            for scores in x, js.Factors(x, scipy.sparse.eye_array(3000)):
                assert js.in_top_k(targets, scores, k).tolist() == [is_in, *others]
        ranked = js.Ids([[-1, *range(k)], [-1, *range(k)], [-1, 4], [4, 4], []])
        assert js.in_top_k([k - 2, k - 1, -1, 4, 0], ranked, k).tolist() == [1, 0, 0, 1, 0]
        assert js.in_top_k([], x[:0], k).tolist() == []
        assert js.in_top_k(1, js.SparseTensor([[1]], [2.0], (3,)), k)


def test_ranked_ids_with_padding_repeats_and_exclusions():
    ranked, exclude = js.Ids([[5, -1, 2, 5, 3, 1], [], [4]]), js.Ids([[2], [0], []])
    expected = [((0, 3), 1 / 4), ((0, 5), 1), ((2, 4), 1)]
    assert entries(js.keep_top_k(ranked, 4, exclude=exclude)) == expected
    assert entries(js.keep_top_k(ranked, 4, exclude=exclude, threshold=0.3)) == expected[1:]


def test_nan_in_a_row_that_needs_no_ranking():
    x = one_full_row(300)
    x[7, 7] = x[9, 9] = np.nan
    with pytest.raises(ValueError, match="NaN in row 7;"):
        js.keep_top_k(x, 300, threshold=99)
    assert js.keep_top_k(x, 300, exclude=scipy.sparse.eye_array(300)).nnz == 299


@pytest.mark.parametrize("threshold", [None, 1])
@pytest.mark.parametrize("kind", ["sparse", "dense items", "one row for all"])
def test_a_result_that_cannot_fit_is_refused_after_a_few_rows(kind, threshold):
    n, m = 2_000_000, 200_000
    rows, items = (scipy.sparse.csr_array(np.ones((size, 1))) for size in (n, m))
    scores, exclude = js.Factors(rows, items if kind == "sparse" else np.ones((m, 1))), None
    if kind == "one row for all":
        scores, exclude = np.ones(m), scipy.sparse.csr_array((n, m))
    real = sparse_top_k.Keeper._block
    with (
        mock.patch.object(sparse_top_k.Keeper, "_block", autospec=True, side_effect=real) as block,
        pytest.raises(MemoryError, match=r"about 400,000,000,000 entries.*GiB.*smaller k"),
    ):
        js.keep_top_k(scores, m, exclude=exclude, threshold=threshold)
    assert block.call_count < 50


def test_only_what_is_kept_counts_against_memory(monkeypatch):
    monkeypatch.setattr(sparse_top_k, "MEMORY", 24 * 5000)  # 5,000 entries.
    rows, items = np.ones((1000, 1)), scipy.sparse.csr_array(np.ones((1000, 1)))
    for full in range(0, 1000, 4):  # Some of these rows are in the sample.
        rows[:], rows[full : full + 4] = 1, 2
        factors = js.Factors(scipy.sparse.csr_array(rows), items)
        assert js.keep_top_k(factors, 1000, threshold=2).nnz == 4000
    rows[:10] = 2
    with pytest.raises(MemoryError, match="over 5,000 entries"):
        js.keep_top_k(js.Factors(scipy.sparse.csr_array(rows), items), 1000, threshold=2)


@pytest.mark.parametrize("rows", [(10**8,), (2**62,), (2**62, 2**62)])
def test_empty_rows_cost_nothing(rows):
    a, b, c = (5,) * len(rows), (77,) * len(rows), tuple(n - 1 for n in rows)
    x = js.SparseTensor([[*c, 2], [*a, 1], [*a, 4], [*a, 1]], [7.0, 2.0, 3.0, 2.0], (*rows, 10))
    ids = js.SparseTensor([[*a, 1], [*c, 0], [*a, 0]], [4, 2, 1], (*rows, 2))
    eye = scipy.sparse.eye_array(10, format="coo")  # A CSR result would need its pointers.
    summed = (js.coalesce(x), [4, 3, 7]), (js.Factors(x, eye), [4, 3, 7])
    for scores, values in *summed, (js.Ids(ids), [1, 1, 1]):
        found, peak = with_peak(lambda scores=scores: js.keep_top_k(scores, 1))
        assert entries(found) == [((*a, 1), values[0]), ((*c, 2), values[2])]
        assert found.shape == (*rows, 5 if isinstance(scores, js.Ids) else 10)
        assert peak < 1e6
        for exclude in (
            js.SparseTensor([[*b, 2], [*a, 1]], [0, 0], x.shape),
            js.Ids(js.SparseTensor([[*b, 0], [*a, 2]], [2, 1], (*rows, 3))),
            js.Ids(js.SparseTensor([b, a], [2, 1], rows)),
        ):
            found = js.keep_top_k(scores, 1, exclude=exclude)
            assert entries(found) == [((*a, 4), values[1]), ((*c, 2), values[2])]
    assert js.keep_top_k(js.SparseTensor(np.empty((0, x.ndim), int), [], x.shape), 1).nnz == 0


@pytest.mark.parametrize("format", ["coo", "csc", "csr"])
def test_mostly_empty_scipy_arrays_keep_their_class(format):
    n = 10**6 if format == "csr" else 2**40
    x = scipy.sparse.coo_array(([1.0, 2.0, 3.0], ([9, 9, n - 1], [0, 3, 1])), (n, 4))
    found = js.keep_top_k(x.asformat(format), 1)
    assert (found.format, found.shape) == (format, x.shape)
    assert sorted(entries(found)) == [((9, 3), 2), ((n - 1, 1), 3)]


def test_errors_name_the_rows_as_they_were_given():
    x = js.SparseTensor([[3, 0], [2**40, 1]], [1.0, np.nan], (2**62, 10))
    with pytest.raises(ValueError, match=f"NaN in row {2**40};"):
        js.keep_top_k(x, 1)
    with pytest.raises(ValueError, match=rf"exclude has shape \({2**62}, 11\).*\({2**62}, 10\)"):
        js.keep_top_k(x, 1, exclude=js.resize(x, (2**62, 11)))
    with pytest.raises(ValueError, match=rf"rows of shape \(4,\), but scores has \({2**62},\)"):
        js.keep_top_k(x, 1, exclude=js.Ids(js.SparseTensor([[0, 0]], [1], (4, 1))))


def sample_by_keys(weights, n, rows, random):
    """Efraimidis and Spirakis: items come in the order of an exponential time over their weight."""
    with np.errstate(divide="ignore"):
        return np.argsort(random.exponential(size=(rows, len(weights))) / weights)[:, :n]


@pytest.mark.parametrize("power", [2, 6])
def test_negatives_with_steep_weights_follow_a_reference(power):
    random, rows, n = np.random.default_rng(0), 6000, 40
    weights = random.permutation(np.arange(1.0, 302) ** -power)
    by_weight = np.argsort(-weights)
    weights[by_weight[5]] = 0
    seen = by_weight[[[0, 2], [1, 30]]]  # Rows take turns, so that a trace of one harms the next.
    drawn = js.sample_negatives(js.Ids(np.tile(seen, (rows, 1))), n, weights=weights, seed=0).x
    assert (np.diff(np.sort(drawn)) > 0).all()
    for turn, own in enumerate(seen):
        left = np.where(np.isin(np.arange(301), own), 0, weights)
        ours, theirs = drawn[turn::2], sample_by_keys(left, n, rows, random)
        assert left[ours].all()
        for place in 0, 3, 20, n - 1:
            table = np.array([np.bincount(x[:, place], minlength=301) for x in (ours, theirs)])
            is_rare = table.sum(axis=0) < 20
            table = np.c_[table[:, ~is_rare], table[:, is_rare].sum(axis=1) + 1]
            assert scipy.stats.chi2_contingency(table).pvalue > 1e-4


@pytest.mark.parametrize("heavy", [1.0, 1e280])
def test_negatives_with_weights_of_any_size(heavy):
    weights = [heavy, 5e-324, 0, 1e-323, heavy]
    drawn = js.sample_negatives(js.Ids([[0]] * 3000), 3, weights=weights, seed=0).x
    assert {*map(tuple, drawn.tolist())} == {(4, 1, 3), (4, 3, 1)}
    assert scipy.stats.binomtest(np.count_nonzero(drawn[:, 1] == 3), 3000, 2 / 3).pvalue > 1e-3
    weights = [1.7e308, 1.7e308, 5e-324, 0]
    assert js.sample_negatives(js.Ids([[0]]), 2, weights=weights).x.tolist() == [[1, 2]]


def test_negatives_pass_over_the_items_once_for_each_thread():
    seen, weights = scipy.sparse.csr_array((2000, 10**5)), np.arange(1.0, 10**5 + 1) ** -2
    drawn = []
    for threads in 1, 3:
        with (
            js.num_threads(threads),
            mock.patch.object(sample, "_sum_tree", wraps=sample._sum_tree) as trees,
        ):
            drawn.append(js.sample_negatives(seen, 100, weights=weights, seed=0).x)
        assert 1 <= trees.call_count <= threads
    assert np.array_equal(*drawn)


@pytest.mark.parametrize("dtype", [np.float32, np.float64, np.int64, np.uint8])
@pytest.mark.parametrize("shape", [(1,), (1000,), (10, 100), (100, 10), (2, 3, 70)])
def test_small_arrays_go_straight_to_the_selector(shape, dtype):
    x = np.random.default_rng(0).integers(0, 30, shape).astype(dtype)
    x[x == 0] = -np.inf if x.dtype.kind == "f" else np.iinfo(dtype).min
    for scores, k in itertools.product([x, x[..., ::-1], x.T], [1, 5, 1000]):
        depth = min(k, scores.shape[-1])
        with mock.patch.object(top, "read_source", side_effect=AssertionError):
            values, ids = js.top_k(scores, depth)
        expected = np.argsort(-scores.astype(float), kind="stable")[..., :depth]
        np.testing.assert_array_equal(ids, expected.astype(np.int64), strict=True)
        np.testing.assert_array_equal(values, np.take_along_axis(scores, ids, -1), strict=True)


@pytest.mark.parametrize("k", [0, 2, np.int8(2), 4, -1, 2.0, True])
@pytest.mark.parametrize(
    "scores",
    [
        *(np.array([[1, 0, 1], [0, 0, 1]], t) for t in ("f8", ">f8", "f2", "?", "c8", "O")),
        *(np.array([[1, 2, 3], [4, 5, np.nan]]), np.array(1.0), np.ones((0, 3)), np.ones((3, 0))),
    ],
)
def test_small_arrays_get_the_general_answer_or_error(scores, k):
    def outcome():
        try:
            return [(x.dtype, x.shape, x.tolist()) for x in js.top_k(scores, k)]
        except (TypeError, ValueError) as error:
            return repr(error)

    with mock.patch.object(top, "top_of_small", return_value=None):
        expected = outcome()
    assert outcome() == expected
