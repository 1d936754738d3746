"""Batches of nested elements, and the map of handles."""

import collections
import itertools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import jitsparse as js

Pair = collections.namedtuple("Pair", ["ids", "tag"])


def test_batch_keeps_the_structure():
    elements = (
        {
            "pair": Pair(js.from_ragged([range(n)])[0].to_value(), b"%d\0" % n),
            "box": ([n, n], n / 2),
        }
        for n in itertools.count()
    )
    first, second = itertools.islice(js.batch(elements, 2), 2)
    assert js.to_ragged(second["pair"].ids) == [[0, 1], [0, 1, 2]]
    assert (first["pair"].ids.shape, second["pair"].ids.shape) == ((2, 1), (2, 3))
    assert first["pair"].tag.tolist() == [b"0\0", b"1\0"]
    assert [part.tolist() for part in second["box"]] == [[[2, 2], [3, 3]], [1, 1.5]]


def test_the_last_batch_is_short():
    assert [part.tolist() for part in js.batch(np.arange(5), 2)] == [[0, 1], [2, 3], [4]]
    assert list(js.batch([], 2)) == []


@pytest.mark.parametrize(
    ("odd", "error", "message"),
    [
        ({"a": [1, 2]}, ValueError, r"elements\[3\]\['a'\] has shape \(2,\)"),
        ({"b": 1}, ValueError, r"elements\[3\] is a dict of \['b'\]"),
        ((1,), ValueError, "a tuple of 1"),
        ({"a": js.from_dense([1])}, ValueError, r"is sparse, but elements\[2\]\['a'\] is dense"),
        ({"a": "one"}, TypeError, r"elements\[2:4\]\['a'\] must hold one kind"),
        ({"a": None}, TypeError, r"elements\[3\]\['a'\] must hold only numbers"),
    ],
)
def test_elements_that_differ(odd, error, message):
    with pytest.raises(error, match=message):
        list(js.batch([{"a": 1}] * 3 + [odd], 2))


def test_batch_checks_its_arguments_at_once():
    with pytest.raises(ValueError, match="size must be at least 1"):
        js.batch([1], 0)
    with pytest.raises(TypeError, match="elements must be a list"):
        js.batch({"a": [1, 2]}, 2)


@pytest.mark.parametrize("x", [0, 5, 10])
def test_get_single_element(x):
    element = x * x, js.SparseTensor([[x]], [x], [x], validate=False)
    square, tensor = js.get_single_element(iter([element]))
    assert (square, tensor.indices.tolist(), tensor.shape) == (x * x, [[x]], (x,))
    with pytest.raises(ValueError, match="is empty"):
        js.get_single_element([])
    with pytest.raises(ValueError, match="more than one"):
        js.get_single_element(itertools.repeat(element))


@pytest.fixture
def store():
    store = js.TensorMap()
    assert store.add_many(js.from_ragged([[3, 1], [], [7]])).tolist() == [0, 1, 2]
    assert store.add(js.from_ragged([4, 5, 6])) == 3
    return store


def test_take_stacks_in_the_order_asked(store):
    assert js.to_ragged(store.take_many([3, 1, 0])) == [[4, 5, 6], [], [3, 1]]
    assert len(store) == 1


@pytest.mark.parametrize(
    ("handles", "message"),
    [
        ([0, 2], r"handles\[1\] is 2, which was already taken"),
        ([0, 9], "never gave out"),
        ([0, 0], "repeated"),
        ([0, 4], "one rank"),
        ([], "at least one"),
    ],
)
def test_a_failed_take_removes_nothing(store, handles, message):
    store.take_many([2])
    store.add(js.from_dense([[1]]))
    with pytest.raises(ValueError, match=message):
        store.take_many(handles)
    assert len(store) == 4
    assert js.to_ragged(store.take_many([0])) == [[3, 1]]


def test_a_matrix_may_be_reused_once_added(store):
    m = js.from_dense([[1, 2]]).to_scipy().copy()
    handle = store.add(m)
    m.data[:] = 0
    assert store.take_many([handle]).values.tolist() == [1, 2]
    with pytest.raises(TypeError, match="serialize"):
        pickle.dumps(store)


def test_each_handle_goes_to_one_thread():
    store = js.TensorMap()

    def take(handle):
        try:
            return store.take_many([handle]).values.tolist()
        except ValueError:
            return []

    with ThreadPoolExecutor(4) as pool:
        handles = list(pool.map(lambda n: store.add(js.from_ragged([n])), range(300)))
        taken = list(pool.map(take, np.repeat(handles, 4)))
    assert list(itertools.chain(*taken)) == list(range(300))
    assert len(store) == 0


def test_a_take_that_loses_a_race_removes_nothing(store, monkeypatch):
    def overtaken(tensors, name):
        monkeypatch.undo()
        return store.take_many([1])

    monkeypatch.setattr("jitsparse._tensor.tensor_map.stacked", overtaken)
    with pytest.raises(ValueError, match="already taken"):
        store.take_many([0, 1])
    assert js.to_ragged(store.take_many([0])) == [[3, 1]]


def test_large_integers_keep_every_bit():
    hashes = [[2**63 + 1, 3], [5, 2**60 + 1]]
    assert next(js.batch(hashes, 2)).tolist() == hashes
    assert next(js.batch([np.uint64(2**60 + 1), -1], 2)).tolist() == [2**60 + 1, -1]


def test_the_column_names_of_a_table_are_not_elements():
    with pytest.raises(TypeError, match="got DataFrame"):
        js.batch(pd.DataFrame({"a": [1, 2]}), 2)
