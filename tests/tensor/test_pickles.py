"""Pickles that a release wrote open whole. A stored file never changes; a new layout adds one."""

import inspect
import io
import pickle
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

import jitsparse as js

from ..support import reference

STORED = sorted(Path(__file__).with_name("pickles").glob("*.pickle"))
LABELS, SCORES = js.Ids([[0, 2], [1], []]), np.array([[3, 2, 1], [3, 2, 1], [1, 2, 3]])


def released(name="default", **changes):
    """The rules of the first release."""
    lenient = {"unknown_labels": "miss", "excluded_labels": "miss", "nothing_judged": "recall"}
    rules = {"ties": "first", "tied_precision": "average", "repeated_scores": "add"}
    return js.Convention.named(name, **lenient | rules | changes)


def samples():
    x = js.SparseTensor([[1, 0], [0, 2]], ["ab", "c"], [2, 300])
    report, other = (
        js.evaluate(LABELS, sign * SCORES, [1, 2], convention=released()) for sign in (1, -1)
    )
    return [
        x,
        x.to_value(),
        LABELS,
        js.Factors([[1.0]], [[2.0], [3.0]], [0.0, 0.5]),
        released("trec_eval"),
        js.Evaluator(2, convention=released()).update(LABELS, SCORES),
        report,
        js.compare(report, other),
        js.top_k(SCORES, 2),
        js.io.FixedLenFeature([2], np.int64, [1, 2]),
        js.io.FixedLenSequenceFeature([], np.float32, True),
        js.io.VarLenFeature(str),
        js.io.SparseFeature(["i", "j"], "v", bytes, [3, 4]),
    ]


def contents(x):
    match x:
        case js.SparseTensor():
            return x.shape, reference.entries(x)
        case js.Evaluator():
            return contents(x.update(LABELS, -SCORES).result())
        case js.Report():
            return dict(x), dict(x.per_row), x.n_skipped, x.convention, x.interval("recall@2")
        case js.Comparison():
            return dict(x)
    return repr(x)


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_stored_pickles_open(path):
    for stored, new in zip(pickle.loads(path.read_bytes()), samples(), strict=True):
        assert type(stored) is type(new)
        np.testing.assert_equal(contents(stored), contents(new))


def test_pickles_name_only_public_modules():
    modules = set()

    class Reader(pickle.Unpickler):
        def find_class(self, module, name):
            modules.add(module)
            return super().find_class(module, name)

    Reader(io.BytesIO(pickle.dumps(samples()))).load()
    assert {name for name in modules if "jitsparse" in name} == {"jitsparse", "jitsparse.io"}


def test_a_stored_pattern_opens():
    stored = pickle.loads(Path(__file__).with_name("pattern.pickle").read_bytes())
    assert stored.assemble([5, 7, 1]).toarray().tolist() == [[0, 7], [6, 0]]


def test_functions_pickle_by_public_name():
    assert b"_ops" not in pickle.dumps(js.segment_sum)
    assert pickle.loads(pickle.dumps(js.reorder)) is js.reorder
    assert b"_metrics" not in pickle.dumps(js.evaluate)


@pytest.mark.parametrize("release", ["first", "second"])
def test_every_function_that_a_release_pickled_opens_in_a_new_process(release):
    path = Path(__file__).with_name("functions") / f"{release}.pickle"
    code = f"""
        import operator, pickle, sys
        stored = pickle.loads(open({str(path)!r}, "rb").read())
        assert len(stored) > 50
        for name, function in stored.items():
            assert function is operator.attrgetter(name)(sys.modules["jitsparse"]), name
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(code)], check=True)


def test_no_former_module_hides_one_that_exists():
    for package, names in js._pickles._FORMER_MODULES.items():
        for name in names.split():
            path = Path(js.__file__).parents[1].joinpath(*f"{package}.{name}".split("."))
            assert not path.exists()
            assert not path.with_suffix(".py").exists()


def test_metrics_and_io_wait_for_their_first_use():
    code = """
        import sys, jitsparse as js
        assert {"evaluate", "io", "plot", "dask", "torch"} <= set(dir(js))
        assert not {"jitsparse._metrics", "jitsparse.io"} & set(sys.modules)
        from jitsparse import *
        assert evaluate is js.evaluate and js.io.read_batches
    """
    subprocess.run([sys.executable, "-c", textwrap.dedent(code)], check=True)


@pytest.mark.parametrize("module", [js, js.io])
def test_the_source_of_every_public_name_can_be_shown(module):
    for name in module.__all__:
        assert re.search(rf"(class|def) {name}\b", inspect.getsource(getattr(module, name)))


def test_an_evaluator_of_tied_scores_from_the_first_release():
    """Its convention has fewer fields than today's, and its coverage holds chances."""
    stored = pickle.loads(Path(__file__).with_name("ties.pickle").read_bytes())
    new = js.Evaluator([1, 2], convention=js.Convention.named("sklearn", tied_precision="average"))
    new.update(js.Ids([0, 3]), [[1, 1, 1, 0, 0], [0, 1, 1, 1, 2]])
    assert dict(stored.result()) == pytest.approx(dict(new.result()))
    assert stored.merge(new).result().n_rows == 4


# Each file in evaluators/ was written by a release. For each convention it holds the convention,
# an evaluator that was given TIED, its report and values, and the values that the release gave
# after one more of BATCHES, or None where it refused that batch.
TIED = js.Ids([[0], [1]]), np.array([[7.0, 7, 7, 7], [1, 2, 2, 0]])
BATCHES = {
    "ties": TIED,
    "unknown": (js.Ids([[0, 4]]), np.array([[4.0, 3, 2, 1]])),
    "excluded": (js.Ids([[0, 1]]), np.array([[4.0, 3, 2, 1]]), js.Ids([[0]])),
    "repeated": (js.Ids([[0]]), js.SparseTensor([[0, 0], [0, 1], [0, 1]], [3.0, 2, 2], [1, 4])),
}


def from_release(release, name):
    path = Path(__file__).with_name("evaluators") / f"{release}.pickle"
    return pickle.loads(path.read_bytes())[name]


@pytest.mark.parametrize("name", ["default", "tensorflow", "trec_eval", "implicit", "sklearn"])
@pytest.mark.parametrize("release", ["first", "second"])
def test_stored_evaluators_keep_their_rules(release, name):
    stored = from_release(release, name)
    anew = js.evaluate(*TIED, [1, 4], convention=stored["convention"])
    for report in stored["report"], stored["evaluator"].result(), anew:
        assert dict(report) == pytest.approx(stored["values"])
        assert report.convention == stored["convention"]
    for key, expected in stored["after"].items():
        evaluator = pickle.loads(pickle.dumps(stored["evaluator"]))
        if expected is None:
            with pytest.raises(ValueError, match="more than once"):
                evaluator.update(*BATCHES[key])
        else:
            assert dict(evaluator.update(*BATCHES[key]).result()) == pytest.approx(expected), key


@pytest.mark.parametrize("release", ["first", "second"])
def test_stored_results_join_new_ones_only_under_the_same_rule_for_ties(release):
    stored = from_release(release, "default")
    with pytest.raises(ValueError, match="ties='first'"):
        js.Evaluator([1, 4]).merge(stored["evaluator"])
    new = js.Evaluator([1, 4], ties="first").update(*TIED)
    assert js.compare(stored["report"], new.result())["recall@1"].difference == 0
    assert new.merge(stored["evaluator"]).result()["recall@1"] == 1


def test_a_stored_bpref_with_nothing_judged_keeps_its_value_and_its_note():
    stored = from_release("second", "bpref")
    for report in stored["report"], stored["evaluator"].result():
        assert dict(report) == stored["values"]
        assert "bpref is mere recall" in report.notes[-1]
