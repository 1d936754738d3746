"""Nested lists as flat values and the bounds of their rows."""

from typing import Any, NamedTuple


class Ragged(NamedTuple):
    """Nested lists of uneven length, as a `RaggedFeature` is read.

    Attributes
    ----------
    values : array
        All the values, in order. Innermost lists of one length are further axes of this array.
    row_splits : tuple of int64 arrays
        One for each ragged axis, outermost first. Row i holds the items from ``splits[i]`` to
        ``splits[i + 1]`` of the next axis, or of `values`. They serve as `offsets` in the segment
        reductions, and in PyTorch's ``EmbeddingBag(include_last_offset=True)``.

    Examples
    --------
    >>> x = js.io.Ragged(np.array([4, 5, 6]), (np.array([0, 2, 2, 3]),))  # [[4, 5], [], [6]]
    >>> js.segment_sum(x.values, offsets=x.row_splits[0])
    array([9, 0, 6])
    """

    values: Any
    row_splits: tuple[Any, ...]
