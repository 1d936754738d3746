"""The table's examples: calls that reach each of a replacement's loops."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from .operands import Arguments


def sample(side: int, per_row: int, dtype: Any, cls: Any, sort: bool = True) -> Any:
    """A square matrix of small whole numbers, with stored zeros and no repeats."""
    random = np.random.default_rng(0)
    rows, columns = np.divmod(random.choice(side * side, side * per_row, replace=False), side)
    coords = rows.astype(np.int32), columns.astype(np.int32)
    m = scipy.sparse.coo_array(
        (random.integers(3, size=len(rows)).astype(dtype), coords), (side,) * 2
    )
    if cls.__name__.startswith("bsr"):
        return cls(m, blocksize=(2, 2))
    if cls.__name__.startswith("dia"):
        return cls((m.data[None, :side] + 1, [0]), m.shape)
    if cls.__name__.startswith("coo"):
        return cls(m)
    m = cls(m) if sort else cls(m)[::-1, ::-1]
    return cls((m.data, m.indices, m.indptr), m.shape)  # Nothing is known of its order.


def definite(side: int, dtype: Any) -> Any:
    """What the examples of functions take: a positive definite `csr_array`."""
    diagonals = np.array([-1, 4, -1], dtype)
    return scipy.sparse.diags_array(diagonals, offsets=[-3, 0, 3], shape=(side, side)).tocsr()


def _ones(m: Any, *shape: int) -> Any:
    return np.ones(shape or m.shape[0], m.dtype)


def no_arguments(m: Any) -> list[Arguments]:
    return [()]


def axes(m: Any) -> list[Arguments]:
    return [(0,), (1,)]


def vector(m: Any) -> list[Arguments]:
    return [(_ones(m),)]


def another(m: Any) -> list[Arguments]:
    return [(m.T.tocsr(),)]


def factors(m: Any) -> list[Arguments]:
    return [*vector(m), *another(m), (scipy.sparse.diags_array(_ones(m)),)]


def left_factor(m: Any) -> list[Arguments]:
    return [(_ones(m, 8, m.shape[0]),)]


def scalings(m: Any) -> list[Arguments]:
    return [*another(m), *vector(m), (_ones(m, m.shape[0], 1),)]


def keys(m: Any) -> list[Arguments]:
    ids = np.arange(m.shape[0])
    return [(key,) for key in (ids[::2], np.s_[:, ids[::2]], np.s_[:, :9], (ids, ids))]


def blocks(join: Callable[..., Any], m: Any) -> Any:
    return join([[None, m], [m.T, m]], format="csr")


def scaled_in_place(scale: Callable[..., Any], m: Any) -> Any:
    scale(m := m.copy(), np.arange(m.shape[0], dtype=m.dtype))
    return m


def nearest(kneighbors: Callable[..., Any], m: Any) -> Any:
    from sklearn.neighbors import NearestNeighbors  # It is no dependency of ours.

    return kneighbors(NearestNeighbors(metric="cosine").fit(m), m[:9])[0]
