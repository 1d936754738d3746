"""Shuffling, shards and short last batches."""

import collections
import itertools
import random

import numpy as np
import pytest

import jitsparse as js
from jitsparse.io import FixedLenFeature, VarLenFeature, read_batches, write_records

from ..support.records import (
    N,
    example,
    flipped,
    floats,
    ints,
    numbers,
    peak_of,
    strings,
    until_error,
    write_numbered,
)

pytestmark = pytest.mark.kernels


def order(paths, size=1000, features=N, **options):
    return list(itertools.chain(*numbers(read_batches(paths, features, size, **options))))


def by_definition(sizes, buffer, seed):
    """Eight files take turns, and each record replaces a random one in the buffer."""
    rng, bounds = np.random.default_rng((seed, 0)), [0, *itertools.accumulate(sizes)]
    files = [list(range(bounds[i], bounds[i + 1]))[::-1] for i in rng.permutation(len(sizes))]
    arriving = []
    while files := [file for file in files if file]:
        arriving += [file.pop() for file in files[:8]]
    held, left = arriving[:buffer], []
    for record in arriving[buffer:]:
        place = int(rng.random() * buffer)
        left.append(held[place])
        held[place] = record
    return left + rng.permutation(held).tolist()


@pytest.mark.parametrize("buffer", [1, 7, 10_000, 2**62])
def test_the_order_follows_from_the_seed_alone(tmp_path, threads, buffer):
    sizes = [20_000, 0, 3, 9000, 1, 0, 700, 700, 700, 50, 50, 1200]
    expected = by_definition(sizes, buffer, 5)
    assert sorted(expected) == list(range(sum(sizes))) != expected
    assert order(write_numbered(tmp_path, sizes), shuffle=buffer, seed=5) == expected
    # These change where blocks and batches end.
    paths = write_numbered(tmp_path, sizes, "GZIP", padding=60)
    more = N | {f"absent {i}": VarLenFeature(np.int64) for i in range(40)}
    with pytest.warns(UserWarning, match="absent"):
        assert order(paths, 4321, more, shuffle=buffer, seed=5) == expected


def test_other_seeds_give_other_orders(tmp_path):
    paths = write_numbered(tmp_path, [100])
    orders = {tuple(order(paths, shuffle=50, seed=seed)) for seed in (0, 1, None, None)}
    assert order(paths, shuffle=50, seed=0, epoch=1) != order(paths, shuffle=50, seed=0, epoch=2)
    assert len(orders) == 4
    assert order(paths, seed=1) == list(range(100))


def test_a_buffer_of_all_records_makes_each_order_equally_likely(tmp_path):
    paths = write_numbered(tmp_path, [3])
    counts = collections.Counter(tuple(order(paths, shuffle=3, seed=seed)) for seed in range(600))
    assert len(counts) == 6
    assert all(70 < count < 130 for count in counts.values())


def test_a_small_buffer_mixes_files(tmp_path):
    first = order(write_numbered(tmp_path, [1000] * 5), shuffle=10, seed=0)[:50]
    assert {n // 1000 for n in first} == {0, 1, 2, 3, 4}


def test_records_of_any_size_pass_through_the_buffer_whole(tmp_path):
    rng, path = random.Random(0), tmp_path / "records"
    texts = [rng.randbytes(size) for size in [*range(600)] * 30 + [5_000_000, *range(600)]]
    write_records(path, [example(s=strings(text)) if text else b"" for text in texts])
    batches = read_batches(path, {"s": FixedLenFeature((), bytes, b"")}, shuffle=500, seed=0)
    assert sorted(text for batch in batches for text in batch["s"]) == sorted(texts)


def test_files_without_records_give_no_batches(tmp_path):
    assert order(write_numbered(tmp_path, [0, 0]), shuffle=5) == []


@pytest.mark.parametrize("buffer", [10, 6000])
def test_memory_is_the_buffer_and_little_more(tmp_path, buffer):
    paths = write_numbered(tmp_path, [1200] * 10, padding=10_000)
    assert len(order(paths, shuffle=buffer)) == 12_000
    assert peak_of(lambda: order(paths, shuffle=buffer)) < buffer * 10_000 + 32 * 2**20


@pytest.mark.parametrize("sizes", [[20_001], [5, 0, 9], [1] * 7, [10] * 12, [2]])
@pytest.mark.parametrize("count", [1, 2, 3, 4, 13])
def test_shards_are_disjoint_and_complete(tmp_path, sizes, count):
    paths = write_numbered(tmp_path, sizes)
    shards = [order(paths, shard=(i, count)) for i in range(count)]
    assert sorted(itertools.chain(*shards)) == list(range(sum(sizes)))
    for epoch in None, 0, 1:  # Each shard has a seed of its own, as seed=rank gives it.
        shuffled = [
            order(paths, shard=(i, count), shuffle=4, seed=i, epoch=epoch) for i in range(count)
        ]
        assert sorted(itertools.chain(*shuffled)) == list(range(sum(sizes)))
    if len(set(sizes)) == 1:
        assert max(map(len, shards)) - min(map(len, shards)) <= 2


def test_the_deal_changes_with_the_epoch(tmp_path):
    def deals(paths):
        return {frozenset(order(paths, shard=(0, 2), shuffle=50, epoch=e)) for e in range(40)}

    pairs = set(map(frozenset, itertools.combinations(range(4), 2)))
    assert deals(write_numbered(tmp_path, [1] * 4)) == pairs
    assert deals(write_numbered(tmp_path, [4])) == {frozenset({0, 2}), frozenset({1, 3})}


def test_a_shard_opens_only_its_own_files(tmp_path):
    paths = write_numbered(tmp_path, [2] * 4)
    paths[1].write_bytes(b"damaged")
    assert order(paths, shard=(0, 2)) == [0, 1, 4, 5]


def test_drop_remainder(tmp_path):
    paths = write_numbered(tmp_path, [3, 3])
    for size, expected in (4, [[0, 1, 2, 3]]), (3, [[0, 1, 2], [3, 4, 5]]), (7, []):
        assert numbers(read_batches(paths, N, size, drop_remainder=True)) == expected
    paths[1].write_bytes(b"damaged")
    batches, error = until_error(read_batches(paths, N, 2, drop_remainder=True))
    assert (numbers(batches), error.path) == ([[0, 1]], str(paths[1]))


@pytest.mark.parametrize(
    "options", [{"shuffle": 100}, {"shard": (2, 3)}, {"shuffle": 100, "shard": (2, 3)}]
)
def test_an_error_names_the_record_in_its_file(tmp_path, options):
    paths = write_numbered(tmp_path, [10, 10])
    records = [example(n=ints(n)) for n in range(20_000)]
    records[18_000] = example(n=floats(1))
    write_records(paths[1], records)
    error = until_error(read_batches(paths, N, **options))[1]
    offset = sum(len(record) + 16 for record in records[:18_000])
    assert (error.path, error.record, error.offset) == (str(paths[1]), 18_000, offset)


def test_damage_is_raised_or_skipped_while_shuffling(tmp_path):
    paths = write_numbered(tmp_path, [50, 50])
    paths[0].write_bytes(flipped(paths[0].read_bytes(), 14))
    assert until_error(read_batches(paths, N, shuffle=10))[1].record == 0
    with pytest.warns(UserWarning, match="skipped 1 bad record"):
        assert sorted(order(paths, shuffle=10, on_error="skip")) == list(range(1, 100))


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"shuffle": -1}, ValueError, "shuffle must be at least 0, got -1"),
        ({"shuffle": True}, TypeError, "shuffle is the number of records in a buffer"),
        ({"seed": -1}, ValueError, "seed must be at least 0"),
        ({"epoch": -1}, ValueError, "epoch must be at least 0"),
        ({"seed": 0.5}, TypeError, "seed must be an integer"),
        ({"shard": (2, 2)}, ValueError, "from 0 to 1 for a count of 2, got 2"),
        ({"shard": (-1, 2)}, ValueError, "from 0 to 1 for a count of 2, got -1"),
        ({"shard": (0, 0)}, ValueError, "count must be at least 1"),
        ({"shard": 1}, TypeError, r"a pair \(index, count\)"),
    ],
)
def test_bad_options_are_refused_before_reading(tmp_path, options, error, message):
    with pytest.raises(error, match=message):
        js.io.read_batches(write_numbered(tmp_path, [1]), N, **options)
