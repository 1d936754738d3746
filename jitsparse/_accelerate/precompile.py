"""Compiling ahead of time, by making each common call once."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from .._kernels.reduce import layout_of
from .._ops.tensors.dense import to_dense
from .._runtime import progress_bar
from .._tensor.functions import add, matmul, normalize, reduce, reorder, segment_sum
from .operands import forced
from .table import METHODS

Call = Callable[[], Any]


def precompile() -> None:
    """Fill the compile cache for float32 and float64, so that no later program waits for it.

    It covers all that `accelerate` serves on matrices with 32-bit indices, and the commonest of our
    own functions. It takes a minute or two, once for each machine and release.
    """
    calls = [call for dtype in (np.float32, np.float64) for call in _calls(np.dtype(dtype))]
    with progress_bar(True, "compiling", len(calls), unit="call") as advance:
        for call in calls:
            call()
            advance(1)


def _random(shape: tuple[int, int], entries: int, dtype: np.dtype[Any], seed: int = 0) -> Any:
    random = np.random.default_rng(seed)
    coords = tuple(random.integers(side, size=entries, dtype=np.int32) for side in shape)
    return scipy.sparse.coo_array((random.integers(3, size=entries).astype(dtype), coords), shape)


def _calls(dtype: np.dtype[Any]) -> Iterator[Call]:
    """Loops are chosen by size and shape, so there is a matrix for each choice."""
    from .._metrics import Factors, evaluate, keep_top_k, top_k  # Only on first use.

    small, large = _random((50, 50), 500, dtype), _random((9000, 9000), 300_000, dtype)
    long_rows = _random((64, 140_000), 200_000, dtype).tocsr()
    for coo in small, large:
        yield from _served(coo, _random(coo.shape, coo.nnz, dtype, 1).tocsr())
    yield partial(_serve, "__matmul__", long_rows, np.ones(long_rows.shape[1], dtype))
    yield partial(_serve, "toarray", small.tocsr())
    yield partial(_serve, "toarray", small)
    yield partial(_serve, "__getitem__", long_rows, np.s_[:, 9:])
    yield partial(_serve, "sort_indices", long_rows[:, ::-1])
    widths = {layout_of(width, dtype.itemsize)[1:]: width for width in range(128, 1, -1)}
    for width, m in itertools.product(widths.values(), (small.tocsr(), long_rows)):
        yield partial(_products, m, width)

    csr, table = large.tocsr(), np.ones((300, 300), dtype)
    yield from (partial(function, large) for function in (reorder, normalize))
    yield from (partial(reduce, m, "sum", axis) for m in (large, csr) for axis in (0, 1))
    yield from (partial(matmul, m, csr.data[:9000]) for m in (large, csr, csr.T))
    yield from (partial(segment_sum, large.data, ids) for ids in (large.row, np.sort(large.row)))
    yield from (partial(to_dense, small), partial(add, csr, csr), partial(top_k, table, 10))
    yield partial(keep_top_k, Factors(csr, csr), 10)
    yield partial(evaluate, csr[:300, :300], Factors(table[:, :8], table[:, :8]))


def _served(coo: Any, other: Any) -> Iterator[Call]:
    m, (rows, _) = coo.tocsr(), coo.shape
    vector, ids = np.ones(rows, coo.dtype), np.arange(rows)
    on_csr: list[tuple[Any, ...]] = [
        *((name, other) for name in ("__add__", "__sub__", "multiply", "maximum", "minimum")),
        *(("__matmul__", x) for x in (vector, other, scipy.sparse.diags_array(vector))),
        *(("multiply", x) for x in (vector, vector[:, None])),
        *(("__getitem__", key) for key in (ids[::2], (slice(None), ids[::2]), (ids, ids))),
        ("__getitem__", np.s_[:, :9]),
        *itertools.product(
            ("sum", "mean", "count_nonzero", "max", "min", "argmax", "argmin"), (0, 1)
        ),
        *(("__rmatmul__", vector), ("tocsc",), ("tocoo",), ("eliminate_zeros",)),
    ]
    yield from (partial(_serve, name, m.copy(), *arguments) for name, *arguments in on_csr)
    yield partial(_serve, "sort_indices", m[:, ::-1])
    yield from (
        partial(_serve, n, coo.copy()) for n in ("tocsr", "sum_duplicates", "eliminate_zeros")
    )


def _serve(name: str, m: Any, *arguments: Any) -> None:
    """As the replacement would, but without touching SciPy's classes."""
    method = next(x for x in METHODS if x.name == name and type(m) in x.classes())
    forced(method.serve, m, *arguments)


def _products(m: Any, width: int) -> None:
    for x in m, m.T:
        _serve("__matmul__", x, np.zeros((x.shape[1], width), m.dtype))
