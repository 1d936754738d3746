"""The core operations against TensorFlow itself."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jitsparse as js

from ..support.strategies import tensors

pytestmark = pytest.mark.slow


@given(x=tensors(unique=True))
def test_reorder_and_to_dense(tf, x):
    theirs = tf.sparse.reorder(tf.SparseTensor(*x.to_value()))
    np.testing.assert_array_equal(js.reorder(x).indices, theirs.indices)
    np.testing.assert_array_equal(js.reorder(x).values, theirs.values)
    dense = tf.sparse.to_dense(theirs, -1)
    np.testing.assert_array_equal(js.to_dense(theirs, -1), dense)
    np.testing.assert_array_equal(js.sparse_to_dense(x.indices, x.shape, x.values, -1), dense)
    np.testing.assert_array_equal(js.from_dense(dense).indices, tf.sparse.from_dense(dense).indices)


def test_strings(tf):
    x = tf.strings.split(["a b", "", "c"]).to_sparse()
    assert js.to_dense(x).tolist() == tf.sparse.to_dense(x).numpy().tolist()


@pytest.mark.parametrize("op", ["sum", "mean", "max", "min", "prod", "sqrt_n"])
def test_segments(tf, op):
    random = np.random.default_rng(0)
    data, ids = random.normal(size=(30, 3)), np.sort(random.choice([0, 2, 5], 30))
    if op != "sqrt_n":
        theirs = getattr(tf.math, f"segment_{op}")(data, ids)
        np.testing.assert_allclose(js.segment_reduce(data, ids, op=op), theirs)
    if op in ("sum", "mean", "sqrt_n"):
        indices = random.integers(30, size=30)
        theirs = getattr(tf.sparse, f"segment_{op}")(data, indices, ids)
        np.testing.assert_allclose(js.segment_reduce(data, ids, op=op, indices=indices), theirs)
    ids = random.integers(-1, 3, 30)
    theirs = getattr(tf.math, f"unsorted_segment_{op}")(data, ids, 3)
    np.testing.assert_allclose(js.segment_reduce(data, ids, op=op), theirs)


@given(seed=st.integers(0, 999), k=st.integers(1, 6))
def test_top_k(tf, seed, k):
    random = np.random.default_rng(seed)
    scores, targets = random.integers(4, size=(5, 6)).astype(np.float32), random.integers(-1, 8, 5)
    np.testing.assert_array_equal(js.top_k(scores, k).indices, tf.math.top_k(scores, k).indices)
    theirs = tf.math.in_top_k(targets, scores, k)
    np.testing.assert_array_equal(js.in_top_k(targets, scores, k), theirs)


def metric_of(tf, name, labels, predictions, *arguments, **options):
    v1 = tf.compat.v1
    with tf.Graph().as_default(), v1.Session() as session:
        labels = (
            tf.SparseTensor(*labels.to_value()) if isinstance(labels, js.SparseTensor) else labels
        )
        _, update = getattr(v1.metrics, name)(
            labels, tf.constant(predictions), *arguments, **options
        )
        session.run(v1.local_variables_initializer())
        return pytest.approx(session.run(update), nan_ok=True)


@settings(max_examples=20)
@given(seed=st.integers(0, 999), k=st.integers(1, 5), is_sparse=st.booleans())
def test_metrics(tf, seed, k, is_sparse):
    random = np.random.default_rng(seed)
    scores, weights = random.integers(4, size=(4, 6)).astype(np.float32), 1.0 + np.arange(4)
    labels = np.array([random.permutation(np.arange(-2, 8))[:4] for _ in scores])
    if is_sparse:
        labels = js.from_ragged([row[: random.integers(seed % 2, 5)] for row in labels])
    ids, options = js.Ids(labels), {"weights": weights, "convention": "tensorflow"}
    theirs = metric_of(tf, "average_precision_at_k", labels, scores, k, weights=weights)
    assert js.average_precision_at_k(ids, scores, k, **options) == theirs
    ranked = random.integers(6, size=(4, k))
    for name in "precision", "recall":
        ours = getattr(js, f"{name}_at_k")
        for item in None, seed % 8:
            theirs = metric_of(tf, f"{name}_at_k", labels, scores, k, item, weights)
            assert ours(ids, scores, k, class_id=item, **options) == theirs
        theirs = metric_of(tf, f"{name}_at_top_k", labels, ranked, k, weights=weights)
        assert ours(ids, js.Ids(ranked), k, **options) == theirs
