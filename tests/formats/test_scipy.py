"""SciPy in, SciPy out, against SciPy itself."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import jitsparse as js

from ..support.strategies import tensors

FORMATS = ["coo", "csr", "csc", "bsr", "dia", "dok", "lil"]


def messy():
    return scipy.sparse.coo_array(([5.0, 7.0, 1.0, 0.0], ([1, 0, 1, 2], [0, 3, 0, 2])), (3, 4))


def assert_same_arrays(ours, theirs):
    assert type(ours) is type(theirs)
    ours.check_format()
    np.testing.assert_array_equal(ours.indptr, theirs.indptr)
    np.testing.assert_array_equal(ours.indices, theirs.indices)
    np.testing.assert_array_equal(ours.data, theirs.data, strict=True)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kind", ["array", "matrix"])
def test_every_class_goes_in_and_comes_out(format, kind):
    cls = getattr(scipy.sparse, f"{format}_{kind}")
    m, expected = cls(messy()), messy().toarray()
    np.testing.assert_array_equal(js.to_dense(m), expected)
    converted = js.to_scipy(js.from_scipy(m), format, matrix=kind == "matrix")
    for result in js.reorder(m), js.coalesce(m), converted:
        assert type(result) is cls
        np.testing.assert_array_equal(result.toarray(), expected)


@pytest.mark.parametrize(("shape", "format"), [((9,), "coo"), ((9,), "csr"), ((3, 4, 5), "coo")])
def test_other_ranks(shape, format):
    m = scipy.sparse.random_array(shape, density=0.5, format=format, rng=0)
    assert type(js.coalesce(m)) is type(m)
    np.testing.assert_array_equal(js.coalesce(m).toarray(), m.toarray())


@pytest.mark.kernels
@given(tensors(ranks=[2]), st.sampled_from(["csr", "csc"]))
def test_compressed_formats_equal_scipys(x, format):
    theirs = scipy.sparse.coo_array((x.values, x.coords), x.shape).asformat(format)
    assert_same_arrays(x.to_scipy(format), theirs)
    np.testing.assert_array_equal(js.to_dense(theirs), theirs.toarray())


def test_reorder_keeps_the_repeats_of_csr():
    m = js.reorder(scipy.sparse.csr_array(([1, 2, 3], [2, 0, 2], [0, 3])))
    assert (m.indices.tolist(), m.data.tolist()) == ([0, 2, 2], [2, 1, 3])
    assert m.has_sorted_indices
    assert not m.has_canonical_format


def test_coo_is_shared_both_ways():
    m = messy()
    back = js.from_scipy(m).to_scipy()
    assert all(map(np.shares_memory, (m.data, *m.coords), (back.data, *back.coords)))
    assert m.data.flags.writeable
    back.sum_duplicates()
    assert (back.nnz, m.nnz) == (3, 4)


@pytest.mark.parametrize("operation", [js.reorder, js.coalesce, lambda m: js.to_scipy(m, "csr")])
@pytest.mark.parametrize(
    "make", [messy, lambda: messy().tocsr(), lambda: messy().tocsr().tocoo()], ids=range(3)
)
def test_a_result_can_be_edited_and_the_input_stays(operation, make):
    m = make()
    result = operation(m)
    result.data[:] = 9
    (result.col if result.format == "coo" else result.indices)[:] = 0
    for now, before in zip(
        js.as_sparse(m).to_value(), js.as_sparse(make()).to_value(), strict=True
    ):
        assert now.tobytes() == before.tobytes()


def test_a_stale_flag_is_not_believed():
    m = messy()
    m.has_canonical_format = True
    assert js.coalesce(m).nnz == 3


@pytest.mark.kernels
def test_a_damaged_matrix_raises():
    m = messy().tocsr()
    m.indptr[1] = 10**6
    with pytest.raises(ValueError, match=r"x.indptr\[2\]"):
        js.to_dense(m)


@pytest.mark.kernels
@pytest.mark.parametrize("index", [-1, 4, 2**32 + 1])
@pytest.mark.parametrize("axis", [0, 1])
@pytest.mark.parametrize("columns", [np.arange(600) // 200, np.arange(600) % 3], ids=range(2))
def test_an_index_out_of_bounds_never_reaches_scipy(index, axis, columns):
    coords = np.array([-np.arange(600) % 4, columns])
    coords[axis, -1] = index
    with pytest.raises(ValueError, match=f"entry 599 has index {index} on axis {axis}"):
        js.SparseTensor.from_coords(coords, np.ones(600), (4, 4), validate=False).to_scipy("csr")


@pytest.mark.parametrize("format", ["csr", "csc", "bsr"])
@pytest.mark.parametrize("indptr", [[], [0, 4], [0, 1, 10**7, 3, 4], [0, 1, 2, 3, -1]], ids=str)
def test_damaged_offsets_are_named(format, indptr):
    m = scipy.sparse.eye_array(4, format="csr").asformat(format)
    m.indptr = np.int32(indptr)
    with pytest.raises(ValueError, match=r"x\.indptr"):
        js.to_dense(m)


def test_unsigned_indices():
    m = messy().tocsr()
    m.indices = m.indices.astype(np.uint64)
    np.testing.assert_array_equal(js.to_dense(m), messy().toarray())


def test_errors_keep_the_axes_for_csc():
    with pytest.raises(ValueError, match=r"axis 1, out of bounds for shape \(2, 3\)"):
        js.SparseTensor([[0, 3]], [1], [2, 3], validate=False).to_scipy("csc")


def test_coo_survives_scipy_sorting_its_source():
    m = scipy.sparse.csr_array(([1.0, 2, 3, 4], [1, 1, 0, 2], [0, 2, 4]), (2, 3))
    coo = js.to_scipy(m)
    m.max()
    assert coo.toarray().tolist() == [[0, 3, 0], [3, 0, 4]]


def test_what_scipy_cannot_hold():
    assert js.SparseTensor([0], np.float16([2]), [1]).to_scipy().dtype == np.float32
    with pytest.raises(TypeError, match="strings"):
        js.SparseTensor([0], ["a"], [1]).to_scipy()
    with pytest.raises(ValueError, match="3 axes"):
        js.SparseTensor([], [], [1, 1, 1]).to_scipy("csr")
    with pytest.raises(MemoryError, match="GiB"):
        js.SparseTensor([], [], [2**50, 2]).to_scipy("csr")
    with pytest.raises(TypeError, match="SciPy"):
        js.from_scipy(np.eye(2))


def test_sides_beyond_32_bits():
    m = js.SparseTensor([[1, 2**40], [0, 3]], [1, 2], [2, 2**41]).to_scipy("csr")
    assert (m[1, 2**40], m[0, 3]) == (1, 2)


@pytest.mark.parametrize(
    "name",
    [
        "interactions/movietweetings-100k.npz",
        "interactions/amazon-book.npz",
        "mtx/Ragusa16.mtx",
        "mtx/bcsstk13.mtx",
        "mtx/young1c.mtx",
    ],
)
def test_real_matrices(data, name):
    read = scipy.sparse.load_npz if name.endswith("npz") else scipy.io.mmread
    m = scipy.sparse.coo_array(read(data / name))
    assert_same_arrays(js.to_scipy(m, "csr"), m.tocsr())
    assert_same_arrays(js.to_scipy(m, "csc"), m.tocsc())
    np.testing.assert_array_equal(js.reorder(m).data, m.data[np.lexsort(m.coords[::-1])])
    np.testing.assert_allclose(js.segment_sum(m.data, m.col, m.shape[1]), m.sum(axis=0), atol=1e-2)
    head = m.tocsc()[:, :500]
    np.testing.assert_array_equal(js.to_dense(head), head.toarray())


def test_real_tensor(data):
    triples = pd.read_csv(data / "tensor/wn18rr-train.tsv.gz", sep="\t", header=None, dtype=str)
    coords = [pd.factorize(triples[column])[0] for column in triples]
    m = scipy.sparse.coo_array((np.arange(len(triples)), coords))
    ours = js.coalesce(m)
    m.sum_duplicates()
    order = np.lexsort(m.coords[::-1])
    np.testing.assert_array_equal(ours.coords, np.array(m.coords)[:, order])
    np.testing.assert_array_equal(ours.data, m.data[order])


def test_the_class_is_that_of_the_first_parameter_however_it_is_passed():
    first, second = scipy.sparse.csc_array(np.eye(2)), js.from_dense(np.eye(2))
    assert type(js.add(y=second, x=first)) is type(js.matmul(b=second, a=first)) is type(first)
    assert type(js.concat(axis=1, xs=iter([first, second]))) is type(first)


def test_a_result_shares_no_memory_with_a_later_argument():
    m, mask = (scipy.sparse.csr_array(np.eye(2, dtype=int)) for _ in range(2))
    assert not np.shares_memory(js.matmul(m, np.eye(2), mask=mask).indices, mask.indices)
    values = np.ones(2)
    assert not np.shares_memory(js.merge(m, values, 2).data, values)
