"""The decoded values of some records, from which batches are cut."""

from typing import NamedTuple

import numpy as np

from ..._kernels.base.arrays import Array

_STRING = 64  # Bytes for a short string's object and the pointer to it.


class Column(NamedTuple):
    """One key's lists, of which list i is ``pool[offsets[i] : offsets[i + 1]]``.

    A feature has one list for each record. In a feature list, `steps` holds each record's first.
    For text, the pool holds positions in `strings`: of objects, or for Arrow those at which each
    string's bytes start, with one more where the last ends.
    """

    pool: Array
    offsets: Array
    steps: Array | None
    strings: Array | None

    def values(self) -> Array:
        return self.pool[self.offsets[0] : self.offsets[-1]]

    def counts(self) -> Array:
        return self.offsets[1:] - self.offsets[:-1]

    def lists_per_record(self) -> Array:
        if self.steps is None:
            return np.ones(len(self.offsets) - 1, np.int64)
        return np.diff(self.steps)

    @property
    def nbytes(self) -> int:
        if self.strings is None:
            return self.pool.nbytes
        each = _STRING if self.strings.dtype == object else 1
        return self.pool.nbytes + each * len(self.strings)

    def rows(self, lo: int, hi: int) -> "Column":
        if self.steps is None:
            return Column(self.pool, self.offsets[lo : hi + 1], None, self.strings)
        first, last = self.steps[lo] - self.steps[0], self.steps[hi] - self.steps[0]
        offsets, steps = self.offsets[first : last + 1], self.steps[lo : hi + 1]
        return Column(self.pool, offsets, steps, self.strings)

    def records_of(self, marks: Array) -> Array:
        """The record of each marked value."""
        lists = self.offsets.searchsorted(marks.nonzero()[0] + self.offsets[0], "right") - 1
        if self.steps is None:
            return lists
        return self.steps.searchsorted(lists + self.steps[0], "right") - 1


class Piece(NamedTuple):
    """The columns of some consecutive records."""

    size: int
    features: dict[str, Column]
    sequences: dict[str, Column]

    @property
    def nbytes(self) -> int:
        """About how much memory the values take. The columns of one dtype share theirs."""
        columns = (*self.features.values(), *self.sequences.values())
        return sum({id(column.pool): column.nbytes for column in columns}.values())

    def rows(self, lo: int, hi: int) -> "Piece":
        features, sequences = (
            {key: column.rows(lo, hi) for key, column in columns.items()}
            for columns in (self.features, self.sequences)
        )
        return Piece(hi - lo, features, sequences)
