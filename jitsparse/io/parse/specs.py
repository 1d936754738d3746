"""What to read from a record. The classes take the arguments of TensorFlow's."""

import copyreg
import dataclasses
import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._formats.inputs import as_array, as_int, as_shape
from ..._kernels.base.arrays import Array, Shape
from ..._kernels.records.spans import MAX_RECORD
from . import partitions as partition_kinds


class large_string(str):
    """The dtype of UTF-8 text that is read into Arrow. It has the name of Arrow's type."""


class large_binary(bytes):
    """The dtype of bytes that are read into Arrow. It has the name of Arrow's type."""


ARROW_TEXT = large_string, large_binary

_SPELLINGS: dict[type, tuple[str, ...]] = {
    np.int64: ("int64", "int"),
    np.float32: ("float32", "float"),
    bytes: ("bytes", "bytes_", "byte", "string", "object", "object_"),
    str: ("str", "str_"),
    large_string: ("large_string",),
    large_binary: ("large_binary",),
}


class _Spec:
    """Checked on creation, and pickled as a call to the public constructor."""

    def _set(self, **fields: Any) -> None:
        vars(self).update(fields)

    def __reduce__(self) -> tuple[Any, ...]:
        fields = dict(vars(self))
        if fields["dtype"] in ARROW_TEXT:
            fields["dtype"] = fields["dtype"].__name__
        return type(self), tuple(fields.values())

    def __repr__(self) -> str:
        shown = (
            f"{name}={value.__name__ if name == 'dtype' else repr(value)}"
            for name, value in vars(self).items()
            if value is not None and value is not False
        )
        return f"{type(self).__name__}({', '.join(shown)})"


@dataclasses.dataclass(frozen=True, repr=False)
class FixedLenFeature(_Spec):
    """A feature with the same number of values in every record, read as a dense array.

    Parameters
    ----------
    shape : integers
        Of one record's values; ``()`` for a single value.
    dtype : np.float32, np.int64, bytes or str
        Also as a name or as TensorFlow's dtype. `str` decodes UTF-8. With
        ``pyarrow.large_string()`` or ``pyarrow.large_binary()``, the result is an Arrow array.
    default_value : array-like, optional
        For a record without the feature, which is otherwise an error. It has as many values as
        `shape` holds.

    Examples
    --------
    >>> spec = {"age": js.io.FixedLenFeature((), np.int64, default_value=-1)}
    >>> js.io.parse_example([*js.io.encode_examples({"age": [30]}), b""], spec)
    {'age': array([30, -1])}
    """

    shape: Any
    dtype: Any
    default_value: Any = None

    def __post_init__(self) -> None:
        shape, dtype = _as_element_shape(self.shape), _as_dtype(self.dtype)
        self._set(
            shape=shape, dtype=dtype, default_value=_as_default(self.default_value, dtype, shape)
        )


@dataclasses.dataclass(frozen=True, repr=False)
class VarLenFeature(_Spec):
    """A feature with any number of values, read as a `SparseTensor` with a row for each record.

    Parameters
    ----------
    dtype : np.float32, np.int64, bytes or str

    Examples
    --------
    >>> records = js.io.encode_examples({"ids": [[4, 5], []]})
    >>> js.io.parse_example(records, {"ids": js.io.VarLenFeature(np.int64)})
    {'ids': SparseTensor(shape=(2, 2), nnz=2, dtype=int64, entries={(0, 0): 4, (0, 1): 5})}
    """

    dtype: Any

    def __post_init__(self) -> None:
        self._set(dtype=_as_dtype(self.dtype))


@dataclasses.dataclass(frozen=True, repr=False)
class SparseFeature(_Spec):
    """A `SparseTensor` whose indices and values are stored as separate features.

    Parameters
    ----------
    index_key : str or list of str
        The int64 feature that holds the indices, for each axis after the batch axis.
    value_key : str
    dtype : np.float32, np.int64, bytes or str
        Of the values.
    size : int or list of int
        The length of each of those axes.
    already_sorted : bool
        If true, the entries keep their stored order. Otherwise they are sorted, stably.

    Examples
    --------
    >>> records = js.io.encode_examples({"i": [[2, 0]], "v": [[7, 5]]})
    >>> x = js.io.parse_example(records, {"x": js.io.SparseFeature("i", "v", np.int64, 3)})["x"]
    >>> x.to_dense()
    array([[5, 0, 7]])
    """

    index_key: Any
    value_key: str
    dtype: Any
    size: Any
    already_sorted: bool = False

    def __post_init__(self) -> None:
        is_list = isinstance(self.index_key, Sequence) and not isinstance(
            self.index_key, str | bytes
        )
        keys = tuple(
            as_key(k, "index_key") for k in (self.index_key if is_list else [self.index_key])
        )
        size = as_shape(self.size, "size")
        if len(size) != len(keys):
            raise ValueError(f"size must have one length for each index_key in {keys}, got {size}")
        if _as_dtype(self.dtype) in ARROW_TEXT:
            raise TypeError("a SparseFeature cannot hold Arrow's text; use the dtype str or bytes")
        self._set(
            index_key=keys,
            value_key=as_key(self.value_key, "value_key"),
            dtype=_as_dtype(self.dtype),
            size=size,
            already_sorted=bool(self.already_sorted),
        )


@dataclasses.dataclass(frozen=True, repr=False)
class FixedLenSequenceFeature(_Spec):
    """Any number of steps of one shape, read as a dense array padded to the longest record.

    Parameters
    ----------
    shape : integers
        Of one step.
    dtype : np.float32, np.int64, bytes or str
    allow_missing : bool
        Whether a record without the feature has no steps, or is an error. It must be true
        except among `sequence_features`.
    default_value : scalar, optional
        The padding, in place of 0 or an empty string. Not for `sequence_features`, which come
        with their lengths.

    Examples
    --------
    >>> spec = {"ids": js.io.FixedLenSequenceFeature((), np.int64, True, default_value=-1)}
    >>> js.io.parse_example(js.io.encode_examples({"ids": [[4, 5], [6]]}), spec)["ids"].tolist()
    [[4, 5], [6, -1]]
    """

    shape: Any
    dtype: Any
    allow_missing: bool = False
    default_value: Any = None

    def __post_init__(self) -> None:
        dtype = _as_dtype(self.dtype)
        self._set(
            shape=_as_element_shape(self.shape),
            dtype=dtype,
            allow_missing=bool(self.allow_missing),
            default_value=_as_default(self.default_value, dtype, ()),
        )


@dataclasses.dataclass(frozen=True, repr=False)
class RaggedFeature(_Spec):
    """A feature with any number of values, perhaps in nested rows, read as a `Ragged`.

    Parameters
    ----------
    dtype : np.float32, np.int64, bytes or str
    value_key : str, optional
        The feature that holds the values, if that is not the name of this spec.
    partitions : list
        How each record's values fall into rows, outermost first. Each adds an axis, and is one of
        this class's `RowLengths`, `RowSplits`, `RowStarts`, `RowLimits`, `ValueRowIds` and
        `UniformRowLength`. A record whose partitions disagree with its values is an error.

    Examples
    --------
    >>> records = js.io.encode_examples({"ids": [[4, 5, 6], [7]], "n": [[2, 1], [1, 0]]})
    >>> spec = js.io.RaggedFeature(np.int64, "ids", [js.io.RaggedFeature.RowLengths("n")])
    >>> js.io.parse_example(records, {"x": spec})["x"]  # [[[4, 5], [6]], [[7], []]]
    Ragged(values=array([4, 5, 6, 7]), row_splits=(array([0, 2, 4]), array([0, 2, 3, 4, 4])))
    """

    dtype: Any
    value_key: str | None = None
    partitions: Any = ()

    RowLengths = partition_kinds.RowLengths
    RowLimits = partition_kinds.RowLimits
    RowSplits = partition_kinds.RowSplits
    RowStarts = partition_kinds.RowStarts
    UniformRowLength = partition_kinds.UniformRowLength
    ValueRowIds = partition_kinds.ValueRowIds

    def __post_init__(self) -> None:
        if self.value_key is not None and not as_key(self.value_key, "value_key"):
            raise ValueError("value_key is empty; leave it out to use the name of the spec")
        self._set(
            dtype=_as_dtype(self.dtype),
            value_key=self.value_key,
            partitions=partition_kinds.as_partitions(self.partitions),
        )


def _reduce_partition(partition: partition_kinds.Partition) -> tuple[Any, ...]:
    """Pickle a partition as a member of `RaggedFeature`, which is its only public name."""
    make = operator.methodcaller(type(partition).__name__, *vars(partition).values())
    return make, (RaggedFeature(np.int64),)


for _partition in partition_kinds.PARTITIONS.values():
    copyreg.pickle(_partition, _reduce_partition)

Spec = FixedLenFeature | VarLenFeature | SparseFeature | FixedLenSequenceFeature | RaggedFeature
_CLASSES = {cls.__name__: cls for cls in _Spec.__subclasses__()}


def as_specs(features: Any, name: str) -> dict[str, Spec]:
    """Checked specs by name. TensorFlow's own are converted."""
    if not isinstance(features, Mapping):
        raise TypeError(f"{name} must be a dict from names to feature specs, got {features!r:.80}")
    specs = {}
    for key, given in features.items():
        spec = given
        if isinstance(given, tuple) and type(given).__name__ in _CLASSES:
            cls: Any = _CLASSES[type(given).__name__]
            # TensorFlow's RaggedFeature also has a dtype for its splits and a switch for checks.
            spec = cls(*given[: len(dataclasses.fields(cls))])
        if not isinstance(spec, Spec):
            raise TypeError(
                f"{name}[{key!r}] must be one of {', '.join(_CLASSES)}; got {spec!r:.80}"
            )
        specs[as_key(key, f"each key of {name}")] = spec
    return specs


def as_key(key: Any, name: str) -> str:
    if not isinstance(key, str):
        raise TypeError(f"{name} must be a str, got {key!r:.80}")
    return str(key)


def stored_as(dtype: type) -> type:
    """The dtype of the array that holds values of a spec's dtype."""
    return object if issubclass(dtype, bytes | str) else dtype


def as_float32(numbers: Array, name: str) -> Array:
    """A copy, rounded. A number too large to round is refused."""
    with np.errstate(over="ignore", invalid="ignore"):
        floats = numbers.astype(np.float32, order="C")
    if numbers.itemsize > 4 and (lost := np.isinf(floats) & np.isfinite(numbers)).any():
        entry = np.argmax(lost)
        raise ValueError(f"{name}: entry {entry} is {numbers.flat[entry]}, too large for float32")
    return floats


def _as_dtype(dtype: Any) -> type:
    # Classes have a __name__, the dtypes of NumPy and TensorFlow a name, and PyTorch's only print.
    name = getattr(dtype, "__name__", None) or getattr(dtype, "name", None) or str(dtype)
    for known, spellings in _SPELLINGS.items():
        if name.removeprefix("torch.") in spellings:
            return known
    raise TypeError(
        "dtype must be np.float32, np.int64, bytes or str, since records hold no other, "
        f"or Arrow's large_string or large_binary; got {dtype!r:.80}"
    )


def _as_element_shape(shape: Any) -> Shape:
    sizes = list(shape) if np.iterable(shape) else [shape]
    if any(size is None or (isinstance(size, int) and size == -1) for size in sizes):
        raise ValueError(
            f"shape must be fully known, got {shape!r}; VarLenFeature and "
            "FixedLenSequenceFeature read lists of any length"
        )
    checked = tuple(as_int(size, f"shape[{axis}]", 1) for axis, size in enumerate(sizes))
    if math.prod(checked) > MAX_RECORD:
        raise ValueError(f"shape {checked} holds more values than any record can")
    return checked


def _as_default(value: Any, dtype: type, shape: Shape) -> Any:
    """A Python scalar, or nested tuples in `shape`, so that specs compare and hash."""
    if value is None:
        return None
    given = as_array(value, "default_value")
    if given.size != math.prod(shape):
        raise ValueError(f"default_value must fill the shape {shape}, but has shape {given.shape}")
    if given.dtype.kind not in ("O" if stored_as(dtype) is object else "biuf"):
        raise TypeError(f"default_value must be of dtype {dtype.__name__}, got {value!r:.80}")
    if dtype is np.float32:
        values = as_float32(given, "default_value")
    elif dtype is np.int64:
        with np.errstate(invalid="ignore"):
            values = given.astype(np.int64)
        if values.tolist() != given.tolist():
            raise ValueError(f"default_value is {value!r:.80}, which int64 cannot hold")
    else:
        text: Any = str if issubclass(dtype, str) else bytes
        texts = [t if isinstance(t, text) else text(t, "utf-8") for t in given.flat]
        values = np.array(texts, object)
    return _as_tuples(values.reshape(shape).tolist())


def _as_tuples(nested: Any) -> Any:
    return tuple(map(_as_tuples, nested)) if isinstance(nested, list) else nested
