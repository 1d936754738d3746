"""Dealing the records of some files to several readers, each record to exactly one."""

import contextlib
import sys
from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._formats.inputs import as_int
from .block import Block
from .errors import RecordError, Skips
from .records import read_blocks


class Part(NamedTuple):
    """The records ``[start:stop:step]`` of a file."""

    path: str
    start: int = 0
    step: int = 1
    stop: int = sys.maxsize
    counted: int | None = None  # The records in the whole file, if the deal relies on that.


def as_shard(shard: Any) -> tuple[int, int]:
    if shard is None:
        return 0, 1
    if not isinstance(shard, tuple | list) or len(shard) != 2:
        raise TypeError(f"shard must be a pair (index, count), such as (0, 4), got {shard!r:.80}")
    index, count = as_int(shard[0], "shard's index", None), as_int(shard[1], "shard's count", 1)
    if not 0 <= index < count:
        raise ValueError(
            f"shard's index must be from 0 to {count - 1} for a count of {count}, got {index}"
        )
    return index, count


def dealer(seed: tuple[int, ...]) -> np.random.Generator:
    """Random numbers that all readers agree on, unrelated to those of their shuffle buffers."""
    return np.random.default_rng(seed).spawn(1)[0]


def share(files: Sequence[str], index: int, count: int, seed: tuple[int, ...] | None) -> list[Part]:
    """What one of `count` readers gets: as many whole files as each other, and some of the rest.

    All readers must have the same seed. Without one, the files are dealt in their order.
    """
    if seed is not None and count > 1:
        random = dealer(seed)
        files = [files[i] for i in random.permutation(len(files))]
        index = (index + int(random.integers(count))) % count
    whole = len(files) - len(files) % count
    # The turn moves on with each file, or reader 0 would get every file's first record.
    return [Part(path) for path in files[index:whole:count]] + [
        Part(path, (index + turn) % count, count) for turn, path in enumerate(files[whole:])
    ]


def read_parts(
    parts: Sequence[Part], most: int, skips: Skips, advance: Callable[[int], Any]
) -> Generator[Block, None, None]:
    """As `read_blocks`, for parts of files."""
    for path, start, step, stop, counted in parts:
        end = 0
        with contextlib.closing(read_blocks([path], most, skips, advance)) as blocks:
            for block in blocks:
                end = block.first + len(block.starts)
                if counted is not None and end > counted:
                    raise _changed(path, counted)
                skipped = max(start - block.first, (start - block.first) % step)
                if block.first + skipped < min(end, stop):
                    own = block.only(slice(skipped, stop - block.first, step))
                    yield own._replace(first=block.first + skipped, step=step)
                # Whoever has the last record reads on, to see that it is still the last.
                if end >= stop and stop != counted:
                    break
        if counted is not None and end < stop:
            raise _changed(path, counted)


def _changed(path: str, counted: int) -> RecordError:
    return RecordError(
        f"{path} has changed since its {counted} records were counted; make the data set anew", path
    )
