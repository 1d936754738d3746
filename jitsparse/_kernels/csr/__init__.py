"""Operations on CSR and CSC. Each function here is one job, and picks among its loops."""

from .blocks import bsr_matvec
from .compress import compress_entries
from .dense import add_to_dense, write_dense
from .dense_result import product_to_dense
from .diagonal import find_diagonal, with_diagonal
from .kron import kronecker
from .masked import dot_pairs, masked_product
from .merge import merge_if_canonical, merge_rows
from .order import (
    looks_unsorted,
    sort_in_place,
    sort_indices,
    sum_duplicates,
    with_order,
    without_repeats,
)
from .product import gathered, times_dense, weighted_sums
from .rows import NORMS, normalize_rows, positions_of_extremes
from .scale import scale_lines
from .search import look_up
from .select import drop_zeros_in_place, has_zeros, keep_entries, take_block
from .spgemm import SparseProduct
from .spmv import csc_matvec, csr_matvec, matvec
from .stack import stack_major, stack_minor
from .statistics import normalize_lines, reduce_lines
from .transpose import are_local, tocsc

__all__ = [
    "NORMS",
    "SparseProduct",
    "add_to_dense",
    "are_local",
    "bsr_matvec",
    "compress_entries",
    "csc_matvec",
    "csr_matvec",
    "dot_pairs",
    "drop_zeros_in_place",
    "find_diagonal",
    "gathered",
    "has_zeros",
    "keep_entries",
    "kronecker",
    "look_up",
    "looks_unsorted",
    "masked_product",
    "matvec",
    "merge_if_canonical",
    "merge_rows",
    "normalize_lines",
    "normalize_rows",
    "positions_of_extremes",
    "product_to_dense",
    "reduce_lines",
    "scale_lines",
    "sort_in_place",
    "sort_indices",
    "stack_major",
    "stack_minor",
    "sum_duplicates",
    "take_block",
    "times_dense",
    "tocsc",
    "weighted_sums",
    "with_diagonal",
    "with_order",
    "without_repeats",
    "write_dense",
]
