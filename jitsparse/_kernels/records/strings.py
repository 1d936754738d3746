"""Finding repeats among strings, since making a Python object costs more than all the parsing."""

import numpy as np
from numba import uint64

from ..._runtime import kernel
from ..arrays import Array
from .spans import LOW, cut, hash_span, same_bytes, view

_LONGEST_SHARED = 64  # Longer strings seldom repeat, and are not worth hashing.
_TABLE_BITS = 15


@kernel
def _share(data: Array, spans: Array, table: Array, codes: Array, distinct: Array) -> int:
    count, mask = 0, len(table) - 1
    for i in range(len(spans)):
        start, stop = spans[i] >> 32, spans[i] & LOW
        if stop - start <= _LONGEST_SHARED:
            # A collision only forgets the older string, so no input can make this slow.
            place = uint64(hash_span(data, start, stop) & mask)
            code = table[place]
            if code >= 0 and same_bytes(data, start, stop, data, distinct[uint64(code)]):
                codes[i] = code
                continue
            table[place] = count
        codes[i], distinct[uint64(count)] = count, spans[i]
        count += 1
    return count


def shared_strings(data: bytes, spans: Array) -> tuple[list[bytes], Array]:
    """Strings with most repeats left out, and which of them each span holds."""
    table = np.full(1 << min(len(spans).bit_length(), _TABLE_BITS), -1, np.int32)
    codes, distinct = np.empty_like(spans), np.empty_like(spans)
    distinct = distinct[: _share(view(data), spans, table, codes, distinct)]
    return cut(data, distinct >> 32, distinct & LOW), codes
