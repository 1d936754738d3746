"""Which calls our solvers take. Any other goes to SciPy's, and so ends just as it does there."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, ParamSpec, TypeVar

import numpy as np
import scipy.sparse.linalg

from .._formats.read import is_sparse
from .._formats.scipy_write import to_scipy
from ._operators import MixedProduct, is_plain_sparse

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
Given = Mapping[str, Any]
"""The arguments of a call, by name."""


def _is_size(x: Any) -> bool:
    return isinstance(x, Real) and float(x) >= 0


def _is_count(x: Any) -> bool:
    return x is None or (isinstance(x, Integral) and int(x) > 0)


_USUAL: dict[str, Callable[[Any], bool]] = {
    **dict.fromkeys(("rtol", "atol", "btol", "damp", "conlim"), _is_size),
    **dict.fromkeys(("maxiter", "iter_lim", "restart"), _is_count),
    **dict.fromkeys(("show", "check"), lambda wanted: not wanted),  # SciPy's own diagnostics.
    **dict.fromkeys(("start", "stop"), lambda x: x is None or isinstance(x, Real)),
    "shift": lambda x: isinstance(x, Real),
    "callback_type": lambda x: x in (None, "x", "pr_norm", "legacy"),
}


def _are_numbers(x: Any) -> bool:
    dtype = getattr(x, "dtype", None)  # A subclass of `LinearOperator` may have any, or none.
    return isinstance(dtype, np.dtype) and dtype.char in "?bBhHiIlLqQfdFD"


def _is_matrix(m: Any) -> bool:
    is_known = is_plain_sparse(m) or isinstance(m, np.ndarray | scipy.sparse.linalg.LinearOperator)
    return is_known and len(m.shape) == 2 and 0 not in m.shape and _are_numbers(m)


def _is_vector(x: Any, length: int) -> bool:
    x = np.asanyarray(x)
    return type(x) is np.ndarray and x.shape in ((length,), (length, 1)) and _are_numbers(x)


def _is_complex(*arrays: Any) -> bool:
    return any(map(np.iscomplexobj, arrays))


def is_square_system(given: Given) -> bool:
    A, b, x0, M = map(given.get, ("A", "b", "x0", "M"))
    if not _is_matrix(A) or hasattr(A, "psolve") or hasattr(A, "rpsolve"):
        return False
    rows, columns = shape = given["A"].shape
    return (
        rows == columns
        and _is_vector(b, rows)
        and (x0 == "Mb" if isinstance(x0, str) else x0 is None or _is_vector(x0, rows))
        and (M is None or (_is_matrix(M) and M.shape == shape))
        and (_is_complex(A, b) or not _is_complex(x0, M))
    )


def is_least_squares(given: Given) -> bool:
    A, b, x0 = given["A"], given["b"], given.get("x0")
    if not (_is_matrix(A) and _is_vector(b, A.shape[0])):
        return False
    start = A.shape[1:], complex if _is_complex(A, b) else float
    return x0 is None or (type(x0) is np.ndarray and (x0.shape, x0.dtype) == start)


def is_exponential(given: Given) -> bool:
    A, B, trace = given["A"], given["B"], given.get("traceA")
    return (
        (is_plain_sparse(A) and _is_matrix(A) and type(B) is np.ndarray and _are_numbers(B))
        and (B.ndim in (1, 2) and B.size > 0 and A.shape == (len(B), len(B)))
        and (trace is None or isinstance(trace, Real | complex if _is_complex(A) else Real))
        and _has_times(*map(given.get, ("start", "stop", "num", "endpoint")))
    )


def _has_times(start: Any, stop: Any, num: Any, endpoint: Any) -> bool:
    if start is None or stop is None:
        return start is stop is num is endpoint is None
    return _is_count(num) and num != 1


def solver(
    is_usual: Callable[[Given], bool],
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Give a function's unusual calls to its namesake in SciPy. It gets an attribute `takes`."""

    def takes(given: Given) -> bool:
        return all(_USUAL[name](given[name]) for name in given.keys() & _USUAL) and is_usual(given)

    def decorate(ours: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        signature = inspect.signature(ours)
        by_name: Callable[..., Result] = ours

        @functools.wraps(ours)
        def checked(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
            given = signature.bind(*args, **kwargs).arguments
            for name in given.keys() & {"A", "M"}:
                if not scipy.sparse.issparse(given[name]) and is_sparse(given[name]):
                    given[name] = to_scipy(given[name], "csr")
            if takes(given):
                with contextlib.suppress(MixedProduct):
                    return by_name(**given)
            return getattr(scipy.sparse.linalg, ours.__name__)(**given)

        vars(checked)["takes"] = takes
        return checked

    return decorate
