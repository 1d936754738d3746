"""Batches as Arrow tables, text read straight into Arrow, and Arrow columns as Examples."""

import random
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import jitsparse as js
from jitsparse.io import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    Ragged,
    RaggedFeature,
    RecordError,
    SparseFeature,
    VarLenFeature,
    encode_examples,
    parse_example,
    to_arrow,
)

from ..support.records import example, feature_lists, ints, strings

pytestmark = pytest.mark.kernels

TEXT = pytest.mark.parametrize(
    ("python", "arrow"), [(str, pa.large_string()), (bytes, pa.large_binary())]
)


def columns(batch):
    table = to_arrow(batch)
    table.validate(full=True)
    return table.to_pydict()


def test_each_kind_of_feature():
    records = encode_examples(
        {"n": [1, 2], "m": np.arange(8.0).reshape(2, 4), "v": [[4, 5], []], "p": [[0, 2], []]}
        | {"s": [b"a\0", b""]}
    )
    specs = {
        "n": FixedLenFeature((), np.int64),
        "m": FixedLenFeature((2, 2), np.float32),
        "s": FixedLenFeature((), bytes),
        "v": VarLenFeature(np.int64),
        "nested": RaggedFeature(np.int64, "v", [RaggedFeature.RowLengths("p")]),
        "sparse": SparseFeature("p", "v", np.int64, 3),
        "cube": SparseFeature(["p", "v"], "v", np.int64, [3, 2**40]),
        "absent": VarLenFeature(np.float32),
    }
    batch = parse_example(records, specs)
    assert columns(batch) == {
        "n": [1, 2],
        "m": [[[0, 1], [2, 3]], [[4, 5], [6, 7]]],
        "s": [b"a\0", b""],
        "v": [[4, 5], []],
        "nested": [[[], [4, 5]], []],
        "sparse": [[{"index": 0, "value": 4}, {"index": 2, "value": 5}], []],
        "cube": [[{"index": [0, 4], "value": 4}, {"index": [2, 5], "value": 5}], []],
        "absent": [[], []],
    }
    assert np.shares_memory(to_arrow(batch)["n"].chunk(0).to_numpy(), batch["n"])
    for few in records[1:], []:
        assert to_arrow(parse_example(few, specs)).schema == to_arrow(batch).schema


def test_feature_lists_lose_their_padding():
    steps = {"a": [ints(1), ints(0)], "b": [ints(), ints(2, 3)], "c": [ints(4), ints()]}
    records = [example(n=ints(7)) + feature_lists(**steps), example(n=ints(8))]
    context = {"n": FixedLenFeature((), np.int64)}
    lists = {"a": FixedLenSequenceFeature((), np.int64, True), "b": VarLenFeature(np.int64)}
    lists["c"] = RaggedFeature(np.int64)
    assert columns(js.io.parse_sequence_example(records, context, lists)) == {
        "n": [7, 8],
        "a": [[1, 0], []],
        "b": [[[], [2, 3]], []],
        "c": [[[4], []], []],
    }
    assert columns({"x": np.zeros((2, 0, 3))}) == {"x": [[], []]}


@TEXT
def test_text_read_into_arrow_is_that_of_python(tmp_path, threads, python, arrow):
    rng = random.Random(0)

    def words(count):
        return strings(*(("é\0" * rng.choice([0, 1, 5, 6, 40])).encode() for _ in range(count)))

    def record():
        optional = {"pair": words(2)} if rng.random() < 0.7 else {}
        steps = range(rng.randrange(3))
        return example(one=words(1), many=words(2 * rng.randrange(4)), **optional) + feature_lists(
            a=[words(2) for _ in steps], b=[words(rng.randint(1, 3)) for _ in steps]
        )

    def read(dtype):
        context = {
            "one": FixedLenFeature((), dtype),
            "pair": FixedLenFeature(2, dtype, ["x", "é"]),
            "many": VarLenFeature(dtype),
            "pairs": RaggedFeature(dtype, "many", [RaggedFeature.UniformRowLength(2)]),
        }
        lists = {"a": FixedLenSequenceFeature(2, dtype), "b": VarLenFeature(dtype)}
        lists["c"] = RaggedFeature(dtype, "b")
        return list(js.io.read_batches(path, context, 3000, sequence_features=lists))

    js.io.write_records(path := tmp_path / "records", [record() for _ in range(101)] * 70)
    for ours, expected in zip(read(arrow), read(python), strict=True):
        assert all(isinstance(x, pa.Array) for part in ours[:2] for x in part.values())
        to_arrow(ours).validate(full=True)
        assert to_arrow(ours).equals(to_arrow(expected))


@TEXT
def test_text_read_into_arrow_makes_no_python_strings(monkeypatch, python, arrow):
    records = encode_examples({"s": [["a", "b"], []]})
    monkeypatch.setattr("jitsparse._kernels.records.strings.struct", None)
    with pytest.raises(AttributeError):
        parse_example(records, {"s": VarLenFeature(python)})
    specs = {"s": FixedLenSequenceFeature((), arrow, True)}
    expected = pa.array([["a", "b"], []], pa.large_list(arrow))
    assert parse_example(records, specs)["s"].equals(expected)
    assert js.io.parse_single_example(records[0], specs)["s"] == expected[0]
    assert parse_example([], specs)["s"].equals(expected[:0])


def test_arrow_strings_are_checked_one_by_one():
    records = [example(s=strings(b"a")), example(s=strings(b"\xc3", b"\xa9"))]
    with pytest.raises(RecordError, match="record 1: feature 's' is not UTF-8"):
        parse_example(records, {"s": VarLenFeature(pa.large_string())})


@pytest.mark.parametrize(
    ("batch", "error", "message"),
    [
        (iter([]), TypeError, "must be one batch"),
        ({"a": np.zeros(1), "b": np.zeros(2)}, ValueError, "a row for each record"),
        ({"a": np.float32(1)}, ValueError, "a row for each record"),
        ({"a": Ragged([1], ([0, 5],))}, ValueError, r"row_splits\[0\] must run from 0 to 1"),
        (({"a": [1]}, {"a": [[1]]}, {}), ValueError, "rename one"),
    ],
)
def test_bad_batches(batch, error, message):
    with pytest.raises(error, match=message):
        to_arrow(batch)


def test_a_sparse_feature_holds_no_arrow_text():
    with pytest.raises(TypeError, match="use the dtype str or bytes"):
        SparseFeature("i", "v", pa.large_string(), 3)


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ImportError, match=r"jitsparse\[arrow\]"):
        to_arrow({"a": np.zeros(1)})


ROWS = {"n": [1, 2], "ids": [[2**60 + 1, 5], []], "s": [["a"], ["b", ""]]}


def parsed_table():
    specs = {"n": FixedLenFeature((), np.int64), "ids": VarLenFeature(np.int64)}
    specs["s"] = VarLenFeature(pa.large_string())
    return to_arrow(parse_example(encode_examples(ROWS), specs))


def test_pandas_and_back():
    table = parsed_table()
    for again in table, table.to_pandas(), table.to_pandas(types_mapper=pd.ArrowDtype):
        assert encode_examples(again) == encode_examples(ROWS)


def test_polars_and_back():
    frame = pytest.importorskip("polars").from_arrow(parsed_table())
    assert frame.to_dict(as_series=False) == ROWS
    assert encode_examples(frame) == encode_examples(ROWS)


def test_duckdb():
    rows = pytest.importorskip("duckdb").from_arrow(parsed_table()).fetchall()
    assert rows == list(zip(*ROWS.values(), strict=True))


@pytest.mark.parametrize("hold", [pa.array, lambda a: pa.chunked_array([a[:1], a[1:]]), pd.Series])
@pytest.mark.parametrize("lists", [pa.list_, pa.large_list, lambda item: pa.list_(item, 2)])
def test_arrow_lists_encode_as_lists_do(hold, lists):
    def column(rows, item):
        array = pa.array([rows[0], *rows], lists(item))[1:]
        return hold(pd.arrays.ArrowExtensionArray(array) if hold is pd.Series else array)

    for rows, item in [
        ([[2**60 + 1, 2], [3, 4]], pa.int64()),
        ([[0.5, 1], [2, 3]], pa.float32()),
        ([["a", "é"], ["", "b"]], pa.string()),
        ([[b"a\0", b""], [b"c", b"d"]], pa.binary()),
        ([[[1], [2]], [[3], [4]]], pa.list_(pa.int32())),
    ]:
        assert encode_examples({"a": column(rows, item)}) == encode_examples({"a": rows})
    with pytest.raises(ValueError, match="entry 3 is missing"):
        encode_examples({"a": column([[1, 2], [3, None]], pa.int64())})
