"""Shapes, joins and splits, against NumPy on the dense array."""

import math

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import jitsparse as js

from ..support import reference
from ..support.checks import assert_dense, assert_truthful, in_each_order, large
from ..support.strategies import tensors

X = js.SparseTensor([[1, 0], [0, 2], [1, 1]], [5, 7, 1], [2, 3])


@st.composite
def shapes_of(draw, cells):
    sides = []
    for _ in range(draw(st.integers(0, 2))):
        rest = cells // math.prod(sides)
        sides.append(draw(st.sampled_from([n for n in range(1, rest + 1) if rest % n == 0])))
    return draw(st.permutations([*sides, draw(st.sampled_from([-1, cells // math.prod(sides)]))]))


@given(tensors(), st.data())
def test_axes(x, data):
    dense, shape = x.to_dense(), data.draw(shapes_of(x.size))
    axes, axis = data.draw(st.permutations(range(x.ndim))), data.draw(st.integers(-2, 1))
    sizes = [data.draw(st.integers(0, 6)) for _ in x.shape]
    for form in in_each_order(x):
        assert_dense(js.reshape(form, shape), dense.reshape(shape))
        assert_dense(js.transpose(form, axes), dense.transpose(axes))
        assert_dense(form.T, dense.T)
        assert_dense(js.expand_dims(form, axis), np.expand_dims(dense, axis))
        assert_dense(js.resize(form, sizes), np.pad(dense, (0, 6))[tuple(map(slice, sizes))])


def test_reshape_beyond_64_bits():
    x = js.SparseTensor([[2**40 - 1, 3, 2**40 - 2], [0, 0, 5]], [1, 2], [2**40] * 3)
    cell = ((2**40 - 1) * 2**40 + 3) * 2**40 + 2**40 - 2
    y = js.reshape(x, [2**60, -1])
    assert y.indices.tolist() == [list(divmod(cell, 2**60)), [0, 5]]
    assert reference.entries(js.reshape(y, x.shape)) == reference.entries(x)
    narrow = js.SparseTensor([[2**20 - 1, 7]], [1], [2**20, 2**20])
    assert js.reshape(narrow, -1).indices.tolist() == [[2**40 - 2**20 + 7]]
    with pytest.raises(ValueError, match="past the limit"):
        js.reshape(x, [-1])


def test_shapes_with_no_cells():
    empty = js.SparseTensor([], [], [0, 3])
    assert [js.reshape(empty, shape).shape for shape in ([-1, 5], [7, 0])] == [(0, 5), (7, 0)]
    assert js.resize(empty).shape == (0, 0)
    assert [part.shape for part in js.split(empty, 1)] == [(0, 3)]
    assert js.unstack(empty) == []
    with pytest.raises(ValueError, match="could be any size"):
        js.reshape(empty, [0, -1])


@given(tensors(), st.data())
def test_split_and_concat(x, data):
    axis = data.draw(st.integers(-x.ndim, x.ndim - 1))
    sections, dense = data.draw(st.integers(1, x.shape[axis])), x.to_dense()
    for form in in_each_order(x):
        parts = js.split(form, sections, axis)
        for part, expected in zip(parts, np.array_split(dense, sections, axis), strict=True):
            assert_dense(part, expected)
        assert_dense(js.concat(iter(parts), axis), dense)
        assert_dense(js.concat([form, x], axis), np.concatenate([dense, dense], axis))


@given(st.lists(tensors(ranks=[2], dtypes=[np.int64]), min_size=1, max_size=4))
def test_stack_and_unstack(xs):
    for forms in zip(*map(in_each_order, xs), strict=True):
        stacked, shape = js.stack(forms), tuple(np.max([x.shape for x in xs], axis=0))
        assert_dense(stacked, np.array([js.resize(x, shape).to_dense() for x in xs]))
        for row, form in zip(js.unstack(stacked), forms, strict=True):
            assert (row.shape, reference.entries(row)) == (shape, reference.entries(form))


def test_boxes_from_four_coordinates():
    sides = [js.from_ragged([[i, 10 + i], [20 + i]]) for i in range(4)]
    boxes = js.concat([js.reshape(side, [2, 2, 1]) for side in sides], axis=2)
    assert boxes.to_dense(-1).tolist() == [
        [[0, 1, 2, 3], [10, 11, 12, 13]],
        [[20, 21, 22, 23], [-1, -1, -1, -1]],
    ]


def test_joined_dtypes_and_sides():
    nothing, words = js.from_ragged([[]]), js.from_ragged([["a"]])
    assert js.concat([nothing, X], expand_nonconcat_dims=True).dtype == np.int64
    assert js.to_ragged(js.stack([nothing, words])) == [[], [["a"]]]
    assert js.concat([X, X.astype(np.float32)]).dtype == np.float64
    wide = js.SparseTensor([2**31 - 2], [1], [2**31 - 1])
    assert js.concat([wide, wide]).indices.tolist() == [[2**31 - 2], [2**32 - 3]]
    assert js.split(wide, 1)[0].indices.tolist() == [[2**31 - 2]]


@pytest.mark.kernels
@given(tensors(), st.booleans())
def test_fill_empty_rows(x, as_text):
    for form in in_each_order(x):
        given_, fill = (form.astype(str), "none") if as_text else (form, -1)
        pairs = reference.entries(given_)
        absent = [row for row in range(x.shape[0]) if all(i[0] != row for i, _ in pairs)]
        pairs += [((row, *[0] * (x.ndim - 1)), fill) for row in absent]
        filled, empty = js.fill_empty_rows(given_, fill)
        assert reference.entries(filled) == sorted(pairs, key=lambda pair: pair[0][0])
        assert np.flatnonzero(empty).tolist() == absent
        assert_truthful(filled)


def test_filling_widens_an_axis_of_size_zero():
    assert js.fill_empty_rows(js.from_ragged([[], []]), 4)[0].to_dense().tolist() == [[4], [4]]


@pytest.mark.kernels
def test_large_input(threads):
    for x in in_each_order(large((400_000, 9)))[:2]:
        dense = x.to_dense()
        np.testing.assert_array_equal(js.concat(js.split(x, 4, 1), 1).to_dense(), dense)
        np.testing.assert_array_equal(js.concat(js.split(x, 7)).to_dense(), dense)
        np.testing.assert_array_equal(js.reshape(x, (-1, 100)).to_dense(), dense.reshape(-1, 100))
        filled, empty = js.fill_empty_rows(x, 99)
        np.testing.assert_array_equal(empty, np.bincount(x.coords[0], minlength=len(dense)) == 0)
        dense[empty, 0] = 99
        np.testing.assert_array_equal(filled.to_dense(), dense)
        assert (np.diff(filled.coords[0]) >= 0).all()


def test_a_chain_that_keeps_order_never_looks_at_it_again(monkeypatch):
    x = js.coalesce(X)
    monkeypatch.setattr("jitsparse._kernels.base.coo.find_order", None)
    x = js.resize(js.reshape(js.concat([x, x * 2]), (3, 4)), (5, 3))[1:, :2][[1, 0, 3]]
    x = js.fill_empty_rows(js.retain(x, x.values > 1), 9)[0]
    x = js.stack(js.unstack(js.expand_dims(js.split(x, 2, 1)[0], 1)))
    assert js.reorder(js.softmax(x)).is_canonical


def test_ids_as_columns():
    ids = js.SparseTensor([[1, 0], [0, 1], [0, 0]], [2, 0, 3], [3, 2])
    values = js.reorder(ids.with_values(["c", "b", "a"]))  # The same indices, in another order.
    assert reference.entries(js.merge(ids, values, 4)) == [
        ((0, 0), "b"),
        ((0, 3), "a"),
        ((1, 2), "c"),
    ]
    assert js.merge([ids, ids * 2], [1, 2, 3], [4, 2**40]).indices.tolist()[1] == [0, 3, 6]
    assert np.argwhere(js.to_indicator(ids, 4)).tolist() == [[0, 0], [0, 3], [1, 2]]
    assert js.to_indicator(js.from_ragged([[]]), 2).tolist() == [[False, False]]


SPARSE_RESULTS = {
    "reshape": lambda x: js.reshape(x, (3, 2)),
    "reshape to 1-D": lambda x: js.reshape(x, -1),
    "transpose": js.transpose,
    "expand_dims": lambda x: js.expand_dims(x, 0),
    "resize": lambda x: js.resize(x, (4, 4)),
    "concat": lambda x: js.concat([x]),
    "stack": lambda x: js.stack([x, X]),
    "split": lambda x: js.split(x, 1)[0],
    "unstack": lambda x: js.unstack(x)[1],
    "retain": lambda x: js.retain(x, [True] * 3),
    "fill_empty_rows": lambda x: js.fill_empty_rows(x, 0)[0],
    "merge": lambda x: js.merge(x, x, 9),
    "add": lambda x: js.add(x, X),
    "softmax": js.softmax,
    "reduce": lambda x: js.reduce(x, "max", 1, keepdims=True, sparse=True),
    "hash_bucket": lambda x: js.hash_bucket(x, 10),
    "batch": lambda x: next(js.batch([x], 1)),
}


@pytest.mark.parametrize("name", SPARSE_RESULTS)
@pytest.mark.parametrize("format", ["coo_array", "csr_array", "csc_matrix", "lil_matrix"])
def test_scipy_in_scipy_out(name, format):
    m = getattr(scipy.sparse, format)(X.to_dense())
    result, expected = SPARSE_RESULTS[name](m), SPARSE_RESULTS[name](X)
    fits = expected.ndim == 2 or (expected.ndim == 1 and format == "csr_array")
    assert type(result) is (type(m) if fits else scipy.sparse.coo_array)
    np.testing.assert_array_equal(result.toarray(), expected.to_dense())
    if result.format != "lil":
        result.data[:] = 0
        np.testing.assert_array_equal(m.toarray(), X.to_dense())


USES_COORDINATES = {
    **{name: call for name, call in SPARSE_RESULTS.items() if name != "hash_bucket"},
    "slice": lambda x: x[1:, 1:],
    "rows": lambda x: x[[1, 0, 1]],
    "columns": lambda x: x[:, [1, 0]],
    "scale": lambda x: x * np.ones((2, 3)),
    "row sums": lambda x: x.astype(np.float32).sum(1),
    "matvec": lambda x: x.astype(np.float32) @ np.ones(3, np.float32),
    "matmul": lambda x: np.ones((8, 2), np.float32) @ x.astype(np.float32),
    "embedding_lookup": lambda x: js.embedding_lookup(np.ones((9, 8), np.float32), x),
    "to_indicator": lambda x: js.to_indicator(x, 9),
    "serialize": js.serialize,
    "serialize_many": js.serialize_many,
    "add_many": js.TensorMap().add_many,
}


@pytest.mark.kernels
@pytest.mark.parametrize("name", USES_COORDINATES)
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("bad", [-1, 2**31 - 1])
def test_bad_coordinates(name, axis, bad):
    """Unchecked ones raise. Ones changed after the check may give an answer, but never crash."""
    coords = np.int32([[0, 1, 1], [2, 0, 1]])
    changed = js.SparseTensor.from_coords(coords, [7, 5, 1], (2, 3))
    assert changed.is_canonical
    coords[axis, 1] = bad
    with pytest.raises(ValueError, match=f"entry 1 has index {bad} on axis {axis}"):
        USES_COORDINATES[name](
            js.SparseTensor.from_coords(coords, [7, 5, 1], (2, 3), validate=False)
        )
    try:
        USES_COORDINATES[name](changed)
    except ValueError as error:
        message = str(error)
    else:
        return
    assert any(word in message for word in ("changed", "out of bounds", str(bad)))


def test_changed_coordinates_cannot_give_an_empty_axis_an_entry():
    columns = np.int32([1])
    x = js.SparseTensor.from_coords((np.int32([0]), columns), [1.0], (2, 2))
    columns[0] = -1
    with pytest.raises(ValueError, match="index -1 on axis 1"):
        js.resize(x)


HUGE = js.SparseTensor([[2**50, 1]], [1.0], [2**60, 2])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: js.reshape(X, [4, -1]), ValueError, "cannot hold the 6 cells"),
        (lambda: js.reshape(X, [-1, -1]), ValueError, "-1 only once"),
        (lambda: js.reshape(X, [-2, -3]), ValueError, r"shape\[0\] must be at least -1"),
        (lambda: js.transpose(X, [0, 0]), ValueError, "names an axis twice"),
        (lambda: js.transpose(X, [0]), ValueError, "each of the 2 axes"),
        (lambda: js.expand_dims(X, 3), ValueError, "axis must be from -3 to 2, got 3"),
        (lambda: js.expand_dims(X, 1.0), TypeError, "axis must be an integer"),
        (lambda: js.resize(X, [2]), ValueError, "the 2 axes of x"),
        (lambda: js.concat([X, X.T]), ValueError, r"xs\[1\] has shape \(3, 2\)"),
        (lambda: js.concat([X, X[0]]), ValueError, "one rank"),
        (lambda: js.concat([X, X.astype(str)]), TypeError, "number 1 holds str"),
        (lambda: js.concat([X.astype(str), X.astype(bytes)]), TypeError, "number 1 holds bytes"),
        (lambda: js.concat([X, np.eye(3)]), TypeError, r"xs\[1\] must be a sparse array"),
        (lambda: js.concat(0, [X]), TypeError, "xs must be a list .* got int"),
        (lambda: js.concat(X), TypeError, "xs must be a list"),
        (lambda: js.concat([HUGE] * 8), ValueError, "past the limit"),
        (lambda: js.stack([]), ValueError, "at least one"),
        (lambda: js.split(X, 3), ValueError, "axis 0 has only size 2"),
        (lambda: js.split(X, 0), ValueError, "sections must be at least 1"),
        (lambda: js.split(HUGE, 2**50), MemoryError, f"{2**50} tensors"),
        (lambda: js.unstack(X[0]), ValueError, "at least two axes"),
        (lambda: js.unstack(HUGE), MemoryError, f"{2**60} tensors"),
        (lambda: js.retain(X, [0, 1, 2]), TypeError, "mask must hold bools"),
        (lambda: js.retain(X, [True]), ValueError, "mask must have length 3"),
        (lambda: js.fill_empty_rows(X, 0.5), ValueError, "default_value is 0.5"),
        (lambda: js.fill_empty_rows(HUGE, 0), MemoryError, "GiB"),
        (lambda: js.merge(X, X, 7), ValueError, "entry 1 is 7, but vocab_size is 7"),
        (lambda: js.merge(X, X[::-1], 9), ValueError, r"differ at index \(0, 0\)"),
        (lambda: js.merge(X, X[:1], 9), ValueError, "values must have the indices of ids"),
        (lambda: js.to_indicator(-X, 9), ValueError, "entry 0 is -5"),
        (lambda: js.to_indicator(X * 0.5, 9), TypeError, "ids must hold integers"),
    ],
)
def test_bad_arguments(call, error, message):
    with pytest.raises(error, match=message):
        call()


@pytest.mark.parametrize(
    "add_an_axis",
    [
        lambda x: js.expand_dims(x, 0),
        lambda x: x[None],
        lambda x: js.stack([x]),
        lambda x: js.merge([x, x], x, [1, 1]),
        lambda x: js.deserialize([js.serialize(x)]),
    ],
    ids=["expand_dims", "index", "stack", "merge", "deserialize"],
)
def test_no_result_has_more_axes_than_the_constructor_takes(add_an_axis):
    with pytest.raises(ValueError, match="65 axes, past the limit of 64"):
        add_an_axis(js.SparseTensor([], np.int64([]), [1] * 64, validate=False))


def test_a_table_is_ragged_rows_and_not_its_column_names():
    rows = [[5, 6], [7, 8]]
    assert js.to_ragged(js.from_ragged(pd.DataFrame(rows))) == rows
    assert js.to_ragged(js.from_ragged([pd.DataFrame(rows), [[9]]])) == [rows, [[9]]]
    with pytest.raises(TypeError, match="rows must be a list of lists, got coo_array"):
        js.from_ragged(js.from_dense(rows).to_scipy())


def test_too_many_empty_lists_between_the_first_and_last_axis():
    indices = [[0, 1, 0], [0, 2**50, 0], [1, 4, 0]]
    with pytest.raises(MemoryError, match=f"{2**50 + 8} lists"):
        js.to_ragged(js.SparseTensor(indices, [1, 2, 3], [2, 2**60, 1]))
