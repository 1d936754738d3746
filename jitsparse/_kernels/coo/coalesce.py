"""Merging neighbouring entries that share an index."""

from typing import Any

import numpy as np

from ..._runtime import over_chunks
from ..base.arrays import Array, Coords, frozen
from ..base.coords import mark_firsts
from ..base.move import compress
from ..reduce.fold import Rows
from ..reduce.reductions import inexact, reduce
from ..reduce.segments import Runs


class RepeatedIndex(ValueError):
    """Holds the index, and the rules under which it would merge."""

    def __str__(self) -> str:
        return "index {} is repeated; repeats merge under duplicates={}".format(*self.args)


def merged_dtype(dtype: np.dtype[Any], rule: str) -> np.dtype[Any]:
    return inexact(dtype) if rule == "mean" else dtype


def merge_repeats(coords: Coords, values: Array, rule: str) -> tuple[Coords, Array]:
    """Reduce each run of repeats in sorted entries by `rule`. Without any, return the arrays."""
    dtype, marks = merged_dtype(values.dtype, rule), mark_firsts(coords)

    def find_edges(lo: int, hi: int) -> Array:
        return lo + np.flatnonzero(marks[lo:hi] != marks[lo + 1 : hi + 1])

    # The marks flip at the first entry of a run of repeats and again at its last.
    edges = np.concatenate(over_chunks(find_edges, len(values)))
    if len(edges) == 0:
        return coords, values.astype(dtype, copy=False)
    starts, stops = frozen(edges[::2]), frozen(edges[1::2] + 1)
    can_add = dtype.kind in "biufc" and dtype.char not in "gG"
    if rule == "error" or (rule == "sum" and not can_add):
        index = tuple(int(axis[starts[0]]) for axis in coords)
        rules = "'sum' or another rule" if can_add else "'first' or 'last'"
        raise RepeatedIndex(index, rules)
    merged = reduce(rule, Rows(frozen(values)[:, None]), Runs(starts, stops), dtype)

    *kept, values = compress(marks[:-1], *coords, values)
    values, dropped = values.astype(dtype, copy=False), stops - starts - 1
    values[starts - (dropped.cumsum() - dropped)] = merged[:, 0]
    return tuple(kept), values
