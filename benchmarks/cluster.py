"""The cost of going through Dask on one machine: ``python -m benchmarks.cluster``."""

import distributed
import numpy as np
import scipy.sparse

import jitsparse as js

from .pages import write_table
from .race import race

USERS, ITEMS = 250_000, 100_000


def main():
    random = np.random.default_rng(0)
    factors = js.Factors(*(random.standard_normal((n, 64), np.float32) for n in (USERS, ITEMS)))
    labels = scipy.sparse.random_array((USERS, ITEMS), density=10 / ITEMS, format="csr", rng=0)
    calls = {
        "direct": lambda: js.evaluate(labels, factors),
        "dask": lambda: js.dask.evaluate(labels, factors),
    }
    where = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(n_workers=js.get_num_threads(), threads_per_worker=1, **where):
        assert calls["direct"]() == calls["dask"]()
        direct, dask = race(calls, 3).values()
    cells = f"{USERS:,} x {ITEMS:,} x 64", f"{direct:.1f}", f"{dask:.1f}", f"{dask / direct:.2f}x"
    write_table("docs/results.md", "dask", ("Job", "Direct, s", "Dask, s", "Ratio"), [cells])


if __name__ == "__main__":
    main()
