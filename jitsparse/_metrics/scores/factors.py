"""Scores that are a product of two matrices, computed a tile at a time and never held whole."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._formats.inputs import as_numbers, as_vector
from ..._kernels.base.arrays import Array, Shape, frozen
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.intrinsics import LANES
from ..._kernels.topk import (
    Counting,
    Operands,
    Ranking,
    Screening,
    Standings,
    panel_width,
    rescore_from,
    true_products,
    workspace,
)
from ..._runtime import CHUNK, serial_blas
from .item_order import Visits, norms_and_prints
from .sources import Found, LookUp, Result, Scored
from .ties import Tied, TiedInTile

_ROWS, _TILE = 512, 1 << 18  # A tile is large enough for BLAS, and still in cache for the selector.
_WIDEST = 1 << 12  # Items in a tile of few rows, whose factors may have to be copied.
_TASK = 1 << 34  # Multiplications in a task, at most: a fraction of a second.
_FEW = 64  # With fewer rows, scoring an item costs less than packing it or sorting it.
_STEEP = 16  # A tile of sorted items ends where their norms have fallen by this factor.
_CONVERTED = 1 << 20  # Factors of the items that are converted at a time, to be scored again.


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
    """Ranks `Factors`, and stops scoring a row once no item left can enter its top k."""

    scores_all = True

    def __init__(self, factors: Factors) -> None:
        rows = as_numbers(factors.rows, "Factors.rows", "biuf")
        items = as_numbers(factors.items, "Factors.items", "biuf")
        check_shapes(rows.shape, items.shape)
        self.rows, self.items, self.longest = rows.shape[:-1], len(items), len(items)
        self._vectors, self._items = rows.reshape(self.n_rows, items.shape[1]), items
        bias = read_bias(factors.bias, len(items))
        self.dtype = score_dtype(rows.dtype, items.dtype, bias.dtype)
        self._bias, self._has_bias = frozen(bias, self.dtype), bias.any()
        self._row_norms, _ = norms_and_prints(self._vectors, self.dtype, "rows")
        self._norms, prints = norms_and_prints(items, self.dtype, "items")
        is_large = self.n_rows >= _FEW and self.longest > _width(_ROWS)
        self._visits = Visits(items, self._bias, self._norms, prints) if is_large else None
        shared_out = min(max(-(-self.n_rows // 4), _FEW), _ROWS)
        self.rows_per_task = min(shared_out, max(_TASK // max(items.size, 1), 8))

    def block_size(self, depth: int) -> int:
        """BLAS is slow on few rows, so only the memory of a deep ranking makes a block smaller."""
        return min(self.rows_per_task, max(CHUNK // depth, 8))

    def over_blocks(
        self, task: Callable[[int, int], Result], lo: int, hi: int, depth: int
    ) -> list[Result]:
        with serial_blas():  # Once for the call, and again on each thread that does a task.
            return super().over_blocks(serial_blas()(task), lo, hi, depth)

    def fill(self, lo: int, hi: int, exclude: Compressed, ranking: Ranking, ties: str) -> LookUp:
        screening = Screening(ranking, exclude, ties == "last")
        needed = ranking.ids.shape[1] + int(exclude.lengths().max())
        order = self._visits.order(needed, ties == "last") if self._visits else None
        buffer, room = np.empty(_TILE, self.dtype), None
        for rows, ids, operands in self._tiles(lo, hi, order, screening.thresholds):
            if width := self._panel_width(rows):
                room = room or workspace(width, self._items.shape[1], self.dtype)
                nan_row = screening.offer_factors(*room, rows, ids, operands)
            else:
                tile = frozen(self._multiply(operands, buffer))
                nan_row = screening.offer_products(tile, rows, ids, operands)
            self.check(lo, nan_row)
        self.check(lo, screening.settle(functools.partial(self._score_pairs, lo, hi)))
        screening.finish()
        return functools.partial(self.look_up, lo, hi)

    def count(self, lo: int, hi: int, exclude: Compressed, labels: Compressed) -> Standings:
        scores, is_candidate = self.look_up(lo, hi, labels)
        counting = Counting(labels.with_values(scores), is_candidate, exclude)
        buffer = np.empty(_TILE, self.dtype)
        for _, ids, operands in self._tiles(lo, hi):
            self.check(lo, counting.offer_tile(self._multiply(operands, buffer), ids[0], operands))
        return counting.finish()

    def tied(self, lo: int, hi: int, exclude: Compressed, thresholds: Array) -> Iterator[Tied]:
        buffer = np.empty(_TILE, self.dtype)
        for _, ids, operands in self._tiles(lo, hi):
            rescore_from(frozen(thresholds), operands, tile := self._multiply(operands, buffer))
            yield TiedInTile(tile, ids[0], exclude, thresholds)

    def look_up(self, lo: int, hi: int, wanted: Compressed) -> Found:
        scores, inside = np.zeros(wanted.nnz, self.dtype), wanted.indices < self.longest
        pairs = wanted.major_indices()[inside], wanted.indices[inside]
        scores[inside] = self._score_pairs(lo, hi, *pairs)
        return Found(scores, inside)

    def _score_pairs(self, lo: int, hi: int, rows: Array, ids: Array) -> Array:
        """True scores, computed item by item so that each is fetched from memory once."""
        vectors, scores = frozen(self._vectors[lo:hi], self.dtype), np.empty(len(ids), self.dtype)
        is_ready = self._items.flags.c_contiguous and self._items.dtype == self.dtype
        order = np.argsort(ids)
        step = (64 if is_ready else 1) * _CONVERTED // max(vectors.shape[1], 1) + 1
        for first in range(0, len(ids), step):
            items, places = self._items, ids[at := order[first : first + step]]
            if not is_ready:
                used, places = np.unique(places, return_inverse=True)
                items = self._take(used)
            scores[at] = true_products(vectors, frozen(items, self.dtype), rows[at], places)
        with np.errstate(all="ignore"):
            return scores + self._bias[ids]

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
        self,
        lo: int,
        hi: int,
        order: Array | None = None,
        thresholds: Callable[[], Array] | None = None,
    ) -> Iterator[tuple[Array, Array, Operands]]:
        """The rows and items of tiles: all by rising id, or in an `order` of falling norm.

        In that order a row leaves once no item left can reach its threshold: no score exceeds the
        product of the two vectors' norms, plus the bias.
        """
        vectors, rows = frozen(self._vectors[lo:hi], self.dtype), np.arange(hi - lo)
        row_norms, first = self._row_norms[lo:hi] * vectors.any(axis=1), 0
        if order is not None:
            most_bias = np.maximum.accumulate(self._bias[order][::-1])[::-1]
        bound, errors = 0.0, np.empty(0)
        while first < (self.longest if order is None else len(order)) and len(rows):
            width = (thresholds and self._panel_width(rows)) or _width(len(rows))
            if order is None:
                ids = np.arange(first, min(first + width, self.longest))
                norm = self._norms[first : first + width].max()
            else:  # The error follows a tile's greatest norm, so far smaller items wait.
                norms = self._norms[ids := order[first : first + width]]
                ids, norm = ids[: np.count_nonzero(norms * _STEEP >= norms[0])], norms[0]
            if not bound / 2 < norm <= bound:
                errors = self._errors(row_norms, bound := 1.25 * norm)
            if order is not None and thresholds:
                with np.errstate(all="ignore"):  # Rounded as a score is.
                    best = (row_norms * norm + errors).astype(self.dtype) + most_bias[first]
                if not (is_open := ~(best < thresholds()[rows])).all():
                    rows, row_norms, errors = rows[is_open], row_norms[is_open], errors[is_open]
                    vectors = frozen(vectors[is_open])
            if len(rows):
                items = self._items[first : first + width] if order is None else self._take(ids)
                operands = vectors, frozen(items, self.dtype), frozen(self._bias[ids]), errors
                yield rows, frozen(ids), operands
            first += len(ids)

    def _take(self, ids: Array) -> Array:
        """`take` is the faster, but would first copy all of a table that is not contiguous."""
        return self._items.take(ids, 0) if self._items.flags.c_contiguous else self._items[ids]

    def _errors(self, row_norms: Array, norm: float) -> Array:
        """How far BLAS may be off in each row: not at all for zeros, without limit on overflow."""
        limits, terms = np.finfo(self.dtype), self._items.shape[1] + 2
        with np.errstate(all="ignore"):
            reach = row_norms * norm
            errors = 2 * terms * (reach * float(limits.eps) + float(limits.tiny))
        return np.where(reach < limits.max / 2, errors * (row_norms > 0), np.inf)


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
