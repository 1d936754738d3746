"""Evaluating in batches, and reading, storing and comparing the results."""

import pickle

import numpy as np
import pytest
import scipy.stats
from hypothesis import given, settings
from hypothesis import strategies as st

import jitsparse as js

random = np.random.default_rng(0)
LABELS = random.integers(3, size=(60, 20)) * (random.random((60, 20)) < 0.15)
SCORES, OTHER = random.integers(6, size=(2, 60, 20)) + np.array([LABELS, 0 * LABELS])
WEIGHTS = random.random(60)


@settings(max_examples=25)
@given(
    st.lists(st.integers(0, 60), max_size=6),
    st.sampled_from(["default", "tensorflow", "trec_eval", "implicit", "sklearn"]),
)
def test_any_split_gives_the_one_shot_result(cuts, convention):
    options = {"k": [1, 5], "convention": convention, "propensity": np.arange(1, 21)}
    whole = js.evaluate(LABELS, SCORES, weights=WEIGHTS, **options)
    updated, merged = js.Evaluator(**options), js.Evaluator(**options)
    for rows in np.split(np.arange(60), sorted(cuts)):
        batch = LABELS[rows], SCORES[rows], None, WEIGHTS[rows]
        updated.update(*batch)
        merged.merge(pickle.loads(pickle.dumps(js.Evaluator(**options).update(*batch))))
    for report in updated.result(), pickle.loads(pickle.dumps(merged.result())):
        assert dict(report) == pytest.approx(dict(whole), rel=1e-13, nan_ok=True)
        np.testing.assert_equal(report.per_row, whole.per_row)


@pytest.mark.parametrize(
    ("batch", "message"),
    [(([[1] * 20], [[np.nan] * 20]), "NaN"), (([[1]], [[1]]), "earlier ones 20")],
)
def test_a_failed_update_changes_nothing(batch, message):
    evaluator = js.Evaluator().update(LABELS, SCORES)
    with pytest.raises(ValueError, match=message):
        evaluator.update(*batch)
    assert evaluator.result() == js.evaluate(LABELS, SCORES)


def test_only_like_evaluators_merge():
    with pytest.raises(ValueError, match=r"k is \[5\] here and \[10\] there"):
        js.Evaluator(5).merge(js.Evaluator(10))
    with pytest.raises(ValueError, match="convention"):
        js.Evaluator().merge(js.Evaluator(ties="last"))


def test_no_rows():
    report = js.Evaluator(3).result()
    assert (report.n_rows, len(report)) == (0, 7)
    assert np.isnan([*report.values(), *report.interval("map@3")]).all()


def test_interval_of_a_mean():
    report = js.evaluate(LABELS, SCORES, 5)
    sample = scipy.stats.ttest_1samp(report.per_row["ndcg@5"], 0, nan_policy="omit")
    assert report.interval("ndcg@5", 0.9) == pytest.approx(tuple(sample.confidence_interval(0.9)))
    with pytest.raises(ValueError, match="between 0 and 1"):
        report.interval("ndcg@5", 95)


def test_interval_of_a_weighted_ratio_is_near_the_bootstrap():
    def recall(rows):
        options = {"metrics": "recall", "weights": WEIGHTS[rows], "convention": "tensorflow"}
        return js.evaluate(LABELS[rows], SCORES[rows], 5, **options)

    draws = np.random.default_rng(1).integers(60, size=(400, 60))
    spread = np.std([recall(rows)["recall@5"] for rows in draws])
    low, high = recall(np.arange(60)).interval("recall@5")
    assert (high - low) / 2 == pytest.approx(2 * spread, rel=0.1)


def test_tables():
    convention = js.Convention(name="<b>mine</b>", gain="binary")
    report = js.evaluate(LABELS, SCORES, [1, 5], metrics=["map", "mrr"], convention=convention)
    frame = report.to_frame()
    assert frame["value"].to_dict() == dict(report)
    assert frame.loc["mrr@5", ["low", "high"]].tolist() == list(report.interval("mrr@5"))
    assert "<b>mine</b> (gain='binary')" in repr(report)
    assert f"{report['map@5']:.4f}" in report._repr_html_()
    for table in report, js.compare(report, report):
        assert "&lt;b&gt;mine" in table._repr_html_()
    with pytest.raises(KeyError, match="which has map@1, map@5"):
        report["map@10"]


def test_compare_is_a_paired_t_test():
    a, b = js.evaluate(LABELS, SCORES, 5), js.evaluate(LABELS, OTHER, 5)
    comparison = js.compare(a, b)
    assert list(comparison) == list(a.per_row)
    for key, (difference, interval, p_value) in comparison.items():
        test = scipy.stats.ttest_rel(a.per_row[key], b.per_row[key], nan_policy="omit")
        assert difference == pytest.approx(a[key] - b[key])
        assert (*interval, p_value) == pytest.approx((*test.confidence_interval(), test.pvalue))
    assert comparison.to_frame().loc["map@5", "p_value"] == comparison["map@5"].p_value
    assert js.compare(a, a)["map@5"] == (0, (0, 0), 1)


@pytest.mark.parametrize(
    ("other", "message"),
    [
        ({"labels": LABELS[:9], "scores": SCORES[:9]}, "60 and 9 rows"),
        ({"convention": "sklearn"}, "share a convention"),
        ({"weights": WEIGHTS}, "same row weights"),
        ({"k": 3}, "share no metric"),
    ],
)
def test_compare_needs_paired_reports(other, message):
    a, b = (js.evaluate(**{"labels": LABELS, "scores": SCORES} | more) for more in ({}, other))
    with pytest.raises(ValueError, match=message):
        js.compare(a, b)


def test_compare_takes_metrics():
    a, b = (js.evaluate(LABELS, scores, [1, 5]) for scores in (SCORES, OTHER))
    whole, keys = js.compare(a, b), ["ndcg@5", "recall@1", "recall@5"]
    chosen = js.compare(a, b, metrics=["ndcg@5", "recall", "recall@1"])
    assert list(chosen.items()) == [(key, whole[key]) for key in keys]
    assert len(js.compare({"a": a, "b": b}, metrics="map@5").to_frame()) == 2
    for wrong in "recall@3", "coverage", ["map", 5]:
        with pytest.raises(ValueError, match="can be compared only on precision@1"):
            js.compare(a, b, metrics=wrong)
    with pytest.raises(ValueError, match="at least one"):
        js.compare(a, b, metrics=[])


@pytest.mark.parametrize("others", [0, 1, 2000])  # No spread; too small for a float; merely small.
def test_no_p_value_is_zero(others):
    labels = js.Ids([0] * (4500 - others) + [1] * others)
    a, b = (js.evaluate(labels, [row] * 4500, 1, metrics="map") for row in ([2, 1], [1, 2]))
    for table in js.compare(a, b), js.compare({"a": a, "b": b}):
        assert repr(table).endswith("<0.0001")
        assert 0 < table.to_frame()["p_value"].iloc[-1] < 1e-4
