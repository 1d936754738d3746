"""Sums of products over labelled axes: what `einsum` and the products that broadcast compute.

Two sparse operands become one by a sparse matrix product. The dense ones are then read at each of
its entries, so the work is its entries times the cells of the axes that only dense operands have.
"""

import math
from collections.abc import Collection, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._formats.convert import Sparse, to_coo
from ..._formats.narrow import narrowed
from ..._formats.order import canonical, in_order
from ..._kernels.base.arrays import Array, Coords, allocate, frozen
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import flat_ids
from ..._kernels.base.move import take
from ..._kernels.coo import Factor, contract_entries, stored_entries
from ..._kernels.csr import weighted_sums
from ..._kernels.reduce import group
from ..arguments import Operand, check_rank
from ..numbering import Numbering, as_matrix
from ..structure.indexing import retain
from .sparse_product import sparse_product

Labels = Sequence[Hashable]
Sizes = dict[Hashable, int]


class _Sparse(NamedTuple):
    x: Coo
    axes: dict[Hashable, int]
    """The axis of each label. The axes with no label are summed over."""

    def along(self, labels: Labels) -> tuple[Coo, list[int]]:
        return self.x, [self.axes[label] for label in labels]

    def coords(self, labels: Labels) -> Coords:
        return tuple(self.x.coords[self.axes[label]] for label in labels)


class _Dense(NamedTuple):
    array: Array
    labels: list[Hashable]


def contract(
    operands: Sequence[Operand], inputs: Sequence[Labels], output: Labels, sparse: bool
) -> Any:
    """The product of one or two sparse operands and any dense ones, summed to the `output` labels.

    The axes of one label are equally long, or of size 1. A `sparse` result is sorted, and stores no
    zeros. Cells with no entry are skipped.
    """
    check_rank(len(output))
    dtype, sizes = np.result_type(*(x.dtype for x in operands)), _sizes(operands, inputs)
    numbers = np.dtype(np.int64) if dtype.kind in "biu" else np.promote_types(dtype, np.float32)
    pairs = list(zip(operands, inputs, strict=True))
    tensors = [_as_sparse(x, own, sizes, numbers) for x, own in pairs if isinstance(x, Sparse)]
    arrays = [_as_dense(x, own, sizes, numbers) for x, own in pairs if isinstance(x, np.ndarray)]
    if len(tensors) == 2:
        # The product is smaller if it need not keep the axes of these.
        (a, b), arrays = _scaled(tensors, arrays)
        tensors = [_joined(a, b, {*output, *(label for x in arrays for label in x.labels)})]
    result: Any = (_to_sparse if sparse else _to_dense)(tensors[0], arrays, output, sizes)
    with np.errstate(over="ignore"):
        result = result if dtype == numbers else narrowed(result, dtype).astype(dtype)
    return result if sparse else result[()]


def _sizes(operands: Sequence[Operand], inputs: Sequence[Labels]) -> Sizes:
    sizes: Sizes = {}
    for x, labels in zip(operands, inputs, strict=True):
        for label, size in zip(labels, x.shape, strict=True):
            sizes[label] = size if sizes.get(label, 1) == 1 else sizes[label]
    return sizes


def _as_sparse(given: Sparse, labels: Labels, sizes: Sizes, dtype: np.dtype[Any]) -> _Sparse:
    """With no label twice, and none on an axis that is broadcast."""
    # Repeats add up in their own dtype first. For floats, the sums that follow do that.
    x = to_coo(given if given.dtype.kind in "fc" else canonical(given)).check().astype(dtype)
    axes: dict[Hashable, int] = {}
    for axis, label in enumerate(labels):
        if label in axes:
            x = to_coo(retain(x, x.coords[axis] == x.coords[axes[label]]))
        elif x.shape[axis] == sizes[label]:
            axes[label] = axis
    return _Sparse(x, axes)


def _as_dense(array: Array, labels: Labels, sizes: Sizes, dtype: np.dtype[Any]) -> _Dense:
    """As `_as_sparse`."""
    kept = list(dict.fromkeys(a for a, n in zip(labels, array.shape, strict=True) if n == sizes[a]))
    steps = [sum(s for a, s in zip(labels, array.strides, strict=True) if a == b) for b in kept]
    view = np.lib.stride_tricks.as_strided(array, [sizes[label] for label in kept], steps)
    return _Dense(view.astype(dtype, copy=False), kept)


def _scaled(tensors: list[_Sparse], arrays: list[_Dense]) -> tuple[list[_Sparse], list[_Dense]]:
    """Multiply each dense operand into a sparse one that has all its axes. Return the rest too."""
    scaled = []
    for term in tensors:
        values = term.x.values
        for array, labels in (dense for dense in arrays if {*dense.labels} <= {*term.axes}):
            places = zip(term.coords(labels), array.shape, strict=True)
            with np.errstate(all="ignore"):
                values = values * array[tuple(axis.clip(0, size - 1) for axis, size in places)]
        scaled.append(term._replace(x=term.x.with_values(values)))
        arrays = [dense for dense in arrays if not {*dense.labels} <= {*term.axes}]
    return scaled, arrays


def _joined(a: _Sparse, b: _Sparse, needed: Collection[Hashable]) -> _Sparse:
    """``a * b``, summed over the labels that are not `needed`.

    A label that both have is an inner axis of the matrix product. If it is needed, it is an axis of
    the rows as well.
    """
    shared = [label for label in a.axes if label in b.axes]
    left = [label for label in a.axes if label in needed]
    right = [label for label in b.axes if label in needed and label not in a.axes]
    rows, columns = Numbering(a.along(left)), Numbering(b.along(right))
    inner = Numbering(a.along(shared), b.along(shared))
    # Merging sums over the axes that only one of them has, before their entries are paired.
    matrices = as_matrix(a.x, rows, inner), as_matrix(b.x, inner, columns, (1, 0))
    m = to_coo(sparse_product(canonical(matrices[0]), canonical(matrices[1]), None, a.x.dtype))
    # The last axis has no label. It is there since a `Coo` needs one, even if no label is left.
    coords = *rows.restore(m.coords[0]), *columns.restore(m.coords[1]), m.coords[0]
    product = Coo(coords, m.values, (*rows.shape, *columns.shape, rows.size))
    return _Sparse(product, {label: axis for axis, label in enumerate(left + right)})


def _to_dense(term: _Sparse, arrays: list[_Dense], output: Labels, sizes: Sizes) -> Array:
    allocate(tuple(sizes[a] for a in output), term.x.dtype)  # This refuses a result too large.
    down, across = _rows_and_columns(term, output)
    height, shape = tuple(sizes[a] for a in down), [sizes[a] for a in down + across]
    rows = flat_ids(term.coords(down), height, term.x.nnz)
    table = _sums(term, arrays, rows, math.prod(height), across, sizes)
    return table.reshape(shape).transpose([(down + across).index(label) for label in output])


def _to_sparse(term: _Sparse, arrays: list[_Dense], output: Labels, sizes: Sizes) -> Coo:
    down, across = _rows_and_columns(term, output)
    rows = Numbering(term.along(down))
    used = np.bincount(rows.ids[0].clip(0, rows.size - 1), minlength=rows.size) > 0
    ids = frozen(take(used.cumsum() - 1, rows.ids[0]))
    table = _sums(term, arrays, ids, int(used.sum()), across, sizes)
    (row, *others), values = stored_entries(table.reshape(len(table), *(sizes[a] for a in across)))
    found = [*rows.restore(np.flatnonzero(used)[row]), *others]
    coords = dict(zip(down + across, found, strict=True))
    return in_order(Coo((coords[a] for a in output), values, tuple(sizes[a] for a in output)))


def _rows_and_columns(term: _Sparse, output: Labels) -> tuple[list[Hashable], list[Hashable]]:
    return [a for a in output if a in term.axes], [a for a in output if a not in term.axes]


def _sums(
    term: _Sparse, arrays: list[_Dense], rows: Array, height: int, across: Labels, sizes: Sizes
) -> Array:
    """The products, summed into each entry's row and into a column for each cell of `across`."""
    x, shape = term.x, (height, math.prod(sizes[label] for label in across))
    labels = dict.fromkeys(label for dense in arrays for label in dense.labels)
    inner = [*across, *(a for a in labels if a not in term.axes and a not in across)]
    if x.nnz == 0 or any(sizes[label] == 0 for label in inner):
        return allocate(shape, x.dtype, zeroed=True)
    allocate((len(arrays) + 2, *(sizes[a] for a in inner)), np.int64)  # The terms of one entry.
    ones = _Dense(np.ones((), x.dtype), [])
    if len(arrays) < 2 and len(inner) == len(across):
        table, ids, _ = _as_factor((arrays or [ones])[0], term, inner, sizes)
        return weighted_sums(x.values, ids, group(rows, *shape), table, x.dtype)
    padded = [*arrays, ones][: max(len(arrays), 2)]
    factors = [_as_factor(dense, term, inner, sizes) for dense in padded]
    return contract_entries(rows, x.values, factors, shape)


def _as_factor(dense: _Dense, term: _Sparse, inner: Labels, sizes: Sizes) -> Factor:
    """As a table whose rows are the axes that it shares with `term`. `inner` has all its others."""
    down = [label for label in dense.labels if label in term.axes]
    across = [label for label in inner if label in dense.labels]
    height, width = tuple(sizes[a] for a in down), math.prod(sizes[a] for a in across)
    array = dense.array.transpose([dense.labels.index(label) for label in down + across])
    columns = np.arange(width).reshape([sizes[a] if a in across else 1 for a in inner])
    return Factor(
        array.reshape(math.prod(height), width),
        flat_ids(term.coords(down), height, term.x.nnz),
        np.broadcast_to(columns, [sizes[label] for label in inner]).ravel(),
    )
