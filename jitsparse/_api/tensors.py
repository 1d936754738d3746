"""Making tensors, and putting their entries in order."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import scipy.sparse
from numpy.typing import ArrayLike

from .._formats.order import canonical, in_order
from .._formats.read import read_to_keep
from .._ops.tensors import dense, ragged
from .._ops.tensors import dicts as nested
from .._ops.tensors import frames as tables
from .._tensor.tensor import SparseTensor, as_tensor
from .adapter import apply, keeps_class


def as_sparse(x: Any) -> SparseTensor:
    """Return `x` as a `SparseTensor`, sharing the arrays of COO input.

    `x` is a `SparseTensor`, a SciPy array or matrix of any format, a sparse PyTorch tensor, a
    pydata/sparse array, or anything with ``indices``, ``values`` and ``dense_shape``, such as
    TensorFlow's. Every operation takes all of these as they are.

    Examples
    --------
    >>> js.as_sparse(scipy.sparse.eye_array(3, format="csr"))
    SparseTensor(shape=(3, 3), nnz=3, dtype=float64)
    """
    return x if isinstance(x, SparseTensor) else as_tensor(read_to_keep(x))


def from_scipy(m: Any) -> SparseTensor:
    """Return a SciPy array or matrix as a `SparseTensor`. COO is shared, not copied."""
    if not scipy.sparse.issparse(m):
        raise TypeError(f"m must be a SciPy sparse array or matrix, got {type(m).__name__}")
    return as_sparse(m)


def from_dense(a: ArrayLike) -> SparseTensor:
    """Return the entries of `a` that are not 0, False or an empty string, in row-major order.

    Examples
    --------
    >>> js.from_dense([[0, 7], [5, 0]]).indices.tolist()
    [[0, 1], [1, 0]]
    """
    return as_tensor(dense.from_dense(a))


def from_ragged(rows: Iterable[Any]) -> SparseTensor:
    """Return nested lists of uneven length as a tensor, each axis as long as its longest list.

    Every element is stored, zeros too. With no element at all the dtype is float64, as in NumPy.
    A ``tf.RaggedTensor`` works too, and so does a pandas, Polars or Arrow column of lists.

    Examples
    --------
    >>> x = js.from_ragged([[3, 1], [], [7]])
    >>> x.shape, x.indices.tolist()
    ((3, 2), [[0, 0], [0, 1], [2, 0]])
    """
    return as_tensor(ragged.read_ragged(rows, "rows"))


def from_frames(
    frames: Any,
    axes: Sequence[Hashable],
    values: Hashable | Sequence[Hashable] = None,
    *,
    categories: Mapping[Any, Any] | None = None,
    shared: Sequence[Sequence[Hashable]] | None = None,
    duplicates: str | None = None,
) -> tuple[Any, list[Any]]:
    """Turn pandas, Polars or Arrow tables with ids of any type into tensors of one shape.

    Parameters
    ----------
    frames : list of tables, or one
    axes : column names
        The columns of ids, one for each axis.
    values : column name, or a list with one for each frame, optional
        Where it is None, every entry is 1.
    categories : dict from axes to their ids, optional
        Fixes the ids of an axis and their order, as a trained model has them. Any other id raises.
    shared : list of groups of axes, optional
        The axes of a group are numbered alike, as with ``[("head", "tail")]``.
    duplicates : str, optional
        Sort the entries, and merge those with the same ids by this rule of `coalesce`.

    Returns
    -------
    tensors : list of SparseTensor, or one
        With an entry for each row of the frame, in order.
    categories : list of pandas.Index
        For each axis, the given ids or else those of all frames, sorted: i stands for ``ids[i]``.

    Examples
    --------
    >>> import pandas as pd
    >>> train = pd.DataFrame({"user": ["bo", "al"], "item": [30, 10], "rating": [4, 5]})
    >>> test = pd.DataFrame({"user": ["al"], "item": [20], "rating": [3]})
    >>> (train, test), (users, items) = js.from_frames([train, test], ("user", "item"), "rating")
    >>> test.to_dense().tolist(), list(users), list(items)
    ([[0, 3, 0], [0, 0, 0]], ['al', 'bo'], [10, 20, 30])
    """
    records, ids = tables.from_frames(frames, axes, values, categories, shared, duplicates)
    tensors = list(map(as_tensor, records))
    return tensors if isinstance(frames, list | tuple) else tensors[0], ids


def from_dicts(dicts: Any) -> tuple[Any, list[Any]]:
    """Turn ``{query: {document: value}}``, or a list of such dicts, into tensors of one shape.

    It returns what `from_frames` does: the tensors, and the sorted queries and documents.

    Examples
    --------
    >>> qrels, run = {"q": {"b": 1}}, {"q": {"b": 0.2, "a": 0.7}}
    >>> (labels, scores), (queries, documents) = js.from_dicts([qrels, run])
    >>> scores.to_dense().tolist(), list(documents)
    ([[0.7, 0.2]], ['a', 'b'])
    """
    records, ids = nested.from_dicts(dicts)
    tensors = list(map(as_tensor, records))
    return tensors if isinstance(dicts, list | tuple) else tensors[0], ids


@keeps_class
def reorder(x: Any) -> Any:
    """Sort the entries of `x` into row-major order. Repeats stay, in their order.

    Examples
    --------
    >>> x = js.SparseTensor([[1, 0], [0, 1], [1, 0]], [5, 7, 1], [2, 2])
    >>> js.reorder(x).values.tolist()
    [7, 5, 1]
    """
    return apply(in_order, x)


@keeps_class
def coalesce(x: Any, duplicates: str = "sum") -> Any:
    """Sort the entries of `x` into row-major order, and merge those that share an index.

    Parameters
    ----------
    x : sparse
    duplicates : {"sum", "max", "min", "mean", "first", "last", "error"}
        How repeats merge. A sum stays in the values' dtype: for bools it is an or, and one that
        integers of 8 or 16 bits cannot hold raises. The mean of integers is float64. Repeated
        strings need "first" or "last". Stored zeros are kept.

    Examples
    --------
    >>> x = js.SparseTensor([[1, 0], [0, 1], [1, 0]], [5, 7, 1], [2, 2])
    >>> js.coalesce(x).values.tolist(), js.coalesce(x, "last").values.tolist()
    ([7, 6], [7, 1])
    """
    return apply(canonical, x, duplicates)
