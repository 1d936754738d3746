"""Operations on COO of any rank. Each function here is one job, and picks among its loops."""

from .assemble import Assembly
from .coalesce import RepeatedIndex, merge_repeats, merged_dtype
from .contract import Factor, contract_entries
from .dense import densify, filled, stored_entries
from .gaps import fill_gaps, find_empty
from .product import coo_times_dense, sum_into
from .scatter import add_up
from .sum_scalars import sum_few
from .union import Entries, add_canonical

__all__ = [
    "Assembly",
    "Entries",
    "Factor",
    "RepeatedIndex",
    "add_canonical",
    "add_up",
    "contract_entries",
    "coo_times_dense",
    "densify",
    "fill_gaps",
    "filled",
    "find_empty",
    "merge_repeats",
    "merged_dtype",
    "stored_entries",
    "sum_few",
    "sum_into",
]
