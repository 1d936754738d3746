"""Each row's best items, where its labels stand, and what the metrics count among them."""

from .count import Counting, Standings
from .dense_product import panel_width, workspace
from .lists import count_marked, is_listed, item_lists, locate, no_items, only_marked, rows_holding
from .overlap import overlaps
from .rescore import Operands, measure_vectors, rescore_from, true_products
from .sample import Sampler
from .screen import Screening
from .select import STEP, Ranking, Selection, keep_order, lowest, top_of_small
from .shortlist import DEEPEST, rank_lists
from .tally import (
    GAIN,
    RARITY,
    RELEVANT,
    Ideal,
    Overflow,
    Tally,
    discounts,
    ideal_sums,
    reciprocal_of_first,
    tally,
)

__all__ = [
    "DEEPEST",
    "GAIN",
    "RARITY",
    "RELEVANT",
    "STEP",
    "Counting",
    "Ideal",
    "Operands",
    "Overflow",
    "Ranking",
    "Sampler",
    "Screening",
    "Selection",
    "Standings",
    "Tally",
    "count_marked",
    "discounts",
    "ideal_sums",
    "is_listed",
    "item_lists",
    "keep_order",
    "locate",
    "lowest",
    "measure_vectors",
    "no_items",
    "only_marked",
    "overlaps",
    "panel_width",
    "rank_lists",
    "reciprocal_of_first",
    "rescore_from",
    "rows_holding",
    "tally",
    "top_of_small",
    "true_products",
    "workspace",
]
