"""Structure, algebra, text and bytes against TensorFlow. Its entries are sorted, and ours not."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jitsparse as js

from ..support.checks import assert_same_entries
from ..support.strategies import tensors

pytestmark = pytest.mark.slow

ranked = tensors(ranks=[2, 3], unique=True)
matrices = tensors(ranks=[2], dtypes=[np.float32], unique=True)
texts = st.lists(st.text("ab,<> \t\n\v\x1c\0\xa0\u2003é", max_size=90), min_size=1, max_size=4)


@pytest.fixture(scope="module")
def theirs(tf):
    return lambda x: tf.sparse.reorder(tf.SparseTensor(*x.to_value()))


@given(x=ranked, data=st.data())
def test_structure(tf, theirs, x, data):
    t, axes = theirs(x), data.draw(st.permutations(range(x.ndim)))
    axis, start = axes[0], [data.draw(st.integers(0, 3)) for _ in axes]
    assert_same_entries(
        js.reshape(x, [x.shape[axis], -1]), tf.sparse.reshape(t, [x.shape[axis], -1])
    )
    assert_same_entries(js.transpose(x, axes), tf.sparse.transpose(t, axes))
    assert_same_entries(js.expand_dims(x, -axis), tf.sparse.expand_dims(t, -axis))
    assert_same_entries(js.resize(x), tf.sparse.reset_shape(t))
    assert_same_entries(js.resize(x, [7] * x.ndim), tf.sparse.reset_shape(t, [7] * x.ndim))
    assert_same_entries(js.retain(x, x.values > 0), tf.sparse.retain(t, t.values > 0))
    assert_same_entries(
        x[tuple(slice(i, i + 2) for i in start)], tf.sparse.slice(t, start, [2] * x.ndim)
    )
    assert_same_entries(
        js.concat([x, x.T], axis, expand_nonconcat_dims=True),
        tf.sparse.concat(axis, [t, theirs(x.T)], expand_nonconcat_dims=True),
    )
    count = data.draw(st.integers(1, x.shape[axis]))
    for pair in zip(js.split(x, count, axis), tf.sparse.split(t, count, axis), strict=True):
        assert_same_entries(*pair)


@given(x=matrices)
def test_rows_and_ids(tf, theirs, x):
    filled, empty = js.fill_empty_rows(x, -1)
    expected, mask = tf.sparse.fill_empty_rows(tf.SparseTensor(*x.to_value()), -1)
    np.testing.assert_array_equal(filled.indices, expected.indices)
    np.testing.assert_array_equal(filled.values, expected.values)
    np.testing.assert_array_equal(empty, mask)
    ids = x.with_values((3 * x.coords[1].astype(np.int64) + x.coords[0]) % 7)
    np.testing.assert_array_equal(js.to_indicator(ids, 7), tf.sparse.to_indicator(theirs(ids), 7))
    expected = tf.compat.v1.sparse_merge(theirs(ids), theirs(x), 7)
    assert_same_entries(js.merge(ids, js.reorder(x), 7), expected)


@given(x=matrices, y=matrices, threshold=st.sampled_from([0, 4]), axis=st.integers(-1, 1))
def test_algebra(tf, theirs, x, y, threshold, axis):
    y = js.resize(y, x.shape)
    t, dense = theirs(x), y.to_dense(2)
    assert_same_entries(js.add(x, y, threshold=threshold), tf.sparse.add(t, theirs(y), threshold))
    np.testing.assert_array_equal(x + dense, tf.sparse.add(t, dense))
    assert_same_entries(x * dense[0], t * dense[0])
    assert_same_entries(js.softmax(x), tf.sparse.softmax(t))
    np.testing.assert_array_equal(x @ dense.T, tf.sparse.sparse_dense_matmul(t, dense.T))
    np.testing.assert_array_equal(dense.T @ x, tf.sparse.sparse_dense_matmul(dense.T, t))
    for op in "sum", "max":
        reduce = getattr(tf.sparse, f"reduce_{op}")
        np.testing.assert_array_equal(js.reduce(x, op, axis), reduce(t, axis))
        assert_same_entries(
            js.reduce(x, op, axis, keepdims=True, sparse=True),
            reduce(t, axis, keepdims=True, output_is_sparse=True),
        )


@settings(max_examples=40)
@given(
    ids=tensors(ranks=[2, 3], dtypes=[np.int64], unique=True),
    combiner=st.sampled_from(["sum", "mean", "sqrtn"]),
    max_norm=st.sampled_from([None, 2.0]),
    default_id=st.sampled_from([None, 4]),
)
def test_embedding_lookup(tf, theirs, ids, combiner, max_norm, default_id):
    random = np.random.default_rng(0)
    table = random.normal(size=(10, 8)).astype(np.float32)
    weights = ids.with_values(
        random.integers(3, size=ids.nnz).astype(np.float32) + (combiner == "sum")
    )
    options = {"combiner": combiner, "max_norm": max_norm, "default_id": default_id}
    expected = tf.nn.safe_embedding_lookup_sparse(table, theirs(ids), theirs(weights), **options)
    ours = js.embedding_lookup(table, ids, weights, **options)
    np.testing.assert_allclose(ours, expected, atol=1e-5, strict=True)


@given(strings=texts, sep=st.sampled_from([None, "", ",", "<>", "é"]))
def test_text(tf, strings, sep):
    expected = tf.strings.split(strings, sep).to_sparse()
    assert_same_entries(js.string_split([s.encode() for s in strings], sep), expected)
    tokens = js.string_split(strings, sep)
    assert [token.encode() for token in tokens.values] == expected.values.numpy().tolist()
    for ours, given_ in (tokens.values, expected.values), (strings, strings):
        buckets = tf.strings.to_hash_bucket_fast(given_, 2**62 + 1)
        np.testing.assert_array_equal(js.hash_bucket(ours, 2**62 + 1), buckets)


@given(x=ranked)
def test_bytes_are_the_same(tf, theirs, x):
    blobs = tf.io.serialize_sparse(tf.SparseTensor(*x.to_value()))
    assert js.serialize(x).tolist() == blobs.numpy().tolist()
    assert_same_entries(js.deserialize(blobs), x)
    blobs = tf.io.serialize_many_sparse(theirs(x))
    assert js.serialize_many(x).tolist() == blobs.numpy().tolist()
    assert_same_entries(js.deserialize_many(blobs), tf.io.deserialize_many_sparse(blobs, x.dtype))


@pytest.mark.parametrize("dtype", [*"?bBhHiIlLefdFD", bytes])
def test_bytes_of_every_dtype(tf, dtype):
    values = [b"", b"\0" * 200, b"a"] if dtype is bytes else np.array([0, 1, 100]).astype(dtype)
    x = js.SparseTensor([[0, 0], [0, 2**40], [2, 1]], values, [4, 2**41])
    blobs = tf.io.serialize_many_sparse(tf.SparseTensor(*x.to_value()))
    assert js.serialize_many(x).tolist() == blobs.numpy().tolist()
    assert_same_entries(js.deserialize_many(blobs), x)
    parts = [tf.io.serialize_tensor(part).numpy() for part in x.to_value()]
    assert_same_entries(js.deserialize(parts), x)


def test_batch(tf):
    rows = [js.from_dense(np.arange(n)) for n in (2, 0, 3, 1, 5)]
    data = tf.data.Dataset.from_generator(
        lambda: ((tf.SparseTensor(*x.to_value()), x.nnz) for x in rows),
        output_signature=(tf.SparseTensorSpec([None], tf.int64), tf.TensorSpec([], tf.int64)),
    )
    for ours, expected in zip(js.batch(data, 2), data.batch(2), strict=True):
        assert_same_entries(ours[0], expected[0])
        np.testing.assert_array_equal(ours[1], expected[1])


def test_ragged_tensors(tf):
    ids, weights = tf.ragged.constant([[1, 2], [], [0]]), tf.ragged.constant([[1.0, 3], [], [2]])
    table = np.arange(6, dtype=np.float32).reshape(3, 2)
    assert js.to_ragged(js.from_ragged(ids)) == ids.to_list()
    expected = tf.nn.embedding_lookup_sparse(table, ids, weights)
    np.testing.assert_allclose(js.embedding_lookup(table, ids, weights), expected)
