"""Input that invites a wrong number, through every function that takes it, with no option set."""

import dask
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.metrics

import jitsparse as js

from .test_full_depth import all_sources


def on_dask(*arguments, **options):
    with dask.config.set(scheduler="sync"):
        return js.dask.evaluate(*arguments, **options)


def in_evaluator(labels, scores, convention="default", **options):
    return js.Evaluator(1, convention=convention).update(labels, scores, **options).result()


# For one label a row, each is the chance that the label comes first.
FIRST = {
    "evaluate": lambda *given, **options: js.evaluate(*given, 1, **options)["recall@1"],
    "in full": lambda *given, **options: js.evaluate(
        *given, None, metrics="r_precision", **options
    )["r_precision"],
    "Evaluator": lambda *given, **options: in_evaluator(*given, **options)["mrr@1"],
    "dask": lambda *given, **options: on_dask(*given, 1, **options)["hit_rate@1"],
    "precision": lambda *given, **options: js.precision_at_k(*given, 1, **options),
    "recall": lambda *given, **options: js.recall_at_k(*given, 1, **options),
    "one class": lambda *given, **options: js.recall_at_k(*given, 1, class_id=0, **options),
    "map": lambda *given, **options: js.average_precision_at_k(*given, 1, **options),
    "ndcg": lambda *given, **options: js.ndcg_at_k(*given, 1, **options),
}
every_metric = pytest.mark.parametrize("metric", FIRST.values(), ids=FIRST)
with_ranks = pytest.mark.parametrize("function", [*FIRST.values(), js.ranks], ids=[*FIRST, "ranks"])
ZERO = js.Ids([[0]])


def forms(row):
    """One row of scores as a matrix of each kind, and as the row that serves all."""
    row = np.array(row, float)
    matrices = (source for source, _ in all_sources(row[None], np.zeros((1, len(row)), bool)))
    return [*matrices, row, js.from_dense(row)]


@every_metric
def test_ids_do_not_decide_a_tie(metric):
    for scores in forms([7, 7, 7, 7]):
        assert metric(ZERO, scores) == 0.25
    for name, expected in ("tensorflow", 1), ("implicit", 1), ("trec_eval", 0):
        assert metric(ZERO, [[7, 7, 7, 7]], convention=name) == expected


def test_tied_labels_get_their_mean_rank():
    for scores in forms([7, 7, 7, 7]):
        assert js.ranks(ZERO, scores).values.tolist() == [2.5]


def run_with_a_repeat():
    qrels = pd.DataFrame({"q": ["x"], "doc": ["a"], "value": [1]})
    run = pd.DataFrame({"q": "x", "doc": ["b", "a", "b"], "value": [2, 3, 2]})
    return js.from_frames([qrels, run], ("q", "doc"), "value")[0]


@pytest.mark.parametrize(
    "function",
    [
        *FIRST.values(),
        js.ranks,
        lambda _, scores: js.top_k(scores, 1),
        lambda _, scores: js.keep_top_k(scores, 1),
        lambda _, scores: js.in_top_k(np.zeros(scores.shape[:-1], int), scores, 1),
    ],
    ids=[*FIRST, "ranks", "top_k", "keep_top_k", "in_top_k"],
)
def test_a_repeated_score_is_refused(function):
    labels, scores = run_with_a_repeat()
    for form in scores, js.SparseTensor(scores.indices[:, 1:], scores.values, [2]):
        with pytest.raises(ValueError, match=r"item 1 more than once in row 0.*coalesce"):
            function(labels, form)


@every_metric
def test_the_remedy_for_a_repeat_and_what_scipy_means_by_one(metric):
    labels, scores = run_with_a_repeat()
    assert metric(labels, js.coalesce(scores, duplicates="max")) == 1
    coo = scipy.sparse.coo_array((scores.values, scores.coords))
    for form in coo, scipy.sparse.csr_array((scores.values, scores.coords[1], [0, 3])):
        assert metric(labels, form) == 0


def test_a_repeat_is_named_by_all_its_axes():
    scores = js.SparseTensor([[1, 2, 3], [0, 0, 0], [1, 2, 3]], [1, 1, 1], [2, 3, 4])
    with pytest.raises(ValueError, match=r"item 3 more than once in row \(1, 2\)"):
        js.top_k(scores, 1)


KNOWN = js.Ids([[0, 1]]), [[1, 1, 0]], scipy.sparse.csr_array([[1, 1, 0]])


@with_ranks
def test_an_excluded_label_needs_a_decision(function):
    for scores in [[2, 3, 1]], js.Ids([[1, 0, 2]]):
        for known in KNOWN:
            with pytest.raises(ValueError, match=r"holds 1 of the labels.*filtered=True"):
                function(ZERO, scores, exclude=known)


@every_metric
def test_either_decision_on_an_excluded_label(metric):
    for known in KNOWN:
        assert metric(ZERO, [[2, 3, 1]], exclude=known, filtered=True) == 1
        assert metric(ZERO, [[2, 3, 1]], exclude=known, filtered=False) == 0
        assert metric(ZERO, [[2, 3, 1]], exclude=known, convention="implicit") == 0


def test_only_relevant_labels_of_rows_with_weight_need_that_decision():
    labels = js.SparseTensor([[0, 0], [0, 1], [1, 1]], [1, 0, 1], [2, 3])
    options = {"exclude": js.Ids([1, 1]), "weights": [1, 0]}
    assert js.recall_at_k(labels, [[2, 3, 1]] * 2, 1, **options) == 1
    with pytest.raises(ValueError, match="holds 300,000 of"):
        js.evaluate(ids := js.Ids(np.zeros((300_000, 1), int)), [2, 1], exclude=ids)


@with_ranks
def test_ids_that_count_from_one_are_refused(function):
    for scores in np.eye(3), scipy.sparse.eye_array(3), js.Factors(np.eye(3), np.eye(3)), [1, 2, 3]:
        with pytest.raises(ValueError, match=r"labels has item 3, but.* 3 items.*row 2.*unknown_l"):
            function(js.Ids([[1], [2], [3]]), scores)
    with pytest.raises(ValueError, match="labels has item 3"):
        function(js.Ids([[3]]), js.Ids([[0, 1]]), exclude=[[0, 0, 1]])
    with pytest.raises(ValueError, match="exclude has item 3"):
        function(ZERO, [[1, 2, 3]], exclude=js.Ids([[3]]))


@every_metric
def test_an_unknown_label_may_count_as_a_miss(metric):
    given, exclude = (js.Ids([[0], [3]]), [[3, 2, 1]] * 2), js.Ids([[4], [4]])
    found = metric(*given, exclude=exclude, convention=js.Convention(unknown_labels="miss"))
    assert found == (1 if metric is FIRST["one class"] else 0.5)


def test_tensorflow_counts_an_unknown_label_as_a_miss():
    assert js.recall_at_k(js.Ids([[0, 3]]), [[3, 2, 1]], 1, convention="tensorflow") == 0.5


def test_a_label_with_no_score_ranks_below_every_candidate():
    scores = scipy.sparse.csr_array([[0.9, 0, 0.5, 0.2]])
    assert js.evaluate([[1, 1, 0, 0]], scores, None, metrics=["auc"])["auc"] == 0.5
    silent = scipy.sparse.csr_array([[0.9, 0.1], [0, 0]])  # Scoring nothing must not pay.
    assert js.evaluate([[1, 0], [1, 0]], silent, None, metrics="auc")["auc"] == 0.5
    random = np.random.default_rng(0)
    labels, scores = random.random((30, 12)) < 0.3, random.integers(4, size=(30, 12))
    labels[:, :2], scores[:, 1] = (True, False), 2
    expected = [
        sklearn.metrics.roc_auc_score(own[own | (row > 0)], row[own | (row > 0)])
        for own, row in zip(labels, scores, strict=True)
    ]
    for source, exclude in (js.from_dense(scores), None), (scores, scores == 0):
        report = js.evaluate(labels, source, None, metrics="auc", exclude=exclude, filtered=False)
        assert report.per_row["auc"] == pytest.approx(expected)


def test_bpref_needs_a_label_that_is_judged_irrelevant():
    unjudged, judged = [[1, 0]], js.SparseTensor([[0, 0], [0, 1]], [1, 0], [1, 2])
    for evaluate in js.evaluate, on_dask:
        with pytest.raises(ValueError, match="bpref needs labels that are judged irrelevant"):
            evaluate(unjudged, [[1, 2]], metrics=["map", "bpref"])
    assert js.evaluate(judged, [[1, 2]], metrics="bpref").notes == ()
    assert js.evaluate(unjudged, [[1, 2]], metrics="bpref", convention="trec_eval")["bpref"] == 1
    evaluator = js.Evaluator(metrics="bpref").update(unjudged, [[1, 2]])
    with pytest.raises(ValueError, match="bpref needs"):
        evaluator.result()
    report = evaluator.update(judged, [[1, 2]]).result()
    assert (report["bpref"], "stored zeros" in report.notes[0]) == (0.5, True)


@pytest.mark.parametrize("k", [1, None])
def test_a_note_counts_rows_in_which_nothing_matches(k):
    qrels = {"p": {"0001": 1}, "q": {"0001": 1}, "r": {"2": 1}}
    (labels, scores), _ = js.from_dicts([qrels, {query: {"1": 0.5, "2": 0.2} for query in qrels}])
    for form in scores, js.to_scipy(scores), js.SparseTensor([[1], [2]], [0.5, 0.2], [3]):
        (note,) = js.evaluate(labels, form, k).notes
        assert note.startswith("In 2 of the rows, no label is among")
    (note,) = js.evaluate(js.Ids([5, 6]), js.Ids([[1, 2], [1, 2]]), k).notes
    assert note.startswith("In 2 of the rows, no label is among")
    assert js.evaluate(js.Ids([5, 2]), js.Ids([[1, 2], [1, 2]]), k).notes == ()


@pytest.mark.kernels
@pytest.mark.parametrize("per_row", [2, 60])
def test_rows_in_which_nothing_matches_among_few_labels_and_many(per_row):
    random = np.random.default_rng(0)
    labels, listed = (random.random((200, 900)) < n / 900 for n in (per_row, 300 / per_row))
    expected = (labels.any(axis=1) & ~(labels & listed).any(axis=1)).sum()
    scores = scipy.sparse.csr_array(listed * random.random(listed.shape))
    assert js.evaluate(labels, scores, 1).notes[0].startswith(f"In {expected} of the rows, no")


def test_a_wide_label_id_does_not_match_a_narrow_one():
    scores = scipy.sparse.csr_array([[0.0, 2, 1]])
    convention = js.Convention(unknown_labels="miss")
    (note,) = js.evaluate(js.Ids([2**32 + 1]), scores, 1, convention=convention).notes
    assert "no label is among" in note


@pytest.mark.parametrize("k", [1, 9, None])
@pytest.mark.parametrize("n_rows", [4, 80])
def test_a_note_counts_rows_whose_scores_all_tie(k, n_rows):
    scores = np.tile(np.arange(6.0), (n_rows, 1))
    scores[1:4] = [0, 0, 0, 0, 0, 0], [1, 1, 1, 1, 1, 0], [1, 1, 1, 1, 1, 0]
    exclude = np.zeros(scores.shape, bool)
    exclude[3, 5] = True
    for source, skipped in all_sources(scores, exclude):
        (note,) = js.evaluate(js.Ids([2] * n_rows), source, k, exclude=skipped).notes
        assert note.startswith("In 2 of the rows, all scores tie")


@pytest.mark.kernels
def test_a_stray_tie_gives_what_its_row_gives_alone():
    random = np.random.default_rng(0)
    scores, labels = random.permuted(np.tile(np.arange(30.0), (90, 1)), axis=1), np.arange(90) % 30
    scores[[7, 50]] = scores[[7, 50]] > 9
    scores[[7, 50], labels[[7, 50]]] = 1
    chances = np.where(scores >= 27, 1.0, 0)
    chances[[7, 50]] = 3 * scores[[7, 50]] / scores[[7, 50]].sum(axis=1, keepdims=True)
    for source, _ in all_sources(scores, np.zeros(scores.shape, bool)):
        report = js.evaluate(js.Ids(labels), source, 3, weights=np.arange(90) % 43 == 7)
        assert report.per_row["recall@3"] == pytest.approx(chances[np.arange(90), labels])
        assert report["coverage@3"] == pytest.approx(1 - (1 - chances[[7, 50]]).prod(axis=0).mean())
