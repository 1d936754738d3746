"""Distinct random items for each row, by drawing until enough are neither seen nor drawn before.

That stalls once a row's items hold nearly all the weight. The row is then finished from a sum tree
(Wong and Easton, 1980), in which those items weigh nothing, so that no draw is wasted.
"""

import numpy as np
from numba import int64, uint64

from ..._runtime import helper, kernel
from ..base.arrays import Array, frozen
from ..base.compressed import Compressed
from ..base.intrinsics import bit_length
from ..base.scratch import Scratch
from .lists import count_below, find

_GOLDEN = 0x9E3779B97F4A7C15
_TRIES = 32  # For each item that is seen or wanted. Uniform draws all but never need more.
_WEIGHTED_TRIES = 4  # These cost about as much as an item does in the sum tree.


@helper
def _mix(state: int) -> int:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    state = (state ^ state >> uint64(30)) * uint64(0xBF58476D1CE4E5B9)
    state = (state ^ state >> uint64(27)) * uint64(0x94D049BB133111EB)
    return state ^ state >> uint64(31)


@helper
def _first_state(key: int, row: int) -> int:
    return _mix(uint64(key) + uint64(row) * uint64(_GOLDEN))


@helper
def _share(state: int) -> float:
    """A random number from 0 up to, but not including, 1."""
    return (_mix(state) >> uint64(11)) * 2.0**-53


@helper
def _is_new(item: int, drawn: Array) -> bool:
    """Enter an item in a hash table, which has a power of two places and some of them free."""
    last = uint64(len(drawn) - 1)
    at = _mix(uint64(item)) & last
    while drawn[at] >= 0 and drawn[at] != item:
        at = (at + uint64(1)) & last
    is_new, drawn[at] = drawn[at] < 0, item
    return is_new


@kernel
def _draw(
    offsets: Array,
    seen: Array,
    items: int,
    cumulative: Array | None,
    key: int,
    first_row: int,
    drawn: Array,
    out: Array,
) -> None:
    unused_bits = uint64(64 - max(bit_length(uint64(items - 1)), 1))
    tries = _TRIES if cumulative is None else _WEIGHTED_TRIES
    for r in range(len(out)):
        own, size = seen[offsets[r] : offsets[r + 1]], 0
        state = _first_state(key, first_row + r)
        for i in range(len(drawn)):
            drawn[i] = -1
        for _ in range(tries * (len(own) + out.shape[1])):
            if size == out.shape[1]:
                break
            state += uint64(_GOLDEN)
            if cumulative is None:
                item = int64(_mix(state) >> unused_bits)
            else:
                item = count_below(cumulative, _share(state) * cumulative[-1], True)
            if item < items and find(own, item) < 0 and _is_new(item, drawn):
                out[r, size] = item
                size += 1
        for i in range(size, out.shape[1]):
            out[r, i] = -1


@helper
def _set_weight(tree: Array, item: int, weight: float) -> None:
    """Sums are made anew, since subtracting a great weight would lose the small ones beside it."""
    node = uint64(len(tree) // 2 + item)
    tree[node] = weight
    while node > uint64(1):
        weight += tree[node ^ uint64(1)]
        node >>= uint64(1)
        tree[node] = weight


@helper
def _pick(tree: Array, share: float) -> int:
    """The item at this share of all the weight. Rounding never leads to one that has none."""
    node, items, rest = uint64(1), uint64(len(tree) // 2), share * tree[1]
    while node < items:
        node += node
        if rest >= tree[node] and tree[node + uint64(1)] > 0:
            rest -= tree[node]
            node += uint64(1)
    return int64(node - items)


@kernel
def _finish(
    offsets: Array, seen: Array, weights: Array, key: int, first_row: int, tree: Array, out: Array
) -> None:
    """Replace each -1 in `out`. The `tree` is left with the very bits that it came with."""
    last = uint64(len(weights) - 1)
    for r in range(len(out)):
        own, row = seen[offsets[r] : offsets[r + 1]], out[r]
        if row[-1] >= 0:
            continue
        state = _first_state(key, first_row + r)
        for i in range(len(own)):
            _set_weight(tree, int64(min(uint64(own[i]), last)), 0.0)
        for i in range(len(row)):
            if row[i] < 0:
                state -= uint64(_GOLDEN)  # `_draw` went the other way, so no number is used twice.
                row[i] = _pick(tree, _share(state))
            _set_weight(tree, row[i], 0.0)
        for i in range(len(own) + len(row)):
            item = int64(min(uint64(own[i] if i < len(own) else row[i - len(own)]), last))
            _set_weight(tree, item, weights[item])


def _sum_tree(weights: Array) -> Array:
    """Node 1 is the root, node i is the sum of 2i and 2i + 1, and the second half are `weights`."""
    tree, hi = np.concatenate([np.zeros(len(weights)), weights]), len(weights)
    while hi > 1:
        lo = (hi + 1) // 2
        tree[lo:hi] = tree[2 * lo : 2 * hi : 2] + tree[2 * lo + 1 : 2 * hi : 2]
        hi = lo
    return tree


class Sampler:
    """Draws among so many `items`: evenly, or by `weights` of which some are above 0."""

    def __init__(self, items: int, weights: Array | None, key: int) -> None:
        self._items, self._key = items, key
        self._cumulative = None if weights is None else frozen((weights / weights.max()).cumsum())

        def new_tree() -> tuple[Array, Array]:
            leaves = frozen(np.ones(items) if weights is None else _rescaled(weights))
            return leaves, _sum_tree(leaves)

        self._trees = Scratch(new_tree)

    def draw(self, seen: Compressed, first_row: int, out: Array) -> None:
        """Fill `out`, which has columns, and no more of them than any row has items left.

        A row's draws depend only on the key and on its number, which counts from `first_row`.
        """
        lists, drawn = seen[:2], np.empty(2 << out.shape[1].bit_length(), np.int64)
        _draw(*lists, self._items, self._cumulative, self._key, first_row, drawn, out)
        if (out[:, -1] < 0).any():
            with self._trees.borrow() as (leaves, tree):
                _finish(*lists, leaves, self._key, first_row, tree, out)


def _rescaled(weights: Array) -> Array:
    """As large as they can be with a finite sum, so that the least keep their digits."""
    limits = np.finfo(np.float64)
    shift = limits.maxexp - 1 - len(weights).bit_length() - np.frexp(weights.max())[1]
    with np.errstate(under="ignore"):
        scaled = np.ldexp(weights, shift)
    scaled[(scaled == 0) & (weights > 0)] = limits.smallest_subnormal
    return scaled
