"""Reading files: framing, damage, compression and paths."""

import gzip
import io
import os
import threading
import zlib
from functools import partial

import pytest

from jitsparse.io import (
    RecordError,
    RecordFile,
    infer_features,
    read_batches,
    read_records,
    write_records,
)

from ..support import processes
from ..support.records import (
    FRAMES,
    RECORDS,
    THIRD,
    WHOLE,
    N,
    example,
    flipped,
    frame,
    header,
    ints,
    numbers,
    peak_of,
    until_error,
)

pytestmark = pytest.mark.kernels


@pytest.fixture
def path(tmp_path):
    return tmp_path / "records"


def test_processors_without_the_special_instructions(path):
    values = [-1, *(2**bits - 1 for bits in range(64))]
    records = [example(a=ints(*values[:count])) for count in range(66)]
    path.write_bytes(b"".join(map(frame, records)))
    script = f"""
        from jitsparse._kernels.records import frames, values
        [batch] = js.io.read_batches({str(path)!r}, {{"a": js.io.VarLenFeature(np.int64)}})
        for kernel in frames._walk, values._read:
            assert "llvm.x86." not in kernel.inspect_llvm(kernel.signatures[0])
        print(js.to_ragged(batch["a"]))
    """
    output = processes.run(script, NUMBA_CPU_NAME="generic", JITSPARSE_CACHE="0")
    assert output == str([values[:count] for count in range(66)])


@pytest.mark.parametrize(
    ("damaged", "message", "lost"),
    [
        (flipped(WHOLE, THIRD), "length does not match its checksum", [2]),
        (flipped(WHOLE, THIRD + 9), "length does not match its checksum", [2]),
        (flipped(WHOLE, THIRD + 14), "data does not match its checksum", [2]),
        (WHOLE[: THIRD + 5], "ends inside this record", [2, 3, 4]),
        (WHOLE[: THIRD + 12], "ends inside this record of", [2, 3, 4]),
        (WHOLE[: THIRD + 20] + b"".join(FRAMES[3:]), "data does not match", [2]),
        (WHOLE[:THIRD] + bytes(1_200_001) + WHOLE[THIRD:], "length does not match", []),
        (WHOLE[:THIRD] + header(len(FRAMES[2]) - 4) + WHOLE[THIRD:], "data does not match", []),
        (WHOLE[:THIRD] + header(2**30) + WHOLE[THIRD:], "ends inside this record of", []),
        (
            WHOLE[:THIRD] + header(2**64 - 1) + WHOLE[THIRD:],
            f"{2**64 - 1} bytes, over the limit",
            [],
        ),
        (WHOLE[:THIRD] + flipped(frame(WHOLE), -1) + WHOLE[THIRD:], "data does not match", []),
    ],
    ids=[
        "length",
        "length checksum",
        "data",
        "cut header",
        "cut data",
        "lost bytes",
        "zeros",
        "stray header",
        "long claim",
        "claim over the limit",
        "file in a record",
    ],
)
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_damage(path, pack, damaged, message, lost):
    path.write_bytes(pack(damaged))
    records, error = until_error(read_records(path))
    assert records == RECORDS[:2]
    assert (error.path, error.record, error.offset) == (str(path), 2, THIRD)
    assert str(error).startswith(f"{path}, record 2 at byte {THIRD}: ")
    assert message in str(error)
    for features in (N, None):
        batches, same = until_error(read_batches(path, features))
        assert (numbers(batches), str(same)) == ([[0, 1]], str(error))

    kept = [n for n in range(5) if n not in lost]
    with pytest.warns(UserWarning, match="skipped 1 bad record: .* record 2") as warned:
        assert list(read_records(path, on_error="skip")) == [RECORDS[n] for n in kept]
    assert [warning.filename for warning in warned] == [__file__]
    with pytest.warns(UserWarning, match="skipped 1 bad record"):
        assert numbers(read_batches(path, on_error="skip")) == [kept]


def test_every_cut_is_noticed(path):
    for whole in (WHOLE, gzip.compress(WHOLE), zlib.compress(WHOLE)):
        for size in range(1, len(whole)):
            path.write_bytes(whole[:size])
            if whole[:size] not in [b"".join(FRAMES[:n]) for n in range(5)]:
                records, error = until_error(read_records(path))
                assert records == RECORDS[: error.record]


def test_a_claimed_length_allocates_nothing(path):
    for pack in (bytes, gzip.compress):
        path.write_bytes(pack(header(2**30) + WHOLE))
        until_error(read_records(path))
        assert peak_of(lambda: until_error(read_records(path))) < 2**21


def test_skipping_ends_on_a_file_of_overlapping_frames(path):
    path.write_bytes(header(600_000) * 100_000 + bytes(600_000) + WHOLE)
    with pytest.warns(UserWarning, match=r"skipped \d\d bad records"):
        assert list(read_records(path, on_error="skip")) == RECORDS


@pytest.mark.parametrize(
    "content",
    [b"a,b\n", b"user,item\n" * 9, gzip.compress(b"user,item\n" * 9)],
    ids=["short", "text", "GZIP"],
)
def test_no_tfrecord(path, content):
    path.write_bytes(content)
    with pytest.raises(RecordError, match="no TFRecord file"):
        read_batches(path)
    with pytest.warns(UserWarning, match="no TFRecord file"):
        assert list(read_batches(path, N, on_error="skip")) == []
    with pytest.raises(RecordError, match="no TFRecord file"):
        read_batches(path, on_error="skip")


@pytest.mark.parametrize(
    "pack",
    [bytes, gzip.compress, zlib.compress, partial(zlib.compress, level=0)],
    ids=["plain", "GZIP", "ZLIB", "stored ZLIB"],
)
def test_compression_is_told_by_content(path, pack):
    path.write_bytes(pack(b""))
    assert list(read_records(path)) == list(read_batches(path, N)) == list(read_batches(path)) == []
    assert infer_features(path) == {}
    path.write_bytes(pack(WHOLE[:20]) + pack(WHOLE[20:]) + pack(WHOLE))
    assert list(read_records(path)) == RECORDS * 2


@pytest.mark.parametrize("size", [0x088B1F, 0x9C78, 0x0178])
def test_a_length_that_looks_like_a_signature(path, size):
    write_records(path, [bytes(size)])
    assert list(read_records(path)) == list(RecordFile(path)) == [bytes(size)]


def test_the_end_of_a_gzip_stream(path):
    path.write_bytes(gzip.compress(WHOLE) + bytes(100_000))
    assert list(read_records(path)) == RECORDS
    for content in (flipped(gzip.compress(WHOLE), -6), gzip.compress(WHOLE) + b"garbage"):
        path.write_bytes(content)
        records, error = until_error(read_records(path))
        assert records == RECORDS
        assert "GZIP stream is damaged" in str(error)


def test_empty_gzip_members_take_no_memory(path):
    path.write_bytes(gzip.compress(b"") * 30_000 + gzip.compress(WHOLE))
    assert list(read_records(path)) == RECORDS
    assert peak_of(lambda: list(read_records(path))) < 2**21


def test_paths(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "part-dir").mkdir()
    for name in ("part-2", "part-1", "part-[1]"):
        write_records(f"~/{name}", [name.encode()])
    assert list(read_records("~/part-*")) == [b"part-1", b"part-2", b"part-[1]"]
    assert list(read_records(tmp_path / "part-[1]")) == RecordFile("~/part-[1]")[:] == [b"part-[1]"]
    assert list(read_records(iter([bytes(tmp_path / "part-2"), "~/*1"]))) == [b"part-2", b"part-1"]
    for paths, error, message in [
        (["~/part-1", "~/*.none"], FileNotFoundError, "no file matches.*none"),
        (tmp_path, IsADirectoryError, "with a glob"),
        ([], ValueError, "paths is empty"),
        (3, TypeError, "must be a str"),
        (io.BytesIO(WHOLE), TypeError, "must be a str"),
        ("bucket://folder/*", FileNotFoundError, "Protocol not known: bucket"),
    ]:
        with pytest.raises(error, match=message):
            read_records(paths)
    with pytest.raises(ValueError, match="on_error must be one of"):
        read_records("~/part-1", on_error="ignore")


def test_a_pipe(path):
    os.mkfifo(path)
    with pytest.raises(ValueError, match="cannot be read twice"):
        read_batches(path)
    writer = threading.Thread(target=path.write_bytes, args=[gzip.compress(WHOLE)])
    writer.start()
    assert numbers(read_batches(path, N)) == [[0, 1, 2, 3, 4]]
    writer.join()
