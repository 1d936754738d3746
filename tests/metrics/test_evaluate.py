"""Every metric, from every source of scores and under every rule for ties."""

import itertools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.sparse
import threadpoolctl
from hypothesis import given, settings
from hypothesis import strategies as st

import jitsparse as js
from jitsparse._runtime import serial_blas

from ..support import reference

pytestmark = pytest.mark.kernels

seeds = st.integers(0, 10**6).map(np.random.default_rng)


def problem(random, rows, items, levels):
    """Scores with ties, grades, exclusions, row weights and propensities."""
    scores = random.integers(levels, size=(rows, items)).astype(np.float64)
    grades = random.integers(-1, 4, scores.shape) * (random.random(scores.shape) < 0.6)
    grades[0, random.integers(items)] = 2
    exclude = random.random(scores.shape) < random.choice([0, 0.2, 0.7])
    options = {"weights": random.random(rows) + 0.1, "propensity": random.random(items) + 1}
    return scores, grades, exclude, options


def sources(scores, exclude):
    """Forms of the same scores, each with what is left to exclude."""
    kept = np.nonzero(~exclude)
    yield scores, exclude
    yield scipy.sparse.coo_array((scores[kept], kept), scores.shape), None
    yield js.from_dense(scores + 1), scipy.sparse.csr_array(exclude)
    bias = scores[0]
    yield js.Factors(np.eye(len(scores)), (scores - bias).T, bias), exclude


def expected_report(rankings, grades, cutoffs, **options):
    reports = (reference.report(rankings, grades, k, **options) for k in cutoffs)
    return {key: value for report in reports for key, value in report.items()}


@given(seeds, st.sampled_from([1, 6, 70]), st.sampled_from([2, 40]), st.booleans())
def test_against_the_reference(random, items, levels, last_wins):
    scores, grades, exclude, options = problem(random, 4, items, levels)
    sign, cutoffs = -1 if last_wins else 1, [1, 3, 10]
    rankings = [
        sorted(np.flatnonzero(~skipped), key=lambda item, row=row: (-row[item], sign * item))
        for row, skipped in zip(scores, exclude, strict=True)
    ]
    expected = expected_report(rankings, grades, cutoffs, **options)
    for source, skipped in *sources(scores, exclude), (js.Ids(rankings), None):
        ties = "last" if last_wins else "first"
        report = js.evaluate(
            grades, source, cutoffs, exclude=skipped, filtered=False, ties=ties, **options
        )
        assert dict(report) == pytest.approx(expected)
    ndcg = js.ndcg_at_k(grades, js.Ids(rankings), 3, weights=options["weights"])
    assert ndcg == pytest.approx(expected["ndcg@3"])


@settings(max_examples=40)
@given(
    seeds,
    st.sampled_from([(1, 5), (2, 4), (3, 3)]),
    st.sampled_from([[1], [2], [1, 2, 3], [2, 9]]),
    st.sampled_from(["best", "relevant", "hits"]),
)
def test_average_is_the_mean_over_all_orders(random, shape, cutoffs, map_over):
    scores, grades, exclude, options = problem(random, *shape, levels=2)
    orders = [
        [
            order
            for order in itertools.permutations(np.flatnonzero(~skipped))
            if (np.diff(row[list(order)]) <= 0).all()
        ]
        for row, skipped in zip(scores, exclude, strict=True)
    ]
    reports = [
        expected_report(rankings, grades, cutoffs, map_over=map_over, **options)
        for rankings in itertools.product(*orders)
    ]
    expected = {key: np.mean([report[key] for report in reports]) for key in reports[0]}
    convention = js.Convention(map_over=map_over)
    for source, skipped in sources(scores, exclude):
        found = js.evaluate(
            grades,
            source,
            cutoffs,
            exclude=skipped,
            filtered=False,
            convention=convention,
            **options,
        )
        assert dict(found) == pytest.approx(expected)


def test_a_constant_scorer_gets_chance():
    report = js.evaluate(js.Ids([[2]]), [[7, 7, 7, 7]], 1, ties="average")
    assert dict(report) == pytest.approx(dict.fromkeys(report, 0.25))
    rows, items = 600, 3000  # Several tiles of factors.
    constant = js.Factors(np.ones((rows, 1)), np.ones((items, 1)))
    report = js.evaluate(js.Ids(np.arange(rows) * 5), constant, 10, ties="average")
    assert report["recall@10"] == pytest.approx(10 / items)
    assert report["mrr@10"] == pytest.approx(sum(1 / np.arange(1, 11)) / items)
    assert report["coverage@10"] == pytest.approx(1 - (1 - 10 / items) ** rows)


def test_a_row_without_labels_is_skipped():
    report = js.evaluate([[1, 0], [0, 0]], [[2, 1], [2, 1]], 1)
    assert (report["ndcg@1"], report.n_rows, report.n_skipped) == (1, 2, 1)
    np.testing.assert_array_equal(report.per_row["recall@1"], [1, np.nan])


def test_propensity():
    labels, scores = js.Ids([[0, 2, 4, 5], [1]]), [[6, 5, 4, 3, 2, 1]] * 2
    assert js.evaluate(labels, scores, 3, propensity=[1, 2, 3, 4, 5, 6])["psp@3"] == 6 / 16
    train = np.arange(50)[:, None] < [50, 7, 0]
    expected = [1 + (np.log(50) - 1) * 3.6**0.6 / (n + 2.6) ** 0.6 for n in (50, 7, 0)]
    assert js.inverse_propensity(scipy.sparse.csr_array(train), a=0.6, b=2.6) == pytest.approx(
        expected
    )


def test_item_ids_cost_nothing():
    far = 2**63 - 2
    scores = js.SparseTensor([[0, far], [0, 5], [1, 2**40]], [2.0, 1.0, 0.0], [2, far + 1])
    assert js.top_k(scores, 2).indices.tolist() == [[far, 5], [2**40, -1]]
    report = js.evaluate(js.Ids([[far], [3]]), scores, 1, ties="average")
    assert (report["recall@1"], report["coverage@1"]) == (0.5, 2 / (far + 1))


def test_a_memory_map(tmp_path):
    scores, grades, _, _ = problem(np.random.default_rng(0), 50, 300, 1000)
    np.save(tmp_path / "scores.npy", scores.astype(">f2"))
    mapped = np.load(tmp_path / "scores.npy", mmap_mode="r")
    assert js.evaluate(grades, mapped) == js.evaluate(grades, scores)


def uneven_factors(with_bias):
    """Small integers, so that products are exact, and norms so uneven that items are pruned."""
    random = np.random.default_rng(1)
    lengths = np.where(random.random((9000, 1)) < 0.1, 16, 1)
    rows, items = random.integers(-3, 4, (600, 6)), random.integers(-3, 4, (9000, 6)) * lengths
    rows[0] = 0
    bias = random.integers(-200, 200, 9000).astype(np.float32) if with_bias else None
    return rows.astype(np.float32), items.astype(np.float32), bias


@pytest.mark.parametrize("with_bias", [False, True])
@pytest.mark.parametrize("ties", ["first", "last", "average"])
def test_factors_equal_their_product(with_bias, ties, threads):
    rows, items, bias = uneven_factors(with_bias)
    scores = rows @ items.T + (bias if with_bias else 0)
    labels = js.Ids(js.top_k(scores, 40).indices[:, ::3])
    options = {"k": [5, 20], "exclude": js.Ids(scores.argmax(axis=1)), "ties": ties}
    options["filtered"] = False
    found = js.evaluate(labels, js.Factors(rows, items, bias), **options)
    assert dict(found) == pytest.approx(dict(js.evaluate(labels, scores, **options)), rel=1e-12)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_rows", [1, 3, 70])
def test_equal_items_tie_however_blas_rounds(n_rows, dtype):
    random = np.random.default_rng(3)
    rows, item = random.standard_normal((n_rows, 37)).astype(dtype), random.random(37, dtype)
    factors = js.Factors(rows, np.tile(item, (4099, 1)))
    top = js.top_k(factors, 2)
    assert top.indices.tolist() == [[0, 1]] * n_rows
    np.testing.assert_array_equal(top.values[:1], js.top_k(js.Factors(rows[:1], [item] * 2), 2)[0])
    report = js.evaluate(js.Ids([4098] * n_rows), factors, 1, ties="average")
    assert report["recall@1"] == pytest.approx(1 / 4099)


@pytest.mark.parametrize("scale", [1e-170, 1, 1e150])
def test_pruning_is_exact_at_any_scale(scale):
    random = np.random.default_rng(4)
    rows = random.standard_normal((80, 5))
    items = random.standard_normal((9000, 5)) * random.random((9000, 1)) ** 4 * scale
    items[::2] /= 1e10
    expected = np.argsort(-rows @ items.T)[:, :7]
    np.testing.assert_array_equal(js.top_k(js.Factors(rows, items), 7).indices, expected)


def test_blas_settings_are_put_back():
    def blas_threads():
        return [lib["num_threads"] for lib in threadpoolctl.threadpool_info()]

    factors = js.Factors(*uneven_factors(False))
    overflowing = js.Factors(np.float32([[3e38]]), np.float32([[3e38]]), np.float32([-np.inf]))
    with threadpoolctl.threadpool_limits(3, "blas"), ThreadPoolExecutor(4) as pool:
        before = blas_threads()
        list(pool.map(lambda _: js.top_k(factors, 3), range(8)))
        assert blas_threads() == before
        with pytest.raises(ValueError, match="NaN"):
            js.top_k(overflowing, 1)
        assert blas_threads() == before


def test_blas_is_put_back_when_the_first_call_in_is_not_the_last_out():
    before, (first, second) = threadpoolctl.threadpool_info(), (serial_blas(), serial_blas())
    with ThreadPoolExecutor(1) as a, ThreadPoolExecutor(1) as b:
        a.submit(first.__enter__).result()
        assert 1 in [x["num_threads"] for x in a.submit(threadpoolctl.threadpool_info).result()]
        b.submit(second.__enter__).result()
        a.submit(first.__exit__, None, None, None).result()
        b.submit(second.__exit__, None, None, None).result()
        assert threadpoolctl.threadpool_info() == before


def test_many_batches_give_the_same_bits_on_any_threads():
    scores, grades, exclude, options = problem(np.random.default_rng(2), 70_000, 8, 4)
    reports = []
    for count in 1, 3:
        with js.num_threads(count):
            reports.append(
                js.evaluate(grades, scores, [2, 5], exclude=exclude, filtered=False, **options)
            )
    assert reports[0] == reports[1]
    last = js.evaluate(grades[-9:], scores[-9:], 5, exclude=exclude[-9:], filtered=False)
    np.testing.assert_array_equal(reports[0].per_row["map@5"][-9:], last.per_row["map@5"])


def test_progress(capsys):
    js.evaluate(js.Ids([0] * 300), js.Factors(np.ones((300, 2)), np.ones((5, 2))), progress=True)
    assert "300/300" in capsys.readouterr().err


ONES, NAN = np.ones((2, 3)), [[1, 2, 3], [4, np.nan, 6]]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"scores": NAN}, ValueError, "NaN in row 1"),
        ({"scores": scipy.sparse.csr_array(NAN)}, ValueError, "NaN in row 1"),
        ({"scores": lambda: js.Factors(NAN, np.eye(3))}, ValueError, "rows has NaN.* in row 1"),
        ({"scores": lambda: js.Factors(ONES, np.ones((3, 2)))}, ValueError, "Factors"),
        ({"scores": lambda: js.Factors(ONES, np.eye(3), [1])}, ValueError, "bias must have length"),
        ({"scores": lambda: js.Factors(ONES, ONES)}, ValueError, r"labels has shape \(2, 3\)"),
        ({"k": [5, 0]}, ValueError, "k must be at least 1"),
        ({"k": []}, ValueError, "at least one cutoff"),
        ({"metrics": ["roc"]}, ValueError, "must be one of 'precision'"),
        ({"metrics": "ndcg@10"}, ValueError, "give cutoffs as k"),
        ({"metrics": "psp"}, ValueError, "needs propensity"),
        ({"propensity": [1, 2]}, ValueError, "each of the 3 items"),
        ({"ties": "random"}, ValueError, "ties must be one of"),
        ({"convention": None}, TypeError, "convention must be one of"),
        (
            {"labels": js.Ids([1, 2]), "scores": js.Ids([[1], [2]]), "metrics": "coverage"},
            ValueError,
            "number of items",
        ),
    ],
)
def test_bad_arguments(arguments, error, message):
    def call():
        made = {name: x() if callable(x) else x for name, x in arguments.items()}
        js.evaluate(**{"labels": ONES, "scores": ONES} | made)

    with pytest.raises(error, match=message):
        call()
