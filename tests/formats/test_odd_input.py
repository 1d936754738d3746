"""Containers that would lose something silently, or crash, on their way to an array."""

import tracemalloc

import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest
import scipy.sparse
import sklearn.linear_model

import jitsparse as js


def peak_megabytes(call):
    call()  # Compiling takes memory too.
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@pytest.mark.filterwarnings("ignore:Sparse .* tensor support")
@pytest.mark.parametrize("library", ["scipy", "torch"])
def test_the_padding_of_a_block_is_no_entry(library):
    cells = np.array([[1.0, 0, 0, 0], [0, 1, 0, 0]])
    blocks = scipy.sparse.bsr_array(cells, blocksize=(2, 2))
    if library == "torch":
        blocks = pytest.importorskip("torch").tensor(cells).to_sparse_bsr((2, 2))
    assert js.top_k([[4, 3, 2, 1]] * 2, 1, exclude=blocks).indices.tolist() == [[1], [0]]
    assert js.reduce(blocks, "min", 1).tolist() == [1, 1]


@pytest.mark.parametrize(
    ("library", "make"),
    [
        ("pandas", lambda pd, x: pd.Series(x, dtype="Int64")),
        ("pandas", lambda pd, x: pd.Categorical(pd.array(x[:1]).tolist() + x[1:], [x[0]])),
        ("polars", lambda polars, x: polars.Series(x)),
        ("pyarrow", lambda pyarrow, x: pyarrow.array(x)),
        ("pyarrow", lambda pyarrow, x: pyarrow.chunked_array([x]).dictionary_encode()),
        ("polars", lambda polars, x: polars.DataFrame({"a": x})),
        ("pyarrow", lambda pyarrow, x: pyarrow.table({"a": x})),
    ],
    ids=["nullable", "categorical", "polars", "arrow", "dictionary", "frame", "table"],
)
def test_missing_integers(library, make):
    module = pytest.importorskip(library)
    assert js.segment_max(make(module, [2**53 + 1]), [0]).item() == 2**53 + 1
    with pytest.raises(ValueError, match="data holds integers, but entry 1 is missing"):
        js.segment_max(make(module, [2**53 + 1, None]), [0, 0])


LIST_COLUMNS = {
    "arrow": lambda column: column,
    "sliced": lambda column: pa.concat_arrays([column, column])[len(column) :],
    "chunked": lambda column: pa.chunked_array([column[:1], column[1:]]),
    "large": lambda column: column.cast(pa.large_list(column.type.value_type)),
    "pandas": lambda column: pd.Series(pd.arrays.ArrowExtensionArray(column)),
    "polars": polars.Series,
}


@pytest.mark.parametrize("make", LIST_COLUMNS.values(), ids=LIST_COLUMNS)
def test_arrow_lists_of_uneven_length(make):
    ids, weights = make(pa.array([[2, 0], [], [1]])), make(pa.array([[1.0, 3], [], [2]]))
    assert js.embedding_lookup([10, 20, 30], ids, weights, combiner="sum").tolist() == [60, 0, 40]
    assert js.recall_at_k(js.Ids(ids), [[3, 2, 1], [1, 2, 3], [1, 3, 2]], 1) == 0.75
    for rows in [[2**53 + 1], []], [["a"], [], ["b", "c"]], [[[1], [2, 3]], [], [[4]]], [[], []]:
        assert js.to_ragged(js.from_ragged(make(pa.array(rows)))) == rows
    assert js.from_ragged(make(pa.array([[1], []], pa.list_(pa.float32())))).dtype == np.float32
    with pytest.raises(ValueError, match="rectangular"):
        js.segment_sum(ids, [0, 0, 0])
    with pytest.raises(ValueError, match="ids: list 1 is missing"):
        js.embedding_lookup([10, 20], make(pa.array([[1], None])))


def test_a_table_of_uneven_lists():
    assert js.to_ragged(js.from_ragged(pd.DataFrame({"a": [[1], [2, 3]]}))) == [[[1]], [[2, 3]]]


def test_a_column_of_lists_is_no_column_of_values():
    with pytest.raises(ValueError, match="one-dimensional"):
        js.from_frames(pd.DataFrame({"a": [0, 1], "v": [[1, 2], [3, 4]]}), ["a"], "v")


def test_a_list_of_masked_rows():
    rows = [np.ma.array([1, 9], mask=[False, True]), np.ma.array([2, 3])]
    for data in rows, [rows, rows], [[2, 3], rows[0]]:
        with pytest.raises(ValueError, match="data has masked entries"):
            js.segment_sum(data, [0, 0])


def test_true_is_one_whatever_its_byte():
    assert js.segment_sum(np.full(3, 255, np.uint8).view(bool), [0, 0, 0]).tolist() == [3]


@pytest.mark.parametrize("scale", [5e307, 1e-320])
def test_only_the_ratios_of_weights_matter(scale):
    weights, data, ids = np.array([1.0, 3]) * scale, np.array([8.0, 16]), [0, 0]
    report = js.evaluate(js.Ids([0, 1]), [[2, 1]] * 2, 1, weights=weights, propensity=weights)
    plain = js.evaluate(js.Ids([0, 1]), [[2, 1]] * 2, 1, weights=[1, 3], propensity=[1, 3])
    assert repr(report) == repr(plain)
    for op, expected in {"mean": 14, "var": 12, "sqrt_n": 56 / 10**0.5}.items():
        assert js.segment_reduce(data, ids, op=op, weights=weights) == pytest.approx([expected])
    assert js.segment_quantile(data, ids, 0.2, weights=weights).tolist() == [8]
    rows = scipy.sparse.csr_array(data[:, None])
    assert js.segment_reduce(rows, ids, op="mean", weights=weights).data == pytest.approx([14])
    assert js.embedding_lookup(data, [[0, 1]], [weights]) == pytest.approx([14])


@pytest.mark.parametrize("ids", [[0, 0, 1, 1, 2], [1, 1, 0, 0, -1], [2**22, 2**22, 0, 0, 1]])
def test_extreme_weights_spoil_no_other_segment(ids):
    data, weights = [1.0, 3, 1, 3, 5], [1e308, 1e308, 1e-200, 1e-200, np.nan]
    assert js.segment_reduce(data, ids, op="mean", weights=weights)[ids[:4]].tolist() == [2] * 4


@pytest.mark.parametrize("norm", ["l1", "l2"])
def test_a_norm_that_overflows(norm):
    found = js.normalize(scipy.sparse.csr_array([[1.5e308, 1.5e308]]), norm).data
    assert found == pytest.approx([0.5 ** (1 / int(norm[1]))] * 2)


@pytest.mark.parametrize("format", ["coo", "csr", "bsr"])
@pytest.mark.parametrize("duplicates", ["sum", "max"])
def test_out_is_never_the_input(format, duplicates):
    m = scipy.sparse.coo_array([[1.0, 2], [3, 4]]).asformat(format)
    with pytest.raises(ValueError, match="shares memory"):
        js.to_dense(m, duplicates=duplicates, out=m.data.reshape(2, 2))


def test_memory_follows_the_text():
    texts = ["a"] * 20_000 + ["x" * 20_000]
    assert peak_megabytes(lambda: js.io.encode_examples({"t": texts})) < 20
    assert peak_megabytes(lambda: js.from_ragged([texts])) < 20
    assert peak_megabytes(lambda: js.string_split(polars.Series(texts))) < 20
    assert peak_megabytes(lambda: js.segment_reduce([texts], [0], op="first")) < 20
    with pytest.raises(ValueError, match="rectangular"):
        js.from_dense([["a"], ["b", "c"]])


def test_a_result_that_would_be_mostly_padding_is_not_dia():
    eye = scipy.sparse.eye_array(40_000)
    other = scipy.sparse.random_array(eye.shape, density=2e-5, rng=0)
    for result, expected in (
        (js.add(eye, other), eye.tocsr() + other),
        (js.matmul(eye, other), other),
    ):
        assert (type(result), (result != expected).nnz) == (scipy.sparse.coo_array, 0)
    assert type(js.add(eye, eye)) is scipy.sparse.dia_array
    with pytest.raises(MemoryError, match="GiB"):
        js.to_scipy(js.SparseTensor([[0, 2**40 - 1]], [1], (1, 2**40)), "dia")


@pytest.mark.slow
def test_memory_does_not_follow_the_cutoffs():
    arguments = js.Ids(np.arange(500)), np.ones((500, 50_000), np.float32), range(1, 51)
    assert peak_megabytes(lambda: js.evaluate(*arguments, ties="average")) < 100


@pytest.mark.parametrize(
    ("op", "zeros"),
    [
        *((op, False) for op in ("sum", "max", "prod", "argmax", "logsumexp", "first")),
        *((op, True) for op in ("mean", "var", "min", "argmin")),
    ],
)
def test_a_mostly_empty_reduction_takes_the_memory_of_its_result(op, zeros):
    random = np.random.default_rng(0)
    small = js.SparseTensor(random.integers(5, size=(60, 3)), random.normal(size=60), (6, 5, 6))
    x = js.resize(small, (1500, 5, 1500))
    expected = np.pad(js.reduce(small, op, 1, zeros=zeros), (0, 1494), "edge")
    np.testing.assert_allclose(js.reduce(x, op, 1, zeros=zeros), expected, strict=True)
    assert peak_megabytes(lambda: js.reduce(x, op, 1, zeros=zeros)) < 1.1 * expected.nbytes / 1e6


def test_rows_that_are_not_read_are_not_converted():
    table = np.zeros((200_000, 64), np.float16)
    mask = js.SparseTensor([[0, 5]], [1], (2, 200_000))
    for x in table, table.view(np.float32)[:, ::2], table.view(">f4"):
        for call in (
            lambda x: js.segment_sum(x, [0, 0], indices=[1, 2]),
            lambda x: js.embedding_lookup(x, [[1, 2]]),
            lambda x: js.matmul(mask, x),
            lambda x: js.matmul(x[:2], x.T, mask=mask),
        ):
            assert peak_megabytes(lambda call=call, x=x: call(x)) < 1


@pytest.mark.parametrize("dtype", ["M8[s]", "m8[ns]", ">M8[D]"])
@pytest.mark.parametrize("op", ["max", "min", "first", "last"])
def test_dates_and_durations(dtype, op):
    times, ids = np.array([5, -3, "NaT", 7], object).astype(dtype), [0, 0, 1, 1]
    pick = {"max": np.max, "min": np.min, "first": lambda x: x[0], "last": lambda x: x[-1]}[op]
    expected = np.array([pick(times[:2]), pick(times[2:]), times[2]])
    np.testing.assert_array_equal(js.segment_reduce(times, ids, 3, op=op), expected, strict=True)
    assert js.segment_reduce(list(times), ids, 3, op=op, fill_value=times[0])[2] == times[0]
    with pytest.raises(TypeError, match="serves max, min, first and last"):
        js.segment_sum(times, ids)


def test_a_column_of_dates():
    dates = pd.Series(pd.to_datetime(["2020-01-02", "2021-03-04"]))
    assert js.segment_max(dates, [0, 0])[0] == dates[1]
    for column in dates.to_frame(), polars.Series(dates.to_numpy("M8[us]")):
        assert js.segment_max(column, [0, 0]).flat[0] == dates[1]


def test_numpy_sum_with_a_dtype():
    x = js.from_dense(np.float32([[2**24, 1.5], [1, 1.5]]))
    for dtype in np.float64, np.int32:
        expected = np.sum(x.to_dense(), axis=0, dtype=dtype)
        np.testing.assert_array_equal(np.sum(x, axis=0, dtype=dtype), expected, strict=True)


def test_scikit_learn_is_sent_to_scipy():
    with pytest.raises(TypeError, match=r'to_scipy\("csr"\).*to_dense'):
        sklearn.linear_model.LogisticRegression().fit(js.from_dense(np.eye(2)), [0, 1])


def test_damaged_lil_and_dia():
    lil, dia = scipy.sparse.lil_array(np.eye(3)), scipy.sparse.eye_array(3)
    lil.data[0] += [1.0] * 9999
    dia.offsets = np.arange(9999, dtype=np.int32)
    for m, message in (lil, "1 columns but 10000 values in row 0"), (dia, "a row for each of"):
        with pytest.raises(ValueError, match=message):
            js.as_sparse(m)


@pytest.mark.filterwarnings("ignore:Sparse .* tensor support")
def test_damaged_pointers_in_pytorch():
    torch = pytest.importorskip("torch")
    x = torch.sparse_csr_tensor([0, 2**30, 1], [0], [1.0], (2, 2), check_invariants=False)
    with pytest.raises(ValueError, match="pointers of x"):
        js.as_sparse(x)


def test_repeats_and_bounds_keep_to_their_own_dtype():
    twice = scipy.sparse.coo_array(([True, True], ([0, 0], [0, 0])), (1, 1))
    assert js.matmul(twice, scipy.sparse.csr_array([[3.0]])).data.tolist() == [3]
    with pytest.raises(ValueError, match="300 out of bounds for uint8; widen"):
        js.maximum(twice.astype(np.uint8), 300)


@pytest.mark.kernels
@pytest.mark.parametrize("shape", [(20, 500), (900, 2)])
def test_quantiles_of_wide_rows(shape):
    random = np.random.default_rng(0)
    data, weights = random.integers(9, size=shape) / 2, random.random(shape[0])
    ids, data[3, 1] = np.arange(shape[0]) % 4 * 2 - 1, np.nan
    for options in {}, {"method": "inverted_cdf"}:
        masses = weights if options else None
        found = js.segment_quantile(data, ids, [0.3, 1], weights=masses)
        assert np.isnan(found[:, ::2]).all()
        for i in 1, 3, 5:
            own = {"weights": weights[ids == i]} if options else {}
            expected = np.quantile(
                np.nan_to_num(data[ids == i]), [0.3, 1], axis=0, **options, **own
            )
            expected[:, np.isnan(data[ids == i]).any(axis=0)] = np.nan
            np.testing.assert_allclose(found[:, i], expected)
