"""Embedding lookups, and the text operations that feed them."""

import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jitsparse as js

from ..support import reference
from ..support.strategies import tensors

TABLE = np.float32([[1, 2], [3, 4]])
DIVISORS = {"sum": lambda w: 1, "mean": np.sum, "sqrt_n": np.linalg.norm}


def lookup(table, ids, weights, combiner, max_norm, default_id):
    def vector(i):
        return table[i] * min(1, (max_norm or np.inf) / np.linalg.norm(table[i]))

    out = np.zeros(ids.shape[:-1] + table.shape[1:], table.dtype)
    entries = list(zip(reference.entries(ids), weights, strict=True))
    for row in np.ndindex(ids.shape[:-1]):
        bag = [(i, weight) for (index, i), weight in entries if index[:-1] == row and i >= 0]
        if bag and (divisor := DIVISORS[combiner]([weight for _, weight in bag])):
            out[row] = sum(weight * vector(i) for i, weight in bag) / divisor
        elif default_id is not None:
            out[row] = vector(default_id)
    return out


@pytest.mark.parametrize("combiner", DIVISORS)
@given(
    ids=tensors(dtypes=[np.int64]),
    width=st.sampled_from([(2, 4), (40,)]),
    weighted=st.booleans(),
    max_norm=st.sampled_from([None, 2.5]),
    default_id=st.sampled_from([None, 3]),
)
def test_lookup(combiner, ids, width, weighted, max_norm, default_id):
    random = np.random.default_rng(ids.nnz)
    table = random.normal(size=(10, *width)).astype(np.float32)
    weights = random.integers(-1, 3, ids.nnz) * 1.0 if weighted else np.ones(ids.nnz)
    options = {"combiner": combiner, "max_norm": max_norm, "default_id": default_id}
    ours = js.embedding_lookup(
        table, ids, ids.with_values(weights) if weighted else None, **options
    )
    expected = lookup(table, ids, weights, **options)
    np.testing.assert_allclose(ours, expected, atol=1e-4, strict=True)


def test_empty_rows_keep_their_place():
    for ids in js.from_ragged([[], [1], []]), [[], [1], []], np.array([[-1], [1], [-1]]):
        assert js.embedding_lookup([[1, 2], [3, 4]], ids).tolist() == [[0, 0], [3, 4], [0, 0]]
    assert js.embedding_lookup(TABLE, [[], []], default_id=1).tolist() == [[3, 4], [3, 4]]
    assert js.embedding_lookup(TABLE[:0], [[-1]]).tolist() == [[0, 0]]
    assert js.embedding_lookup(TABLE, []).shape == (0, 2)


def test_the_forms_of_weights():
    ids = js.SparseTensor([[0, 1], [0, 0]], [1, 0], [1, 2])
    for weights in [3, 1], [[1, 3]], np.array([[1, 3]]), js.from_dense([[1, 3]]):
        assert js.embedding_lookup(TABLE, ids, weights).tolist() == [[2.5, 3.5]]
    bags = pd.Series([[0, 1], [1]])
    assert js.embedding_lookup(TABLE, bags, combiner="sum").tolist() == [[4, 6], [3, 4]]


@pytest.mark.parametrize("dtype", ["f2", ">f4", "f4"])
def test_only_the_rows_in_use_are_read(dtype):
    table = np.broadcast_to(np.array([3, 4], dtype), (2**40, 2))
    out = js.embedding_lookup(table, [[2**39, 0]], combiner="sum", max_norm=2.5)
    np.testing.assert_array_equal(out, np.array([[3, 4]], dtype[-2:]), strict=True)


@pytest.mark.parametrize(
    ("arguments", "options", "error", "message"),
    [
        (([[0], [2]],), {}, ValueError, "entry 1 is 2, but table has 2 rows"),
        (([[0.5]],), {}, TypeError, "ids must hold integers"),
        (([0, 1],), {}, ValueError, "rows of ids"),
        (([[0, 1]], [[1]]), {}, ValueError, "weights must have the indices of ids"),
        (([[0, 1]], [1]), {}, ValueError, "weights must have length 2"),
        (([[0]], [["a"]]), {}, TypeError, "weights must hold real numbers"),
        (([[0]],), {"combiner": "max"}, ValueError, "combiner must be one of"),
        (([[0]],), {"default_id": 2}, ValueError, "default_id is 2"),
        (([[0]],), {"max_norm": -1}, ValueError, "max_norm must be at least 0"),
    ],
)
def test_bad_lookups(arguments, options, error, message):
    with pytest.raises(error, match=message):
        js.embedding_lookup(TABLE, *arguments, **options)


def test_split_to_dense():
    expected = [["a", "b"], ["", ""], ["c", ""]]
    for make in list, np.array, pd.Series:
        assert js.string_split(make(["a b", "", "c"])).to_dense().tolist() == expected


@pytest.mark.parametrize(
    ("strings", "options", "shape", "tokens"),
    [
        (["a<>b<c", ""], {"sep": b"<>"}, (2, 2), [["a", "b<c"], [""]]),
        ([b"a,,b\0,"], {"sep": ","}, (1, 4), [[b"a", b"", b"b\0", b""]]),
        (["a,,b,", ""], {"sep": ",", "skip_empty": True}, (2, 2), [["a", "b"], []]),
        ([" a\xa0b\t\nc\x1c "], {"sep": ""}, (1, 2), [["a\xa0b", "c\x1c"]]),
        ("a b", {}, (2,), ["a", "b"]),
        ([["a b", "c"]], {}, (1, 2, 2), [[["a", "b"], ["c"]]]),
        ([], {"sep": ","}, (0, 0), []),
    ],
)
def test_split(strings, options, shape, tokens):
    x = js.string_split(strings, **options)
    assert (x.shape, js.to_ragged(x), x.dtype) == (shape, tokens, object)


def test_buckets_are_tensorflows():
    texts = [("abcdefghijklmnopqrstuvwxyz" * 5)[:n] for n in (0, 3, 7, 12, 26, 52, 130)]
    assert js.hash_bucket(texts, 1000).tolist() == [263, 385, 229, 723, 597, 175, 698]
    assert js.hash_bucket(b"", 2**63 - 1) == 0x9AE16A3B2F90404F % (2**63 - 1)
    assert js.hash_bucket([[-12]], 1000).tolist() == js.hash_bucket([["-12"]], 1000).tolist()
    assert js.hash_bucket(js.string_split([""]), 9).dtype == np.int64


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: js.string_split([1]), TypeError, "strings must hold str or bytes"),
        (lambda: js.string_split(pd.Series(["a", None])), TypeError, "entry 1 is (nan|None)"),
        (lambda: js.string_split(["a"], 1), TypeError, "sep must be a string"),
        (lambda: js.hash_bucket([0.5], 9), TypeError, "strings or integers"),
        (lambda: js.hash_bucket(["a", "\ud800"], 9), ValueError, "surrogate"),
        (lambda: js.hash_bucket(["a"], 0), ValueError, "num_buckets must be at least 1"),
    ],
)
def test_bad_text(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_a_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "farmhash", None)
    with pytest.raises(ImportError, match=r"jitsparse\[text\]"):
        js.hash_bucket(["a"], 9)
