"""Dividing values by the norm of their segment."""

import numpy as np

from ..._runtime import CHUNK, over_chunks
from ..base.arrays import Array, frozen
from .fold import Rows
from .reductions import reduce
from .segments import group


def normalize_within(values: Array, ids: Array, size: int, norm: str) -> Array:
    """For floats or complex numbers, and checked ids below `size`. Zeros stay zeros."""
    segments, magnitudes = group(ids, size, 1), np.empty(len(values))

    def per_segment(op: str) -> Array:
        return reduce(op, Rows(frozen(magnitudes)[:, None]), segments, magnitudes.dtype)[:, 0]

    def divide(terms: Array, divisors: Array, out: Array, finish: np.ufunc = np.positive) -> None:
        def task(lo: int, hi: int) -> None:
            finish(terms[lo:hi] / divisors.take(ids[lo:hi], mode="clip"), out=out[lo:hi])

        over_chunks(task, len(out), CHUNK // 4)

    with np.errstate(all="ignore"):
        over_chunks(lambda lo, hi: np.abs(values[lo:hi], out=magnitudes[lo:hi]), len(values))
        norms = per_segment("max")
        if norm != "max":
            # Scaled by a power of two near the greatest, terms neither overflow nor are rounded.
            scales = np.ldexp(1.0, np.frexp(norms)[1] - 1)
            divide(magnitudes, scales, magnitudes, np.square if norm == "l2" else np.positive)
            norms = per_segment("sum") ** (0.5 if norm == "l2" else 1)
            if np.isfinite(scales * norms).all():
                norms *= scales
            else:  # A norm may overflow where the quotients do not.
                divide(values, scales, values := np.empty_like(values))
        divide(values, np.where(norms == 0, 1, norms), out := np.empty_like(values))
    return out
