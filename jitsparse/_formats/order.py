"""Sorting entries and merging repeats, in either storage. Most operations build on these two."""

from typing import Any, overload

from .._kernels.base.compressed import Compressed
from .._kernels.base.coo import Coo
from .._kernels.base.coords import Order
from .._kernels.coo import merge_repeats, merged_dtype
from .._kernels.csr import sort_indices
from .._kernels.reduce import REDUCTIONS
from .._kernels.sort import sort_entries
from .convert import Sparse, add_repeats, to_coo
from .inputs import check_choice, check_computable
from .narrow import is_narrow, narrowed, wide
from .read import read

RULES = ("sum", "max", "min", "mean", "first", "last", "error")


@overload
def in_order(x: Coo) -> Coo: ...
@overload
def in_order(x: Compressed) -> Compressed: ...
def in_order(x: Sparse) -> Sparse:
    """Sort stably: entries into row-major order, or the indices within each row."""
    if isinstance(x, Compressed):
        return sort_indices(x)
    if x.find_order() is not Order.UNSORTED:
        return x
    return Coo(*sort_entries(x.coords, x.shape, x.values), x.shape)


@overload
def canonical(x: Coo, duplicates: str = "sum") -> Coo: ...
@overload
def canonical(x: Sparse, duplicates: str = "sum") -> Sparse: ...
def canonical(x: Sparse, duplicates: str = "sum") -> Sparse:
    """Sort, and merge repeats by the rule `duplicates`."""
    check_rule(x, duplicates)
    if isinstance(x, Compressed):
        x = add_repeats(x) if duplicates == "sum" else sort_indices(x)
        if x.order is Order.CANONICAL:
            return x.astype(merged_dtype(x.dtype, duplicates))
        x = to_coo(x)
    if x.find_order() is Order.CANONICAL:
        return x.astype(merged_dtype(x.dtype, duplicates))
    x = in_order(x)
    if duplicates == "sum" and is_narrow(x.dtype):
        return narrowed(canonical(x.astype(wide(x.dtype))), x.dtype)
    return Coo(*merge_repeats(x.coords, x.values, duplicates), x.shape, Order.CANONICAL)


def merged_if_bools(x: Sparse) -> Sparse:
    """For a sum or a product that takes each entry on its own: True and True add up to True."""
    if x.dtype != bool or (cells := canonical(x)).nnz == x.nnz:
        return x
    return cells


def check_sums_fit(x: Coo) -> Coo:
    """Raise if repeats of narrow integers would wrap when another library adds them up."""
    if is_narrow(x.dtype):
        canonical(x)
    return x


def check_rule(x: Sparse, duplicates: str) -> None:
    check_choice(duplicates, "duplicates", RULES)
    # The default, a sum, is let through: values that cannot be added fail only if they repeat.
    if duplicates not in ("sum", "error") and (kinds := REDUCTIONS[duplicates].kinds):
        check_computable(x.dtype, f"x, for duplicates={duplicates!r},", kinds)


def reorder(x: Any) -> Sparse:
    """Sort the entries of `x` into row-major order. Repeats stay, in their order.

    Examples
    --------
    >>> x = js.SparseTensor([[1, 0], [0, 1], [1, 0]], [5, 7, 1], [2, 2])
    >>> js.reorder(x).values.tolist()
    [7, 5, 1]
    """
    return in_order(read(x))


def coalesce(x: Any, duplicates: str = "sum") -> Sparse:
    """Sort the entries of `x` into row-major order, and merge those that share an index.

    Parameters
    ----------
    x : sparse
    duplicates : {"sum", "max", "min", "mean", "first", "last", "error"}
        How repeats merge. A sum stays in the values' dtype: for bools it is an or, and one that
        integers of 8 or 16 bits cannot hold raises. The mean of integers is float64. NaN
        propagates. "first" and "last" go by the order given, and are the only rules for repeated
        strings. "error" raises a `ValueError` that names the index. Stored zeros are kept.

    Examples
    --------
    >>> x = js.SparseTensor([[1, 0], [0, 1], [1, 0]], [5, 7, 1], [2, 2])
    >>> js.coalesce(x).values.tolist(), js.coalesce(x, "last").values.tolist()
    ([7, 6], [7, 1])
    """
    return canonical(read(x), duplicates)
