"""COO to CSR or CSC: the choice between a counting sort and the general one."""

from ..base.arrays import frozen, total_type
from ..base.compressed import Compressed
from ..base.coo import Coo
from ..base.coords import Order, check_bounds
from ..base.offsets import row_offsets
from ..sort.entries import sort_entries
from .order import with_order
from .transpose import are_local, compress_by_counting

_COUNTERS = 1 << 17  # Rows whose counters and open cache lines still beat the general sort.


def compress_entries(x: Coo, major_axis: int) -> Compressed:
    """A matrix with sorted rows. Repeats stay, in their order."""
    by_major = Coo(x.coords[::-1], x.values, x.shape[::-1], in_bounds=False) if major_axis else x
    try:
        is_sorted = by_major.find_order() is not Order.UNSORTED
        if not is_sorted and _counting_pays(by_major):
            return compress_by_counting(x.coords, x.shape, x.values, major_axis)
        coords, values = by_major.coords, x.values
        if not is_sorted:
            coords, values = sort_entries(coords, by_major.shape, values)
        indptr = row_offsets(frozen(coords[0]), by_major.shape[0])
    except ValueError:
        check_bounds(x.coords, x.shape)  # This gives the error the axes as the user has them.
        raise
    # SciPy's loops trust the indices, which may have been changed since their order was found.
    return with_order(Compressed(indptr, frozen(coords[1]), frozen(values), x.shape, major_axis))


def _counting_pays(x: Coo) -> bool:
    """Whether to group the entries by row first, and then sort each row."""
    return total_type(x.dtype) is not None and (x.shape[0] <= _COUNTERS or are_local(x.coords[0]))
