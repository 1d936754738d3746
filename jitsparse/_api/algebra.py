"""Sums, products and reductions of sparse arrays."""

from collections.abc import Sequence
from typing import Any, overload

from .._formats.read import read
from .._kernels.base.arrays import Array
from .._ops.algebra import arithmetic
from .._ops.algebra import matmul as products
from .._ops.algebra import reduce as reductions
from .._tensor.tensor import SparseTensor
from .adapter import AnySciPy, Same, apply, in_class_of, keeps_class


@overload
def add(x: SparseTensor, y: SparseTensor, *, threshold: float = 0) -> SparseTensor: ...
@overload
def add(x: Same, y: AnySciPy | SparseTensor, *, threshold: float = 0) -> Same: ...
@overload
def add(x: object, y: object, *, threshold: float = 0) -> Any: ...
def add(x: Any, y: Any, *, threshold: float = 0) -> Any:
    """Return ``x + y``, for operands of one shape. It is dense if either of them is.

    A sparse sum is sorted and has no repeats. Where both operands have an entry, a sum whose
    magnitude is below `threshold` is dropped; by default even a sum of 0 stays stored.

    Examples
    --------
    >>> x, y = js.from_dense([1, 0, 2]), js.from_dense([-1, 5, 2])
    >>> js.add(x, y).values.tolist(), js.add(x, y, threshold=1).values.tolist()
    ([0, 5, 4], [5, 4])
    """
    return in_class_of(x, arithmetic.add(x, y, threshold))


def matmul(a: Any, b: Any) -> Array:
    """Return ``a @ b`` as a dense array, where one of the two is sparse.

    `b` is a vector or a matrix, and `a` has any rank. The dtype is NumPy's, and floats add up in
    float64. Cells with no entry are skipped, so they do not make NaN of an infinity.

    Examples
    --------
    >>> x = js.SparseTensor([[1, 0], [0, 1]], [5, 7], [2, 2])
    >>> js.matmul(x, [1, 10]).tolist(), js.matmul([[1, 10]], x).tolist()
    ([70, 5], [[50, 7]])
    """
    return products.matmul(a, b)


def reduce(
    x: Any,
    op: str,
    axis: int | Sequence[int] | None = None,
    *,
    keepdims: bool = False,
    sparse: bool = False,
) -> Any:
    """Reduce the stored entries of `x` over some axes. Cells with no entry take no part.

    Each repeat of an index counts as an entry of its own; `coalesce` merges them first.

    Parameters
    ----------
    x : sparse
    op : str
        As in `segment_reduce`, which also gives the dtypes and what an empty result holds. first
        and last go by row-major order. argmax and argmin give the index along `axis`, the lowest
        of a tie; over several axes, the flat index in them.
    axis : int or integers, optional
        By default all axes.
    keepdims : bool
        Keep the reduced axes, with size 1.
    sparse : bool
        Return a sorted tensor with an entry wherever `x` has any, in place of a dense array.

    Examples
    --------
    >>> x = js.SparseTensor([[0, 2], [2, 1], [0, 0]], [-2, 7, -3], [3, 3])
    >>> js.reduce(x, "max", axis=1).tolist(), js.reduce(x, "argmax", axis=1).tolist()
    ([-2, 0, 7], [2, -1, 1])
    """
    result = reductions.reduce(x, op, axis, keepdims, sparse)
    return in_class_of(x, result, read(x)) if sparse else result


@keeps_class
def softmax(x: Any) -> Any:
    """Normalise the stored entries along the last axis, leaving each in its place.

    Cells with no entry take no part, and each repeat of an index counts as an entry of its own.

    Examples
    --------
    >>> js.softmax(js.SparseTensor([[1, 0], [0, 0], [0, 2]], [5, 0, 0], [2, 3])).values.tolist()
    [1.0, 0.5, 0.5]
    """
    return apply(reductions.softmax, x)
