"""`Factors` of which one side is sparse, or both. The product is made a block of rows at a time."""

import math
from collections.abc import Callable, Iterator
from typing import Any, cast

import numpy as np

from ..._formats.convert import Sparse, to_coo, to_rows
from ..._formats.inputs import check_computable
from ..._kernels.base.arrays import Array, allocate, frozen
from ..._kernels.base.compressed import Compressed
from ..._kernels.base.coo import Coo
from ..._kernels.base.offsets import over_runs
from ..._kernels.csr import SparseProduct, times_dense
from ..._ops.algebra.sparse_product import merged
from ..._ops.arguments import as_operand
from ..._ops.numbering import Numbering, are_plain_matrices, as_matrix
from ..._ops.structure.axes import reshape, transpose
from ..._runtime import CHUNK
from .factors import Factors, check_shapes, read_bias, score_dtype
from .sources import Listed, Result, Scored, Tiled

_CELLS = 1 << 19  # Of a dense tile of scores.
_PANEL = 32  # Dense rows that one pass over sparse items serves.


def read_sparse_factors(factors: Factors) -> Scored:
    rows = as_operand(factors.rows, "Factors.rows")
    items = as_operand(factors.items, "Factors.items")
    check_computable(rows.dtype, "Factors.rows", "biuf")
    check_computable(items.dtype, "Factors.items", "biuf")
    check_shapes(rows.shape, items.shape)
    bias = None if factors.bias is None else read_bias(factors.bias, items.shape[0])
    dtype = score_dtype(rows.dtype, items.dtype, np.dtype(bool) if bias is None else bias.dtype)
    flat = math.prod(rows.shape[:-1]), rows.shape[-1]
    allocate(flat[:1], np.int64)  # This refuses too many rows.
    source: Scored
    if isinstance(rows, np.ndarray):
        source = _SparseItems(
            rows.reshape(flat), to_rows(merged(cast("Sparse", items), dtype).check()), bias
        )
    else:
        matrix = merged(rows if rows.ndim == 2 else reshape(rows, flat), dtype).check()
        if isinstance(items, np.ndarray):
            source = _SparseRows(to_rows(matrix), frozen(items.T, dtype), bias)
        else:
            source = BothSparse(matrix, merged(items, dtype).check(), bias, dtype)
    source.rows, source.items, source.dtype = rows.shape[:-1], items.shape[0], dtype
    return source


class BothSparse(Listed):
    """Only the stored entries of the product are candidates."""

    def __init__(
        self, rows: Sparse, items: Sparse, bias: Array | None, dtype: np.dtype[Any]
    ) -> None:
        self._bias, self._items = bias, None
        if not are_plain_matrices(rows, items):
            left, right = to_coo(rows), to_coo(items)
            depth, self._items = Numbering((left, [1]), (right, [1])), Numbering((right, [0]))
            rows = Coo((left.coords[0], depth.ids[0]), left.values, (left.shape[0], depth.size))
            items = as_matrix(right, self._items, depth, (0, 1))
        self._product = SparseProduct(to_rows(rows), to_rows(transpose(items)), dtype)
        self.longest, self.rows_per_task = self._product.longest, CHUNK
        self.lengths = np.minimum(self._product.products, self.longest)

    def _block(self, lo: int, hi: int) -> Compressed:
        block = self._product.block(lo, hi)
        if self._items is not None:
            ids = frozen(self._items.restore(block.indices)[0])
            block = block._replace(indices=ids, shape=(hi - lo, *self._items.shape))
        if self._bias is not None:
            with np.errstate(all="ignore"):
                block = block.with_values(block.data + self._bias[block.indices])
        return block

    def over_blocks(
        self, task: Callable[[int, int], Result], lo: int, hi: int, depth: int
    ) -> list[Result]:
        """Rows differ widely in cost, so blocks are cut by their products as well."""
        costs = self._product.costs[lo : hi + 1] - self._product.costs[lo]
        costs += np.arange(len(costs)) * (CHUNK // self.block_size(depth))
        return over_runs(lambda first, last: task(lo + first, lo + last), costs)


class _OneSparse(Tiled):
    _cells = _CELLS
    _bias: Array | None

    def _finished(self, tile: Array, first: int) -> tuple[Array, int]:
        if self._bias is not None:
            with np.errstate(all="ignore"):
                tile = tile + self._bias[first : first + tile.shape[1]]
        return frozen(tile), first


class _SparseRows(_OneSparse):
    def __init__(self, rows: Compressed, table: Array, bias: Array | None) -> None:
        self._rows, self._table, self._bias = rows, table, bias
        self.longest = table.shape[1]
        self.rows_per_task = _CELLS // max(self.longest, 1)

    def _tiles(self, lo: int, hi: int, width: int) -> Iterator[tuple[Array, int]]:
        if self.longest:
            scores = times_dense(self._rows.block(lo, hi), self._table, self.dtype)
            for first in range(0, self.longest, width):
                yield self._finished(scores[:, first : first + width], first)


class _SparseItems(_OneSparse):
    def __init__(self, rows: Array, items: Compressed, bias: Array | None) -> None:
        self._rows, self._items, self._bias = rows, items, bias
        self.longest = items.n_major
        self.rows_per_task = min(_PANEL, 8 * _CELLS // max(rows.shape[1], 1))

    def _tiles(self, lo: int, hi: int, width: int) -> Iterator[tuple[Array, int]]:
        table, step = frozen(self._rows[lo:hi].T, self.dtype), width // (hi - lo)
        for first in range(0, self.longest, step):
            items = self._items.block(first, min(first + step, self.longest))
            yield self._finished(times_dense(items, table, self.dtype).T, first)
