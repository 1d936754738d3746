"""A subclass is served only where SciPy's own code would run none of the subclass's."""

import numpy as np
import pytest
import scipy.sparse

import jitsparse as js


class Labelled(scipy.sparse.csr_array):
    def label(self):
        return "mine"


class View(scipy.sparse.csr_array):
    """As AnnData's."""

    def __init__(self, *args, parent=None, **kwargs):
        self.parent = parent
        super().__init__(*args, **kwargs)

    def __setitem__(self, key, value):
        raise NotImplementedError


class Doubling(scipy.sparse.csr_array):
    def _matmul_vector(self, other):
        return 2 * super()._matmul_vector(other)


def answers(cls):
    m = cls(np.array([[1.0, 2], [0, 3]]))
    m.data[0] = 0
    m.eliminate_zeros()
    sparse = [(type(x), sorted(vars(x)), x.data.tolist()) for x in (m[[1]], m.T)]
    return m.nnz, (m @ np.ones(2)).tolist(), sparse


@pytest.mark.parametrize(
    ("cls", "served"),
    [
        (Labelled, {"eliminate_zeros", "transpose", "__matmul__", "__getitem__"}),
        (View, {"eliminate_zeros", "transpose", "__matmul__"}),
        (Doubling, set()),
    ],
)
def test_the_answer_is_the_subclasss(cls, served):
    expected = answers(cls)
    with js.accelerate(min_entries=0) as usage:
        assert answers(cls) == expected
    assert usage.calls.keys() - {"tocsr", "sum_duplicates"} == served


def test_a_method_that_is_overridden_later_counts(monkeypatch):
    m = Labelled(np.eye(2))
    with js.accelerate(min_entries=0) as usage:
        assert (m @ np.ones(2)).tolist() == [1, 1]
        monkeypatch.setattr(Labelled, "_matmul_vector", lambda self, other: "theirs")
        assert m @ np.ones(2) == "theirs"
    assert usage.calls == {"__matmul__": 1}
