"""From pandas tables to tensors."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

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
