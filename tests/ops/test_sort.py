"""`reorder` and `coalesce`."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jitsparse as js

from ..support import reference
from ..support.strategies import tensors

pytestmark = pytest.mark.kernels

SIDES = (1, 2, 3, 2**20, 2**31, 2**32, 2**63 - 1)


def test_every_permutation_gives_one_tensor():
    pairs = [((0, 0), 0), ((1, 0), 10), ((1, 3), 13), ((1, 4), 14), ((3, 2), 32), ((3, 3), 33)]
    for shuffled in itertools.permutations(pairs):
        x = js.SparseTensor(*zip(*shuffled, strict=True), [5, 6])
        assert reference.entries(js.reorder(x)) == pairs


def test_shape_beyond_64_bits():
    x = js.SparseTensor([[1, 0, 0], [0, 0, 5]], [1, 2], [2**30] * 3)
    assert js.reorder(x).indices.tolist() == [[0, 0, 5], [1, 0, 0]]


@given(tensors(sides=SIDES))
def test_reorder_is_a_stable_sort(x):
    assert reference.entries(js.reorder(x)) == reference.reorder(reference.entries(x))


@given(tensors(sides=(1, 2, 3, 2**40)), st.sampled_from(list(reference.MERGE)))
def test_coalesce(x, rule):
    merged, expected = js.coalesce(x, rule), reference.coalesce(reference.entries(x), rule)
    assert merged.indices.tolist() == [list(index) for index, _ in expected]
    np.testing.assert_allclose(merged.values, [value for _, value in expected], rtol=1e-6)


def test_sorted_input_is_returned_as_it_is():
    x = js.SparseTensor([[0, 1], [0, 1], [1, 0]], [1, 2, 3], [2, 2])
    assert js.reorder(x) is x


PATTERNS = {
    "uniform": lambda random, n, side: random.integers(side, size=n),
    "zipf": lambda random, n, side: np.minimum(random.zipf(1.2, n), side) - 1,
    "half in one": lambda random, n, side: random.integers(side, size=n) * (random.random(n) < 0.5),
    "far corner": lambda random, n, side: side - 1 - random.integers(min(side, 3), size=n),
    "reversed": lambda random, n, side: np.sort(random.integers(side, size=n))[::-1],
    "few bits set": lambda random, n, side: (side - 1) >> random.integers(63, size=n),
    "one stray": lambda random, n, side: np.r_[side - 1, np.zeros(n - 1, int)],
}


def assert_sorts(coords, shape):
    order = np.lexsort(coords[::-1])
    x = js.SparseTensor.from_coords(coords, np.arange(len(order), dtype=np.float32), shape)
    for threads in 1, 2, 5:
        with js.num_threads(threads):
            result = js.reorder(x)
        np.testing.assert_array_equal(result.values, order)
        np.testing.assert_array_equal(result.coords, [axis[order] for axis in coords])


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [
        ((200_000, 100_000), np.int32),
        ((2, 2), np.int32),
        ((2**31 - 1, 2**31 - 1), np.int32),
        ((1, 2**32, 2**32), np.int64),
        ((2**63 - 1, 2**40, 2**40), np.int64),
    ],
    ids=str,
)
def test_large_input(pattern, shape, dtype):
    random = np.random.default_rng(1)
    assert_sorts([PATTERNS[pattern](random, 300_000, side).astype(dtype) for side in shape], shape)


@pytest.mark.parametrize("n", [24, 25, 256, 257, 2**17, 2**17 + 1, 2**18, 2**18 + 1])
def test_sizes_around_the_thresholds(n):
    assert_sorts(np.random.default_rng(n).integers(2**20, size=(2, n), dtype=np.int32), [2**20] * 2)


def test_one_descent_between_two_tasks():
    assert_sorts([np.arange(2**19, dtype=np.int32) % 2**18], [2**18])


def test_many_axes():
    assert_sorts(np.random.default_rng(0).integers(3, size=(45, 50), dtype=np.int32), [3] * 45)


@pytest.mark.parametrize("dtype", ["?", "i1", "f2", ">f4", "g", "c16", "U1", "S1"])
def test_values_of_any_dtype_are_moved(dtype):
    values = np.array([1, 0, 1]).astype(dtype)
    assert js.reorder(js.SparseTensor([1, 2, 0], values, [3])).values.tolist() == [
        values[i] for i in (2, 0, 1)
    ]


@pytest.mark.parametrize("side", [3, 700, 100_000])
def test_coalesce_of_large_input(side, threads):
    random = np.random.default_rng(2)
    coords, values = random.integers(side, size=(2, 600_000)), random.integers(9, size=600_000)
    cells, owners = np.unique(coords[0] * side + coords[1], return_inverse=True)
    merged = js.coalesce(js.SparseTensor(coords.T, values, (side, side)))
    np.testing.assert_array_equal(merged.indices @ [side, 1], cells)
    np.testing.assert_array_equal(merged.values, np.bincount(owners, values))


def at_one_index(values):
    return js.SparseTensor([0] * len(values), values, [1])


@pytest.mark.parametrize(
    ("values", "rule", "expected"),
    [
        ([5, 7], "sum", np.int64(12)),
        ([5, 7], "max", np.int64(7)),
        ([5, 7], "mean", np.float64(6)),
        ([5], "mean", np.float64(5)),
        ([5, 7], "first", np.int64(5)),
        ([5, 7], "last", np.int64(7)),
        ([1, -1], "sum", np.int64(0)),
        (np.int8([100, 100, -73]), "sum", np.int8(127)),
        ([True, True, False], "sum", np.True_),
        ([True, False], "min", np.False_),
        ([1j, 2], "sum", np.complex128(2 + 1j)),
        (np.ones(3000, np.float16), "sum", np.float16(3000)),
        (np.float32([2**24, 1, 1]), "sum", np.float32(2**24 + 2)),
        (["a", "b"], "last", "b"),
    ],
)
def test_rules_for_repeats(values, rule, expected):
    x = at_one_index(values)
    for (merged,) in js.coalesce(x, rule).values, js.to_dense(x, duplicates=rule):
        assert (merged, type(merged)) == (expected, type(expected))


@pytest.mark.parametrize("operation", [js.coalesce, js.to_dense])
@pytest.mark.parametrize(
    ("values", "rule", "error", "message"),
    [
        ([5, 7], "error", ValueError, r"index \(0,\) is repeated"),
        (["a", "b"], "sum", ValueError, "'first' or 'last'"),
        (["a"], "max", TypeError, "got strings"),
        ([1j], "min", TypeError, "real numbers"),
        ([5], "median", ValueError, "duplicates must be one of"),
    ],
)
def test_repeats_that_cannot_merge(operation, values, rule, error, message):
    with pytest.raises(error, match=message):
        operation(at_one_index(values), duplicates=rule)
