"""`einsum` and `tensordot`, against NumPy on the dense arrays."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

import jitsparse as js

from ..support.checks import assert_dense, large
from ..support.strategies import tensors_of_shape

pytestmark = pytest.mark.kernels


def assert_like_numpy(subscripts, *operands):
    plain = [x if isinstance(x, np.ndarray) else x.toarray() for x in operands]
    found, expected = np.einsum(subscripts, *operands), np.einsum(subscripts, *plain)
    if isinstance(found, js.SparseTensor):
        assert_dense(found, expected)
        assert found.is_canonical
        assert found.values.all()
    else:
        np.testing.assert_array_equal(found, expected, strict=True)
    return found


@given(st.data())
def test_subscripts_of_three_labels(data):
    assert_any_subscripts(data, "ijk", most_dense=2)


@pytest.mark.slow
@settings(max_examples=400)
@given(st.data())
def test_subscripts_of_four_labels(data):
    assert_any_subscripts(data, "ijkr", most_dense=3)


def assert_any_subscripts(data, letters, most_dense):
    sizes = {label: data.draw(st.sampled_from([3, 2, 3, 2, 1, 4, 0])) for label in letters}
    kinds = ["sparse", *data.draw(st.lists(st.just("dense"), max_size=most_dense))]
    kinds = data.draw(st.permutations(kinds + ["sparse"] * data.draw(st.booleans())))
    terms, operands = [], []
    for kind in kinds:
        terms.append(term := data.draw(st.text(letters, min_size=kind == "sparse", max_size=3)))
        broadcast = data.draw(st.sampled_from("----ijkr"))
        shape = [1 if label == broadcast else sizes[label] for label in term]
        x = data.draw(tensors_of_shape(shape or [1], np.float64))
        operands.append(x if kind == "sparse" else (x.to_dense() + 1).reshape(shape))
    labels = data.draw(st.permutations(sorted({*"".join(terms)})))
    output = "".join(labels[: data.draw(st.integers(0, 4))])
    found = assert_like_numpy(f"{','.join(terms)}->{output}", *operands)
    of_sparse = "".join(t for t, kind in zip(terms, kinds, strict=True) if kind == "sparse")
    assert isinstance(found, js.SparseTensor) == (len({*output} & {*of_sparse}) > 1)


@pytest.fixture(scope="module")
def x():
    return large((3, 4, 4), 30, np.float64)


@pytest.mark.parametrize(
    ("subscripts", "shapes"),
    [
        ("ijk,k", [(4,)]),
        ("kji", []),
        ("ijj", []),
        ("b A a , a Z", [(4, 2)]),
        ("...k,...k->...", [(2, 1, 4, 4)]),
        ("i...,i...", [(3, 4)]),
        ("i...k,kr->r...i", [(4, 2)]),
        ("ijk,ja,kb->iab", [(4, 2), (4, 5)]),
        ("ijk,ir,jr,kr->ijk", [(3, 5), (4, 5), (4, 5)]),
        ("ijk,ir,jr,kr,r->i", [(3, 5), (4, 5), (4, 5), (5,)]),
    ],
)
def test_notation(x, subscripts, shapes):
    assert_like_numpy(subscripts, x, *(np.arange(np.prod(s) * 1.0).reshape(s) for s in shapes))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", ["?", "i4", "u8", "f2", "f4", "c8", "c16"])
def test_dtypes(x, dtype):
    x, factor = abs(x).astype(dtype), np.arange(8).reshape(4, 2) // 3
    factor = (factor * (1j if dtype[0] == "c" else 1)).astype(dtype)
    assert_like_numpy("ijk,jr,kr->ir", x, factor, factor)
    assert_like_numpy("ijk,kr->ijr", x, factor)
    assert_like_numpy("ijk,ljk->il", x, x)


def test_sums_neither_wrap_nor_drift():
    counts = js.from_dense(np.uint8([[200, 100]]))
    with pytest.raises(ValueError, match=r"300.*astype"):
        js.einsum("ij->i", counts)
    x, ones = js.from_dense(np.float32([[2**24, 1, 1]])), np.ones((3, 1), np.float32)
    assert js.einsum("ij,jr,jr->ir", x, ones, ones).tolist() == [[2**24 + 2]]


@pytest.mark.parametrize("subscripts", ["ijk,jr,kr->ir", "jik,jr,kr->ir", "ijk,jr,kr->r"])
def test_rows_that_span_tasks(subscripts, threads):
    x, random = large((300, 3, 50), 100_000, np.float64), np.random.default_rng(0)
    rows = x.shape[subscripts.index("j")], 50
    factors = [random.integers(-3, 4, (side, 32)).astype(float) for side in rows]
    assert_like_numpy(subscripts, x, *factors)


@pytest.mark.parametrize(("rank", "dtype"), [(2, "f8"), (7, "f4"), (70, "f4")])
def test_ranks_that_do_not_fill_the_registers(rank, dtype):
    x, random = large((300, 3, 50), 5000, np.float64).astype(dtype), np.random.default_rng(0)
    factors = [random.integers(-3, 4, (side, rank)).astype(dtype) for side in (3, 50)]
    for tensor in x, js.retain(x, np.arange(x.nnz) == 0):
        assert_like_numpy("ijk,jr,kr->ir", tensor, *factors)


def test_mttkrp_builds_no_table_of_products():
    x, factor = large((100, 100, 100), 200_000, np.float64), np.ones((100, 64))
    js.einsum("ijk,jr,kr->ir", x, factor, factor)
    tracemalloc.start()
    js.einsum("ijk,jr,kr->ir", x, factor, factor)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < x.nnz * factor[0].nbytes / 8


def test_cost_follows_the_entries():
    x = js.SparseTensor([[2**50, 7, 1], [5, 7, 0]], [3.0, 4.0], [2**60, 2**60, 2])
    assert js.einsum("ijk,k->ji", x, [1, 10]).values.tolist() == [4, 30]
    assert js.einsum("ijk,ljm->il", x, x).values.tolist() == [16, 12, 12, 9]
    assert js.einsum("ijk,abc->", x, x) == 49
    with pytest.raises(MemoryError, match="GiB"):
        js.einsum("ijk->i", x)


def test_scipy_in_scipy_out():
    m = scipy.sparse.csc_array([[0, 2], [3, 0]])
    assert type(product := js.einsum("ij,kj->ik", m, m)) is scipy.sparse.csc_array
    assert product.toarray().tolist() == [[4, 0], [0, 9]]


@pytest.mark.parametrize("axes", [0, 1, ([1, 2], [1, 0]), (1, 0), ([-1], [1])])
def test_tensordot(x, axes):
    y = x.T
    expected = np.tensordot(x.to_dense(), y.to_dense(), axes)
    for pair in (x, y), (x, y.to_dense()), (x.to_dense(), y):
        found = np.tensordot(*pair, axes)
        np.testing.assert_array_equal(getattr(found, "toarray", found.copy)(), expected)
    with pytest.raises(ValueError, match="must match"):
        x.tensordot(np.ones((1, 4)), 2)


@pytest.mark.parametrize(
    ("subscripts", "others", "message"),
    [
        ("ijk,ijk,ijk", "xx", "one or two sparse operands, got 3"),
        ("ijk,k", "", "names 2 operands, got 1"),
        ("ij", "", "do not fit operands"),
        ("ij1", "", "letters"),
        ("ijk->ii", "", "'i' twice"),
        ("ijk->z", "", "no operand has it"),
        ("i...->i", "", r"needs \.\.\."),
        ("iij", "", "'i' has size 3"),
        ("ijk,i", "v", r"'i' has size 3 in operands\[0\] and 4 in operands\[1\]"),
        ([0, 1], "", "lists of axis numbers"),
    ],
)
def test_refusals(x, subscripts, others, message):
    with pytest.raises((TypeError, ValueError), match=message):
        js.einsum(subscripts, x, *(x if name == "x" else np.ones(4) for name in others))
