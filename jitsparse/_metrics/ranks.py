"""The rank of each label."""

from typing import Any

import numpy as np

from .._formats.convert import to_coo
from .._kernels.base.arrays import frozen
from .._kernels.base.compressed import Compressed
from .._kernels.base.coords import Order
from .._kernels.base.offsets import offsets_of_lengths
from .._kernels.topk import only_marked
from .._ops.structure.axes import reshape
from .._tensor.tensor import SparseTensor, as_tensor
from .inputs.conventions import as_convention
from .passes.full_depth import groups, mean_ranks
from .passes.problem import batch_ranges, read_problem


def ranks(
    labels: Any,
    scores: Any,
    *,
    exclude: Any = None,
    candidates: Any = None,
    filtered: bool | None = None,
    ties: str = "average",
) -> SparseTensor:
    """Return, at each relevant label, 1 plus the number of its row's candidates that come first.

    The result is shaped like the scores, and holds float64. A label that is no candidate has rank
    infinity. Higher scores are counted, so no row is sorted.

    Parameters
    ----------
    labels, scores, exclude, filtered
        As in `precision_at_k`.
    candidates : matrix or Ids, optional
        Only these items and the row's labels are scored and ranked.
    ties : {"average", "first", "last"}
        Equal scores get their mean rank, or the lower id comes first, or the higher.

    Examples
    --------
    >>> js.ranks([[1, 0, 0, 1]], [[0.1, 0.9, 0.5, 0.5]]).to_dense().tolist()
    [[4.0, 0.0, 0.0, 2.5]]
    """
    convention = as_convention("default", ties)
    problem = read_problem(labels, scores, exclude, None, convention, candidates, filtered)
    source, parts = problem.source, [(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))]
    for lo, hi in batch_ranges(source, 1, problem.labels):
        judged = problem.labels.block(lo, hi).lists
        relevant = only_marked(judged, judged.data > 0)
        found = groups(source.stand(lo, relevant, problem.exclude), convention.ties)
        parts.append((relevant.lengths(), relevant.indices, mean_ranks(*found)))
    lengths, ids, values = (frozen(np.concatenate(x)) for x in zip(*parts, strict=True))
    width = problem.items
    if width is None:
        width = int(ids.max(initial=source.greatest_id)) + 1
    shape = source.n_rows, width
    result = to_coo(Compressed(offsets_of_lengths(lengths), ids, values, shape, 0, Order.CANONICAL))
    return as_tensor(result if len(source.rows) == 1 else reshape(result, (*source.rows, width)))
