"""A tensor in the hands of SciPy's solvers, scikit-learn and implicit."""

import numpy as np
import pytest
import scipy.sparse
import scipy.sparse.linalg
import threadpoolctl
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression

import jitsparse as js

from .support.checks import large


@pytest.fixture(scope="module")
def x():
    return large((60, 20), 400, np.float64)


@pytest.mark.parametrize("unit", [1, 1 + 2j])
def test_svds_and_lsqr(x, unit):
    operator, dense = scipy.sparse.linalg.aslinearoperator(x * unit), x.to_dense() * unit
    u, values, vt = scipy.sparse.linalg.svds(operator, 3, rng=0)
    np.testing.assert_allclose(values[::-1], np.linalg.svd(dense)[1][:3])
    np.testing.assert_allclose(operator @ vt.conj().T, u * values, atol=1e-9)
    np.testing.assert_allclose(operator.H @ u, vt.conj().T * values, atol=1e-9)
    solution = scipy.sparse.linalg.lsqr(x * unit, np.ones(60), atol=1e-12, btol=1e-12)[0]
    np.testing.assert_allclose(solution, np.linalg.lstsq(dense, np.ones(60))[0], atol=1e-8)


def test_cg(x):
    gram = x.to_dense().T @ x.to_dense()
    solution, status = scipy.sparse.linalg.cg(js.from_dense(gram), np.ones(20), rtol=1e-12)
    assert status == 0
    np.testing.assert_allclose(solution, np.linalg.solve(gram, np.ones(20)))


def test_numpy_never_densifies(x):
    for call in np.asarray, np.cumsum, np.linalg.norm:
        with pytest.raises(TypeError, match="SparseTensor"):
            call(x)


@pytest.mark.parametrize(
    "model", [LogisticRegression, RandomForestClassifier, GradientBoostingClassifier]
)
def test_scikit_learn(model):
    """Counts of hashed words, whose ids are int64, as they leave a text pipeline."""
    random = np.random.default_rng(0)
    documents = [" ".join(random.choice(list("abcdefghij"), 6)) for _ in range(80)]
    labels = ["a" in document for document in documents]
    ids = js.hash_bucket(js.string_split(documents), 256)
    counts = js.merge(ids, np.ones(ids.nnz), 256)
    for format in "coo", "csr", "csc":
        options = {"C": 100} if model is LogisticRegression else {"n_estimators": 20}
        fitted = model(random_state=0, **options).fit(counts[:60].to_scipy(format), labels[:60])
        assert fitted.predict(counts[60:].to_scipy(format)).tolist() == labels[60:]


def test_trees_take_a_tensor_built_on_int64(x):
    wide = js.SparseTensor.from_coords(x.indices.T, x.values, x.shape)
    labels = x.sum(1) > 0
    forest = RandomForestClassifier(5, bootstrap=False).fit(wide.to_scipy("csc"), labels)
    np.testing.assert_array_equal(forest.predict(wide.to_scipy("csr")), labels)


def test_implicit_weighted_als(x):
    als = pytest.importorskip("implicit.cpu.als")
    confidence = x.with_values(np.abs(x.values) + 1)
    theirs = scipy.sparse.csr_matrix(confidence.to_dense())
    factors = []
    with threadpoolctl.threadpool_limits(1, "blas"):
        for m in confidence.to_scipy("csr", matrix=True), theirs:
            model = als.AlternatingLeastSquares(4, iterations=3, random_state=0, num_threads=1)
            model.fit(m, show_progress=False)
            factors.append(model.item_factors)
    np.testing.assert_array_equal(*factors)
