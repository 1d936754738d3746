"""Each row's best items, and what the metrics count among them."""

from .dense_product import panel_width, workspace
from .lists import count_marked, is_listed, item_lists, no_items, rows_holding
from .rescore import Operands, rescore_from
from .select import STEP, Ranking, Selection, keep_order, lowest
from .shortlist import DEEPEST, rank_lists
from .tally import GAIN, RARITY, RELEVANT, Ideal, Overflow, Tally, ideal_sums, tally

__all__ = [
    "DEEPEST",
    "GAIN",
    "RARITY",
    "RELEVANT",
    "STEP",
    "Ideal",
    "Operands",
    "Overflow",
    "Ranking",
    "Selection",
    "Tally",
    "count_marked",
    "ideal_sums",
    "is_listed",
    "item_lists",
    "keep_order",
    "lowest",
    "no_items",
    "panel_width",
    "rank_lists",
    "rescore_from",
    "rows_holding",
    "tally",
    "workspace",
]
