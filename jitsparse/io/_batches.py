"""Streaming files into parsed batches.

A few blocks at a time are decoded on all threads and their bytes dropped, so memory depends
neither on the file nor on the features that nobody asked for. Batches are cut from the columns.
"""

import contextlib
import itertools
import threading
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._formats.inputs import as_int
from .._runtime import each, progress_bar
from .files.block import BLOCK_BYTES, Block
from .files.errors import RecordError, Skips
from .files.paths import Paths, expand, size_of
from .files.shards import Part, as_shard, read_parts, share
from .files.shuffle import as_buffer_size, read_shuffled
from .parse.assemble import assemble
from .parse.column import Piece
from .parse.decode import decode
from .parse.infer import features_to_read
from .parse.missing_keys import MissingKeys
from .parse.plan import Plan, example_plan, sequence_plan

# Small integers and short strings grow tenfold when decoded, so fewer such blocks go together.
_FEWEST_BLOCKS, _MOST_BLOCKS, _DECODED_BYTES = 2, 8, 12 << 20


class Batching(NamedTuple):
    """How records become batches. Without a seed, each shuffle is a new one."""

    size: int
    shuffle: int
    seed: tuple[int, ...] | None
    drop_remainder: bool = False
    first_sizes: Iterable[int] = ()  # Of the first batches, in place of `size`.


def read_batches(
    paths: Paths,
    features: Mapping[str, Any] | None = None,
    batch_size: int = 4096,
    *,
    sequence_features: Mapping[str, Any] | None = None,
    on_error: str = "raise",
    progress: bool = False,
    shuffle: int = 0,
    seed: int | None = None,
    epoch: int | None = None,
    shard: tuple[int, int] | None = None,
    drop_remainder: bool = False,
) -> Iterator[Any]:
    """Iterate over parsed batches of the records in TFRecord files, verifying all checksums.

    Parameters
    ----------
    paths : path, URL, glob or list of them
        GZIP and ZLIB files are recognised by their first bytes. A file is read as often as it is
        named in full, or once if only globs match it.
    features : dict, optional
        As for `parse_example`. By default those of `infer_features`, which reads the files once
        more. A key that no record holds is named in a warning at the end.
    batch_size : int
        Batches run on from one file into the next, and only the last may be shorter.
    sequence_features : dict, optional
        If given, the records are SequenceExamples and `features` describes their context.
    on_error : {"raise", "skip"}
        Whether a record that is damaged or does not fit the specs raises a `RecordError`, after
        the records before it, or is left out and counted in a warning.
    progress : bool
        Show a progress bar.
    shuffle : int
        The records in a shuffle buffer; 0 keeps their order. The files are then read in random
        order, eight at a time, and each record replaces a random one in the buffer.
    seed : int, optional
        It fixes the shuffled order, for any batch size and number of threads.
    epoch : int, optional
        With `shuffle`, each epoch has its own order, and its own deal of files to the shards.
    shard : (index, count), optional
        Read only one of `count` shares of the records, each record being in exactly one, whatever
        the shards' seeds. Files are dealt out whole, and those left over record by record.
    drop_remainder : bool
        Leave out a last batch that is short.

    Yields
    ------
    What `parse_example` returns; with `sequence_features`, what `parse_sequence_example` returns.

    Examples
    --------
    >>> js.io.write_records("clicks.tfrecord", js.io.encode_examples({"label": [0, 1, 1]}))
    3
    >>> list(js.io.read_batches("clicks.tfrecord", batch_size=2))
    [{'label': array([0, 1])}, {'label': array([1])}]
    """
    files, size, skips = expand(paths), as_int(batch_size, "batch_size", 1), Skips(on_error)
    index, count = as_shard(shard)
    deal = None if epoch is None else (as_int(epoch, "epoch"),)
    seeds = None if seed is None else (as_int(seed, "seed"), index, *(deal or ()))
    batching = Batching(size, as_buffer_size(shuffle), seeds, bool(drop_remainder))
    is_inferred = features is None
    if features is None:
        with _progress_bar(files, "infer_features", progress) as advance:
            features = features_to_read(files, on_error, sequence_features is not None, advance)
        if not features and sequence_features is None:
            return iter(())
    if sequence_features is not None:
        plan = sequence_plan(features, sequence_features, "features")
    else:
        plan = example_plan(features)
    parts = share(files, index, count, deal if batching.shuffle else None)
    missing = MissingKeys(None if is_inferred else plan.features, plan.sequences)
    return batches_of(parts, plan, batching, skips, missing, progress)


def _progress_bar(
    files: Sequence[str], title: str, shown: bool
) -> contextlib.AbstractContextManager[Callable[[int], Any]]:
    total = sum(map(size_of, files)) if shown else 0
    return progress_bar(shown, title, total, unit="B", unit_scale=True)


def _blocks(
    parts: Sequence[Part],
    most: int,
    batching: Batching,
    skips: Skips,
    advance: Callable[[int], Any],
) -> Generator[Block, None, None]:
    if not batching.shuffle:
        return read_parts(parts, most, skips, advance)
    random = np.random.default_rng(batching.seed)
    return read_shuffled(parts, most, skips, advance, batching.shuffle, random)


def batches_of(
    parts: Sequence[Part],
    plan: Plan,
    batching: Batching,
    skips: Skips,
    missing: MissingKeys,
    progress: bool = False,
) -> Iterator[Any]:
    held: list[Piece] = []
    sizes = itertools.chain(batching.first_sizes, itertools.repeat(batching.size))
    room, failure, most = next(sizes), None, plan.records_per_block()
    with (
        skips,
        _progress_bar([part.path for part in parts], "read_batches", progress) as advance,
        contextlib.closing(_blocks(parts, most, batching, skips, advance)) as blocks,
    ):
        try:
            for piece in _pieces(blocks, plan, skips, missing):
                done = 0
                while done < piece.size:
                    taken = min(room, piece.size - done)
                    held.append(piece if taken == piece.size else piece.rows(done, done + taken))
                    done, room = done + taken, room - taken
                    if room == 0:
                        yield _drain(held, plan)
                        room = next(sizes)
        except (RecordError, OSError) as error:
            failure = error
        if held and not batching.drop_remainder:
            yield _drain(held, plan)
        if failure:
            raise failure
        missing.warn()


def _drain(held: list[Piece], plan: Plan) -> Any:
    batch = assemble(held, plan)
    held.clear()
    return batch


def _pieces(
    blocks: Iterator[Block], plan: Plan, skips: Skips, missing: MissingKeys
) -> Iterator[Piece]:
    caller, width = threading.get_ident(), _FEWEST_BLOCKS

    def task(block: Block | None) -> Any:
        if block is not None:
            missing.look_in(block)
            return _decode_good(block, plan, skips.allowed)
        # The next group is read meanwhile, but only by the caller: Ctrl-C reaches no other thread.
        return _next_group(blocks, width) if threading.get_ident() == caller else None

    group, error = _next_group(blocks, width)
    while group:
        ahead, *decoded = each(task, [None, *group])
        group.clear()
        weight = max(piece.nbytes for piece, _, _ in decoded) + 1
        width = min(max(_DECODED_BYTES // weight, _FEWEST_BLOCKS), _MOST_BLOCKS)
        for piece, fault, count in decoded:
            yield piece
            if fault:
                skips.add(fault, count)
        decoded.clear()
        if not error:
            group, error = ahead or _next_group(blocks, width)
    if error:
        raise error


def _next_group(blocks: Iterator[Block], width: int) -> tuple[list[Block], Exception | None]:
    """Blocks to decode together, and the error that came after them and must wait its turn."""
    group, load = [], 0
    try:
        for block in blocks:
            group.append(block)
            load += max(int(block.stops[-1] - block.starts[0]), BLOCK_BYTES)
            if load >= width * BLOCK_BYTES:
                break
    except (RecordError, OSError) as error:
        return group, error
    return group, None


def _decode_good(block: Block, plan: Plan, skip: bool) -> tuple[Piece, RecordError | None, int]:
    """The good records, all or only up to the first bad one; its error; how many are bad."""
    piece, faults = decode(block, plan)
    if faults.error:
        piece = decode(block.only(~faults.bad if skip else slice(faults.first)), plan)[0]
    return piece, faults.error, int(np.count_nonzero(faults.bad))
