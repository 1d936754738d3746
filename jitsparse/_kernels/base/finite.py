"""Looking for NaN and infinity."""

import numpy as np

from ..._runtime import kernel, over_chunks
from .arrays import Array


@kernel
def _are_finite(values: Array) -> bool:
    found = False
    for i in range(len(values)):
        found |= not np.isfinite(values[i])
    return not found


def are_finite(values: Array) -> bool:
    """Of an array of native floats or complex numbers."""
    flat = values.ravel("K")
    return all(over_chunks(lambda lo, hi: _are_finite(flat[lo:hi]), len(flat), 1 << 20))
