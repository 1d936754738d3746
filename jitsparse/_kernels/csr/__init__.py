"""Operations on CSR and CSC. Each function here is one job, and picks among its loops."""

from .compress import compress_entries
from .dense import write_dense
from .masked import dot_pairs, masked_product
from .merge import merge_rows
from .order import sort_indices, sum_duplicates, with_order, without_repeats
from .product import gathered, times_dense, times_vector, weighted_sums
from .rows import NORMS, positions_of_extremes
from .search import look_up
from .select import keep_entries
from .spgemm import SparseProduct
from .spmv import sum_along
from .stack import stack_major, stack_minor
from .statistics import normalize_lines, reduce_lines
from .transpose import swap_major_axis

__all__ = [
    "NORMS",
    "SparseProduct",
    "compress_entries",
    "dot_pairs",
    "gathered",
    "keep_entries",
    "look_up",
    "masked_product",
    "merge_rows",
    "normalize_lines",
    "positions_of_extremes",
    "reduce_lines",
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
