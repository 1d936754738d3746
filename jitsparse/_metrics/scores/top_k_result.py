"""A ranking with its scores."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..._formats.extras import import_extra
from ..._kernels.base.arrays import Array


class TopK(NamedTuple):
    """What `top_k` returns. Given as scores, it is the ranking ``Ids(indices)``.

    Examples
    --------
    >>> values, indices = js.top_k([[1, 9, 4]], 2)
    >>> values.tolist(), indices.tolist()
    ([[9, 4]], [[1, 2]])
    """

    values: Array
    indices: Array

    def to_frame(self, rows: Any = None, items: Any = None) -> Any:
        """A pandas table of row, item, rank and score, with no padding. Ranks start at 1.

        `rows` and `items` are the ids that the numbers stand for, as `from_frames` returns them.

        Examples
        --------
        >>> js.top_k([[1, 9]], 3).to_frame(["al"], ["tea", "jam"])
          row item  rank  score
        0  al  jam     1      9
        1  al  tea     2      1
        """
        if isinstance(rows, Mapping) or isinstance(items, Mapping):
            raise TypeError("rows and items must list the ids in order, and cannot be dicts")
        pd, shape = import_extra("pandas", "pandas"), np.shape(self.indices)
        ids = np.reshape(self.indices, (math.prod(shape[:-1]), shape[-1]))
        row, place = np.nonzero(ids >= 0)
        item, score = ids[row, place], np.reshape(self.values, ids.shape)[row, place]
        if rows is not None:
            if len(rows) != len(ids):
                raise ValueError(
                    f"rows must have an id for each of {len(ids)} rows, got {len(rows)}"
                )
            row = pd.Index(rows, tupleize_cols=False).take(row)
        if items is not None:
            if len(items) <= item.max(initial=-1):
                raise ValueError(f"items has {len(items)} ids, but item {item.max()} is ranked")
            item = pd.Index(items, tupleize_cols=False).take(item)
        return pd.DataFrame({"row": row, "item": item, "rank": place + 1, "score": score})
