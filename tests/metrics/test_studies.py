"""Notes, groups of rows, several models, sampled negatives, and rankings as tables."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import scipy.stats

import jitsparse as js


@pytest.mark.parametrize("k", [1, None])
def test_notes_on_excluded_labels(k):
    arguments, known = (js.Ids([0, 1, 1]), [[3, 2, 1]] * 3, k), js.Ids([[0, 2], [1], [1]])
    report = js.evaluate(*arguments, exclude=known, filtered=False, weights=[1, 1, 0])
    (note,) = report.notes
    assert "removed 2 of the labels" in note
    assert "filtered=True" in note
    assert note in repr(report)
    assert "filtered=True" in report._repr_html_()
    assert js.evaluate(*arguments, exclude=known, filtered=True).notes == ()


@pytest.mark.parametrize(
    ("row", "label", "k", "is_noted"),
    [
        ([1, 1, 1, 1], 0, 1, True),
        ([1, 1, 1, 1], 3, 1, True),
        ([1, 1, 1, 1], 3, None, True),
        ([2, 2, 1, 3], 1, 3, True),
        ([2, 1, 1, 1], 0, 2, False),
        ([2, 1, 1, 1], 2, 1, False),
        ([2, 2, 2, 1], 3, 1, False),
        ([2, 2, 2, 1], 3, None, False),
    ],
)
def test_notes_on_ties(row, label, k, is_noted):
    row = np.array([row], float)
    for scores in row, scipy.sparse.csr_array(row), js.Factors([[1.0]], row.T):
        flat = ["In 1 of the rows, all scores tie"] * bool(np.ptp(row) == 0)
        broken = ["In 1 of the rows, the order of the ids"] * is_noted
        for ties, expected in ("first", flat + broken), ("average", flat):
            notes = js.evaluate(js.Ids([label]), scores, k, ties=ties).notes
            assert len(notes) == len(expected)
            assert all(map(str.startswith, notes, expected))


@pytest.mark.parametrize("k", [1, None, [1, None]])
def test_repeated_scores(k):
    csr = scipy.sparse.csr_array(([1.0, 3, 2.5, 1], [0, 1, 0, 0], [0, 4]), (1, 2))
    for scores in csr, csr.tocoo():
        (note,) = js.evaluate(js.Ids([0]), scores, k).notes
        assert note.startswith("2 of the scores repeated")
        with pytest.raises(ValueError, match=r"2 such repeats.*coalesce"):
            js.evaluate(js.Ids([0]), js.as_sparse(scores), k, convention="trec_eval")


def test_a_row_of_weight_zero_shows_nothing():
    assert js.evaluate(js.Ids([0, 1]), [[2, 1], [1, 2]], 1, weights=[1, 0])["coverage@1"] == 0.5
    tied = js.evaluate(js.Ids([0, 1]), [[2, 1, 1], [1, 1, 1]], 1, weights=[1, 0], ties="average")
    assert tied["coverage@1"] == 1 / 3


def test_dicts_are_sent_to_from_dicts():
    for arguments in ({"q": {"d": 1}}, [[1]]), ([[1]], {"q": {"d": 1}}):
        with pytest.raises(TypeError, match="from_dicts"):
            js.evaluate(*arguments)


RANDOM = np.random.default_rng(0)
LABELS = RANDOM.random((60, 9)) < 0.2
MODELS = {
    name: RANDOM.random((60, 9)) + lead * LABELS
    for name, lead in zip("abcd", (0.3, 0, 0.2, 0.3), strict=True)
}


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.Categorical])
def test_groups_of_rows(form):
    groups, weights = np.array(["old", "new", "old"] * 20), np.arange(60)
    options = {"k": [2, None], "convention": "implicit"}
    parts = js.evaluate(LABELS, MODELS["a"], weights=weights, **options).by(form(groups.tolist()))
    assert list(parts) == ["new", "old"]
    for name, part in parts.items():
        rows = groups == name
        alone = js.evaluate(LABELS[rows], MODELS["a"][rows], weights=weights[rows], **options)
        assert dict(part) == {key: x for key, x in alone.items() if key != "coverage@2"}
        assert part.interval("map") == alone.interval("map")


@pytest.mark.parametrize(
    ("groups", "message"),
    [([1], "each of the 2 rows"), ([1, np.nan], "missing for row 1"), ([pd.NA, 1], "row 0")],
)
def test_bad_groups(groups, message):
    with pytest.raises(ValueError, match=message):
        js.evaluate(js.Ids([0, 0]), [[1]] * 2).by(groups)


def test_several_models():
    reports = {name: js.evaluate(LABELS, x, None, metrics="map") for name, x in MODELS.items()}
    study = pickle.loads(pickle.dumps(js.compare(reports)))
    alone = {name: js.compare(reports["a"], reports[name])["map"] for name in "bcd"}
    least = 0
    for remaining, name in zip((3, 2, 1), sorted(alone, key=lambda x: alone[x][2]), strict=True):
        least = min(max(least, remaining * alone[name].p_value), 1)
        assert study[name]["map"] == alone[name]._replace(p_value=least)
    frame = study.to_frame()
    assert frame.loc["map", "value"].to_dict() == {n: x["map"] for n, x in reports.items()}
    assert r"\begin{tabular}" in frame.to_latex()
    assert "&lt;b&gt;" in js.compare({"<b>": reports["a"], 2: reports["b"]})._repr_html_()
    with pytest.raises(ValueError, match="at least two"):
        js.compare({"a": reports["a"]})
    with pytest.raises(TypeError, match="model 'b' must be a Report"):
        js.compare({"a": reports["a"], "b": 0.5})


def test_a_ranking_as_a_table():
    top = js.top_k([[1, 9], [3, 2]], 3, exclude=js.Ids([-1, 0]))
    frame = top.to_frame(pd.Series(["al", "bo"], [5, 3]), ["tea", "jam"])
    assert frame.values.tolist() == [["al", "jam", 1, 9], ["al", "tea", 2, 1], ["bo", "jam", 1, 2]]
    with pytest.raises(ValueError, match="item 1 is ranked"):
        top.to_frame(items=["tea"])


@pytest.mark.kernels
@pytest.mark.parametrize("weights", [None, [9, 1, 2, 0, 3], [1e9, 1, 2, 0, 3]])
def test_negatives_follow_their_weights(weights):
    seen = scipy.sparse.csr_array(np.tile([1, 0, 0, 0, 0], (3000, 1)))
    drawn = js.sample_negatives(seen, 2, weights=weights, seed=0).x
    left = {i: w for i, w in enumerate(weights or [1] * 5) if i and w}
    total, pairs = sum(left.values()), list(itertools.permutations(left, 2))
    expected = [3000 * left[a] / total * left[b] / (total - left[a]) for a, b in pairs]
    counts = [(drawn == pair).all(axis=1).sum() for pair in pairs]
    assert sum(counts) == 3000
    assert scipy.stats.chisquare(counts, expected).pvalue > 0.001


@pytest.mark.kernels
def test_negatives_by_seed_and_to_the_last_item():
    seen = js.SparseTensor([[0, 5]], [0], (2, 2**60))
    first, again, other = (js.sample_negatives(seen, 4, seed=seed).x for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert len({*first.flat, *other.flat}) == 16
    everything = js.sample_negatives(js.Ids([[3], [0]]), 99, weights=np.ones(100)).x
    assert np.sort(everything).tolist() == [[0, 1, 2, *range(4, 100)], [*range(1, 100)]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": 2}, "row 1 has only 1 unseen items.*fewer"),
        ({"weights": [1, 1, 0]}, "row 1 has only 0"),
        ({"weights": [1, 1]}, "each of 3 items"),
        ({"seen": js.Ids([[0]])}, "number of items"),
        ({"seed": -1}, "seed must be"),
    ],
)
def test_bad_negatives(arguments, message):
    with pytest.raises(ValueError, match=message):
        js.sample_negatives(**{"seen": [[1, 0, 0], [1, 1, 0]], "n": 1} | arguments)


def test_only_rows_with_a_value_in_both_reports_are_paired():
    a, b = (
        js.evaluate(js.Ids([0, 1, 0]), [[2, 1]] * 3, metrics="auc", exclude=exclude)
        for exclude in (None, js.Ids([-1, 0, -1]))
    )
    assert js.compare(a, b)["auc"].difference == 0
    assert list(a.by([(1, "x"), (0, "y"), (1, "x")])) == [(0, "y"), (1, "x")]
