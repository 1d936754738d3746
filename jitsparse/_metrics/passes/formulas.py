"""Each metric as a numerator and a denominator for every row."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._kernels.base.arrays import Array
from ..._kernels.topk import GAIN, RELEVANT
from ..inputs.conventions import Convention
from .batch import Batch, Rows
from .full_depth import FullDepth

Fraction = tuple[Array, Any]


def quotient(top: Array, bottom: Any) -> Array:
    """A row with nothing to divide by has nothing to count either, and scores 0."""
    return top / np.where(bottom == 0, 1, bottom)


def _precision(batch: Batch) -> Fraction:
    match batch.convention.precision_over:
        case "k":
            return batch.found.hits, batch.k
        case "predicted":
            return batch.found.hits, batch.predicted
        case "best":
            return batch.found.hits, np.minimum(batch.k, batch.relevant)


def _recall(batch: Rows) -> Fraction:
    return batch.found.hits, batch.relevant


def _f1(batch: Batch) -> Fraction:
    return 2 * batch.found.hits, _precision(batch)[1] + batch.relevant.astype(np.float64)


def _map(batch: Rows) -> Fraction:
    relevant, over = batch.relevant_for_map, batch.convention.map_over
    top = batch.found.mean_precision if over == "hits" else batch.found.precisions
    if batch.convention.empty_rows == "keep":
        top = np.where(relevant == 0, np.nan, top)
    return top, {"best": np.minimum(batch.k, relevant), "relevant": relevant, "hits": 1}[over]


def _ndcg(batch: Rows) -> Fraction:
    return batch.found.discounted_gain, batch.ideal(GAIN).discounted


def _mrr(batch: Rows) -> Fraction:
    return batch.found.reciprocal_rank, 1


def _psp(batch: Batch) -> Fraction:
    return batch.found.rarity, batch.rarest.plain


def _psndcg(batch: Batch) -> Fraction:
    plain = batch.ideal(RELEVANT).discounted
    return quotient(batch.found.discounted_rarity, plain), quotient(batch.rarest.discounted, plain)


FORMULAS: dict[str, Callable[[Batch], Fraction]] = {
    "precision": _precision,
    "recall": _recall,
    "f1": _f1,
    "map": _map,
    "ndcg": _ndcg,
    "mrr": _mrr,
    "hit_rate": lambda batch: (batch.found.any_hit, 1),
    "psp": _psp,
    "psndcg": _psndcg,
}
NEED_PROPENSITY = ("psp", "psndcg")
FULL_FORMULAS: dict[str, Callable[[FullDepth], Fraction]] = {
    "recall": _recall,
    "map": _map,
    "ndcg": _ndcg,
    "mrr": _mrr,
    "r_precision": FullDepth.r_precision,
    "bpref": FullDepth.bpref,
    "auc": FullDepth.auc,
    "mean_rank": FullDepth.mean_rank,
}
MAY_BE_UNDEFINED = ("auc", "mean_rank")
"""Their denominator is 1, or 0 for a row that has no value and so is left out."""


def is_pooled(metric: str, convention: Convention) -> bool:
    return metric in convention.pooled or metric in NEED_PROPENSITY + MAY_BE_UNDEFINED
