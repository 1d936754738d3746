"""Columns of lists in Arrow's layout, from Arrow, pandas or Polars, read with no Python lists."""

import re
from typing import Any

import numpy as np

from .._kernels.base.arrays import Array

_LISTS = re.compile(r"(large_|fixed_size_)?list(_view)?<|List\(")


def is_list_column(x: Any) -> bool:
    if isinstance(x, np.ndarray) or not hasattr(type(x), "__array__"):
        return False
    return bool(_LISTS.match(str(getattr(x, "dtype", getattr(x, "type", None)))))


def unnest(column: Any, name: str) -> tuple[list[Array], Any]:
    """The lengths of the lists at each depth, and the flat column of what the innermost hold."""
    if hasattr(column := getattr(column, "array", column), "__arrow_array__"):  # pandas
        column = column.__arrow_array__()
    if hasattr(column, "combine_chunks"):
        column = column.combine_chunks()
    levels: list[Array] = []
    while is_list_column(column):
        if (missing := np.asarray(column.is_null())).any():
            raise ValueError(
                f"{name}: list {missing.argmax()}{f' at depth {len(levels)}' if levels else ''} "
                "is missing; fill or remove it"
            )
        if hasattr(column, "value_lengths"):
            lengths, column = column.value_lengths(), column.flatten()
        else:  # Polars would explode an empty list into one missing value.
            lengths = column.list.len()
            column = column.filter(lengths > 0).explode()
            column = column.arr.to_list() if str(column.dtype).startswith("Array(") else column
        levels.append(np.asarray(lengths).astype(np.int64))
    return levels, column
