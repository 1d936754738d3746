"""Laying vectors end to end, on several threads."""

import bisect
import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from ..._runtime import CHUNK, over_chunks
from .arrays import Array


def concatenate(
    vectors: Sequence[Array], dtype: DTypeLike | None = None, shifts: Sequence[int] | None = None
) -> Array:
    """Join vectors in a new one of `dtype`, or of the first one's. Each has its shift added."""
    bounds = list(itertools.accumulate(map(len, vectors), initial=0))
    out = np.empty(bounds[-1], vectors[0].dtype if dtype is None else dtype)

    def task(lo: int, hi: int) -> None:
        first, stop = bisect.bisect_right(bounds, lo) - 1, bisect.bisect_left(bounds, hi)
        parts = list(vectors[first:stop])
        parts[-1] = parts[-1][: hi - bounds[stop - 1]]
        parts[0] = parts[0][lo - bounds[first] :]
        if shifts is None:
            np.concatenate(parts, out=out[lo:hi], casting="unsafe")
            return
        for part, shift in zip(parts, shifts[first:stop], strict=True):
            np.add(part, shift, out=out[lo : (lo := lo + len(part))], dtype=out.dtype)

    if len(out):
        over_chunks(task, len(out), CHUNK if len(out) > 2 * CHUNK else len(out))
    return out
