"""What `Usage` counts and shows."""

import numpy as np
import pytest
import scipy.sparse

import jitsparse as js
from jitsparse._accelerate import ledger, replacement
from jitsparse._accelerate.methods import reductions

from ..support.processes import run

M = scipy.sparse.csr_array([[1.0, 2], [0, 3]])


def test_it_says_why_calls_were_left():
    with js.accelerate(min_entries=0) as usage:
        M.sum(axis=0), M.sum(axis=0, dtype=float), M.sum(axis=1, dtype=float)
    (cells,) = (line.split() for line in str(usage).splitlines() if line.startswith("sum "))
    assert (cells[:2], cells[3], cells[5:]) == (["sum", "1"], "2", ["arguments:", "2"])
    assert "<td>arguments: 2</td>" in usage._repr_html_()


def test_a_call_that_gains_at_no_size_is_not_called_small():
    m = scipy.sparse.csr_matrix(np.ones((300, 300)))
    with js.accelerate() as usage:
        m * 2
    assert str(usage).splitlines()[1].endswith("no faster here: 1")


def test_each_second_counts_once_and_the_largest_time_comes_first(monkeypatch):
    now, matvec = [0.0], reductions.matvec

    def slow_matvec(*args, **kwargs):
        now[0] += 2
        M.toarray(out=np.zeros((2, 2)))
        return matvec(*args, **kwargs)

    def slow_todense(*_):
        now[0] += 5

    for module in ledger, replacement:
        monkeypatch.setattr(module, "perf_counter", lambda: now[0])
    monkeypatch.setattr(reductions, "matvec", slow_matvec)
    monkeypatch.setattr("scipy.sparse._compressed.csr_todense", slow_todense)
    with js.accelerate(min_entries=0) as usage:
        M.sum(axis=0)
    assert usage.seconds_served == pytest.approx({"sum": 2})
    assert usage.seconds_left["toarray"] == pytest.approx(5)
    assert [line.split()[0] for line in str(usage).splitlines()[1:3]] == ["toarray", "sum"]
    assert "These calls took 7.00 s" in str(usage)


def test_compiling_is_shown():
    script = """
        import scipy.sparse
        m = scipy.sparse.eye_array(3, format="csr")
        for _ in range(2):
            with js.accelerate(min_entries=0) as usage:
                m.eliminate_zeros()
            print(usage.seconds_compiling > 0, "Compiling took" in str(usage))
    """
    assert run(script, JITSPARSE_CACHE=0).split() == ["True", "True", "False", "False"]
