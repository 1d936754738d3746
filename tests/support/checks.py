"""Assertions and inputs that the tests of several families of operations share."""

import numpy as np

import jitsparse as js

from . import reference


def assert_truthful(x):
    """What a result says of its bounds and its order is so."""
    fresh = js.SparseTensor(*x.to_value())
    assert x.is_canonical == fresh.is_canonical
    assert reference.entries(js.reorder(x)) == reference.reorder(reference.entries(fresh))


def assert_dense(x, expected):
    assert_truthful(x)
    np.testing.assert_array_equal(x.to_dense(), expected, strict=True)


def assert_same_entries(ours, theirs):
    """Two tensors have one shape, dtype and set of entries."""
    assert_truthful(ours)
    ours, theirs = js.reorder(ours), js.reorder(js.as_sparse(theirs))
    assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype)
    np.testing.assert_array_equal(ours.indices, theirs.indices)
    if ours.dtype.kind == "f":
        np.testing.assert_allclose(ours.values, theirs.values, rtol=1e-5)
    else:
        np.testing.assert_array_equal(ours.values, theirs.values)


def in_each_order(x):
    """The tensor as it is, sorted, and merged; each has found out which it is."""
    forms = [x, js.reorder(x), js.coalesce(x)]
    for form in forms:
        form.is_canonical  # noqa: B018
    return forms


def large(shape=(3000, 2000), n=600_000, dtype=np.float32):
    """Enough shuffled entries for several tasks, with small whole values."""
    random = np.random.default_rng(0)
    coords = [random.integers(side, size=n, dtype=np.int32) for side in shape]
    return js.SparseTensor.from_coords(coords, random.integers(-9, 10, n).astype(dtype), shape)
