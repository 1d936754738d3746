"""What a workload is, and how its contenders are prepared and compared."""

import importlib
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import jitsparse as js

Call = Callable[[], Any]

PEERS = {
    "scipy": "SciPy",
    "numpy": "NumPy",
    "tensorflow": "TensorFlow",
    "torch": "PyTorch",
    "sparse": "pydata/sparse",
    "numpy_groupies": "numpy-groupies",
    "numbagg": "numbagg",
    "implicit": "implicit",
    "pytrec_eval": "pytrec_eval",
    "ranx": "ranx",
    "tfrecord": "tfrecord",
}
"""Module names, and how the table spells them."""


class Workload:
    """Inputs, and a method for each library that can do the job.

    `ours` returns the call to time. So does a method named after a peer's module, which it is
    given, and whose docstring names the peer's function. Each builds its own container before it
    returns, and allocates its result inside the call. `scale` shrinks or grows the inputs.
    """

    floor_name = "read"

    def __init__(self, scale: float) -> None:
        self.scale, self.random = scale, np.random.default_rng(0)

    def scaled(self, size: int, power: float = 1) -> int:
        return max(round(size * self.scale**power), 1)

    def ours(self) -> Call:
        raise NotImplementedError

    def floor(self) -> Call:
        """The least that any method must do, on as many threads as ours."""
        raise NotImplementedError

    def answer(self, result: Any) -> list[np.ndarray]:
        """Any contender's result as arrays to compare."""
        return [np.asarray(result)]

    def peer_modules(self) -> list[str]:
        return [module for module in PEERS if getattr(self, module, None)]

    def peer(self, module: str) -> Call | None:
        """The peer's call, or None if it is not installed."""
        try:
            library = importlib.import_module(module)
        except ImportError:
            return None
        return getattr(self, module)(library)

    def peer_name(self, module: str) -> str:
        return f"{PEERS[module]} `{getattr(self, module).__doc__}`"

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
