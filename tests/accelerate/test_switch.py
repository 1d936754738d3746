"""Turning acceleration on and off, and living with other programs."""

import multiprocessing
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
import numpy as np
import pytest
import scipy.sparse

import jitsparse as js
from jitsparse._accelerate.methods import conversions
from jitsparse._accelerate.table import FUNCTIONS, METHODS

from ..support.matrices import dense, random_matrix

M = scipy.sparse.csr_array([[1.0, 2], [0, 3]])


def classes():
    return {cls: dict(vars(cls)) for method in METHODS for cls in method.classes()}


def test_calls_nest_and_leave_the_classes_as_they_were():
    before = classes()
    outer = js.accelerate(min_entries=0)
    with js.accelerate() as inner:
        M.tocsc()
    M.tocsc()
    last = js.accelerate(min_entries=1)
    outer.stop()
    M.tocsc()
    assert classes() != before
    for _ in range(2):
        last.stop()
    M.tocsc()
    assert classes() == before
    assert (outer.calls, inner.calls, last.calls) == ({"tocsc": 1}, {}, {})


def test_a_method_that_someone_else_replaced_is_left_alone(monkeypatch):
    monkeypatch.setattr(scipy.sparse.csr_array, "tocsc", lambda self: "theirs")
    with js.accelerate(min_entries=0):
        assert M.tocsc() == "theirs"


def test_a_later_replacement_stays_and_reaches_scipy():
    with js.accelerate(min_entries=0) as usage:
        ours = scipy.sparse.csr_array.sum
        scipy.sparse.csr_array.sum = lambda self, axis: 10 * ours(self, axis)
    try:
        assert (M.sum(0).tolist(), usage.calls) == ([10, 50], {})
    finally:
        del scipy.sparse.csr_array.sum


@pytest.mark.parametrize(
    "call",
    [lambda: M @ np.ones(3), lambda: M[[5]], lambda: M.sum(axes=0), lambda: M.tocsc(1, 2)],
    ids=["shapes", "index", "keyword", "arguments"],
)
def test_errors_are_scipys(call):
    with pytest.raises((ValueError, IndexError, TypeError)) as expected:
        call()
    with js.accelerate(min_entries=0), pytest.raises(expected.type) as found:
        call()
    assert (str(found.value), found.value.__context__) == (str(expected.value), None)


def test_an_interrupted_sort_leaves_the_same_matrix(monkeypatch):
    m, sort, calls = random_matrix((4000, 300), 400_000), conversions.sort_in_place, []
    expected = dense(m)

    def interrupted(*arguments):
        calls.append(sort(*arguments))
        if len(calls) == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr(conversions, "sort_in_place", interrupted)
    with js.accelerate(), js.num_threads(1), pytest.raises(KeyboardInterrupt):
        m.sum_duplicates()
    assert not m.has_sorted_indices
    assert np.array_equal(dense(m), expected)


def column_sums(m):
    return m.sum(axis=0).tolist()


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_processes_and_pickles():
    plain = pickle.dumps(M.tocsc().copy())
    with js.accelerate(min_entries=0), ThreadPoolExecutor(4) as threads:
        assert list(threads.map(column_sums, [M] * 9)) == [[1, 5]] * 9
        assert pickle.dumps(M.tocsc().copy()) == plain
        method = pickle.dumps(scipy.sparse.csr_array.tocsc)
        assert joblib.Parallel(2)([joblib.delayed(M.sum)()]) == [6]
        if hasattr(os, "fork"):
            with multiprocessing.get_context("fork").Pool(1) as child:
                assert child.apply(column_sums, [M]) == [1, 5]
    assert pickle.loads(method) is scipy.sparse.csr_array.tocsc


AFTER_PRECOMPILE = """
import numba.core.event, numpy as np, scipy.sparse, jitsparse as js
from sklearn.decomposition import TruncatedSVD
m = scipy.sparse.random_array((30_000, 5000), density=0.005, format="csr", dtype=np.float32, rng=0)
with js.accelerate() as usage, numba.core.event.install_recorder("numba:compile") as compiled:
    TruncatedSVD(37).fit(m), m.T.tocsr(), m.sum(axis=0), m @ m[:99].T
print(usage.calls["__matmul__"] > 9, len(compiled.buffer))
"""


@pytest.mark.slow
def test_nothing_is_left_to_compile_after_precompile():
    js.precompile()
    output = subprocess.check_output([sys.executable, "-c", AFTER_PRECOMPILE], text=True)
    assert output.split() == ["True", "0"]


def test_the_docs_list_every_name():
    page = (Path(__file__).parents[2] / "docs" / "accelerate.md").read_text("utf-8")
    names = [row.name.rpartition(".")[2] for row in (*METHODS, *FUNCTIONS)]
    assert [name for name in names if f"`{name}`" not in page] == []
