"""Finding features by name.

An Example's first field is a map of features; a SequenceExample's second is a map of feature
lists. A map is any number of entries, each with a key as first field and a value as second.
"""

import functools
from typing import NamedTuple

import numpy as np
from numba import uint64

from ..._runtime import helper, kernel
from ..base.arrays import Array, frozen
from .spans import LOW, PADDING, hash_bytes, hash_span, same_bytes, view
from .wire import FIRST, SECOND, WRAPPED, field


class Entries(NamedTuple):
    spans: Array  # By key and record: the last entry with that key, or 0.
    faults: Array  # By record: 0, or what is wrong with the message.
    strangers: Array  # The spans of the first keys that were not asked for.


@functools.lru_cache(64)
def _hash_table(keys: tuple[bytes, ...]) -> tuple[Array, Array, Array]:
    """The keys joined, their spans, and a table of their numbers that is mostly -1."""
    table = [-1] * (8 << len(keys).bit_length())
    for number, key in enumerate(keys):
        place = hash_bytes(key) % len(table)
        while table[place] >= 0:
            place = (place + 1) % len(table)
        table[place] = number
    bounds = np.cumsum([0, *map(len, keys)], dtype=np.int64)
    names = view(b"".join([*keys, PADDING]))
    return names, frozen(bounds[:-1] << 32 | bounds[1:]), frozen(np.array(table, np.int32))


@helper
def _is_message(data: Array, at: int, end: int) -> bool:
    """Whether a range is nothing but first and second fields, as a map or its entry is."""
    tag = 0
    while at < end:
        tag, _, at = field(data, at, end)
        if tag != FIRST and tag != SECOND:
            return False
    return tag > 0


@kernel
def _locate(
    data: Array,
    starts: Array,
    stops: Array,
    map_tag: int,
    names: Array,
    name_spans: Array,
    table: Array,
    spans: Array,
    faults: Array,
    strangers: Array,
) -> int:
    unknown, mask = 0, len(table) - 1
    for r in range(len(starts)):
        after_map, end, fault = starts[r], stops[r], 0
        while after_map < end:
            tag, after_entry, after_map = field(data, after_map, end)
            fault = min(fault, tag)
            if tag != map_tag:
                continue
            while after_entry < after_map:
                tag, entry, after_entry = field(data, after_entry, after_map)
                fault = min(fault, tag)
                if tag != FIRST:
                    continue
                at = key = after_key = entry  # An entry with no key has the empty one.
                has_value = False
                while at < after_entry:
                    is_first = at == entry
                    tag, start, at = field(data, at, after_entry)
                    fault = min(fault, tag)
                    has_value |= tag == SECOND
                    if tag == FIRST:
                        key, after_key = start, at
                        if is_first:  # Whoever reads the value need not step over it again.
                            entry = at
                # A message that holds Examples is valid as one, with their entries for its keys.
                if not has_value and _is_message(data, key, after_key):
                    fault = WRAPPED
                    continue
                place = hash_span(data, key, after_key)
                while True:
                    number = table[uint64(place & mask)]
                    if number < 0:
                        if unknown < len(strangers):
                            strangers[unknown] = key << 32 | after_key
                            unknown += 1
                        break
                    if same_bytes(data, key, after_key, names, name_spans[uint64(number)]):
                        spans[uint64(number), r] = entry << 32 | after_entry
                        break
                    place += 1
        faults[r] = fault
    return unknown


def find_entries(
    data: Array, starts: Array, stops: Array, tag: int, keys: tuple[bytes, ...], strangers: int = 0
) -> Entries:
    """Look for `keys` in the map that is field `tag` of each record."""
    spans, faults = np.zeros((len(keys), len(starts)), np.int64), np.empty(len(starts), np.int8)
    others = np.empty(strangers, np.int64)
    found = _locate(data, starts, stops, tag, *_hash_table(keys), spans, faults, others)
    return Entries(spans, faults, others[:found])


@kernel
def _list_steps(data: Array, entries: Array, firsts: Array, steps: Array) -> None:
    count = firsts[0] = 0
    for i in range(len(entries)):
        after_list, end = entries[i] >> 32, entries[i] & LOW
        while after_list < end:
            before = after_list
            tag, at, after_list = field(data, before, end)
            if tag < 0:
                at = before  # Met again below.
            elif tag != SECOND:
                continue
            while at < after_list:
                before = at
                tag, _, at = field(data, before, after_list)
                # A fault counts as a step, so that whoever reads the steps reports it.
                if tag == FIRST or tag < 0:
                    if count < len(steps):
                        steps[count] = before << 32 | at
                    count += 1
        firsts[i + 1] = count


def find_steps(data: Array, entries: Array) -> tuple[Array, Array]:
    """The steps of feature lists: offsets by entry, and spans that each hold one first field."""
    firsts = np.empty(len(entries) + 1, np.int64)
    _list_steps(data, entries, firsts, np.empty(0, np.int64))
    steps = np.empty(firsts[-1], np.int64)
    _list_steps(data, entries, firsts, steps)
    return firsts, steps
