"""Dealing records to ranks so that all take the same number of steps.

The files are laid end to end, and cut into one stretch for each rank. A rank's stretch is cut into
batches, and each of its workers takes a run of those. So the number of workers changes neither a
rank's records nor its steps, and no process has to talk to another.
"""

import itertools
import os
from collections.abc import Iterator, Sequence

from .._kernels.records.frames import HEADER
from ..io.files.errors import Skips
from ..io.files.paths import is_url
from ..io.files.random_access import RecordFile
from ..io.files.records import read_blocks
from ..io.files.shards import Part, dealer
from ..io.files.streams import compression_of

_RECORDS_AT_ONCE = 1 << 16


def count_records(path: str) -> int:
    """The records in a file. Of a plain local one, only the headers are read."""
    if not is_url(path):
        if not os.path.isfile(path):
            raise ValueError(f"{path} cannot be read twice, so ranks cannot share its records")
        with open(path, "rb") as file:
            if not compression_of(file.read(HEADER)):
                return len(RecordFile(path))
    return sum(len(block.starts) for block in read_blocks([path], _RECORDS_AT_ONCE, Skips("raise")))


def equal_share(
    files: Sequence[str],
    counts: Sequence[int],
    batch_size: int,
    rank: tuple[int, int],
    worker: tuple[int, int],
    seed: tuple[int, ...] | None,
) -> tuple[list[Part], Iterator[int]]:
    """The records of one worker of one rank, each an (index, count), and the sizes of its batches.

    Without a seed, the files lie in their order.
    """
    total, ranks = sum(counts), rank[1]
    steps = -(-total // (ranks * batch_size))
    if total < steps * ranks:
        remedy = "a batch_size of 2 or more" if total > ranks else "fewer ranks"
        raise ValueError(
            f"{total} records in batches of {batch_size} cannot give {ranks} ranks the same number "
            f"of steps, unless a batch is empty or a record is repeated or dropped; use {remedy}"
        )
    order, shift = list(range(len(files))), 0
    if seed is not None:
        random = dealer(seed)
        random.shuffle(order)
        if len(files) < ranks and total:  # So few files have too few orders to change the deal.
            shift = int(random.integers(total))
    start, stop = _stretch(total, *rank)

    def start_of(step: int) -> int:
        """Batches are full, as long as that leaves a record for each later one."""
        return shift + min(start + step * batch_size, stop - (steps - step))

    first, last = _stretch(steps, *worker)
    # Twice over, because a shifted stretch may run past the end and on from the start.
    parts = _between([(files[i], counts[i]) for i in order] * 2, start_of(first), start_of(last))
    return list(parts), (
        b - a for a, b in itertools.pairwise(map(start_of, range(first, last + 1)))
    )


def _stretch(total: int, index: int, count: int) -> tuple[int, int]:
    """The bounds of one of `count` stretches, whose lengths differ by at most 1."""
    return total * index // count, total * (index + 1) // count


def _between(files: Sequence[tuple[str, int]], start: int, stop: int) -> Iterator[Part]:
    """The records from `start` to `stop`, counted through files of so many records each."""
    for path, count in files:
        if max(start, 0) < min(stop, count):
            yield Part(path, start=max(start, 0), stop=min(stop, count), counted=count)
        start, stop = start - count, stop - count
