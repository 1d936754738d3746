"""Tables of ids as tensors."""

import itertools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from ..._formats.extras import import_extra
from ..._formats.inputs import as_array, as_vector, numbers_if_empty
from ..._formats.order import canonical
from ..._kernels.base.arrays import Array, native
from ..._kernels.base.coo import Coo
from .categories import number_ids

_NO_TABLE = "frames must be a DataFrame of pandas or Polars, an Arrow table, or a list of them"


def from_frames(
    frames: Any,
    axes: Sequence[Hashable],
    values: Hashable | Sequence[Hashable] = None,
    *,
    categories: Mapping[Any, Any] | None = None,
    shared: Sequence[Sequence[Hashable]] | None = None,
    duplicates: str | None = None,
) -> tuple[Any, list[Any]]:
    """Turn pandas, Polars or Arrow tables with ids of any type into tensors of one shape.

    Parameters
    ----------
    frames : list of tables, or one
    axes : column names
        The columns of ids, one for each axis.
    values : column name, or a list with one for each frame, optional
        Where it is None, every entry is 1.
    categories : dict from axes to their ids, optional
        Fixes the ids of an axis and their order, as a trained model has them. Any other id raises.
    shared : list of groups of axes, optional
        The axes of a group are numbered alike, as with ``[("head", "tail")]``.
    duplicates : str, optional
        Sort the entries, and merge those with the same ids by this rule of `coalesce`.

    Returns
    -------
    tensors : list of SparseTensor, or one
        With an entry for each row of the frame, in order.
    categories : list of pandas.Index
        For each axis, the given ids or else those of all frames, sorted: i stands for ``ids[i]``.

    Examples
    --------
    >>> import pandas as pd
    >>> train = pd.DataFrame({"user": ["bo", "al"], "item": [30, 10], "rating": [4, 5]})
    >>> test = pd.DataFrame({"user": ["al"], "item": [20], "rating": [3]})
    >>> (train, test), (users, items) = js.from_frames([train, test], ("user", "item"), "rating")
    >>> test.to_dense().tolist(), list(users), list(items)
    ([[0, 3, 0], [0, 0, 0]], ['al', 'bo'], [10, 20, 30])
    """
    pd = import_extra("pandas", "pandas")
    given = list(frames) if isinstance(frames, list | tuple) else [frames]
    if not given:
        raise TypeError(_NO_TABLE)
    names: list[Hashable] = [axes] if isinstance(axes, str) else list(axes)
    if not names:
        raise ValueError("axes must name at least one column")
    sources = list(values) if isinstance(values, list | tuple) else [values] * len(given)
    if len(sources) != len(given):
        raise ValueError(f"values must name a column for each of {len(given)} frames, got {values}")
    tables = [_in_pandas(pd, x, [*names, source]) for x, source in zip(given, sources, strict=True)]
    if not isinstance(fixed := {} if categories is None else categories, Mapping):
        raise TypeError('categories must be a dict from axes to their ids, as {"item": ids}')
    _check_axes(fixed, names, "categories")

    codes: dict[tuple[int, Hashable], Array] = {}
    ids: dict[Hashable, Any] = {}
    for group in _groups(shared, names):
        keys = list(itertools.product(range(len(tables)), group))
        columns = {(i, name): _column(tables[i], i, name) for i, name in keys}
        found, index = number_ids(pd, columns, _fixed_ids(pd, fixed, group))
        codes |= dict(zip(keys, found, strict=True))
        ids |= {name: index.rename(name) for name in group}
    shape = tuple(len(ids[name]) for name in names)
    tensors = [
        Coo((codes[i, name] for name in names), _values(table, i, source), shape)
        for i, (table, source) in enumerate(zip(tables, sources, strict=True))
    ]
    merged = tensors if duplicates is None else [canonical(x, duplicates) for x in tensors]
    return merged if isinstance(frames, list | tuple) else merged[0], [ids[name] for name in names]


def _in_pandas(pd: Any, table: Any, wanted: list[Hashable]) -> Any:
    """Of another library's table, only the `wanted` columns are converted."""
    if isinstance(table, pd.DataFrame):
        return table
    narwhals = import_extra("narwhals", "pandas")
    if not isinstance(table := narwhals.from_native(table, pass_through=True), narwhals.DataFrame):
        raise TypeError(_NO_TABLE)
    columns = {
        name: _as_series(pd, table[name]) if name in wanted else None for name in table.columns
    }
    return pd.DataFrame(columns, range(len(table)))


def _as_series(pd: Any, column: Any) -> Any:
    # Arrow's conversion of a dictionary puts another id where one is missing.
    series = pd.Series(column.to_numpy()).mask(column.is_null().to_numpy())
    # NumPy has no time zones, and gives such times in UTC. A dictionary's type does not tell its
    # zone, so a value is asked.
    if series.dtype.kind == "M" and len(known := column.drop_nulls()):
        zone = getattr(column.dtype, "time_zone", None) or getattr(known[0], "tzinfo", None)
        if zone is not None:
            # By its name, since pandas 2 tells a zone of zoneinfo from its own of that name.
            return series.dt.tz_localize("UTC").dt.tz_convert(getattr(zone, "key", zone))
    return series


def _check_axes(given: Iterable[Hashable], names: list[Hashable], argument: str) -> None:
    for name in given:
        if name not in names:
            raise ValueError(f"{argument} names {name!r}, which is not among the axes {names}")


def _groups(shared: Any, names: list[Hashable]) -> list[list[Hashable]]:
    """The axes that are numbered alike. One group may be given without the list around it."""
    if not isinstance(given := [] if shared is None else shared, list | tuple):
        raise TypeError('shared must list groups of axes, as [("head", "tail")]')
    is_nested = all(isinstance(group, list | tuple) for group in given)
    groups = list(map(list, given if is_nested else [given]))
    _check_axes(grouped := [name for group in groups for name in group], names, "shared")
    if len(set(grouped)) < len(grouped):
        raise ValueError(
            f"shared names an axis twice in {given}; put all that are alike in one group"
        )
    return [*filter(None, groups), *([name] for name in names if name not in grouped)]


def _fixed_ids(pd: Any, fixed: Mapping[Any, Any], group: list[Hashable]) -> Any:
    if any(isinstance(fixed.get(name), Mapping | set) for name in group):
        raise TypeError(
            f"the categories of {group[0]!r} must list the ids in order, as a list does"
        )
    given = [pd.Index(fixed[name], tupleize_cols=False) for name in group if name in fixed]
    if not all(ids.equals(given[0]) for ids in given):
        raise ValueError(f"the axes {group} are shared, but their categories differ; give one")
    if given and not given[0].is_unique:
        twice = given[0][given[0].duplicated()].tolist()[0]
        raise ValueError(f"the categories of {group[0]!r} list {twice!r} twice")
    return given[0] if given else None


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
    return np.array(as_vector(numbers_if_empty(values), f"column {name!r} of frames[{i}]"))


def to_frame(x: Coo, axes: Sequence[Any] | None, values: Hashable) -> Any:
    """A row for each entry. Each of `axes` is the name of a column, or the ids of that axis."""
    pd = import_extra("pandas", "pandas")
    given: Sequence[Any] = (
        [None] * x.ndim if axes is None else [axes] if isinstance(axes, str) else axes
    )
    if len(given) != x.check().ndim:
        raise ValueError(f"axes must name each of the {x.ndim} axes of x, got {len(given)}")
    columns = []
    for i, (axis, coords) in enumerate(zip(given, x.coords, strict=True)):
        if pd.api.types.is_list_like(axis):
            if isinstance(axis, Mapping | set) or len(axis) != x.shape[i]:
                raise ValueError(f"axes[{i}] must list the {x.shape[i]} ids of that axis in order")
            ids = pd.Index(axis, tupleize_cols=False)
            name, column = ids.name, ids.take(coords)
        else:
            name, column = axis, coords
        columns.append((f"axis_{i}" if name is None else name, column))
    if len(table := dict([*columns, (values, x.values)])) <= x.ndim:
        raise ValueError(f"the columns {[*(name for name, _ in columns), values]} must all differ")
    return pd.DataFrame(table, copy=True)
