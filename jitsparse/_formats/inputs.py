"""Turning what users pass into checked arrays and numbers. Every error names its argument."""

import itertools
import operator
import re
from collections import deque
from collections.abc import Collection
from typing import Any

import numpy as np
import scipy.sparse

from .._kernels.base.arrays import Array, Shape, frozen, native
from .._kernels.base.offsets import descends
from .gradients import detached
from .list_columns import is_list_column, unnest

INT64_MAX = 2**63 - 1
MOST_AXES = 64  # As in NumPy and SciPy.
NUMBERS = "biufc"
_TEXT = (str, bytes)
_LISTS = (list, tuple, deque)
_PLAIN = (*_TEXT, int, float, complex, np.generic)
_INTEGERS = re.compile(r"(array\()?u?int\d", re.IGNORECASE)
_TIMES = re.compile("date|time|duration", re.IGNORECASE)
_ZONED = re.compile(r"datetime64\[\w+, |tz=|time_zone='")  # As pandas, Arrow and Polars write it.
_INDEX_DTYPES = {np.dtype(np.int32), np.dtype(np.int64)}


def as_array(x: Any, name: str) -> Array:
    """Numbers in their own dtype and layout; text in an object array."""
    array = x if type(x) is np.ndarray else _convert(x, name)
    if array.dtype.kind in NUMBERS:
        return array
    if array.dtype.name == "bfloat16":
        return array.astype(np.float32)
    if array.dtype.kind not in "OSUT":
        raise TypeError(f"{name} must hold numbers or strings, got dtype {array.dtype}")
    # Lists are read again, because NumPy would make text of numbers and drop trailing zero bytes.
    array = np.asarray(x if isinstance(x, list | tuple | bytes | str) else array, object)
    types = set(map(type, array.ravel()))
    if any(all(issubclass(t, text) for t in types) for text in _TEXT):
        return array
    if all(issubclass(t, int | float | complex | np.number | np.bool_) for t in types):
        numbers = _convert(array.tolist(), name)
        if numbers.dtype.kind in NUMBERS:
            return numbers
        raise ValueError(f"{name} holds {max(array.flat, key=abs)}, which does not fit in 64 bits")
    if array.ndim and all(issubclass(t, (*_LISTS, np.ndarray)) for t in types):
        return as_array(array.tolist(), name)  # A column of lists.
    items = array.ravel().tolist()
    # A missing value is the culprit wherever it stands; or else the first of another type.
    is_odd = [not isinstance(item, _PLAIN) or item != item for item in items]
    entry = np.argmax(
        is_odd if any(is_odd) else [type(item) is not type(items[0]) for item in items]
    )
    raise TypeError(
        f"{name} must hold only numbers, only str or only bytes, "
        f"but entry {entry} is {items[entry]!r:.80}"
    )


def _convert(x: Any, name: str) -> Array:
    if scipy.sparse.issparse(x) or hasattr(x, "dense_shape") or getattr(x, "is_sparse", 0) is True:
        raise TypeError(f"{name} must be dense, got a sparse {type(x).__name__}")
    refuse_sparse_chunks(x, name)
    if isinstance(x, _LISTS):
        check_rows(x, name)
    elif is_list_column(x):
        return _of_list_column(x, name)
    # NumPy would first pad every string to the longest. "String" is the text of Polars.
    if _starts_with_text(x) or str(getattr(x, "dtype", None)) == "String":
        return _text_as_objects(x, name)
    if hasattr(getattr(x, "type", None), "index_type"):  # Arrow would fill a dictionary's gaps.
        x = x.cast(x.type.value_type)
    if isinstance(x, np.ma.MaskedArray) and np.ma.is_masked(x):
        raise ValueError(f"{name} has masked entries; fill or remove them first")
    if hasattr(type(x), "resolve_conj"):  # PyTorch, which will not hand these to NumPy.
        x = detached(x, name).resolve_conj()
        x = x.float() if str(x.dtype) == "torch.bfloat16" else x
    try:
        array = np.asarray(x)
    except ValueError as error:
        raise ValueError(f"{name} must be rectangular, but its rows differ in length") from error
    except (TypeError, RuntimeError) as error:
        raise TypeError(f"{name} cannot be read as an array: {error}") from error
    if isinstance(x, list | tuple) and array.dtype == np.float64:
        return _integers_if_given(x, array, name)
    # A column of integers with a gap comes as floats, which may be rounded.
    types = _column_types(x) if array.dtype.kind == "f" else []
    are_whole = [bool(_INTEGERS.match(t)) for t in types]
    if any(are_whole) and (missing := np.isnan(array) & are_whole).any():
        raise ValueError(
            f"{name} holds integers, but entry {missing.argmax()} is missing; fill or remove it"
        )
    return array


def refuse_sparse_chunks(x: Any, name: str) -> None:
    """NumPy would compute the whole Dask array, and then take it for one object."""
    if hasattr(type(x), "__dask_graph__") and scipy.sparse.issparse(getattr(x, "_meta", None)):
        raise TypeError(
            f"{name} is a Dask array of sparse chunks; "
            "give it to a function of jitsparse.dask, or call its compute() first"
        )


def check_rows(lists: Any, name: str) -> None:
    """Check each array in nested lists as if it came alone. NumPy would take only its numbers."""
    level = lists
    for _ in range(MOST_AXES):
        types = set(map(type, level))
        if odd := set(filter(is_foreign_array, types)):
            for row in level:
                if type(row) in odd:
                    _convert(row, name)
        if not (nested := {t for t in types if issubclass(t, _LISTS)}):
            return
        rows = level if nested == types else (row for row in level if type(row) in nested)
        level = list(itertools.chain.from_iterable(rows))


def is_foreign_array(cls: type) -> bool:
    """Whether arrays of this class may hold more than NumPy reads: a mask, a gap or a gradient."""
    return cls is not np.ndarray and hasattr(cls, "__array__") and not issubclass(cls, np.generic)


def _of_list_column(column: Any, name: str) -> Array:
    levels, values = unnest(column, name)
    if any((lengths != lengths[:1]).any() for lengths in levels):
        raise ValueError(f"{name} must be rectangular, but its rows differ in length")
    widths = (lengths.max(initial=0) for lengths in levels)
    return _convert(values, name).reshape(len(column), *widths)


def _starts_with_text(x: Any) -> bool:
    for _ in range(MOST_AXES):
        if not isinstance(x, list | tuple) or not x:
            break
        if isinstance(x := x[0], _TEXT):
            return True
    return False


def _text_as_objects(x: Any, name: str) -> Array:
    array = np.array(x, object)
    if any(issubclass(t, list | tuple) for t in set(map(type, array.flat))):
        raise ValueError(f"{name} must be rectangular, but its rows differ in length")
    return array


def _column_types(x: Any) -> list[str]:
    """The name of the type of a column of pandas, Polars or Arrow, or of each in a table."""
    if hasattr(type(x), "columns"):
        types = getattr(x, "dtypes", getattr(getattr(x, "schema", None), "types", ()))
    else:
        types = [getattr(x, "dtype", getattr(x, "type", None))]
    return [str(getattr(getattr(t, "categories", None), "dtype", t)) for t in types]


def _integers_if_given(given: Any, array: Array, name: str) -> Array:
    """NumPy rounds a list of integers to floats if only some of them need uint64."""
    if array.max(initial=0) > 2**53:
        items = np.array(given, object)
        if all(isinstance(item, int | np.integer) for item in items.flat):
            if array.min() >= 0:
                return items.astype(np.uint64)
            if items.max() > INT64_MAX:
                raise ValueError(f"{name} runs from {items.min()} to {items.max()}, past 64 bits")
            return items.astype(np.int64)
    return array


def as_times(x: Any) -> Array | None:
    """Dates or durations as a NumPy array; None for anything else."""
    first = x[0] if isinstance(x, list | tuple) and x else x
    if isinstance(first, np.ndarray | np.generic):
        if first.dtype.kind not in "Mm":
            return None
    elif not any(map(_TIMES.match, _column_types(first))):
        return None
    elif any(map(_ZONED.search, _column_types(first))):
        raise TypeError(
            "data has a time zone, which NumPy's dates cannot hold; convert it to UTC and drop the "
            "zone, as tz_convert(None) does in pandas"
        )
    array = _convert(x, "data")
    return array.astype(native(array.dtype), copy=False) if array.dtype.kind in "Mm" else None


def as_numbers(x: Any, name: str, kinds: str = NUMBERS) -> Array:
    """An array that kernels can compute on."""
    array = numbers_if_empty(as_array(x, name))
    check_computable(array.dtype, name, kinds)
    return array


def numbers_if_empty(array: Array) -> Array:
    """An empty object array, such as a column of a blank table, holds no text either."""
    return array.astype(np.float64) if array.dtype.kind == "O" and array.size == 0 else array


def check_computable(dtype: np.dtype[Any], name: str, kinds: str = NUMBERS) -> None:
    if dtype.kind not in kinds:
        got = "strings" if dtype.kind == "O" else dtype
        raise TypeError(f"{name} must hold {'' if 'c' in kinds else 'real '}numbers, got {got}")
    if dtype.char in "gG" and np.finfo(dtype).bits > 64:
        raise TypeError(f"{name} is {dtype}, and arithmetic stops at 64 bits; convert it first")


def as_weights(x: Any, name: str) -> Array:
    """A new float64 array of finite numbers that are not negative."""
    array = as_numbers(x, name, "biuf")
    if (wrong := ~(np.isfinite(array) & (array >= 0))).any():
        entry = np.argmax(wrong)
        raise ValueError(
            f"{name}: entry {entry} is {array.flat[entry]}; it must be finite and >= 0"
        )
    return array.astype(np.float64)


def as_integers(x: Any, name: str) -> Array:
    """An array of int32 or int64, in the shape of `x`."""
    if type(x) is np.ndarray and x.ndim and x.dtype in _INDEX_DTYPES:
        return frozen(x)
    array = as_array(x, name)
    if array.dtype.kind not in "iu" and array.size:
        is_float = array.dtype.kind == "f"
        entry = np.argmax(array != np.trunc(array)) if is_float else 0
        raise TypeError(
            f"{name} must hold integers, but has dtype {array.dtype}: "
            f"entry {entry} is {array.item(entry)!r:.80}"
        )
    if array.dtype.kind == "u" and array.itemsize == 8 and array.max(initial=0) > INT64_MAX:
        entry = np.argmax(array > INT64_MAX)
        raise ValueError(f"{name}: entry {entry} is {array.flat[entry]}, above the limit 2^63 - 1")
    dtype = np.int32 if np.can_cast(array.dtype, np.int32) else np.int64
    return frozen(array, dtype).reshape(array.shape)


def as_vector(array: Array, name: str, length: int | None = None, per: str = "entry") -> Array:
    if array.ndim != 1:
        raise ValueError(f"{name} must be one-dimensional, got shape {array.shape}")
    if length is not None and len(array) != length:
        raise ValueError(f"{name} must have length {length}, one per {per}, got {len(array)}")
    return frozen(array)


def as_int(x: Any, name: str, least: int | None = 0) -> int:
    try:
        number = operator.index(x)
    except TypeError:
        number = None
    if number is None or isinstance(x, bool):
        raise TypeError(f"{name} must be an integer, got {x!r:.80}")
    if least is not None and number < least:
        raise ValueError(f"{name} must be at least {least}, got {number}")
    if abs(number) > INT64_MAX:
        raise ValueError(f"{name} is {number}, past the limit 2^63 - 1")
    return number


def as_shape(x: Any, name: str, least: int = 0) -> Shape:
    sizes = x if isinstance(x, tuple | list) else np.atleast_1d(as_array(x, name)).tolist()
    if not sizes:
        raise ValueError(f"{name} must have at least one axis")
    if len(sizes) > MOST_AXES:
        raise ValueError(f"{name} has {len(sizes)} axes, past the limit of {MOST_AXES}")
    return tuple(
        size
        if type(size) is int and least <= size <= INT64_MAX
        else as_int(size, f"{name}[{axis}]", least)
        for axis, size in enumerate(sizes)
    )


def as_offsets(x: Any, name: str, entries: int) -> Array:
    """Bounds of segments the CSR way: from 0 to `entries`, never falling."""
    offsets = as_vector(as_integers(x, name), name)
    if len(offsets) == 0 or offsets[0] != 0 or offsets[-1] != entries:
        got = f"{offsets[0]} to {offsets[-1]}" if len(offsets) else "nothing"
        raise ValueError(f"{name} must run from 0 to {entries}, the number of entries, got {got}")
    if descends(offsets):
        i = np.argmax(offsets[1:] < offsets[:-1]) + 1
        raise ValueError(f"{name}[{i}] is {offsets[i]}, below the {offsets[i - 1]} before it")
    return offsets


def as_fill(x: Any, name: str, dtype: np.dtype[Any], sample: Array) -> Array:
    """A scalar of `dtype`; None is its zero. Text is str or bytes, whichever `sample` holds."""
    if dtype.kind == "O":
        text: Any = "" if x is None else as_array(x, name)[()]
        if not isinstance(text, _TEXT):
            raise TypeError(f"{name} must be a string, as the values are, got {x!r:.80}")
        if sample.size and isinstance(text, bytes) != isinstance(sample.flat[0], bytes):
            text = text.decode() if isinstance(text, bytes) else text.encode()
        return np.array(text, object)
    if x is None:
        return np.zeros((), dtype)
    given = as_array(x, name)
    if given.dtype.kind not in NUMBERS:
        raise TypeError(f"{name} must be a number, as the values are, got {x!r:.80}")
    if given.ndim:
        raise ValueError(f"{name} must be a scalar, got shape {given.shape}")
    with np.errstate(all="ignore"):
        fill = (given if dtype.kind == "c" else given.real).astype(dtype)
    may_round = dtype.kind == "c" or (dtype.kind == "f" and given.imag == 0)
    if not (np.isfinite(fill) == np.isfinite(given) if may_round else fill.item() == given.item()):
        raise ValueError(f"{name} is {x!r}, which the result's dtype {dtype} cannot hold")
    return fill


def check_choice(x: Any, name: str, choices: Collection[str]) -> None:
    if not isinstance(x, str) or x not in choices:
        error = ValueError if isinstance(x, str) else TypeError
        raise error(f"{name} must be one of {', '.join(map(repr, choices))}, got {x!r:.80}")
