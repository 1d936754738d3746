"""The one adapter: SciPy input is answered in its own class, and all else with a SparseTensor."""

from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, cast, overload

import scipy.sparse

from .._formats.convert import Sparse
from .._formats.read import is_sparse, read
from .._formats.scipy_write import write_in_class_of
from .._tensor.tensor import SparseTensor, as_tensor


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


def keeps_class(function: Callable[Concatenate[Any, Rest], Any]) -> _KeepsClass[Rest]:
    """Tell type checkers what `apply` returns. The function itself stays as it is."""
    return cast("_KeepsClass[Rest]", function)


def apply(operation: Callable[..., Any], x: Any, *arguments: Any) -> Any:
    """Run an operation on the record of `x`, and answer in the class of `x`."""
    record = read(x)
    result = operation(record, *arguments)
    if result is record and isinstance(x, SparseTensor):
        return x
    return in_class_of(x, result, record)


def in_class_of(
    template: Any, result: Any, source: Sparse | None = None, *, sort: bool = True
) -> Any:
    """A sparse result in the class of `template` if that is SciPy's, or else as a tensor.

    SciPy's arrays are mutable, so what such a result shares with its `source` is copied.
    """
    if not isinstance(result, Sparse):
        return result
    if scipy.sparse.issparse(template):
        return write_in_class_of(template, result, source, sort)
    return as_tensor(result)


def first_sparse(*arguments: Any) -> Any:
    """The argument whose class a sparse result takes."""
    return next(filter(is_sparse, arguments), None)
