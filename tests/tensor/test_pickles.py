"""Pickles that a release wrote open whole. A stored file never changes; a new layout adds one."""

import inspect
import io
import pickle
import re
from pathlib import Path

import numpy as np
import pytest

import jitsparse as js

from ..support import reference

STORED = sorted(Path(__file__).with_name("pickles").glob("*.pickle"))
LABELS, SCORES = js.Ids([[0, 2], [1], []]), np.array([[3, 2, 1], [3, 2, 1], [1, 2, 3]])


def samples():
    x = js.SparseTensor([[1, 0], [0, 2]], ["ab", "c"], [2, 300])
    report, other = (js.evaluate(LABELS, sign * SCORES, [1, 2]) for sign in (1, -1))
    return [
        x,
        x.to_value(),
        LABELS,
        js.Factors([[1.0]], [[2.0], [3.0]], [0.0, 0.5]),
        js.Convention.named("trec_eval", ties="first"),
        js.Evaluator(2).update(LABELS, SCORES),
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


def test_functions_pickle_by_public_name_and_released_names_still_open():
    assert b"_ops" not in pickle.dumps(js.segment_sum)
    assert pickle.loads(pickle.dumps(js.reorder)) is js.reorder
    assert pickle.loads(b"cjitsparse._ops.sort\nreorder\n.") is js.reorder
    assert pickle.loads(b"cjitsparse._tensor.convert\nas_sparse\n.") is js.as_sparse


@pytest.mark.parametrize("module", [js, js.io])
def test_the_source_of_every_public_name_can_be_shown(module):
    for name in module.__all__:
        assert re.search(rf"(class|def) {name}\b", inspect.getsource(getattr(module, name)))


def test_an_evaluator_of_tied_scores_from_the_first_release():
    """Its convention has fewer fields than today's, and its coverage holds chances."""
    stored = pickle.loads(Path(__file__).with_name("ties.pickle").read_bytes())
    new = js.Evaluator([1, 2], convention="sklearn")
    new.update(js.Ids([0, 3]), [[1, 1, 1, 0, 0], [0, 1, 1, 1, 2]])
    assert dict(stored.result()) == pytest.approx(dict(new.result()))
    assert stored.merge(new).result().n_rows == 4
