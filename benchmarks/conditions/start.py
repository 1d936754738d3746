"""The first result in a new process, with a cold and with a warm compile cache."""

import compileall
import os
import subprocess
import sys
import tempfile

from ..pages import ROOT
from ..race import race
from .measure import ROUNDS

HEADER = "First call, on 1M entries", "Cold: seconds in the call", "Warm: process over bare import"

_BARE = "import numba, scipy.sparse"
_SCRIPT = """
import time, numpy as np, jitsparse as js
n, side = 1_000_000, 1000
values = np.arange(n, dtype=np.float32) % 977
ids, table = values.astype(np.int32), values.reshape(side, side)
x = js.SparseTensor.from_coords((ids, ids[::-1]), values, (side, side), validate=False)
start = time.perf_counter()
js.{}
print(time.perf_counter() - start)
"""
_CALLS = (
    "reorder(x)",
    "to_scipy(x, 'csr')",
    "to_dense(x)",
    "segment_sum(values, ids)",
    "matmul(x, table[:, :64])",
    "top_k(table, 10)",
    "evaluate(js.Ids(ids[:side]), table)",
    "evaluate(js.Ids(ids[:side]), js.Factors(table, table))",
    "io.parse_example([b'\\n\\0'] * 1000, {'a': js.io.VarLenFeature(np.int64)})",
)


def _runner(script, cache):
    environment = {**os.environ, "NUMBA_CACHE_DIR": cache}
    return lambda: subprocess.check_output([sys.executable, "-c", script], env=environment)


def rows():
    compileall.compile_dir(ROOT / "jitsparse", quiet=1)  # As pip has, for Numba and SciPy.
    for call in _CALLS:
        with tempfile.TemporaryDirectory() as cache:
            ours = _runner(_SCRIPT.format(call), cache)
            cold = float(ours())
            times = race({"ours": ours, "bare": _runner(_BARE, cache)}, ROUNDS)
        name = f"`{call.split('(')[0]}`" + " of `Factors`" * ("Factors" in call)
        yield name, f"{cold:.1f}", f"{times['ours'] / times['bare']:.2f}"
