"""The reduction of some chunks, in a form that merges with that of the next ones."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._formats.inputs import as_fill
from .._kernels.base.arrays import Array
from .._kernels.reduce import REDUCTIONS, with_ddof

# How two chunks' results combine, for the ops that need only one.
_COMBINE: dict[str, np.ufunc] = {
    "sum": np.add,
    "count": np.add,
    "mean": np.add,
    "sqrt_n": np.add,
    "prod": np.multiply,
    "any": np.logical_or,
    "all": np.logical_and,
    "logsumexp": np.logaddexp,
}
# What a chunk computes beside its counts, where that is not the op itself.
_NEEDS = {
    "mean": ("sum",),
    "sqrt_n": ("sum",),
    "var": ("mean", "var"),
    "std": ("mean", "var"),
    "argmax": ("max", "argmax"),
    "argmin": ("min", "argmin"),
}


class Partial(NamedTuple):
    results: tuple[Any, ...]
    counts: Array
    """How many terms each result has. It broadcasts against them."""


def check_op(op: Any) -> None:
    if isinstance(op, str) and op not in REDUCTIONS:
        raise ValueError(
            f"op {op!r} cannot be merged across chunks; these can: {', '.join(REDUCTIONS)}"
        )


def partial_of(op: str, compute: Callable[[str], Any], counts: Array) -> Partial:
    """`compute` reduces the chunk by any op."""
    return Partial(tuple(map(compute, _NEEDS.get(op, [op]))), counts)


def widened(op: str, dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Floats that are computed, and not only chosen, are rounded once: at the end."""
    is_chosen = op.removeprefix("arg") in ("max", "min", "first", "last")
    is_float = dtype.kind in "fc" or op in ("mean", "sqrt_n")
    return np.promote_types(dtype, np.float64) if is_float and not is_chosen else dtype


@np.errstate(all="ignore")
def merge(earlier: Partial, later: Partial, op: str) -> Partial:
    # A chunk without terms has no say: even a weight of 0 turns inf into NaN.
    results = (
        np.where(earlier.counts == 0, b, np.where(later.counts == 0, a, both))
        for a, b, both in zip(
            earlier.results, later.results, _combine(op, earlier, later), strict=True
        )
    )
    return Partial(tuple(results), earlier.counts + later.counts)


def _combine(op: str, earlier: Partial, later: Partial) -> list[Array]:
    """The results that have terms on both sides."""
    a, b = earlier.results[0], later.results[0]
    if op in _COMBINE:
        return [_COMBINE[op](a, b)]
    if op in ("var", "std"):
        counts = earlier.counts + later.counts
        p, q = earlier.counts / counts, later.counts / counts
        # Equal means must stay equal: near 1e200, the square of one rounding error overflows.
        mean = np.where(a == b, a, p * a + q * b)
        between = (p * abs(a - b)) * (q * abs(a - b))
        return [mean, p * earlier.results[1] + q * later.results[1] + between]
    wins = op == "last"
    if op not in ("first", "last"):  # A NaN beats every number.
        wins = ~(b <= a if op.endswith("max") else b >= a) & (a == a)
    if op.startswith("arg"):  # Over several axes, a later chunk may hold a lower index.
        wins |= ((a == b) | ((a != a) & (b != b))) & (later.results[1] < earlier.results[1])
    return list(map(np.where, [wins] * 2, later.results, earlier.results))


@np.errstate(all="ignore")
def finish(total: Partial, op: str, dtype: np.dtype[Any], fill_value: Any, ddof: float) -> Array:
    out = np.asarray(total.results[-1])
    if op in ("var", "std"):
        out = with_ddof(op, out, total.counts, ddof, dtype)
    elif op in ("mean", "sqrt_n"):
        out = out / (total.counts if op == "mean" else np.sqrt(total.counts))
    out = np.array(out, dtype)
    is_empty = np.broadcast_to(total.counts == 0, out.shape)
    if fill_value is not None or out.dtype.kind == "O":
        out[is_empty] = as_fill(fill_value, "fill_value", out.dtype, out[~is_empty])
    else:
        out[is_empty] = REDUCTIONS[op].empty
    return out
