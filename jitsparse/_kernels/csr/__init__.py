"""Operations on CSR and CSC. Each function here is one job, and picks among its loops."""

from .compress import compress_entries
from .dense import write_dense
from .merge import add_rows
from .order import sort_indices, sum_duplicates, with_order, without_repeats
from .product import gathered, times_dense, times_vector, weighted_sums
from .select import keep_entries
from .spmv import sum_along
from .stack import stack_major, stack_minor
from .transpose import swap_major_axis

__all__ = [
    "add_rows",
    "compress_entries",
    "gathered",
    "keep_entries",
    "sort_indices",
    "stack_major",
    "stack_minor",
    "sum_along",
    "sum_duplicates",
    "swap_major_axis",
    "times_dense",
    "times_vector",
    "weighted_sums",
    "with_order",
    "without_repeats",
    "write_dense",
]
