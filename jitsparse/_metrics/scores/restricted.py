"""A source that is cut down to some candidates."""

from collections.abc import Callable

import numpy as np

from ..._kernels.base.compressed import Compressed
from ..._kernels.topk import only_marked
from ..._runtime import CHUNK
from ..inputs.items import RowLists, block_of
from .sources import Listed, Result, Scored


class Restricted(Listed):
    """Only the `allowed` items of each row are scored."""

    def __init__(self, source: Scored, allowed: RowLists) -> None:
        self._source, self._allowed = source, allowed
        self.rows, self.items, self.dtype = source.rows, source.items, source.dtype
        self.lengths = np.minimum(np.diff(allowed.indptr), source.longest, dtype=np.int64)
        self.longest = int(self.lengths.max(initial=0))
        self.rows_per_task = CHUNK // max(self.longest, 1)

    @property
    def n_repeats(self) -> int:
        return self._source.n_repeats

    def _block(self, lo: int, hi: int) -> Compressed:
        wanted = block_of(self._allowed, lo, hi)
        scores, is_candidate = self._source.look_up(lo, hi, wanted)
        lists = wanted._replace(data=scores, shape=(hi - lo, self.items or 0))
        return only_marked(lists, is_candidate)

    def over_blocks(
        self, task: Callable[[int, int], Result], lo: int, hi: int, depth: int
    ) -> list[Result]:
        """No block is larger than the source would make it."""
        step = self.block_size(depth)

        def in_parts(first: int, last: int) -> list[Result]:
            return [task(at, min(at + step, last)) for at in range(first, last, step)]

        blocks = self._source.over_blocks(in_parts, lo, hi, depth)
        return [result for block in blocks for result in block]
