"""What a workload is, and how its contenders are prepared and compared."""

import importlib
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

import jitsparse as js

from .patterns import uniform

Call = Callable[[], Any]

# pip puts MKL where sparse-dot-mkl does not look for it.
for _library in Path(sys.prefix, "lib").glob("libmkl_rt.so*"):
    os.environ.setdefault("MKL_RT", str(_library))

# MKL's threads would spin for 200 ms after a call, and take a core from the next contender.
os.environ.setdefault("KMP_BLOCKTIME", "10")


def load_mkl() -> None:
    """faiss uses MKL if it is loaded first, and is then far faster."""
    if find_spec("sparse_dot_mkl"):
        importlib.import_module("sparse_dot_mkl")


PEERS = {
    "scipy": "SciPy",
    "numpy": "NumPy",
    "tensorflow": "TensorFlow",
    "torch": "PyTorch",
    "sparse_dot_mkl": "MKL",
    "graphblas": "GraphBLAS",
    "sparse_dot_topn": "sparse-dot-topn",
    "similaripy": "similaripy",
    "fast_array_utils": "fast-array-utils",
    "sklearn": "scikit-learn",
    "sparse": "pydata/sparse",
    "numpy_groupies": "numpy-groupies",
    "numbagg": "numbagg",
    "implicit": "implicit",
    "faiss": "faiss",
    "pytrec_eval": "pytrec_eval",
    "ranx": "ranx",
    "tfrecord": "tfrecord",
}
"""Module names, and how the table spells them."""


class Workload:
    """Inputs, and a method for each library that can do the job.

    `ours` returns the call to time. So does a method named after a peer's module, which it is
    given, and whose docstring names the peer's function. Each builds its own container before it
    returns, and allocates its result inside the call. `scale` shrinks or grows the inputs,
    `pattern` places the entries, and `wide` makes values and coordinates 64 bits wide.
    """

    floor_name = "read"

    def __init__(self, scale: float, pattern: Any = uniform, wide: bool = False) -> None:
        self.scale, self.pattern, self.random = scale, pattern, np.random.default_rng(0)
        self.dtype, self.index = (np.float64, np.int64) if wide else (np.float32, np.int32)

    def numbers(self, shape: Any) -> np.ndarray:
        """Random values. Skew makes long sums, in which peers drift unless the terms are whole."""
        if self.pattern is uniform:
            return self.random.random(shape, self.dtype)
        return self.random.integers(-8, 9, shape, np.int8).astype(self.dtype)

    def scaled(self, size: int, power: float = 1) -> int:
        return max(round(size * self.scale**power), 1)

    def ours(self) -> Call:
        raise NotImplementedError

    def floor(self) -> Call:
        """A plainer job on the same data, for scale, on as many threads as ours."""
        raise NotImplementedError

    def answer(self, result: Any) -> list[np.ndarray]:
        """Any contender's result as arrays to compare."""
        return [np.asarray(result)]

    def peers(self) -> dict[str, Call]:
        """The installed peers' calls by name, each found to give our answer."""
        calls, ours = {}, self.ours()()
        for module in PEERS:
            if (method := getattr(self, module, None)) and find_spec(module):
                call = calls[f"{PEERS[module]} `{method.__doc__}`"] = self.peer(module)
                self.assert_same(ours, call())
        return calls

    def absent(self) -> list[str]:
        return [PEERS[name] for name in PEERS if getattr(self, name, None) and not find_spec(name)]

    def peer(self, module: str) -> Call:
        return getattr(self, module)(importlib.import_module(module))

    def assert_same(self, ours: Any, theirs: Any) -> None:
        for a, b in zip(self.answer(ours), self.answer(theirs), strict=True):
            if a.dtype.kind == "f":
                np.testing.assert_allclose(a, b, rtol=1e-4, atol=1e-5)
            else:
                np.testing.assert_array_equal(a, b)


_threads = ThreadPoolExecutor()


def in_parts(action: Callable[[np.ndarray], Any], *arrays: np.ndarray) -> Call:
    """A call that applies `action` to the arrays, one part of each on every thread."""
    n = js.get_num_threads()
    shares = list(zip(*(np.array_split(array, n) for array in arrays), strict=True))
    return lambda: list(_threads.map(lambda parts: [action(part) for part in parts], shares))
