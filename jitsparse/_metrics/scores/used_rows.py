"""Sparse scores without their empty rows, of which there may be more than any array can hold."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._formats.convert import Sparse, to_coo, values_of
from ..._formats.inputs import as_integers
from ..._formats.read import is_sparse, read, read_coo
from ..._kernels.base.arrays import Array, Shape
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import min_max
from ..._ops.numbering import Numbering, is_affordable
from ..inputs.items import Extent, Ids, check_like_scores
from .factors import Factors, check_shapes


class UsedRows(NamedTuple):
    """The arguments of a ranking, as they are or with only some of their rows."""

    scores: Any
    exclude: Any
    rows: Shape = ()
    """The shape of all rows, if some were left out."""
    coords: list[Array] | None = None
    """Where those that are left stand in that shape, an array for each axis."""


def used_rows(scores: Any, exclude: Any) -> UsedRows:
    """Leave out the rows that can have no candidates, if they far outnumber the entries."""
    scores, x = _read_once(scores)
    skipped = exclude.x if isinstance(exclude, Ids) else exclude
    is_dense = exclude is not None and not is_sparse(skipped)  # It has something for each row.
    if x is None or is_dense or is_affordable(math.prod(x.shape[:-1]), x.nnz):
        return UsedRows(scores, exclude)
    rows, tensors = x.shape[:-1], [to_coo(x).check()]
    if isinstance(exclude, Ids):
        tensors.append(_ids_for_rows(read_coo(skipped, "exclude").check(), rows))
    elif exclude is not None:
        tensors.append(read_coo(skipped, "exclude").check())
        check_like_scores(tensors[1].shape, "exclude", _extent(scores, x))
    numbering = Numbering(*((tensor, range(len(rows))) for tensor in tensors))
    matrices = [
        Coo((ids, tensor.coords[-1]), tensor.values, (numbering.size, tensor.shape[-1]))
        for tensor, ids in zip(tensors, numbering.ids, strict=True)
    ]
    return UsedRows(
        _holding(scores, matrices[0]),
        None if exclude is None else _holding(exclude, matrices[1]),
        rows,
        numbering.restore(np.arange(numbering.size)),
    )


def _read_once(scores: Any) -> tuple[Any, Sparse | None]:
    """The scores with their sparse parts read, and the part whose empty rows have no candidates."""
    if isinstance(scores, Factors) and is_sparse(scores.rows) and is_sparse(scores.items):
        x, items = read(scores.rows, "Factors.rows"), read(scores.items, "Factors.items")
        check_shapes(x.shape, items.shape)
        return replace(scores, rows=x, items=items), x
    if is_sparse(inside := scores.x if isinstance(scores, Ids) else scores):
        return _holding(scores, x := read(inside, "scores")), x
    return scores, None


def _holding(argument: Any, x: Sparse) -> Any:
    """An argument of the same kind, with `x` in place of its sparse array."""
    if isinstance(argument, Factors):
        return replace(argument, rows=x)
    return replace(argument, x=x) if isinstance(argument, Ids) else x


def _extent(scores: Any, x: Sparse) -> Extent:
    if isinstance(scores, Ids):
        return Extent(x.shape[:-1], None, min_max(as_integers(values_of(x), "scores"))[1])
    items = scores.items.shape[0] if isinstance(scores, Factors) else x.shape[-1]
    return Extent(x.shape[:-1], items, -1)


def _ids_for_rows(ids: Coo, rows: Shape) -> Coo:
    """Excluded ids with a last axis for each row's own, which one id for each row lacks."""
    if ids.shape == rows:
        return Coo((*ids.coords, np.zeros(ids.nnz, np.int32)), ids.values, (*rows, 1))
    if ids.shape[:-1] != rows:
        raise ValueError(
            f"exclude has ids for rows of shape {ids.shape[:-1]}, but scores has {rows}"
        )
    return ids
