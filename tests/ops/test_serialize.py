"""Serialized bytes and pickles: stored formats, which every later release must open."""

import base64
import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jitsparse as js

from ..support import reference
from ..support.checks import assert_truthful
from ..support.strategies import tensors

# TensorFlow 2.22 wrote these, for {(1, 0): "ab", (0, 2): "c"} of shape (2, 300).
INDICES, VALUES, SHAPE = BLOBS = [
    bytes.fromhex("08091208120208021202080222200100" + "00" * 22 + "0200000000000000"),
    bytes.fromhex("080712041202080222050201616263"),
    bytes.fromhex("0809120412020802221002000000000000002c01000000000000"),
]
PICKLE = base64.b64decode(
    "gASVYwEAAAAAAACMCWZ1bmN0b29sc5SMB3BhcnRpYWyUk5SMCGJ1aWx0aW5zlIwHZ2V0YXR0cpSTlIwJaml0c3BhcnNl"
    "lIwMU3BhcnNlVGVuc29ylJOUjAtmcm9tX2Nvb3Jkc5SGlFKUhZRSlChoCyl9lIwIdmFsaWRhdGWUiXNOdJRijBZudW1w"
    "eS5fY29yZS5tdWx0aWFycmF5lIwMX3JlY29uc3RydWN0lJOUjAVudW1weZSMB25kYXJyYXmUk5RLAIWUQwFilIeUUpQo"
    "SwFLAoWUaBSMBWR0eXBllJOUjAJpNJSJiIeUUpQoSwOMATyUTk5OSv////9K/////0sAdJRiiUMIAQAAAAAAAACUdJRi"
    "aBNoFksAhZRoGIeUUpQoSwFLAoWUaCCJQwgAAAAAAgAAAJR0lGKGlGgTaBZLAIWUaBiHlFKUKEsBSwKFlGggiUMIBQAA"
    "AAYAAACUdJRiSwJNLAGGlIeUUpQu"
)


def test_fixed_bytes():
    x = js.deserialize(BLOBS)
    assert (x.shape, reference.entries(x)) == ((2, 300), [((1, 0), b"ab"), ((0, 2), b"c")])
    assert js.serialize(x.with_values(["ab", "c"])).tolist() == BLOBS


def test_fixed_pickle():
    x = pickle.loads(PICKLE)
    assert (x.shape, x.dtype) == ((2, 300), np.int32)
    assert reference.entries(x) == [((1, 0), 5), ((0, 2), 6)]


@given(tensors())
def test_round_trip(x):
    back = js.deserialize(js.serialize(x))
    assert (back.shape, back.dtype, reference.entries(back)) == (
        x.shape,
        x.dtype,
        reference.entries(x),
    )
    if x.ndim > 1:
        back = js.deserialize_many(js.serialize_many(x))
        assert (back.shape, back.dtype) == (x.shape, x.dtype)
        assert reference.entries(back) == reference.reorder(reference.entries(x))


def test_leading_axes():
    x = js.deserialize_many([[BLOBS], [BLOBS]])
    assert (x.shape, x.indices[-1].tolist()) == ((2, 1, 2, 300), [1, 0, 0, 2])


def test_unknown_fields_are_skipped():
    unknown = bytes.fromhex("1800a10611223344556677ffa506112233ffa20601ff")
    assert js.deserialize([unknown + blob for blob in BLOBS]).values.tolist() == [b"ab", b"c"]


def test_a_bool_is_zero_or_one():
    flags = bytes.fromhex("080a120412020802220200ff")
    assert js.deserialize([INDICES, flags, SHAPE]).values.view(np.uint8).tolist() == [0, 1]


def of(array):
    """The message for a vector."""
    return js.serialize(js.SparseTensor(np.zeros(len(array), int), array, [1]))[1]


TERA = "120912070880808080802022"  # A shape of (2^40,), and the tag of the content.


@pytest.mark.parametrize(
    ("blobs", "message"),
    [
        ([INDICES[:-1], VALUES, SHAPE], r"blobs\[0\] is not serialized indices: a field claims"),
        ([INDICES, bytes.fromhex(f"0801{TERA}0400000000"), SHAPE], "4 bytes of content"),
        ([INDICES, bytes.fromhex(f"0807{TERA}0400000000"), SHAPE], "cut short"),
        ([INDICES, bytes.fromhex(f"0807{TERA}00"), SHAPE], "0 strings for shape"),
        ([INDICES, VALUES.replace(b"\x01a", b"\x7fa"), SHAPE], "strings claim 129 bytes"),
        ([INDICES, b"", SHAPE], "dtype is number 0"),
        ([INDICES, b"\x08" + b"\xff" * 11, SHAPE], "too long"),
        ([INDICES, pickle.dumps([1, 2], 4), SHAPE], "is not serialized values"),
        ([INDICES, of([1]), SHAPE], r"got \(\(2, 2\), \(1,\), \(2,\)\)"),
        ([INDICES, VALUES, of([2.0, 3.0])], "int64 indices and dense_shape"),
        ([INDICES, VALUES, of([2, -1])], "negative side"),
        ([BLOBS, [INDICES, VALUES, of([2, 2])]], r"blobs\[1\]: entry 1 has index 2 on axis 1"),
        ([BLOBS, [INDICES, of([1, 2]), SHAPE]], r"blobs\[1\] holds int64"),
        (BLOBS[:2], r"got shape \(2,\)"),
        (np.empty((0, 3), object), r"got shape \(0, 3\)"),
    ],
)
def test_damage_is_named_and_costs_no_memory(blobs, message):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            js.deserialize(blobs)
        assert tracemalloc.get_traced_memory()[1] < 2**20
    finally:
        tracemalloc.stop()


@settings(max_examples=300)
@given(st.integers(0, 2), st.integers(0, 45), st.integers(0, 3), st.binary(max_size=3))
def test_any_edit_gives_a_sound_tensor_or_a_value_error(part, at, cut, patch):
    blobs = list(BLOBS)
    blobs[part] = blobs[part][:at] + patch + blobs[part][at + cut :]
    try:
        x = js.deserialize(blobs)
    except ValueError as error:
        message = str(error)
    else:
        return assert_truthful(x)
    assert message.startswith("blobs")


def test_what_cannot_be_stored_or_read():
    with pytest.raises(TypeError, match="blobs must hold bytes"):
        js.deserialize(["a", "b", "c"])
    with pytest.raises(TypeError, match="drops final zero bytes"):
        js.deserialize(np.array(BLOBS))
    with pytest.raises(ValueError, match="two axes"):
        js.serialize_many(js.from_dense([1]))
