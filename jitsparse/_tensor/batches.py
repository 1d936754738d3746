"""Streams of elements, each a nest of tuples and dicts with dense and sparse parts."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from .._formats.inputs import as_array, as_int
from .._formats.read import is_sparse, read_coo
from .._kernels.base.arrays import Array
from .._ops.arguments import as_iterable
from .._ops.structure.join import joint_dtype, stacked
from .adapter import in_class_of

Element = TypeVar("Element")


def batch(elements: Iterable[Any], size: int) -> Iterator[Any]:
    """Yield the elements `size` at a time, each part stacked on a new first axis.

    An element is an array, a number, a string, a sparse array, or tuples and dicts of them; a
    list counts as an array. Dense parts must agree in shape, and sparse ones join as in `stack`.
    The last batch may be short. Elements are read only as batches are asked for.

    Examples
    --------
    >>> elements = ({"label": n, "ids": js.from_ragged(range(n))} for n in (1, 3, 2))
    >>> first, last = js.batch(elements, 2)
    >>> first["label"].tolist(), js.to_ragged(first["ids"]), last["ids"].shape
    ([1, 3], [[0], [0, 1, 2]], (1, 2))
    """
    count, stream = as_int(size, "size", 1), iter(as_iterable(elements, "elements", "elements"))
    groups = iter(lambda: list(itertools.islice(stream, count)), [])
    return (_join(group, "", i * count) for i, group in enumerate(groups))


def get_single_element(elements: Iterable[Element]) -> Element:
    """Return the one element of `elements`, as it is. No more than two are read.

    Examples
    --------
    >>> labels, ids = js.get_single_element(js.batch([(7, js.from_ragged([3, 1]))], 4))
    >>> labels.tolist(), ids.shape
    ([7], (1, 2))
    """
    found = list(itertools.islice(as_iterable(elements, "elements", "elements"), 2))
    if len(found) != 1:
        raise ValueError(f"elements {'has more than one element' if found else 'is empty'}")
    return found[0]


def _structure(part: Any) -> Any:
    """The outermost level of a nest, in a form that compares and reads well in a message."""
    if is_sparse(part):  # First, because a SparseTensorValue is a tuple too.
        return "sparse"
    if isinstance(part, Mapping):
        return set(part)
    return f"a tuple of {len(part)}" if isinstance(part, tuple) else "dense"


def _join(parts: list[Any], path: str, start: int) -> Any:
    """Stack the part at `path` of the elements from number `start` on."""
    first, structure = parts[0], _structure(parts[0])
    for i, part in enumerate(parts):
        if (other := _structure(part)) != structure:
            this, that = (
                f"a dict of {sorted(s, key=repr)}" if isinstance(s, set) else s
                for s in (other, structure)
            )
            raise ValueError(
                f"elements[{start + i}]{path} is {this}, but elements[{start}]{path} is {that}"
            )
    if isinstance(structure, set):
        return {key: _join([p[key] for p in parts], f"{path}[{key!r}]", start) for key in first}
    names = [f"elements[{start + i}]{path}" for i in range(len(parts))]
    joint = f"elements[{start}:{start + len(parts)}]{path}"
    if structure == "sparse":
        tensors = [read_coo(part, name).check() for part, name in zip(parts, names, strict=True)]
        return in_class_of(first, stacked(tensors, joint))
    if structure == "dense":
        return _stack_dense(list(map(as_array, parts, names)), names, joint)
    members = [_join([p[i] for p in parts], f"{path}[{i}]", start) for i in range(len(first))]
    return type(first)(*members) if hasattr(first, "_fields") else tuple(members)


def _stack_dense(arrays: list[Array], names: list[str], joint: str) -> Array:
    for array, name in zip(arrays, names, strict=True):
        if array.shape != arrays[0].shape:
            raise ValueError(
                f"{name} has shape {array.shape}, but {names[0]} has {arrays[0].shape}; "
                "from_ragged makes a sparse part, which may differ in size"
            )
    dtype = joint_dtype(arrays, joint)
    if dtype.kind == "f" and all(array.dtype.kind in "iu" for array in arrays):
        # Python's integers become int64 or uint64 by their size, and NumPy rounds the mixture.
        return as_array([array.tolist() for array in arrays], joint)
    return np.stack(arrays, dtype=dtype, casting="unsafe")
