"""Taking long rows a slab of columns at a time, so that what they touch stays in the cache."""

from ..._runtime import helper
from ..base.arrays import Array
from ..base.compressed import Borrowed
from ..base.intrinsics import prefetch
from .order import looks_unsorted

SLAB_BYTES = 1 << 19
"""Of dense rows, or of their totals: half of a small second-level cache."""
_LEAST_PER_SLAB = 12  # Entries that a row should have in a slab, to pay for coming back to it.


@helper
def prefetch_entries(indices: Array, data: Array, at: int) -> None:
    for line in range(0, 96, 16):
        prefetch(indices, at + line)
        prefetch(data, at + line)


def has_long_rows(m: Borrowed, slab: int) -> bool:
    """Whether there are several slabs, and a row has a streak of entries in each."""
    is_long = m.nnz * slab >= _LEAST_PER_SLAB * m.n_major * m.n_minor and m.n_major >= 64
    return m.n_minor > 2 * slab and is_long and not looks_unsorted(m)
