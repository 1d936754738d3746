"""Shuffling records on their way from the files to the parser.

Several files take turns, record by record. Each record then takes the place of a random one in a
buffer, which leaves. Neither step depends on how many records come at a time, so the order follows
from the seed and the records alone.
"""

import contextlib
import itertools
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._kernels.base.arrays import Array
from .._kernels.records.frames import HEADER
from .._kernels.records.objects import Strings
from .._kernels.records.shuffle import exchange
from .._kernels.records.strings import cut
from ._block import BLOCK_BYTES, Block, Origins
from ._errors import Skips
from ._shards import Part, read_parts

_OPEN_FILES = 8
_FROM_EACH = 1 << 12  # Records taken from a file at a time.
_AT_ONCE = _OPEN_FILES * _FROM_EACH


class _Records(NamedTuple):
    """Each record is an object of its own, so that its memory is free as soon as it leaves."""

    payloads: Array
    places: Array  # A row of `Origins.places` for each.

    def only(self, rows: slice) -> "_Records":
        return _Records(self.payloads[rows], self.places[rows])

    def remove(self, rows: Array) -> "_Records":
        removed = _Records(self.payloads.take(rows), self.places.take(rows, axis=0))
        self.payloads[rows] = None
        return removed


_Source = Generator[_Records, None, None]


def read_shuffled(
    parts: Sequence[Part],
    most: int,
    skips: Skips,
    advance: Callable[[int], Any],
    size: int,
    random: np.random.Generator,
) -> Generator[Block, None, None]:
    """As `read_parts`, through a buffer of `size` records."""
    paths = [part.path for part in parts]
    sources = (
        _records_of(read_parts([parts[file]], _FROM_EACH, skips, advance), file)
        for file in random.permutation(len(parts)).tolist()
    )
    with contextlib.closing(_interleaved(sources)) as arriving:
        for records in _buffered(arriving, size, random):
            yield from _as_blocks(records, paths, most)


def _records_of(blocks: Generator[Block, None, None], file: int) -> _Source:
    with contextlib.closing(blocks):
        for block in blocks:
            n = len(block.starts)
            places = np.empty((n, 3), np.int64)
            places[:, 0] = file
            places[:, 1] = block.first + block.step * np.arange(n)
            places[:, 2] = block.starts + (block.offset - HEADER)
            payloads = cut(block.data, block.starts << 32 | block.stops)
            yield _Records(np.fromiter(payloads, object, n), places)


def _interleaved(sources: Iterator[_Source]) -> _Source:
    """One record from each open source in turn. The next source takes over from one that ends."""
    waiting: dict[_Source, _Records | None] = dict.fromkeys(itertools.islice(sources, _OPEN_FILES))
    try:
        while waiting:
            while empty := [source for source, records in waiting.items() if records is None]:
                for source in empty:
                    waiting[source] = next(source, None)
                    if waiting[source] is None:
                        del waiting[source]
                        waiting |= dict.fromkeys(itertools.islice(sources, 1))
            ready = {source: records for source, records in waiting.items() if records}
            if not ready:
                return
            turns = min(len(records.payloads) for records in ready.values())
            payloads, places = zip(*(r.only(slice(turns)) for r in ready.values()), strict=True)
            yield _Records(np.stack(payloads, 1).ravel(), np.stack(places, 1).reshape(-1, 3))
            for source, records in ready.items():
                is_spent = turns == len(records.payloads)
                waiting[source] = None if is_spent else records.only(slice(turns, None))
    finally:
        for source in waiting:
            source.close()


def _buffered(
    arriving: Iterator[_Records], size: int, random: np.random.Generator
) -> Iterator[_Records]:
    store, count, rest = _fill(arriving, size)
    # Records stay in their rows of the store, and only the numbers of the rows are exchanged.
    held, spare = np.arange(count), np.arange(count, len(store.payloads))
    for records in itertools.chain(rest, arriving):
        rows = spare[: len(records.payloads)]
        store.payloads[rows], store.places[rows] = records
        exchange(held, rows, random.random(len(rows)))
        yield store.remove(rows)
    random.shuffle(held)
    for start in range(0, count, _AT_ONCE):
        yield store.remove(held[start : start + _AT_ONCE])


def _fill(arriving: Iterator[_Records], size: int) -> tuple[_Records, int, list[_Records]]:
    """A store of the first `size` records and some spare rows; their number; those read beyond."""
    taken, count, rest = [], 0, []
    for records in arriving:
        room = size - count
        taken.append(records.only(slice(room)))
        count += len(taken[-1].payloads)
        if count == size:
            rest.append(records.only(slice(room, None)))
            break
    taken.append(_Records(np.empty(_AT_ONCE, object), np.empty((_AT_ONCE, 3), np.int64)))
    payloads, places = zip(*taken, strict=True)
    return _Records(np.concatenate(payloads), np.concatenate(places)), count, rest


def _as_blocks(records: _Records, paths: Sequence[str], most: int) -> Iterator[Block]:
    strings = Strings(records.payloads.tolist())
    bounds, start, n = strings.bounds, 0, len(records.payloads)
    while start < n:
        # Somewhat more than a file's block, so that one of those leaves no stub.
        fitting = int(bounds.searchsorted(bounds[start] + 2 * BLOCK_BYTES, "right")) - 1
        stop = min(max(fitting, start + 1), start + most)
        origins = Origins(paths, records.places[start:stop])
        yield Block(*strings.joined(start, stop), 0, origins=origins)
        start = stop
