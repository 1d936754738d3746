"""An evaluator for each block of rows, merged at the end."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from .._formats.gradients import needs_no_gradient
from .._formats.inputs import as_array
from .._formats.order import in_order
from .._formats.read import is_sparse, read_coo
from .._kernels.base.coo import Coo
from .._metrics.evaluator import Evaluator
from .._metrics.inputs.conventions import Convention
from .._metrics.inputs.items import Ids, held, refuse_dicts
from .._metrics.inputs.labels import read_weights
from .._metrics.results.report import Report
from .._metrics.scores.factors import Factors
from .._metrics.scores.top_k_result import TopK
from .._tensor.tensor import as_tensor
from ._tasks import da, dask, known_shape, node, row_blocks, task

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
    if (ranked := _sliceable(scores, "scores")) is None:
        raise TypeError("scores must be an array, Factors or Ids, got None")
    shape, for_all = known_shape(ranked, "scores"), None
    if len(shape) == 1 and labels is not None and not isinstance(scores, Ids):
        for_all, ranked = node(ranked), _sliceable(labels, "labels")
        shape = known_shape(ranked, "labels")
    if len(shape) < 2:
        raise ValueError(f"scores must have an axis of rows to split, got shape {shape}")
    sizes = ranked.chunks[0] if isinstance(ranked, da.Array) else _block_sizes(shape[0])
    if not isinstance(weights, da.Array):
        weights = read_weights(weights, shape[:-1]).reshape(shape[:-1])

    arguments = {"labels": labels, "exclude": exclude, "weights": weights, "candidates": candidates}
    columns = [
        _blocks(scores, ranked, "scores", sizes) if for_all is None else [for_all] * len(sizes)
    ]
    columns += [_blocks(x, _sliceable(x, name), name, sizes) for name, x in arguments.items()]
    settings, starts = node(blank), itertools.accumulate(sizes, initial=0)
    tasks = [
        task(_evaluate_block, settings, filtered, start, items, bias, *block)
        for start, block in zip(starts, zip(*columns, strict=True), strict=False)
    ]
    return functools.reduce(Evaluator.merge, dask.compute(*tasks), total).result()


def _sliceable(x: Any, name: str) -> Any:
    """An array or a sorted tensor, out of its `Ids` if it has one."""
    if isinstance(x, Ids):
        ids = x.x if isinstance(x.x, da.Array) else held(x, name)
        return as_tensor(ids) if isinstance(ids, Coo) else ids
    if x is None or isinstance(x, da.Array):
        return x
    return as_tensor(in_order(read_coo(x, name))) if is_sparse(x) else as_array(x, name)


def _block_sizes(rows: int) -> tuple[int, ...]:
    size = min(max(math.ceil(rows / _BLOCKS), _FEWEST), _MOST)
    return tuple(np.diff([*range(0, max(rows, 1), size), rows]).tolist())


def _blocks(given: Any, x: Any, name: str, sizes: tuple[int, ...]) -> list[Any]:
    if x is None:
        return [None] * len(sizes)
    if (shape := known_shape(x, name))[:1] != (sum(sizes),):
        raise ValueError(f"{name} has shape {shape}, but scores has {sum(sizes)} rows")
    if isinstance(x, da.Array):
        blocks = row_blocks(x, sizes)
    else:
        bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
        blocks = [node(x[lo:hi]) for lo, hi in bounds]
    return [dask.delayed(Ids)(block) for block in blocks] if isinstance(given, Ids) else blocks


def _evaluate_block(
    options: dict[str, Any], filtered: bool | None, start: int, items: Any, bias: Any, *block: Any
) -> Evaluator:
    scores, labels, *rest, candidates = block
    try:
        source = scores if items is None else Factors(scores, items, bias)
        return Evaluator(**options).update(
            labels, source, *rest, candidates=candidates, filtered=filtered
        )
    except ValueError as error:
        raise ValueError(f"in the block whose row 0 is row {start} of all: {error}") from None
