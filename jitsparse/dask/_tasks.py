"""Putting our functions and their inputs in a Dask graph."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from .._formats.extras import import_extra
from .._runtime import num_threads

dask: Any = import_extra("dask", "dask")
da: Any = import_extra("dask.array", "dask")
db: Any = import_extra("dask.bag", "dask")


def task(function: Callable[..., Any], *arguments: Any) -> Any:
    """A delayed call that stays on its thread, since Dask already has one for each core."""
    return dask.delayed(functools.partial(_alone, function), name=function.__name__)(*arguments)


def _alone(function: Callable[..., Any], *arguments: Any) -> Any:
    with num_threads(1):
        return function(*arguments)


def node(x: Any) -> Any:
    """`x` whole, under a key of its own: a worker fetches it once, however many tasks use it."""
    if isinstance(x, da.Array):
        return _nothing(x.shape, x.dtype) if x.size == 0 else x.rechunk(-1).to_delayed().flat[0]
    return dask.delayed(x, traverse=False)


def row_blocks(x: Any, sizes: tuple[int, ...]) -> list[Any]:
    """A Dask array as delayed blocks of so many rows, whole on the other axes."""
    if x.size == 0:
        return [_nothing((size, *x.shape[1:]), x.dtype) for size in sizes]
    return list(x.rechunk((sizes, *[-1] * (x.ndim - 1))).to_delayed().flat)


def _nothing(shape: tuple[int, ...], dtype: Any) -> Any:
    """A block without elements. Dask leaves an empty array in its chunks, whatever is asked for."""
    return dask.delayed(np.empty(shape, dtype), traverse=False)


def known_shape(x: Any, name: str) -> tuple[int, ...]:
    if any(size != size for size in x.shape):
        raise ValueError(f"{name} has chunks of unknown size; call its compute_chunk_sizes() first")
    return tuple(x.shape)
