"""The examples in the docstrings, the README and the docs run, and print what they show."""

import doctest
import importlib
import pkgutil
import pydoc
import re
import runpy
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse

import jitsparse as js
from jitsparse._runtime import threads

ROOT = Path(__file__).parents[1]
MODULES = [js.__name__] + [
    f"jitsparse.{module.name}"
    for module in pkgutil.iter_modules(js.__path__)
    if module.name[0] != "_" and (module.name != "torch" or find_spec("torch"))
]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in map(importlib.import_module, MODULES)
    for name in getattr(module, "__all__", ())
}


def assert_passes(examples):
    if any("torch" in example.source for example in examples.examples):
        pytest.importorskip("torch")
    output = []
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    assert runner.run(examples, out=output.append).failed == 0, "".join(output)


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[pytest.mark.slow] * x.endswith("precompile")) for x in PUBLIC]
)
def test_docstring(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # The example of `set_num_threads` would count as a choice for the rest of the tests.
    monkeypatch.setattr(threads, "_is_chosen", threads._is_chosen)
    own = doctest.DocTestParser().get_examples(PUBLIC[name].__doc__)
    assert any(doctest.SKIP not in example.options for example in own), "it needs an example"
    names = {"js": js, "np": np, "scipy": scipy}
    for examples in doctest.DocTestFinder().find(PUBLIC[name], name, module=False, globs=names):
        assert_passes(examples)


@pytest.mark.parametrize("name", PUBLIC)
def test_help_is_readable(name):
    text = pydoc.render_doc(PUBLIC[name], renderer=pydoc.plaintext).partition("Data and other")[0]
    assert not re.search(r"numpy\._typing|partialmethod|\(.*: (Any|int|str)\b.*\)", text)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text("utf-8").replace("\n```", "\n\n```")  # A fence is not expected output.
    assert_passes(doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0))


def test_the_api_page_is_current_and_complete():
    pytest.importorskip("torch")
    page = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert page == runpy.run_path(ROOT / "docs" / "api.py")["render"](), "run python docs/api.py"
    listed = re.findall(r"^- `([\w.]+)", page, re.MULTILINE)
    assert sorted(f"jitsparse.{name}" for name in listed) == sorted(PUBLIC)
