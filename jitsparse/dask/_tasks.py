"""Putting our functions and their inputs in a Dask graph."""

import contextlib
import functools
import itertools
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import scipy.sparse

from .._formats.extras import import_extra
from .._formats.inputs import as_array
from .._formats.order import in_order
from .._formats.read import is_sparse, read_coo
from .._kernels.base.coo import Coo
from .._metrics.inputs.items import Ids, held
from .._runtime import num_threads
from .._tensor.tensor import as_tensor

dask: Any = import_extra("dask", "dask")
da: Any = import_extra("dask.array", "dask")
db: Any = import_extra("dask.bag", "dask")

Sizes = tuple[int, ...]


def task(function: Callable[..., Any], *arguments: Any) -> Any:
    """A delayed call that stays on its thread, since Dask already has one for each core."""
    return dask.delayed(functools.partial(_alone, function), name=function.__name__)(*arguments)


def _alone(function: Callable[..., Any], *arguments: Any) -> Any:
    with num_threads(1):
        return function(*arguments)


def merged(parts: Sequence[Any], merge: Callable[..., Any], *arguments: Any) -> Any:
    """Neighbours merged pair by pair, so that no task holds more than two parts."""
    while len(parts) > 1:
        pairs = (parts[i : i + 2] for i in range(0, len(parts), 2))
        parts = [task(merge, *pair, *arguments) if len(pair) == 2 else pair[0] for pair in pairs]
    return parts[0]


@contextlib.contextmanager
def located(start: int) -> Iterator[None]:
    """An error counts the rows of its own chunk, so say where that starts."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"in the block whose row 0 is row {start} of all: {error}") from None


def starts_of(sizes: Sizes) -> list[int]:
    return list(itertools.accumulate(sizes[:-1], initial=0))


def array_of(blocks: Sequence[Any], chunks: Sequence[Sizes], meta: Any) -> Any:
    """A Dask array of delayed blocks, which come in row-major order."""
    name, places = f"jitsparse-{uuid.uuid4().hex}", np.ndindex(*map(len, chunks))
    layer = {(name, *place): block.key for place, block in zip(places, blocks, strict=True)}
    graph = dask.highlevelgraph.HighLevelGraph.from_collections(name, layer, blocks)
    return da.Array(graph, name, tuple(chunks), meta=meta)


def chunk_class(*arguments: Any) -> Any:
    """An empty matrix of the first SciPy class among the arguments and their chunks, or CSR."""
    examples = (x._meta if isinstance(x, da.Array) else x for x in arguments)
    classes = (type(x) for x in examples if scipy.sparse.issparse(x))
    return next(classes, scipy.sparse.csr_array)((1, 1))


def node(x: Any) -> Any:
    """`x` whole, under a key of its own: a worker fetches it once, however many tasks use it."""
    if isinstance(x, da.Array):
        return _nothing(x.shape, x.dtype) if x.size == 0 else x.rechunk(-1).to_delayed().flat[0]
    return dask.delayed(x, traverse=False)


def sliceable(x: Any, name: str) -> Any:
    """An array or a sorted tensor, out of its `Ids` if it has one."""
    if isinstance(x, Ids):
        ids = x.x if isinstance(x.x, da.Array) else held(x, name)
        return as_tensor(ids) if isinstance(ids, Coo) else ids
    if x is None or isinstance(x, da.Array):
        return x
    return as_tensor(in_order(read_coo(x, name))) if is_sparse(x) else as_array(x, name)


def row_blocks(given: Any, name: str, sizes: Sizes) -> list[Any]:
    """Any argument as delayed blocks of so many rows, whole on the other axes."""
    if (x := sliceable(given, name)) is None:
        return [None] * len(sizes)
    if (shape := known_shape(x, name))[:1] != (sum(sizes),):
        raise ValueError(f"{name} has shape {shape}, but scores has {sum(sizes)} rows")
    if not isinstance(x, da.Array):
        blocks = [node(x[lo : lo + n]) for lo, n in zip(starts_of(sizes), sizes, strict=True)]
    elif x.size == 0:
        blocks = [_nothing((size, *shape[1:]), x.dtype) for size in sizes]
    else:
        blocks = list(x.rechunk((sizes, *[-1] * (x.ndim - 1))).to_delayed().flat)
    return [dask.delayed(Ids)(block) for block in blocks] if isinstance(given, Ids) else blocks


def _nothing(shape: Sizes, dtype: Any) -> Any:
    """A block without elements. Dask leaves an empty array in its chunks, whatever is asked for."""
    return dask.delayed(np.empty(shape, dtype), traverse=False)


def known_shape(x: Any, name: str) -> Sizes:
    if any(size != size for size in x.shape):
        raise ValueError(f"{name} has chunks of unknown size; call its compute_chunk_sizes() first")
    return tuple(x.shape)
