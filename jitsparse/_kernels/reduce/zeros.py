"""Reductions in which a segment has more cells than entries, and the other cells hold 0."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ..base.arrays import Array
from .fold import Rows
from .reductions import reduce
from .segments import Segments

EXTREMES = {"max": np.maximum, "min": np.minimum, "argmax": np.maximum, "argmin": np.minimum}


def reduce_with_zeros(
    op: str, values: Array, segments: Segments, cells: Array | float, dtype: np.dtype[Any]
) -> Array:
    """The sum, mean, var, std, max or min of each segment, which has so many `cells`."""

    def of_entries(op: str, dtype: DTypeLike) -> Array:
        return reduce(op, Rows(values[:, None]), segments, np.dtype(dtype))[:, 0]

    if op == "sum":
        return of_entries(op, dtype)
    wide = np.promote_types(values.dtype, np.float64)
    with np.errstate(all="ignore"):
        if op == "mean":
            return (of_entries("sum", wide) / cells).astype(dtype)
        counts = of_entries("count", np.int64)
        if op in EXTREMES:
            best = of_entries(op, dtype)
            return EXTREMES[op](best, dtype.type(0), out=best, where=counts < cells)
        # The variance within the entries, plus that between them and the zeros. Nothing cancels.
        between = abs(of_entries("mean", wide)) ** 2 * ((cells - counts) / cells)
        variances = (
            counts / cells * (of_entries("var", float) + np.where(counts < cells, between, 0))
        )
        return (variances if op == "var" else np.sqrt(variances)).astype(dtype)
