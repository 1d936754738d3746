"""Cutting the columns of a `RaggedFeature` by its partitions, from the innermost outwards."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from ..._kernels.base.arrays import Array, Shape
from ..._kernels.base.offsets import offsets_of_lengths
from ..files.block import Faults
from .column import Column
from .partitions import Partition, Stored, UniformRowLength

_NONE = np.empty(0, np.int64)


def check_partitions(
    value_key: str, partitions: Sequence[Partition], columns: Mapping[str, Column], faults: Faults
) -> None:
    """Report each record whose partitions disagree with its values."""
    steps = columns[value_key].lists_per_record()
    keys = [partition.key for partition in partitions if isinstance(partition, Stored)]
    aligned = np.ones(len(steps), bool)
    for key in keys:
        own = columns[key].lists_per_record()
        if len(records := (own != steps).nonzero()[0]):
            r = records[0]
            reason = f"has {own[r]} steps for the {steps[r]} steps of {value_key!r}"
            faults.report_all(records, reason, key)
            aligned[records] = False
    # Only the lists of the other records can be laid side by side.
    owners = aligned.nonzero()[0].repeat(steps[aligned])
    items, what = columns[value_key].counts()[aligned.repeat(steps)], "values"
    for partition in reversed(partitions):
        key, numbers, counts = value_key, _NONE, _NONE
        if isinstance(partition, Stored):
            key, column = partition.key, columns[partition.key]
            kept = aligned.repeat(column.lists_per_record())
            numbers, counts = column.values()[kept.repeat(column.counts())], column.counts()[kept]
        rows, fits = partition._rows(numbers, counts, items)
        if len(lists := (~fits).nonzero()[0]):
            i = lists[0]
            in_steps = columns[key].steps is not None
            step = f"at step {i - owners.searchsorted(owners[i])} " if in_steps else ""
            reason = (
                f"{step}does not fit {partition}: there are {items[i]} {what} in {value_key!r}, "
                f"and {partition._rule}"
            )
            faults.report_all(owners[lists], reason, key)
        items, what = rows, "inner rows"


def nest(
    items: Array, partitions: Sequence[Partition], lists_of: Callable[[str], tuple[Array, Array]]
) -> tuple[list[Array], Shape]:
    """The row splits of checked lists with so many items, and the shape of an innermost item.

    `lists_of` gives a key's numbers, and how many of them each list has.
    """
    splits: list[Array] = []
    shape: Shape = ()
    for partition in reversed(partitions):
        numbers = counts = _NONE
        if isinstance(partition, Stored):
            numbers, counts = lists_of(partition.key)
        if isinstance(partition, UniformRowLength) and not splits:
            shape = partition.length, *shape
        else:
            splits.insert(0, offsets_of_lengths(partition._lengths(numbers, counts, items)))
        items = partition._rows(numbers, counts, items)[0]
    return [offsets_of_lengths(items), *splits], shape
