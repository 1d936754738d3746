"""Each odd kind of input, in each argument of each public function that takes such an array."""

import contextlib
import inspect

import numpy as np
import pandas as pd
import polars
import pyarrow as pa
import pytest
import scipy.sparse

import jitsparse as js

from ..support.calls import CALLS, MORE_CALLS, inputs, plain

EVERY = CALLS | MORE_CALLS
# These calls hand the argument to NumPy or pandas first. `MORE_CALLS` passes it on as it is.
PREPARED = {
    *(("matmul left", "users"), ("matmul dense masked", "items"), ("from_dicts", "data")),
    *(("Factors sparse rows", "items"), ("Factors sparse items", "items")),
    *(("from_frames", "segments"), ("from_frames", "data")),
}
METRICS = {
    *("Evaluator", "Factors", "Ids", "average_precision_at_k", "compare", "evaluate", "in_top_k"),
    *("ndcg_at_k", "num_relevant", "precision_at_k", "ranks", "recall_at_k", "top_k"),
    *("dask.evaluate", "plot.metrics_at_k"),
}
DIFFERENTIABLE = {
    *("matmul", "embedding_lookup", "segment_sum", "segment_mean", "segment_max", "segment_min"),
    "segment_softmax",
}
CELL_BY_CELL = {
    *("add", "add dense", "multiply", "multiply dense", "multiply left"),
    *("SparseTensor minus", "SparseTensor times"),
}


def keys_of(name):
    return list(inspect.signature(EVERY[name]).parameters)


def result(name, **changed):
    given = inputs() | changed
    return EVERY[name](*(given[key] for key in keys_of(name)))


def values_of(x):
    return x.values if isinstance(x, js.SparseTensor) else x


def cases(table):
    """Each row of a table with each argument that it fits. A tensor is tried in its values."""
    return [
        pytest.param(name, key, kind, id=f"{kind}-{name}-{key}")
        for kind, (dtypes, ranks, *_) in table.items()
        for name in EVERY
        for key in keys_of(name)
        if isinstance(array := values_of(inputs()[key]), np.ndarray)
        and (array.dtype.kind in dtypes and array.ndim in ranks and (name, key) not in PREPARED)
    ]


def in_form(key, form):
    if isinstance(x := inputs()[key], js.SparseTensor):
        return js.SparseTensorValue(x.indices, form(x.values), x.shape)
    return form(x)


def masked(a):
    return np.ma.array(a, mask=np.arange(a.size).reshape(a.shape) == 1)


def gapped(a):
    return np.where(masked(a).mask, None, a).tolist()


def arrow(a):
    return pa.array(list(a))


def in_pandas(column):
    return pd.Series(pd.arrays.ArrowExtensionArray(column))


def objects(rows):
    return np.fromiter(rows, object, len(rows))


# A kind: the dtypes and the ranks that it fits, how it is made, and what its error says.
REFUSED = {
    "masked": ("bifU", (1, 2), masked, "masked"),
    "masked rows": ("if", (2,), lambda a: list(masked(a)), "masked"),
    "tuple of masked rows": ("if", (2,), lambda a: tuple(masked(a)), "masked"),
    "column of masked rows": ("if", (2,), lambda a: objects(list(masked(a))), "masked"),
    "masked items": ("bifU", (1,), lambda a: list(masked(a)), "masked"),
    "lists of masked items": ("if", (2,), lambda a: list(map(list, masked(a))), "masked"),
    "pandas gap": ("i", (1,), lambda a: pd.Series(gapped(a), dtype="Int64"), "missing"),
    "Arrow gap": ("i", (1,), lambda a: pa.array(gapped(a)), "missing"),
    "Polars gap": ("i", (1,), lambda a: polars.Series(gapped(a)), "missing"),
    "rows with a gap": ("i", (2,), lambda a: list(map(pa.array, gapped(a))), "missing"),
    "Arrow lists with a gap": ("i", (2,), lambda a: pa.array(gapped(a)), "missing"),
}
TAKEN = {
    "nothing masked": ("bif", (1, 2), np.ma.array),
    "rows with nothing masked": ("if", (2,), lambda a: list(np.ma.array(a))),
    "pandas": ("bifU", (1,), pd.Series),
    "Arrow": ("bifU", (1,), pa.array),
    "Polars": ("bifU", (1,), polars.Series),
    "Arrow rows": ("if", (2,), lambda a: list(map(pa.array, a))),
    "column of lists": ("if", (2,), lambda a: pd.Series(a.tolist())),
    "Arrow lists": ("if", (2,), arrow),
    "Arrow lists in pandas": ("if", (2,), lambda a: in_pandas(arrow(a))),
    "Arrow lists in chunks": (
        *("if", (2,)),
        lambda a: pa.chunked_array([arrow(a)[:2], arrow(a)[2:]]),
    ),
    "Arrow lists of one size": (
        *("if", (2,)),
        lambda a: pa.FixedSizeListArray.from_arrays(a.ravel(), a.shape[1]),
    ),
    "Polars lists": ("if", (2,), lambda a: polars.Series(a.tolist())),
}
WITH_GRADIENT = {
    "tensor": ("f", (1, 2), lambda torch, a: torch.tensor(a, requires_grad=True)),
    "rows": ("f", (2,), lambda torch, a: list(torch.tensor(a, requires_grad=True))),
}


# Arrow holds its own gaps.
KEPT = ("io.to_arrow", "targets", "Arrow gap")


@pytest.mark.parametrize(("name", "key", "kind"), [c for c in cases(REFUSED) if c.values != KEPT])
def test_nothing_hidden_or_missing_is_used(name, key, kind):
    *_, form, message = REFUSED[kind]
    with pytest.raises(ValueError, match=message):
        result(name, **{key: in_form(key, form)})


@pytest.mark.parametrize(("name", "key", "kind"), cases(TAKEN))
def test_a_column_is_as_good_as_an_array(name, key, kind):
    assert plain(result(name, **{key: in_form(key, TAKEN[kind][2])})) == plain(result(name))


@pytest.mark.parametrize(("name", "key", "kind"), cases(WITH_GRADIENT))
def test_no_gradient_is_lost_unasked(name, key, kind):
    torch = pytest.importorskip("torch")
    if isinstance(x := inputs()[key], js.SparseTensor):
        arrays = x.indices.T.copy(), x.values.copy(), x.shape
        given = torch.sparse_coo_tensor(*arrays, requires_grad=True, check_invariants=True)
    else:
        given = WITH_GRADIENT[kind][2](torch, x)
    # One call transposes the tensor before the metric sees it.
    is_taken = name.split()[0] in METRICS and name != "Factors sparse"
    is_dense_tensor = isinstance(x, np.ndarray) and kind == "tensor"
    if name.split()[0] in DIFFERENTIABLE and "masked" not in name and is_dense_tensor:
        assert result(name, **{key: given}).requires_grad
    elif not is_taken:
        with pytest.raises(TypeError, match=r"requires a gradient.*\.detach\(\)"):
            result(name, **{key: given})
    with contextlib.nullcontext() if is_taken else torch.no_grad():
        assert plain(result(name, **{key: given})) == plain(result(name))
    assert torch.is_grad_enabled()


def numbers(x):
    """A result without its dtypes."""
    if scipy.sparse.issparse(x) or isinstance(x, js.SparseTensor):
        x = js.reorder(js.as_sparse(x))
        return x.shape, x.indices.tolist(), x.values.tolist()
    if isinstance(x, js.TopK):  # A short row ends in the dtype's lowest value.
        return x.indices.tolist(), x.values[x.indices >= 0].tolist()
    if isinstance(x, dict):
        return {key: numbers(value) for key, value in x.items()}
    if isinstance(x, np.ndarray):
        return x.tolist()
    return list(map(numbers, x)) if isinstance(x, list | tuple) else plain(x)


FLOATS = [key for key, x in inputs().items() if getattr(x, "dtype", None) == np.float64]
# The bytes that these make name the dtype.
STORE_THE_DTYPE = {"serialize", "serialize_many", "io.to_arrow"}


@pytest.mark.slow
@pytest.mark.parametrize("greatest", [3, 255])
@pytest.mark.parametrize(
    "name",
    [n for n in EVERY if {*keys_of(n)} & {*FLOATS} and n not in CELL_BY_CELL | STORE_THE_DTYPE],
)
def test_narrow_integers_give_what_wide_ones_do_or_raise(name, greatest):
    def as_counts(dtype):
        def change(x):
            counts = np.ceil(values_of(x).clip(0, 1) ** 0.2 * greatest).astype(dtype)
            return x.with_values(counts) if isinstance(x, js.SparseTensor) else counts

        return {key: change(inputs()[key]) for key in FLOATS}

    expected = numbers(result(name, **as_counts(np.int64)))
    try:
        found = numbers(result(name, **as_counts(np.uint8)))
    except ValueError as error:
        if greatest < 255 or "astype" not in str(error):
            raise
    else:
        np.testing.assert_equal(found, expected)
