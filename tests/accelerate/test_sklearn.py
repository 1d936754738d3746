"""scikit-learn's functions give scikit-learn's answers."""

import numpy as np
import pytest
import scipy.sparse as sp

import jitsparse as js

sklearn = pytest.importorskip("sklearn")
from sklearn.metrics.pairwise import cosine_distances  # noqa: E402
from sklearn.neighbors import KNeighborsClassifier, NearestNeighbors  # noqa: E402
from sklearn.preprocessing import normalize  # noqa: E402
from sklearn.utils import sparsefuncs  # noqa: E402

pytestmark = pytest.mark.kernels
KNEIGHBORS = "NearestNeighbors.kneighbors"


def matrix(shape=(60, 30), density=0.05, shift=0.0, dtype=np.float64):
    m = sp.random_array(shape, density=density, format="csr", rng=0, dtype=dtype)
    m.data += shift
    return m


def both(name, call):
    """Our answer, scikit-learn's, and whether ours was served."""
    with js.accelerate(min_entries=0) as usage:
        ours = call()
    return ours, call(), name in usage.calls


@pytest.mark.parametrize("shift", [0, -0.5], ids=["positive", "signed"])
@pytest.mark.parametrize("k", [1, 7, 59])
@pytest.mark.parametrize("query", ["others", "the same", "none"])
def test_neighbours_count_absent_cells_as_similarity_zero(shift, k, query):
    items = matrix(shift=shift)  # Some rows are empty, and most have few stored similarities.
    index = NearestNeighbors(n_neighbors=k, metric="cosine").fit(items)
    items = index._fit_X  # As `kneighbors_graph` passes it. An empty row is then at 0 from itself.
    queries = {"others": items[::-2], "the same": items, "none": None}[query]
    ours, theirs, served = both(KNEIGHBORS, lambda: index.kneighbors(queries))
    assert served
    np.testing.assert_allclose(ours[0], theirs[0], atol=1e-12, strict=True)
    distances = cosine_distances(items if queries is None else queries, items)
    np.testing.assert_allclose(np.take_along_axis(distances, ours[1], 1), ours[0], atol=1e-12)
    assert ours[1].dtype == theirs[1].dtype
    assert all(len(set(row)) == k and min(row) >= 0 for row in ours[1].tolist())
    assert query != "none" or not (ours[1] == np.arange(60)[:, None]).any()


def test_a_classifier_is_reached_and_other_searches_are_left():
    X, y = matrix(density=0.6), np.arange(60) % 3
    for metric, is_ours in ("cosine", True), ("euclidean", False):
        model = KNeighborsClassifier(3, metric=metric, weights="distance").fit(X, y)
        ours, theirs, served = both(KNEIGHBORS, lambda model=model: model.predict(X[:9] + X[9:18]))
        assert (ours.tolist(), served) == (theirs.tolist(), is_ours)


@pytest.mark.parametrize("fault", ["nan", "width", "k", "unfitted"])
def test_the_errors_of_a_search_are_scikit_learns(fault):
    index, queries = NearestNeighbors(metric="cosine"), matrix((9, 30 + (fault == "width")), 0.5)
    if fault != "unfitted":
        index.fit(matrix())
    queries.data[0] = np.nan if fault == "nan" else 1
    with pytest.raises(ValueError) as expected:  # noqa: PT011
        index.kneighbors(queries, 61 if fault == "k" else 2)
    with js.accelerate(min_entries=0), pytest.raises(expected.type) as found:
        index.kneighbors(queries, 61 if fault == "k" else 2)
    assert str(found.value) == str(expected.value)


@pytest.mark.parametrize("axis", [0, 1])
def test_means_and_variances(axis):
    with_nan, repeated = matrix(), matrix(density=0.5)
    with_nan.data[3], repeated.indices[1] = np.nan, repeated.indices[0]
    shifted, nearly_constant = matrix(density=1, shift=1e4).tocsc(), matrix(density=1, shift=1e14)
    for m in matrix(), shifted, with_nan, repeated, nearly_constant:
        is_ours = not any(m is other for other in (with_nan, repeated, nearly_constant))
        ours, theirs, served = both(
            "mean_variance_axis", lambda m=m: sparsefuncs.mean_variance_axis(m, axis, None, True)
        )
        np.testing.assert_allclose(ours, theirs, rtol=1e-9, strict=True)
        assert served == is_ours


@pytest.mark.parametrize("copy", [True, False])
@pytest.mark.parametrize(("size", "is_ours"), [(1, True), (1e-30, False), (1e30, False)])
def test_normalize(copy, size, is_ours):
    def call():
        result = normalize(m := matrix(dtype=np.float32) * size, copy=copy)
        return result is m, np.shares_memory(result.indices, m.indices), result.data, m.data

    ours, theirs, served = both("normalize", call)
    assert (ours[:2], served) == (theirs[:2], is_ours)
    np.testing.assert_allclose(ours[2:], theirs[2:], rtol=1e-6, strict=True)


def test_a_scaling_that_overflows_warns_and_is_done_once():
    m = sp.csr_array([[2.0, 1e300]])
    with js.accelerate(min_entries=0), pytest.warns(RuntimeWarning, match="overflow"):
        sparsefuncs.inplace_column_scale(m, np.array([3, 1e300]))
    assert m.data.tolist() == [6, np.inf]
