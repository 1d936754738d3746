"""Dealing records to ranks so that all take the same number of steps.

The files are laid end to end, and cut into one stretch for each rank. A rank's stretch is cut into
batches, and each of its workers takes a run of those. So the number of workers changes neither a
rank's records nor its steps, and no process has to talk to another.
"""

import os
from collections.abc import Iterator, Sequence

from .._kernels.records.frames import HEADER
from ..io.files.errors import Skips
from ..io.files.paths import is_url
from ..io.files.random_access import RecordFile
from ..io.files.records import read_blocks
from ..io.files.shards import Part, dealer
from ..io.files.streams import compression_of

Seed = tuple[int, ...] | None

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


def count_steps(records: int, batch_size: int, ranks: int) -> int:
    """The batches that each rank takes."""
    steps = -(-records // (ranks * batch_size))
    if records < steps * ranks:
        remedy = "a batch_size of 2 or more" if records > ranks else "fewer ranks"
        raise ValueError(
            f"{records} records in batches of {batch_size} cannot give {ranks} ranks the same "
            f"number of steps, unless a batch is empty or a record is repeated or dropped; "
            f"use {remedy}"
        )
    return steps


def rank_share(
    files: Sequence[str], counts: Sequence[int], rank: tuple[int, int], seed: Seed
) -> list[Part]:
    """The records of a rank, which is an (index, count). Without a seed, files keep their order."""
    whole = [Part(path, stop=n, counted=n) for path, n in zip(files, counts, strict=True)]
    total, shift = sum(counts), 0
    if seed is not None:
        random = dealer(seed)
        whole = [whole[i] for i in random.permutation(len(whole))]
        if len(files) < rank[1] and total:  # So few files have too few orders to change the deal.
            shift = int(random.integers(total))
    start, stop = _stretch(total, *rank)
    # Twice over, because a shifted stretch may run past the end and on from the start.
    return list(_between(whole * 2, shift + start, shift + stop))


def worker_share(
    parts: Sequence[Part], steps: int, batch_size: int, worker: tuple[int, int], seed: Seed
) -> tuple[list[Part], Iterator[int]]:
    """What one worker reads of its rank's `parts`, and the sizes of its batches."""
    if seed is not None:
        parts = [parts[i] for i in dealer(seed).permutation(len(parts))]
    total, (first, last) = sum(part.stop - part.start for part in parts), _stretch(steps, *worker)

    def start_of(step: int) -> int:
        """Batches are full, as long as that leaves a record for each later one."""
        return min(step * batch_size, total - (steps - step))

    sizes = (start_of(step + 1) - start_of(step) for step in range(first, last))
    return list(_between(parts, start_of(first), start_of(last))), sizes


def _stretch(total: int, index: int, count: int) -> tuple[int, int]:
    """The bounds of one of `count` stretches, whose lengths differ by at most 1."""
    return total * index // count, total * (index + 1) // count


def _between(parts: Sequence[Part], start: int, stop: int) -> Iterator[Part]:
    """The records from `start` to `stop`, counted through all the parts."""
    for part in parts:
        size = part.stop - part.start
        if (first := max(start, 0)) < (last := min(stop, size)):
            yield part._replace(start=part.start + first, stop=part.start + last)
        start, stop = start - size, stop - size
