"""Joining tensors, along an axis they have or along a new one."""

import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..._formats.convert import Sparse, to_coo
from ..._formats.inputs import INT64_MAX
from ..._formats.read import read
from ..._kernels.base.arrays import Array, Shape, index_dtype
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.concatenate import concatenate
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import Order
from ..._kernels.csr import stack_major, stack_minor
from ..arguments import as_axis, check_rank


def concat(xs: Iterable[Any], axis: int = 0, *, expand_nonconcat_dims: bool = False) -> Sparse:
    """Join tensors along `axis`. The entries of one follow those of the other, not sorted.

    The other axes must match, or with `expand_nonconcat_dims` take the largest size.

    Examples
    --------
    >>> x, y = js.from_dense([[1], [2]]), js.from_dense([[0, 3], [4, 0]])
    >>> js.concat([x, y], axis=1).to_dense().tolist()
    [[1, 0, 3], [2, 4, 0]]
    """
    parts = _read_all(xs)
    shape = list(_largest(parts, "xs"))
    at = as_axis(axis, len(shape))
    others = [(*x.shape[:at], *x.shape[at + 1 :]) for x in parts]
    for i, sides in enumerate(others):
        if sides != others[0] and not expand_nonconcat_dims:
            raise ValueError(
                f"xs[{i}] has shape {parts[i].shape} and xs[0] has {parts[0].shape}, but only "
                f"axis {at} may differ; expand_nonconcat_dims=True pads the others"
            )
    *shifts, shape[at] = itertools.accumulate((x.shape[at] for x in parts), initial=0)
    if shape[at] > INT64_MAX:
        raise ValueError(f"xs add up to {shape[at]} on axis {at}, past the limit 2^63 - 1")
    matrices = [x for x in parts if isinstance(x, Compressed)]
    if len(matrices) == len(parts) and len({m.major_axis for m in matrices}) == 1:
        value_type = joint_dtype([m.data for m in matrices], "xs")
        if at == matrices[0].major_axis:
            return stack_major(matrices, shape[1 - at], value_type)
        if len(set(others)) == 1:
            return stack_minor(matrices, value_type)
    tensors, dtype = [to_coo(x).check() for x in parts], index_dtype(max(shape))
    coords = [
        concatenate([x.coords[i] for x in tensors], dtype, shifts if i == at else None)
        for i in range(len(shape))
    ]
    order = _joint_order(tensors) if at == 0 else None
    return Coo(coords, _joint_values(tensors, "xs"), tuple(shape), order)


def stack(xs: Iterable[Any]) -> Coo:
    """Join tensors along a new first axis. Each other axis takes the largest size.

    Examples
    --------
    >>> js.stack([js.from_dense([1]), js.from_dense([0, 2, 3])]).to_dense().tolist()
    [[1, 0, 0], [0, 2, 3]]
    """
    return stacked([to_coo(x).check() for x in _read_all(xs)], "xs")


def _read_all(xs: Iterable[Any]) -> list[Sparse]:
    if not (parts := [read(x, f"xs[{i}]") for i, x in enumerate(xs)]):
        raise ValueError("xs must hold at least one sparse array")
    return parts


def stacked(tensors: Sequence[Coo], name: str) -> Coo:
    """Stack one or more tensors whose bounds have been checked."""
    shape = (len(tensors), *_largest(tensors, name))
    check_rank(len(shape))
    dtype = index_dtype(max(shape))
    owners = np.repeat(np.arange(len(tensors), dtype=dtype), [x.nnz for x in tensors])
    coords = (concatenate(axes, dtype) for axes in zip(*(x.coords for x in tensors), strict=True))
    values = _joint_values(tensors, name)
    return Coo((owners, *coords), values, shape, _joint_order(tensors))


def _largest(tensors: Sequence[Sparse], name: str) -> Shape:
    shapes = [x.shape for x in tensors]
    for i, shape in enumerate(shapes):
        if len(shape) != len(shapes[0]):
            raise ValueError(
                f"{name} must have one rank, but number {i} has shape {shape} "
                f"and number 0 has {shapes[0]}"
            )
    return tuple(map(max, zip(*shapes, strict=True)))


def _joint_order(tensors: Sequence[Coo]) -> Order | None:
    """The order of tensors laid one after the other on the first axis: the weakest of theirs."""
    orders = [x.order for x in tensors if x.order is not None]
    return min(orders) if len(orders) == len(tensors) else None


def _joint_values(tensors: Sequence[Coo], name: str) -> Array:
    arrays = [x.values for x in tensors]
    return concatenate([a for a in arrays if len(a)], joint_dtype(arrays, name))


def joint_dtype(arrays: Sequence[Array], name: str) -> np.dtype[Any]:
    """The dtype that holds all of `arrays`, which must agree on numbers, str or bytes."""
    kinds = [
        (i, "numbers" if a.dtype != object else "str" if isinstance(a.flat[0], str) else "bytes")
        for i, a in enumerate(arrays)
        if a.size
    ]
    for i, kind in kinds:
        if kind != kinds[0][1]:
            raise TypeError(
                f"{name} must hold one kind of values, but number {i} holds {kind} "
                f"and number {kinds[0][0]} holds {kinds[0][1]}"
            )
    # An empty list becomes float64 unless told otherwise, and should not decide the dtype.
    dtypes = {a.dtype for a in arrays if a.size or a.dtype != np.float64}
    if kinds and kinds[0][1] == "numbers":
        dtypes.discard(np.dtype(object))
    return np.result_type(*dtypes or [np.float64])
