"""Tensors as the three byte strings that TensorFlow's sparse serialisers write and read."""

import itertools
from typing import Any

import numpy as np

from ..._formats.inputs import MOST_AXES
from ..._formats.order import in_order
from ..._formats.read import read_coo
from ..._kernels.base.arrays import Array, frozen, index_dtype
from ..._kernels.base.coo import Coo
from ..._kernels.sort import group_by_id
from ..arguments import check_rank
from ..strings import as_strings
from ..structure.split import check_has_rows
from .tensor_proto import CODES, decode, encode

_PARTS = "indices", "values", "dense_shape"
_INT64 = np.dtype("<i8")


def serialize(x: Any) -> Array:
    """Return the indices, values and shape of `x` as an object array of three bytes.

    They are the bytes of ``tf.io.serialize_sparse``. A str is stored as UTF-8, and read as bytes.

    Examples
    --------
    >>> blobs = js.serialize(js.SparseTensor([[0], [2]], np.int32([5, 6]), [3]))
    >>> blobs[1].hex()
    '080312041202080222080500000006000000'
    """
    tensor = _storable(x)
    arrays = tensor.index_table(), tensor.values, np.array(tensor.shape, np.int64)
    return np.array([encode(array) for array in arrays], object)


def serialize_many(x: Any) -> Array:
    """Return ``serialize(x[i])`` for each i, with sorted entries, as an array of shape (n, 3).

    Examples
    --------
    >>> js.serialize_many(js.from_ragged([[3, 1], [], [7], []])).shape
    (4, 3)
    """
    tensor = in_order(_storable(x))
    check_has_rows(tensor)
    offsets, _ = group_by_id(tensor.coords[0], tensor.shape[0])
    indices = np.stack(tensor.coords[1:], axis=1, dtype=np.int64)
    blobs = np.empty((tensor.shape[0], 3), object)
    for row, (lo, hi) in enumerate(itertools.pairwise(offsets.tolist())):
        blobs[row, 0], blobs[row, 1] = encode(indices[lo:hi]), encode(tensor.values[lo:hi])
    blobs[:, 2].fill(encode(np.array(tensor.shape[1:], np.int64)))
    return blobs


def _storable(x: Any) -> Coo:
    tensor = read_coo(x)
    if tensor.dtype not in CODES:
        raise TypeError(f"x holds {tensor.dtype}, which TensorFlow's format cannot; convert it")
    return tensor.check()


def deserialize(blobs: Any) -> Coo:
    """Rebuild a tensor from the three bytes of `serialize` or of TensorFlow.

    The bytes need not be trusted. Damage raises `ValueError`, no code is run, and memory stays in
    proportion to their length. Leading axes of `blobs` are read as in `deserialize_many`.

    Examples
    --------
    >>> js.deserialize(js.serialize(js.from_dense([0, 5]))).to_dense().tolist()
    [0, 5]
    """
    if isinstance(blobs, np.ndarray) and blobs.dtype.kind == "S":
        raise TypeError(f"blobs has dtype {blobs.dtype}, which drops final zero bytes; use object")
    array = as_strings(blobs, "blobs")
    if array.shape[-1:] != (3,) or array.size == 0:
        raise ValueError(f"blobs must be one or more rows of three bytes, got shape {array.shape}")
    if not isinstance(array.flat[0], bytes):
        raise TypeError(f"blobs must hold bytes, got {type(array.flat[0]).__name__}")
    leading, rows = array.shape[:-1], array.reshape(-1, 3).tolist()
    names = ["".join(["blobs", *(f"[{i}]" for i in at)]) for at in np.ndindex(leading)]
    tables, values, shapes = zip(*map(_read, rows, names), strict=True)
    for name, vector, sides in zip(names, values, shapes, strict=True):
        if (vector.dtype, len(sides)) != (values[0].dtype, len(shapes[0])):
            raise ValueError(
                f"{name} holds {vector.dtype} with {len(sides)} axes, "
                f"but {names[0]} holds {values[0].dtype} with {len(shapes[0])}"
            )
    owners = np.repeat(np.arange(len(rows)), [len(vector) for vector in values])
    table, bounds = np.concatenate(tables), np.array(shapes, np.int64)
    _check_within(table, bounds, owners, names)
    shape = (*leading, *bounds.max(axis=0).tolist())
    check_rank(len(shape))
    coords = *(np.unravel_index(owners, leading) if leading else ()), *table.T
    axes = (frozen(axis, index_dtype(max(shape))) for axis in coords)
    return Coo(axes, np.concatenate(values), shape)


def deserialize_many(blobs: Any) -> Coo:
    """Rebuild the tensors in the rows of `blobs`, and `stack` them: `serialize_many` undone.

    The leading axes of `blobs` become those of the result. All rows must share a rank and a dtype.

    Examples
    --------
    >>> blobs = js.serialize_many(js.from_ragged([[3, 1], [], [7]]))
    >>> js.to_ragged(js.deserialize_many(blobs[::-1]))
    [[7], [], [3, 1]]
    """
    return deserialize(blobs)


def _read(row: list[bytes], name: str) -> tuple[Array, Array, Array]:
    parts = []
    for i, blob in enumerate(row):
        try:
            parts.append(decode(blob))
        except ValueError as error:
            raise ValueError(f"{name}[{i}] is not serialized {_PARTS[i]}: {error}") from None
    (indices, values, sides), shapes = zip(*parts, strict=True)
    n, ndim = len(values), len(sides)
    if shapes != ((n, ndim), (n,), (ndim,)) or not 0 < ndim <= MOST_AXES:
        raise ValueError(
            f"{name} must hold indices, values and dense_shape of shapes (nnz, ndim), (nnz,) and "
            f"(ndim,), for 1 to {MOST_AXES} axes, got {shapes}"
        )
    if not indices.dtype == sides.dtype == _INT64:
        raise ValueError(
            f"{name} must hold int64 indices and dense_shape, got {indices.dtype} and {sides.dtype}"
        )
    return indices.reshape(n, ndim), values, sides


def _check_within(table: Array, bounds: Array, owners: Array, names: list[str]) -> None:
    """Check in NumPy, because a kernel would be compiled for whatever rank the bytes claim."""
    if (negative := (bounds < 0).any(axis=1)).any():
        row = np.argmax(negative)
        raise ValueError(f"{names[row]} has a negative side in shape {tuple(bounds[row].tolist())}")
    if (outside := (table < 0) | (table >= bounds[owners])).any():
        entry, axis = np.argwhere(outside)[0]
        row, index = owners[entry], table[entry, axis]
        raise ValueError(
            f"{names[row]}: entry {entry - owners.searchsorted(row)} has index {index} "
            f"on axis {axis}, out of bounds for shape {tuple(bounds[row].tolist())}"
        )
