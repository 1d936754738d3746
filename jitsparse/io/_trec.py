"""TREC's text files of relevance judgements and of runs."""

import bz2
import codecs
import gzip
import lzma
import math
import re
import zlib
from collections.abc import Callable
from typing import Any

import numpy as np

from .._formats.extras import import_extra
from .._tensor.functions import from_frames
from .files.paths import Path, as_path, open_to_read

_QRELS = "topic", "iteration", "doc", "grade"
_RUN = "topic", "Q0", "doc", "rank", "score", "tag"
_PACKED: dict[bytes, Callable[[bytes], bytes]] = {
    rb"\x1f\x8b": gzip.decompress,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.decompress,  # A topic too might start with "BZh".
    rb"\xfd7zXZ\x00": lzma.decompress,
}


def read_trec(qrels: Path, run: Path) -> tuple[Any, list[Any]]:
    """Read judgements and a run as `from_frames` returns them: (labels, scores), (topics, docs).

    Ids are text as written, so "01" is not "1", and they are numbered in the order in which
    trec_eval sorts them. Fields are parted by spaces or tabs, and blank lines are passed over.
    A file is UTF-8, or UTF-16 with a byte-order mark. It needs pandas.

    Parameters
    ----------
    qrels : path or URL
        Lines of ``topic iteration doc grade``; plain, or packed by gzip, bzip2 or xz.
    run : path or URL
        Likewise, lines of ``topic Q0 doc rank score tag``. As in trec_eval, the rank is not used.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("qrels").write_text("7 0 b 1")
    >>> _ = Path("run").write_text("7 Q0 a 1 0.9 mine\\n7 Q0 b 2 0.4 mine")
    >>> (labels, scores), (topics, docs) = js.io.read_trec("qrels", "run")
    >>> js.evaluate(labels, scores, None, convention="trec_eval")["map"], list(docs)
    (0.5, ['a', 'b'])
    """
    paths = as_path(qrels, "qrels"), as_path(run, "run")
    labels, scores = _table(paths[0], _QRELS, "grade"), _table(paths[1], _RUN, "score")
    if ((grades := labels["grade"]).abs() < 2**53).all() and (grades % 1 == 0).all():
        labels["grade"] = grades.astype(np.int64)
    return from_frames([labels, scores], ("topic", "doc"), ["grade", "score"])


def _table(path: str, fields: tuple[str, ...], value: str) -> Any:
    """Split as bytes, since only ASCII's white space parts fields. No sign quotes or comments."""
    pd, at = import_extra("pandas", "pandas"), fields.index(value)
    topics, docs, values = [], [], []
    for number, line in enumerate(_content(path).splitlines(), 1):
        # Files that were joined have a mark at the start of each.
        if not (found := line.removeprefix(codecs.BOM_UTF8).split()):
            continue
        try:
            if len(found) != len(fields):
                raise ValueError(f"it has {len(found)} fields, not the {len(fields)} of {fields}")
            topics.append(found[0].decode())
            docs.append(found[2].decode())
            values.append(float(found[at]))
            if math.isnan(values[-1]):
                raise ValueError(f"its {value} is NaN")
        except ValueError as error:
            raise ValueError(f"cannot read {path}, line {number}: {error}") from None
    ids = {"topic": pd.Series(topics, dtype=str), "doc": pd.Series(docs, dtype=str)}
    return pd.DataFrame(ids | {value: np.array(values, np.float64)})


def _content(path: str) -> bytes:
    """The file unpacked, and in UTF-8."""
    with open_to_read(path) as file:
        content = file.read()
    try:
        for signature, unpack in _PACKED.items():
            if re.match(signature, content):
                content = unpack(content)
        if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            return content.decode("utf-16").encode()
    except (EOFError, OSError, ValueError, lzma.LZMAError, zlib.error) as error:
        raise ValueError(f"{path} is damaged or cut short: {error}") from None
    return content
