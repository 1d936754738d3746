"""Cutting a tensor into parts along an axis."""

import itertools
from typing import Any

import numpy as np

from ..._formats.inputs import as_int
from ..._formats.read import read_coo
from ..._kernels.base.arrays import frozen
from ..._kernels.base.coo import Coo
from ..._kernels.sort import group_by_id
from ..arguments import as_axis, check_room
from .indexing import subset_order, taken

_TENSOR_BYTES = 512  # About what a tensor takes beside its entries.


def split(x: Any, sections: int, axis: int = 0) -> list[Coo]:
    """Cut `x` into `sections` parts along `axis`. If it does not divide, the first are longer.

    Examples
    --------
    >>> [part.to_dense().tolist() for part in js.split(js.from_dense([1, 0, 2, 3, 0]), 2)]
    [[1, 0, 2], [3, 0]]
    """
    tensor, count = read_coo(x).check(), as_int(sections, "sections", 1)
    at = as_axis(axis, tensor.ndim)
    along, size = tensor.coords[at], tensor.shape[at]
    if count > max(size, 1):
        raise ValueError(f"sections is {count}, but axis {at} has only size {size}")
    check_room(count, "tensors", _TENSOR_BYTES)
    short, longer = divmod(size, count)
    # Each formula is right for the parts of one length, and too low for the others.
    owners = np.maximum(along // min(short + 1, max(size, 1)), (along - longer) // max(short, 1))
    offsets, order = group_by_id(frozen(owners), count)
    *coords, values = taken((*tensor.coords, tensor.values), order)
    parts = []
    for i, (lo, hi) in enumerate(itertools.pairwise(offsets.tolist())):
        axes, shape = [a[lo:hi] for a in coords], list(tensor.shape)
        axes[at], shape[at] = axes[at] - (i * short + min(i, longer)), short + (i < longer)
        parts.append(Coo(axes, values[lo:hi], tuple(shape), subset_order(tensor)))
    return parts


def unstack(x: Any) -> list[Coo]:
    """Return ``x[0]``, ``x[1]`` and so on, the empty ones too.

    Examples
    --------
    >>> [row.to_dense().tolist() for row in js.unstack(js.from_dense([[0, 1], [0, 0]]))]
    [[0, 1], [0, 0]]
    """
    check_has_rows(x := read_coo(x))
    offsets, order = group_by_id(x.coords[0], x.shape[0])
    *coords, values = map(frozen, taken((*x.coords[1:], x.values), order))
    return [
        Coo([a[lo:hi] for a in coords], values[lo:hi], x.shape[1:], subset_order(x))
        for lo, hi in itertools.pairwise(offsets.tolist())
    ]


def check_has_rows(x: Coo) -> None:
    """Check that `x` can be cut into a Python object for each index of its first axis."""
    if x.check().ndim < 2:
        raise ValueError(f"x must have at least two axes to be cut into rows, got shape {x.shape}")
    check_room(x.shape[0], "tensors", _TENSOR_BYTES)
