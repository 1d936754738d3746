"""Each convention gives the number of the tool that it is named after."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.metrics

import jitsparse as js

NAN = np.nan
TREC_NAMES = {"precision": "P", "recall": "recall", "map": "map_cut", "ndcg": "ndcg_cut"}


@pytest.mark.parametrize(
    ("convention", "metric", "two_rows", "three_rows"),
    [
        ("default", "ndcg", 0.6674, 0.6674),
        ("default", "mrr", 0.75, 0.75),
        ("trec_eval", "precision", 0.5, 0.3333),
        ("trec_eval", "recall", 0.75, 0.5),
        ("trec_eval", "map", 0.4583, 0.3056),
        ("trec_eval", "ndcg", 0.6674, 0.4449),
        ("trec_eval", "mrr", 0.75, 0.5),
        ("implicit", "precision", 0.75, 0.75),
        ("implicit", "map", 0.5278, 0.5278),
        ("sklearn", "ndcg", 0.6674, 0.4449),
        (js.Convention(map_over="hits"), "map", 0.6667, 0.6667),
    ],
)
def test_one_input_that_tells_them_apart(convention, metric, two_rows, three_rows):
    entries = [1, 1, 1, 1, 1, 0], ([0, 0, 0, 0, 1, 2], [0, 2, 4, 5, 1, 3])
    labels = scipy.sparse.csr_array(entries, (3, 6))
    for n, expected in (2, two_rows), (3, three_rows):
        report = js.evaluate(labels[:n], [[6, 5, 4, 3, 2, 1]] * n, 3, convention=convention)
        assert report[f"{metric}@3"] == pytest.approx(expected, abs=1e-4)


def test_exponential_gain():
    convention = js.Convention(gain="exponential")
    expected = (1 + 7 / np.log2(3)) / (7 + 1 / np.log2(3))
    assert js.ndcg_at_k([[1, 3]], [[2, 1]], 2, convention=convention) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"gain": "log"}, "gain must be"), ({"pooled": "mrr"}, "pooled"), ({"min_grade": 0}, "above")],
)
def test_a_convention_is_checked(changes, message):
    with pytest.raises(ValueError, match=message):
        js.Convention(**changes)


def read_trec(data, judgements, output):
    def table(name, columns):
        return pd.read_csv(data / "trec" / name, sep=r"\s+", names=columns.split(), dtype=str)

    expected = table(output, "measure topic value").set_index(["measure", "topic"])["value"]
    files = data / "trec" / judgements, data / "trec" / "results.test"
    (labels, scores), (topics, _) = js.io.read_trec(*files)
    return labels, scores, topics, expected


@pytest.mark.parametrize(
    ("judgements", "output", "min_grade"),
    [("qrels.test", "out.test.aq", 1), ("qrels.rel_level", "out.test.aql", 2)],
)
def test_trec_eval_on_its_own_files(data, judgements, output, min_grade):
    labels, scores, topics, expected = read_trec(data, judgements, output)
    cutoffs = [5, 10, 15, 20, 30, 100, 200, 500, 1000]
    convention = js.Convention.named("trec_eval", min_grade=min_grade)
    report = js.evaluate(labels, scores, [1, *cutoffs], convention=convention)
    names = {f"{a}@{k}": f"{b}_{k}" for a, b in TREC_NAMES.items() for k in cutoffs}
    names |= {f"hit_rate@{k}": f"success_{k}" for k in (1, 5, 10)}
    names |= {"mrr@1000": "recip_rank", "map@1000": "map"}
    for ours, theirs in names.items():
        printed = expected[theirs][[*topics, "all"]].astype(float).tolist()
        assert [*report.per_row[ours], report[ours]] == pytest.approx(printed, abs=5.1e-5), ours


@pytest.mark.parametrize("seed", range(5))
def test_pytrec_eval(seed):
    pytrec_eval = pytest.importorskip("pytrec_eval")
    random = np.random.default_rng(seed)
    grades, scores = (
        js.from_dense(random.random((40, 25)) < density * random.random((40, 1)))
        for density in (0.3, 0.6)
    )
    grades = grades.with_values(random.integers(4, size=grades.nnz))
    scores = scores.with_values(random.integers(5, size=scores.nnz) / 2)

    def by_topic(x):
        topics = {}
        for (topic, doc), value in zip(x.indices.tolist(), x.values.tolist(), strict=True):
            topics.setdefault(str(topic), {})[f"{doc:02}"] = value
        return topics

    measures = {f"{name}.5" for name in TREC_NAMES.values()} | {"recip_rank"}
    theirs = pytrec_eval.RelevanceEvaluator(by_topic(grades), measures).evaluate(by_topic(scores))
    report = js.evaluate(grades, scores, [5, 25], convention="trec_eval")
    assert report.n_skipped == 40 - len(theirs) > 0
    names = {f"{a}@5": f"{b}_5" for a, b in TREC_NAMES.items()} | {"mrr@25": "recip_rank"}
    for ours, name in names.items():
        expected = [theirs.get(str(topic), {name: NAN})[name] for topic in range(40)]
        assert report.per_row[ours] == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("k", [1, 4, 30])
def test_sklearn(k):
    random = np.random.default_rng(k)
    grades = random.integers(4, size=(60, 12)) * (random.random((60, 12)) < 0.15)
    scores, weights = random.integers(4, size=grades.shape), random.random(60)
    expected = sklearn.metrics.ndcg_score(grades, scores, k=k, sample_weight=weights)
    found = js.ndcg_at_k(grades, scores, k, weights=weights, convention="sklearn")
    assert found == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:.*BLAS")
@pytest.mark.parametrize("k", [1, 10])
def test_implicit(k):
    evaluation = pytest.importorskip("implicit.evaluation")
    random = np.random.default_rng(k)
    model = pytest.importorskip("implicit.cpu.als").AlternatingLeastSquares(8)
    model.user_factors, model.item_factors = (
        random.standard_normal((n, 8), np.float32) for n in (200, 90)
    )
    draw = random.random((200, 90))
    is_seen = (draw < 0.2) | (draw > 0.99)  # Some labels too.
    train = scipy.sparse.csr_matrix(is_seen, dtype=np.float32)
    test = scipy.sparse.csr_matrix((draw > 1 - random.random((200, 1)) / 5) * draw * 5)
    theirs = evaluation.ranking_metrics_at_k(model, train, test, k, show_progress=False)
    factors = js.Factors(model.user_factors, model.item_factors)
    report = js.evaluate(test, factors, k, exclude=train, convention="implicit")
    for name in "precision", "map", "ndcg":
        assert report[f"{name}@{k}"] == pytest.approx(theirs[name])
