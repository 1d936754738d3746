"""Taking some of a tensor's entries."""

from collections.abc import Iterable

from ..._kernels.base.arrays import Array
from ..._kernels.base.coo import Coo
from ..._kernels.base.coords import Order
from ..._kernels.base.move import take


def subset_order(x: Coo) -> Order | None:
    """What is known of some of the entries of `x`, in its order. Repeats may not be among them."""
    return Order.CANONICAL if x.order is Order.CANONICAL else None


def taken(arrays: Iterable[Array], order: Array | None) -> list[Array]:
    return [array if order is None else take(array, order) for array in arrays]
