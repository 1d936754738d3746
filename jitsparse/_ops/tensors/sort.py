"""Sorting entries and merging repeats."""

from ..._formats.order import canonical, in_order
from ..._formats.scipy_write import scipy_in_scipy_out
from ..._tensor.tensor import SparseTensor


@scipy_in_scipy_out
def reorder(x: SparseTensor) -> SparseTensor:
    """Sort the entries of `x` into row-major order. Repeats stay, in their order.

    Examples
    --------
    >>> x = js.SparseTensor([[1, 0], [0, 1], [1, 0]], [5, 7, 1], [2, 2])
    >>> js.reorder(x).values.tolist()
    [7, 5, 1]
    """
    return in_order(x)


@scipy_in_scipy_out
def coalesce(x: SparseTensor, duplicates: str = "sum") -> SparseTensor:
    """Sort the entries of `x` into row-major order, and merge those that share an index.

    Parameters
    ----------
    x : sparse
    duplicates : {"sum", "max", "min", "mean", "first", "last", "error"}
        How repeats merge. A sum stays in the values' dtype, and for bools it is an or. The mean
        of integers is float64. Repeated strings need "first" or "last". Stored zeros are kept.

    Examples
    --------
    >>> x = js.SparseTensor([[1, 0], [0, 1], [1, 0]], [5, 7, 1], [2, 2])
    >>> js.coalesce(x).values.tolist(), js.coalesce(x, "last").values.tolist()
    ([7, 6], [7, 1])
    """
    return canonical(x, duplicates)
