"""Random items that a row has not seen."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._formats.inputs import as_int, as_vector, as_weights
from .._kernels.base.arrays import Array, allocate
from .._kernels.base.compressed import Compressed
from .._kernels.base.offsets import over_runs
from .._kernels.topk import Sampler, count_marked
from .._runtime import CHUNK
from .inputs.items import Ids, block_of
from .inputs.labels import read_labels_alone


def sample_negatives(
    seen: Any, n: int, *, weights: ArrayLike | None = None, seed: Any = None
) -> Ids:
    """Draw for each row `n` distinct items that it has not `seen`, for use as `candidates`.

    Parameters
    ----------
    seen : matrix or Ids
        Every stored entry counts, as in `exclude`. `Ids` need `weights`, for the number of items.
    n : int
    weights : (n_items,) array, optional
        Each draw picks among the items that are left in proportion to these, and otherwise evenly.
    seed : int or numpy.random.Generator, optional
        One seed gives the same items on any number of threads.

    Examples
    --------
    >>> sorted(js.sample_negatives([[1, 0, 1, 0]], 2, seed=0).x[0].tolist())
    [1, 3]
    """
    n, (labels, shape) = as_int(n, "n"), read_labels_alone(seen, "seen")
    lists, rows, items = labels.lists, shape[:-1], shape[-1]
    chances = None if weights is None else as_vector(as_weights(weights, "weights"), "weights")
    if chances is None and isinstance(seen, Ids):
        raise ValueError("Ids do not tell the number of items: give seen as a matrix, or weights")
    if chances is not None:
        if len(chances) < items or (len(chances) > items and not isinstance(seen, Ids)):
            raise ValueError(f"weights must have one for each of {items} items, got {len(chances)}")
        items = len(chances)
    drawable = items if chances is None else int(np.count_nonzero(chances))
    if n > drawable and 0 not in rows:
        raise ValueError(f"n is {n}, but only {drawable} items can be drawn; ask for fewer")
    key, out = _as_key(seed), allocate((math.prod(rows), n), np.int64)

    def task(lo: int, hi: int) -> None:
        own = block_of(lists, lo, hi)
        _check_room(own, lo, n, drawable, chances)
        sampler.draw(own, lo, out[lo:hi])

    if out.size:
        sampler = Sampler(items, chances, key)
        over_runs(task, lists.indptr + n * np.arange(len(out) + 1), CHUNK // 4)
    return Ids(out.reshape(*rows, n))


def _as_key(seed: Any) -> int:
    try:
        return int(np.random.default_rng(seed).integers(2**63))
    except (TypeError, ValueError) as error:
        raise type(error)(
            f"seed must be an integer >= 0 or a Generator, got {seed!r:.80}"
        ) from None


def _check_room(seen: Compressed, first: int, n: int, drawable: int, chances: Array | None) -> None:
    taken = seen.lengths()
    if chances is not None:
        taken = count_marked(seen, chances.take(seen.indices, mode="clip") > 0)
    if (is_short := drawable - taken < n).any():
        row = is_short.argmax()
        raise ValueError(
            f"n is {n}, but row {first + row} has only {drawable - taken[row]} unseen items "
            "to draw; ask for fewer, or leave that row out"
        )
