"""The solvers of `scipy.sparse.linalg`, by their namesakes in `jitsparse.linalg`."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse

from ... import linalg
from ...linalg._operators import MixedProduct
from ..operands import Declined, require, require_size

# A sparse matrix and a vector are served at any size: SciPy's loop over our products is slower.
_LEAST_UNKNOWNS = 5000  # Of an operator or a dense array, of which only the vectors' passes gain.
_LEAST_FOR_COLUMNS = 20_000  # To beat SciPy's product with several columns at once.


def _server(solver: Any) -> Callable[..., Any]:
    signature = inspect.signature(solver)

    def serve(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        require(solver.takes(given), "arguments")
        if not scipy.sparse.issparse(A := given["A"]):
            require_size(max(A.shape), _LEAST_UNKNOWNS)
        else:
            require_size(A.nnz, _LEAST_FOR_COLUMNS if np.ndim(given.get("B", 0)) == 2 else 0)
        if solver is linalg.minres:  # SciPy's takes a complex system to be symmetric.
            require(not any(map(np.iscomplexobj, (A, given["b"]))), "dtype")
        try:
            return solver.__wrapped__(**given)
        except MixedProduct:
            raise Declined("dtype") from None

    return serve


cg, bicgstab = _server(linalg.cg), _server(linalg.bicgstab)
minres, gmres = _server(linalg.minres), _server(linalg.gmres)
lsqr, lsmr = _server(linalg.lsqr), _server(linalg.lsmr)
expm_multiply = _server(linalg.expm_multiply)
