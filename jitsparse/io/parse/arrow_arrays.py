"""Arrow arrays that are made of our own buffers, with no Python object for each value."""

from collections.abc import Sequence
from typing import Any

from ..._formats.extras import import_extra
from ..._kernels.base.arrays import Array, Shape


def pyarrow() -> Any:
    return import_extra("pyarrow", "arrow")


def arrow_strings(text: Array, bounds: Array, dtype: type) -> Any:
    """String i is ``text[bounds[i] : bounds[i + 1]]``, of the Arrow type named as `dtype` is."""
    pa = pyarrow()
    buffers = [None, pa.py_buffer(bounds), pa.py_buffer(text)]
    return pa.Array.from_buffers(pa.type_for_alias(dtype.__name__), len(bounds) - 1, buffers)


def is_valid(array: Any) -> bool:
    """For strings, whether all are UTF-8."""
    try:
        array.validate(full=True)
    except pyarrow().ArrowInvalid:
        return False
    return True


def arrow_lists(values: Any, splits: Sequence[Array], shape: Shape = ()) -> Any:
    """Flat Arrow `values` as items of `shape`, in lists with these splits, outermost first."""
    pa = pyarrow()
    for size in reversed(shape):
        values = pa.FixedSizeListArray.from_arrays(values, size)
    for offsets in reversed(splits):
        values = pa.LargeListArray.from_arrays(offsets, values)
    return values
