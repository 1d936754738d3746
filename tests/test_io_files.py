"""Files: framing, damage, compression, paths, batches, random access and writing."""

import gzip
import os
import pickle
import random
import threading
import tracemalloc
import zlib
from functools import partial

import numpy as np
import pytest

import jitsparse as js
from jitsparse.io import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    RecordError,
    RecordFile,
    VarLenFeature,
    encode_examples,
    infer_features,
    read_batches,
    read_records,
    write_records,
)

from . import processes
from .records import example, feature_lists, flipped, floats, frame, header, ints, plain, strings

pytestmark = pytest.mark.kernels

RECORDS = [example(n=ints(n), s=strings(b"x" * n)) for n in range(5)]
FRAMES = [frame(record) for record in RECORDS]
WHOLE, THIRD = b"".join(FRAMES), len(FRAMES[0] + FRAMES[1])
N = {"n": FixedLenFeature((), np.int64)}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "records"


def numbers(batches):
    return [batch["n"].tolist() for batch in batches]


def until_error(iterator):
    items = []
    with pytest.raises(RecordError) as caught:
        items.extend(iterator)
    return items, caught.value


def test_the_frame_of_abc(path):
    write_records(path, [b"abc"])
    assert path.read_bytes() == bytes.fromhex("0300000000000000 b099490e 616263 6e57f121")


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
    ids=lambda value: "" if isinstance(value, bytes) else None,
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
    "content", [b"a,b\n", b"user,item\n" * 9, gzip.compress(b"user,item\n" * 9)]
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
    "pack", [bytes, gzip.compress, zlib.compress, partial(zlib.compress, level=0)]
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


@pytest.mark.parametrize("size", [777, 100_000])
def test_batches_are_those_of_the_records(tmp_path, threads, size):
    rng = random.Random(0)
    steps = [[ints(*range(rng.randrange(4))) for _ in range(rng.randrange(4))] for _ in range(97)]
    kinds = [
        example(s=strings(rng.randbytes(rng.randrange(600)), b"tag"))
        + feature_lists(a=some, t=[strings(b"%d" % i) for i in range(len(some))])
        for some in steps
    ]
    records = [example(n=ints(n)) + kinds[n % 97] for n in range(20_000)]
    write_records(tmp_path / "1", records[:1000], compression="zlib")
    write_records(tmp_path / "2", [])
    write_records(tmp_path / "3", records[1000:])
    context = N | {"s": VarLenFeature(bytes)}
    lists = {"a": VarLenFeature(np.int64), "t": FixedLenSequenceFeature((), str)}
    batches = read_batches(tmp_path / "*", context, size, sequence_features=lists)
    for start, batch in zip(range(0, len(records), size), batches, strict=True):
        expected = js.io.parse_sequence_example(records[start : start + size], context, lists)
        assert plain(batch) == plain(expected)


def test_records_that_do_not_fit(path, threads):
    records = encode_examples({"n": np.arange(30_000), "pad": np.zeros((30_000, 50))})
    bad = {20_000: example(n=floats(1)), 20_001: b"\xff", 29_999: example(n=ints(1, 2))}
    write_records(path, [bad.get(n, record) for n, record in enumerate(records)])
    batches, error = until_error(read_batches(path, N, 15_000))
    assert numbers(batches) == [[*range(15_000)], [*range(15_000, 20_000)]]
    offset = sum(len(record) + 16 for record in records[:20_000])
    assert (error.record, error.offset, error.feature) == (20_000, offset, "n")
    with pytest.warns(UserWarning, match="skipped 3 bad records, such as .* record 20000 "):
        batches = numbers(read_batches(path, N, 15_000, on_error="skip"))
    kept = [n for n in range(30_000) if n not in bad]
    assert batches == [kept[:15_000], kept[15_000:]]


def test_progress(path, capsys):
    path.write_bytes(WHOLE)
    assert numbers(read_batches(path, batch_size=3, progress=True)) == [[0, 1, 2], [3, 4]]
    assert "read_batches: 100%" in capsys.readouterr().err
    list(read_batches(path))
    assert capsys.readouterr().err == ""


def peak_of(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("compression", [None, "GZIP"])
def test_memory_follows_neither_the_file_nor_unread_features(path, compression):
    record = example(n=ints(1), image=strings(bytes(100_000)))
    write_records(path, [record] * 800, compression=compression)
    assert numbers(read_batches(path, N)) == [[1] * 800]
    assert peak_of(lambda: list(read_batches(path, N))) < 16 * 2**20


def test_inference(path):
    usual = example(one=ints(1), pair=floats(1, 2), unset=b"", gap=strings(b"a"), empty=ints())
    write_records(path, [usual] * 20_000 + [usual + example(late=ints(1), gap=b"")])
    assert infer_features(path) == {
        "empty": VarLenFeature(np.int64),
        "gap": VarLenFeature(bytes),
        "late": VarLenFeature(np.int64),
        "one": FixedLenFeature((), np.int64),
        "pair": FixedLenFeature(2, np.float32),
        "unset": VarLenFeature(bytes),
    }


def test_inference_of_feature_lists(path):
    first = example(n=ints(1)) + feature_lists(
        a=[ints(1), ints(2)], b=[floats(1, 2)], c=[ints(1), b""]
    )
    write_records(path, [first, example(n=ints(2)) + feature_lists(a=[])])
    assert infer_features(path, feature_lists=True) == {
        "a": FixedLenSequenceFeature((), np.int64),
        "b": FixedLenSequenceFeature(2, np.float32, allow_missing=True),
        "c": VarLenFeature(np.int64),
    }
    with pytest.warns(UserWarning, match="feature lists, which are left out"):
        assert numbers(read_batches(path)) == [[1, 2]]


def test_inference_of_a_feature_that_changes_type(path):
    write_records(path, [example(n=floats(1)), *RECORDS])
    with pytest.raises(
        RecordError, match=r"record 1 .* 'n' holds int64 values, but float32 before"
    ):
        infer_features(path)
    with pytest.warns(UserWarning, match="skipped 1 bad record"):
        assert numbers(read_batches(path, on_error="skip")) == [[0, 1, 2, 3, 4]]


def test_inference_refuses_endless_names(path):
    write_records(path, [example(**{f"id {i}": b""}) for i in range(10_001)])
    with pytest.raises(ValueError, match="past 10,000"):
        infer_features(path)


def test_record_file(path, monkeypatch):
    records = [b"%d" % n * (n % 50) for n in range(5000)] + [bytes(200_000), b""]
    write_records(path, records)
    monkeypatch.chdir(path.parent)
    pickled = pickle.dumps(RecordFile(path.name))
    monkeypatch.chdir("..")
    file = pickle.loads(pickled)
    assert (len(file), list(file), file[::-7]) == (len(records), records, records[::-7])
    assert (file[np.uint16(4999)], file[-2]) == (records[4999], records[-2])
    for index in (len(records), -len(records) - 1):
        with pytest.raises(IndexError, match="out of range"):
            file[index]
    write_records(path, [])
    assert len(RecordFile(path)) == 0
    with pytest.raises(RecordError, match="has changed"):
        file[3]


def test_record_file_on_bad_files(path):
    path.write_bytes(flipped(WHOLE, THIRD + 14))
    assert RecordFile(path)[3] == RECORDS[3]
    with pytest.raises(RecordError, match=f"record 2 at byte {THIRD}: the data does not match"):
        RecordFile(path)[2]
    for content in (flipped(WHOLE, THIRD), WHOLE[: THIRD + 5], WHOLE[: THIRD + 20]):
        path.write_bytes(content)
        with pytest.raises(RecordError, match=f"record 2 at byte {THIRD}"):
            RecordFile(path)
    path.write_bytes(gzip.compress(WHOLE))
    with pytest.raises(ValueError, match="compressed with GZIP"):
        RecordFile(path)


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_record_file_in_data_loader_workers(path, start):
    torch = pytest.importorskip("torch")
    path.write_bytes(WHOLE)
    collate = partial(js.io.parse_example, features=N)
    assert collate(RECORDS)["n"].tolist() == [0, 1, 2, 3, 4]
    loader = torch.utils.data.DataLoader(
        RecordFile(path), 2, num_workers=1, collate_fn=collate, multiprocessing_context=start
    )
    assert numbers(loader) == [[0, 1], [2, 3], [4]]


def test_a_failed_write_leaves_the_earlier_file(path):
    def interrupted():
        yield bytes(2**21)
        raise KeyboardInterrupt

    path.write_bytes(WHOLE)
    for records, error, message in [
        (interrupted(), KeyboardInterrupt, None),
        ([b"", "text"], TypeError, r"records\[1\] must be bytes, got str"),
        ([bytes(2**30 + 1)], ValueError, "over the limit"),
        (b"one", TypeError, "list of bytes"),
        ({"a": [1]}, TypeError, "encode_examples"),
        (np.array([b"a\0"]), TypeError, "trailing zero bytes"),
    ]:
        with pytest.raises(error, match=message):
            write_records(path, records)
    with pytest.raises(ValueError, match="compression"):
        write_records(path, [], compression="zstd")
    with pytest.raises(FileNotFoundError, match="absent/file"):
        write_records(path.parent / "absent" / "file", [])
    with pytest.raises(ValueError, match="regular file"):
        write_records(path.parent, [])
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], WHOLE)


def test_rewriting_a_file_from_itself_through_a_link(path):
    path.write_bytes(WHOLE)
    path.chmod(0o640)
    (link := path.with_name("link")).symlink_to(path)
    assert write_records(link, read_records(link), compression="gzip") == 5
    assert gzip.decompress(path.read_bytes()) == WHOLE
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o640)
