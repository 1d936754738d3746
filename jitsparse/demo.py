"""Time some plain SciPy programs with jitsparse and without, and then evaluate recommenders."""

import argparse
import math
import sys
import timeit
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse
import scipy.sparse.linalg

import jitsparse as js

_HELD_OUT, _K, _RANKS = 0.2, 10, (4, 8, 16)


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
        pairs = _as_pairs(_generate() if path is None else _load(path))
    except Exception as error:  # SciPy's readers raise many kinds.
        sys.exit(f"jitsparse.demo: cannot use {path}: {' '.join(str(error).split())}")
    users, items = pairs.shape
    print(f"{path or 'Generated'}: {users:,} users x {items:,} items, {pairs.nnz:,} entries")

    print(f"\nPlain SciPy programs, then with js.accelerate() on {js.get_num_threads()} threads:")
    print(f"{'':<34}{'alone':>10}{'with it':>10}{'gain':>7}  answers", flush=True)
    agreed = [_race(name, program) for name, program in _programs(pairs)]
    _evaluate(pairs)
    if not all(agreed):
        sys.exit("jitsparse.demo: an answer differs from SciPy's")


def _load(path: Path) -> Any:
    if not path.is_file():
        raise ValueError("no such file")
    if path.suffix.lower() == ".npz":
        try:
            return scipy.sparse.load_npz(path)
        except ValueError as error:
            raise ValueError("it is not a matrix from scipy.sparse.save_npz") from error
    if ".mtx" in map(str.lower, path.suffixes):
        return scipy.io.mmread(path, spmatrix=False)
    raise ValueError("the name must end in .npz or .mtx")


def _generate(users: int = 20_000, items: int = 2_500, entries: int = 600_000) -> Any:
    """Users in ten groups, each with its own order of favourites, beside hits that all share."""
    random = np.random.default_rng(0)
    user = random.integers(users, size=entries, dtype=np.int32)
    rank = (items * random.random(entries) ** 4).astype(np.int32)
    item = (rank + (random.random(entries) < 0.8) * (user % 10) * (items // 10)) % items
    return scipy.sparse.coo_array((np.ones(entries), (user, item.astype(np.int32))), (users, items))


def _as_pairs(matrix: Any) -> Any:
    """CSR of ones: any stored entry counts as an interaction."""
    if matrix.ndim != 2 or min(matrix.shape) < 2:
        raise ValueError(f"it needs at least two users and two items, but has shape {matrix.shape}")
    pairs = scipy.sparse.coo_array(matrix).tocsr()
    if pairs.nnz < 3:
        raise ValueError(f"it needs at least three entries, but has {pairs.nnz}")
    pairs.check_format()
    pairs.data = np.ones(pairs.nnz)
    return pairs


def _programs(pairs: Any) -> Iterator[tuple[str, Callable[[], Any]]]:
    """None of these knows of jitsparse."""
    line = scipy.sparse.diags_array([-1.0, 2, -1], offsets=[-1, 0, 1], shape=(200, 200))
    plate = scipy.sparse.kronsum(line, line, "csr")
    graph = scipy.sparse.block_array([[None, pairs], [pairs.T, None]], format="csr")
    degrees, activity = np.maximum(np.diff(graph.indptr), 1), np.log1p(np.diff(pairs.indptr))

    def heat() -> Any:
        return scipy.sparse.linalg.cg(plate, np.ones(plate.shape[0]), rtol=1e-8)[0]

    def pagerank() -> Any:
        rank = np.ones(len(degrees))
        for _ in range(100):
            rank = 0.15 + 0.85 * (graph @ (rank / degrees))
        return rank

    def regression() -> Any:
        return scipy.sparse.linalg.lsqr(pairs, activity, damp=10, atol=1e-10, btol=1e-10)[0]

    yield "Heat in a plate, by cg", heat
    yield "PageRank of users and items", pagerank
    yield "Ridge regression, by lsqr", regression
    yield "Singular values, by projection", lambda: _svd(pairs, 16)[1]


def _svd(m: Any, rank: int) -> tuple[Any, Any]:
    """Right singular vectors and their values, by iterating on a random subspace."""
    basis = np.random.default_rng(0).standard_normal((m.shape[1], min(2 * max(_RANKS), m.shape[1])))
    for _ in range(8):
        basis = np.linalg.qr(m.T @ (m @ basis)).Q
    squares, turn = np.linalg.eigh((image := m @ basis).T @ image)
    return basis @ turn[:, -rank:], abs(squares[-rank:]) ** 0.5


def _race(name: str, program: Callable[[], Any]) -> bool:
    """Print one line of the table. The first runs, which compile, are compared but not timed."""
    with js.accelerate():
        answer = program()
    expected = program()
    agree = bool(np.allclose(answer, expected, rtol=0, atol=1e-5 * abs(expected).max()))
    rounds = []
    for _ in range(3):
        # Of two runs in a row, the second is clear of the other side's waiting threads.
        alone = min(timeit.repeat(program, number=1, repeat=2))
        with js.accelerate():
            rounds.append((alone, min(timeit.repeat(program, number=1, repeat=2))))
    alone, ours = np.median(rounds, axis=0) * 1000
    times = f"{alone:>7.1f} ms{ours:>7.1f} ms{alone / ours:>6.1f}x"
    print(f"{name:<34}{times}  {'agree' if agree else 'DIFFER'}", flush=True)
    return agree


def _hold_out(pairs: Any) -> tuple[Any, Any]:
    """The rest, and a random fifth."""
    held = np.random.default_rng(0).permutation(pairs.nnz) < math.ceil(_HELD_OUT * pairs.nnz)
    parts = pairs.copy(), pairs.copy()
    for part, dropped in zip(parts, (held, ~held), strict=True):
        part.data[dropped] = 0
        part.eliminate_zeros()
    return parts


def _low_rank(train: Any, rank: int) -> js.Factors:
    items, _ = _svd(train, rank)
    return js.Factors(train @ items, items)


def _evaluate(pairs: Any) -> None:
    """The rank is chosen within the training part, and never on the test part."""
    train, test = _hold_out(pairs)
    rest, validation = _hold_out(train)

    def measure(labels: Any, scores: Any, seen: Any) -> Any:
        return js.evaluate(labels, scores, _K, metrics=["precision", "recall"], exclude=seen)

    def show(name: str, scores: Any) -> None:
        precision, recall = measure(test, scores, train).values()
        print(f"{name:<34}{precision:>14.4f}{recall:>13.4f}", flush=True)

    def validate(rank: int) -> float:
        return measure(validation, _low_rank(rest, rank), rest)[f"recall@{_K}"]

    print(f"\nRecommenders on {test.nnz:,} held-out entries, by js.evaluate():")
    print(f"{'':<34}{f'precision@{_K}':>14}{f'recall@{_K}':>13}", flush=True)
    show("Popularity", train.sum(axis=0))
    rank = max(_RANKS, key=validate)
    show(f"SVD, rank {rank} by validation", _low_rank(train, rank))


if __name__ == "__main__":
    main()
