"""Segment reductions, softmax and quantiles."""

import numpy as np
import pytest
import scipy.special
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import jitsparse as js

from ..support import reference

pytestmark = pytest.mark.kernels

OPS = list(reference.SEGMENT_OPS)
FLOATS = st.sampled_from([0.0, 1.0, -1.0, 2.0, 0.5, -3.0, 7.0, np.inf, -np.inf, np.nan])


def assert_close(ours, expected, rtol=1e-9):
    np.testing.assert_allclose(ours, expected, rtol=rtol, atol=rtol, strict=True)


@st.composite
def segmented(draw, trailing=((), (0,), (3,), (1, 2)), elements=FLOATS):
    ids = draw(arrays(np.int64, st.integers(0, 20), elements=st.integers(-1, 4), fill=st.nothing()))
    shape = len(ids), *draw(st.sampled_from(trailing))
    data = draw(arrays(np.float64, shape, elements=elements, fill=st.nothing()))
    return data, np.sort(ids) if draw(st.booleans()) else ids


@pytest.mark.parametrize("op", OPS)
@settings(max_examples=40)
@given(segmented())
def test_every_op(op, case):
    assert_close(js.segment_reduce(*case, 6, op=op), reference.segment_reduce(*case, 6, op))


@pytest.mark.parametrize(
    ("dtype", "ops"),
    [
        ("?", ["sum", "mean", "max", "any", "first"]),
        ("i1", OPS),
        ("u8", ["sum", "min", "argmax"]),
        ("f2", ["sum", "mean", "max", "std", "logsumexp"]),
        ("c8", ["sum", "prod", "mean", "var", "all"]),
    ],
)
def test_result_dtypes_are_numpys(dtype, ops):
    data, ids = np.array([100, 100, 0, 3, 1]).astype(dtype), np.array([0, 0, 2, 2, 2])
    data = data * np.complex64(1 + 2j) if dtype == "c8" else data
    for op in ops:
        expected = reference.segment_reduce(data, ids, 3, op)
        assert_close(js.segment_reduce(data, ids, op=op), expected, 1e-3)


def test_worked_cases():
    assert js.segment_max([-3, -1], [0, 2]).tolist() == [-3, 0, -1]
    assert js.segment_min([-3, -1], [2, 0], 4, fill_value=9).tolist() == [-1, 9, -3, 9]
    assert js.segment_max([-np.inf, 1], [2, 0]).tolist() == [1, 0, -np.inf]
    assert js.segment_prod([2, 3], [1, 1]).tolist() == [1, 6]
    assert js.segment_mean([1, 2], [1, 1], fill_value=-1).tolist() == [-1, 1.5]
    assert js.segment_sum([2**62, 1], [0, 0]).tolist() == [2**62 + 1]
    assert js.segment_sum([[1, 2], [3, 4]], [[0, 1], [1, -1]]).tolist() == [1, 5]
    assert js.segment_sum([], []).shape == (0,)
    assert js.segment_sum([1], [-1]).shape == (0,)
    assert js.segment_reduce(["a", "b"], [1, 1], op="last").tolist() == ["", "b"]
    ids = np.array([0, 0, 1])
    ids.flags.writeable = False
    assert js.segment_sum(np.array([1, 2, 4], ">i4"), ids).tolist() == [3, 4]


@pytest.mark.parametrize("ids", [[0] * 3000 + [1], [1] + [0] * 3000])
@pytest.mark.parametrize("width", [1, 8])
def test_sums_do_not_drift(ids, width):
    assert js.segment_sum(np.ones((3001, width), np.float16), ids)[0, 0] == 3000
    data = np.ones((3001, width), np.float32)
    data[1] = 2**24 + 2
    assert js.segment_sum(data, ids)[0, 0] == np.float32(2**24 + 3001)


def test_variance_far_from_zero():
    assert js.segment_reduce(1e9 + np.array([0.0, 1.0]), [0, 0], op="var").tolist() == [0.25]


@pytest.mark.parametrize("width", [1, 7, 8, 13, 32, 70])
@pytest.mark.parametrize("layout", ["offsets", "shuffled"])
def test_gather_and_weights(width, layout):
    random = np.random.default_rng(width)
    table, indices = random.normal(size=(9, width)), random.integers(9, size=60)
    weights, ids = random.random(60), np.sort(random.choice([0, 2, 3], 60))
    ids = random.permutation(ids) if layout == "shuffled" else ids
    where = (
        {"segment_ids": ids} if layout == "shuffled" else {"offsets": ids.searchsorted(range(5))}
    )

    def ours(op):
        return js.segment_reduce(table, **where, op=op, indices=indices, weights=weights)

    for segment in 0, 2, 3:
        rows, own = table[indices[ids == segment]], weights[ids == segment]
        mean = np.average(rows, axis=0, weights=own)
        assert_close(ours("sum")[segment], own @ rows)
        assert_close(ours("mean")[segment], mean)
        assert_close(ours("sqrt_n")[segment], own @ rows / np.linalg.norm(own))
        assert_close(ours("var")[segment], np.average((rows - mean) ** 2, axis=0, weights=own))
        assert_close(ours("count")[segment, 0], own.sum())
    assert not ours("mean")[1].any()


def test_weights_in_the_corners():
    assert js.segment_sum([2**53 + 1], [0], weights=[3]).tolist() == [3 * (2**53 + 1)]
    assert js.segment_sum([1, 2], [0, 0], weights=[0.5, 0.25]).tolist() == [1.0]
    assert js.segment_mean([1.0, 2.0], [0, 0], weights=[1.0, -1.0]).tolist() == [0]


LAYOUTS = {
    "sorted": lambda random, n: np.sort(random.integers(-1, 50, n)),
    "one long run": lambda random, n: np.r_[-1, 1, np.full(n - 3, 3), 7],
    "shuffled": lambda random, n: random.integers(-1, 50, n),
    "sorted twice": lambda random, n: np.sort(random.integers(50, size=(2, n // 2))).ravel(),
    "far apart": lambda random, n: random.integers(-1, 9, n) * (3 * n // 10),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(2**21,), (2**20, 3), (50_000, 40)], ids=str)
def test_large_input_has_the_same_bits_on_any_threads(layout, shape):
    random = np.random.default_rng(4)
    data, ids = random.normal(size=shape), LAYOUTS[layout](random, shape[0])
    for op in "mean", "var", "argmax", "last":
        with js.num_threads(1):
            alone = js.segment_reduce(data, ids, op=op)
        assert_close(alone, reference.segment_reduce(data, ids, ids.max() + 1, op))
        with js.num_threads(3):
            assert js.segment_reduce(data, ids, op=op).tobytes() == alone.tobytes()


def test_many_segments_with_gather_and_weights(threads):
    random = np.random.default_rng(5)
    table, indices = random.random(9), random.integers(9, size=600_000)
    ids, weights = random.integers(3_000_000, size=600_000), random.random(600_000)
    ours = js.segment_sum(table, ids, indices=indices, weights=weights)
    assert_close(ours, np.bincount(ids, table[indices] * weights))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"segment_ids": [0, 2], "num_segments": 2}, ValueError, r"segment_ids\[1\] is 2"),
        ({"segment_ids": [2, 0], "num_segments": 2}, ValueError, r"segment_ids\[0\] is 2"),
        ({"segment_ids": [2**23, 0], "num_segments": 2**22}, ValueError, r"segment_ids\[0\]"),
        ({"segment_ids": [0]}, ValueError, "one id per row"),
        ({"segment_ids": [0.0, 1.0]}, TypeError, "segment_ids must hold integers"),
        ({"segment_ids": [0, 2**60]}, MemoryError, "GiB"),
        ({"segment_ids": [0, 1], "num_segments": -1}, ValueError, "num_segments"),
        ({}, TypeError, "either segment_ids or offsets"),
        ({"offsets": [0, 3]}, ValueError, "from 0 to 2"),
        ({"offsets": [0, 3, 2]}, ValueError, r"offsets\[2\] is 2"),
        ({"offsets": [0, 2], "num_segments": 3}, ValueError, "describe 1"),
        ({"offsets": [0, 1], "indices": [2]}, ValueError, r"indices\[0\] is 2"),
        ({"offsets": [0, 1], "indices": [-1]}, ValueError, r"indices\[0\] is -1"),
        ({"offsets": [0, 2], "weights": [1]}, ValueError, "weights must have length 2"),
        ({"offsets": [0, 2], "weights": [1, 1], "op": "max"}, ValueError, "no meaning"),
        ({"offsets": [0, 2], "fill_value": np.nan}, ValueError, "fill_value"),
        ({"offsets": [0, 2], "op": "median"}, ValueError, "op must be one of"),
        ({"offsets": [0, 1], "data": ["a"]}, TypeError, "got strings"),
        ({"offsets": [0, 1], "data": [1j], "op": "max"}, TypeError, "real numbers"),
        ({"offsets": [0, 1], "data": 1}, ValueError, "at least one axis"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        js.segment_reduce(**{"data": [1, 2], "op": "sum"} | arguments)


@given(segmented(elements=st.sampled_from([0.0, 1.0, -2.0, 900.0])), st.sampled_from([1, 2**60]))
def test_softmax(case, spread):
    data, ids = case
    expected = np.zeros_like(data)
    for segment in set(ids) - {-1}:
        expected[ids == segment] = scipy.special.softmax(data[ids == segment], axis=0)
    assert_close(js.segment_softmax(data, ids * spread), expected)


def test_softmax_of_large_input(threads):
    random = np.random.default_rng(6)
    data, ids = random.normal(size=300_000).astype(np.float32), random.integers(99, size=300_000)
    expected = np.exp(data) / np.bincount(ids, np.exp(data))[ids]
    np.testing.assert_allclose(js.segment_softmax(data, ids), expected, rtol=1e-5)


@given(segmented([(), (2,)], FLOATS.filter(lambda x: not np.isinf(x))), st.booleans())
def test_quantile(case, weighted):
    (data, ids), q = case, [0, 0.3, 0.5, 1]
    weights = np.arange(len(ids)) % 3 if weighted else None
    expected = np.full((len(q), 6, *data.shape[1:]), np.nan)
    for segment in set(ids) - {-1}:
        own = ids == segment
        if not weighted:
            expected[:, segment] = np.quantile(data[own], q, axis=0)
        elif weights[own].any():
            how = {"weights": weights[own], "method": "inverted_cdf"}
            expected[:, segment] = np.quantile(data[own], q, axis=0, **how)
            # For exactly 0, NumPy 2.0 answers with a value that has no weight.
            expected[0, segment] = np.quantile(data[own], 1e-9, axis=0, **how)
    assert_close(js.segment_quantile(data, ids, q, 6, weights=weights), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_median_of_large_input(dtype, threads):
    random = np.random.default_rng(7)
    data, ids = random.normal(0, 99, 600_000).astype(dtype), random.integers(5, size=600_000)
    expected = np.array([np.median(data[ids == segment]) for segment in range(5)])
    assert_close(js.segment_quantile(data, ids, 0.5), expected, 1e-6)


def test_quantile_in_the_corners():
    assert js.segment_quantile([1, np.inf, np.inf], [0] * 3, [0, 0.75]).tolist() == [[1], [np.inf]]
    with pytest.raises(ValueError, match="q must be from 0 to 1, got 50"):
        js.segment_quantile([1], [0], 50)
    with pytest.raises(ValueError, match="weights: entry 0 is -1"):
        js.segment_quantile([1], [0], 0.5, weights=[-1])
    with pytest.raises(ValueError, match=r"segment_ids\[0\] is 1"):
        js.segment_quantile([1], [1], 0.5, 1)
