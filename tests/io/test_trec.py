"""TREC files, as people save them."""

import bz2
import codecs
import gzip
import lzma

import numpy as np
import pytest

import jitsparse as js

DOCS = ['"a', 'b"', '"a"', "a", "#1", "0001", "1", "NA", "1e3", "é\u00a0x", "c\u2028d", "'", "\\"]
QRELS = "".join(f"07 0 {doc} {i % 3 - 1}\n" for i, doc in enumerate(DOCS))
RUN = "".join(f"7 Q0 {doc} {i} {i / 4} mine\n" for i, doc in enumerate(DOCS))
SAVED = {
    "plain": str.encode,
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "padded": lambda text: text.replace(" ", " \t ").replace("\n", " \n ").encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "no last line end": lambda text: text[:-1].encode(),
    "blank lines": lambda text: ("\n" + text.replace("\n", "\n\n \r\n")).encode(),
    "marked": lambda text: text.encode("utf-8-sig"),
    "marked and joined": lambda text: text.replace("\n", "\n\ufeff").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "gzip": lambda text: gzip.compress(codecs.BOM_UTF8 + text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
}


def read(folder, qrels, run):
    (folder / "qrels").write_bytes(qrels)
    (folder / "run").write_bytes(run)
    return js.io.read_trec(folder / "qrels", str(folder / "run"))


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_ids_are_text_as_written(save, tmp_path):
    (labels, scores), (topics, docs) = read(tmp_path, save(QRELS), save(RUN))
    assert (list(topics), list(docs)) == (["07", "7"], sorted(DOCS, key=str.encode))
    for row, x in enumerate([labels, scores]):
        assert x.indices.tolist() == [[row, list(docs).index(doc)] for doc in DOCS]
    assert labels.values.tolist() == [i % 3 - 1 for i in range(len(DOCS))]
    assert scores.values.tolist() == [i / 4 for i in range(len(DOCS))]
    assert (labels.dtype, scores.dtype) == (np.int64, np.float64)


def test_fractional_grades_and_an_empty_run(tmp_path):
    (labels, scores), _ = read(tmp_path, b"1 0 a 0.5", b"\n")
    assert (labels.values.tolist(), scores.nnz, scores.shape) == ([0.5], 0, (1, 1))


@pytest.mark.parametrize(
    ("qrels", "run", "message"),
    [
        (b"1 0 a 1\r\n\r\n1 0 b\r\n", b"", "qrels, line 3: it has 3 fields, not the 4"),
        (b"", b"1 Q0 a 1 0.5 x\n1 Q0 b 2 0.4", "run, line 2: it has 5 fields, not the 6"),
        (b"", b"1 Q0 my doc 1 0.5 x", "run, line 1: it has 7 fields"),
        (b"topic iteration doc grade", b"", "qrels, line 1.*grade"),
        (b"", b"1 Q0 a 1 nan x", "run, line 1: its score is NaN"),
        (b"1 0 \xe9 1", b"", "qrels, line 1.*utf-8"),
        *((b"", SAVED[name](RUN)[:-9], "run is damaged") for name in ("gzip", "bzip2", "xz")),
    ],
    ids=range(9),
)
def test_a_bad_line_is_named(qrels, run, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, qrels, run)
