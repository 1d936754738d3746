"""The ways in which a record can say how its values fall into rows.

A partition cuts several lists at once: one for each record, or for each step of a feature list.
List i has ``items[i]`` things to cut, and ``counts[i]`` of the partition's `numbers`.
"""

import dataclasses
from typing import Any, ClassVar

import numpy as np

from ..._formats.inputs import as_int
from ..._kernels.base.arrays import Array, allocate
from ..._kernels.base.offsets import offsets_of_lengths

MAX_ROWS = 1 << 24
"""Rows that a list's row ids may ask for, since a few bytes can ask for any number."""


class Partition:
    _rule: ClassVar[str]  # What must hold, for the message when it does not.

    def _rows(self, numbers: Array, counts: Array, items: Array) -> tuple[Array, Array]:
        """How many rows each list gets, and whether its numbers fit its items."""
        raise NotImplementedError

    def _lengths(self, numbers: Array, counts: Array, items: Array) -> Array:
        """The length of each row of all the lists, whose numbers must fit."""
        raise NotImplementedError


@dataclasses.dataclass(frozen=True)
class Stored(Partition):
    """A partition whose numbers are the int64 feature `key`."""

    key: str

    def __post_init__(self) -> None:
        if not isinstance(self.key, str):
            raise TypeError(f"the key of a partition must be a str, got {self.key!r:.80}")


class RowLengths(Stored):
    """The feature `key` holds the length of each row."""

    _rule = "row lengths must not be negative, and must add up to that"

    def _rows(self, numbers: Array, counts: Array, items: Array) -> tuple[Array, Array]:
        # A length beyond the items could make the sum wrap around to the right one.
        wild = (numbers < 0) | (numbers > items.repeat(counts))
        return counts, (_sums(wild, counts) == 0) & (_sums(numbers, counts) == items)

    def _lengths(self, numbers: Array, counts: Array, items: Array) -> Array:
        return numbers


class RowLimits(Stored):
    """The feature `key` holds where each row ends."""

    _rule = "row limits must not be negative or fall, and must end at that"

    def _rows(self, numbers: Array, counts: Array, items: Array) -> tuple[Array, Array]:
        return counts, _rise(numbers, counts) & (_ends(numbers, counts)[1] == items)

    def _lengths(self, numbers: Array, counts: Array, items: Array) -> Array:
        return numbers - _previous(numbers, counts)


class RowSplits(Stored):
    """The feature `key` holds 0, and then where each row ends."""

    _rule = "row splits must run from 0 to that without falling"

    def _rows(self, numbers: Array, counts: Array, items: Array) -> tuple[Array, Array]:
        first, last = _ends(numbers, counts)
        return np.maximum(counts - 1, 0), _rise(numbers, counts) & (first == 0) & (last == items)

    def _lengths(self, numbers: Array, counts: Array, items: Array) -> Array:
        return np.delete(numbers - _previous(numbers, counts), _firsts(counts))


class RowStarts(Stored):
    """The feature `key` holds where each row starts."""

    _rule = "row starts must begin with 0, and must not fall or pass that"

    def _rows(self, numbers: Array, counts: Array, items: Array) -> tuple[Array, Array]:
        first, last = _ends(numbers, counts)
        covers = (first == 0) & (last <= items) & ((counts > 0) | (items == 0))
        return counts, _rise(numbers, counts) & covers

    def _lengths(self, numbers: Array, counts: Array, items: Array) -> Array:
        starts = numbers + offsets_of_lengths(items)[:-1].repeat(counts)
        return np.diff(starts, append=items.sum())


class ValueRowIds(Stored):
    """The feature `key` holds the row of each value."""

    _rule = f"each needs a row id, and those must not be negative, fall or reach {MAX_ROWS:,}"

    def _rows(self, numbers: Array, counts: Array, items: Array) -> tuple[Array, Array]:
        last = _ends(numbers, counts)[1]
        fits = _rise(numbers, counts) & (counts == items) & (last < MAX_ROWS)
        return np.where(fits & (counts > 0), last + 1, 0), fits

    def _lengths(self, numbers: Array, counts: Array, items: Array) -> Array:
        bounds = offsets_of_lengths(self._rows(numbers, counts, items)[0])
        lengths = allocate((int(bounds[-1]),), np.int64, zeroed=True)
        np.add.at(lengths, numbers + bounds[:-1].repeat(counts), 1)
        return lengths


@dataclasses.dataclass(frozen=True)
class UniformRowLength(Partition):
    """Every row has this `length`."""

    length: int
    _rule = "that must be a multiple of the length"

    def __post_init__(self) -> None:
        vars(self)["length"] = as_int(self.length, "the length of a UniformRowLength", 1)

    def _rows(self, numbers: Array, counts: Array, items: Array) -> tuple[Array, Array]:
        return items // self.length, items % self.length == 0

    def _lengths(self, numbers: Array, counts: Array, items: Array) -> Array:
        return np.full(items.sum() // self.length, self.length, np.int64)


PARTITIONS: dict[str, Any] = {
    cls.__name__: cls for cls in (*Stored.__subclasses__(), UniformRowLength)
}


def as_partitions(given: Any) -> tuple[Partition, ...]:
    """TensorFlow's own are converted."""
    if not isinstance(given, list | tuple) or type(given).__name__ in PARTITIONS:
        raise TypeError(f"partitions must be a list, got {given!r:.80}")
    partitions = []
    for i, partition in enumerate(given):
        if isinstance(partition, tuple) and type(partition).__name__ in PARTITIONS:
            partitions.append(PARTITIONS[type(partition).__name__](*partition))
        elif isinstance(partition, Partition):
            partitions.append(partition)
        else:
            raise TypeError(
                f"partitions[{i}] must be one of RaggedFeature's {', '.join(PARTITIONS)}; "
                f"got {partition!r:.80}"
            )
    return tuple(partitions)


def _sums(numbers: Array, counts: Array) -> Array:
    return np.diff(offsets_of_lengths(numbers)[offsets_of_lengths(counts)])


def _firsts(counts: Array) -> Array:
    """Where each list starts that is not empty."""
    return offsets_of_lengths(counts)[:-1][counts > 0]


def _previous(numbers: Array, counts: Array) -> Array:
    """The number before each in its list, or 0."""
    previous = np.roll(numbers, 1)
    previous[_firsts(counts)] = 0
    return previous


def _rise(numbers: Array, counts: Array) -> Array:
    """Whether each list starts at 0 or above, and never falls."""
    return _sums(numbers < _previous(numbers, counts), counts) == 0


def _ends(numbers: Array, counts: Array) -> Array:
    """The first and the last number of each list, or zeros."""
    ends, filled, firsts = np.zeros((2, len(counts)), np.int64), counts > 0, _firsts(counts)
    ends[:, filled] = numbers[firsts], numbers[firsts + counts[filled] - 1]
    return ends
