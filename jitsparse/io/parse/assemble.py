"""Joining checked columns into the arrays and tensors of one batch."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._formats.order import in_order
from ..._formats.read import read_coo
from ..._kernels.base.arrays import Array, allocate, index_dtype
from ..._kernels.base.concatenate import concatenate
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import Order
from ..._kernels.base.offsets import number_lists, offsets_of_lengths
from ..._runtime import each
from ..._tensor.tensor import SparseTensor, as_tensor
from .arrow_arrays import arrow_lists, arrow_strings, pyarrow
from .column import Column, Piece
from .nesting import nest
from .plan import Plan
from .ragged import Ragged
from .specs import (
    ARROW_TEXT,
    FixedLenFeature,
    FixedLenSequenceFeature,
    RaggedFeature,
    SparseFeature,
    Spec,
    VarLenFeature,
    stored_as,
)

_MANY_RECORDS = 1 << 14

Features = dict[str, Any]
_Layouts = dict[int, tuple[Array, Coo]]  # The lengths of rows and a tensor, by its nnz.


def assemble(pieces: Sequence[Piece], plan: Plan) -> Any:
    """The features of at least one piece; for SequenceExamples, also the lists and lengths."""
    layouts: _Layouts = {}
    specs = plan.features.specs

    def task(names: Sequence[str]) -> Features:
        return {name: _feature(name, specs[name], pieces, plan.validate, layouts) for name in names}

    # Text needs the GIL and numbers hardly do, so in a large batch they go side by side.
    if sum(piece.size for piece in pieces) < _MANY_RECORDS:
        features = task(list(specs))
    else:
        texts = [name for name, spec in specs.items() if spec.dtype in (bytes, str)]
        numbers, text = each(task, [[name for name in specs if name not in texts], texts])
        features = {name: numbers[name] if name in numbers else text[name] for name in specs}
    if plan.sequences is None:
        return features
    sequences: Features = {}
    lengths = {}
    maps = [piece.sequences for piece in pieces]
    for name, spec in plan.sequences.specs.items():
        key = (spec.value_key or name) if isinstance(spec, RaggedFeature) else name
        columns = [found[key] for found in maps]
        steps = concatenate([column.lists_per_record() for column in columns])
        if isinstance(spec, FixedLenSequenceFeature):
            sequences[name], lengths[name] = _steps(columns, steps, spec), steps
        elif isinstance(spec, RaggedFeature) or spec.dtype in ARROW_TEXT:
            sequences[name] = _nested(name, spec, maps, [offsets_of_lengths(steps)])
        else:
            sequences[name] = as_tensor(_ragged(_values(columns), steps, _counts(columns)))
    return features, sequences, lengths


def _values(columns: Sequence[Column]) -> Array:
    parts = [column.values() for column in columns]
    tables = [column.strings for column in columns if column.strings is not None]
    if not tables:
        return concatenate(parts)
    out, at = np.empty(sum(map(len, parts)), object), 0
    for strings, codes in zip(tables, parts, strict=True):
        strings.take(codes, out=out[at : at + len(codes)], mode="clip")  # "raise" copies `out`.
        at += len(codes)
    return out


def _arrow_values(columns: Sequence[Column], dtype: type) -> Any:
    bounds = [c.pool[c.offsets[0] : c.offsets[-1] + 1] for c in columns]
    texts = [
        column.strings[own[0] : own[-1]]
        for column, own in zip(columns, bounds, strict=True)
        if column.strings is not None
    ]
    starts = itertools.accumulate(map(len, texts), initial=0)
    shifts = [start - int(own[0]) for own, start in zip(bounds, starts, strict=False)]
    ends = [bounds[0][:1], *(own[1:] for own in bounds)]
    return arrow_strings(concatenate(texts), concatenate(ends, None, [shifts[0], *shifts]), dtype)


def _counts(columns: Sequence[Column]) -> Array:
    return concatenate([column.counts() for column in columns])


def _feature(
    name: str, spec: Spec, pieces: Sequence[Piece], validate: bool, layouts: _Layouts
) -> Any:
    if isinstance(spec, SparseFeature):
        return _sparse(spec, pieces, validate)
    is_arrow = spec.dtype in ARROW_TEXT
    if isinstance(spec, RaggedFeature) or (is_arrow and isinstance(spec, VarLenFeature)):
        return _nested(name, spec, [piece.features for piece in pieces], [])
    columns = [piece.features[name] for piece in pieces]
    if isinstance(spec, FixedLenFeature):
        fixed = _fixed_in_arrow if is_arrow else _fixed
        return fixed(columns, sum(piece.size for piece in pieces), spec)
    if isinstance(spec, VarLenFeature):
        return _rows(_values(columns), _counts(columns), layouts)
    return _steps(columns, _counts(columns) // math.prod(spec.shape), spec)


def _nested(name: str, spec: Spec, maps: Sequence[Mapping[str, Column]], outer: list[Array]) -> Any:
    """A `Ragged`, or Arrow's lists. `outer` has the splits of records into steps, if any."""

    def lists_of(key: str) -> tuple[Array, Array]:
        columns = [found[key] for found in maps]
        return _values(columns), _counts(columns)

    ragged = spec if isinstance(spec, RaggedFeature) else RaggedFeature(spec.dtype)
    columns = [found[ragged.value_key or name] for found in maps]
    splits, shape = nest(_counts(columns), ragged.partitions, lists_of)
    if spec.dtype in ARROW_TEXT:
        return arrow_lists(_arrow_values(columns, spec.dtype), outer + splits, shape)
    return Ragged(_values(columns).reshape(-1, *shape), (*outer, *splits))


def _fixed(columns: Sequence[Column], n: int, spec: FixedLenFeature) -> Array:
    present = _values(columns).reshape(-1, *spec.shape)
    if len(present) == n:
        return present
    out = allocate((n, *spec.shape), present.dtype)
    out[:] = np.array(spec.default_value, present.dtype)
    out[_counts(columns) > 0] = present
    return out


def _fixed_in_arrow(columns: Sequence[Column], n: int, spec: FixedLenFeature) -> Any:
    present = arrow_lists(_arrow_values(columns, spec.dtype), [], spec.shape)
    if len(present) == n:
        return present
    pa, is_present = pyarrow(), _counts(columns) > 0
    choices = pa.concat_arrays([pa.array([spec.default_value], present.type), present])
    return choices.take(is_present.cumsum() * is_present)


def _steps(columns: Sequence[Column], steps: Array, spec: FixedLenSequenceFeature) -> Any:
    if spec.dtype in ARROW_TEXT:  # Arrow's lists need no padding.
        values = _arrow_values(columns, spec.dtype)
        return arrow_lists(values, [offsets_of_lengths(steps)], spec.shape)
    return _padded(_values(columns), steps, spec)


def _padded(values: Array, steps: Array, spec: FixedLenSequenceFeature) -> Array:
    shape = len(steps), int(steps.max(initial=0)), *spec.shape
    if len(values) == math.prod(shape):
        return values.reshape(shape)
    out = allocate(shape, values.dtype)
    padding = spec.dtype() if spec.default_value is None else spec.default_value
    out[:] = np.array(padding, stored_as(spec.dtype))
    out[np.arange(shape[1]) < steps[:, None]] = values.reshape(-1, *spec.shape)
    return out


def _rows(values: Array, counts: Array, layouts: _Layouts) -> SparseTensor:
    """Lists that run in parallel, such as ids and their weights, share their coordinates."""
    if (earlier := layouts.get(len(values))) and np.array_equal(earlier[0], counts):
        return as_tensor(earlier[1].with_values(values))
    coo = _ragged(values, counts)
    layouts[len(values)] = counts, coo
    return as_tensor(coo)


def _ragged(values: Array, *levels: Array) -> Coo:
    """A tensor of nested lists, given the lengths of the lists at each level."""
    shape = len(levels[0]), *(int(counts.max(initial=0)) for counts in levels)
    dtype = index_dtype(max(*shape, len(levels[-1])))
    coords = list(number_lists(levels[0], dtype))
    for counts in levels[1:]:
        owners, places = number_lists(counts, dtype)
        coords = [*(axis.take(owners) for axis in coords), places]
    return Coo(coords, values, shape, Order.CANONICAL)


def _sparse(spec: SparseFeature, pieces: Sequence[Piece], validate: bool) -> SparseTensor:
    columns = [piece.features[spec.value_key] for piece in pieces]
    counts, values = _counts(columns), _values(columns)
    shape = len(counts), *spec.size
    axes = [_values([piece.features[key] for piece in pieces]) for key in spec.index_key]
    in_bounds = validate or all(
        (axis.view(np.uint64) < size).all() for axis, size in zip(axes, spec.size, strict=True)
    )
    dtype = index_dtype(max(shape)) if in_bounds else np.int64
    coords = [number_lists(counts, dtype)[0], *(axis.astype(dtype, copy=False) for axis in axes)]
    if not in_bounds and not spec.already_sorted:
        order = np.lexsort(coords[::-1])  # Our own sort packs indices by their bounds.
        coords, values = [axis[order] for axis in coords], values[order]
    coo = Coo(coords, values, shape, in_bounds=in_bounds)
    return as_tensor(in_order(coo) if in_bounds and not spec.already_sorted else coo)


def single(features: Features) -> Features:
    """A batch of one without its first axis."""
    return {name: _only_row(x) for name, x in features.items()}


def _only_row(x: Any) -> Any:
    if isinstance(x, Ragged):
        return Ragged(x.values, x.row_splits[1:]) if len(x.row_splits) > 1 else x.values
    if not isinstance(x, SparseTensor):
        return x[0, ...] if isinstance(x, np.ndarray) else x[0]
    coo = read_coo(x)
    row = Coo(coo.coords[1:], coo.values, coo.shape[1:], coo.order, in_bounds=coo.in_bounds)
    return as_tensor(row)
