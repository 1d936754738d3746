"""Ranking metrics. The public functions lie here, and what they are made of in the folders."""

from .. import _pickles, _signatures
from .at_k import average_precision_at_k, ndcg_at_k, precision_at_k, recall_at_k
from .evaluator import Evaluator, evaluate
from .inputs.conventions import Convention
from .inputs.items import Ids
from .negatives import sample_negatives
from .propensity import inverse_propensity
from .ranks import ranks
from .results.comparison import Comparison, Comparisons, Difference, compare
from .results.report import Report
from .scores.factors import Factors
from .scores.top_k_result import TopK
from .top import in_top_k, keep_top_k, num_relevant, top_k

__all__ = [
    "Comparison",
    "Comparisons",
    "Convention",
    "Difference",
    "Evaluator",
    "Factors",
    "Ids",
    "Report",
    "TopK",
    "average_precision_at_k",
    "compare",
    "evaluate",
    "in_top_k",
    "inverse_propensity",
    "keep_top_k",
    "ndcg_at_k",
    "num_relevant",
    "precision_at_k",
    "ranks",
    "recall_at_k",
    "sample_negatives",
    "top_k",
]

_pickles.publish(globals(), "jitsparse")
_signatures.shorten(globals())
