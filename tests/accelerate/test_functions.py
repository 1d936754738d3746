"""How functions are replaced."""

import importlib
import inspect
import pickle
import sys

import pytest
import scipy.sparse
from scipy.sparse import vstack

import jitsparse as js
from jitsparse._accelerate import switch
from jitsparse._accelerate.table import FUNCTIONS

M = scipy.sparse.csr_array([[1.0, 2], [0, 3]])


def facts(function):
    described = inspect.signature(function), inspect.getsource(function), function.__doc__
    return *described, pickle.dumps(function)


def test_every_reference_is_reached_and_nothing_is_left_behind():
    def state():
        return vstack.__code__, vstack.__kwdefaults__, dict(vars(vstack)), list(sys.meta_path)

    before, described, kept = state(), facts(vstack), {"join": vstack}
    with js.accelerate(min_entries=0) as usage:
        for join in vstack, scipy.sparse.vstack, kept["join"]:
            assert join(blocks=[M, M]).shape == (4, 2)
        assert facts(vstack) == described
    vstack([M, M])
    assert (usage.calls, state()) == ({"vstack": 3}, before)


def test_stopping_after_the_import_hooks_were_put_back(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "meta_path", list(sys.meta_path))
        usage = js.accelerate()
    usage.stop()
    assert "sum" not in vars(scipy.sparse.csr_array)


def test_wrong_arguments_get_the_librarys_error():
    with pytest.raises(TypeError) as expected:
        vstack([M], form="csr")
    with js.accelerate(min_entries=0), pytest.raises(TypeError) as found:
        vstack([M], form="csr")
    assert (str(found.value), found.value.__context__) == (str(expected.value), None)


def test_an_error_of_ours_is_not_hidden(monkeypatch):
    monkeypatch.setattr("jitsparse._accelerate.functions.construct._stacked", lambda *_: 1 / 0)
    with js.accelerate(min_entries=0), pytest.raises(ZeroDivisionError):
        vstack([M, M])


def test_a_rebound_name_is_left_alone(monkeypatch):
    monkeypatch.setattr(scipy.sparse, "vstack", lambda blocks, format=None, dtype=None: "theirs")
    with js.accelerate(min_entries=0) as usage:
        assert scipy.sparse.vstack([M, M]) == "theirs"
    assert "someone else has replaced it" in str(usage)


@pytest.fixture
def library(tmp_path, monkeypatch):
    """The file of a package that the table lists, and that is not imported yet."""
    row = next(row for row in FUNCTIONS if row.name == "vstack")
    monkeypatch.setattr(switch, "FUNCTIONS", [row._replace(owner="their_library")])
    (tmp_path / "their_library").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path / "their_library" / "__init__.py"
    sys.modules.pop("their_library", None)


def test_a_library_is_patched_when_it_is_imported(library):
    library.write_text("def vstack(blocks, format=None, dtype=None): return 'theirs'")
    with js.accelerate(min_entries=0):
        assert "their_library" not in sys.modules
        module = importlib.import_module("their_library")
        assert module.vstack([M, M]).shape == (4, 2)
    assert module.vstack([M, M]) == "theirs"
    assert type(module.__loader__).__name__ == "SourceFileLoader"


@pytest.mark.parametrize(
    ("name", "remark"), [("vstack", "signature is not one"), ("other", "does not have it")]
)
def test_an_unknown_version_is_left_alone(library, name, remark):
    library.write_text(f"def {name}(blocks, format='coo', dtype=None): return 'theirs'")
    with js.accelerate(min_entries=0) as usage:
        assert getattr(importlib.import_module("their_library"), name)([M, M]) == "theirs"
    assert remark in str(usage)
