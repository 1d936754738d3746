"""Arguments that several families of operations share."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .._formats.convert import Sparse
from .._formats.inputs import MOST_AXES, as_array, as_int, as_numbers, as_vector, check_computable
from .._formats.order import in_order
from .._formats.read import is_sparse, read, read_coo
from .._kernels.base.arrays import Array, allocate
from .._kernels.base.coo import Coo

Operand = Sparse | Array


def as_axis(axis: Any, ndim: int, name: str = "axis") -> int:
    number = as_int(axis, name, None)
    if not -ndim <= number < ndim:
        raise ValueError(f"{name} must be from {-ndim} to {ndim - 1}, got {number}")
    return number % ndim


def as_axes(axes: Any, ndim: int, name: str) -> tuple[int, ...]:
    """One axis or several, none of them twice."""
    if isinstance(axes, int):
        return (as_axis(axes, ndim, name),)
    given = axes if isinstance(axes, tuple | list) else np.atleast_1d(as_array(axes, name)).tolist()
    numbers = tuple(as_axis(axis, ndim, name) for axis in given)
    if len(set(numbers)) < len(numbers):
        raise ValueError(f"{name} names an axis twice: {tuple(given)}")
    return numbers


def check_rank(ndim: int) -> None:
    """Check before adding axes: a tensor that the constructor refuses could not be unpickled."""
    if ndim > MOST_AXES:
        raise ValueError(f"the result would have {ndim} axes, past the limit of {MOST_AXES}")


def as_iterable(items: Any, name: str, of: str) -> Iterable[Any]:
    """Refuse what can be iterated but is one item and not a collection of them."""
    is_one = is_sparse(items) or is_table(items) or isinstance(items, str | bytes | Mapping)
    if is_one or not (isinstance(items, Iterable) or hasattr(items, "__getitem__")):
        raise TypeError(f"{name} must be a list or iterable of {of}, got {type(items).__name__}")
    return items


def is_table(x: Any) -> bool:
    """Whether `x` is a data frame, whose iterator gives its columns or their names, not rows."""
    return hasattr(type(x), "columns") and hasattr(x, "__array__")


def check_room(count: int, objects: str, bytes_each: int) -> None:
    """Refuse to start on more Python objects than memory holds."""
    try:
        allocate((count, bytes_each), np.uint8)
    except MemoryError:
        size = count * bytes_each / 2**30
        raise MemoryError(f"{count} {objects} need {size:,.1f} GiB, even if empty") from None


def as_real(x: Any, name: str, least: float = 0) -> float:
    array = as_array(x, name)
    if array.ndim or array.dtype.kind not in "iuf":
        raise TypeError(f"{name} must be a real number, got {x!r:.80}")
    if not array >= least:
        raise ValueError(f"{name} must be at least {least}, got {x!r}")
    return float(array)


def as_ddof(ddof: Any, op: str, weights: Any = None) -> float:
    """NumPy's "delta degrees of freedom": a variance divides by the count less this."""
    if type(ddof) is int and ddof == 0:
        return 0
    number = as_real(ddof, "ddof", -np.inf)
    if number and op not in ("var", "std"):
        raise ValueError(f"ddof has no meaning for op={op!r}; it applies to var and std")
    if number and weights is not None:
        raise ValueError(
            "ddof must be 0 with weights: only their ratios matter, so they count nothing"
        )
    return number


def paired_values(ids: Coo, other: Any, name: str) -> Array:
    """A value for each entry of `ids`, from a vector or from a tensor with the same indices."""
    if not is_sparse(other):
        return as_vector(as_array(other, name), name, ids.nnz, "id")
    other = read_coo(other, name)
    if other.shape != ids.shape or other.nnz != ids.nnz:
        raise ValueError(
            f"{name} must have the indices of ids, but has shape {other.shape} and {other.nnz} "
            f"entries where ids has {ids.shape} and {ids.nnz}"
        )
    if all(a is b or np.array_equal(a, b) for a, b in zip(ids.coords, other.coords, strict=True)):
        return other.values
    ours, theirs = in_order(ids.with_values(np.arange(ids.nnz))), in_order(other)
    if (differs := (ours.index_table() != theirs.index_table()).any(axis=1)).any():
        index = min(tuple(x.index_table()[np.argmax(differs)].tolist()) for x in (ours, theirs))
        raise ValueError(f"{name} must have the indices of ids, but they differ at index {index}")
    values = np.empty_like(other.values)
    values[ours.values] = theirs.values
    return values


def as_operand(x: Any, name: str) -> Operand:
    """A sparse or a dense array, of numbers that kernels can compute on."""
    if not is_sparse(x):
        return as_numbers(x, name)
    storage = read(x, name)
    check_computable(storage.dtype, name)
    return storage


def one_or_several(x: Any) -> list[Any]:
    return list(x) if np.iterable(x) and not isinstance(x, str) else [x]
