"""Tokens and hashed ids from text, and tensors from serialized bytes."""

from typing import Any, overload

from .._formats.inputs import as_int
from .._formats.read import is_sparse
from .._ops import strings as text
from .._ops.serialization import serialize
from .._tensor.tensor import SparseTensor, as_tensor
from .adapter import apply


def string_split(
    strings: Any, sep: str | bytes | None = None, *, skip_empty: bool = False
) -> SparseTensor:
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
    return as_tensor(text.string_split(strings, sep, skip_empty))


@overload
def hash_bucket(x: SparseTensor, num_buckets: int) -> SparseTensor: ...
@overload
def hash_bucket(x: object, num_buckets: int) -> Any: ...
def hash_bucket(x: Any, num_buckets: int) -> Any:
    """Replace each string by the int64 bucket that TensorFlow's ``to_hash_bucket_fast`` gives it.

    `x` is sparse or dense, and so is the result. A str is hashed as UTF-8, and an integer as its
    decimal digits. This needs the extra ``jitsparse[text]``.

    Examples
    --------
    >>> js.hash_bucket(js.string_split(["abc abcdefg"]), 1000).values.tolist()
    [385, 229]
    """
    count = as_int(num_buckets, "num_buckets", 1)
    if is_sparse(x):
        return apply(text.hash_values, x, count)
    return text.buckets(text.as_strings(x, "x"), count)[()]


def deserialize(blobs: Any) -> SparseTensor:
    """Rebuild a tensor from the three bytes of `serialize` or of TensorFlow.

    The bytes need not be trusted. Damage raises `ValueError`, no code is run, and memory stays in
    proportion to their length. Leading axes of `blobs` are read as in `deserialize_many`.

    Examples
    --------
    >>> js.deserialize(js.serialize(js.from_dense([0, 5]))).to_dense().tolist()
    [0, 5]
    """
    return as_tensor(serialize.deserialize(blobs))


def deserialize_many(blobs: Any) -> SparseTensor:
    """Rebuild the tensors in the rows of `blobs`, and `stack` them: `serialize_many` undone.

    The leading axes of `blobs` become those of the result. All rows must share a rank and a dtype.

    Examples
    --------
    >>> blobs = js.serialize_many(js.from_ragged([[3, 1], [], [7]]))
    >>> js.to_ragged(js.deserialize_many(blobs[::-1]))
    [[7], [], [3, 1]]
    """
    return deserialize(blobs)
