"""`to_dense` and `sparse_to_dense`."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jitsparse as js

from ..support import reference
from ..support.strategies import tensors

pytestmark = pytest.mark.kernels


@given(
    tensors(), st.sampled_from([None, -1]), st.sampled_from(list(reference.MERGE)), st.booleans()
)
def test_to_dense(x, default, rule, presorted):
    expected = reference.to_dense(reference.entries(x), x.shape, default or 0, rule)
    dense = js.to_dense(js.reorder(x) if presorted else x, default, duplicates=rule)
    np.testing.assert_allclose(dense, expected.astype(float), rtol=1e-6)


@pytest.mark.parametrize("shape", [(2, 2), (300, 400), (3000, 2000)], ids=str)
@pytest.mark.parametrize(
    "order", ["shuffled", "sorted", "sorted twice", "by row", "reversed", "box"]
)
@pytest.mark.parametrize("default", [0, -1])
def test_large_input(shape, order, default, threads):
    random, n = np.random.default_rng(3), 2**19 + 2
    cells, values = random.integers(np.prod(shape), size=n), random.random(n, np.float32)
    cells = {
        "shuffled": cells,
        "sorted": np.sort(cells),
        "sorted twice": np.sort(cells.reshape(2, -1)).ravel(),
        "by row": cells[np.argsort(cells // shape[1])],
        "reversed": np.sort(cells)[::-1],
        "box": np.prod(shape) - 1 - cells % 2 * shape[1] - cells // 2 % 2,
    }[order]
    x = js.SparseTensor(np.transpose(np.unravel_index(cells, shape)), values, shape)
    expected = np.bincount(cells, values, x.size).astype(np.float32)
    expected[np.bincount(cells, minlength=x.size) == 0] = default
    np.testing.assert_array_equal(js.to_dense(x, default).ravel(), expected)


@pytest.mark.parametrize("size", [2, 1000])
@pytest.mark.parametrize(
    "terms",
    [[2**24, 1, 1], [1, -1, 2**24, 1, 1], [3e38, 3e38, -3e38], [np.inf, 1, 1], [np.nan, 1, 1]],
)
def test_shuffled_float32_repeats_add_up_in_float64(terms, size):
    values = np.repeat(np.float32(terms), 2)
    dense = js.SparseTensor([1, 0] * len(terms), values, [size]).to_dense()
    np.testing.assert_array_equal(dense[:2], np.float32(values.sum(dtype=float) / 2))


def test_repeats_that_all_hash_alike():
    names = np.arange(1, 2**21, dtype=np.uint64)
    cells = np.flatnonzero((names * np.uint64(0x9E3779B97F4A7C15) >> 40) % 1024 == 0)[:400]
    dense = js.SparseTensor(np.tile(cells, 2), np.ones(800, np.float32), [2**21]).to_dense()
    assert (dense[cells].tolist(), dense.sum()) == ([2] * 400, 800)


@pytest.mark.parametrize(
    ("values", "default", "expected"),
    [
        ([True], None, [False, True]),
        ([False], True, [True, False]),
        (["a"], None, ["", "a"]),
        ([b"a"], None, [b"", b"a"]),
        ([b"a"], "?", [b"?", b"a"]),
        (np.float16([2]), np.inf, [np.inf, 2]),
        (np.longdouble([2]), 1, [1, 2]),
        ([1j], 2, [2, 1j]),
        (np.uint8([3]), 255.0, [255, 3]),
    ],
)
def test_default_values(values, default, expected):
    assert js.SparseTensor([1], values, [2]).to_dense(default).tolist() == expected


def test_negative_zero_keeps_its_sign():
    assert np.signbit(js.SparseTensor([1], [-0.0], [2]).to_dense(-0.0)).all()
    for dtype in np.float32, np.float64:
        assert np.signbit(js.SparseTensor([1, 0], dtype([-0.0, -1]), [2]).to_dense()).all()


@pytest.mark.parametrize(
    ("values", "default", "error"),
    [
        ([1], 0.5, ValueError),
        ([1], np.nan, ValueError),
        (np.uint8([1]), -1, ValueError),
        (np.float16([1]), 1e9, ValueError),
        ([1.0], 1j, ValueError),
        ([1], [0], ValueError),
        ([1], "", TypeError),
        (["a"], 0, TypeError),
    ],
)
def test_a_default_is_never_changed_silently(values, default, error):
    with pytest.raises(error, match="default_value"):
        js.SparseTensor([1], values, [2]).to_dense(default)


@pytest.mark.parametrize("out", [np.ones((2, 2)), np.ones((2, 2), ">f8"), np.ones((4, 2))[::2].T])
def test_out_is_overwritten(out):
    assert js.SparseTensor([[1, 0], [0, 1]], [5.0, 7.0], [2, 2]).to_dense(out=out) is out
    assert out.tolist() == [[0, 7], [5, 0]]


def test_out_is_untouched_by_a_failure():
    out = np.ones(3)
    with pytest.raises(ValueError, match="entry 1"):
        js.SparseTensor([0, 3], [5.0, 7.0], [3], validate=False).to_dense(out=out)
    with pytest.raises(ValueError, match="shares memory"):
        js.SparseTensor([0, 1], out[:2], [3]).to_dense(out=out)
    with pytest.raises(TypeError, match="dtype int64"):
        js.SparseTensor([0], [5], [3]).to_dense(out=out)
    with pytest.raises(ValueError, match=r"shape \(2,\)"):
        js.SparseTensor([0], [5.0], [2]).to_dense(out=out)
    assert out.tolist() == [1, 1, 1]


@pytest.mark.parametrize("shape", [(10**7, 10**7), (2**62,) * 20])
def test_a_result_too_large_names_its_shape(shape):
    with pytest.raises(MemoryError, match=rf"shape \({shape[0]}, .* needs"):
        js.SparseTensor([], [], shape).to_dense()


def test_strings_on_the_most_axes():
    dense = np.full((1,) * 64, "a", object)
    assert js.to_dense(js.from_dense(dense)).tolist() == dense.tolist()


def test_empty_shapes():
    assert js.SparseTensor([], [], [2, 0]).to_dense().shape == (2, 0)
    assert js.SparseTensor([], [], [2]).to_dense(3).tolist() == [3, 3]


def test_sparse_to_dense():
    assert js.sparse_to_dense(2, [4], 1, -1).tolist() == [-1, -1, 1, -1]
    assert js.sparse_to_dense([3, 1], [4], ["a", "b"]).tolist() == ["", "b", "", "a"]
    assert js.sparse_to_dense([[1, 0]], [2, 2], True).tolist() == [[False, False], [True, False]]
    assert js.sparse_to_dense([1, 1], [2], [5, 7], validate_indices=False).tolist() == [0, 7]
    with pytest.raises(ValueError, match="repeated"):
        js.sparse_to_dense([1, 1], [2], [5, 7])
    with pytest.raises(ValueError, match="out of bounds"):
        js.sparse_to_dense([2], [2], 5, validate_indices=False)
    with pytest.raises(ValueError, match="values must have length 2"):
        js.sparse_to_dense([0, 1], [2], [5])
