"""``x[key]``, against NumPy on the dense array."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import basic_indices

import jitsparse as js

from ..support import reference
from ..support.checks import assert_dense, in_each_order, large
from ..support.strategies import tensors

X = js.from_ragged([[3, 1], [], [7]])


def assert_indexes_alike(x, key):
    expected = x.to_dense()[key]
    for form in in_each_order(x):
        if expected.ndim:
            assert_dense(form[key], expected)
        else:
            np.testing.assert_array_equal(form[key], expected, strict=True)


@settings(max_examples=200)
@given(tensors(), st.data())
def test_slices_and_integers(x, data):
    assert_indexes_alike(x, data.draw(basic_indices(x.shape, allow_newaxis=True, max_dims=3)))


@settings(max_examples=200)
@given(tensors(), st.data())
def test_one_array_among_them(x, data):
    key = [data.draw(st.slices(size) | st.integers(-size, size - 1)) for size in x.shape]
    axis = data.draw(st.integers(0, x.ndim - 1))
    size = x.shape[axis]
    masks = st.lists(st.booleans(), min_size=size, max_size=size)
    key[axis] = data.draw(st.lists(st.integers(-size, size - 1), max_size=6) | masks)
    assert_indexes_alike(x, tuple(key))


def test_an_array_apart_from_an_integer_goes_first():
    x = js.from_dense(np.arange(24).reshape(2, 3, 4))
    for key in np.s_[1, :, [3, 0]], np.s_[:, 1, ..., [3, 0]], np.s_[:, [2, 0], None, 1]:
        assert_indexes_alike(x, key)


def test_the_first_rows():
    assert (X.shape, X[:2].shape, X[:2].nnz) == ((3, 2), (2, 2), 2)
    assert np.shares_memory(X[:2].values, X.values)


def test_keys_of_other_kinds():
    for key in np.uint8([2, 0]), pd.Series([2, 0]), range(2, -1, -2), np.s_[np.int8(2) :: -2]:
        assert js.to_ragged(X[key]) == [[7], [3, 1]]
    assert (X.astype(str)[0, 1], X.astype(str)[np.int64(1), 1]) == ("1", "")


def test_cost_follows_the_entries():
    x = js.SparseTensor([[2**60, 5], [3, 2**61]], [1, 2], [2**62, 2**62])
    for form in in_each_order(x):
        assert reference.entries(form[[2**60, 0, 2**60]]) == [((0, 5), 1), ((2, 5), 1)]
        assert reference.entries(form[:, [2**61]]) == [((3, 0), 2)]
        assert reference.entries(form[:: 2**59, ::-1]) == [((2, 2**62 - 6), 1)]
    assert X[:: 2**70, : 2**70].shape == (1, 2)


def test_large_input(threads):
    rows = np.random.default_rng(1).integers(-3000, 3000, 5000)
    for x in in_each_order(large((3000, 200)))[:2]:
        dense = x.to_dense()
        for key in rows, rows[:9], np.s_[5:-5:3, 150:20:-1], np.s_[:, rows[:99] % 200]:
            np.testing.assert_array_equal(x[key].to_dense(), dense[key])


@pytest.mark.parametrize(
    ("key", "error", "message"),
    [
        (3, IndexError, "index 3 is out of bounds for axis 0"),
        ((0, -3), ValueError, "index -3 is out of bounds for axis 1"),
        ([0, 3], ValueError, "entry 1 is 3"),
        ([True], IndexError, "mask on axis 0"),
        ((0, 0, 0), IndexError, "3 parts"),
        ((..., ...), IndexError, "only once"),
        (([0, 0], [0, 0, 0]), IndexError, "must broadcast"),
        ([[0]], ValueError, "one-dimensional"),
        (0.0, TypeError, "must be an integer"),
        (True, TypeError, "must be an integer"),
        ([0.5], TypeError, "must hold integers"),
        (X, IndexError, "a mask must hold bools"),
    ],
)
def test_bad_keys(key, error, message):
    with pytest.raises(error, match=message):
        X[key]


def test_iteration_gives_the_rows():
    assert [row.to_dense().tolist() for row in X] == X.to_dense().tolist()


@pytest.mark.parametrize("key", [np.s_[::-1], np.s_[:, ::-1], np.s_[1:, 2::-2], np.s_[0, ::-1]])
def test_a_negative_step_forgets_that_the_entries_were_sorted(key):
    dense = np.arange(1, 10).reshape(3, 3)
    assert_dense(js.from_dense(dense)[key], dense[key])
