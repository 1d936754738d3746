"""The plots and the tensor's HTML."""

import base64
import re
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pytest
import scipy.sparse

import jitsparse as js

from .support import processes


@pytest.fixture(autouse=True)
def _draw_and_close():
    yield
    for number in plt.get_fignums():
        plt.figure(number).canvas.draw()
    plt.close("all")


def picture(ax):
    return ax.images[0].get_array().filled(0)


def test_spy_of_a_small_tensor_is_exact():
    x = js.SparseTensor([[0, 5, 2], [1, 0, 0], [0, 1, 2]], ["a", "b", ""], [2, 6, 3])
    _, ax = plt.subplots()
    assert js.plot.spy(x, ax=ax) is ax
    assert picture(ax).tolist() == [[0, 0, 2], [1, 0, 0]]
    assert picture(js.plot.spy(js.from_dense([0, 1, 0]))).tolist() == [[0, 1, 0]]


@pytest.mark.parametrize("side", [10**9, 2**31 - 1, 2**63 - 1])
def test_huge_sides(side):
    x = js.SparseTensor([[0, side - 1], [side - 1, 0], [side - 1, 1]], [1, 1, 1], [side, side])
    counts = picture(js.plot.spy(x))
    assert (counts[0, -1], counts[-1, 0], counts.sum()) == (1, 2, 3)
    assert [bar.get_height() for bar in js.plot.row_lengths(x).patches] == [float(side - 2), 1, 1]
    assert f"{side:,} × {side:,}" in x._repr_html_()


def test_spy_counts_every_entry_of_many():
    rows, columns = np.random.default_rng(0).integers(10**6, size=(2, 5_000_000), dtype=np.int32)
    x = js.SparseTensor.from_coords((rows, columns), rows, (10**6, 10**6))
    assert picture(js.plot.spy(x)).sum() == x.nnz


@pytest.mark.parametrize("shape", [(0, 0), (3, 0), (2, 2)])
def test_no_entries(shape):
    x = js.SparseTensor([], [], shape)
    assert picture(js.plot.spy(x)).sum() == 0
    assert js.plot.row_lengths(x).patches[0].get_height() == shape[0]
    assert ">0<" in x._repr_html_()


def test_long_rows_are_grouped_by_doubling():
    ax = js.plot.row_lengths(scipy.sparse.csr_array(np.tri(41, k=-1)))
    bars = zip(ax.get_xticklabels(), ax.patches, strict=True)
    heights = {label.get_text(): bar.get_height() for label, bar in bars}
    assert (heights["0"], heights["2 to 3"], heights["32 to 63"]) == (1, 2, 9)


def test_metrics_at_k_keeps_names_as_text():
    labels, names = js.Ids([0, 1, 2]), [r"$\nonsense{$", "_private"]
    reports = {name: js.evaluate(labels, [[3, 2, 1]] * 3, [1, 3]) for name in names}
    ax = js.plot.metrics_at_k(reports, metrics="recall")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == names
    assert ax.lines[1].get_xydata().tolist() == [[1, 1 / 3], [3, 1]]
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == reports[names[0]].interval("recall@1")
    panels = js.plot.metrics_at_k(list(reports.values())).figure.axes
    assert [(x.get_ylabel(), len(x.lines)) for x in panels] == [
        ("precision", 2),
        ("recall", 2),
        ("ndcg", 2),
    ]
    panels[0].clear()
    assert len(js.plot.metrics_at_k(list(reports.values()), ax=panels[0]).lines) == 6
    with pytest.raises(ValueError, match="must be one of"):
        js.plot.metrics_at_k(reports, metrics="psp")
    with pytest.raises(TypeError, match="Report"):
        js.plot.metrics_at_k({"a": 0.5})


def facts(x):
    table = ElementTree.fromstring(re.sub("<img.*?>", "", x._repr_html_()))
    return {name.text: fact.text for name, fact in table[1:]}


def test_html():
    x = js.SparseTensor([[1, 0], [0, 3]], ["<script>", "&"], [2, 4])
    assert facts(x) == {
        "shape": "2 × 4",
        "dtype": "object",
        "entries": "2",
        "density": "25%",
        "memory": "32 bytes, and the strings",
        "order": "unsorted",
        "values": "'<script>', '&'",
    }
    assert facts(js.reorder(x))["order"] == "sorted, no repeats"
    svg = base64.b64decode(re.search('base64,(.*?)"', x._repr_html_())[1]).decode()
    assert re.findall(r"M(\d) (\d)", svg) == [("3", "0"), ("0", "1")]


def test_html_claims_no_order_that_it_has_not_seen():
    indices = np.arange(10**6)
    indices[-1] = -5
    x = js.SparseTensor.from_coords([indices], indices, [10**6], validate=False)
    assert facts(x)["order"] == "not checked"


def test_extras_are_named_and_not_needed_for_html():
    script = """
        import sys
        sys.modules.update(matplotlib=None, dask=None)
        assert "<img" in js.SparseTensor([0], [1], [1])._repr_html_()
        for name in "plot", "dask":
            try:
                getattr(js, name)
            except ImportError as error:
                print(str(error).split()[-1])
    """
    assert processes.run(script).split() == ["jitsparse[plot]", "jitsparse[dask]"]
