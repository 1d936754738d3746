"""From tables and dicts to tensors."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import jitsparse as js

TRAIN = pd.DataFrame({"user": ["bo", "al", "bo"], "item": [30, 10, 10], "rating": [4, 5, 1]})
TEST = pd.DataFrame({"user": ["cy"], "item": [20], "stars": [2.5]})


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame,
        lambda frame: frame.convert_dtypes(),
        lambda frame: frame.set_index("user"),
        lambda frame: frame.astype({"user": object, "item": np.uint8}),
        lambda frame: frame.astype({"user": pd.CategoricalDtype(["zed", "bo", "al"])}),
    ],
    ids=["plain", "nullable", "index", "other dtypes", "categorical"],
)
def test_ids_of_any_type_align(change):
    (train, test), (users, items) = js.from_frames(
        [change(TRAIN), TEST], ("user", "item"), ["rating", "stars"]
    )
    assert (list(users), list(items)) == (["al", "bo", "cy"], [10, 20, 30])
    assert train.to_dense().tolist() == [[5, 0, 0], [1, 0, 4], [0, 0, 0]]
    assert test.to_dense().tolist() == [[0, 0, 0], [0, 0, 0], [0, 2.5, 0]]


def test_large_integers_stay_apart():
    ids = np.uint64([2**63 + 1, 2**63]), np.int64([-1])
    _, (categories,) = js.from_frames([pd.DataFrame({"id": own}) for own in ids], "id")
    assert list(categories) == [-1, 2**63, 2**63 + 1]


def test_an_empty_frame_and_no_values():
    (train, nothing), _ = js.from_frames([TRAIN, TRAIN[:0]], ["user", "item"])
    assert (train.values.tolist(), nothing.nnz, nothing.shape) == ([1, 1, 1], 0, (2, 2))


@pytest.mark.parametrize(
    ("second", "error", "message"),
    [
        (TEST, ValueError, r"frames\[1\] has no column 'rating'"),
        (TRAIN.assign(user=["al", None, "bo"]), ValueError, "value in column 'user', in row 1"),
        (TRAIN.assign(rating=[1, 2, np.nan]), ValueError, "column 'rating', in row 2"),
        (TRAIN.astype({"item": str}), TypeError, "'item' mixes ids of types int, str"),
        (TRAIN.to_numpy(), TypeError, "DataFrame"),
    ],
)
def test_bad_frames(second, error, message):
    with pytest.raises(error, match=message):
        js.from_frames([TRAIN, second], ("user", "item"), "rating")


def test_real_ratings(data):
    path = data / "interactions" / "movietweetings-100k"
    columns = ["user", "movie", "rating", "time"]
    frame = pd.read_csv(path.with_suffix(".dat"), sep="::", names=columns, engine="python")
    ratings, _ = js.from_frames(frame, columns[:2], "rating")
    assert (ratings.to_scipy("csr") != scipy.sparse.load_npz(path.with_suffix(".npz"))).nnz == 0


GRAPH = {"head": ["b", "c", "b"], "tail": ["a", "b", "a"], "weight": [1, 2, 4]}


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_shared_fixed_and_repeated_ids(library):
    module = pytest.importorskip(library)
    make = module.table if library == "pyarrow" else module.DataFrame
    arguments, alike = (make(GRAPH), ("head", "tail"), "weight"), [("head", "tail")]
    x, ids = js.from_frames(*arguments, shared=alike, duplicates="max")
    assert (x.indices.tolist(), x.values.tolist()) == ([[1, 0], [2, 1]], [4, 2])
    assert [(axis.name, "".join(axis)) for axis in ids] == [("head", "abc"), ("tail", "abc")]
    x, _ = js.from_frames(*arguments, shared=alike, categories={"tail": list("zcba")})
    assert (x.shape, x.indices.tolist()) == ((4, 4), [[2, 3], [1, 2], [2, 3]])
    with pytest.raises(ValueError, match="missing value in column 'id', in row 1"):
        js.from_frames(make({"id": [1, None]}), "id")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"categories": {"head": ["b"]}}, "1 ids outside its categories, such as 'c'; drop"),
        ({"categories": {"head": list("bcb")}}, "'b' twice"),
        ({"categories": {"item": []}}, "'item', which is not among the axes"),
        ({"categories": {"head": [1], "tail": [2]}, "shared": ("head", "tail")}, "differ"),
        ({"shared": [("head", "tail"), ("head",)]}, "twice"),
        ({"duplicates": "error"}, "1, 0|0, 0"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        js.from_frames(pd.DataFrame(GRAPH), ("head", "tail"), **options)


names = st.text("ab\0é\U0001f600", max_size=9).map("long prefix".__add__) | st.text(
    "ab9", max_size=16
)


@given(st.sampled_from([names, st.integers(-5, 5), st.just("x" * 99)]), st.data())
def test_dicts_come_back_whole(ids, data):
    dicts = st.dictionaries(ids, st.dictionaries(ids, st.integers(0, 3), max_size=5), max_size=3)
    given = data.draw(dicts), data.draw(dicts)
    tensors, (queries, documents) = js.from_dicts(given)
    assert list(queries) == sorted({*given[0], *given[1]})
    assert list(documents) == sorted({d for x in given for inner in x.values() for d in inner})
    for x, original in zip(tensors, given, strict=True):
        found = zip(queries[x.coords[0]], documents[x.coords[1]], x.values, strict=True)
        assert list(found) == [(q, *pair) for q in original for pair in original[q].items()]


@pytest.mark.parametrize(
    ("dicts", "message"),
    [
        ([1], "query: {document"),
        ({"q": ["d"]}, r"dicts\[0\]\['q'\] must be"),
        ({"q": {"d": "1"}}, "numbers"),
        ([{"q": {1: 1}}, {"q": {"1": 1}}], "mixes ids of types int, str"),
    ],
)
def test_bad_dicts(dicts, message):
    with pytest.raises(TypeError, match=message):
        js.from_dicts(dicts)


def test_a_gap_in_an_arrow_dictionary_and_ids_out_of_order():
    pyarrow = pytest.importorskip("pyarrow")
    table = pyarrow.table({"id": pyarrow.array(["x", None, "y"]).dictionary_encode()})
    with pytest.raises(ValueError, match="missing value in column 'id', in row 1"):
        js.from_frames(table, "id")
    with pytest.raises(TypeError, match="list the ids in order"):
        js.from_frames(TEST, "user", categories={"user": {"cy": 1, "al": 0}})


@pytest.mark.parametrize("library", ["pyarrow", "dictionary", "polars"])
@pytest.mark.parametrize("zone", ["Asia/Tokyo", "UTC", None])
def test_ids_keep_their_time_zone(library, zone):
    times = pd.to_datetime(["2020-01-02 03:00", "2020-01-01 23:00"]).as_unit("us").tz_localize(zone)
    frame = pd.DataFrame({"time": times})
    table = pytest.importorskip("pyarrow").table(frame)
    if library == "dictionary":
        table = table.set_column(0, "time", table["time"].dictionary_encode())
    elif library == "polars":
        table = pytest.importorskip("polars").from_arrow(table)
    for tables in [table], [table, frame]:
        (x, *_), (ids,) = js.from_frames(tables, "time")
        assert (x.indices.tolist(), list(ids)) == ([[1], [0]], sorted(times))
        assert ids.dtype == times.dtype
    assert js.from_frames(table, "time", categories={"time": times})[0].indices.tolist() == [
        [0],
        [1],
    ]


def test_a_time_zone_is_never_dropped():
    times = pd.Series(pd.to_datetime([0, 5]).tz_localize("Asia/Tokyo"))
    arrow = pytest.importorskip("pyarrow").array(times)
    for column in times, arrow, pytest.importorskip("polars").from_arrow(arrow):
        with pytest.raises(TypeError, match="data has a time zone"):
            js.segment_max(column, [0, 0])
    with pytest.raises(TypeError, match="Timestamp, Timestamp with a time zone"):
        js.from_frames([pd.DataFrame({"t": t}) for t in (times, times.dt.tz_convert(None))], "t")
