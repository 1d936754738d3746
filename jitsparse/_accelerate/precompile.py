"""Compiling ahead of time, by making each common call once."""

import contextlib
import importlib.util
import itertools
import os
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse

from .._kernels.reduce import layout_of
from .._ops.tensors.dense import to_dense
from .._runtime import get_num_threads, progress_bar
from .._tensor.functions import add, matmul, normalize, reduce, reorder, segment_sum
from . import examples
from .operands import forced
from .table import FUNCTIONS, METHODS, Method

Call = Callable[[], Any]


def precompile() -> None:
    """Fill the compile cache for float32 and float64, so that no later program waits for it.

    It covers all that `accelerate` serves on matrices with 32-bit indices, and the commonest of our
    own functions. It takes about a minute on two cores, once for each machine and release.

    Examples
    --------
    >>> js.precompile()
    """
    calls = list(_calls())
    with _partner(), progress_bar(True, "compiling", len(calls), unit="call") as advance:
        for call in calls:
            call()
            advance(1)


@contextlib.contextmanager
def _partner() -> Iterator[None]:
    """Numba compiles on one thread, so a second process makes the calls from the other end.

    Each loads from the cache what the other has compiled.
    """
    if get_num_threads() == 1:
        yield
        return
    script = f"from {__name__} import _calls\nfor call in list(_calls())[::-1]: call()"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    command = sys.executable, "-P", "-c", script
    # In a session of its own, it does not answer Ctrl-C with a second traceback.
    with subprocess.Popen(command, env=environment, start_new_session=True) as process:
        try:
            yield
        finally:
            process.kill()


def _calls() -> Iterator[Call]:
    for dtype in np.dtype(np.float32), np.dtype(np.float64):
        yield from _examples(dtype)
        yield from _special_shapes(dtype)
        yield from _own_functions(dtype)


def _examples(dtype: np.dtype[Any]) -> Iterator[Call]:
    """Those of the table. Loops are chosen by size and by the length of rows."""
    for method, size in itertools.product(METHODS, ((50, 5), (9000, 32))):
        for cls in method.classes() if "array" in method.kinds else ():
            if issubclass(cls, scipy.sparse.sparray):
                yield partial(_run_example, method, cls, size, dtype)
    for row, side in itertools.product(FUNCTIONS, (50, 30_000)):
        if importlib.util.find_spec(row.owner.partition(".")[0]):
            serve = partial(forced, row.server())
            yield partial(row.example, serve, examples.definite(side, dtype))


def _run_example(method: Method, cls: Any, size: tuple[int, int], dtype: np.dtype[Any]) -> None:
    if method.name != "toarray" or size[0] < 1000:
        m = examples.sample(*size, dtype, cls, sort=method.name != "sort_indices")
        for arguments in method.example(m):
            forced(method.serve, m, *arguments)


def _random(shape: tuple[int, int], entries: int, dtype: np.dtype[Any]) -> Any:
    random = np.random.default_rng(0)
    coords = tuple(random.integers(side, size=entries, dtype=np.int32) for side in shape)
    return scipy.sparse.coo_array((random.integers(3, size=entries).astype(dtype), coords), shape)


def _special_shapes(dtype: np.dtype[Any]) -> Iterator[Call]:
    small, long_rows = _random((50, 50), 500, dtype), _random((64, 140_000), 200_000, dtype).tocsr()
    yield partial(_serve, "__matmul__", long_rows, np.ones(long_rows.shape[1], dtype))
    yield partial(_serve, "__getitem__", long_rows, np.s_[:, 9:])
    yield partial(_serve, "sort_indices", long_rows[:, ::-1])
    yield partial(_serve, "sum_duplicates", small.copy())
    yield from (partial(_serve, "sum", long_rows > 0, axis) for axis in (0, 1))
    yield partial(_serve, "eliminate_zeros", long_rows.astype(bool))
    widths = {layout_of(width, dtype.itemsize)[1:]: width for width in range(128, 1, -1)}
    for width, m in itertools.product(widths.values(), (small.tocsr(), long_rows)):
        yield partial(_products, m, width)


def _own_functions(dtype: np.dtype[Any]) -> Iterator[Call]:
    from .._metrics import Factors, evaluate, keep_top_k, top_k  # Only on first use.

    small, large = _random((50, 50), 500, dtype), _random((9000, 9000), 300_000, dtype)
    csr, table = large.tocsr(), np.ones((300, 300), dtype)
    yield from (partial(function, large) for function in (reorder, normalize))
    yield from (partial(reduce, m, "sum", axis) for m in (large, csr) for axis in (0, 1))
    yield from (partial(matmul, m, csr.data[:9000]) for m in (large, csr, csr.T))
    yield from (partial(segment_sum, large.data, ids) for ids in (large.row, np.sort(large.row)))
    yield from (partial(to_dense, small), partial(add, csr, csr), partial(top_k, table, 10))
    yield partial(keep_top_k, Factors(csr, csr), 10)
    yield partial(evaluate, csr[:300, :300], Factors(table[:, :8], table[:, :8]))


def _serve(name: str, m: Any, *arguments: Any) -> None:
    """As the replacement would, but without touching SciPy's classes."""
    method = next(x for x in METHODS if x.name == name and type(m) in x.classes())
    forced(method.serve, m, *arguments)


def _products(m: Any, width: int) -> None:
    for x in m, m.T:
        _serve("__matmul__", x, np.zeros((x.shape[1], width), m.dtype))
