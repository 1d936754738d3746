"""Changing the shape of a sparse array, choosing its entries, joining and splitting."""

from collections.abc import Iterable, Sequence
from typing import Any, overload

from numpy.typing import ArrayLike

from .._formats.convert import Sparse
from .._formats.order import in_order
from .._formats.read import is_sparse, read, read_coo
from .._kernels.base.arrays import Array
from .._ops.arguments import as_iterable
from .._ops.structure import axes as reshaping
from .._ops.structure import empty_rows, indexing, join
from .._ops.structure import ids as id_columns
from .._ops.structure import split as splitting
from .._tensor.tensor import SparseTensor
from .adapter import Same, apply, in_class_of, keeps_class


@keeps_class
def reshape(x: Any, shape: ArrayLike) -> Any:
    """Give `x` another shape with as many cells, read row-major. One side may be -1.

    Examples
    --------
    >>> y = js.reshape(js.SparseTensor([[1, 0], [0, 2]], [5, 7], [2, 3]), [-1, 2])
    >>> y.shape, y.indices.tolist()
    ((3, 2), [[1, 1], [1, 0]])
    """
    return apply(reshaping.reshape, x, shape)


@keeps_class
def transpose(x: Any, axes: Sequence[int] | None = None) -> Any:
    """Permute the axes of `x`, by default into reverse. Entries are neither moved nor sorted.

    Examples
    --------
    >>> js.transpose(js.SparseTensor([[0, 2], [1, 0]], [5, 7], [2, 3])).to_dense().tolist()
    [[0, 7], [0, 0], [5, 0]]
    """
    return apply(reshaping.transpose, x, axes)


@keeps_class
def expand_dims(x: Any, axis: int) -> Any:
    """Insert an axis of size 1, which becomes axis `axis` of the result.

    Examples
    --------
    >>> js.expand_dims(js.SparseTensor([[1, 0]], [5], [2, 3]), -1).shape
    (2, 3, 1)
    """
    return apply(reshaping.expand_dims, x, axis)


@keeps_class
def resize(x: Any, shape: ArrayLike | None = None) -> Any:
    """Pad or clip the end of each axis. Entries keep their indices, or are dropped.

    With no `shape`, the result has the least one that holds every entry.

    Examples
    --------
    >>> x = js.SparseTensor([[1, 0], [0, 2]], [5, 7], [9, 9])
    >>> js.resize(x).shape, js.resize(x, (3, 2)).to_dense().tolist()
    ((2, 3), [[0, 0], [5, 0], [0, 0]])
    """
    return apply(reshaping.resize, x, shape)


@keeps_class
def retain(x: Any, mask: ArrayLike) -> Any:
    """Keep the entries of `x` for which `mask`, one bool an entry, is true.

    Examples
    --------
    >>> x = js.SparseTensor([0, 2, 3], [5, -1, 7], [4])
    >>> js.retain(x, x.values > 0).to_dense().tolist()
    [5, 0, 0, 7]
    """
    return apply(indexing.retain, x, mask)


@overload
def concat(
    xs: Iterable[SparseTensor], axis: int = 0, *, expand_nonconcat_dims: bool = False
) -> SparseTensor: ...
@overload
def concat(xs: Iterable[Same], axis: int = 0, *, expand_nonconcat_dims: bool = False) -> Same: ...
@overload
def concat(xs: Iterable[object], axis: int = 0, *, expand_nonconcat_dims: bool = False) -> Any: ...
def concat(xs: Iterable[Any], axis: int = 0, *, expand_nonconcat_dims: bool = False) -> Any:
    """Join tensors along `axis`. The entries of one follow those of the other, not sorted.

    The other axes must match, or with `expand_nonconcat_dims` take the largest size.

    Examples
    --------
    >>> x, y = js.from_dense([[1], [2]]), js.from_dense([[0, 3], [4, 0]])
    >>> js.concat([x, y], axis=1).to_dense().tolist()
    [[1, 0, 3], [2, 4, 0]]
    """
    first, records = _read_all(xs)
    return in_class_of(first, join.concat(records, axis, expand_nonconcat_dims))


@overload
def stack(xs: Iterable[SparseTensor]) -> SparseTensor: ...
@overload
def stack(xs: Iterable[object]) -> Any: ...
def stack(xs: Iterable[Any]) -> Any:
    """Join tensors along a new first axis. Each other axis takes the largest size.

    Examples
    --------
    >>> js.stack([js.from_dense([1]), js.from_dense([0, 2, 3])]).to_dense().tolist()
    [[1, 0, 0], [0, 2, 3]]
    """
    first, records = _read_all(xs)
    return in_class_of(first, join.stacked([read_coo(x).check() for x in records], "xs"))


def _read_all(xs: Any) -> tuple[Any, list[Sparse]]:
    """The first of `xs` as it came, and all of them as records."""
    if not (given := list(as_iterable(xs, "xs", "sparse arrays"))):
        raise ValueError("xs must hold at least one sparse array")
    return given[0], [read(x, f"xs[{i}]") for i, x in enumerate(given)]


@overload
def split(x: SparseTensor, sections: int, axis: int = 0) -> list[SparseTensor]: ...
@overload
def split(x: Same, sections: int, axis: int = 0) -> list[Same]: ...
@overload
def split(x: object, sections: int, axis: int = 0) -> list[Any]: ...
def split(x: Any, sections: int, axis: int = 0) -> list[Any]:
    """Cut `x` into `sections` parts along `axis`. If it does not divide, the first are longer.

    Examples
    --------
    >>> [part.to_dense().tolist() for part in js.split(js.from_dense([1, 0, 2, 3, 0]), 2)]
    [[1, 0, 2], [3, 0]]
    """
    record = read_coo(x)
    return [in_class_of(x, part, record) for part in splitting.split(record, sections, axis)]


@overload
def unstack(x: SparseTensor) -> list[SparseTensor]: ...
@overload
def unstack(x: object) -> list[Any]: ...
def unstack(x: Any) -> list[Any]:
    """Return ``x[0]``, ``x[1]`` and so on, the empty ones too.

    Examples
    --------
    >>> [row.to_dense().tolist() for row in js.unstack(js.from_dense([[0, 1], [0, 0]]))]
    [[0, 1], [0, 0]]
    """
    record = read_coo(x)
    return [in_class_of(x, row, record) for row in splitting.rows_of(record)]


@overload
def fill_empty_rows(x: SparseTensor, default_value: Any) -> tuple[SparseTensor, Array]: ...
@overload
def fill_empty_rows(x: Same, default_value: Any) -> tuple[Same, Array]: ...
@overload
def fill_empty_rows(x: object, default_value: Any) -> tuple[Any, Array]: ...
def fill_empty_rows(x: Any, default_value: Any) -> tuple[Any, Array]:
    """Store `default_value` at ``[row, 0, ...]`` in each row that has no entry.

    Returns
    -------
    filled : sparse
        Its entries are grouped by row, and keep their order within one.
    empty : (rows,) bools
        Which rows were empty.

    Examples
    --------
    >>> filled, empty = js.fill_empty_rows(js.from_ragged([[3, 1], [], [7]]), -1)
    >>> js.to_ragged(filled), empty.tolist()
    ([[3, 1], [-1], [7]], [False, True, False])
    """
    record = read_coo(x)
    filled, empty = empty_rows.fill_empty_rows(record, default_value)
    return in_class_of(x, filled, record), empty


@overload
def merge(
    ids: SparseTensor | Sequence[SparseTensor], values: object, vocab_size: int | Sequence[int]
) -> SparseTensor: ...
@overload
def merge(ids: object, values: object, vocab_size: int | Sequence[int]) -> Any: ...
def merge(ids: Any, values: Any, vocab_size: Any) -> Any:
    """Put each of `values` at its id, which replaces the last index. The result is sorted.

    Parameters
    ----------
    ids : sparse, or a list of them
        Holds ids as values. An id repeated in a row stays repeated. A list gives several axes.
    values : sparse or (nnz,) array
        With the indices of `ids`, in any order; or one value for each entry of `ids`.
    vocab_size : int, or one for each of `ids`

    Examples
    --------
    >>> ids, counts = js.from_ragged([[2, 0], [1]]), js.from_ragged([[5, 7], [9]])
    >>> js.merge(ids, counts, 3).to_dense().tolist()
    [[7, 0, 5], [0, 9, 0]]
    """
    is_list = isinstance(ids, list | tuple) and not is_sparse(ids) and any(map(is_sparse, ids))
    given = ids if is_list else [ids]
    merged = id_columns.merge(given, values, vocab_size)
    return in_class_of(given[0], in_order(merged), merged)
