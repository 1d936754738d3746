"""Records built byte by byte, and slow readers that share no code with the package."""

import functools
import struct
import tracemalloc

import numpy as np
import pytest

import jitsparse as js

BYTES, FLOATS, INTEGERS = 1, 2, 3
DTYPES = {BYTES: bytes, FLOATS: np.float32, INTEGERS: np.int64}


def varint(number, width=1):
    """At least `width` bytes: protobuf allows leading zeros."""
    number %= 2**64
    groups = [number >> 7 * i & 127 for i in range(max(-(-number.bit_length() // 7), width))]
    return bytes([*(group | 128 for group in groups[:-1]), groups[-1]])


def sized(number, *parts):
    content = b"".join(parts)
    return varint(number << 3 | 2) + varint(len(content)) + content


def packed(kind, values):
    if kind == BYTES:
        return b"".join(sized(1, value) for value in values)
    if not values:
        return b""
    return sized(1, *(varint(v) if kind == INTEGERS else struct.pack("<f", v) for v in values))


def ints(*values):
    return sized(INTEGERS, packed(INTEGERS, values))


def floats(*values):
    return sized(FLOATS, packed(FLOATS, values))


def strings(*values):
    return sized(BYTES, packed(BYTES, values))


def entry(key, value):
    return sized(1, sized(1, key.encode()), sized(2, value))


def example(**features):
    return sized(1, *(entry(key, feature) for key, feature in features.items()))


def feature_lists(**lists):
    return sized(2, *(entry(k, b"".join(sized(1, f) for f in steps)) for k, steps in lists.items()))


def checksum(data):
    crc = 0xFFFFFFFF
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
    crc ^= 0xFFFFFFFF
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)


def header(length):
    return struct.pack("<Q", length) + checksum(struct.pack("<Q", length))


def frame(record):
    return header(len(record)) + record + checksum(record)


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 1]) + data[at:][1:]


RECORDS = [example(n=ints(n), s=strings(b"x" * n)) for n in range(5)]
FRAMES = [frame(record) for record in RECORDS]
WHOLE, THIRD = b"".join(FRAMES), len(FRAMES[0] + FRAMES[1])
N = {"n": js.io.FixedLenFeature((), np.int64)}


def write_numbered(folder, sizes, compression=None, padding=0):
    """Files with so many records each, whose feature "n" counts through them all."""
    paths = [folder / f"part-{i:02}" for i in range(len(sizes))]
    for i, (path, size) in enumerate(zip(paths, sizes, strict=True)):
        columns = {"n": np.arange(size) + sum(sizes[:i]), "pad": np.zeros((size, padding // 4))}
        js.io.write_records(path, js.io.encode_examples(columns), compression=compression)
    return paths


def numbers(batches):
    return [batch["n"].tolist() for batch in batches]


def until_error(iterator):
    items = []
    with pytest.raises(js.io.RecordError) as caught:
        items.extend(iterator)
    return items, caught.value


def peak_of(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def plain(x):
    """Any result, ours or TensorFlow's, as Python objects that compare by bits."""
    if isinstance(x, dict):
        return {key: plain(value) for key, value in x.items()}
    if isinstance(x, tuple | list):
        return [plain(part) for part in x]
    if hasattr(x, "dense_shape"):
        return plain([x.indices, x.values, x.dense_shape])
    x = np.asarray(x) if not hasattr(x, "numpy") else np.asarray(x.numpy(), x.dtype.as_numpy_dtype)
    return x.shape, x.dtype.name, (x.view(np.uint32) if x.dtype == np.float32 else x).tolist()


def for_tensorflow(tf, specs):
    def convert(spec):
        dtype = tf.string if spec.dtype is bytes else tf.as_dtype(spec.dtype)
        fields = vars(spec) | {"dtype": dtype}
        if fields.get("default_value") is not None:
            # TensorFlow caches Python scalars by equality, and would take -0.0 for an earlier 0.0.
            fields["default_value"] = np.array(spec.default_value, dtype.as_numpy_dtype)
        if isinstance(spec, js.io.SparseFeature):
            fields |= {"index_key": list(spec.index_key), "size": list(spec.size)}
        return getattr(tf.io, type(spec).__name__)(**fields)

    return {key: convert(spec) for key, spec in specs.items()}


@functools.cache
def protobuf_messages():
    """Example and SequenceExample, with maps declared as the lists of entries that they stand for.

    Python's protobuf drops a map entry that holds an unknown field, against the specification.
    """
    pytest.importorskip("google.protobuf")
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    field = descriptor_pb2.FieldDescriptorProto
    scalars = {"bytes": field.TYPE_BYTES, "float": field.TYPE_FLOAT, "int64": field.TYPE_INT64}
    schema = {
        "Bytes": ["value bytes*"],
        "Floats": ["value float*"],
        "Integers": ["value int64*"],
        "Feature": ["bytes Bytes", "floats Floats", "integers Integers"],
        "Steps": ["step Feature*"],
        "Entry": ["key bytes", "value Feature"],
        "StepsEntry": ["key bytes", "value Steps"],
        "Map": ["entry Entry*"],
        "StepsMap": ["entry StepsEntry*"],
        "Example": ["features Map"],
        "SequenceExample": ["features Map", "lists StepsMap"],
    }
    file = descriptor_pb2.FileDescriptorProto(name="records.proto", syntax="proto3")
    for name, members in schema.items():
        message = file.message_type.add(name=name)
        for number, (member, kind) in enumerate(map(str.split, members), 1):
            label = field.LABEL_REPEATED if kind.endswith("*") else field.LABEL_OPTIONAL
            added = message.field.add(name=member, number=number, label=label)
            added.type = scalars.get(kind.rstrip("*"), field.TYPE_MESSAGE)
            if added.type == field.TYPE_MESSAGE:
                added.type_name = "." + kind.rstrip("*")
            if name == "Feature":
                added.oneof_index = 0
        if name == "Feature":
            message.oneof_decl.add(name="kind")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    names = "Example", "SequenceExample"
    return [message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in names]
