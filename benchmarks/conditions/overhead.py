"""Calls so small that Python takes most of their time, in microseconds."""

import numpy as np
import scipy.sparse

import jitsparse as js

from ..matrices import stencil, words
from ..race import hot_seconds, race
from .measure import LOOP_ROUNDS, assert_close, on_and_off

HEADER = "Call", "jitsparse", "Peer", "The peer's call"


def own_functions():
    """Our call, the peer's, and its name."""
    random, mesh = np.random.default_rng(0), stencil(900, 2)
    x, data, ids = (
        random.random(mesh.shape[1]),
        random.random(1000),
        random.integers(100, size=1000),
    )
    coords, scores = random.integers(100, size=(2, 1000), dtype=np.int32), random.random((10, 100))
    coo = scipy.sparse.coo_array((data, coords), (100, 100))

    def sort():
        order = np.argsort(coo.row * 100 + coo.col, kind="stable")
        return scipy.sparse.coo_array((data[order], coords[:, order]), coo.shape)

    def top():
        best = np.argpartition(-scores, 5)[:, :5]
        return np.take_along_axis(best, np.argsort(-np.take_along_axis(scores, best, 1)), 1)

    return {
        "`matmul(A, x)`, 900 entries": (lambda: js.matmul(mesh, x), lambda: mesh @ x, "`A @ x`"),
        "`segment_sum`, 1,000": (
            lambda: js.segment_sum(data, ids, 100),
            lambda: np.bincount(ids, data, 100),
            "`bincount`",
        ),
        "`to_dense`, 1,000": (lambda: js.to_dense(coo), coo.toarray, "`toarray`"),
        "`reorder`, 1,000": (lambda: js.reorder(coo), sort, "`argsort`, and a new `coo_array`"),
        "`top_k`, 1,000": (lambda: js.top_k(scores, 5).indices, top, "`argpartition`, `argsort`"),
    }


def scipys_calls():
    tiny, large = stencil(20, 2), words(20_000_000)
    table, random = np.ones((tiny.shape[1], 2)), np.random.default_rng(0)
    yield "`A @ X`, 20 entries: left to SciPy", lambda: tiny @ table
    for rows in 1, 32:
        cells = np.repeat(np.arange(rows), 5), random.integers(large.shape[0], size=5 * rows)
        q = scipy.sparse.csr_array((np.ones(5 * rows), np.int32(cells)), (rows, large.shape[0]))
        yield f"`q @ B`, {rows} x 5 entries by 20M", lambda q=q: q @ large


def rows():
    for name, (ours, theirs, peer) in own_functions().items():
        assert_close(ours(), theirs())
        seconds = race({"ours": ours, "theirs": theirs}, LOOP_ROUNDS, hot_seconds).values()
        yield name, *(f"{s * 1e6:.1f}" for s in seconds), peer
    for name, call in scipys_calls():
        yield name, *(f"{s * 1e6:.1f}" for s in on_and_off(call)), "the same, not accelerated"
