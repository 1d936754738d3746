"""Dealing the records of some files to several readers, each record to exactly one."""

import contextlib
from collections.abc import Callable, Generator, Sequence
from typing import Any, NamedTuple

from .._formats.inputs import as_int
from ._block import Block
from ._errors import Skips
from ._records import read_blocks


class Part(NamedTuple):
    """Every `step`-th record of a file, from record `start` < `step` on."""

    path: str
    start: int = 0
    step: int = 1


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


def share(parts: Sequence[Part], index: int, count: int) -> list[Part]:
    """What one of `count` readers gets: as many whole parts as each other, and some of the rest."""
    whole = len(parts) - len(parts) % count
    # The turn moves on with each part, or reader 0 would get every part's first record.
    return [*parts[index:whole:count]] + [
        Part(path, start + step * ((index + turn) % count), step * count)
        for turn, (path, start, step) in enumerate(parts[whole:])
    ]


def read_parts(
    parts: Sequence[Part], most: int, skips: Skips, advance: Callable[[int], Any]
) -> Generator[Block, None, None]:
    """As `read_blocks`, for parts of files."""
    for path, start, step in parts:
        with contextlib.closing(read_blocks([path], most, skips, advance)) as blocks:
            for block in blocks:
                if (skipped := (start - block.first) % step) < len(block.starts):
                    own = block.only(slice(skipped, None, step))
                    yield own._replace(first=block.first + skipped, step=step)
