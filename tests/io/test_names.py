"""Every way to name a folder finds the same files, and survives a failed write."""

import glob
import os
from pathlib import Path

import fsspec
import pyarrow.fs
import pytest
from fsspec.implementations.arrow import ArrowFSWrapper
from fsspec.implementations.local import LocalFileSystem

import jitsparse as js
from jitsparse.io import read_batches, read_records, write_records

from ..support.records import RECORDS, WHOLE, N, frame, numbers, write_numbered


class Arrow(ArrowFSWrapper):
    """Made as fsspec makes that of ``hdfs://``."""

    def __init__(self, **options):
        super().__init__(pyarrow.fs.LocalFileSystem(), **options)


class Bare(fsspec.AbstractFileSystem):
    """It ignores transactions, and can neither rename nor copy."""

    protocol, root_marker = "bare", "/"

    def ls(self, path, detail=True, **options):
        return LocalFileSystem().ls(self._strip_protocol(path), detail)

    def info(self, path, **options):
        return LocalFileSystem().info(self._strip_protocol(path))

    def _open(self, path, mode="rb", **options):
        return open(path, mode)

    def _rm(self, path):
        os.remove(path)


class Stubborn(Bare):
    protocol = "stubborn"

    def mv(self, path1, path2, **options):
        """Does nothing, as WebHDFS if the target exists."""


for protocol, system in {"arrow": Arrow, "bare": Bare, "stubborn": Stubborn}.items():
    fsspec.register_implementation(protocol, system, clobber=True)

FORMS = [
    "{folder}/{name}",
    "file://{folder}/{name}",
    "filecache::file://{folder}/{name}",
    "simplecache::file://{folder}/{name}",
    "dir://{name}::file://{folder}",
    "arrow://{folder}/{name}",
    "bare://{folder}/{name}",
    "filecache::bare://{folder}/{name}",
]


@pytest.fixture(params=FORMS)
def named(request, tmp_path):
    return lambda name: request.param.format(folder=tmp_path.as_posix(), name=name)


def failing():
    yield from [b"new"] * 300_000
    raise ZeroDivisionError


def test_a_failed_write_leaves_the_earlier_file(tmp_path, named):
    assert write_records(named("x"), RECORDS) == 5
    for name in "x", "y":
        with pytest.raises(ZeroDivisionError):
            write_records(named(name), failing())
    assert (os.listdir(tmp_path), (tmp_path / "x").read_bytes()) == (["x"], WHOLE)
    assert list(read_records(named("x"))) == RECORDS


def test_a_new_file_is_read_in_place_of_the_earlier_one(tmp_path, named):
    (tmp_path / "run[1]").mkdir()
    for records in RECORDS, RECORDS[::-1], []:
        write_records(named("run[1]/x"), records)
        assert list(read_records(named("run[1]/x"))) == records
        assert os.listdir(tmp_path / "run[1]") == ["x"]


def test_a_folder_is_not_written_to(tmp_path, named):
    (tmp_path / "x").mkdir()
    with pytest.raises(ValueError, match="regular file"):
        write_records(named("x"), RECORDS)
    assert list(tmp_path.rglob("*")) == [tmp_path / "x"]


def test_a_renaming_that_is_declined_in_silence(tmp_path):
    with pytest.raises(OSError, match="would not replace"):
        write_records(f"stubborn://{tmp_path.as_posix()}/x", RECORDS)
    assert os.listdir(tmp_path) == []


@pytest.mark.parametrize(
    "pattern", ["d/*", "d/**", "d/**/*.rec", "d/*/*", "d/.*", "d/.*/*", "*/.old/*", "d/**/.*"]
)
def test_a_url_matches_what_pythons_glob_does(tmp_path, named, pattern):
    for name in "d/a.rec", "d/.a.rec.crc", "d/.old/a.rec", "d/in/b.rec", "d/in/.b", "far/c.rec":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(frame(name.encode()))
    (tmp_path / "d" / "linked").symlink_to(tmp_path / "far")
    files = map(Path, sorted(glob.glob(f"{tmp_path}/{pattern}", recursive=True)))
    expected = [file.read_bytes() for file in files if file.is_file()]
    assert list(map(frame, read_records(named(pattern)))) == expected


def by_dataset(paths):
    pytest.importorskip("torch")
    return js.torch.RecordDataset(paths, N, 1)


READERS = {
    "read_records": lambda paths: [js.io.parse_example([r], N) for r in read_records(paths)],
    "read_batches": lambda paths: read_batches(paths, N, 1),
    "dask": lambda paths: js.dask.read_batches(paths, N, 1).compute(scheduler="sync"),
    "RecordDataset": by_dataset,
}


@pytest.mark.parametrize("reader", READERS)
def test_only_a_file_that_is_named_twice_in_full_is_read_twice(tmp_path, named, reader):
    write_numbered(tmp_path, [1, 1])
    for names, expected in [
        (["part-*", "part-00"], [0, 1]),
        (["part-01", "part-*"], [1, 0]),
        (["part-*", "*-00", "**/**"], [0, 1]),
        (["part-00", "part-00"], [0, 0]),
        (["part-*", "part-00", "part-00"], [0, 1, 0]),
    ]:
        assert numbers(READERS[reader](list(map(named, names)))) == [[n] for n in expected]


def test_a_file_is_the_same_under_another_name(tmp_path, monkeypatch):
    (tmp_path / "run").mkdir()
    (tmp_path / "latest").symlink_to("run")
    (tmp_path / "run" / "x").write_bytes(WHOLE)
    monkeypatch.chdir(tmp_path)
    names = ["*/x", "./run/x", f"file://{tmp_path.as_posix()}/*/x"]
    assert list(read_records(names)) == RECORDS
