"""One row of scores for all rows, and ties of any size at full depth."""

import numpy as np
import pytest
import scipy.sparse
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st

import jitsparse as js

from .test_evaluate import problem, seeds
from .test_full_depth import slow_ranks, ties

pytestmark = pytest.mark.kernels


@given(seeds, st.sampled_from([1, 7, 60]), st.sampled_from([1, 3, 50]), ties, st.booleans())
def test_it_equals_a_copy_for_each_row(random, items, levels, ties, is_sparse):
    scores, grades, exclude, options = problem(random, 40, items, levels)
    row = scores[0]
    one, gone = (js.from_dense(row), exclude | (row == 0)) if is_sparse else (row, exclude)
    copies, rules = np.tile(row, (40, 1)), {"filtered": False, "ties": ties}
    found = js.ranks(grades, one, exclude=exclude, **rules)
    assert np.array_equal(found.to_dense(), slow_ranks(grades, copies, gone, ties))
    options |= {"k": [1, 4, None], **rules}
    for metrics in None, ["auc", "mean_rank", "r_precision"]:
        report = js.evaluate(grades, one, metrics=metrics, exclude=exclude, **options)
        expected = js.evaluate(grades, copies, metrics=metrics, exclude=gone, **options)
        assert dict(report) == pytest.approx(dict(expected), nan_ok=True)


@pytest.mark.parametrize("k", [1, None])
def test_nan_is_refused_in_the_first_row_that_ranks_it(k):
    labels, row = js.Ids([[0], [0]]), np.array([2, np.nan, 1])
    for scores in row, scipy.sparse.coo_array(row):
        assert set(
            js.evaluate(labels, scores, k, metrics="mrr", exclude=js.Ids([1, 1])).values()
        ) == {1}
        with pytest.raises(ValueError, match="NaN in row 1"):
            js.evaluate(labels, scores, k, exclude=js.Ids([1, 2]))


def test_the_cost_is_not_rows_times_items():
    """Each pass over all pairs would take 10^11 steps."""
    n = 400_000
    row, labels = np.arange(n) // (n // 2) + 1, js.Ids(np.arange(n)[:, None])
    for scores in row, js.from_dense(row):
        report = js.evaluate(labels, scores, [5, None], metrics=["mrr", "mean_rank"])
        assert report["mrr"] == pytest.approx(np.mean(1 / np.arange(1, n + 1)))
        assert report["mrr@5"] == pytest.approx(sum(1 / np.arange(1, 6)) / n)
        assert report["mean_rank"] == pytest.approx((n + 1) / 2)


@pytest.mark.parametrize("above", [0, 1, 40, 3000, 200_000])
@pytest.mark.parametrize("tied", [1, 2, 9, 5000])
def test_the_first_of_several_labels_in_a_tie(above, tied):
    counts = sorted({min(hits, tied) for hits in (1, 2, 3, 8, 70, 900, 4999, 5000)})
    labels = js.Ids([list(range(hits)) for hits in counts])
    report = js.evaluate(labels, np.repeat([0, 1], [tied, above]), None, metrics="mrr")
    before = np.arange(tied)  # The other items of the tie that come before its first label.
    chances = [scipy.stats.nhypergeom.pmf(before, tied, tied - hits, 1) for hits in counts]
    expected = np.dot(chances, 1 / (above + before + 1))
    assert report.per_row["mrr"] == pytest.approx(expected, rel=1e-9, abs=0)
