"""The rules that hold for every operation, tried on every public name."""

import contextlib
import copy
import multiprocessing
import os
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import scipy.sparse

import jitsparse as js
from jitsparse._runtime import CHUNK
from jitsparse._runtime.helpers import helpers

from .support.calls import (
    CALLS,
    KEEP_CLASS,
    NO_ARRAYS,
    arguments,
    inputs,
    parameters,
    plain,
    tensors_of,
)

PACKAGE = Path(js.__file__).parent
SPARSE = list(filter(tensors_of, CALLS))
every_call = pytest.mark.parametrize("name", CALLS)


def answer(name, given=None):
    return plain(CALLS[name](**arguments(name, given or inputs())))


def test_every_public_name_is_in_the_table():
    public = {*js.__all__}
    for module in "io", "plot", "dask":
        public |= {f"{module}.{name}" for name in getattr(js, module).__all__}
    assert {name.split()[0] for name in CALLS} == public - NO_ARRAYS
    assert public >= NO_ARRAYS


def unaligned(a):
    if a.dtype == object:
        return a
    return np.frombuffer(b"\0" + a.tobytes(), a.dtype, offset=1).reshape(a.shape)


FORMS = {
    "read-only": lambda a: np.broadcast_to(a, a.shape),
    "strided": lambda a: np.repeat(a[::-1], 2, axis=0)[::-2],
    "column-major": np.asfortranarray,
    "unaligned": unaligned,
    "big-endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "list": np.ndarray.tolist,
    "uint64": lambda a: a.astype(np.uint64) if a.dtype.kind == "i" else a,
}


def in_form(x, form):
    if isinstance(x, js.SparseTensor):
        values = x.values if form == "uint64" else FORMS[form](x.values.copy())
        return js.SparseTensorValue(FORMS[form](x.indices.copy()), values, x.shape)
    return FORMS[form](x.copy()) if isinstance(x, np.ndarray) else x


@every_call
def test_input_is_taken_as_it_comes_and_left_as_it_was(name):
    expected = answer(name)
    for form in FORMS:
        given = {key: in_form(x, form) for key, x in arguments(name, inputs()).items()}
        before = plain(given)
        assert answer(name, given) == expected, form
        assert plain(given) == before, form


# Their last bits depend on the format, as docs/tensors.md says.
ADD_IN_STORED_ORDER = {"normalize", "normalize columns", "reduce zeros"}


@pytest.mark.parametrize("name", SPARSE)
@pytest.mark.parametrize("kind", ["coo_array", "csr_matrix", "csc_array", "lil_matrix"])
def test_scipy_in_scipy_out(name, kind):
    cls, keys = getattr(scipy.sparse, kind), tensors_of(name)
    matrices = {key: cls(js.coalesce(inputs()[key], "first").to_scipy().copy()) for key in keys}
    given = inputs() | matrices | {"mask": inputs()["mask"][: matrices[keys[0]].nnz]}
    tensors = {key: js.as_sparse(copy.deepcopy(m)) for key, m in matrices.items()}
    result, expected = (CALLS[name](**arguments(name, given | x)) for x in ({}, tensors))
    assert plain(list(map(js.as_sparse, matrices.values()))) == plain([*tensors.values()])
    if name in KEEP_CLASS or name == "retain":
        fits = expected.ndim == 2 and (kind != "lil_matrix" or js.reorder(expected).is_canonical)
        assert type(result) is (cls if fits else scipy.sparse.coo_array)
        result, expected = result.toarray(), expected.to_dense()
    if name in ADD_IN_STORED_ORDER:
        np.testing.assert_allclose(result, expected, rtol=1e-13, strict=True)
    else:
        assert plain(result) == plain(expected)


@pytest.mark.slow
@every_call
def test_true_may_be_any_byte(name):
    def with_bools(byte):
        def change(a):
            is_numbers = a.dtype.kind in "bf"
            return np.uint8(byte * (a > 0.3)).view(bool) if is_numbers else a

        given = {
            key: x.with_values(change(x.values)) if isinstance(x, js.SparseTensor) else x
            for key, x in inputs().items()
        }
        given |= {key: change(x) for key, x in given.items() if isinstance(x, np.ndarray)}
        try:
            return answer(name, given)
        except TypeError as error:
            return str(error)

    assert with_bools(255) == with_bools(1)


@pytest.mark.parametrize("name", [n for n in SPARSE if n not in ("retain", "embedding_lookup")])
def test_the_padding_of_a_format_is_no_entry(name):
    """Two calls are left out, since their other arguments must match the entries one to one."""
    cells = {key: js.coalesce(inputs()[key], "first") for key in tensors_of(name)}
    blocks = {key: x.to_scipy("csr").tobsr((1, 2)) for key, x in cells.items()}
    entries = {key: scipy.sparse.coo_array(m.toarray()) for key, m in blocks.items()}
    found, expected = (CALLS[name](**arguments(name, inputs() | x)) for x in (blocks, entries))
    if scipy.sparse.issparse(found) or isinstance(found, js.SparseTensor):
        found, expected = js.to_dense(found), js.to_dense(expected)
    if isinstance(found, np.ndarray) and found.dtype.kind == "f":
        np.testing.assert_allclose(found, expected)
    else:
        assert plain(found) == plain(expected)


@pytest.mark.kernels
@pytest.mark.parametrize("name", SPARSE)
@pytest.mark.parametrize("arrange", [js.as_sparse, js.reorder], ids=["shuffled", "sorted"])
def test_coordinates_changed_later_crash_nothing(name, arrange):
    for key in tensors_of(name):
        x = arrange(inputs()[key])
        for axis, entry in np.ndindex(2, 3):
            for index in -(2**31), -1, 0, x.shape[axis], 2**31 - 1:
                coords = np.array(x.coords)
                changed = js.SparseTensor.from_coords(coords, x.values, x.shape)
                assert changed.is_canonical == x.is_canonical  # It now remembers its order.
                coords[axis, entry * (x.nnz - 1) // 2] = index
                with contextlib.suppress(ValueError):
                    CALLS[name](**arguments(name, inputs() | {key: changed}))


def assert_worded_here(error):
    """If the library was reached, the error is one of its own `raise` statements, no accident."""
    trace = [entry for entry, _ in traceback.walk_tb(error.__traceback__)]
    if any(Path(frame.f_code.co_filename).is_relative_to(PACKAGE) for frame in trace):
        last = traceback.extract_tb(error.__traceback__)[-1]
        assert Path(last.filename).is_relative_to(PACKAGE), repr(error)
        assert last.line.startswith("raise "), repr(error)


@every_call
def test_wrong_types_are_refused(name):
    for key in parameters(name):
        if (name, key) == ("from_frames", "segments"):
            continue  # A table's ids may be of any type.
        for wrong in object(), [object()], np.array([["2020"]], "M8[Y]"), {"a": 1}:
            with pytest.raises((TypeError, ValueError)) as refusal:
                answer(name, inputs() | {key: wrong})
            assert_worded_here(refusal.value)


@pytest.mark.kernels
@every_call
def test_odd_arguments_get_an_answer_or_a_plain_error(name):
    for key, x in arguments(name, inputs()).items():
        odd = [None, "text", 1.5, [], [[1], [2, 3]]]
        if isinstance(x, js.SparseTensor):
            odd += [x[:0], x[:, :0], x[0], x[None], x.astype(str), x.astype(np.longdouble)]
        elif isinstance(x, np.ndarray):
            odd += [x[:0], x[1:], x[None], x[..., :0], np.full(x.shape, "text")]
        for value in odd:
            try:
                answer(name, inputs() | {key: value})
            except (TypeError, ValueError) as error:
                assert_worded_here(error)


# These answer with something for each row, or each cell.
DENSE = {
    *("Evaluator", "TensorMap", "fill_empty_rows", "inverse_propensity", "num_relevant", "reduce"),
    *("serialize_many", "to_dense", "to_indicator", "to_ragged", "to_scipy", "top_k sparse"),
    *("Factors sparse", "reduce zeros", "reduce zeros argmax", "unstack"),
    "to_torch",
}


@pytest.mark.parametrize("name", [n for n in CALLS if tensors_of(n) == parameters(n)])
def test_cost_follows_the_entries(name):
    given = {key: js.resize(inputs()[key], (2**50, 2**50)) for key in tensors_of(name)}
    with pytest.raises(MemoryError, match="GiB") if name in DENSE else contextlib.nullcontext():
        CALLS[name](**given)


# These make no pass over the entries, make Python objects one at a time, or leave threads to Dask.
ONE_THREAD = {
    *("as_sparse", "expand_dims", "transpose"),
    *("deserialize", "deserialize_many", "hash_bucket", "serialize", "string_split"),
    *("from_dicts", "from_frames"),
    *("io.RecordFile", "io.infer_features", "io.read_records", "io.write_records"),
    *("io.parse_single_example", "io.parse_single_sequence_example"),
    *("dask.keep_top_k", "dask.read_batches", "dask.reduce", "dask.segment_reduce"),
}


def large_inputs():
    return inputs(9000, 600, 3 * CHUNK)


def assert_same_bits(name, given):
    with js.num_threads(1):
        expected = answer(name, given)
    helpers.ready = 0  # The next job that wants a helper must ask for it.
    with js.num_threads(3), mock.patch.object(helpers, "prepare", wraps=helpers.prepare) as asked:
        assert answer(name, given) == expected
    assert asked.called or name in ONE_THREAD


@every_call
def test_same_bits_for_any_thread_count(name):
    assert_same_bits(name, large_inputs())


@pytest.mark.slow
@pytest.mark.parametrize("name", SPARSE)
@pytest.mark.parametrize("format", ["csr", "csc"])
def test_same_bits_on_compressed_input(name, format):
    given = large_inputs()
    matrices = {key: js.coalesce(given[key], "first").to_scipy(format) for key in tensors_of(name)}
    mask = given["mask"][: next(iter(matrices.values())).nnz]
    assert_same_bits(name, given | matrices | {"mask": mask})


def test_concurrent_threads():
    names = [name for name in CALLS if not name.startswith("plot")]  # Matplotlib forbids it.
    expected = {name: answer(name) for name in names}
    with ThreadPoolExecutor(4) as threads:
        for name in names:
            assert list(threads.map(answer, [name] * 8)) == [expected[name]] * 8, name


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child():
    # Dask's own pool of threads does not survive a fork.
    names = [name for name in CALLS if not name.startswith("dask")]
    expected = list(map(answer, names))
    with multiprocessing.get_context("fork").Pool(1) as child:
        assert child.map_async(answer, names).get(timeout=240) == expected
