"""Writing files, whole or not at all."""

import gzip

import numpy as np
import pytest

from jitsparse.io import (
    read_records,
    write_records,
)

from ..support.records import (
    WHOLE,
)

pytestmark = pytest.mark.kernels


@pytest.fixture
def path(tmp_path):
    return tmp_path / "records"


def test_the_frame_of_abc(path):
    write_records(path, [b"abc"])
    assert path.read_bytes() == bytes.fromhex("0300000000000000 b099490e 616263 6e57f121")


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
    for folder in (path.parent, f"{path.parent}/new/"):
        with pytest.raises(ValueError, match="regular file"):
            write_records(folder, [])
    with pytest.raises(FileNotFoundError, match="Protocol not known: bucket"):
        write_records("bucket://folder/file", [])
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], WHOLE)


def test_rewriting_a_file_from_itself_through_a_link(path):
    path.write_bytes(WHOLE)
    path.chmod(0o640)
    (link := path.with_name("link")).symlink_to(path)
    assert write_records(link, read_records(link), compression="gzip") == 5
    assert gzip.decompress(path.read_bytes()) == WHOLE
    assert (link.is_symlink(), path.stat().st_mode & 0o777) == (True, 0o640)
