"""From text to tokens, and from tokens to ids."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._formats.extras import import_extra
from .._formats.inputs import as_array, as_fill, as_int, check_rows
from .._formats.read import is_sparse, read_coo
from .._kernels.base.arrays import Array, index_dtype
from .._kernels.base.coo import Coo
from .._kernels.base.coords import Order
from .._kernels.base.offsets import number_lists

# TensorFlow splits at ASCII whitespace alone, and `str.split` at all that Unicode has.
_WORD = re.compile(r"\S+", re.ASCII)


def string_split(strings: Any, sep: str | bytes | None = None, *, skip_empty: bool = False) -> Coo:
    """Split strings into tokens, which lie along a new last axis as long as the most of them.

    Parameters
    ----------
    strings : str or bytes, or an array of any shape of them
    sep : str or bytes, optional
        The whole of it is one separator. With None or "", runs of ASCII whitespace separate, and
        no token is empty.
    skip_empty : bool
        Drop empty tokens, and close the gaps.

    Examples
    --------
    >>> js.string_split(["a b", "", "c"]).to_dense().tolist()
    [['a', 'b'], ['', ''], ['c', '']]
    >>> js.to_ragged(js.string_split(["a,,b"], ",", skip_empty=True))
    [['a', 'b']]
    """
    array = as_strings(strings, "strings")
    if array.dtype != object and array.size:
        raise TypeError(f"strings must hold str or bytes, got dtype {array.dtype}")
    separator = as_fill(sep, "sep", np.dtype(object), array).item() or None
    texts = array.ravel().tolist()
    if separator is None and texts and isinstance(texts[0], str):
        rows: Iterable[list[Any]] = map(_words, texts)
    else:
        rows = (text.split(separator) for text in texts)
    if skip_empty:
        rows = (list(filter(None, row)) for row in rows)

    # Each row's list is let go at once: a million live lists would keep the collector busy.
    tokens: list[Any] = []
    ends = [0]
    for row in rows:
        tokens += row
        ends.append(len(tokens))
    lengths = np.diff(ends)
    shape = (*array.shape, int(lengths.max(initial=0)))
    owners, places = number_lists(lengths, index_dtype(max(array.size, shape[-1])))
    leading = np.unravel_index(owners, array.shape) if array.ndim > 1 else [owners] * array.ndim
    coords = (axis.astype(index_dtype(max(shape)), copy=False) for axis in (*leading, places))
    values = np.fromiter(tokens, object, len(tokens))
    return Coo(coords, values, shape, Order.CANONICAL)


def _words(text: str) -> list[str]:
    # The plain split is several times faster, and of all whitespace only the space is printable.
    return text.split() if text.isprintable() else _WORD.findall(text)


def as_strings(x: Any, name: str) -> Array:
    """As `as_array`, but a list never passes through an array as wide as its longest string."""
    if isinstance(x, list | tuple):
        check_rows(x, name)
        x = np.array(x, object)
    return as_array(x, name)


def hash_bucket(x: Any, num_buckets: int) -> Coo | Array:
    """Replace each string by the int64 bucket that TensorFlow's ``to_hash_bucket_fast`` gives it.

    `x` is sparse or dense, and so is the result. A str is hashed as UTF-8, and an integer as its
    decimal digits. This needs the extra ``jitsparse[text]``.

    Examples
    --------
    >>> js.hash_bucket(js.string_split(["abc abcdefg"]), 1000).values.tolist()
    [385, 229]
    """
    count = as_int(num_buckets, "num_buckets", 1)
    if not is_sparse(x):
        return _buckets(as_strings(x, "x"), count)[()]
    x = read_coo(x)
    return x.with_values(_buckets(x.values, count))


def _buckets(values: Array, count: int) -> Array:
    if values.dtype.kind not in "Oiu" and values.size:
        raise TypeError(f"x must hold strings or integers, got dtype {values.dtype}")
    fingerprint, texts = import_extra("farmhash", "text").Fingerprint64, values.ravel().tolist()
    hashes = map(fingerprint, texts if values.dtype == object else map(str, texts))
    remainders = np.fromiter(hashes, np.uint64, len(texts)) % np.uint64(count)
    return remainders.view(np.int64).reshape(values.shape)
