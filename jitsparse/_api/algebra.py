"""Sums, products and reductions of sparse arrays."""

from collections.abc import Sequence
from typing import Any, overload

import numpy as np

from .._formats.read import is_sparse, read
from .._ops.algebra import arithmetic, statistics
from .._ops.algebra import matmul as products
from .._ops.algebra import reduce as reductions
from .._tensor.tensor import SparseTensor
from .adapter import AnySciPy, Same, apply, first_sparse, in_class_of, keeps_class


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


def multiply(x: Any, y: Any) -> Any:
    """Return ``x * y``, cell by cell, as a sparse array.

    Of two sparse operands, which must have one shape, repeats add up first and absent cells are 0.
    The result is sorted and stores no zeros. A dense operand, or a scalar, must broadcast to the
    shape of the sparse one, whose entries it scales.

    Examples
    --------
    >>> x, y = js.from_dense([[1, 0], [2, 3]]), js.from_dense([[0, 5], [4, 0]])
    >>> js.multiply(x, y).values.tolist(), js.multiply(x, [10, 100]).values.tolist()
    ([8], [10, 20, 300])
    """
    result, first = arithmetic.multiply(x, y), first_sparse(x, y)
    return in_class_of(first, result, None if is_sparse(x) and is_sparse(y) else read(first))


def maximum(x: Any, y: Any) -> Any:
    """Return the greater of `x` and `y` in each cell, as NumPy would on the dense arrays.

    Of two sparse operands, or of one and a scalar of at most 0, the result is sparse, sorted and
    without zeros. Otherwise it is dense.

    Examples
    --------
    >>> js.maximum(js.from_dense([-1, 0, 2]), js.from_dense([0, 5, 1])).to_dense().tolist()
    [0, 5, 2]
    """
    return in_class_of(first_sparse(x, y), arithmetic.extreme(np.maximum, x, y))


def minimum(x: Any, y: Any) -> Any:
    """Return the lesser of `x` and `y` in each cell. See `maximum`."""
    return in_class_of(first_sparse(x, y), arithmetic.extreme(np.minimum, x, y))


def matmul(a: Any, b: Any, *, mask: Any = None) -> Any:
    """Return ``a @ b``: dense if one operand is dense, and sparse if both are sparse.

    `b` is a vector or a matrix, and `a` has any rank. The dtype is NumPy's, and floats add up in
    float64. Cells with no entry are skipped, so they do not make NaN of an infinity. As in SciPy,
    a product of two sparse operands drops sums of 0, and its rows may be unsorted. A sum that a
    result of 8-bit or 16-bit integers cannot hold raises.

    Parameters
    ----------
    a, b : sparse or dense
    mask : sparse, optional
        Compute only its stored positions, whatever their values; the result is sparse and sorted.
        Both operands may then be dense. If either is, a sum of 0 stays stored.

    Examples
    --------
    >>> x = js.SparseTensor([[1, 0], [0, 1]], [5, 7], [2, 2])
    >>> js.matmul(x, [1, 10]).tolist(), js.matmul(x, x).to_dense().tolist()
    ([70, 5], [[35, 0], [0, 35]])
    >>> js.matmul([[1], [2]], [[3, 4]], mask=x).values.tolist()
    [4, 6]
    """
    result = products.matmul(a, b, mask)
    if type(result) is np.ndarray:
        return result
    source = None if mask is None else read(mask, "mask")
    return in_class_of(first_sparse(a, b, mask), result, source, sort=False)


@keeps_class
def normalize(x: Any, norm: str = "l2", axis: int = -1) -> Any:
    """Divide each line along `axis` by its norm: "l1", "l2" or "max", the greatest magnitude.

    Repeats add up first, and a line of zeros stays so. Integers and bools become float64.

    Examples
    --------
    >>> js.normalize(js.from_dense([[3, 0, -4], [0, 0, 0]])).values.tolist()
    [0.6, -0.8]
    """
    return apply(statistics.normalize, x, norm, axis)


def reduce(
    x: Any,
    op: str,
    axis: int | Sequence[int] | None = None,
    *,
    keepdims: bool = False,
    sparse: bool = False,
    zeros: bool = False,
    ddof: float = 0,
) -> Any:
    """Reduce `x` over some axes: its stored entries, or with `zeros` all its cells.

    By default cells with no entry take no part, and each repeat counts as an entry of its own.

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
    zeros : bool
        Give NumPy's answer on the dense array: repeats add up first, and absent cells count as 0.
        For sum, mean, var, std, max, min, argmax and argmin.
    ddof : number
        For var and std, as in NumPy: the divisor is the count less `ddof`.

    Examples
    --------
    >>> x = js.SparseTensor([[0, 2], [2, 1], [0, 0]], [-2, 7, -3], [3, 3])
    >>> js.reduce(x, "max", axis=1).tolist(), js.reduce(x, "argmax", axis=1).tolist()
    ([-2, 0, 7], [2, -1, 1])
    >>> js.reduce(x, "max", axis=1, zeros=True).tolist()
    [0, 0, 7]
    """
    result = reductions.reduce(x, op, axis, keepdims, sparse, zeros, ddof)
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
