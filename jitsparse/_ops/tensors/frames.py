"""Tables of ids as tensors."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from ..._formats.extras import require
from ..._formats.inputs import as_array, numbers_if_empty
from ..._kernels.base.arrays import Array, index_dtype, native
from ..._kernels.base.coo import Coo


def from_frames(
    frames: Any, axes: Sequence[Hashable], values: Hashable | Sequence[Hashable]
) -> tuple[list[Coo], list[Any]]:
    """The entries of each table, and the sorted ids of each axis."""
    pd = require("pandas", "pandas")
    tables = list(frames) if isinstance(frames, list | tuple) else [frames]
    if not tables or not all(isinstance(table, pd.DataFrame) for table in tables):
        raise TypeError("frames must be a pandas DataFrame or a list of them")
    names = [axes] if isinstance(axes, str) else list(axes)
    if not names:
        raise ValueError("axes must name at least one column")
    sources = list(values) if isinstance(values, list | tuple) else [values] * len(tables)
    if len(sources) != len(tables):
        raise ValueError(
            f"values must name a column for each of {len(tables)} frames, got {values}"
        )

    codes, categories = zip(*(_encode(pd, tables, name) for name in names), strict=True)
    shape = tuple(map(len, categories))
    tensors = [
        Coo((axis[i] for axis in codes), _values(table, i, source), shape)
        for i, (table, source) in enumerate(zip(tables, sources, strict=True))
    ]
    return tensors, list(categories)


def _column(table: Any, i: int, name: Hashable) -> Any:
    """A column, or a level of the index, with nothing missing."""
    if (found := list(table.columns).count(name)) == 0 and name and name in table.index.names:
        column = table.index.get_level_values(name)
    elif found == 1:
        column = table[name]
    else:
        problem = "more than one" if found else "no"
        raise ValueError(f"frames[{i}] has {problem} column {name!r}; it has {list(table.columns)}")
    if isinstance(column.dtype, np.dtype) and not column.dtype.isnative:  # pandas cannot hash it.
        column = column.astype(native(column.dtype))
    if (missing := np.asarray(column.isna())).any():
        row = table.index[missing][:1].tolist()[0]
        raise ValueError(f"frames[{i}] has a missing value in column {name!r}, in row {row!r}")
    return column


def _values(table: Any, i: int, name: Hashable) -> Array:
    if name is None:
        return np.ones(len(table), np.float32)
    values = as_array(_column(table, i, name), f"column {name!r} of frames[{i}]")
    return np.array(numbers_if_empty(values))


def _encode(pd: Any, tables: list[Any], name: Hashable) -> tuple[list[Array], Any]:
    """Each table's ids as positions among the sorted ids of all, and those ids."""
    factorized = [pd.factorize(_column(table, i, name)) for i, table in enumerate(tables)]
    # A categorical's own order, and its unused categories, play no part.
    seen = [
        ids.astype(ids.categories.dtype) if isinstance(ids, pd.CategoricalIndex) else ids
        for _, ids in factorized
    ]
    if len({ids.dtype for ids in seen if len(ids)}) > 1:
        seen = [ids.astype(object) for ids in seen]  # A common dtype might round large integers.
    first, *others = [ids for ids in seen if len(ids)] or seen
    try:
        categories = first.append(others).unique().sort_values()
    except TypeError as error:
        kinds = ", ".join(sorted({type(item).__name__ for ids in seen for item in ids}))
        raise TypeError(
            f"column {name!r} mixes ids of types {kinds}; convert them to one"
        ) from error
    dtype = index_dtype(len(categories))
    codes = [
        categories.get_indexer(ids).astype(dtype)[local]
        for (local, _), ids in zip(factorized, seen, strict=True)
    ]
    return codes, categories.rename(name)
