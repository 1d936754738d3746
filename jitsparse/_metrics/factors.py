"""Scores that are a product of two matrices, computed a tile at a time and never held whole."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._kernels.arrays import Array, frozen
from .._kernels.intrinsics import LANES
from .._kernels.lists import ItemLists
from .._kernels.select import Ranking, Selection
from .._runtime import CHUNK, over_chunks, serial_blas
from .._tensor.inputs import as_numbers, as_vector
from .sources import Tiled

_ROWS, _TILE = 512, 1 << 18  # A tile is large enough for BLAS, and still in cache for the selector.
_WIDEST = 1 << 12  # Items in a tile of few rows, whose factors may have to be copied.
_TASK = 1 << 33  # Multiplications in a task, at most: a fraction of a second.
_FEW = 64  # With fewer rows, scoring an item costs less than packing it or sorting it.
_UNEVEN = 0.5  # Items are sorted by norm if the median's is at most this share of the greatest.


@dataclass(frozen=True, eq=False)
class Factors:
    """The scores ``rows @ items.T + bias``, for use wherever scores are taken.

    Parameters
    ----------
    rows : (..., d) array
        A vector for each user or query.
    items : (n_items, d) array
    bias : (n_items,) array, optional

    Examples
    --------
    >>> js.top_k(js.Factors([[1.0, 0.0]], [[2.0, 9.0], [3.0, 0.0], [1.0, 1.0]]), 2).indices.tolist()
    [[1, 0]]
    """

    rows: ArrayLike
    items: ArrayLike
    bias: ArrayLike | None = None


class Product(Tiled):
    """Ranks `Factors`, and stops scoring a row once no item left can enter its top k.

    No score exceeds the product of the two vectors' norms, plus the bias. Trained items differ
    widely in norm, so when they are visited by falling norm, most rows are soon done.
    """

    while_scoring = serial_blas

    def __init__(self, factors: Factors) -> None:
        rows = as_numbers(factors.rows, "Factors.rows", "biuf")
        items = as_numbers(factors.items, "Factors.items", "biuf")
        if items.ndim != 2 or rows.shape[-1:] != items.shape[1:]:
            raise ValueError(
                "Factors needs rows of shape (..., d) and items of shape (n_items, d), "
                f"got {rows.shape} and {items.shape}; the items may need a transpose"
            )
        self.rows, self.items, self.longest = rows.shape[:-1], len(items), len(items)
        self._vectors, self._items = rows.reshape(self.n_rows, items.shape[1]), items
        self._bias, arrays = None, [rows, items]
        if factors.bias is not None:
            bias = as_numbers(factors.bias, "Factors.bias", "biuf")
            self._bias = as_vector(bias, "Factors.bias", len(items), "item")
            if np.isnan(self._bias).any():
                raise ValueError(f"Factors.bias is NaN for item {np.isnan(self._bias).argmax()}")
            arrays.append(bias)
        dtype = np.result_type(*arrays)
        self.dtype = np.promote_types(dtype, np.float32 if dtype.kind == "f" else np.float64)
        self._row_norms, self._norms = _norms(self._vectors, "rows"), _norms(items, "items")
        shared_out = min(max(-(-self.n_rows // 8), _FEW), _ROWS)
        self.rows_per_task = min(shared_out, max(_TASK // max(items.size, 1), 8))

    def block_size(self, ranking: Ranking) -> int:
        return self.rows_per_task  # However deep the ranking: BLAS is slow on few rows.

    def _score(self, vectors: Array, items: slice | Array, buffer: Array) -> Array:
        columns = self._items[items].astype(self.dtype, copy=False)
        tile = buffer[: len(vectors) * len(columns)].reshape(len(vectors), len(columns))
        with np.errstate(all="ignore"):
            np.matmul(vectors, columns.T, out=tile)
            if self._bias is not None:
                tile += self._bias[items]
        return frozen(tile)

    def _start(self, lo: int, hi: int) -> tuple[Array, Array]:
        return np.ascontiguousarray(self._vectors[lo:hi], self.dtype), np.empty(_TILE, self.dtype)

    def tiles(self, lo: int, hi: int) -> Iterator[tuple[Array, int]]:
        vectors, buffer = self._start(lo, hi)
        for first in range(0, self.longest, width := _width(hi - lo)):
            yield self._score(vectors, slice(first, first + width), buffer), first

    @functools.cached_property
    def _by_norm(self) -> tuple[Array, Array] | None:
        """Items by falling norm, and the greatest bias from each on; None if it would not pay."""
        norms, is_small = self._norms, self.n_rows < _FEW or self.longest <= _width(_ROWS)
        if is_small or np.median(norms) > _UNEVEN * norms.max():
            return None
        order = frozen(np.argsort(-norms, kind="stable"), np.int64)
        bias = np.zeros(len(order)) if self._bias is None else self._bias[order].astype(np.float64)
        return order, np.maximum.accumulate(bias[::-1])[::-1]

    def fill(self, lo: int, hi: int, exclude: ItemLists, ranking: Ranking, ties: str) -> None:
        # Averaging finds ties by scoring again, which gives equal bits only on the same tiles.
        if ties == "average" or self._by_norm is None:
            return super().fill(lo, hi, exclude, ranking, ties)
        (order, bias), (vectors, buffer) = self._by_norm, self._start(lo, hi)
        selection, active = Selection(ranking, exclude, ties == "last"), np.arange(hi - lo)
        slack = 2 * (vectors.shape[1] + 2) * float(np.finfo(self.dtype).eps)  # For rounding.
        first = 0
        while first < len(order):
            with np.errstate(all="ignore"):
                reach = self._row_norms[lo + active] * self._norms[order[first]]
                bound = reach + bias[first] + slack * (reach + abs(bias[first]))
            if (done := bound + np.finfo(self.dtype).tiny < selection.bars()[active]).any():
                active, vectors = active[~done], vectors[~done]
            if len(active) == 0:
                break
            items = order[first : (first := first + _width(len(active)))]
            self.check(lo, selection.offer_some(self._score(vectors, items, buffer), active, items))
        return selection.finish()


def _width(rows: int) -> int:
    """The items in a tile: whole blocks of the selector's."""
    return min(_TILE // rows // LANES * LANES, _WIDEST)


def _norms(vectors: Array, name: str) -> Array:
    """The vectors' lengths in float64. They must be finite."""

    def task(lo: int, hi: int) -> Any:
        part = vectors[lo:hi].astype(np.float64)
        return np.sqrt(np.einsum("ij,ij->i", part, part))

    norms = np.concatenate(over_chunks(task, len(vectors), CHUNK // max(vectors.shape[1], 1) + 1))
    if not np.isfinite(norms).all():
        row = np.argmin(np.isfinite(norms))
        raise ValueError(
            f"Factors.{name} has NaN, infinity or an overflow in row {row}; factors must be finite"
        )
    return norms
