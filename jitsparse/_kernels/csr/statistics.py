"""Statistics of the rows or the columns of a matrix: the choice among the loops."""

from typing import Any

import numpy as np

from ..base.arrays import Array, allocate, frozen
from ..base.compressed import Compressed
from ..reduce.norms import normalize_within
from ..reduce.segments import Runs, group
from ..reduce.zeros import EXTREMES, reduce_with_zeros
from .columns import column_extremes, column_variances
from .order import sum_duplicates, without_repeats
from .rows import normalize_rows, positions_of_extremes
from .spmv import matvec
from .transpose import tocsc


def reduce_lines(m: Compressed, op: str, axis: int, dtype: np.dtype[Any]) -> Array:
    """Reduce over an axis, as on the dense array. Repeats add up first."""
    if op in ("argmax", "argmin"):
        rows = tocsc(m) if axis == m.major_axis else m
        return positions_of_extremes(sum_duplicates(rows), EXTREMES[op])[0]
    m = without_repeats(m)
    if op in ("sum", "mean"):
        wide = dtype if op == "sum" else np.promote_types(dtype, np.float64)
        if matvec(m, axis, None, sums := allocate((m.shape[1 - axis],), wide)):
            with np.errstate(all="ignore"):
                return sums if op == "sum" else (sums / m.shape[axis]).astype(dtype)
    if axis != m.major_axis:
        return reduce_with_zeros(op, m.data, Runs.between(m.indptr), m.n_minor, dtype)
    if m.nnz and op in EXTREMES and (best := column_extremes(m, EXTREMES[op])) is not None:
        return best
    is_spread = op in ("var", "std") and m.dtype.kind != "c"
    if m.nnz and is_spread and (variances := column_variances(m)) is not None:
        with np.errstate(over="ignore"):
            return (variances if op == "var" else np.sqrt(variances)).astype(dtype)
    return reduce_with_zeros(op, m.data, group(m.indices, m.n_minor, 1), m.n_major, dtype)


def normalize_lines(m: Compressed, norm: str, axis: int) -> Array:
    """The inexact values of a canonical matrix, each over the norm along `axis`."""
    if axis == m.major_axis:
        return normalize_within(m.data, m.indices, m.n_minor, norm)
    if m.dtype.kind == "f" and (values := normalize_rows(m, norm)) is not None:
        return values
    return normalize_within(m.data, frozen(m.major_indices()), m.n_major, norm)
