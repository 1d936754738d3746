"""Encoding columns as Examples."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import jitsparse as js
from jitsparse.io import (
    SparseFeature,
    VarLenFeature,
    encode_examples,
    parse_example,
)

from ..support.records import example, floats, ints, plain, strings

pytestmark = pytest.mark.kernels

IDS = {"a": VarLenFeature(np.int64)}


def test_encoding_columns_as_they_come():
    table = pd.DataFrame(
        {"n": np.array([1, 2], ">u2"), "on": [True, False], "x": [0.1, np.nan], "s": ["é", ""]},
        index=[7, 3],
    ).assign(ids=[[4, 5], []], tags=[np.array(["a"]), np.array(["b", "c"])], none=[[], []])
    assert encode_examples(table) == [
        example(
            n=ints(1),
            on=ints(1),
            x=floats(0.1),
            s=strings("é".encode()),
            ids=ints(4, 5),
            tags=strings(b"a"),
            none=b"",
        ),
        example(
            n=ints(2),
            on=ints(0),
            x=floats(np.nan),
            s=strings(b""),
            ids=ints(),
            tags=strings(b"b", b"c"),
            none=b"",
        ),
    ]
    cube = np.arange(8.0).reshape(2, 2, 2).T
    expected = [example(a=floats(*row.ravel())) for row in cube]
    assert encode_examples({"a": cube}) == encode_examples({"a": cube.tolist()}) == expected
    assert encode_examples({"a": np.empty((0, 3)), "b": []}) == []


FORMS = {
    "list": lambda x: {"a": [0.5, x]},
    "array": lambda x: {"a": np.array([[0.5, x]], ">f8")},
    "long double": lambda x: {"a": np.array([0.5, x], np.longdouble)},
    "lists": lambda x: {"a": [[], [0.5, x]]},
    "table": lambda x: pd.DataFrame({"a": [np.nan, x]}),
    "Ragged": lambda x: {"a": js.io.Ragged(np.array([0.5, x]), ([0, 2],))},
    "sparse": lambda x: {("i", "a"): scipy.sparse.csr_array([[0.5, 0, x]])},
}


@pytest.mark.parametrize("form", FORMS)
def test_only_fractions_are_rounded(form):
    for x in 1700000001.0, -1700000001.5, 2.0**24 + 1, 1e30, 1e300:
        with pytest.raises(ValueError, match=r"entry 1 is .* as int64, or cast to float32"):
            encode_examples(FORMS[form](x))
    for x in 0.1, 1e-300, 2.0**24 - 0.75, 2.0**24, 1700000000.0, -(2.0**100), np.inf, np.nan:
        batch = parse_example(encode_examples(FORMS[form](x)), {"a": VarLenFeature(np.float32)})
        np.testing.assert_equal(batch["a"].values[-1], np.float32(x))


def test_a_cast_accepts_the_loss():
    assert encode_examples({"a": np.float32([1700000001.0])}) == [example(a=floats(1700000000))]


def test_nullable_columns():
    table = pd.DataFrame({"n": pd.array([2**60 + 1], "Int64"), "x": pd.array([None], "Float64")})
    assert encode_examples(table) == [example(n=ints(2**60 + 1), x=floats(np.nan))]


@pytest.mark.parametrize("buffer", [bytearray, memoryview])
def test_binary_cells_are_strings(buffer):
    cells = [buffer(b"ab"), buffer(b"c\0")]
    assert encode_examples({"one": pd.Series(cells), "many": [[], cells]}) == [
        example(one=strings(b"ab"), many=strings()),
        example(one=strings(b"c\0"), many=strings(b"ab", b"c\0")),
    ]


def test_parsed_tensors_encode_back():
    x = js.SparseTensor([[2, 1, 0], [0, 0, 4], [2, 0, 1]], [b"a", b"b\0", b""], [4, 2, 5])
    ragged = js.SparseTensor([[3, 1], [3, 0], [1, 0]], [1, 2, 3], [4, 2])
    specs = IDS | {"x": SparseFeature(["i", "j"], "v", bytes, [2, 5])}
    batch = parse_example(encode_examples({("i", "j", "v"): x, "a": ragged}), specs)
    assert plain(batch) == plain({"a": js.reorder(ragged), "x": js.reorder(x)})


@pytest.mark.parametrize(
    ("columns", "error", "message"),
    [
        ({"a": [1], "b": [1, 2]}, ValueError, "has 2 rows, but"),
        ({"a": [1e300]}, ValueError, "too large for float32"),
        ({"a": np.array([2**63], np.uint64)}, ValueError, "above the limit"),
        ({"a": [1j]}, TypeError, "complex"),
        ({"a": ["x", None]}, TypeError, "entry 1 is None"),
        ({"a": pd.Series([2**60 + 1, None], dtype="Int64")}, ValueError, "entry 1 is missing"),
        ({"a": pd.Series([None, 1], dtype="category")}, ValueError, "entry 0 is missing"),
        ({"a": ["\udc80"]}, ValueError, r"columns\['a'\] holds .* no UTF-8"),
        ({"a": [[[1], [2, 3]]]}, ValueError, "uneven lists"),
        ({"a": scipy.sparse.eye_array(2)}, ValueError, "lose its indices"),
        ({("a", "a"): scipy.sparse.eye_array(2)}, ValueError, "twice"),
        ({("a",): scipy.sparse.eye_array(2)}, ValueError, "a name for each"),
    ],
)
def test_bad_columns(columns, error, message):
    with pytest.raises(error, match=message):
        encode_examples(columns)
