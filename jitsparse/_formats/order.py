"""Row-major order and repeats, on tensors. The other operations build on these two."""

from .._kernels.base.coords import Order
from .._kernels.coo.coalesce import merge_repeats, merged_dtype
from .._kernels.reduce.reductions import REDUCTIONS
from .._kernels.sort.entries import sort_entries
from .._tensor.tensor import SparseTensor
from .inputs import check_choice, check_computable

RULES = ("sum", "max", "min", "mean", "first", "last", "error")


def in_order(x: SparseTensor) -> SparseTensor:
    if x._find_order() is not Order.UNSORTED:
        return x
    return SparseTensor._of(*sort_entries(x.coords, x.shape, x.values), x.shape)


def canonical(x: SparseTensor, duplicates: str = "sum") -> SparseTensor:
    check_rule(x, duplicates)
    if x._find_order() is Order.CANONICAL:
        dtype = merged_dtype(x.dtype, duplicates)
        return x if dtype == x.dtype else x.astype(dtype)
    x = in_order(x)
    return SparseTensor._of(
        *merge_repeats(x.coords, x.values, duplicates), x.shape, Order.CANONICAL
    )


def check_rule(x: SparseTensor, duplicates: str) -> None:
    check_choice(duplicates, "duplicates", RULES)
    # The default, a sum, is let through: values that cannot be added fail only if they repeat.
    if duplicates not in ("sum", "error") and (kinds := REDUCTIONS[duplicates].kinds):
        check_computable(x.dtype, f"x, for duplicates={duplicates!r},", kinds)
