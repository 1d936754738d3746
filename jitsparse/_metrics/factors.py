"""Scores that are a product of two matrices, computed a tile at a time and never held whole."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._formats.inputs import as_numbers, as_vector
from .._kernels.base.arrays import Array, Shape, frozen
from .._kernels.base.compressed import Compressed
from .._kernels.base.intrinsics import LANES
from .._kernels.topk import Operands, Ranking, Selection, panel_width, rescore_from, workspace
from .._runtime import CHUNK, over_chunks, serial_blas
from .sources import Scored
from .ties import Tied, TiedInTile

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
    rows : (..., d) array, dense or sparse
        A vector for each user or query.
    items : (n_items, d) array, dense or sparse
        If both are sparse, a row's candidates are only the items whose product with it is not 0.
    bias : (n_items,) array, optional

    Examples
    --------
    >>> js.top_k(js.Factors([[1.0, 0.0]], [[2.0, 9.0], [3.0, 0.0], [1.0, 1.0]]), 2).indices.tolist()
    [[1, 0]]
    """

    rows: Any
    items: Any
    bias: ArrayLike | None = None


class Product(Scored):
    """Ranks `Factors`, and stops scoring a row once no item left can enter its top k.

    No score exceeds the product of the two vectors' norms, plus the bias. Trained items differ
    widely in norm, so when they are visited by falling norm, most rows are soon done.
    """

    while_scoring = serial_blas

    def __init__(self, factors: Factors) -> None:
        rows = as_numbers(factors.rows, "Factors.rows", "biuf")
        items = as_numbers(factors.items, "Factors.items", "biuf")
        check_shapes(rows.shape, items.shape)
        self.rows, self.items, self.longest = rows.shape[:-1], len(items), len(items)
        self._vectors, self._items = rows.reshape(self.n_rows, items.shape[1]), items
        bias = read_bias(factors.bias, len(items))
        self.dtype = score_dtype(rows.dtype, items.dtype, bias.dtype)
        self._bias, self._has_bias = frozen(bias, self.dtype), bias.any()
        self._row_norms, self._norms = _norms(self._vectors, "rows"), _norms(items, "items")
        self._by_norm = self._sort_by_norm()
        shared_out = min(max(-(-self.n_rows // 8), _FEW), _ROWS)
        self.rows_per_task = min(shared_out, max(_TASK // max(items.size, 1), 8))

    def _sort_by_norm(self) -> tuple[Array, Array] | None:
        """Items by falling norm, and the greatest bias from each on; None if it would not pay."""
        norms, is_small = self._norms, self.n_rows < _FEW or self.longest <= _width(_ROWS)
        if is_small or np.median(norms) > _UNEVEN * norms.max():
            return None
        order = frozen(np.argsort(-norms), np.int64)
        return order, np.maximum.accumulate(self._bias[order][::-1])[::-1]

    def block_size(self, ranking: Ranking) -> int:
        return self.rows_per_task  # However deep the ranking: BLAS is slow on few rows.

    def fill(self, lo: int, hi: int, exclude: Compressed, ranking: Ranking, ties: str) -> None:
        selection = Selection(ranking, exclude, ties == "last")
        depth, buffer = self._items.shape[1], np.empty(_TILE, self.dtype)
        room = None
        for rows, ids, operands in self._tiles(lo, hi, selection.thresholds):
            if width := self._panel_width(rows):
                room = room or workspace(width, depth, self.dtype)
                nan_row = selection.offer_factors(*room, rows, ids, operands)
            else:
                tile = frozen(self._multiply(operands, buffer))
                nan_row = selection.offer_products(tile, rows, ids, operands)
            self.check(lo, nan_row)
        selection.finish()

    def tied(self, lo: int, hi: int, exclude: Compressed, thresholds: Array) -> Iterator[Tied]:
        buffer = np.empty(_TILE, self.dtype)
        for _, ids, operands in self._tiles(lo, hi, None):
            rescore_from(frozen(thresholds), operands, tile := self._multiply(operands, buffer))
            yield TiedInTile(tile, ids[0], exclude, thresholds)

    def _panel_width(self, rows: Array) -> int:
        return panel_width(len(rows), self._items.shape[1], self.dtype)

    def _multiply(self, operands: Operands, buffer: Array) -> Array:
        vectors, items, bias, _ = operands
        tile = buffer[: len(vectors) * len(items)].reshape(len(vectors), len(items))
        with np.errstate(all="ignore"):
            np.matmul(vectors, items.T, out=tile)
            if self._has_bias:
                tile += bias
        return tile

    def _tiles(
        self, lo: int, hi: int, thresholds: Callable[[], Array] | None
    ) -> Iterator[tuple[Array, Array, Operands]]:
        """The rows and items of tiles: all by rising id, or those that may reach `thresholds`."""
        vectors = frozen(self._vectors[lo:hi], self.dtype)
        rows, errors, first = np.arange(hi - lo), self._errors(vectors, self._row_norms[lo:hi]), 0
        at: slice | Array
        while first < self.longest:
            if thresholds and self._by_norm:
                order, bias = self._by_norm
                with np.errstate(all="ignore"):
                    best = self._row_norms[lo + rows] * self._norms[order[first]] + errors
                    best = best.astype(self.dtype) + bias[first]  # Rounded as a score is.
                if not (is_open := ~(best < thresholds()[rows])).all():
                    rows, vectors, errors = rows[is_open], frozen(vectors[is_open]), errors[is_open]
                if len(rows) == 0:
                    return
            width = (thresholds and self._panel_width(rows)) or _width(len(rows))
            if thresholds and self._by_norm:
                ids = at = order[first : first + width]
            else:
                at = slice(first, min(first + width, self.longest))
                ids = frozen(np.arange(at.start, at.stop))
            items, bias = frozen(self._items[at], self.dtype), frozen(self._bias[at])
            yield rows, ids, (vectors, items, bias, errors)
            first += len(ids)

    def _errors(self, vectors: Array, norms: Array) -> Array:
        """How far BLAS may be off in each row: not at all for zeros, without limit on overflow."""
        limits, terms = np.finfo(self.dtype), vectors.shape[1] + 2
        with np.errstate(all="ignore"):
            reach = norms * self._norms.max(initial=0)
            errors = 2 * terms * (reach * float(limits.eps) + float(limits.tiny))
        return np.where(reach < limits.max / 2, errors * vectors.any(axis=1), np.inf)


def check_shapes(rows: Shape, items: Shape) -> None:
    if len(items) != 2 or rows[-1:] != items[1:]:
        raise ValueError(
            "Factors needs rows of shape (..., d) and items of shape (n_items, d), "
            f"got {rows} and {items}; the items may need a transpose"
        )


def score_dtype(*dtypes: np.dtype[Any]) -> np.dtype[Any]:
    """Products of integers and bools are float64, so that they neither wrap nor stop at True."""
    dtype = np.result_type(*dtypes)
    return np.promote_types(dtype, np.float32 if dtype.kind == "f" else np.float64)


def read_bias(bias: Any, items: int) -> Array:
    if bias is None:
        return np.zeros(items, bool)
    vector = as_vector(as_numbers(bias, "Factors.bias", "biuf"), "Factors.bias", items, "item")
    if np.isnan(vector).any():
        raise ValueError(f"Factors.bias is NaN for item {np.isnan(vector).argmax()}")
    return vector


def _width(rows: int) -> int:
    """The items in a tile: whole blocks of the selector's."""
    return min(_TILE // rows // LANES * LANES, _WIDEST)


def _norms(vectors: Array, name: str) -> Array:
    """The vectors' lengths in float64, never too short. They must be finite."""

    def task(lo: int, hi: int) -> Any:
        part = vectors[lo:hi].astype(np.float64)
        return np.sqrt(np.einsum("ij,ij->i", part, part) + 1e-300)  # More than can underflow.

    norms = np.concatenate(over_chunks(task, len(vectors), CHUNK // max(vectors.shape[1], 1) + 1))
    if not np.isfinite(norms).all():
        row = np.argmin(np.isfinite(norms))
        raise ValueError(
            f"Factors.{name} has NaN, infinity or an overflow in row {row}; factors must be finite"
        )
    return norms
