"""Laying vectors end to end, on several threads."""

import bisect
import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from ..._runtime import over_chunks
from .arrays import Array


def concatenate(
    vectors: Sequence[Array], dtype: DTypeLike, shifts: Sequence[int] | None = None
) -> Array:
    """Join vectors in a new one of `dtype`, with each one's shift added to it."""
    bounds = list(itertools.accumulate(map(len, vectors), initial=0))
    out = np.empty(bounds[-1], dtype)

    def task(lo: int, hi: int) -> None:
        first, stop = bisect.bisect_right(bounds, lo) - 1, bisect.bisect_left(bounds, hi)
        for i in range(first, stop):
            start, end = max(bounds[i], lo), min(bounds[i + 1], hi)
            part = vectors[i][start - bounds[i] : end - bounds[i]]
            if shifts and shifts[i]:
                np.add(part, shifts[i], out=out[start:end], dtype=out.dtype)
            else:
                out[start:end] = part

    over_chunks(task, len(out))
    return out
