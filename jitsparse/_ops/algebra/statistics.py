"""Statistics in which absent cells count as 0, as they do on the dense array."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._formats.convert import Sparse, add_repeats, computable, to_compressed, to_coo
from ..._formats.inputs import INT64_MAX, check_choice, check_computable
from ..._formats.narrow import is_narrow
from ..._formats.order import canonical
from ..._formats.read import read
from ..._kernels.base.arrays import Array, allocate
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import Order, flat_ids
from ..._kernels.csr import NORMS, normalize_lines, positions_of_extremes, reduce_lines
from ..._kernels.reduce import (
    EXTREMES,
    group,
    inexact,
    normalize_within,
    reduce_with_zeros,
    with_ddof,
)
from ..arguments import as_axis
from ..numbering import Numbering, are_plain_matrices

WITH_ZEROS = ("sum", "mean", "var", "std", "max", "min", "argmax", "argmin")
_FLOAT = np.dtype(np.float64)


def reduce_cells(
    x: Sparse, op: str, gone: Sequence[int], dtype: np.dtype[Any], ddof: float = 0
) -> Array:
    """Reduce over the axes `gone`. The result is dense, and flat."""
    kept, cells = [a for a in range(x.ndim) if a not in gone], _count_cells(x, op, gone)
    if ddof:
        return with_ddof(op, reduce_cells(x, "var", gone, _FLOAT), _as_float(cells), ddof, dtype)
    allocate(tuple(x.shape[a] for a in kept), dtype)  # This refuses a result too large.
    if isinstance(x, Compressed) and len(gone) == 1:
        return reduce_lines(add_repeats(x) if is_narrow(x.dtype) else x, op, gone[0], dtype)
    tensor = to_coo(canonical(x)).check()
    sizes = tuple(x.shape[a] for a in kept)
    ids = flat_ids(tuple(tensor.coords[a] for a in kept), sizes, tensor.nnz)
    return _reduce_groups(tensor, op, gone, ids, math.prod(sizes), cells, dtype)


def reduce_cells_sparsely(
    x: Sparse, op: str, gone: Sequence[int], dtype: np.dtype[Any], ddof: float = 0
) -> Coo:
    """As `reduce_cells` where `x` has entries, as a tensor whose axes `gone` have size 1."""
    tensor, cells = to_coo(canonical(x)).check(), _count_cells(x, op, gone)
    if ddof:
        plain = reduce_cells_sparsely(tensor, "var", gone, _FLOAT)
        return plain.with_values(with_ddof(op, plain.values, _as_float(cells), ddof, dtype))
    kept = Numbering((tensor, (a for a in range(x.ndim) if a not in gone)))
    values = _reduce_groups(tensor, op, gone, kept.ids[0], kept.size, cells, dtype)
    used = np.flatnonzero(np.bincount(kept.ids[0], minlength=kept.size))
    heads = iter(kept.restore(used))
    coords = [np.zeros_like(used) if a in gone else next(heads) for a in range(x.ndim)]
    shape = tuple(1 if a in gone else size for a, size in enumerate(x.shape))
    return Coo(coords, values[used], shape, Order.CANONICAL)


def _count_cells(x: Sparse, op: str, gone: Sequence[int]) -> int:
    sizes = tuple(x.shape[a] for a in gone)
    if 0 in sizes and op in EXTREMES:
        raise ValueError(f"x has shape {x.shape}, and an axis of size 0 has no {op}")
    if math.prod(sizes) > INT64_MAX and op.startswith("arg"):
        raise ValueError(f"{op} over axes of sizes {sizes} has no index that fits in int64")
    return math.prod(sizes)


def _as_float(cells: int) -> float:
    return float(min(cells, 2**1000))


def _reduce_groups(
    x: Coo, op: str, gone: Sequence[int], ids: Array, size: int, cells: int, dtype: np.dtype[Any]
) -> Array:
    if not op.startswith("arg"):
        return reduce_with_zeros(op, x.values, group(ids, size, 1), _as_float(cells), dtype)
    places = flat_ids(tuple(x.coords[a] for a in gone), tuple(x.shape[a] for a in gone), x.nnz)
    lines = computable(Coo((ids, places), x.values, (size, cells), in_bounds=False))
    return positions_of_extremes(to_compressed(lines, 0), EXTREMES[op])[0]


def normalize(x: Any, norm: str = "l2", axis: int = -1) -> Sparse:
    """Divide each line along `axis` by its norm: "l1", "l2" or "max", the greatest magnitude.

    Repeats add up first, and a line of zeros stays so. Integers and bools become float64.

    Examples
    --------
    >>> js.normalize(js.from_dense([[3, 0, -4], [0, 0, 0]])).values.tolist()
    [0.6, -0.8]
    """
    x = read(x)
    check_choice(norm, "norm", NORMS)
    check_computable(x.dtype, "x")
    axis, dtype = as_axis(axis, x.ndim), inexact(x.dtype)
    x = computable(canonical(x).astype(dtype)).check()
    if isinstance(x, Compressed) and (axis != x.major_axis or are_plain_matrices(x)):
        return x.with_values(normalize_lines(x, norm, axis))
    tensor = to_coo(x)
    lines = Numbering((tensor, (a for a in range(x.ndim) if a != axis)))
    values = normalize_within(tensor.values, lines.ids[0], lines.size, norm)
    return x.with_values(values).astype(dtype)
