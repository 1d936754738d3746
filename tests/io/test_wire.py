"""The parsers against the protobuf package, on unusual encodings and on damaged ones.

JITSPARSE_MUTATIONS=SEED:COUNT runs the mutation tests on other and more inputs.
"""

import contextlib
import gzip
import os
import random
import struct
import warnings
import zlib

import numpy as np
import pytest

import jitsparse as js
from jitsparse.io import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    RecordError,
    SparseFeature,
    VarLenFeature,
)

from ..support.records import (
    BYTES,
    DTYPES,
    FLOATS,
    INTEGERS,
    frame,
    packed,
    protobuf_messages,
    varint,
)

pytestmark = pytest.mark.kernels

SEED, MUTATIONS = map(int, os.environ.get("JITSPARSE_MUTATIONS", "0:4000").split(":"))
KEYS = {"": INTEGERS, "f": FLOATS, "s": BYTES, "a_name_longer_than_two_words": INTEGERS}
SPECS = {key: VarLenFeature(DTYPES[kind]) for key, kind in KEYS.items()}
OTHER_SPECS = {
    "x": SparseFeature(["", "a_name_longer_than_two_words"], "f", np.float32, [9, 2**40], True),
    "s": FixedLenFeature(2, str, ["a", "b"]),
    "": FixedLenSequenceFeature(2, np.int64, True),
}
KIND_NAMES = {BYTES: "bytes", FLOATS: "floats", INTEGERS: "integers"}


class Writer:
    """Valid SequenceExamples. With probability `oddness`, each choice is one no writer makes."""

    def __init__(self, rng, oddness):
        self.rng, self.oddness = rng, oddness

    def odd(self):
        return self.rng.random() < self.oddness

    def sized(self, number, content):
        tag_width, size_width = (self.rng.randint(1, 5) if self.odd() else 1 for _ in range(2))
        return varint(number << 3 | 2, tag_width) + varint(len(content), size_width) + content

    def unknown(self):
        wire = self.rng.choice([0, 1, 2, 3, 5])
        # A known number with another wire type is unknown too.
        tag = self.rng.choice([4, 15, 16, 2**29 - 1] + [1, 2, 3] * (wire in (1, 3))) << 3 | wire
        if wire == 3:
            return varint(tag) + self.message([self.sized(1, b"x")]) + varint(tag + 1)
        return varint(tag) + {0: varint(-5), 1: bytes(8), 2: b"\x03abc", 5: bytes(4)}[wire]

    def message(self, fields):
        fields += [self.unknown() for _ in range(2) if self.odd()]
        if self.odd():
            self.rng.shuffle(fields)
        return b"".join(fields)

    def repeated(self, make):
        return [make() for _ in range(self.rng.choice([0, 2, 3]) if self.odd() else 1)]

    def run(self, kind):
        rng, lone = self.rng, self.odd()
        count = rng.choice([0, 1, 1, 2, 3, 8, 31, 40])
        if kind == BYTES:
            return packed(
                kind, [rng.randbytes(rng.choice([0, 1, 9, 70])) for _ in range(count % 4)]
            )
        if kind == FLOATS:
            tag, items = b"\x0d", [struct.pack("<f", rng.gauss()) for _ in range(count)]
        else:
            numbers = [rng.getrandbits(rng.randint(1, 64)) for _ in range(count)]
            tag = b"\x08"
            items = [varint(n, rng.randint(1, 10) if self.odd() else 1) for n in numbers]
        return b"".join(tag + item for item in items) if lone else self.sized(1, b"".join(items))

    def values(self, kind):
        return self.sized(kind, self.message(self.repeated(lambda: self.run(kind))))

    def feature(self, kind):
        lists = self.repeated(lambda: self.values(kind))
        dropped = self.values(kind % 3 + 1) if lists and self.odd() else b""
        return dropped + self.message(lists)

    def steps(self, kind):
        return self.message(
            [self.sized(1, self.feature(kind)) for _ in range(self.rng.randint(0, 3))]
        )

    def entry(self, value):
        key, kind = self.rng.choice([*KEYS.items(), ("other", FLOATS)])
        name = [self.sized(1, key.encode())] if key or not self.odd() else []
        return self.sized(1, self.message(name + self.repeated(lambda: self.sized(2, value(kind)))))

    def map(self, number, value):
        entries = [self.entry(value) for _ in range(self.rng.randint(0, 4))]
        return self.sized(number, self.message(entries))

    def record(self):
        maps = self.repeated(lambda: self.map(1, self.feature))
        return self.message(maps + self.repeated(lambda: self.map(2, self.steps)))


def by_protobuf(record, with_lists):
    """For each key, its list of values or of steps; TypeError if one is of another kind."""

    def values(feature, kind):
        if feature.WhichOneof("kind") not in (None, KIND_NAMES[kind]):
            raise TypeError
        return [repr(value) for value in getattr(feature, KIND_NAMES[kind]).value]

    message = protobuf_messages()[with_lists].FromString(record)
    found = {entry.key: entry.value for entry in message.features.entry}
    result = [
        {
            k: values(found[k.encode()], kind) if k.encode() in found else []
            for k, kind in KEYS.items()
        }
    ]
    if with_lists:
        found = {entry.key: entry.value.step for entry in message.lists.entry}
        result.append(
            {
                k: [values(step, kind) for step in found.get(k.encode(), [])]
                for k, kind in KEYS.items()
            }
        )
    return result


def by_jitsparse(record, with_lists):
    def lists(x):
        values = [repr(value) for value in x.values.tolist()]
        if x.ndim == 1:
            return values
        steps = [[] for _ in range(x.shape[0])]
        for step, value in zip(x.coords[0].tolist(), values, strict=True):
            steps[step].append(value)
        return steps

    if with_lists:
        parts = js.io.parse_single_sequence_example(record, SPECS, SPECS)
    else:
        parts = [js.io.parse_single_example(record, SPECS)]
    return [{key: lists(x) for key, x in part.items()} for part in parts]


def mutated(rng, data, donor):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 1, 2, 5])):
        at, span = rng.randrange(len(data) + 1), rng.choice([1, 1, 2, 9])
        match rng.randrange(7):
            case 0:
                data[at : at + 1] = rng.randbytes(1)
            case 1 if at < len(data):
                data[at] ^= 1 << rng.randrange(8)
            case 2 if at < len(data):
                data[at] = (data[at] + rng.choice([-1, 1])) % 256
            case 3:
                del data[at : at + span]
            case 4:
                data[at : at + span] = varint(rng.choice([-1, 2**31, 2**32, 2**63, 2**63 - 1, 0]))
            case 5:
                data[at:at] = donor[rng.randrange(len(donor) + 1) :][: 4 * span]
            case _:
                del data[at:]
    return bytes(data)


@pytest.mark.parametrize("oddness", [0, 0.1, 0.3])
def test_every_valid_encoding_reads_as_in_protobuf(oddness):
    writer = Writer(random.Random(SEED), oddness)
    for i in range(200):
        record = writer.record()
        assert by_jitsparse(record, i % 2) == by_protobuf(record, i % 2), record.hex()


def test_mutated_records_read_as_in_protobuf_or_raise():
    decode_error = pytest.importorskip("google.protobuf.message").DecodeError
    rng = random.Random(SEED)
    sources = [Writer(rng, rng.choice([0, 0.1])).record() for _ in range(300)]
    outcomes = {"same": 0, "refused": 0, "damage not in a wanted feature": 0}
    for i in range(MUTATIONS):
        record = mutated(rng, *rng.sample(sources, 2))
        try:
            ours = by_jitsparse(record, i % 2)
        except RecordError:
            ours = None
        try:
            assert ours == by_protobuf(record, i % 2), record.hex()
            outcomes["same"] += 1
        except TypeError:
            assert ours is None, record.hex()
            outcomes["refused"] += 1
        except decode_error:
            outcomes["refused" if ours is None else "damage not in a wanted feature"] += 1
        if i % 8 == 0:
            with contextlib.suppress(RecordError):
                js.io.parse_example(np.array([record, sources[0]]), OTHER_SPECS, validate=i % 16)
    print(outcomes)
    assert min(outcomes["same"], outcomes["refused"]) > MUTATIONS // 10


def test_mutated_files_give_only_records_that_were_written(tmp_path):
    rng, path = random.Random(SEED), tmp_path / "mutated"
    sources = [Writer(rng, 0.05).record() for _ in range(20)]
    frames = {record: frame(record) for record in sources + [mutated(rng, s, s) for s in sources]}
    for _ in range(MUTATIONS // 20):
        written = rng.sample(sorted(frames), 5)
        pack = rng.choice([bytes, bytes, lambda data: gzip.compress(data, mtime=0), zlib.compress])
        whole = pack(b"".join(map(frames.get, written)))
        path.write_bytes(damaged := mutated(rng, whole, rng.randbytes(40)))
        with warnings.catch_warnings(action="ignore"):
            survivors = list(js.io.read_records(path, on_error="skip"))
            batches = js.io.read_batches(path, SPECS, 2, sequence_features=SPECS, on_error="skip")
            assert sum(context["f"].shape[0] for context, _, _ in batches) <= len(survivors)
        assert set(survivors) <= set(written), damaged.hex()
        if pack is bytes:
            assert survivors == [r for r in written if frames[r] in damaged], damaged.hex()
        for feature_lists in (False, True):
            with contextlib.suppress(RecordError):
                js.io.infer_features(path, feature_lists=feature_lists)
        if pack is bytes:
            with contextlib.suppress(RecordError):
                assert list(js.io.RecordFile(path)) == survivors
