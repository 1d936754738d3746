"""The one table of what is replaced. The switch, `precompile`, the docs and the tests read it.

The sizes were found by timing each call with `accelerate` on and off.
``benchmarks/conditions/margins.py`` checks that calls do not lose on either side of them.
"""

import math
import pkgutil
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from . import examples
from .methods import arithmetic, blocks, conversions, indexing, products, reductions, values
from .operands import Arguments, entries

_BOTH, _MATRIX = ("array", "matrix"), ("matrix",)


class Method(NamedTuple):
    name: str
    formats: str
    """Its owners are SciPy's classes of these formats."""
    serve: Callable[..., Any]
    """Takes the method's arguments, and returns SciPy's answer or raises `Declined`."""
    least: int
    """The work from which it is the faster."""
    example: Callable[[Any], list[Arguments]] = examples.no_arguments
    """Takes a square matrix, and gives the arguments of some calls that are served."""
    work: Callable[[Any, Arguments], int] = entries
    """Takes the matrix and any positional arguments. It runs on every call, so it is quick.
    It gives 0 for a kind of call that gains at no size."""
    dtypes: str = "fd"
    """Some type codes for which the example is served."""
    needs_threads: bool = False
    """Whether SciPy is as fast on one thread. Such a method must give SciPy's very bits."""
    kinds: tuple[str, ...] = _BOTH

    def classes(self) -> list[Any]:
        names = (f"{format}_{kind}" for format in self.formats.split() for kind in self.kinds)
        return [getattr(scipy.sparse, name) for name in names if hasattr(scipy.sparse, name)]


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
    """Takes the function and `examples.definite`, and returns what calls of it give."""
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


def _cells(m: Any, arguments: Arguments) -> int:
    """The work of a dense result lies in touching its fresh pages, of which an entry has one."""
    return min(math.prod(m.shape), 512 * m.data.size)


def _nothing(m: Any, arguments: Arguments) -> int:
    """For a method that runs no kernel, and wins at any size."""
    return 0


_ALL, _COMPRESSED, _REAL = "csr csc coo", "csr csc", "fd?bH"


def _products() -> Iterator[Method]:
    left, right = ("__matmul__", "__mul__"), ("__rmatmul__", "__rmul__")
    for names, formats, serve, example, work in (
        (left, _COMPRESSED, products.matmul, examples.factors, products.work),
        (left, "coo dia", products.matmul, examples.another, products.work_without_rows),
        (left, "bsr", blocks.matmul, examples.vector, blocks.work),
        (right, _ALL, products.rmatmul, examples.left_factor, products.work_from_right),
    ):
        for name, kinds in zip(names, (_BOTH, _MATRIX), strict=True):
            yield Method(name, formats, serve, products.LEAST, example, work, kinds=kinds)


def _cell_by_cell() -> Iterator[Method]:
    ufuncs = np.add, np.subtract, np.maximum, np.minimum
    for name, ufunc in zip(("__add__", "__sub__", "maximum", "minimum"), ufuncs, strict=True):
        serve = partial(arithmetic.cellwise, ufunc)
        yield Method(name, _ALL, serve, 4000, examples.another, arithmetic.work)
    yield Method("multiply", _ALL, arithmetic.multiply, 4000, examples.scalings, arithmetic.work)


def _new_values() -> Iterator[Method]:
    def row(name: str, serve: Any, least: int, *example: Any) -> Method:
        return Method(name, _COMPRESSED, serve, least, lambda m: [example], needs_threads=True)

    for ufunc in np.expm1, np.log1p:
        yield row(ufunc.__name__, partial(values.ufunc, ufunc), 1_000_000)
    yield row("__gt__", partial(values.compare, np.greater), 600_000, 1)
    yield row("__ne__", partial(values.compare, np.not_equal), 600_000, 0)
    yield row("astype", values.astype, 1_000_000)._replace(
        example=lambda m: [(np.float32 if m.dtype == float else float,)], dtypes="f?l"
    )


_AXES = examples.axes
METHODS = (
    *_products(),
    *_cell_by_cell(),
    *_new_values(),
    Method("transpose", _COMPRESSED, conversions.transpose, 0, work=_nothing),
    Method("tocsr", "csc", partial(conversions.convert, "csr"), 500_000),
    Method("tocsc", "csr", partial(conversions.convert, "csc"), 500_000),
    Method("tocsr", "coo", partial(conversions.convert, "csr"), 50_000),
    Method("tocsc", "coo", partial(conversions.convert, "csc"), 500_000),
    Method("tocoo", _COMPRESSED, conversions.tocoo, 200_000),
    Method("toarray", _COMPRESSED, conversions.toarray, 8_000_000, work=_cells, needs_threads=True),
    Method("toarray", "coo", conversions.toarray, 2_000_000),
    Method("sort_indices", _COMPRESSED, conversions.sort_indices, 20_000),
    Method(
        "sum_duplicates",
        _COMPRESSED,
        conversions.sum_duplicates,
        100_000,
        work=conversions.work_unless_known,
    ),
    Method("sum_duplicates", "coo", conversions.sum_duplicates_of_coo, 5_000),
    Method("eliminate_zeros", _ALL, conversions.eliminate_zeros, 80_000, dtypes=_REAL),
    Method("setdiag", _COMPRESSED, conversions.setdiag, 100_000, lambda m: [(1,)]),
    Method("sum", _COMPRESSED, reductions.sum, 4000, _AXES, reductions.work_of_sum, _REAL),
    Method("mean", _COMPRESSED, reductions.mean, 20_000, _AXES),
    Method("count_nonzero", _COMPRESSED, reductions.count_nonzero, 1_000_000, _AXES),
    *(Method(op, _ALL, partial(reductions.extreme, op), 200_000, _AXES) for op in ("max", "min")),
    *(
        Method(op, _ALL, partial(reductions.position, op), 20_000, _AXES)
        for op in ("argmax", "argmin")
    ),
    Method("__getitem__", _COMPRESSED, indexing.getitem, 1000, examples.keys, indexing.work, _REAL),
)

_SOLVERS = {
    "cg": f"({_SYSTEM}, atol=0.0, {_HOOKS})",
    "bicgstab": f"({_SYSTEM}, atol=0.0, {_HOOKS})",
    "minres": f"({_SYSTEM}, shift=0.0, {_HOOKS}, show=False, check=False)",
    "gmres": f"({_SYSTEM}, atol=0.0, restart=None, {_HOOKS}, callback_type=None)",
    "lsqr": f"({_FIT}, iter_lim=None, show=False, calc_var=False, x0=None)",
    "lsmr": f"({_FIT}, maxiter=None, show=False, x0=None)",
    "expm_multiply": "(A, B, start=None, stop=None, num=None, endpoint=None, traceA=None)",
}


def _functions(owner: str, file: str, *rows: tuple[str, str, Any]) -> Iterator[Function]:
    for name, parameters, example in rows:
        serve = f"{file}:{name.rpartition('.')[2]}"
        yield Function(owner, name, serve, (f"({parameters})",), example)


_STACK = "blocks, format=None, dtype=None"
FUNCTIONS = (
    *(_solver(name, parameters) for name, parameters in _SOLVERS.items()),
    *_functions(
        "scipy.sparse",
        "construct",
        ("vstack", _STACK, lambda vstack, m: vstack([m, m[:9]])),
        ("hstack", _STACK, lambda hstack, m: hstack([m, m[:, :9]])),
        ("bmat", _STACK, examples.blocks),
        ("block_array", "blocks, *, format=None, dtype=None", examples.blocks),
        ("kron", "A, B, format=None", lambda kron, m: kron(m[:9], m, "csr")),
    ),
    *_functions(
        "sklearn.utils.sparsefuncs",
        "statistics",
        (
            "mean_variance_axis",
            "X, axis, weights=None, return_sum_weights=False",
            lambda moments, m: [moments(m, 0), moments(m, 1)],
        ),
        ("inplace_csr_column_scale", "X, scale", examples.scaled_in_place),
        ("sparse_matmul_to_dense", "A, B, out=None", lambda product, m: product(m[:9], m)),
    ),
    *_functions(
        "sklearn.preprocessing",
        "statistics",
        (
            "normalize",
            "X, norm='l2', *, axis=1, copy=True, return_norm=False",
            lambda normalize, m: normalize(m),
        ),
    ),
    *_functions(
        "sklearn.neighbors",
        "neighbors",
        (
            "NearestNeighbors.kneighbors",
            "self, X=None, n_neighbors=None, return_distance=True",
            examples.nearest,
        ),
    ),
)
