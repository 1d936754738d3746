"""A tensor as text and as HTML. It reads a sample of the entries, and compiles nothing."""

import base64
import html
import math

import numpy as np

from .._kernels.base.arrays import Array, Coords, Shape
from .._kernels.base.coords import Order

_SHOWN = 3  # Entries.
_SAMPLE = 50_000
_BINS, _PIXELS = 40, 160  # On a side of the thumbnail.
_SHADES = 0.35, 0.55, 0.75, 1.0
_INK = "#2b8fd9"  # Visible on light and on dark pages.
_ORDERS = {
    None: "not checked",
    Order.UNSORTED: "unsorted",
    Order.SORTED: "sorted, with repeats",
    Order.CANONICAL: "sorted, no repeats",
}


def as_plane(coords: Coords, shape: Shape) -> tuple[Coords, Shape]:
    """The two axes that a picture shows: the first and the last, or a vector as one row."""
    rows = coords[0] if len(shape) > 1 else np.broadcast_to(np.int32(0), len(coords[0]))
    return (rows, coords[-1]), (max(shape[0], 1) if len(shape) > 1 else 1, max(shape[-1], 1))


def first_entries(coords: Coords, values: Array) -> str:
    indices = zip(*(axis[:_SHOWN].tolist() for axis in coords), strict=True)
    pairs = [f"{index}: {_short(value)}" for index, value in zip(indices, values, strict=False)]
    return "{" + ", ".join([*pairs, *["..."] * (len(values) > _SHOWN)]) + "}"


def summary(coords: Coords, values: Array, shape: Shape, order: Order | None) -> str:
    n, size = len(values), math.prod(shape)
    memory = values.nbytes + sum(axis.nbytes for axis in coords)
    if n > _SAMPLE:  # At random, since a stride would line up with the rows.
        picks = np.unique(np.random.default_rng(0).integers(n, size=_SAMPLE))
        coords = tuple(axis[picks] for axis in coords)
    if order is None and ((seen := _order_of(coords)) is Order.UNSORTED or n <= _SAMPLE):
        order = seen
    facts = {
        "shape": " × ".join(f"{side:,}" for side in shape),
        "dtype": str(values.dtype),
        "entries": f"{n:,}",
        "density": f"{100 * n / size:.3g}%" if size else "no cells",
        "memory": _in_units(memory) + (", and the strings" if values.dtype.kind == "O" else ""),
        "order": _ORDERS[order],
        "values": ", ".join([*map(_short, values[:_SHOWN]), *["…"] * (n > _SHOWN)]),
    }
    picture = f'<td rowspan="{len(facts) + 1}">{_thumbnail(*as_plane(coords, shape))}</td>'
    cell = 'style="text-align: left"'
    rows = (
        f"<tr><th {cell}>{name}</th><td {cell}>{html.escape(fact)}</td></tr>"
        for name, fact in facts.items()
    )
    title = f'<tr><th colspan="2" {cell}>SparseTensor</th>{picture}</tr>'
    return f"<table>{title}{''.join(rows)}</table>"


def _order_of(coords: Coords) -> Order:
    before, same = np.zeros(1, bool), np.ones(1, bool)
    for axis in coords:
        before, same = before | (same & (axis[1:] < axis[:-1])), same & (axis[1:] == axis[:-1])
    return Order.UNSORTED if before.any() else Order.SORTED if same.any() else Order.CANONICAL


def _short(value: object) -> str:
    if isinstance(value, str | bytes):
        return repr(value[:24]) + "…" * (len(value) > 24)
    return f"{value:.6g}" if isinstance(value, np.inexact) else str(value)


def _in_units(size: int) -> str:
    power = min(max(size.bit_length() - 1, 0) // 10, 4)
    return f"{size / 1024**power:.1f} {'KMGT'[power - 1]}iB" if power else f"{size} bytes"


def _thumbnail(coords: Coords, shape: Shape) -> str:
    """An image, since notebooks strip inline SVG from output that they do not trust."""
    height, width = bins = [min(side, _BINS) for side in shape]
    row, column = (
        (axis * (count / side)).astype(np.int64).clip(0, count - 1)
        for axis, count, side in zip(coords, bins, shape, strict=True)
    )
    counts = np.bincount(row * width + column, minlength=height * width).reshape(bins)
    levels = np.ceil(len(_SHADES) * np.log1p(counts) / np.log1p(max(counts.max(), 1)) - 1e-9)
    paths = (
        f'<path opacity="{shade}" d="'
        + "".join(f"M{x} {y}h1v1h-1z" for y, x in np.argwhere(levels == level))
        + '"/>'
        for level, shade in enumerate(_SHADES, 1)
    )
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" fill="{_INK}" '
        'preserveAspectRatio="none" shape-rendering="crispEdges">'
        f'<rect width="100%" height="100%" fill="gray" opacity="0.12"/>{"".join(paths)}</svg>'
    )
    tall, wide = (max(round(_PIXELS * side / max(shape)), _PIXELS // 5) for side in shape)
    return (
        f'<img alt="where the entries are" style="width: {wide}px; height: {tall}px" '
        f'src="data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}">'
    )
