"""From ids of any type to their positions among the distinct ones."""

import itertools
from collections.abc import Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from ..._kernels.base.arrays import Array, frozen, index_dtype
from ..._kernels.sort import positions, sort_entries

_WORD = 7  # Bytes of text in a coordinate, which must not be negative.
_LONGEST = 12 * _WORD  # Each name is padded to the longest, so memory sets a limit.


def number_ids(
    pd: Any, columns: Mapping[tuple[int, Hashable], Any], categories: Any = None
) -> tuple[list[Array], Any]:
    """Each column's ids as positions among the `categories`, or the sorted ids of all; and those.

    A column's key is the number of its table and its name.
    """
    factorized = [pd.factorize(column) for column in columns.values()]
    # A categorical's own order, and its unused categories, play no part.
    seen = [
        ids.astype(ids.categories.dtype) if isinstance(ids, pd.CategoricalIndex) else ids
        for _, ids in factorized
    ]
    if len({ids.dtype for ids in [*seen, categories] if ids is not None and len(ids)}) > 1:
        seen = [ids.astype(object) for ids in seen]  # A common dtype might round large integers.
    if categories is None:
        categories = _sorted_union(seen, next(iter(columns))[1])
    codes = []
    for (i, name), (local, _), ids in zip(columns, factorized, seen, strict=True):
        if ((places := categories.get_indexer(ids)) < 0).any():
            absent = ids[places < 0].tolist()
            raise ValueError(
                f"column {name!r} of frames[{i}] has {len(absent):,} ids outside its categories, "
                f"such as {absent[0]!r}; drop those rows, or add the ids to the categories"
            )
        codes.append(places.astype(index_dtype(len(categories)))[local])
    return codes, categories


def _sorted_union(seen: list[Any], name: Hashable) -> Any:
    first, *others = [ids for ids in seen if len(ids)] or seen
    try:
        return first.append(others).unique().sort_values()
    except TypeError as error:
        raise mixed_ids(itertools.chain(*seen), name) from error


def mixed_ids(ids: Iterable[Any], name: Hashable) -> TypeError:
    names = {type(i).__name__ + " with a time zone" * bool(getattr(i, "tzinfo", 0)) for i in ids}
    kinds = ", ".join(sorted(names))
    return TypeError(f"column {name!r} mixes ids of types {kinds}; convert them to one")


def number_names(names: list[Any]) -> tuple[Array, Array] | None:
    """Each name's position among the sorted distinct ones, and one place where each of those is.

    Python compares strings one pair at a time. Here their UTF-8, which sorts alike, is cut into
    coordinates for our own sort. None if the names are not all short, plain text.
    """
    try:
        text = "\0".join(names).encode() + bytes(_LONGEST + 8)
    except (TypeError, UnicodeError):
        return None
    ends = np.flatnonzero(np.frombuffer(text, np.uint8) == 0)[: -_LONGEST - 7]
    starts = np.append(0, ends[:-1] + 1)
    if len(ends) != len(names) or (longest := (lengths := ends - starts).max()) > _LONGEST:
        return None
    at_any_byte = np.ndarray(len(text) - 7, ">u8", text, strides=(1,))
    kept = np.array([2**56 - 2 ** (56 - 8 * n) for n in range(_WORD + 1)])
    words = []
    for first in range(0, max(longest, 1), _WORD):
        word = (at_any_byte[starts + first] >> 8).view(np.int64)
        word &= kept[np.clip(lengths - first, 0, _WORD)]
        words.append(frozen(word - word.min()))
    shape = tuple(int(word.max()) + 1 for word in words)
    ordered, order = sort_entries(tuple(words), shape, positions(len(names)))
    is_new = np.append(True, np.any([word[1:] != word[:-1] for word in ordered], axis=0))
    codes = np.empty(len(names), order.dtype)
    codes[order] = is_new.cumsum() - 1
    return codes, order[is_new]
