"""`adapt` under other names, each of which tells a type checker what the function then returns."""

from collections.abc import Callable, Iterable
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar, overload

from numpy.typing import ArrayLike

from .._kernels.base.arrays import Array
from .adapter import adapt, adapt_join
from .tensor import SparseTensor


class _SciPy(Protocol):
    def sum_duplicates(self) -> Any: ...


P = ParamSpec("P")
Same = TypeVar("Same", bound=_SciPy | SparseTensor)
_Operation = Callable[Concatenate[Any, P], Any]


class _KeepsClass(Protocol[P]):
    @overload
    def __call__(self, x: Same, *args: P.args, **kwargs: P.kwargs) -> Same: ...  # type: ignore[overload-overlap]
    @overload
    def __call__(self, x: object, *args: P.args, **kwargs: P.kwargs) -> SparseTensor: ...


class _Joins(Protocol[P]):
    @overload
    def __call__(self, xs: Iterable[Same], *args: P.args, **kwargs: P.kwargs) -> Same: ...
    @overload
    def __call__(self, xs: Iterable[object], *args: P.args, **kwargs: P.kwargs) -> Any: ...


class _Splits(Protocol[P]):
    @overload
    def __call__(self, x: Same, *args: P.args, **kwargs: P.kwargs) -> list[Same]: ...
    @overload
    def __call__(self, x: object, *args: P.args, **kwargs: P.kwargs) -> list[Any]: ...


class _Segments(Protocol[P]):
    @overload
    def __call__(self, data: Same, *args: P.args, **kwargs: P.kwargs) -> Same: ...
    @overload
    def __call__(self, data: ArrayLike, *args: P.args, **kwargs: P.kwargs) -> Array: ...


class Adds(Protocol):
    @overload
    def __call__(self, x: Same, y: _SciPy | SparseTensor, *, threshold: float = 0) -> Same: ...
    @overload
    def __call__(self, x: object, y: object, *, threshold: float = 0) -> Any: ...


keeps_class: Callable[[_Operation[P]], _KeepsClass[P]] = adapt
joins: Callable[[_Operation[P]], _Joins[P]] = adapt_join
splits: Callable[[_Operation[P]], _Splits[P]] = adapt
over_segments: Callable[[_Operation[P]], _Segments[P]] = adapt
makes_tensor: Callable[[Callable[P, Any]], Callable[P, SparseTensor]] = adapt
varies: Callable[[Callable[P, Any]], Callable[P, Any]] = adapt
