"""An evaluator for each block of rows, merged at the end."""

import dataclasses
import functools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from .._formats.gradients import needs_no_gradient
from .._metrics.evaluator import Evaluator
from .._metrics.inputs.conventions import Convention
from .._metrics.inputs.items import Ids, refuse_dicts
from .._metrics.inputs.labels import read_weights
from .._metrics.results.report import Report
from .._metrics.scores.factors import Factors
from .._metrics.scores.top_k_result import TopK
from ._tasks import da, dask, known_shape, located, node, row_blocks, sliceable, starts_of, task

_BLOCKS, _FEWEST, _MOST = 64, 1 << 10, 1 << 14  # Blocks to aim for, and the rows that one may have.


@needs_no_gradient
def evaluate(
    labels: Any,
    scores: Any,
    k: int | Iterable[int | None] | None = 10,
    *,
    metrics: str | Iterable[str] | None = None,
    exclude: Any = None,
    weights: ArrayLike | None = None,
    convention: str | Convention = "default",
    ties: str | None = None,
    propensity: ArrayLike | None = None,
    candidates: Any = None,
    filtered: bool | None = None,
) -> Report:
    """`jitsparse.evaluate` on Dask's current scheduler, with the same result. It computes at once.

    `scores` is a Dask array, or `Factors` whose rows are one, and a task takes each chunk of the
    first axis. Scores in any other form are cut into blocks here. `labels`, `exclude`, `weights`,
    `candidates` and the contents of `Ids` may be Dask arrays too.

    Examples
    --------
    >>> import dask.array as da
    >>> scores = da.from_array(np.array([[3, 2, 1], [3, 2, 1]]), chunks=1)
    >>> js.dask.evaluate(js.Ids([[0, 2], [1]]), scores, k=2)["recall@2"]
    0.75
    """
    options: dict[str, Any] = {"metrics": metrics, "convention": convention, "ties": ties}
    total = Evaluator(k, propensity=propensity, **options)
    blank = total._arguments()
    if scipy.sparse.issparse(scores):  # Its blocks are tensors, but still mean the sum of repeats.
        blank["convention"] = dataclasses.replace(blank["convention"], repeated_scores="add")
    items, bias = None, None
    for name, x in ("labels", labels), ("scores", scores):
        refuse_dicts(x, name)
    if isinstance(scores, Factors):
        scores, items, bias = scores.rows, node(scores.items), node(scores.bias)
    scores = Ids(scores.indices) if isinstance(scores, TopK) else scores
    if (ranked := sliceable(scores, "scores")) is None:
        raise TypeError("scores must be an array, Factors or Ids, got None")
    scores = scores if isinstance(scores, Ids) else ranked
    shape, for_all = known_shape(ranked, "scores"), None
    if len(shape) == 1 and labels is not None and not isinstance(scores, Ids):
        for_all, ranked = node(ranked), sliceable(labels, "labels")
        shape = known_shape(ranked, "labels")
    if len(shape) < 2:
        raise ValueError(f"scores must have an axis of rows to split, got shape {shape}")
    sizes = ranked.chunks[0] if isinstance(ranked, da.Array) else _block_sizes(shape[0])
    if not isinstance(weights, da.Array):
        weights = read_weights(weights, shape[:-1]).reshape(shape[:-1])

    arguments = {"labels": labels, "exclude": exclude, "weights": weights, "candidates": candidates}
    columns = [row_blocks(scores, "scores", sizes) if for_all is None else [for_all] * len(sizes)]
    columns += [row_blocks(x, name, sizes) for name, x in arguments.items()]
    settings = node(blank)
    tasks = [
        task(_evaluate_block, settings, filtered, start, items, bias, *block)
        for start, block in zip(starts_of(sizes), zip(*columns, strict=True), strict=True)
    ]
    return functools.reduce(Evaluator.merge, dask.compute(*tasks), total).result()


def _block_sizes(rows: int) -> tuple[int, ...]:
    size = min(max(math.ceil(rows / _BLOCKS), _FEWEST), _MOST)
    return tuple(np.diff([*range(0, max(rows, 1), size), rows]).tolist())


def _evaluate_block(
    options: dict[str, Any], filtered: bool | None, start: int, items: Any, bias: Any, *block: Any
) -> Evaluator:
    scores, labels, *rest, candidates = block
    source = scores if items is None else Factors(scores, items, bias)
    with located(start):
        return Evaluator(**options).update(
            labels, source, *rest, candidates=candidates, filtered=filtered
        )
