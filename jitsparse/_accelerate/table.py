"""The one table of what is replaced. The switch, `precompile` and the tests read it."""

import math
import pkgutil
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from .methods import arithmetic, conversions, indexing, products, reductions
from .operands import Arguments, entries

_BOTH, _MATRIX = ("array", "matrix"), ("matrix",)


class Method(NamedTuple):
    name: str
    formats: str
    serve: Callable[..., Any]
    """Takes the method's arguments, and returns SciPy's answer or raises `Declined`."""
    least: int
    """The work from which it is the faster, as measured by ``benchmarks/conditions/margins.py``."""
    work: Callable[[Any, Arguments], int] = entries
    """Takes the matrix and any positional arguments. It runs on every call, so it is quick."""
    needs_threads: bool = False
    """Whether SciPy is as fast on one thread. Such a method must give SciPy's very bits."""
    kinds: tuple[str, ...] = _BOTH

    def classes(self) -> list[Any]:
        names = (f"{format}_{kind}" for format in self.formats.split() for kind in self.kinds)
        return [getattr(scipy.sparse, name) for name in names if hasattr(scipy.sparse, name)]


def _cells(m: Any, arguments: Arguments) -> int:
    """The work of a dense result lies in touching its fresh pages, of which an entry has one."""
    return min(math.prod(m.shape), 512 * m.data.size)


def _nothing(m: Any, arguments: Arguments) -> int:
    """For a method that runs no kernel, and wins at any size."""
    return 0


_ALL, _COMPRESSED = "csr csc coo", "csr csc"
_FROM_LEFT, _FROM_RIGHT = ("__matmul__", "__mul__"), ("__rmatmul__", "__rmul__")
_products = (
    (_COMPRESSED, products.matmul, products.work, _FROM_LEFT),
    ("coo dia", products.matmul, products.work_without_rows, _FROM_LEFT),
    (_ALL, products.rmatmul, products.work_from_right, _FROM_RIGHT),
)
_cellwise = {
    "__add__": np.add,
    "__sub__": np.subtract,
    "maximum": np.maximum,
    "minimum": np.minimum,
}
METHODS = (
    *(
        Method(name, formats, serve, products.LEAST, work, kinds=kinds)
        for formats, serve, work, names in _products
        for name, kinds in zip(names, (_BOTH, _MATRIX), strict=True)
    ),
    *(
        Method(name, _ALL, partial(arithmetic.cellwise, ufunc), 4000, arithmetic.work)
        for name, ufunc in _cellwise.items()
    ),
    Method("multiply", _ALL, arithmetic.multiply, 4000, arithmetic.work),
    Method("transpose", _COMPRESSED, conversions.transpose, 0, _nothing),
    Method("tocsr", "csc", partial(conversions.convert, "csr"), 500_000),
    Method("tocsc", "csr", partial(conversions.convert, "csc"), 500_000),
    Method("tocsr", "coo", partial(conversions.convert, "csr"), 50_000),
    Method("tocsc", "coo", partial(conversions.convert, "csc"), 500_000),
    Method("tocoo", _COMPRESSED, conversions.tocoo, 200_000),
    Method("toarray", _COMPRESSED, conversions.toarray, 8_000_000, _cells, needs_threads=True),
    Method("toarray", "coo", conversions.toarray, 2_000_000),
    Method("sort_indices", _COMPRESSED, conversions.sort_indices, 20_000),
    Method("sum_duplicates", "coo", conversions.sum_duplicates, 5_000),
    Method("eliminate_zeros", _ALL, conversions.eliminate_zeros, 80_000),
    Method("sum", _COMPRESSED, reductions.sum, 4000, reductions.work_of_sum),
    Method("mean", _COMPRESSED, reductions.mean, 20_000),
    Method("count_nonzero", _COMPRESSED, reductions.count_nonzero, 1_000_000),
    *(Method(op, _ALL, partial(reductions.extreme, op), 200_000) for op in ("max", "min")),
    *(Method(op, _ALL, partial(reductions.position, op), 20_000) for op in ("argmax", "argmin")),
    Method("__getitem__", _COMPRESSED, indexing.getitem, 1000, indexing.work),
)


class Function(NamedTuple):
    owner: str
    """The public module that has it."""
    name: str
    serve: str
    """As ``"file:function"`` in `functions`. It takes the function's own arguments, and returns the
    library's answer or raises `Declined`."""
    signatures: tuple[str, ...]
    """Those that we tested, as `inspect.signature` prints them."""
    example: Callable[[Callable[..., Any], Any], Any]
    """Takes the function and a positive definite `csr_array`, and returns what calls of it give."""
    dtypes: str = "fd"
    """The type codes for which the example is served."""

    def server(self) -> Callable[..., Any]:
        return pkgutil.resolve_name(f"{__package__}.functions.{self.serve}")


def _solver(name: str, parameters: str) -> Function:
    def example(solve: Callable[..., Any], m: Any) -> Any:
        with np.errstate(over="ignore"):  # SciPy's own `lsmr` casts 1e100 to float32.
            found = solve(-m if name == "expm_multiply" else m, np.ones(m.shape[0], m.dtype))
        return found[:2] if isinstance(found, tuple) else found

    dtypes = "fd" if name == "minres" else "fdFD"
    return Function("scipy.sparse.linalg", name, f"solvers:{name}", (parameters,), example, dtypes)


_SYSTEM, _HOOKS = "A, b, x0=None, *, rtol=1e-05", "maxiter=None, M=None, callback=None"
_FIT = "A, b, damp=0.0, atol=1e-06, btol=1e-06, conlim=100000000.0"
_SOLVERS = {
    "cg": f"({_SYSTEM}, atol=0.0, {_HOOKS})",
    "bicgstab": f"({_SYSTEM}, atol=0.0, {_HOOKS})",
    "minres": f"({_SYSTEM}, shift=0.0, {_HOOKS}, show=False, check=False)",
    "gmres": f"({_SYSTEM}, atol=0.0, restart=None, {_HOOKS}, callback_type=None)",
    "lsqr": f"({_FIT}, iter_lim=None, show=False, calc_var=False, x0=None)",
    "lsmr": f"({_FIT}, maxiter=None, show=False, x0=None)",
    "expm_multiply": "(A, B, start=None, stop=None, num=None, endpoint=None, traceA=None)",
}
FUNCTIONS = (
    *(_solver(name, parameters) for name, parameters in _SOLVERS.items()),
    Function(
        "scipy.sparse",
        "vstack",
        "stack:vstack",
        ("(blocks, format=None, dtype=None)",),
        lambda vstack, m: vstack([m, m[:9]]),
    ),
)
