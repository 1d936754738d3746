"""Whether two lists of a row have any item in common."""

import numpy as np

from ..._runtime import kernel
from ..base.arrays import Array, frozen
from ..base.compressed import Compressed
from .lists import find

_FEW = 24  # Ids, up to which a vectorised pass for each beats one pass of binary searches.


def overlaps(lists: Compressed, other: Compressed) -> Array:
    """For each row, whether its sorted `lists` and its `other`, in any order, share an id."""
    out = np.zeros(lists.n_major, bool)
    offsets, other_offsets = frozen(lists.indptr, np.int64), frozen(other.indptr, np.int64)
    _overlaps(offsets, frozen(lists.indices, np.int64), other_offsets, frozen(other.indices), out)
    return out


@kernel
def _overlaps(
    offsets: Array, ids: Array, other_offsets: Array, other_ids: Array, out: Array
) -> None:
    for r in range(len(out)):
        own = ids[offsets[r] : offsets[r + 1]]
        others = other_ids[other_offsets[r] : other_offsets[r + 1]]
        at, is_shared = 0, False
        if len(own) <= _FEW:
            while at < len(own) and not is_shared:
                item = other_ids.dtype.type(own[at])  # Narrow ids fill more lanes.
                for i in range(len(others) if item == own[at] else 0):
                    is_shared |= others[i] == item
                at += 1
        else:
            while at < len(others) and not is_shared:
                is_shared = find(own, others[at]) >= 0
                at += 1
        out[r] = is_shared
