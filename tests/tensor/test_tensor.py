"""The container and the converters that need no sort."""

import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given

import jitsparse as js

from ..support import reference
from ..support.strategies import tensors


@pytest.fixture
def x():
    return js.SparseTensor([[1, 0], [0, 1], [1, 0]], [5, 7, 0], [2, 3])


def test_both_views(x):
    assert (x.shape, x.ndim, x.size, x.nnz, x.dtype) == ((2, 3), 2, 6, 3, np.int64)
    assert [axis.tolist() for axis in x.coords] == [[1, 0, 1], [0, 1, 0]]
    assert x.indices.dtype == x.dense_shape.dtype == np.int64
    assert [part.tolist() for part in x.to_value()] == [[[1, 0], [0, 1], [1, 0]], [5, 7, 0], [2, 3]]
    assert js.SparseTensor([], [], [2**62] * 3).size == 2**186


def test_is_immutable(x):
    assert not any(array.flags.writeable for array in (x.values, x.indices, *x.coords))
    with pytest.raises(AttributeError):
        x.values = [1, 2, 3]
    with pytest.raises(TypeError, match="to_dense"):
        np.asarray(x)


def test_other_values(x):
    assert x.with_values(["a", "b", "c"]).values.tolist() == ["a", "b", "c"]
    assert x.astype(bool).values.tolist() == [True, True, False]
    with pytest.raises(ValueError, match="values must have length 3"):
        x.with_values([1])


@pytest.mark.parametrize(
    ("indices", "expected"), [([0, 1, 2], True), ([0, 1, 1], False), ([1, 0, 2], False)]
)
def test_is_canonical(indices, expected):
    assert js.SparseTensor(indices, [1, 2, 3], [3]).is_canonical is expected


def test_pickle_names_only_the_public_class(x):
    stored = pickle.dumps(x)
    assert b"_tensor" not in stored
    assert reference.entries(pickle.loads(stored)) == reference.entries(x)
    assert pickle.loads(pickle.dumps(js.SparseTensor([5], [1], [5], validate=False))).nnz == 1


@pytest.mark.parametrize("dtype", ["i1", "u1", ">i2", "u4", ">i8", "u8", object])
def test_any_integer_indices(dtype):
    indices = np.array([[1, 9, 0], [0, 9, 1]], dtype)[:, ::2]
    assert js.SparseTensor(indices, [5, 7], (2, 2)).to_dense().tolist() == [[0, 7], [5, 0]]


def test_pandas_columns():
    table = pd.DataFrame({"row": [1, 0], "column": pd.array([0, 1], "Int64"), "word": ["a", "b"]})
    x = js.SparseTensor.from_coords([table.row, table.column], table.word, (2, 2))
    assert x.to_dense().tolist() == [["", "b"], ["a", ""]]


def test_bytes_keep_trailing_zeros():
    assert js.SparseTensor([0], [b"a\0"], [2]).to_dense().tolist() == [b"a\0", b""]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([[0], [3]], [1, 1], [3]), ValueError, "entry 1 has index 3 on axis 0"),
        (([[0, -1]], [1], [3, 3]), ValueError, "entry 0 has index -1 on axis 1"),
        (([[2**32]], [1], [3]), ValueError, "index 4294967296"),
        (([[2**63]], [1], [3]), ValueError, "9223372036854775808"),
        (([[2**70]], [1], [3]), ValueError, "64 bits"),
        (([[0.5]], [1], [3]), TypeError, "indices must hold integers"),
        (([[0, 0]], [1], [3]), ValueError, r"shape \(nnz, 1\)"),
        (([[0], [0, 1]], [1, 2], [3]), ValueError, "indices must be rectangular"),
        (([[0]], [1, 2], [3]), ValueError, "values must have length 1"),
        (([[0], [1]], ["a", 2], [3]), TypeError, "entry 1 is 2"),
        (([[0], [1]], [1, None], [3]), TypeError, "entry 1 is None"),
        (([[0]], [1], [-3]), ValueError, r"dense_shape\[0\] must be at least 0"),
        (([[0]], [1], [3.0]), TypeError, r"dense_shape\[0\] must be an integer"),
        (([], [], []), ValueError, "at least one axis"),
        (([[0]], np.ma.array([1], mask=True), [3]), ValueError, "masked"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        js.SparseTensor(*arguments)


USES_COORDINATES = [js.reorder, js.coalesce, js.to_dense, lambda x: js.to_scipy(x, "csr")]


@pytest.mark.kernels
@pytest.mark.parametrize("operation", [*USES_COORDINATES, js.to_scipy, js.to_ragged])
def test_validation_is_only_postponed(operation):
    x = js.SparseTensor([[0, 0], [1, 2**32]], [1, 2], [2, 2], validate=False)
    with pytest.raises(ValueError, match="entry 1 has index 4294967296 on axis 1"):
        operation(x)


@pytest.mark.kernels
@pytest.mark.parametrize("operation", USES_COORDINATES)
@pytest.mark.parametrize("n", [100, 400_000])
@pytest.mark.parametrize("bad", [-1, 2**31 - 1])
def test_coordinates_changed_after_the_check(operation, n, bad):
    coords = np.random.default_rng(0).integers(1000, size=(2, n), dtype=np.int32)
    x = js.SparseTensor.from_coords(coords, np.ones(n, np.float32), (1000, 1000))
    coords[0, n // 2] = bad
    with pytest.raises(ValueError, match=f"entry {n // 2} has index {bad} on axis 0"):
        operation(x)


@pytest.mark.kernels
def test_coordinates_changed_after_their_order_was_noted():
    rows = np.arange(5000)
    x = js.SparseTensor.from_coords((rows, rows), np.ones(5000), (5000, 5000))
    assert x.is_canonical
    rows[4000] = 10**12
    with pytest.raises(ValueError, match="entry 4000"):
        x.to_dense()
    with pytest.raises(ValueError, match="entry 4000"):
        x.to_scipy("csr")


def test_from_dense():
    assert reference.entries(js.from_dense([[0.0, -0.0], [2.0, 0.0]])) == [((1, 0), 2.0)]
    assert js.from_dense([np.nan, 0]).nnz == 1
    assert reference.entries(js.from_dense(["", "a"])) == [((1,), "a")]
    assert js.from_dense(np.zeros((0, 3))).shape == (0, 3)
    with pytest.raises(ValueError, match="at least one axis"):
        js.from_dense(3)


def test_from_dense_of_a_large_strided_array(threads):
    dense = np.random.default_rng(0).integers(-1, 2, (70, 90, 110)).astype(">i2").T
    x = js.from_dense(dense)
    np.testing.assert_array_equal(x.indices, np.argwhere(dense))
    np.testing.assert_array_equal(x.to_dense(), dense)


@pytest.mark.parametrize(
    ("rows", "shape"),
    [
        ([[3, 0], [], [7]], (3, 2)),
        ([[[1], [], [2, 3]], [], [[4]]], (3, 3, 2)),
        ([["a", "b"], [""]], (2, 2)),
        ([[], []], (2, 0)),
        ([], (0, 0)),
        ([1, 2], (2,)),
    ],
)
def test_ragged_round_trip(rows, shape):
    assert js.from_ragged(rows).shape == shape
    assert js.to_ragged(js.from_ragged(rows)) == rows


def test_ragged_rows_of_other_kinds():
    x = js.from_ragged(pd.Series([np.array([3, 1]), np.array([]), np.array([7])]))
    assert (x.dtype, js.to_ragged(x)) == (np.int64, [[3, 1], [], [7]])
    assert js.to_ragged(js.from_ragged([(1, 2), {3}, range(2)])) == [[1, 2], [3], [0, 1]]
    with pytest.raises(ValueError, match=r"rows\[1\] is 2"):
        js.from_ragged([[1], 2])


@given(tensors(ranks=[2]))
def test_to_ragged_lists_each_row_in_order(x):
    pairs = reference.reorder(reference.entries(x))
    assert js.to_ragged(x) == [[v for (r, _), v in pairs if r == row] for row in range(x.shape[0])]


def test_dense_input_is_pointed_to_from_dense():
    with pytest.raises(TypeError, match="from_dense"):
        js.as_sparse(np.eye(2))


def test_pytorch_tensors(x):
    torch = pytest.importorskip("torch")
    dense = torch.tensor(x.to_dense(), dtype=torch.float32, requires_grad=True)
    for theirs in dense.to_sparse(), dense.to_sparse_csr(), dense.to_sparse_csc():
        np.testing.assert_array_equal(js.to_dense(theirs.detach()), x.to_dense())
        with pytest.raises(TypeError, match="x requires a gradient"):
            js.to_dense(theirs)
    assert js.segment_sum(dense.detach(), torch.tensor([0, 0])).tolist() == [[5, 7, 0]]


def test_operators_lose_no_gradient(x):
    weight = pytest.importorskip("torch").nn.Embedding(3, 2).weight
    assert (x @ weight).requires_grad
    assert (weight @ x).requires_grad
    with pytest.raises(TypeError, match=r"\.detach\(\)"):
        x * weight[0, 0]


def test_pydata_arrays(x):
    sparse = pytest.importorskip("sparse")
    for cls in sparse.COO, sparse.GCXS:
        np.testing.assert_array_equal(js.to_dense(cls.from_numpy(x.to_dense())), x.to_dense())
    with pytest.raises(ValueError, match="fill_value"):
        js.as_sparse(sparse.COO.from_numpy(np.eye(2), fill_value=1.0))
