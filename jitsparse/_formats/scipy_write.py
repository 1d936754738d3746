"""Tensors as SciPy arrays, and the adapter that answers SciPy input in its own class."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast, overload

import numpy as np
import scipy.sparse

from .._kernels.base.arrays import Array, index_dtype
from .._kernels.base.coords import Order, check_bounds, raise_changed
from .._kernels.base.move import copy
from .._kernels.coo.counting import Compressed, compress_by_counting
from .._kernels.reduce.segments import offsets_of_sorted
from .._tensor.tensor import SparseTensor, also_method
from .inputs import MOST_AXES, check_choice
from .order import canonical, in_order
from .read import as_sparse, tensor_of

_FORMATS = ("coo", "csr", "csc", "bsr", "dia", "dok", "lil")


class AnySciPy(Protocol):
    def sum_duplicates(self) -> Any: ...


Rest = ParamSpec("Rest")
Same = TypeVar("Same", bound=AnySciPy)


class _KeepsClass(Protocol[Rest]):
    __name__: str

    @overload
    def __call__(self, x: Same, *args: Rest.args, **kwargs: Rest.kwargs) -> Same: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, x: object, *args: Rest.args, **kwargs: Rest.kwargs) -> SparseTensor: ...


def scipy_in_scipy_out(
    operation: Callable[Concatenate[SparseTensor, Rest], SparseTensor],
) -> _KeepsClass[Rest]:
    """Let an operation from tensor to tensor take any sparse `x`, and answer SciPy in kind."""

    @functools.wraps(operation)
    def adapted(x: Any, *args: Rest.args, **kwargs: Rest.kwargs) -> Any:
        tensor = tensor_of(x)
        return like(x, operation(tensor, *args, **kwargs), [tensor])

    return cast("_KeepsClass[Rest]", adapted)


def like(template: Any, result: SparseTensor, inputs: Sequence[SparseTensor]) -> Any:
    """Return `result` in the class of `template` if that is SciPy's, or else as it is.

    SciPy's arrays are mutable, so such a result shares no memory with the operation's `inputs`.
    """
    if not scipy.sparse.issparse(template):
        return result
    cls, format = type(template), template.format
    is_ranked = result.ndim in _ranks(format, isinstance(template, scipy.sparse.spmatrix))
    if not is_ranked or (format not in ("coo", "csr", "csc") and not in_order(result).is_canonical):
        cls, format = scipy.sparse.coo_array, "coo"
    return _build(cls, format, result, inputs, in_order)


@also_method
def to_scipy(x: Any, format: str = "coo", *, matrix: bool = False) -> Any:
    """Return `x` as a SciPy sparse array, or with `matrix` as a sparse matrix.

    ``"coo"`` keeps the entries as they are and shares their memory, read-only; ``.copy()`` gives
    one to edit. Every other format is sorted, has repeats summed, and owns its memory.
    SciPy holds no strings, and float16 becomes float32.

    Examples
    --------
    >>> m = js.to_scipy(js.SparseTensor([[1, 0], [0, 1], [1, 0]], [5, 7, 1], [2, 2]), "csr")
    >>> m.indptr.tolist(), m.indices.tolist(), m.data.tolist()
    ([0, 1, 2], [1, 0], [7, 6])
    """
    check_choice(format, "format", _FORMATS)
    tensor = as_sparse(x) if format == "coo" else tensor_of(x)
    name = f"{format}_{'matrix' if matrix else 'array'}"
    if tensor.ndim not in _ranks(format, matrix):
        raise ValueError(f"x has {tensor.ndim} axes, which SciPy's {name} cannot hold")
    inputs = None if format == "coo" else [tensor]
    return _build(getattr(scipy.sparse, name), format, tensor, inputs, canonical)


def _ranks(format: str, matrix: bool) -> range:
    if matrix or format not in ("coo", "csr", "dok"):
        return range(2, 3)
    return range(1, MOST_AXES + 1 if format == "coo" else 3)


def _build(
    cls: Any,
    format: str,
    x: SparseTensor,
    inputs: Sequence[SparseTensor] | None,
    arrange: Callable[[SparseTensor], SparseTensor],
) -> Any:
    if x.dtype.kind == "O":
        raise TypeError("x holds strings, which SciPy cannot hold")
    if x.dtype == np.float16:
        x = x.astype(np.float32)
    if format not in ("coo", "csr", "csc"):
        return cls(_build(scipy.sparse.coo_array, "coo", arrange(x), inputs, arrange))
    if format == "coo":
        check_bounds(x.coords, x.shape)  # SciPy's loops trust them, and they may have been changed.
        m = cls(x.shape, dtype=x.dtype)  # Given the arrays, it would scan and may copy them.
        m.coords = tuple(_writable(axis, inputs) for axis in x.coords)
        m.data, m.has_canonical_format = _writable(x.values, inputs), x._order is Order.CANONICAL
        return m
    try:
        arrays, is_canonical = _compressed(_swapped(x) if format == "csc" else x, inputs, arrange)
    except ValueError:
        check_bounds(x.coords, x.shape)  # This words the error with the axes as the user has them.
        raise
    m = cls(arrays[::-1], x.shape)
    m.has_sorted_indices = True
    if is_canonical:
        m.has_canonical_format = True
    return m


def _swapped(x: SparseTensor) -> SparseTensor:
    swapped = SparseTensor.__new__(SparseTensor)
    swapped._set(x.coords[::-1], x.values, x.shape[::-1], None, False)
    return swapped


def _compressed(
    x: SparseTensor,
    inputs: Sequence[SparseTensor] | None,
    arrange: Callable[[SparseTensor], SparseTensor],
) -> tuple[Compressed, bool]:
    """The arrays of CSR, and whether they are known to hold no repeats."""
    if x.ndim == 2 and x._find_order() is not Order.CANONICAL:
        arrays = compress_by_counting(x.coords, x.shape, x.values)
        if arrays and (arrange is canonical or len(arrays.values) == x.nnz):
            return arrays, True
    x = arrange(x)
    dtype = index_dtype(max(x.nnz, *x.shape))  # scikit-learn's trees refuse int64.
    check_bounds(x.coords, x.shape)
    offsets = offsets_of_sorted(x.coords[0], x.shape[0]) if x.ndim == 2 else np.array([0, x.nnz])
    if offsets is None:
        raise_changed()
    columns = _writable(x.coords[-1].astype(dtype, copy=False), inputs)
    arrays = Compressed(offsets.astype(dtype, copy=False), columns, _writable(x.values, inputs))
    return arrays, x._order is Order.CANONICAL


def _writable(array: Array, inputs: Sequence[SparseTensor] | None) -> Array:
    """A writable array that is none of the inputs' memory; with no `inputs`, a read-only view."""
    if inputs is None:
        return array.view()
    if any(np.may_share_memory(array, a) for x in inputs for a in (x.values, *x.coords)):
        return copy(array)
    if array.size == 0:
        return array.copy()
    array = array.view()
    array.setflags(write=True)
    return array
