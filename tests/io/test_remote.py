"""URLs: fsspec's file system in memory, and a web server on loopback."""

import functools
import http.server
import os
import re
import socket
import struct
import sys
import threading
import uuid
import zipfile

import fsspec
import pytest

import jitsparse as js
from jitsparse.io import read_batches, read_records, write_records

from ..support.records import FRAMES, RECORDS, WHOLE, N, numbers, until_error, write_numbered


@pytest.fixture
def bucket():
    fsspec.filesystem("memory").mkdir(url := f"memory://{uuid.uuid4().hex}")
    yield url
    fsspec.filesystem("memory").rm(url, recursive=True)


class Handler(http.server.SimpleHTTPRequestHandler):
    """Python's own server, which knows no ranges. Three names get two of their five records."""

    def do_GET(self):
        if self.path.startswith("/runs/broken"):  # With no time to linger, closing is a reset.
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return os.close(self.connection.detach())
        if not self.path.startswith("/cut"):
            return super().do_GET()
        part = b"".join(FRAMES[:2])
        self.protocol_version = "HTTP/1.1"
        self.send_response(200)
        if self.path == "/cut-sized":
            self.send_header("Content-Length", str(len(WHOLE)))
        elif self.path == "/cut-chunked":
            self.send_header("Transfer-Encoding", "chunked")
            part = b"%x\r\n%b\r\n" % (len(part), part)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(part)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path):
    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{running.server_port}"
        running.shutdown()


@pytest.mark.parametrize("compression", [None, "GZIP"])
def test_writing_and_reading(bucket, compression, capsys):
    for name, records in ("b", RECORDS[2:]), ("a", RECORDS[:2]), ("deep/c", RECORDS[:1]):
        write_records(f"{bucket}/{name}", records, compression=compression)
    assert list(read_records(f"{bucket}/*")) == RECORDS
    assert list(read_records([f"{bucket}/**/c", f"{bucket}/a"])) == RECORDS[:1] + RECORDS[:2]
    assert numbers(read_batches(f"{bucket}/?", progress=True)) == [[0, 1, 2, 3, 4]]
    assert "read_batches: 100%" in capsys.readouterr().err
    bag = js.dask.read_batches(f"{bucket}/*", N)
    assert numbers(bag.compute(scheduler="threads")) == [[0, 1], [2, 3, 4]]


def test_a_failed_write_leaves_the_earlier_file(bucket):
    write_records(f"{bucket}/a", RECORDS)
    for name in "a", "b":
        with pytest.raises(TypeError):
            write_records(f"{bucket}/{name}", [bytes(2**20), "text"])
    assert list(read_records(f"{bucket}/*")) == RECORDS


def test_a_damaged_record_is_named_by_its_url(bucket):
    fsspec.filesystem("memory").pipe(f"{bucket}/a", WHOLE[:-1])
    records, error = until_error(read_records(f"{bucket}/*"))
    assert (records, error.path, error.record) == (RECORDS[:4], f"{bucket}/a", 4)


def test_matches_keep_the_rest_of_a_chained_url(tmp_path):
    with zipfile.ZipFile(tmp_path / "all.zip", "w") as archive:
        archive.writestr("part-1", WHOLE)
    assert list(read_records(f"zip://part-*::{tmp_path}/all.zip")) == RECORDS


@pytest.mark.parametrize("is_remote", [False, True])
def test_the_glob_that_a_folder_suggests_reads_that_folder(tmp_path, bucket, is_remote):
    root = bucket if is_remote else tmp_path
    for name, records in ("run[1]", RECORDS), ("run1", RECORDS[:1]):
        (tmp_path / name).mkdir()
        write_records(f"{root}/{name}/part", records)
    with pytest.raises(IsADirectoryError) as caught:
        read_batches(f"{root}/run[1]")
    [pattern] = re.findall("such as '(.*)'", caught.value.strerror)
    assert list(read_records(pattern)) == RECORDS


@pytest.mark.parametrize("compression", [None, "GZIP"])
def test_a_web_server(tmp_path, server, compression):
    paths = write_numbered(tmp_path, [9000, 5, 3000], compression, padding=700)
    options = {"features": N, "shuffle": 100, "seed": 0, "shard": (1, 2)}
    expected = numbers(read_batches(paths, **options))
    assert numbers(read_batches(f"{server}/part-*", **options)) == expected
    assert len(list(read_records(f"{server}/{paths[1].name}?signature=1"))) == 5


def test_a_record_larger_than_one_read(tmp_path, server):
    write_records(tmp_path / "large", records := [bytes(3_000_000), b"next"])
    assert list(read_records(f"{server}/large")) == records


@pytest.mark.parametrize("name", ["cut-sized", "cut-chunked", "cut-unsized"])
@pytest.mark.parametrize("options", [{}, {"shuffle": 9}, {"on_error": "skip"}])
def test_a_connection_that_ends_between_records_is_an_error(tmp_path, server, name, options):
    (tmp_path / name).write_bytes(WHOLE)
    with pytest.raises(OSError, match=f"(payload is not completed|bytes early).*{name}"):
        list(read_batches(f"{server}/{name}", N, **options))


def test_what_a_url_cannot_do(server, bucket):
    for url in f"{server}/absent", f"{bucket}/absent*":
        with pytest.raises(FileNotFoundError, match="no file matches"):
            read_records(url)
    with pytest.raises(ValueError, match="can only be read"):
        write_records(f"{server}/new", RECORDS)
    with pytest.raises(ValueError, match="random access needs a local file"):
        js.io.RecordFile(f"{bucket}/a")


def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec", None)
    for call in read_records, functools.partial(write_records, records=[]):
        with pytest.raises(ImportError, match=r"jitsparse\[remote\]"):
            call("memory://records")


@pytest.mark.parametrize("pattern", ["*/part", "**/part", "**"])
def test_a_folder_that_cannot_be_listed_is_no_short_epoch(tmp_path, server, pattern):
    for name in "a", "b":
        (tmp_path / "runs" / name).mkdir(parents=True)
        write_records(tmp_path / "runs" / name / "part", RECORDS)
    assert list(read_records(f"{server}/runs/{pattern}")) == RECORDS * 2
    (tmp_path / "runs" / "broken").mkdir()
    with pytest.raises(OSError, match=r"reset|transfer failed"):
        list(read_records(f"{server}/runs/{pattern}"))


def test_two_readers_of_one_file_in_memory(bucket):
    records = [bytes([i]) * 2**20 for i in range(9)]
    write_records(url := f"{bucket}/a", records)
    pairs = zip(read_records(url), read_records(url), strict=True)
    assert [(a[0], b[0]) for a, b in pairs] == [(i, i) for i in range(9)]
