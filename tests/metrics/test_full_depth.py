"""`ranks`, and the metrics that are read off them."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats
import sklearn.metrics
from hypothesis import given, settings
from hypothesis import strategies as st

import jitsparse as js

from .test_conventions import read_trec
from .test_evaluate import problem, seeds, sources

pytestmark = pytest.mark.kernels

WITH_CUTOFF, WITHOUT = ["recall", "map", "ndcg", "mrr"], ["r_precision", "bpref", "mean_rank"]


def slow_ranks(grades, scores, exclude, ties):
    out = np.zeros(scores.shape)
    for r, row in enumerate(scores):
        ids = np.flatnonzero(~exclude[r])[:: -1 if ties == "last" else 1]
        out[r] = np.inf
        out[r, ids] = scipy.stats.rankdata(-row[ids], "average" if ties == "average" else "ordinal")
    return np.where(grades > 0, out, 0)


def all_sources(scores, exclude):
    yield from sources(scores, exclude)
    eye = scipy.sparse.eye_array(len(scores))
    yield js.Factors(eye, scores.T), exclude
    yield js.Factors(eye.toarray(), scipy.sparse.csr_array(scores.T)), exclude
    yield js.Factors(eye, scipy.sparse.csr_array(scores.T + 1)), exclude


ties = st.sampled_from(["first", "last", "average"])


@given(seeds, st.sampled_from([1, 6, 64, 70, 400]), st.sampled_from([2, 40]), ties)
def test_ranks_from_every_source(random, items, levels, ties):
    scores, grades, exclude, _ = problem(random, 3, items, levels)
    allowed = random.random(scores.shape) < 0.3
    hidden = ~allowed & (grades == 0)
    for source, skipped in all_sources(scores, exclude):
        found = js.ranks(grades, source, exclude=skipped, filtered=False, ties=ties)
        assert np.array_equal(found.to_dense(), slow_ranks(grades, scores, exclude, ties))
        found = js.ranks(
            grades, source, exclude=skipped, filtered=False, ties=ties, candidates=allowed
        )
        assert np.array_equal(found.to_dense(), slow_ranks(grades, scores, exclude | hidden, ties))
    found = js.ranks(grades, scores, exclude=exclude, filtered=True, ties=ties)
    assert np.array_equal(
        found.to_dense(), slow_ranks(grades, scores, exclude & (grades == 0), ties)
    )


def test_ranked_ids_and_a_top_k():
    ranking, labels = js.Ids([[4, -1, 4, 0, 2, -1]]), js.Ids([[2, 3, 4]])
    assert js.ranks(labels, ranking).values.tolist() == [5, np.inf, 1]
    assert js.ranks(labels, ranking, exclude=js.Ids([0])).values.tolist() == [4, np.inf, 1]
    assert js.ranks(js.Ids([2]), ranking, candidates=js.Ids([0])).values.tolist() == [2]
    assert js.evaluate(js.Ids([0]), ranking, None, metrics="auc")["auc"] == 1 / 2
    top = js.top_k([[1, 5, 3]], 2)
    assert js.ranks([[1, 0, 1]], top).values.tolist() == [np.inf, 2]
    assert js.recall_at_k(js.Ids([2]), top, 2) == 1


@pytest.mark.parametrize("labels_in_a_row", [1, 300])
def test_factors_are_exact_across_tiles(labels_in_a_row, threads):
    random = np.random.default_rng(0)
    rows, items = (random.standard_normal((n, 20), np.float32) for n in (150, 9000))
    items[::3], rows[7] = items[1], 0
    scores = (rows.astype(float) @ items.T.astype(float)).astype(np.float32)
    grades = random.random(scores.shape) < labels_in_a_row / 9000
    exclude = random.random(scores.shape) < 0.01
    expected = slow_ranks(grades, scores, exclude, "first")
    for source in js.Factors(rows, items), scores:
        found = js.ranks(grades, source, exclude=exclude, filtered=False, ties="first")
        assert np.array_equal(found.to_dense(), expected)


def test_infinities_nan_and_labels_past_the_end():
    factors = js.Factors([[1.0]], [[1.0], [2], [3], [4]], [np.inf, -np.inf, np.inf, 0])
    assert js.ranks([[1, 1, 1, 1]], factors).values.tolist() == [1.5, 4, 1.5, 3]
    for scores in np.array([[1, np.nan, 2]]), scipy.sparse.csr_array([[1, np.nan, 2]]):
        assert js.ranks(js.Ids([0]), scores, exclude=js.Ids([1])).values.tolist() == [2]
        with pytest.raises(ValueError, match="NaN in row 0"):
            js.ranks(js.Ids([0]), scores)
    options = {"metrics": "recall", "convention": js.Convention(unknown_labels="miss")}
    assert js.evaluate(js.Ids([[0, 9]]), [[2, 1]], None, **options)["recall"] == 0.5
    with pytest.raises(ValueError, match="item 9, but there are 2"):
        js.ranks(js.Ids([9]), [[2, 1]])
    with pytest.raises(ValueError, match="candidates has item 9"):
        js.ranks(js.Ids([0]), [[2, 1]], candidates=js.Ids([9]))


@given(seeds, ties, st.sampled_from(["default", "tensorflow", "trec_eval", "implicit", "sklearn"]))
def test_full_depth_is_a_cutoff_that_no_ranking_reaches(random, ties, convention):
    scores, grades, exclude, options = problem(random, 5, 9, 4)
    arguments = {"metrics": WITH_CUTOFF, "exclude": exclude, "weights": options["weights"]}
    report = js.evaluate(
        grades, scores, [9, None], convention=convention, ties=ties, filtered=False, **arguments
    )
    for name in WITH_CUTOFF:
        assert report.per_row[name] == pytest.approx(report.per_row[f"{name}@9"], nan_ok=True)
        assert report[name] == pytest.approx(report[f"{name}@9"], nan_ok=True)


@settings(max_examples=25)
@given(seeds)
def test_average_is_the_mean_over_all_orders(random):
    scores, grades = random.integers(2, size=5), np.append(1, random.integers(2, size=4))
    labels = scipy.sparse.csr_array((grades[:4], np.arange(4), [0, 4]), (1, 5))
    orders = [o for o in itertools.permutations(range(5)) if (np.diff(scores[[*o]]) <= 0).all()]
    options = {"metrics": WITHOUT, "convention": js.Convention(nothing_judged="recall")}
    each = js.evaluate(labels[[0] * len(orders)], js.Ids(orders), None, **options)
    found = js.evaluate(labels, scores[None], None, **options)
    assert dict(found) == pytest.approx(dict(each))


def test_sklearn():
    random = np.random.default_rng(0)
    labels, scores = random.random((40, 12)) < 0.3, random.integers(4, size=(40, 12))
    labels[:, :2] = True, False
    report = js.evaluate(labels, scores, None, metrics=["map", "auc"], convention="sklearn")
    oracles = {"map": sklearn.metrics.average_precision_score, "auc": sklearn.metrics.roc_auc_score}
    for name, oracle in oracles.items():
        assert report.per_row[name] == pytest.approx(list(map(oracle, labels, scores)))
    tied = js.evaluate([[1, 0]], [[0.5, 0.5]], [2, None], metrics="map", convention="sklearn")
    assert dict(tied) == {"map@2": 0.5, "map": 0.5}


def test_rows_without_a_value_are_left_out():
    labels, scores = [[1, 0], [1, 1], [0, 0], [0, 1]], [2, 1]
    options = {"metrics": ["auc", "mean_rank"], "convention": "sklearn"}
    report = js.evaluate(labels, scores, **options)
    assert dict(report) == {"auc": 0.5, "mean_rank": 1.5}
    np.testing.assert_array_equal(report.per_row["auc"], [1, np.nan, np.nan, 0])
    gone = js.Ids([-1, -1, -1, 1])
    assert "inf" in repr(js.evaluate(labels, scores, exclude=gone, **options))
    weighted = js.evaluate(labels, scores, exclude=gone, weights=[1, 1, 1, 0], **options)
    assert weighted["mean_rank"] == 1.25


@pytest.mark.parametrize(
    ("judgements", "output", "min_grade"),
    [("qrels.test", "out.test.aq", 1), ("qrels.rel_level", "out.test.aql", 2)],
)
def test_trec_eval_on_its_own_files(data, judgements, output, min_grade):
    labels, scores, topics, expected = read_trec(data, judgements, output)
    names = {"map": "map", "ndcg": "ndcg", "mrr": "recip_rank", "recall": "set_recall"}
    names |= {"r_precision": "Rprec", "bpref": "bpref"}
    convention = js.Convention.named("trec_eval", min_grade=min_grade)
    report = js.evaluate(labels, scores, None, metrics=names, convention=convention)
    for ours, theirs in names.items():
        printed = expected[theirs][[*topics, "all"]].astype(float).tolist()
        assert [*report.per_row[ours], report[ours]] == pytest.approx(printed, abs=5.1e-5), ours


def test_filtered_ranks_on_wn18rr(data):
    columns = ["head", "relation", "tail"]
    triples = pd.read_csv(data / "tensor" / "wn18rr-train.tsv.gz", sep="\t", names=columns)
    graph, (entities, relations, _) = js.from_frames(triples, columns, shared=[("head", "tail")])
    random, (heads, kinds, tails) = np.random.default_rng(0), graph.coords
    vectors, turns = (random.standard_normal((len(x), 16)) for x in (entities, relations))
    test = random.choice(len(heads), 200, replace=False)
    queries = vectors[heads[test]] * turns[kinds[test]]
    known = [tails[(heads == heads[i]) & (kinds == kinds[i])] for i in test]
    scores = queries @ vectors.T
    own = scores[np.arange(200), tails[test]]
    for row, others in zip(scores, known, strict=True):
        row[others] = -np.inf
    arguments = js.Ids(tails[test]), js.Factors(queries, vectors)
    found = js.ranks(*arguments, exclude=js.Ids(known), filtered=True)
    assert found.shape == (200, 40_559)
    assert np.array_equal(found.values, 1 + (scores > own[:, None]).sum(axis=1))


@pytest.mark.parametrize("ties", ["first", "last", "average"])
def test_one_row_of_scores_serves_all(ties):
    scores, grades, exclude, _ = problem(np.random.default_rng(0), 300, 50, 9)
    row, options = scores[0] + 1, {"k": [3, None], "exclude": exclude, "ties": ties}
    options["filtered"] = False
    expected = js.evaluate(grades, np.tile(row, (300, 1)), **options)
    for one in row, js.from_dense(row), js.Factors([1.0], row[:, None]):
        assert dict(js.evaluate(grades, one, **options)) == pytest.approx(dict(expected))
    assert js.top_k([3, 2, 1], 1, exclude=js.Ids([[0], [1]])).indices.tolist() == [[1], [0]]


def test_the_rows_that_one_row_of_scores_serves():
    assert js.top_k([3, 2, 1], 2, exclude=js.Ids([])).indices.tolist() == [0, 1]
    assert js.precision_at_k(js.Ids([]), [3, 2, 1], 1, convention="sklearn") == 0
    ranks = js.ranks(js.Ids([0, 2]), [3, 2, 1], candidates=js.Ids([[1], [1]]))
    assert ranks.values.tolist() == [1, 2]


def test_keys_and_what_needs_a_cutoff():
    def keys(k, **options):
        return list(js.evaluate([[1, 0]], [[2, 1]], k, **options))

    assert keys(None) == ["map", "ndcg", "mrr"]
    assert keys([None, 1]) == [*keys(1), *keys(None)]
    assert keys(1, metrics=["recall", "auc"]) == ["recall@1", "auc"]
    assert keys([1, None], metrics=["f1", "recall"]) == ["f1@1", "recall@1", "recall"]
    with pytest.raises(ValueError, match="precision needs a cutoff"):
        keys(None, metrics="precision")


@pytest.mark.parametrize("for_all", [False, True])
def test_batches_pickles_and_dask(for_all):
    scores, grades, exclude, _ = problem(np.random.default_rng(1), 1500, 20, 5)
    scores, allowed = scores[0] if for_all else scores, np.roll(exclude, 1) | (grades < 0)
    options = {"k": [2, None], "metrics": ["map", "auc", "bpref"], "convention": "sklearn"}
    inputs = {"exclude": exclude, "candidates": allowed, "filtered": True}
    whole, evaluator = js.evaluate(grades, scores, **options, **inputs), js.Evaluator(**options)
    for rows in slice(99), slice(99, None):
        part = grades[rows], scores if for_all else scores[rows], exclude[rows]
        evaluator.update(*part, candidates=allowed[rows], filtered=True)
        evaluator = pickle.loads(pickle.dumps(evaluator))
    for report in evaluator.result(), js.dask.evaluate(grades, scores, **options, **inputs):
        assert repr(pickle.loads(pickle.dumps(report))) == repr(whole)
    assert whole.to_frame()["metric"].tolist() == ["map", "map", "auc", "bpref"]
