"""Shuffling records on their way from the files to the parser.

Several files take turns, record by record. Each record then takes the place of a random one in a
buffer, which leaves. Neither step depends on how many records come at a time, so the order follows
from the seed and the records alone. Meanwhile their bytes rest in a `Store`, and only handles move.
"""

import contextlib
import itertools
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any

import numpy as np

from ..._formats.inputs import as_int
from ..._kernels.base.arrays import Array
from ..._kernels.records.frames import HEADER
from ..._kernels.records.shuffle import exchange
from ..._kernels.records.store import Store
from .block import BLOCK_BYTES, Block, Origins
from .errors import Skips
from .shards import Part, read_parts

_OPEN_FILES = 8
_AT_ONCE = 1 << 13  # Records taken from a file, or from the buffer when the files have ended.

_Source = Generator[Array, None, None]  # Of handles.


def as_buffer_size(shuffle: Any) -> int:
    if shuffle is True:
        raise TypeError("shuffle is the number of records in a buffer, such as 10_000; got True")
    return 0 if shuffle is False else as_int(shuffle, "shuffle")


def read_shuffled(
    parts: Sequence[Part],
    most: int,
    skips: Skips,
    advance: Callable[[int], Any],
    size: int,
    random: np.random.Generator,
) -> Generator[Block, None, None]:
    """As `read_parts`, through a buffer of `size` records."""
    paths, store = [part.path for part in parts], Store()
    sources = (
        _stored(read_parts([parts[file]], _AT_ONCE, skips, advance), file, store)
        for file in random.permutation(len(parts)).tolist()
    )
    with contextlib.closing(_interleaved(sources)) as arriving:
        for handles in _buffered(arriving, size, random):
            yield from _as_blocks(handles, store, paths, most)


def _stored(blocks: Generator[Block, None, None], file: int, store: Store) -> _Source:
    with contextlib.closing(blocks):
        for block in blocks:
            places = np.empty((len(block.starts), 3), np.int64)
            places[:, 0] = file
            places[:, 1] = block.first + block.step * np.arange(len(places))
            places[:, 2] = block.starts + (block.offset - HEADER)
            yield store.put(block.data, block.starts, block.stops, places)


def _interleaved(sources: Iterator[_Source]) -> _Source:
    """One record from each open source in turn. The next source takes over from one that ends."""
    none = np.empty(0, np.int64)
    waiting = dict.fromkeys(itertools.islice(sources, _OPEN_FILES), none)
    try:
        while waiting:
            for source in [source for source, handles in waiting.items() if not len(handles)]:
                waiting[source] = next(source, none)
                if not len(waiting[source]):
                    del waiting[source]
                    waiting |= dict.fromkeys(itertools.islice(sources, 1), none)
            if turns := min(map(len, waiting.values()), default=0):
                yield np.stack([handles[:turns] for handles in waiting.values()], axis=1).ravel()
                waiting = {source: handles[turns:] for source, handles in waiting.items()}
    finally:
        for source in waiting:
            source.close()


def _buffered(arriving: Iterator[Array], size: int, random: np.random.Generator) -> Iterator[Array]:
    held, rest = _fill(arriving, size)
    for handles in itertools.chain([rest], arriving):
        exchange(held, handles, random.random(len(handles)))
        yield handles
    random.shuffle(held)
    for start in range(0, len(held), _AT_ONCE):
        yield held[start : start + _AT_ONCE]


def _fill(arriving: Iterator[Array], size: int) -> list[Array]:
    """The first `size` handles, and those that came with the last of them."""
    taken, count = [np.empty(0, np.int64)], 0
    while count < size and (handles := next(arriving, None)) is not None:
        taken.append(handles)
        count += len(handles)
    return np.split(np.concatenate(taken), [min(size, count)])


def _as_blocks(handles: Array, store: Store, paths: Sequence[str], most: int) -> Iterator[Block]:
    (bounds, places), start = store.describe(handles), 0
    while start < len(handles):
        # Somewhat more than a file's block, so that one of those leaves no stub.
        fitting = int(bounds.searchsorted(bounds[start] + 2 * BLOCK_BYTES, "right")) - 1
        stop = min(max(fitting, start + 1), start + most)
        records = store.take(handles[start:stop], bounds[start : stop + 1])
        yield Block(*records, 0, origins=Origins(paths, places[start:stop]))
        start = stop
