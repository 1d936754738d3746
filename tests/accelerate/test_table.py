"""Each example in the table is served, with the library's own answer."""

import operator

import numpy as np
import pytest
import scipy.sparse

import jitsparse as js
from jitsparse._accelerate import examples
from jitsparse._accelerate.table import FUNCTIONS, METHODS

pytestmark = pytest.mark.kernels


def cases(rows, label):
    """All but each row's commonest dtype compile kernels of their own, and so are slow."""
    for row in rows:
        for code in row.dtypes:
            marks = [] if code == "d" or "d" not in row.dtypes else [pytest.mark.slow]
            yield pytest.param(row, code, id=f"{label(row)} {code}", marks=marks)


def assert_close(ours, theirs, dtype):
    assert type(ours) is type(theirs)
    if isinstance(ours, tuple | list):
        for pair in zip(ours, theirs, strict=True):
            assert_close(*pair, dtype)
    elif scipy.sparse.issparse(ours):
        assert ours.nnz == theirs.nnz
        assert_close(ours.toarray(), theirs.toarray(), dtype)
    elif ours is not None:
        tolerance = 1e-3 if dtype in "fF" else 1e-5
        np.testing.assert_allclose(ours, theirs, tolerance, tolerance, strict=True)


@pytest.mark.parametrize(("row", "dtype"), list(cases(FUNCTIONS, lambda row: row.name)))
def test_a_function(row, dtype):
    if not hasattr(owner := pytest.importorskip(row.owner), row.name.partition(".")[0]):
        pytest.skip("this version does not have it")
    function = operator.attrgetter(row.name)(owner)
    expected = row.example(function, examples.definite(40, dtype))
    with js.accelerate(min_entries=0) as usage:
        found = row.example(function, examples.definite(40, dtype))
    assert (row.name in usage.calls, row.name in usage.seconds_left) == (True, False)
    assert_close(found, expected, dtype)


@pytest.mark.parametrize(("row", "dtype"), list(cases(METHODS, lambda r: f"{r.name} {r.formats}")))
def test_a_method(row, dtype):
    for cls in row.classes():
        m, ours = (examples.sample(40, 5, dtype, cls, row.name != "sort_indices") for _ in range(2))
        for arguments in row.example(examples.sample(40, 5, dtype, cls)):
            expected = getattr(m, row.name)(*arguments)
            with js.accelerate(min_entries=0) as usage:
                found = getattr(ours, row.name)(*arguments)
            assert (row.name in usage.calls, row.name in usage.seconds_left) == (True, False)
            assert_close([found, ours], [expected, m], dtype)
