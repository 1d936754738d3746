"""The exchange at the heart of a shuffle buffer."""

from numba import int64

from ..._runtime import kernel
from ..base.arrays import Array


@kernel
def _exchange(held: Array, arriving: Array, draws: Array) -> None:
    for i in range(len(arriving)):
        place = min(int64(draws[i] * len(held)), len(held) - 1)
        held[place], arriving[i] = arriving[i], held[place]


def exchange(held: Array, arriving: Array, draws: Array) -> None:
    """Swap each of `arriving` in turn with one of `held`, which is empty only if they are.

    Each has a draw from 0 to 1 that picks its partner.
    """
    _exchange(held, arriving, draws)
