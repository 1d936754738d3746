"""Evaluate a small recommender on a user-item matrix, and time SciPy and our kernels on it.

Run ``python -m jitsparse.demo [MATRIX]``.
"""

import argparse
import math
import sys
import timeit
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.io
import scipy.sparse
import scipy.sparse.linalg

import jitsparse as js

_HELD_OUT, _FACTORS, _K = 0.2, 8, 10
_NEAREST, _SHRINK, _HITS = 100, 100, 0.1
_DENSE_CELLS = 50_000_000  # Steps that need a dense array take only as many rows as fit in this.


class Race(NamedTuple):
    name: str
    ours: Callable[[], Any]
    peer_name: str
    peer: Callable[[], Any]
    setting: Callable[[], AbstractContextManager[Any]] = nullcontext
    """What holds while ours runs."""


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m jitsparse.demo", description=__doc__)
    parser.add_argument(
        "matrix",
        nargs="?",
        type=Path,
        help=".npz or .mtx file, users by items (default: generated)",
    )
    path = parser.parse_args(arguments).matrix
    try:
        matrix = _generate() if path is None else _load(path)
        train, test = _hold_out(matrix)
        rows, columns = _fit(train)
    except Exception as error:  # SciPy's readers raise many kinds.
        sys.exit(f"jitsparse.demo: cannot use {path}: {' '.join(str(error).split())}")

    users, items = matrix.shape
    print(f"{path or 'Generated'}: {users:,} users x {items:,} items, {matrix.nnz:,} entries")
    print(f"{test.nnz:,} held out; threads: {js.get_num_threads()}\n")
    popularity = np.bincount(train.indices, minlength=items).astype(np.float32)
    print(f"{'model':<14}{f'precision@{_K}':>14}{f'recall@{_K}':>12}")
    for name, scores in {
        "neighbours": _neighbours(train, popularity),
        f"SVD, rank {rows.shape[1]}": js.Factors(rows, columns),
        "popularity": popularity,
    }.items():
        report = js.evaluate(test, scores, _K, metrics=["precision", "recall"], exclude=train)
        precision, recall = report.values()
        print(f"{name:<14}{precision:>14.4f}{recall:>12.4f}")

    print(f"\n{'unchanged SciPy':<26}{'accelerate':>12}{'alone':>12}{'ratio':>8}  answers")
    agreed = [_run(race) for race in _unchanged(matrix)]
    print(f"\n{'kernel':<26}{'jitsparse':>12}{'peer':>12}{'ratio':>8}  answers")
    agreed += [_run(race) for race in _races(matrix, rows, columns)]
    if not all(agreed):
        sys.exit("jitsparse.demo: an answer differs from the peer's")


def _load(path: Path) -> Any:
    if not path.is_file():
        raise ValueError("no such file")
    if path.suffix.lower() == ".npz":
        try:
            matrix = scipy.sparse.load_npz(path)
        except ValueError as error:
            raise ValueError("it is not a matrix from scipy.sparse.save_npz") from error
    elif ".mtx" in map(str.lower, path.suffixes):
        matrix = scipy.io.mmread(path, spmatrix=False)
    else:
        raise ValueError("the name must end in .npz or .mtx")
    tensor = js.as_sparse(matrix) if scipy.sparse.issparse(matrix) else js.from_dense(matrix)
    if tensor.ndim != 2 or min(tensor.shape) < 2:
        raise ValueError(f"it needs at least two users and two items, but has shape {tensor.shape}")
    return tensor.to_scipy()


def _generate(users: int = 20_000, items: int = 2_500, entries: int = 1_000_000) -> Any:
    """Users in groups, each with its own order of favourites, beside hits that all share."""
    random = np.random.default_rng(0)
    user = random.integers(users, size=entries, dtype=np.int32)
    rank = (items * random.random(entries) ** 4).astype(np.int32)
    item = (rank + (random.random(entries) < 0.8) * (user % _FACTORS) * (items // _FACTORS)) % items
    ratings = random.integers(1, 6, entries).astype(np.float32)
    return scipy.sparse.coo_array((ratings, (user, item.astype(np.int32))), (users, items))


def _hold_out(matrix: Any) -> tuple[Any, Any]:
    """Split the user-item pairs at random, as CSR. Any stored entry counts as an interaction."""
    pairs = js.to_scipy(matrix, "csr")
    if pairs.nnz < 2:
        raise ValueError(f"it needs at least two entries, but has {pairs.nnz}")
    pairs.data = np.ones(pairs.nnz, np.float32)
    held = np.random.default_rng(0).permutation(pairs.nnz) < math.ceil(_HELD_OUT * pairs.nnz)
    return js.retain(pairs, ~held), js.retain(pairs, held)


def _neighbours(train: Any, popularity: Any) -> js.Factors:
    """Item-kNN: an item scores by its cosines with the user's items, of which each keeps its best.

    Cosines of rare items rest on few users, so they are shrunk toward 0. Every user also gets
    the hits, as if from one more item: they are all that is known for a user with no history.
    """
    items = train.T.tocsr()
    items = js.multiply(items, 1 / np.sqrt(np.diff(items.indptr) + _SHRINK)[:, None])
    itself = scipy.sparse.eye_array(train.shape[1])
    nearest = js.keep_top_k(js.Factors(items, items), _NEAREST, exclude=itself)
    hits = js.keep_top_k(_HITS * popularity[None] / popularity.max(), _NEAREST)
    everyone = js.from_dense(np.ones((train.shape[0], 1)))
    return js.Factors(js.concat([train, everyone], 1), js.concat([nearest, hits]).T)


def _fit(train: Any) -> tuple[Any, Any]:
    rank = min(_FACTORS, min(train.shape) - 1)
    left, strengths, right = scipy.sparse.linalg.svds(train, rank, rng=0)
    return left * strengths, right.T


def _unchanged(matrix: Any) -> Iterator[Race]:
    """Lines of an ordinary SciPy program."""
    a, random = matrix.tocsr(), np.random.default_rng(0)
    a = a.astype(np.result_type(a.dtype, np.float32))
    x, y = (random.random((side, 32)).astype(a.dtype) for side in a.shape[::-1])
    a = abs(a)  # Terms that cancel would leave only their rounding to compare.
    some = random.permutation(a.shape[1])[::4]
    for line, call in {
        "A @ X": lambda: [a @ x],
        "A.T @ Y": lambda: [a.T @ y],
        "A[:, columns]": lambda: [(part := a[:, some]).indptr, part.indices, part.data],
        "A.argmax(axis=1)": lambda: [a.argmax(axis=1)],
    }.items():
        yield Race(line, call, "SciPy alone", call, js.accelerate)


def _races(matrix: Any, rows: Any, columns: Any) -> Iterator[Race]:
    def arrays(m: Any) -> tuple[Any, ...]:
        return m.indptr, m.indices, m.data

    yield Race(
        "sort: COO to CSR",
        lambda: arrays(js.to_scipy(matrix, "csr")),
        "SciPy tocsr",
        lambda: arrays(matrix.tocsr()),
    )

    fit = min(max(_DENSE_CELLS // len(columns), 1), len(rows))
    keep = matrix.row < fit
    head = scipy.sparse.coo_array(
        (matrix.data[keep], (matrix.row[keep], matrix.col[keep])), (fit, len(columns))
    )
    yield Race(
        f"scatter: {fit:,} rows",
        lambda: [js.to_dense(head)],
        "SciPy toarray",
        lambda: [head.toarray()],
    )

    sizes = np.abs(matrix.data).astype(np.float64)
    yield Race(
        "segments: sum by item",
        lambda: [js.segment_sum(sizes, matrix.col, len(columns))],
        "NumPy bincount",
        lambda: [np.bincount(matrix.col, sizes, len(columns))],
    )

    scores, k = rows[:fit] @ columns.T, min(_K, len(columns))
    yield Race(
        f"ranking: {fit:,} rows",
        lambda: [js.top_k(scores, k).values],
        "NumPy partition",
        lambda: [np.sort(np.partition(scores, -k)[:, -k:])[:, ::-1]],
    )


def _run(race: Race) -> bool:
    """Print one line of the table. The first calls, which compile, are compared but not timed."""
    with race.setting():
        answers = race.ours()
    agree = all(
        a.shape == b.shape and np.allclose(a, b, rtol=1e-4, atol=1e-6, equal_nan=True)
        for a, b in zip(answers, race.peer(), strict=True)
    )
    rounds = []
    for _ in range(5):
        with race.setting():
            seconds = timeit.timeit(race.ours, number=1)
        rounds.append((seconds, timeit.timeit(race.peer, number=1)))
    ours, peer = np.median(rounds, axis=0) * 1000
    verdict = "agree with" if agree else "DIFFER from"
    times = f"{ours:>9.2f} ms{peer:>9.2f} ms{peer / ours:>7.1f}x"
    print(f"{race.name:<26}{times}  {verdict} {race.peer_name}")
    return agree


if __name__ == "__main__":
    main()
