"""Arrays as users really hold them, and the messages for those that will not do."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import jitsparse as js


def test_tensors_that_pytorch_will_not_hand_to_numpy():
    torch = pytest.importorskip("torch")
    scores = torch.tensor([[1.0, 2.5]], dtype=torch.bfloat16, requires_grad=True)
    assert js.top_k(scores, 1).values.tolist() == [[2.5]]
    assert js.segment_sum(torch.tensor([1j]).conj(), [0]).tolist() == [-1j]
    with pytest.raises(TypeError, match="scores cannot be read"):
        js.top_k([scores[0]], 1)


def test_bfloat16(tf):
    assert js.segment_sum(tf.constant([1, 2.5], tf.bfloat16), [0, 0]).tolist() == [3.5]


def test_large_integers_keep_every_bit():
    assert js.from_ragged([[2**63 + 1], [5]]).values.tolist() == [2**63 + 1, 5]
    mixed = [np.uint64([2**60 + 1]), np.int64([-5])]
    assert js.from_ragged(mixed).values.tolist() == [2**60 + 1, -5]
    with pytest.raises(ValueError, match="past 64 bits"):
        js.from_ragged([[2**63 + 1], [-5]])


def test_nothing_is_both_text_and_numbers():
    blank = pd.DataFrame(columns=["u", "i", "r"])
    assert js.segment_sum(blank["r"], blank["u"], 1).tolist() == [0]
    (labels, scores), _ = js.from_frames(
        [blank, pd.DataFrame({"u": [1], "i": 2, "r": 3})], ["u", "i"], "r"
    )
    assert js.evaluate(labels, scores).n_skipped == 1
    assert js.sparse_to_dense([], [1], [], b"-").tolist() == [b"-"]


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_arrays_as_ragged_rows():
    assert js.to_ragged(js.from_ragged(np.matrix([[1, 2]]))) == [[1, 2]]
    with pytest.raises(TypeError, match="only numbers"):
        js.from_ragged([np.array([1]), np.array(["a"])])
    with pytest.raises(ValueError, match="masked"):
        js.from_ragged([np.ma.masked_equal([1, 2], 2)])
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="limit of 64 axes"):
        js.from_ragged(endless)


@pytest.mark.parametrize("format", ["csr", "csc"])
def test_scipy_may_sort_its_matrix_afterwards(format):
    arrays = np.array([1.0, 2, 4]), np.array([0, 0, 1]), np.array([0, 2, 3])
    m = getattr(scipy.sparse, f"{format}_array")(arrays, (2, 2))
    x = js.from_scipy(m)
    m.max()
    assert x.to_dense().tolist() == [[3, 0], [0, 4]]


@pytest.mark.parametrize("format", ["coo", "csr", "csc", "bsr", "lil"])
@pytest.mark.parametrize("axis", [0, 1])
def test_scipy_is_never_handed_changed_indices(format, axis):
    coords = np.array([[0, 1, 2], [0, 1, 2]])
    x = js.SparseTensor.from_coords(coords, [1.0, 2, 3], (3, 3))
    assert x.is_canonical
    coords[axis, 2] = 10**9
    with pytest.raises(ValueError, match="out of bounds"):
        x.to_scipy(format)


@pytest.mark.parametrize("form", ["ids", "dense"])
def test_labels_are_converted_a_block_at_a_time(form):
    ids = np.random.default_rng(0).integers(100, size=(100_000, 50))
    labels = js.Ids(ids) if form == "ids" else np.ones((len(ids), 100), np.uint8)
    ranked = js.Ids(ids[:, :1].copy())
    js.recall_at_k(js.Ids([[1]]), [[1, 2]], 1)  # Compile outside the measure.
    tracemalloc.start()
    assert js.precision_at_k(labels, ranked, 1) == 1
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 64 * 2**20


def test_corners_of_the_metrics():
    least = js.Convention(min_grade=0.7)
    assert js.recall_at_k(np.float32([[0.7]]), [[1]], 1, convention=least) == 1
    unknown = {"convention": js.Convention(unknown_labels="miss"), "propensity": [1, 2]}
    assert js.evaluate(js.Ids([[9]]), [[1, 2]], metrics="map", **unknown)["map@10"] == 0
    assert js.evaluate(js.Ids([[2]]), js.Ids([[-1, 2]]), 1, convention="trec_eval").n_skipped == 0
    assert np.isnan(js.recall_at_k(js.Ids([]), [3, 2, 1], 2))
    a, b = (js.Evaluator(1, metrics=names) for names in (["map", "f1"], ["f1", "map"]))
    a.update([[1, 0]], [[1, 0]]).merge(b.update([[1, 0]], [[0, 1]]))
    assert dict(a.result()) == {"map@1": 0.5, "f1@1": 0.5}


def test_a_ranking_deeper_than_one_step():
    scores = np.random.default_rng(0).integers(1000, size=600_000)
    expected = np.argsort(-scores, kind="stable")[:550_000]
    np.testing.assert_array_equal(js.top_k(scores, 550_000).indices, expected)


MESSAGES = {
    "entry 2 is missing": lambda: js.segment_sum([1, 2, 3], pd.Series([0, 1, None], dtype="Int64")),
    "validate_indices=False": lambda: js.sparse_to_dense([1, 1], [3], [1, 2]),
    r"scores has item 7.*Ids": lambda: js.recall_at_k([[2, 7]], js.Ids([[2, 7, 5]]), 2),
    r"exclude has shape.*Ids": lambda: js.top_k(js.Ids([[5, 6]]), 2, exclude=[[5, 6]]),
    r"weights\[1\] is -1": lambda: js.segment_reduce([1, 2], [0, 0], op="var", weights=[2, -1]),
    r"segment_ids\[0\] is 9": lambda: js.segment_sum(np.ones((2, 0)), [9, 0], 2),
    r"result of shape \(1099511627777,": lambda: js.segment_sum([1, 2], [0, 2**40]),
    "limit of 64": lambda: js.SparseTensor([[0] * 1001], [1], [1] * 1001),
}


@pytest.mark.parametrize("message", MESSAGES)
def test_the_message_names_the_cause(message):
    with pytest.raises((ValueError, TypeError, MemoryError), match=message):
        MESSAGES[message]()


@pytest.mark.parametrize("missing", [None, np.nan])
def test_a_missing_string_is_named_wherever_it_stands(missing):
    with pytest.raises(TypeError, match=f"entry 0 is {missing}"):
        js.from_dense(np.array([missing, "a"], object))
